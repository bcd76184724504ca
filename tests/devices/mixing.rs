//! Which rows MixUp pairs, and what labels a mixed batch gives.

use std::panic::{AssertUnwindSafe, catch_unwind};

use feedline::{Augment, Batch, Dataset, Device, Image, Sample};

use crate::harness::{Suite, tests};

pub fn add_to(suite: &mut Suite) {
    tests!(suite.on_both: no_row_is_mixed_with_a_copy_of_itself);
    tests!(suite.plain: a_mixed_batch_has_no_plain_labels);
}

/// Dots whose level is ten times their label.
fn dots(count: usize) -> Dataset<Sample> {
    Dataset::range(0..count).map(|label| {
        let image = Image::from_u8([1, 1], 1, &[10 * label as u8]).unwrap();
        Sample::new(label.to_string(), image, label)
    })
}

fn mixed(samples: &Dataset<Sample>, size: usize, device: &Device) -> Vec<Batch> {
    let batches = samples
        .batch(size)
        .augment_on(device, &Augment::new().mixup(1.0));
    batches.epoch(0).map(Result::unwrap).collect()
}

fn no_row_is_mixed_with_a_copy_of_itself(device: &Device) {
    // The batches begin at every place in a run of copies.
    for batch in mixed(&dots(14).shuffle().repeat_each(3), 7, device) {
        let labels = batch.unmixed_labels();
        let values = batch.images().to_f32_vec().unwrap();
        for (row, mix) in batch.mixes()[0].iter().enumerate() {
            assert_ne!(labels[row], labels[mix.partner], "row {row} of {labels:?}");
            let own = labels[row] as f32 * mix.weight;
            let other = labels[mix.partner] as f32 * (1.0 - mix.weight);
            assert!(
                (values[row] * 25.5 - (own + other)).abs() < 0.01,
                "row {row} of {labels:?}"
            );
        }
    }
    let without_copies = &mixed(&dots(4), 4, device)[0];
    assert!(
        without_copies.mixes()[0]
            .iter()
            .map(|mix| mix.partner)
            .eq([3, 0, 1, 2])
    );
}

fn a_mixed_batch_has_no_plain_labels() {
    let batch = &mixed(&dots(3), 3, &Device::cpu())[0];
    assert_eq!(batch.unmixed_labels(), [0, 1, 2]);
    let panic = catch_unwind(AssertUnwindSafe(|| batch.labels().len())).unwrap_err();
    assert!(
        panic
            .downcast_ref::<&str>()
            .unwrap()
            .contains("soft_targets")
    );
}
