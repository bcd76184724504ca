//! How often the allocator is called for a sample that needs no reading and no decoding.
//!
//! This is a program of its own, with one test, since the count is the whole process's.

use std::alloc::{GlobalAlloc, Layout, System};
use std::sync::atomic::{AtomicUsize, Ordering::Relaxed};

use feedline::wgpu30::{self, wgpu};
use feedline::{Augment, Batch, Dataset, Device, Filter, Sample};

const SAMPLES: usize = 1024;

static ALLOCATIONS: AtomicUsize = AtomicUsize::new(0);

struct Counting;

// SAFETY: every call is passed to the system's allocator as it is.
#[allow(unsafe_code, reason = "an allocator cannot be written without it")]
unsafe impl GlobalAlloc for Counting {
    unsafe fn alloc(&self, layout: Layout) -> *mut u8 {
        ALLOCATIONS.fetch_add(1, Relaxed);
        unsafe { System.alloc(layout) }
    }

    unsafe fn dealloc(&self, pointer: *mut u8, layout: Layout) {
        unsafe { System.dealloc(pointer, layout) }
    }
}

#[global_allocator]
static ALLOCATOR: Counting = Counting;

fn files() -> Dataset<Sample> {
    let file = Sample::encoded(
        "small.jpg",
        include_bytes!("images/jpegs/420.jpg").to_vec(),
        0,
    );
    Dataset::from_vec(vec![file; 4])
}

/// The fewest in any of a few epochs after the first. What a range of samples allocates is counted
/// too, and ranges are shorter on a busy machine.
fn allocations_a_sample(samples: &Dataset<Sample>, device: &Device, recipe: &Augment) -> f64 {
    let batches: Dataset<Batch> = samples
        .repeat(SAMPLES / 4)
        .batch(256)
        .augment_on(device, recipe)
        .threads(1);
    let count_in = |epoch| {
        let before = ALLOCATIONS.load(Relaxed);
        assert_eq!(
            batches
                .epoch(epoch)
                .map(|batch| batch.unwrap().len())
                .sum::<usize>(),
            SAMPLES
        );
        ALLOCATIONS.load(Relaxed) - before
    };
    count_in(0);
    (1..4).map(count_in).min().unwrap() as f64 / SAMPLES as f64
}

#[test]
fn a_cached_sample_takes_few_allocations() {
    let tiny = files()
        .decode()
        .augment(&Augment::new().resize([2, 2], Filter::Bilinear))
        .cache();
    let on_cpu = allocations_a_sample(&tiny, &Device::cpu(), &Augment::new());
    assert!(on_cpu < 10.0, "a cached image takes {on_cpu:.1}");

    let (device, queue) = wgpu::Device::noop(&wgpu::DeviceDescriptor::default());
    let gpu = wgpu30::device(device, queue).unwrap();
    let resident = files().cache_on(&gpu, 1 << 20).decode();
    let on_gpu = allocations_a_sample(&resident, &gpu, &Augment::imagenet_train(16));
    assert!(on_gpu < 15.0, "a resident JPEG takes {on_gpu:.1}");
}
