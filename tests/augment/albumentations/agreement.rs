//! The two devices agree, and fusing an operation with its neighbours changes nothing.

use feedline::{Augment, Device, Filter, Image};

use super::catalogue;
use crate::common::{Errors, in_a_pipeline, nchw, texture};
use crate::harness::{Suite, tests};

pub fn add_to(suite: &mut Suite) {
    tests!(suite.on_gpu in albumentations: the_devices_agree, a_recipes_own_shaders_agree_with_the_cpu);
    tests!(suite.on_cpu in albumentations: fusing_changes_nothing);
}

struct Output {
    shape: [usize; 4],
    values: Vec<f32>,
}

fn run(recipe: &Augment, device: &Device, image: &Image, seed: u64) -> Output {
    let batch = recipe
        .apply(device, std::slice::from_ref(image), seed)
        .unwrap();
    Output {
        shape: batch.images().shape(),
        values: nchw(&batch),
    }
}

/// Many of these operations round, so a few values may differ by much more than the rest.
#[track_caller]
fn assert_close(actual: &[f32], expected: &[f32], what: &str) {
    let errors = Errors::between(actual, expected);
    let share = errors.share_over(0.1);
    assert!(
        share <= 0.04 && errors.mean() <= 0.25,
        "{share} differ, {} on average: {what}",
        errors.mean()
    );
}

/// Has colours before the operation, which run on each pixel that it reads, and moves after it,
/// which fold into it if they can.
fn surrounded(recipe: Augment) -> Augment {
    let before = Augment::new().flip_vertical(1.0).invert();
    before
        .then(recipe)
        .flip_horizontal(1.0)
        .center_crop([5, 6])
        .normalize(&[0.5], &[0.9])
}

fn the_devices_agree(gpu: &Device) {
    let images = [
        texture([19, 27], 3, 8, 1),
        texture([16, 33], 1, 16, 2),
        texture([1, 1], 3, 8, 3),
        texture([9, 2], 3, 16, 4),
    ];
    let dispatches = || gpu.gpu_counters().unwrap().dispatches;
    for recipe in catalogue::all() {
        // Mixing an image with itself makes the operation read floats.
        let on_floats = Augment::new().mixup(1.0).then(recipe.clone());
        let mut cases: Vec<_> = images.iter().map(|image| (recipe.clone(), image)).collect();
        cases.extend([
            (surrounded(recipe.clone()), &images[0]),
            (on_floats, &images[0]),
        ]);
        for (seed, (recipe, image)) in (0..).zip(cases) {
            let before = dispatches();
            let actual = run(&recipe, gpu, image, seed);
            assert!(dispatches() > before, "no shader ran: {recipe}");
            let expected = run(&recipe, &Device::cpu(), image, seed);
            assert_eq!(actual.shape, expected.shape);
            assert_close(
                &actual.values,
                &expected.values,
                &format!("{image:?}: {recipe}"),
            );
        }
    }
}

/// The rows of one batch draw different operations, so their constants lie at different places.
fn a_recipes_own_shaders_agree_with_the_cpu(gpu: &Device) {
    let mut choices = catalogue::all();
    choices.retain(|recipe| {
        ["clahe", "dropout", "elastic", "motion"]
            .iter()
            .any(|name| recipe.to_string().contains(name))
    });
    let recipe = Augment::new()
        .invert()
        .random_choice(choices)
        .resize([12, 12], Filter::Bilinear);
    let images: Vec<_> = (0..40)
        .map(|seed| texture([14 + seed % 5, 21], 3, 8, seed as u64))
        .collect();
    let [actual, expected] = [gpu, &Device::cpu()]
        .map(|device| nchw(&in_a_pipeline(&recipe, device, &images, 0).unwrap()));
    for (row, (actual, expected)) in actual
        .chunks(3 * 12 * 12)
        .zip(expected.chunks(3 * 12 * 12))
        .enumerate()
    {
        assert_close(actual, expected, &format!("row {row}"));
    }
}

/// Runs the steps around each operation here, on its input and on its result.
fn fusing_changes_nothing(cpu: &Device) {
    let [height, width] = [19, 27];
    let image = texture([height, width], 3, 8, 1);
    let upside_down = image.as_u8().unwrap().chunks(3 * width).rev().flatten();
    let inverted: Vec<_> = upside_down.map(|level| 255 - level).collect();
    let prepared = Image::from_u8([height, width], 3, &inverted).unwrap();
    for recipe in catalogue::all() {
        let alone = run(&recipe, cpu, &prepared, 0);
        let [_, _, rows, columns] = alone.shape;
        let before = Augment::new().flip_vertical(1.0).invert();
        let fused =
            before
                .then(recipe.clone())
                .flip_horizontal(1.0)
                .crop(1, 0, [rows - 1, columns - 1]);
        let mut expected = Vec::new();
        for plane in alone.values.chunks(rows * columns) {
            for row in plane.chunks(columns).skip(1) {
                expected.extend(row[1..].iter().rev());
            }
        }
        assert_close(
            &run(&fused, cpu, &image, 0).values,
            &expected,
            &recipe.to_string(),
        );
    }
}
