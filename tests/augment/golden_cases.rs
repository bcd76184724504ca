//! The cases that are compared with TensorFlow and torchvision.
//!
//! A case's seed is its place in the list. After any change, run `scripts/golden/pixels.py`.

use feedline::{Affine, AugMix, Augment, AutoAugmentPolicy, Erasing, Filter, Image, Padding};
use serde_json::{Value, json};

use crate::common::{RESIZE_FILTERS, WARP_FILTERS, exactly, mixed_sizes, six_operations, texture};

/// One batch.
pub struct Case {
    /// Decides the tolerance, and groups the errors that are printed.
    pub group: &'static str,
    pub recipe: Augment,
    pub images: Vec<Image>,
    /// The name and arguments of a whole torchvision transform, to run instead of the drawn steps.
    pub transform: Value,
}

#[derive(Default)]
pub struct Cases(pub Vec<Case>);

impl Cases {
    /// Adds one case, with all the images in a batch.
    pub fn batch(&mut self, group: &'static str, recipe: Augment, images: Vec<Image>) {
        self.0.push(Case {
            group,
            recipe,
            images,
            transform: Value::Null,
        });
    }

    /// Adds a case for each image.
    pub fn each_of(
        &mut self,
        images: &[Image],
        group: &'static str,
        recipe: Augment,
        transform: Value,
    ) {
        let case = |image: &Image| Case {
            group,
            recipe: recipe.clone(),
            images: vec![image.clone()],
            transform: transform.clone(),
        };
        self.0.extend(images.iter().map(case));
    }

    /// Adds a case for each usual image, which the library runs as a whole transform.
    pub fn transform(&mut self, group: &'static str, recipe: Augment, transform: Value) {
        self.each_of(&[large(), tiny()].concat(), group, recipe, transform);
    }

    /// Adds a case for each usual image, for which the library runs the steps that we drew.
    fn steps(&mut self, group: &'static str, recipe: Augment) {
        self.transform(group, recipe, Value::Null);
    }
}

pub fn large() -> Vec<Image> {
    vec![
        texture([21, 29], 3, 8, 1),
        texture([26, 15], 1, 16, 2),
        texture([8, 7], 3, 16, 3),
        texture([7, 10], 1, 8, 4),
    ]
}

/// These are too small for torchvision to reflect.
fn tiny() -> Vec<Image> {
    vec![
        texture([1, 1], 3, 8, 5),
        texture([1, 5], 1, 8, 6),
        texture([3, 2], 3, 8, 7),
    ]
}

pub fn tensorflow() -> Vec<Case> {
    let mut cases = Cases::default();
    let new = Augment::new;
    cases.steps("flips", new().flip_horizontal(1.0));
    cases.steps("flips", new().flip_vertical(1.0));
    for (delta, factor) in [(-0.37, 0.3), (0.12, 1.9)] {
        cases.steps("colour", new().brightness(exactly(delta)));
        cases.steps("colour", new().contrast(exactly(factor)));
        let rgb: Vec<_> = [large(), tiny()]
            .concat()
            .into_iter()
            .filter(|image| image.channels() == 3)
            .collect();
        cases.each_of(
            &rgb,
            "colour",
            new().saturation(exactly(factor)),
            Value::Null,
        );
        cases.each_of(&rgb, "colour", new().hue(exactly(delta)), Value::Null);
    }
    for filter in [Filter::Bilinear, Filter::BilinearAntialias] {
        for size in [[1, 1], [9, 5], [11, 33]] {
            cases.steps("resize", new().resize(size, filter));
        }
    }
    cases.batch(
        "recipe",
        six_operations([19, 23]),
        mixed_sizes(12, [17, 21]),
    );
    cases.batch(
        "recipe",
        six_operations([224, 224]),
        vec![texture([375, 499], 3, 8, 9)],
    );
    cases.0
}

pub fn torchvision() -> Vec<Case> {
    let mut cases = Cases::default();
    for add in [resizes, crops, warps, colours, batches, pads_and_policies] {
        add(&mut cases);
    }
    cases.0
}

fn resizes(cases: &mut Cases) {
    let new = Augment::new;
    for filter in RESIZE_FILTERS {
        for size in [[1, 1], [9, 5], [7, 33]] {
            cases.transform(
                "resize",
                new().resize(size, filter),
                json!(["Resize", {"size": size, "filter": filter}]),
            );
        }
        cases.transform(
            "resize",
            new().resize_shorter_side(6, filter),
            json!(["Resize", {"size": 6, "filter": filter}]),
        );
        cases.steps("resize", new().letterbox([10, 11], filter, [0.2, 0.5, 0.9]));
        cases.steps(
            "resize",
            new().random_resized_crop([7, 9], 0.08..=1.0, 0.75..=4.0 / 3.0, filter),
        );
    }
}

fn crops(cases: &mut Cases) {
    let new = Augment::new;
    for size in [[1, 1], [4, 6], [5, 4], [12, 17], [23, 8]] {
        cases.transform(
            "crop",
            new().center_crop(size),
            json!(["CenterCrop", {"size": size}]),
        );
    }
    cases.steps(
        "crop",
        new().random_crop([11, 9], 3, Padding::Constant([0.9, 0.1, 0.4])),
    );
    cases.each_of(
        &large(),
        "crop",
        new().random_crop([14, 14], 4, Padding::Reflect),
        Value::Null,
    );
    for turns in 1..=3 {
        cases.steps("crop", new().quarter_turns(turns..=turns));
    }
}

fn warps(cases: &mut Cases) {
    let new = Augment::new;
    let fill = [0.25, 0.5, 0.75];
    for filter in WARP_FILTERS {
        let rotation =
            json!(["RandomRotation", {"degrees": [33, 33], "filter": filter, "fill": fill}]);
        cases.transform(
            "warp",
            new().random_rotation(exactly(33.0), filter, fill),
            rotation,
        );
        let fixed = Affine::new().degrees(exactly(-21.0)).scale(exactly(1.3));
        let fixed = fixed.shear_x(exactly(11.0)).shear_y(exactly(-17.0));
        let arguments = json!({
            "degrees": [-21, -21],
            "scale": [1.3, 1.3],
            "shear": [11, 11, -17, -17],
            "filter": filter,
        });
        cases.transform(
            "warp",
            new().random_affine(fixed, filter),
            json!(["RandomAffine", arguments]),
        );
        let random = Affine::new()
            .degrees(-180.0..=180.0)
            .translate([0.2, 0.3])
            .scale(0.6..=1.5)
            .fill(fill);
        cases.steps(
            "warp",
            new().random_affine(random.shear_x(-20.0..=20.0), filter),
        );
    }
}

fn colours(cases: &mut Cases) {
    let new = Augment::new;
    let one = || exactly(1.0);
    let zero = || exactly(0.0);
    for (factor, hue) in [(0.4, -0.5), (1.7, 0.21)] {
        let jitter = |name: &str, value: f64| json!(["ColorJitter", {name: [value, value]}]);
        let fixed = || exactly(factor);
        cases.transform(
            "colour",
            new().color_jitter(fixed(), one(), one(), zero()),
            jitter("brightness", factor),
        );
        cases.transform(
            "colour",
            new().color_jitter(one(), fixed(), one(), zero()),
            jitter("contrast", factor),
        );
        cases.transform(
            "colour",
            new().color_jitter(one(), one(), fixed(), zero()),
            jitter("saturation", factor),
        );
        cases.transform(
            "colour",
            new().color_jitter(one(), one(), one(), exactly(hue)),
            jitter("hue", hue),
        );
        let sharpness = json!(["RandomAdjustSharpness", {"sharpness_factor": factor, "p": 1}]);
        cases.transform("stencil", new().adjust_sharpness(fixed()), sharpness);
    }
    cases.steps(
        "colour",
        new().color_jitter(0.6..=1.4, 0.6..=1.4, 0.6..=1.4, -0.1..=0.1),
    );
    for channels in [1, 3] {
        cases.transform(
            "colour",
            new().grayscale(channels),
            json!(["Grayscale", {"num_output_channels": channels}]),
        );
    }
    cases.steps("colour", new().autocontrast());
    cases.steps("colour", new().invert());
    for (size, sigma) in [(3, 0.6), (13, 2.5)] {
        let blur = json!(["GaussianBlur", {"kernel_size": size, "sigma": sigma}]);
        cases.each_of(
            &large(),
            "stencil",
            new().gaussian_blur(size, exactly(sigma)),
            blur,
        );
    }
    for (bits, threshold) in [(0, 0.0), (3, 0.4), (8, 1.0)] {
        cases.steps("levels", new().posterize(bits..=bits));
        cases.steps("levels", new().solarize(exactly(threshold)));
    }
    cases.steps("levels", new().equalize());
    cases.batch("levels", new().equalize(), vec![texture([61, 47], 3, 8, 8)]);
    cases.steps(
        "erase and normalize",
        new().random_erasing(1.0, Erasing::new().value([0.1, 0.6, 1.0])),
    );
    cases.steps(
        "erase and normalize",
        new()
            .normalize(&[0.4], &[0.3])
            .random_erasing(1.0, Erasing::new()),
    );
}

fn batches(cases: &mut Cases) {
    let new = Augment::new;
    let alike = |count: u64, size| {
        (0..count)
            .map(|seed| texture(size, 3, 8, seed))
            .collect::<Vec<_>>()
    };
    cases.batch(
        "policies",
        new().trivial_augment_wide(Filter::Bilinear),
        alike(56, [17, 19]),
    );
    cases.batch(
        "policies",
        new().rand_augment(2, 9, Filter::Nearest),
        alike(28, [19, 17]),
    );
    cases.batch("mixes", new().mixup(1.0), alike(3, [9, 11]));
    cases.batch("mixes", new().cutmix(1.0), alike(5, [9, 11]));
    cases.batch("mixes", new().cutmix(1.0).mixup(1.0), alike(3, [9, 11]));
    cases.batch("mixes", new().mixup(1.0).cutmix(1.0), alike(2, [1, 1]));
    cases.batch(
        "presets",
        Augment::imagenet_train(15),
        mixed_sizes(4, [40, 31]),
    );
    cases.batch("presets", Augment::cifar_train(), alike(2, [32, 32]));
    cases.batch("presets", Augment::cifar_eval(), alike(1, [5, 5]));
    let photos = [mixed_sizes(3, [50, 37]), mixed_sizes(2, [33, 61])].concat();
    let evaluation = json!(["ImageClassification", {"crop_size": 14, "resize_size": 16}]);
    cases.each_of(&photos, "presets", Augment::imagenet_eval(14), evaluation);
}

fn pads_and_policies(cases: &mut Cases) {
    let new = Augment::new;
    let fill = [0.25, 0.5, 0.75];
    let pad = json!(["Pad", {"padding": [1, 0, 3, 2], "fill": fill}]);
    cases.transform(
        "crop",
        new().pad([1, 0, 3, 2], Padding::Constant(fill)),
        pad,
    );
    let reflect = json!(["Pad", {"padding": [0, 4, 2, 1], "padding_mode": "reflect"}]);
    cases.each_of(
        &large()[2..],
        "crop",
        new().pad([0, 4, 2, 1], Padding::Reflect),
        reflect,
    );
    for filter in WARP_FILTERS {
        // In a smaller image, one pixel halfway between two is too great a share.
        cases.each_of(
            &large()[..2],
            "perspective",
            new().random_perspective(0.6, filter, fill),
            Value::Null,
        );
    }
    let images = (0..12).map(|seed| texture([9, 11], 3, 8, seed)).collect();
    cases.batch(
        "policies",
        new().auto_augment(AutoAugmentPolicy::Svhn, Filter::Bilinear, Some(fill)),
        images,
    );
    cases.each_of(
        &large(),
        "augmix",
        new().augmix(AugMix::new().severity(10), Filter::Bilinear),
        Value::Null,
    );
}
