//! What a process holds does not grow from pass to pass.

use std::fs;
use std::time::{Duration, Instant};

use feedline::{
    Augment, Auto, Batch, Dataset, Device, DiskCache, ImageFolder, Shards, TfRecordWriter,
};

use crate::harness::Suite;
use crate::{alone, write_levels};

/// What the allocator may keep. A leak of a batch in every tenth pass is more.
const MEMORY_SLACK: usize = 24 << 20;
/// What the tuner may add, by deepening a prefetch.
const BUFFER_SLACK: u64 = 16;

pub fn add_to(suite: &mut Suite) {
    for (name, on_gpu, passes, batches, is_long) in [
        (
            "a_thousand_dropped_passes_leak_nothing (cpu)",
            false,
            1000,
            0,
            false,
        ),
        (
            "a_thousand_dropped_passes_leak_nothing (gpu)",
            true,
            1000,
            1,
            true,
        ),
        (
            "two_hundred_epochs_leak_nothing (cpu)",
            false,
            200,
            usize::MAX,
            true,
        ),
        (
            "twenty_epochs_leak_nothing (gpu)",
            true,
            20,
            usize::MAX,
            true,
        ),
        (
            "two_hundred_epochs_leak_nothing (gpu)",
            true,
            200,
            usize::MAX,
            true,
        ),
    ] {
        let device = move || {
            if on_gpu {
                Device::gpu().unwrap()
            } else {
                Device::cpu()
            }
        };
        suite.add(name, is_long, move || {
            alone(name, "true", || stays_flat(&device(), passes, batches))
        });
    }
}

fn stays_flat(device: &Device, passes: u64, batches: usize) {
    let root = tempfile::tempdir().unwrap();
    let pipeline = with_every_kind_of_resource(root.path(), device);
    let run = |epochs: std::ops::Range<u64>, batches| {
        epochs.for_each(|epoch| {
            pipeline
                .epoch(epoch)
                .take(batches)
                .for_each(|batch| drop(batch.unwrap()))
        });
        Held::now(device)
    };
    let before = run(0..5, usize::MAX);
    let after = run(5..5 + passes, batches);
    assert_eq!((after.threads, after.files), (before.threads, before.files));
    assert!(
        after.memory < before.memory + MEMORY_SLACK,
        "{before:?} became {after:?}"
    );
    assert!(
        after.gpu_buffers <= before.gpu_buffers + BUFFER_SLACK,
        "{before:?} became {after:?}"
    );
}

fn with_every_kind_of_resource(root: &std::path::Path, device: &Device) -> Dataset<Batch> {
    write_levels(root, 48);
    let files = ImageFolder::options()
        .classes(&["all"])
        .open(root)
        .unwrap()
        .dataset();
    TfRecordWriter::new(root.join("shard"))
        .samples_per_shard(12)
        .write(files.epoch(0))
        .unwrap();
    let records = Shards::tfrecord(root.join("shard-*"))
        .unwrap()
        .stream()
        .label("image/class/label");
    let cached = files
        .shuffle()
        .decode()
        .cache_on_disk(&DiskCache::new(root.join("cache"), ""));
    let recipe = Augment::imagenet_train(96).mixup(1.0);
    cached
        .concat(&records.decode())
        .batch(16)
        .augment_on(device, &recipe)
        .prefetch(Auto)
        .read_back()
        .threads(2)
}

#[derive(Debug)]
struct Held {
    memory: usize,
    threads: usize,
    files: usize,
    gpu_buffers: u64,
}

impl Held {
    fn now(device: &Device) -> Self {
        let count = |folder| fs::read_dir(folder).unwrap().count();
        // A thread stays listed for a moment after it has said that it is done.
        let is_a_workers = |task: fs::DirEntry| {
            fs::read(task.path().join("comm")).is_ok_and(|name| name == b"feedline\n")
        };
        let give_up = Instant::now() + Duration::from_secs(10);
        while fs::read_dir("/proc/self/task")
            .unwrap()
            .flatten()
            .any(is_a_workers)
            && Instant::now() < give_up
        {
            std::thread::sleep(Duration::from_millis(5));
        }
        let status = fs::read_to_string("/proc/self/status").unwrap();
        let kilobytes = status
            .lines()
            .find_map(|line| line.strip_prefix("VmRSS:")?.trim().strip_suffix(" kB"));
        Self {
            memory: kilobytes.unwrap().parse::<usize>().unwrap() << 10,
            threads: count("/proc/self/task"),
            files: count("/proc/self/fd"),
            gpu_buffers: device
                .gpu_counters()
                .map_or(0, |counters| counters.buffers_created),
        }
    }
}
