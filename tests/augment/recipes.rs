//! Recipes as data, and what a batch offers besides its pixels.

use std::ops::RangeInclusive;
use std::sync::Arc;
use std::sync::atomic::{AtomicUsize, Ordering::Relaxed};

use feedline::{
    Affine, AugMix, Augment, AutoAugmentPolicy, CropMode, DType, Dataset, Device, Erasing, Filter,
    Image, Layout, Padding, Sample, Source,
};

use crate::common::{assert_within, mixed_sizes, nchw, six_operations, texture, values_on};
use crate::harness::{Suite, tests};
use crate::random_recipes::trial;
use crate::reference::Picture;

pub fn add_to(suite: &mut Suite) {
    tests!(suite.on_both in recipes:
        invalid_ones_are_refused_before_any_read,
        a_perspective_may_fold_over,
        soft_targets_follow_the_pixels,
        samples_and_batches_get_the_same_pictures,
        a_preview_undoes_normalize,
    );
    tests!(suite.plain in recipes:
        the_json_format_is_pinned,
        random_ones_survive_json,
        json_keeps_every_digit,
        erasing_stores_only_the_options_that_are_set,
    );
}

fn random_ones_survive_json() {
    for seed in 0..300 {
        let recipe = trial(seed).recipe;
        assert_eq!(Augment::from_json(&recipe.to_json()).unwrap(), recipe);
    }
}

fn json_keeps_every_digit() {
    for parts in 1..1000 {
        let recipe = Augment::new().flip_horizontal(1.0 / f64::from(parts));
        assert_eq!(Augment::from_json(&recipe.to_json()).unwrap(), recipe);
    }
}

fn erasing_stores_only_the_options_that_are_set() {
    let json = |options| Augment::new().random_erasing(0.5, options).to_json();
    assert!(json(Erasing::new().noise()).contains(r#""end":3.3},"value":null}}"#));
    let set = r#""value":null,"random_color":true,"count":{"start":1,"end":2}}}"#;
    assert!(json(Erasing::new().random_color().count(1..=2)).contains(set));
}

/// In so small an image, the corners often cross or meet.
fn a_perspective_may_fold_over(device: &Device) {
    let recipe = Augment::new().random_perspective(1.0, Filter::Bicubic, [0.5; 3]);
    for size in [[1, 1], [2, 2], [3, 3], [4, 7]] {
        let values = values_on(device, &recipe, &vec![texture(size, 3, 8, 0); 200]);
        assert!(values.iter().all(|value| (0.0..=1.0).contains(value)));
    }
}

struct CountingReads(Arc<AtomicUsize>);

impl Source for CountingReads {
    type Item = Sample;

    fn len(&self) -> usize {
        4
    }

    fn get(&self, index: usize) -> feedline::Result<Sample> {
        self.0.fetch_add(1, Relaxed);
        Ok(Sample::new(index.to_string(), texture([4, 4], 3, 8, 0), 0))
    }
}

/// Returns recipes that must be refused, each with the operation that the error must name.
fn invalid_recipes() -> Vec<(&'static str, Augment)> {
    let new = Augment::new;
    let normalized = Augment::cifar_eval;
    let filter = Filter::Bilinear;
    let black = [0.0; 3];
    let reversed = || RangeInclusive::new(0.4, 0.2);
    vec![
        ("flip_horizontal", new().flip_horizontal(1.5)),
        ("flip_vertical", new().flip_vertical(f64::NAN)),
        ("resize", new().resize([0, 4], filter)),
        ("resize", new().resize([4, usize::MAX], filter)),
        ("resize_shorter_side", new().resize_shorter_side(0, filter)),
        (
            "letterbox",
            new().letterbox([4, 4], filter, [0.0, 255.0, 0.0]),
        ),
        ("center_crop", new().center_crop([4, 0])),
        (
            "random_crop",
            new().random_crop([4, 4], 1, Padding::Constant([f32::NAN; 3])),
        ),
        (
            "random_resized_crop",
            new().random_resized_crop([4, 4], reversed(), 1.0..=1.0, filter),
        ),
        (
            "random_resized_crop",
            new().random_resized_crop([4, 4], 0.5..=1.0, 0.0..=1.0, filter),
        ),
        ("quarter_turns", new().quarter_turns(0..=4)),
        (
            "random_rotation",
            new().random_rotation(0.0..=f64::INFINITY, filter, black),
        ),
        (
            "random_rotation",
            new().random_rotation(0.0..=1.0, Filter::BilinearAntialias, black),
        ),
        (
            "random_affine",
            new().random_affine(Affine::new().scale(0.0..=1.0), filter),
        ),
        (
            "random_affine",
            new().random_affine(Affine::new().shear_y(0.0..=90.0), filter),
        ),
        ("brightness", new().brightness(reversed())),
        ("saturation", new().saturation(-1.0..=1.0)),
        ("hue", new().hue(-0.6..=0.1)),
        ("contrast", new().contrast(f64::NAN..=1.0)),
        (
            "color_jitter",
            new().color_jitter(1.0..=1.0, 1.0..=1.0, 1.0..=1.0, 0.0..=0.51),
        ),
        ("grayscale", new().grayscale(2)),
        ("gaussian_blur", new().gaussian_blur(4, 1.0..=1.0)),
        ("gaussian_blur", new().gaussian_blur(3, 0.0..=1.0)),
        ("adjust_sharpness", new().adjust_sharpness(reversed())),
        ("solarize", new().solarize(128.0..=128.0)),
        ("posterize", new().posterize(4..=9)),
        (
            "random_erasing",
            new().random_erasing(0.5, Erasing::new().scale(reversed())),
        ),
        ("normalize", new().normalize(&[0.5], &[0.0])),
        ("normalize", new().normalize(&[], &[1.0])),
        ("normalize", new().normalize(&[123.7, 116.3, 103.5], &[1.0])),
        ("normalize", new().normalize(&[0.0], &[255.0])),
        ("normalize", normalized().dtype(DType::U8)),
        ("invert", normalized().invert()),
        ("invert", normalized().random_apply(0.5, new().invert())),
        ("equalize", new().random_apply(0.5, normalized()).equalize()),
        ("random_apply", new().random_apply(-0.1, new())),
        (
            "random_apply",
            new().random_apply(0.5, new().invert().mixup(1.0)),
        ),
        ("random_choice", new().random_choice([])),
        ("hue", new().random_choice([new(), new().hue(reversed())])),
        (
            "trivial_augment_wide",
            new().trivial_augment_wide(Filter::BicubicAntialias),
        ),
        ("rand_augment", new().rand_augment(2, 31, filter)),
        ("resize_to_fit", new().resize_to_fit([0, 4], filter)),
        ("pad", new().pad([0, usize::MAX, 0, 0], Padding::ZERO)),
        (
            "random_rotation",
            new().random_rotation(0.0..=1.0, Filter::LanczosAntialias, black),
        ),
        (
            "random_perspective",
            new().random_perspective(1.1, filter, black),
        ),
        ("gaussian_noise", new().gaussian_noise(0.0, -0.1..=0.1)),
        (
            "random_erasing",
            new().random_erasing(0.5, Erasing::new().count(0..=2)),
        ),
        (
            "auto_augment",
            new().auto_augment(AutoAugmentPolicy::Svhn, filter, Some([128.0; 3])),
        ),
        (
            "timm_auto_augment",
            new().timm_auto_augment("rand", &[], black),
        ),
        (
            "timm_auto_augment",
            new().timm_auto_augment("rand", &[Filter::BicubicAntialias], black),
        ),
        (
            "timm_auto_augment",
            new().timm_auto_augment("augmix-w0", &[filter], black),
        ),
        (
            "timm_auto_augment",
            new().timm_auto_augment("rand-m9.5", &[filter], black),
        ),
        (
            "timm_auto_augment",
            new().timm_auto_augment("rand-inc", &[filter], black),
        ),
        (
            "timm_auto_augment",
            new().timm_auto_augment("rand-n15-t3aw", &[filter], black),
        ),
        (
            "timm_auto_augment",
            new().timm_auto_augment("v0-m9", &[filter], black),
        ),
        (
            "resize",
            Augment::evaluation([4, 4], 0.0, CropMode::Squash, filter, &[0.5], &[0.5]),
        ),
        (
            "normalize",
            Augment::evaluation([4, 4], 1.0, CropMode::Border, filter, &[], &[0.5]),
        ),
        (
            "timm_auto_augment",
            new().timm_auto_augment("v1", &[filter], black),
        ),
        ("augmix", new().augmix(AugMix::new().severity(0), filter)),
        ("augmix", new().augmix(AugMix::new().depth(0..=2), filter)),
        ("mixup", new().mixup(0.0)),
        ("cutmix", new().cutmix(f64::NAN)),
    ]
}

fn invalid_ones_are_refused_before_any_read(device: &Device) {
    let reads = Arc::new(AtomicUsize::new(0));
    let samples = Dataset::from_source(CountingReads(reads.clone()));
    for (name, recipe) in invalid_recipes() {
        let errors = [
            recipe.check().err(),
            samples
                .batch(2)
                .augment_on(device, &recipe)
                .prefetch(2)
                .epoch(0)
                .next()
                .unwrap()
                .err(),
            samples.augment(&recipe).epoch(0).next().unwrap().err(),
        ];
        for error in errors {
            let message = error
                .unwrap_or_else(|| panic!("accepted: {recipe}"))
                .to_string();
            assert!(
                message.contains(&format!("{name}: ")),
                "{name} is not named in: {message}"
            );
        }
    }
    assert_eq!(reads.load(Relaxed), 0);
    assert_eq!(
        samples
            .batch(2)
            .augment_on(device, &Augment::new())
            .epoch(0)
            .count(),
        2
    );
    assert_eq!(reads.load(Relaxed), 4);
}

fn the_json_format_is_pinned() {
    let json = concat!(
        r#"{"version":1,"operations":["#,
        r#"{"op":"random_crop","size":[3,4],"margin":2,"padding":"reflect"},"#,
        r#"{"op":"random_apply","probability":0.25,"operations":["#,
        r#"{"op":"hue","turns":{"start":-0.1,"end":0.2}}]},"#,
        r#"{"op":"resize","size":[5,6],"filter":"bilinear_antialias"},{"op":"equalize"},"#,
        r#"{"op":"normalize","mean":[0.5],"std":[0.2]}],"dtype":"f16","layout":"nhwc"}"#,
    );
    let recipe = Augment::new()
        .random_crop([3, 4], 2, Padding::Reflect)
        .random_apply(0.25, Augment::new().hue(-0.1..=0.2))
        .resize([5, 6], Filter::BilinearAntialias)
        .equalize()
        .normalize(&[0.5], &[0.2])
        .dtype(DType::F16)
        .layout(Layout::Nhwc);
    assert_eq!(recipe.to_json(), json);
    assert_eq!(Augment::from_json(json).unwrap(), recipe);
    for (from, to, reason) in [
        (":1,", ":2,", "version 2"),
        ("margin", "border", "border"),
        ("0.25", "7", "random_apply"),
    ] {
        let message = Augment::from_json(&json.replace(from, to))
            .unwrap_err()
            .to_string();
        assert!(message.contains(reason), "{message}");
    }
}

/// Each class is one pure colour, so a channel's mean is that class's share of the image.
fn soft_targets_follow_the_pixels(device: &Device) {
    let labels = [0, 1, 2, 2, 0, 1, 1];
    let sample = |(index, &label): (usize, &usize)| {
        let colour = [0, 1, 2].map(|channel| if channel == label { 255 } else { 0 });
        Sample::new(
            index.to_string(),
            Image::from_u8([9, 11], 3, &colour.repeat(99)).unwrap(),
            label,
        )
    };
    let batches = Dataset::from_vec(labels.iter().enumerate().map(sample).collect()).batch(7);
    let new = Augment::new;
    let either = new().random_choice([new().mixup(1.0), new().cutmix(1.0), new()]);
    for (recipe, mixes) in [
        (new(), 0),
        (new().mixup(1.0), 1),
        (either, 1),
        (new().cutmix(1.0).mixup(1.0), 2),
    ] {
        let batch = batches
            .augment_on(device, &recipe)
            .epoch(0)
            .next()
            .unwrap()
            .unwrap();
        let shares: Vec<_> = nchw(&batch)
            .chunks(99)
            .map(|plane| plane.iter().sum::<f32>() / 99.0)
            .collect();
        assert_within(0.01, &batch.soft_targets(3).unwrap(), &shares, &recipe);
        assert_eq!(
            (batch.unmixed_labels(), batch.mixes().len()),
            (&labels[..], mixes)
        );
        for mixes in batch.mixes() {
            assert!(
                mixes
                    .iter()
                    .map(|mix| mix.partner)
                    .eq([6, 0, 1, 2, 3, 4, 5])
            );
            assert!(mixes.iter().any(|mix| mix.weight < 0.9));
        }
        let smoothed: Vec<_> = shares.iter().map(|share| 0.7 * share + 0.1).collect();
        assert_within(
            0.01,
            &batch.smoothed_targets(3, 0.3).unwrap(),
            &smoothed,
            &recipe,
        );
        assert!(
            batch
                .smoothed_targets(3, f32::NAN)
                .unwrap_err()
                .to_string()
                .contains("smoothing")
        );
        assert!(
            batch
                .soft_targets(2)
                .unwrap_err()
                .to_string()
                .contains("number of classes")
        );
    }
}

fn samples_and_batches_get_the_same_pictures(device: &Device) {
    let recipe = six_operations([13, 17]).random_rotation(-30.0..=30.0, Filter::Bilinear, [0.5; 3]);
    let deep = (0..5).map(|seed| texture([20, 30], 1, 16, seed)).collect();
    // A single sample is rounded to its image's depth, and a batch is not.
    for (images, rounding) in [(mixed_sizes(9, [20, 30]), 0.51), (deep, 0.01)] {
        let samples = images
            .into_iter()
            .enumerate()
            .map(|(index, image)| Sample::new(index.to_string(), image, 0));
        let samples = Dataset::from_vec(samples.collect()).seed(3).shuffle();
        let mut singly = Vec::new();
        for sample in samples.augment(&recipe).epoch(2) {
            singly.extend(Picture::of(sample.unwrap().image().unwrap()).values);
        }
        let mut batched = Vec::new();
        for batch in samples.batch(4).augment_on(device, &recipe).epoch(2) {
            batched.extend(nchw(&batch.unwrap()));
        }
        assert_within(rounding, &singly, &batched, &recipe);
    }
}

fn a_preview_undoes_normalize(device: &Device) {
    let folder = tempfile::tempdir().unwrap();
    let images = [0, 1, 2].map(|seed| texture([5, 7], 3, 8, seed));
    assert!(
        values_on(device, &Augment::cifar_eval(), &images)
            .iter()
            .any(|&value| value < -1.0)
    );
    for layout in [Layout::Nchw, Layout::Nhwc] {
        let path = folder.path().join("preview.png");
        Augment::cifar_eval()
            .layout(layout)
            .apply(device, &images, 0)
            .unwrap()
            .save_preview(&path)
            .unwrap();
        let sheet = image::open(path).unwrap().into_rgb8();
        // The four cells are of one size, and each has a gap of 2 pixels before it.
        let [middle_x, middle_y] = [sheet.width(), sheet.height()].map(|side| side / 2 + 1);
        let corners = [(2, 2), (middle_x, 2), (2, middle_y)];
        for (original, (left, top)) in images.iter().zip(corners) {
            let cell = image::imageops::crop_imm(&sheet, left, top, 7, 5).to_image();
            assert_eq!(cell.as_raw(), original.as_u8().unwrap());
        }
    }
}
