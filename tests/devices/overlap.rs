//! Each test opens a device of its own, so that the counters count its work alone.

use std::time::{Duration, Instant};

use feedline::{Device, GpuCounters, Profiler};

use crate::harness::{Suite, tests};
use crate::own_gpu::gpu_of_its_own;
use crate::{assert_inverted, inverting, plain_batches};

pub fn add_to(suite: &mut Suite) {
    tests!(suite.on_gpu:
        the_next_batch_is_submitted_while_this_one_is_held,
        the_next_batch_is_read_back_while_this_one_is_held,
        no_buffer_is_created_in_the_steady_state,
        the_timeline_has_upload_and_gpu_rows,
    );
    tests!(suite.on_both: collected_batches_stay_valid);
}

/// Waits, without asking the pipeline for anything, until the counters pass the test.
fn wait_until(device: &Device, has_happened: impl Fn(GpuCounters) -> bool) {
    let give_up = Instant::now() + Duration::from_secs(60);
    while !has_happened(device.gpu_counters().unwrap()) {
        assert!(
            Instant::now() < give_up,
            "it never happened: {:?}",
            device.gpu_counters()
        );
        std::thread::sleep(Duration::from_millis(1));
    }
}

fn the_next_batch_is_submitted_while_this_one_is_held(_: &Device) {
    let device = gpu_of_its_own();
    let batches = plain_batches(8).augment_on(&device, &inverting());
    let submissions = || device.gpu_counters().unwrap().submissions;
    // The control: without a prefetch, nothing is submitted ahead.
    batches
        .epoch(0)
        .zip(1..)
        .for_each(|(_held, delivered)| assert_eq!(submissions(), delivered));

    for (held, delivered) in batches.prefetch(1).epoch(0).zip(9..16) {
        wait_until(&device, |counters| counters.submissions > delivered);
        assert_eq!(submissions(), delivered + 1);
        assert!(held.unwrap().images().is_on_gpu());
    }
    assert_eq!(device.gpu_counters().unwrap().read_backs, 0);
}

fn the_next_batch_is_read_back_while_this_one_is_held(_: &Device) {
    let device = gpu_of_its_own();
    for (held, delivered) in plain_batches(8)
        .augment_on(&device, &inverting())
        .prefetch(1)
        .read_back()
        .epoch(0)
        .zip(1..8)
    {
        wait_until(&device, |counters| counters.read_backs > delivered);
        let held = held.unwrap();
        assert_inverted(held.images().as_f32().unwrap(), &held);
    }
}

fn no_buffer_is_created_in_the_steady_state(_: &Device) {
    let device = gpu_of_its_own();
    let created = || device.gpu_counters().unwrap().buffers_created;
    // The last batch of each epoch is short.
    let batches = plain_batches(10)
        .unbatch()
        .batch(7)
        .augment_on(&device, &inverting())
        .prefetch(2);
    // Warms up with as many batches alive as there can be: two prefetched, and the consumer's.
    let warm_up: Vec<_> = batches.epoch(0).take(3).collect();
    warm_up[0].as_ref().unwrap().images().to_host().unwrap();
    drop(warm_up);
    let after_warming_up = created();
    for batch in (0..5).flat_map(|epoch| batches.epoch(epoch)) {
        batch.unwrap().images().to_host().unwrap();
    }
    assert_eq!(created(), after_warming_up);

    let all_at_once: Vec<_> = (0..3).flat_map(|epoch| batches.epoch(epoch)).collect();
    assert!(
        created() > after_warming_up,
        "{} batches were alive, and the counter did not move",
        all_at_once.len()
    );
}

fn the_timeline_has_upload_and_gpu_rows(device: &Device) {
    let profiler = Profiler::new();
    assert_eq!(
        plain_batches(5)
            .augment_on(device, &inverting())
            .read_back()
            .profile(&profiler)
            .epoch(0)
            .count(),
        5
    );
    let report = profiler.report();
    assert_eq!(
        ["upload", "GPU", "read_back"].map(|name| report.stage(name).unwrap().elements()),
        [5; 3]
    );
}

fn collected_batches_stay_valid(device: &Device) {
    let batches: Vec<_> = plain_batches(40)
        .augment_on(device, &inverting())
        .prefetch(2)
        .memory_budget(1)
        .epoch(0)
        .collect();
    assert_eq!(batches.len(), 40);
    for batch in batches.into_iter().map(Result::unwrap) {
        assert_inverted(&batch.images().to_f32_vec().unwrap(), &batch);
    }
}
