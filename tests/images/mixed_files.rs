//! Files of every kind in one data set, for the tests of decoding on a GPU.

use feedline::{Augment, Batch, Dataset, Device, Filter, GpuCounters, Sample};
use image::ImageFormat;

use crate::files::{CAT, LAYOUTS, encoded, fixture, gradient, with_orientation};

/// How many of [`mixed_files`] shaders can decode.
pub const JPEGS: u64 = 15;

/// Each layout of JPEG, a photo in each orientation, and a PNG and a BMP among them.
pub fn mixed_files() -> Vec<Vec<u8>> {
    let mut files = LAYOUTS.map(|name| fixture("jpegs", name)).to_vec();
    files.extend((1..=8).map(|orientation| with_orientation(CAT, orientation)));
    files.insert(3, encoded(gradient(30, 50), ImageFormat::Png));
    files.insert(11, encoded(gradient(41, 23), ImageFormat::Bmp));
    files
}

/// Names and labels each file by its place.
pub fn samples_of(files: Vec<Vec<u8>>) -> Dataset<Sample> {
    let sample = |(index, file): (usize, _)| Sample::encoded(format!("{index}.jpg"), file, index);
    Dataset::from_vec(files.into_iter().enumerate().map(sample).collect())
}

pub fn crop() -> Augment {
    Augment::new().random_resized_crop([13, 10], 0.02..=1.0, 0.5..=2.0, Filter::BilinearAntialias)
}

/// What a batch holds, in a form that can be compared.
#[derive(Clone, PartialEq)]
pub struct BatchContents {
    pub labels: Vec<usize>,
    pub values: Vec<f32>,
}

/// Runs a pass to its end, and reads each batch.
pub fn contents(batches: impl Iterator<Item = feedline::Result<Batch>>) -> Vec<BatchContents> {
    let read = |batch: Batch| BatchContents {
        labels: batch.unmixed_labels().to_vec(),
        values: batch.images().to_f32_vec().unwrap(),
    };
    batches.map(Result::unwrap).map(read).collect()
}

/// How far a counter moves in one epoch. The device must be the test's own.
pub fn counted(
    device: &Device,
    batches: &Dataset<Batch>,
    epoch: u64,
    counter: fn(GpuCounters) -> u64,
) -> u64 {
    let before = counter(device.gpu_counters().unwrap());
    contents(batches.epoch(epoch));
    counter(device.gpu_counters().unwrap()) - before
}

/// How many images shaders decode in one epoch. The device must be the test's own.
pub fn decoded_by_shaders(device: &Device, batches: &Dataset<Batch>, epoch: u64) -> u64 {
    counted(device, batches, epoch, |counters| counters.images_decoded)
}
