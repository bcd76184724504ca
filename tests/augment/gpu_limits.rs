//! Batches and images at and past what one submission holds.

use feedline::{Augment, DType, Device, Filter, Image, Layout};

use crate::common::{assert_within, mixed_sizes, nchw, reference_for, six_operations, texture, values_on};
use crate::harness::Suite;
use crate::own_gpu::gpu_of_its_own;

pub fn add_to(suite: &mut Suite) {
    suite.on_gpu("gpu_limits::a_batch_may_exceed_the_binding_limit", |gpu| {
        matches_the_cpu(gpu, &six_operations([224, 224]), &mixed_sizes(256, [30, 40]));
    });
    suite.on_gpu("gpu_limits::dispatches_do_not_grow_with_the_batch", |_| {
        let recipe = six_operations([32, 32]).equalize().gaussian_blur(7, 0.5..=2.0);
        let gpu = gpu_of_its_own();
        let [few, many] = [2, 64]
            .map(|count| counted(&gpu, || drop(values_on(&gpu, &recipe, &mixed_sizes(count, [40, 50])))));
        assert_eq!((few, few.0), (many, 1));
    });
    suite.on_gpu("gpu_limits::submissions_may_meet_inside_a_word", |_| submissions_may_meet_inside_a_word());
    suite.on_gpu("gpu_limits::an_image_too_large_to_upload_may_stand_among_others", |gpu| {
        let images = [texture([9, 8], 3, 8, 0), tiled([2700, 2701], 16), texture([30, 20], 3, 8, 2)];
        for (dtype, layout) in
            [(DType::F32, Layout::Nchw), (DType::U8, Layout::Nhwc), (DType::F16, Layout::Nchw)]
        {
            matches_the_cpu(gpu, &six_operations([33, 35]).dtype(dtype).layout(layout), &images);
        }
    });
    suite.on_gpu("gpu_limits::images_too_large_to_mix_in_a_submission_are_mixed", |gpu| {
        let recipe = Augment::new().resize([1700, 1701], Filter::Nearest).mixup(4.0).center_crop([31, 33]);
        matches_the_cpu(gpu, &recipe, &mixed_sizes(2, [200, 300]));
    });
    suite.on_gpu("gpu_limits::a_large_photo_reduces_to_a_few_pixels", |gpu| {
        let photo = [tiled([3000, 4000], 8)];
        for size in [[1, 1], [5, 7]] {
            matches_the_cpu(gpu, &Augment::new().resize(size, Filter::BilinearAntialias), &photo);
        }
    });
    suite.on_both("gpu_limits::very_long_images_reduce", very_long_images_reduce);
    suite.on_both("gpu_limits::a_blur_may_have_23_taps", |device| {
        let (recipe, images) =
            (Augment::new().hue(0.1..=0.2).gaussian_blur(23, 2.0..=6.0), [texture([97, 131], 3, 8, 0)]);
        let batch = recipe.apply(device, &images, 0).unwrap();
        assert_within(0.1, &nchw(&batch), &reference_for(&batch, &images), recipe);
    });
}

#[track_caller]
fn matches_the_cpu(gpu: &Device, recipe: &Augment, images: &[Image]) {
    assert_within(1.001, &values_on(gpu, recipe, images), &values_on(&Device::cpu(), recipe, images), recipe);
}

/// The submissions and dispatches that `work` makes.
fn counted(gpu: &Device, work: impl FnOnce()) -> (u64, u64) {
    let before = gpu.gpu_counters().unwrap();
    work();
    let after = gpu.gpu_counters().unwrap();
    (after.submissions - before.submissions, after.dispatches - before.dispatches)
}

/// A large RGB image that is quick to make: a run of texture repeated, out of step with the rows.
fn tiled(size: [usize; 2], bits: usize) -> Image {
    let (tile, len) = (texture([1009, 997], 3, bits, 1), size[0] * size[1] * 3);
    match tile.as_u8() {
        Some(values) => Image::from_u8(size, 3, &values.repeat(len.div_ceil(values.len()))[..len]),
        None => Image::from_u16(size, 3, &tile.as_u16().unwrap().repeat(len.div_ceil(1009 * 997 * 3))[..len]),
    }
    .unwrap()
}

fn submissions_may_meet_inside_a_word() {
    // Three of these fill a submission, and three rows of the output end at an odd value.
    let (gpu, images) = (gpu_of_its_own(), vec![tiled([2001, 2003], 8); 7]);
    for (dtype, layout) in [(DType::U8, Layout::Nchw), (DType::U8, Layout::Nhwc), (DType::F16, Layout::Nchw)]
    {
        let recipe =
            Augment::new().hue(-0.5..=0.5).resize([13, 11], Filter::Bilinear).dtype(dtype).layout(layout);
        assert_eq!(counted(&gpu, || matches_the_cpu(&gpu, &recipe, &images)).0, 3);
    }
}

/// The lengths straddle the most turns that lavapipe lets a thread's loops take.
fn very_long_images_reduce(device: &Device) {
    for len in [8000, 12_000, 16_000, 16_384, 20_000] {
        // Dark but for its end, which a loop that stops early misses.
        let values: Vec<u8> = (0..len).map(|at| if at < len - len / 50 { 10 } else { 250 }).collect();
        for size in [[len, 1], [1, len]] {
            let images = [Image::from_u8(size, 1, &values).unwrap()];
            for start in [Augment::new(), Augment::new().contrast(0.5..=0.5).invert()] {
                for reduced in [[1, 1], [3, 3]] {
                    let recipe =
                        start.clone().resize(reduced, Filter::BilinearAntialias).brightness(0.1..=0.1);
                    let batch = recipe.apply(device, &images, 0).unwrap();
                    assert_within(
                        0.1,
                        &nchw(&batch),
                        &reference_for(&batch, &images),
                        format!("{size:?}: {recipe}"),
                    );
                }
            }
        }
    }
}
