//! The cache in GPU memory.

use feedline::{Augment, Batch, Dataset, Device, Filter, Image, Sample};

use crate::harness::{Suite, tests};
use crate::own_gpu::gpu_of_its_own;

const IMAGES: usize = 12;

pub fn add_to(suite: &mut Suite) {
    tests!(suite.on_gpu:
        later_epochs_upload_only_what_did_not_fit,
        another_device_reads_the_copy_on_the_host,
    );
}

/// Rows and images whose bytes are no multiple of a word.
fn bytes_of(index: usize) -> usize {
    (21 + index) * 17 * 3
}

fn samples() -> Dataset<Sample> {
    Dataset::range(0..IMAGES).map(|index| {
        let values: Vec<_> = (0..bytes_of(index))
            .map(|at| (at * (7 + index) % 251) as u8)
            .collect();
        Sample::new(
            index.to_string(),
            Image::from_u8([21 + index, 17], 3, &values).unwrap(),
            index,
        )
    })
}

fn values(batches: &Dataset<Batch>, epoch: u64) -> Vec<f32> {
    batches
        .epoch(epoch)
        .flat_map(|batch| batch.unwrap().images().to_f32_vec().unwrap())
        .collect()
}

fn later_epochs_upload_only_what_did_not_fit(_: &Device) {
    let device = gpu_of_its_own();
    let uploaded = || device.gpu_counters().unwrap().pixel_bytes_uploaded as usize;
    let padded = |indices: std::ops::Range<usize>| {
        indices
            .map(|index| bytes_of(index).next_multiple_of(8))
            .sum::<usize>()
    };
    let whole = Augment::new()
        .contrast(0.5..=2.0)
        .resize([9, 9], Filter::Bilinear);
    let cropping = Augment::new()
        .random_resized_crop([9, 9], 0.1..=0.6, 0.5..=2.0, Filter::Bilinear)
        .mixup(1.0);
    for kept in [0, 5, IMAGES] {
        let cached = samples().cache_on(&device, padded(0..kept));
        let batches =
            |samples: &Dataset<Sample>, recipe| samples.batch(5).augment_on(&device, recipe);
        assert_eq!(
            values(&batches(&cached, &whole), 0),
            values(&batches(&samples(), &whole), 0)
        );
        let before = uploaded();
        values(&batches(&cached, &whole), 1);
        assert_eq!(uploaded() - before, padded(kept..IMAGES));
        assert_eq!(
            values(&batches(&cached, &cropping), 2),
            values(&batches(&samples(), &cropping), 2)
        );
    }
}

fn another_device_reads_the_copy_on_the_host(device: &Device) {
    let cached = samples().cache_on(device, 1 << 20);
    let recipe = Augment::new().center_crop([9, 9]);
    for other in [gpu_of_its_own(), Device::cpu()] {
        let batches = |samples: &Dataset<Sample>| samples.batch(5).augment_on(&other, &recipe);
        assert_eq!(
            values(&batches(&cached), 0),
            values(&batches(&samples()), 0)
        );
    }
}
