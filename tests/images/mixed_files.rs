//! Files of every kind in one data set, for the tests of decoding on a GPU.

use feedline::{Augment, Batch, Dataset, Device, Filter, GpuCounters, Sample};
use image::ImageFormat;

use crate::decoding::with_orientation;
use crate::files::{encoded, gradient};

const LAYOUTS: [&[u8]; 7] = [
    include_bytes!("jpegs/420.jpg"),
    include_bytes!("jpegs/422.jpg"),
    include_bytes!("jpegs/440.jpg"),
    include_bytes!("jpegs/444.jpg"),
    include_bytes!("jpegs/grey.jpg"),
    include_bytes!("jpegs/restart-rows.jpg"),
    include_bytes!("jpegs/restart-within-rows.jpg"),
];
pub const CAT: &[u8] = include_bytes!("../../assets/pets/Cat/chelsea.jpg");
/// How many of [`mixed_files`] shaders can decode.
pub const JPEGS: u64 = 15;

/// Each layout of JPEG, a photo in each orientation, and a PNG and a BMP among them.
pub fn mixed_files() -> Vec<Vec<u8>> {
    let mut files = LAYOUTS.map(<[u8]>::to_vec).to_vec();
    files.extend((1..=8).map(|orientation| with_orientation(CAT, orientation)));
    files.insert(3, encoded(gradient(30, 50), ImageFormat::Png));
    files.insert(11, encoded(gradient(41, 23), ImageFormat::Bmp));
    files
}

pub fn samples_of(files: Vec<Vec<u8>>) -> Dataset<Sample> {
    let sample = |(index, file): (usize, _)| Sample::encoded(format!("{index}.jpg"), file, index);
    Dataset::from_vec(files.into_iter().enumerate().map(sample).collect())
}

pub fn crop() -> Augment {
    Augment::new().random_resized_crop([13, 10], 0.02..=1.0, 0.5..=2.0, Filter::BilinearAntialias)
}

/// The labels and values of each batch.
pub fn contents(batches: impl Iterator<Item = feedline::Result<Batch>>) -> Vec<(Vec<usize>, Vec<f32>)> {
    let content = |batch: Batch| (batch.unmixed_labels().to_vec(), batch.images().to_f32_vec().unwrap());
    batches.map(|batch| content(batch.unwrap())).collect()
}

/// How far a counter moves in one epoch. The device must be the test's own.
pub fn counted(device: &Device, batches: &Dataset<Batch>, epoch: u64, of: fn(GpuCounters) -> u64) -> u64 {
    let before = of(device.gpu_counters().unwrap());
    contents(batches.epoch(epoch));
    of(device.gpu_counters().unwrap()) - before
}
