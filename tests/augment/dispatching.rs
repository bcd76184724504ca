//! How a batch's work is divided on a GPU: among loops, workgroups, dispatches and submissions.

use feedline::{Augment, Dataset, Decode, Device, Filter, Placement, Sample};

use crate::common::{assert_matches_the_reference, idle_gpu, texture};
use crate::harness::{Suite, tests};

const PHOTO: &[u8] = include_bytes!("../../assets/pets/Cat/chelsea.jpg");

pub fn add_to(suite: &mut Suite) {
    tests!(suite.on_gpu: filters_may_have_any_width_and_direction, one_image_may_dwarf_the_others);
    suite.plain(
        "a_batch_of_deit_is_one_submission",
        a_batch_of_deit_is_one_submission,
    );
}

fn filters_may_have_any_width_and_direction(gpu: &Device) {
    // Shrunk to 6 they take from 1 to 10 taps, and their rows start at every byte of a word.
    let images = [6, 5, 7, 11, 13, 17, 19, 23, 25, 29].map(|width| texture([7, width], 3, 8, 0));
    for flip in [0.0, 1.0] {
        // After a blur the resize reads floats, and otherwise bytes.
        for start in [Augment::new(), Augment::new().gaussian_blur(3, 1.0..=1.0)] {
            let mirrored = start.flip_horizontal(flip).flip_vertical(flip);
            let recipe = mirrored.resize([5, 6], Filter::BilinearAntialias);
            assert_matches_the_reference(0.01, gpu, &recipe, &images);
        }
    }
}

fn one_image_may_dwarf_the_others(gpu: &Device) {
    // The blur and the statistic run at each image's own size.
    let recipe = Augment::new()
        .gaussian_blur(3, 1.0..=1.0)
        .contrast(0.5..=0.5);
    let recipe = recipe.resize([9, 9], Filter::BilinearAntialias);
    for place in [0, 3, 6] {
        let mut images: Vec<_> = (0..6).map(|seed| texture([5, 7], 3, 8, seed)).collect();
        images.insert(place, texture([131, 150], 3, 8, 6));
        assert_matches_the_reference(0.1, gpu, &recipe, &images);
    }
}

fn a_batch_of_deit_is_one_submission() {
    let device = idle_gpu();
    let files =
        (0..256).map(|index| Sample::encoded(format!("{index}.jpg"), PHOTO.to_vec(), 0_usize));
    let photos =
        Dataset::from_vec(files.collect()).decode_with(Decode::new().place(Placement::Gpu));
    for batch in photos
        .batch(256)
        .augment_on(&device, &Augment::deit_train(224))
        .epoch(0)
    {
        batch.unwrap();
    }
    let counters = device.gpu_counters().unwrap();
    assert_eq!(counters.submissions, 1);
    assert!(counters.dispatches <= 22, "{counters:?}");
}
