//! Batches and images at and past what one submission holds.

use feedline::{Augment, DType, Device, Filter, Image, Layout};

use crate::common::{
    assert_matches_the_reference, assert_within, in_a_pipeline, mixed_sizes, nchw, six_operations,
    texture, values_on,
};
use crate::harness::{Suite, tests};
use crate::own_gpu::gpu_of_its_own;

/// What lavapipe can bind, and any device with wgpu's default limits.
const BINDING_BYTES: usize = 128 << 20;

pub fn add_to(suite: &mut Suite) {
    tests!(suite.on_gpu in gpu_limits:
        a_batch_may_exceed_the_binding_limit,
        a_row_that_skips_its_mix_may_exceed_the_binding_limit,
        dispatches_do_not_grow_with_the_batch,
        submissions_may_meet_inside_a_word,
        an_image_too_large_to_upload_may_stand_among_others,
        images_too_large_to_mix_in_a_submission_are_mixed,
        a_large_photo_reduces_to_a_few_pixels,
    );
    tests!(suite.on_both in gpu_limits: very_long_images_reduce, a_blur_may_have_23_taps);
}

/// Bytes can be a whole level apart by rounding alone.
#[track_caller]
fn matches_the_cpu(gpu: &Device, recipe: &Augment, images: &[Image]) {
    let expected = values_on(&Device::cpu(), recipe, images);
    assert_within(1.001, &values_on(gpu, recipe, images), &expected, recipe);
}

/// Returns a large RGB image that is quick to make. It repeats a texture, out of step with its
/// rows.
fn tiled(size: [usize; 2], bits: usize) -> Image {
    fn repeated<T: Copy>(values: &[T], len: usize) -> Vec<T> {
        let mut all = values.repeat(len.div_ceil(values.len()));
        all.truncate(len);
        all
    }
    let tile = texture([1009, 997], 3, bits, 1);
    let len = size[0] * size[1] * 3;
    match tile.as_u8() {
        Some(values) => Image::from_u8(size, 3, &repeated(values, len)).unwrap(),
        None => Image::from_u16(size, 3, &repeated(tile.as_u16().unwrap(), len)).unwrap(),
    }
}

/// One row lies across the end of the first binding, and several come after it.
fn a_batch_may_exceed_the_binding_limit(gpu: &Device) {
    let images = mixed_sizes(BINDING_BYTES / (224 * 224 * 3 * 4) + 8, [30, 40]);
    // That is 11 million pixels, which lavapipe makes far sooner with one tap each, and with the
    // recipe's own shaders.
    let recipe = Augment::new()
        .flip_horizontal(0.5)
        .contrast(0.75..=1.5)
        .resize([224, 224], Filter::Nearest);
    let batch = in_a_pipeline(&recipe, gpu, &images, 0).unwrap();
    assert_within(
        0.1,
        &nchw(&batch),
        &values_on(&Device::cpu(), &recipe, &images),
        recipe,
    );
}

/// The second phase has little to do, but the last rows that it reads are beyond one binding.
fn a_row_that_skips_its_mix_may_exceed_the_binding_limit(gpu: &Device) {
    const SIDE: usize = 3400;
    const { assert!(SIDE * 63 / 64 * SIDE * 3 * 4 > BINDING_BYTES) };
    let never_mixed = Augment::new().random_apply(0.0, Augment::new().mixup(1.0));
    matches_the_cpu(
        gpu,
        &never_mixed.resize([64, 4], Filter::Nearest),
        &[tiled([SIDE, SIDE], 8)],
    );
}

fn dispatches_do_not_grow_with_the_batch(_: &Device) {
    let gpu = gpu_of_its_own();
    let recipe = six_operations([32, 32])
        .equalize()
        .gaussian_blur(7, 0.5..=2.0);
    values_on(&gpu, &recipe, &mixed_sizes(2, [40, 50]));
    let after_few = gpu.gpu_counters().unwrap();
    values_on(&gpu, &recipe, &mixed_sizes(64, [40, 50]));
    let after_both = gpu.gpu_counters().unwrap();
    assert_eq!([after_few.submissions, after_both.submissions], [1, 2]);
    assert_eq!(after_both.dispatches, 2 * after_few.dispatches);
}

fn submissions_may_meet_inside_a_word(_: &Device) {
    let gpu = gpu_of_its_own();
    // Three of these fill a submission, and three rows of the output end at an odd value.
    let images = vec![tiled([2001, 2003], 8); 7];
    let recipe = Augment::new()
        .hue(-0.5..=0.5)
        .resize([13, 11], Filter::Bilinear);
    for (dtype, layout) in [
        (DType::U8, Layout::Nchw),
        (DType::U8, Layout::Nhwc),
        (DType::F16, Layout::Nchw),
    ] {
        let before = gpu.gpu_counters().unwrap().submissions;
        matches_the_cpu(&gpu, &recipe.clone().dtype(dtype).layout(layout), &images);
        assert_eq!(gpu.gpu_counters().unwrap().submissions, before + 3);
    }
}

fn an_image_too_large_to_upload_may_stand_among_others(gpu: &Device) {
    let images = [
        texture([9, 8], 3, 8, 0),
        tiled([2700, 2701], 16),
        texture([30, 20], 3, 8, 2),
    ];
    for (dtype, layout) in [
        (DType::F32, Layout::Nchw),
        (DType::U8, Layout::Nhwc),
        (DType::F16, Layout::Nchw),
    ] {
        matches_the_cpu(
            gpu,
            &six_operations([33, 35]).dtype(dtype).layout(layout),
            &images,
        );
    }
}

fn images_too_large_to_mix_in_a_submission_are_mixed(_: &Device) {
    let gpu = gpu_of_its_own();
    // After the mix, one thread would have too many pixels to add up.
    let strips = Augment::new().resize([2, 16_000], Filter::Nearest);
    let recipe = strips.mixup(4.0).resize([2, 3], Filter::BilinearAntialias);
    matches_the_cpu(&gpu, &recipe, &mixed_sizes(2, [20, 30]));
    // One is the result, and the other is the first phase, which the CPU needed.
    assert_eq!(gpu.gpu_counters().unwrap().read_backs, 2);
}

fn a_large_photo_reduces_to_a_few_pixels(gpu: &Device) {
    let photo = [tiled([3000, 4000], 8)];
    for size in [[1, 1], [5, 7]] {
        matches_the_cpu(
            gpu,
            &Augment::new().resize(size, Filter::BilinearAntialias),
            &photo,
        );
    }
}

/// The lengths straddle the most turns that lavapipe lets a thread's loops take.
fn very_long_images_reduce(device: &Device) {
    let mut recipes = Vec::new();
    for start in [Augment::new(), Augment::new().contrast(0.5..=0.5).invert()] {
        for size in [[1, 1], [3, 3]] {
            recipes.push(
                start
                    .clone()
                    .resize(size, Filter::BilinearAntialias)
                    .brightness(0.1..=0.1),
            );
        }
    }
    for len in [8000, 12_000, 16_000, 16_384, 20_000] {
        // It is dark but for its end, which a loop that stops early misses.
        let mut values = vec![10; len];
        values[len - len / 50..].fill(250);
        for size in [[len, 1], [1, len]] {
            let images = [Image::from_u8(size, 1, &values).unwrap()];
            for recipe in &recipes {
                assert_matches_the_reference(0.1, device, recipe, &images);
            }
        }
    }
}

fn a_blur_may_have_23_taps(device: &Device) {
    let recipe = Augment::new().hue(0.1..=0.2).gaussian_blur(23, 2.0..=6.0);
    assert_matches_the_reference(0.1, device, &recipe, &[texture([97, 131], 3, 8, 0)]);
}
