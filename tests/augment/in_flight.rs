//! Rows are made as their samples come, so a batch's length is not known when its tensor is begun.

use feedline::{Augment, Auto, Dataset, Device, Image, Sample};

use crate::common::{assert_within, nchw};
use crate::harness::{Suite, tests};

pub fn add_to(suite: &mut Suite) {
    tests!(suite.on_both:
        a_batch_may_be_far_shorter_than_its_size,
        an_odd_row_in_a_dropped_remainder_is_no_error,
        an_empty_batch_is_refused,
    );
}

fn flat(side: usize, level: usize) -> Image {
    Image::from_u8([side, side], 1, &vec![level as u8; side * side]).unwrap()
}

fn a_batch_may_be_far_shorter_than_its_size(device: &Device) {
    let samples =
        Dataset::range(0..5).par_map(Auto, |level| Sample::new("flat", flat(3, level), ()));
    let expected: Vec<_> = (0..5).flat_map(|level| [level as f32 / 255.0; 9]).collect();
    // After `skip_errors` the length is not known.
    let uncounted = samples.skip_errors(0);
    for (samples, size) in [
        (&samples, usize::MAX),
        (&uncounted, usize::MAX),
        (&uncounted, 99),
    ] {
        let batch = samples
            .batch(size)
            .augment_on(device, &Augment::new())
            .epoch(0)
            .next()
            .unwrap()
            .unwrap();
        assert_within(0.01, &nchw(&batch), &expected, size);
    }
}

fn an_odd_row_in_a_dropped_remainder_is_no_error(device: &Device) {
    let samples = Dataset::from_vec(
        [2, 2, 2, 2, 3]
            .map(|side| Sample::new("flat", flat(side, 0), ()))
            .into(),
    );
    let batches = samples
        .batch_drop_remainder(3)
        .augment_on(device, &Augment::new());
    assert_eq!(
        Vec::from_iter(batches.epoch(0).map(|batch| batch.unwrap().len())),
        [3]
    );
}

fn an_empty_batch_is_refused(device: &Device) {
    let batches =
        Dataset::<Vec<Sample>>::from_vec(vec![Vec::new()]).augment_on(device, &Augment::new());
    let error = batches.epoch(0).next().unwrap().unwrap_err();
    assert!(
        error.ends_pass() && error.to_string().contains("at least one sample"),
        "{error}"
    );
}
