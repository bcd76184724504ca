//! Batches of small images, of which the CPU makes several at once.

use feedline::{Augment, Batch, Dataset, Device, Filter, Image, Result, Sample};

use crate::common::{assert_within, nchw};
use crate::harness::{Suite, tests};

pub fn add_to(suite: &mut Suite) {
    tests!(suite.plain: thumbnails_keep_their_order_among_photos, a_failed_batch_of_thumbnails_ends_the_pass_in_its_turn);
}

/// Batches of 3 flat images, whose level is their index. Every 50th is too large for a thumbnail.
fn flat_images() -> Dataset<Vec<Sample<u8>>> {
    let sample = |level: u8| {
        let side = if level.is_multiple_of(50) { 100 } else { 4 };
        Sample::new(
            level.to_string(),
            Image::from_u8([side, side], 1, &vec![level; side * side]).unwrap(),
            level,
        )
    };
    Dataset::from_vec((0..=u8::MAX).map(sample).collect()).batch(3)
}

fn thumbnails_keep_their_order_among_photos() {
    let dots = flat_images().augment_on(&Device::cpu(), &Augment::new().resize([1, 1], Filter::Nearest));
    let expected: Vec<_> = (0..=u8::MAX).map(|level| f32::from(level) / 255.0).collect();
    let values = |batch: Result<Batch<u8>>| nchw(&batch.unwrap());
    for threads in [1, 2, 8] {
        let mut pass = dots.threads(threads).epoch(0);
        let mut seen: Vec<_> = pass.by_ref().take(10).flat_map(values).collect();
        seen.extend(dots.resume(&pass.checkpoint()).unwrap().flat_map(values));
        assert_within(0.01, &seen, &expected, threads);
    }
}

fn a_failed_batch_of_thumbnails_ends_the_pass_in_its_turn() {
    let sample =
        |side| Sample::new(format!("{side} wide"), Image::from_u8([1, side], 1, &vec![0; side]).unwrap(), ());
    let batches = Dataset::from_vec([1, 1, 1, 1, 1, 2, 1, 1].map(sample).into()).batch(2).collate();
    let outcomes: Vec<_> = batches.threads(4).epoch(0).collect();
    let [Ok(_), Ok(_), Err(error)] = &outcomes[..] else { panic!("{outcomes:?}") };
    assert!(error.ends_pass() && error.to_string().contains("2 wide"), "{error}");
}
