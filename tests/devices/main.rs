//! The GPU as a stage of a pipeline: overlap, buffers, sharing, and failure.

mod choosing;
#[path = "../support/harness.rs"]
mod harness;
mod mixing;
mod offers;
mod overlap;
#[path = "../support/own_gpu.rs"]
mod own_gpu;
mod resident;
mod sharing;

use feedline::{Augment, Batch, Dataset, Image, Sample};

const BATCH: usize = 4;
const SIDE: usize = 6;

/// Batches of plain images, each as bright as its index.
fn plain_batches(count: usize) -> Dataset<Vec<Sample>> {
    let sample = |index| {
        Sample::new(
            format!("{index}"),
            Image::from_u8([SIDE; 2], 3, &[index as u8; SIDE * SIDE * 3]).unwrap(),
            index,
        )
    };
    Dataset::range(0..count * BATCH).map(sample).batch(BATCH)
}

fn inverting() -> Augment {
    Augment::new().invert()
}

fn assert_inverted(values: &[f32], batch: &Batch) {
    assert_eq!(values.len(), BATCH * SIDE * SIDE * 3);
    for (values, label) in values.chunks(SIDE * SIDE * 3).zip(batch.labels()) {
        assert!(
            values
                .iter()
                .all(|value| (value * 255.0).round() as usize == 255 - label),
            "image {label}"
        );
    }
}

fn main() {
    choosing::report_if_asked();
    let mut suite = harness::Suite::default();
    choosing::add_to(&mut suite);
    mixing::add_to(&mut suite);
    offers::add_to(&mut suite);
    overlap::add_to(&mut suite);
    resident::add_to(&mut suite);
    sharing::add_to(&mut suite);
    suite.run();
}
