//! Many threads on one device.

use feedline::{Augment, Dataset, Device, Image, Profiler, Sample};

use crate::harness::{Suite, tests};

pub fn add_to(suite: &mut Suite) {
    tests!(suite.on_both: pipelines_on_one_device_keep_their_batches_apart);
}

/// Each pipeline uploads, is timed and reads back on threads of its own, all of which poll the
/// device.
fn pipelines_on_one_device_keep_their_batches_apart(device: &Device) {
    let train = |level: u8| {
        let sample = Sample::new(
            "plain",
            Image::from_u8([64, 64], 1, &[level; 64 * 64]).unwrap(),
            0,
        );
        let batches = Dataset::from_vec(vec![sample; 400])
            .batch(4)
            .augment_on(device, &Augment::new().invert());
        for batch in batches
            .prefetch(2)
            .read_back()
            .profile(&Profiler::new())
            .epoch(0)
        {
            let values = batch.unwrap().images().to_f32_vec().unwrap();
            assert!(
                values
                    .iter()
                    .all(|value| (value * 255.0).round() as u8 == 255 - level)
            );
        }
    };
    std::thread::scope(|scope| (0..6).for_each(|level| drop(scope.spawn(move || train(level)))));
}
