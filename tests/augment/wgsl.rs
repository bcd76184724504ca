//! A user's own WGSL, against the operations that it imitates and against arithmetic.

use feedline::{AugMix, Augment, Device, ErrorKind, Filter, Image};

use crate::common::{
    assert_within, in_a_pipeline, mixed_sizes, nchw, steps_of, texture, values_on,
};
use crate::harness::{Suite, tests};

const BRIGHTEN: &str = "return rgb + numbers.x;";
const INVERT: &str =
    "let noise = 1.0 - rgb; // It may reuse a name of the library's.\nreturn noise;";

pub fn add_to(suite: &mut Suite) {
    tests!(suite.on_gpu in wgsl:
        it_fuses_with_other_operations,
        it_sees_its_place_and_its_numbers,
        the_cpu_shrinks_a_large_image_for_it,
    );
    tests!(suite.on_cpu in wgsl: the_cpu_refuses_it);
    tests!(suite.plain in wgsl: a_mistake_is_reported_with_its_line);
}

fn the_cpu_refuses_it(cpu: &Device) {
    let recipe = Augment::new().random_apply(0.0, Augment::new().wgsl(INVERT, &[]));
    let error = recipe.apply(cpu, &mixed_sizes(1, [4, 4]), 0).unwrap_err();
    assert!(
        error.kind() == ErrorKind::Invalid && error.to_string().contains("GPU"),
        "{error}"
    );
}

fn it_fuses_with_other_operations(gpu: &Device) {
    let start = || {
        Augment::new()
            .flip_horizontal(0.5)
            .resize([12, 9], Filter::Bilinear)
    };
    let ours = start()
        .brightness(-0.3..=0.3)
        .contrast(0.5..=1.5)
        .mixup(1.0)
        .invert()
        .center_crop([7, 7]);
    let theirs = start()
        .wgsl(BRIGHTEN, &[-0.3..=0.3])
        .contrast(0.5..=1.5)
        .mixup(1.0)
        .wgsl(INVERT, &[])
        .center_crop([7, 7]);
    let images = mixed_sizes(5, [20, 17]);
    let expected = values_on(&Device::cpu(), &ours, &images);
    assert_within(
        0.05,
        &values_on(gpu, &theirs, &images),
        &expected,
        "the general shaders",
    );
    let batch = in_a_pipeline(&theirs, gpu, &images, 0).unwrap();
    assert_within(0.05, &nchw(&batch), &expected, "the recipe's own shaders");
}

fn it_sees_its_place_and_its_numbers(gpu: &Device) {
    let code = "return vec3(at / size, numbers.x + numbers.w);";
    let recipe = Augment::new()
        .wgsl(code, &[0.25..=0.25, 7.0..=8.0, 7.0..=8.0, 0.0..=0.5])
        .flip_vertical(1.0);
    let batch = recipe.apply(gpu, &[texture([2, 4], 3, 8, 0)], 0).unwrap();
    let drawn = steps_of(&batch)[0][0]["numbers"][3].as_f64().unwrap() as f32;
    let across = [0.125, 0.375, 0.625, 0.875];
    // The flip comes after the function, so the lower row is first.
    let down = [[0.75; 4], [0.25; 4]];
    let expected = [
        across,
        across,
        down[0],
        down[1],
        [0.25 + drawn; 4],
        [0.25 + drawn; 4],
    ]
    .concat();
    assert_within(0.01, &nchw(&batch), &expected, "colour");
    let grey = values_on(gpu, &recipe.grayscale(3), &[texture([2, 4], 1, 8, 0)]);
    assert_within(0.01, &grey, &across.repeat(6), "grey");
}

fn the_cpu_shrinks_a_large_image_for_it(gpu: &Device) {
    // One thread would have too many pixels to add up.
    let strip = [texture([2, 40_000], 3, 8, 0)];
    let mix = |recipe: Augment| recipe.augmix(AugMix::new(), Filter::Bilinear);
    let start = || mix(Augment::new().resize([2, 3], Filter::BilinearAntialias));
    let expected = values_on(
        &Device::cpu(),
        &mix(start().invert()).grayscale(1).center_crop([1, 3]),
        &strip,
    );
    let recipe = mix(start().wgsl(INVERT, &[]))
        .grayscale(1)
        .center_crop([1, 3]);
    assert_within(0.05, &values_on(gpu, &recipe, &strip), &expected, &recipe);

    let huge = Image::from_u8([3000, 3000], 1, &vec![0; 9_000_000]).unwrap();
    let error = Augment::new()
        .wgsl(INVERT, &[])
        .apply(gpu, &[huge], 0)
        .unwrap_err();
    assert!(error.to_string().contains("resize earlier"), "{error}");
}

fn a_mistake_is_reported_with_its_line() {
    for (code, reason) in [
        (
            "let a = 1.0;\nlet b = a +;\nreturn rgb;",
            "line 2, `let b = a +;`",
        ),
        ("\n\nreturn rgb * job.amount;", "line 3"),
        ("let a = 1.0;\nlet b = rgb + at;\nreturn rgb;", "line 2"),
        (
            "let a = 1.0;\nreturn at * a;",
            "line 2, `return at * a;`: the code must return a vec3f",
        ),
        ("", "must return a vec3f"),
        ("return rgb; } fn other() {", "only a function's body"),
        (
            "return rgb; } struct Job { x: f32",
            "only a function's body",
        ),
        ("workgroupBarrier(); return rgb;", "barriers"),
        ("return dpdx(rgb);", "derivatives"),
    ] {
        let message = Augment::new()
            .wgsl(code, &[])
            .check()
            .unwrap_err()
            .to_string();
        assert!(
            message.contains("wgsl: ") && message.contains(reason),
            "{code:?}: {message}"
        );
    }
    assert!(
        Augment::new()
            .wgsl(INVERT, &vec![0.0..=1.0; 5])
            .check()
            .is_err()
    );
}
