//! The cases that are compared with timm, Pillow and Hugging Face.
//!
//! A case's seed is its place in the list. After any change, run `scripts/golden/pixels.py`.

use feedline::{Augment, CropMode, Filter, Padding, Rounding};
use serde_json::json;

use crate::common::{WARP_FILTERS, texture};
use crate::golden_cases::{Case, Cases, large};

const MEAN: [f32; 3] = Augment::IMAGENET_MEAN;

pub fn all() -> Vec<Case> {
    let mut cases = Cases::default();
    for add in [resizes, evaluations, policies] {
        add(&mut cases);
    }
    cases.0
}

fn resizes(cases: &mut Cases) {
    let new = Augment::new;
    for size in [[1, 1], [9, 5], [7, 33]] {
        cases.transform(
            "lanczos",
            new().resize(size, Filter::LanczosAntialias),
            json!(["lanczos", {"size": size}]),
        );
    }
    for (rounding, backend) in [
        (Rounding::TowardZero, "torchvision"),
        (Rounding::Down, "pillow"),
    ] {
        for size in [[6, 4], [10, 12]] {
            let crop = json!(["hugging_face_crop", {"size": size, "backend": backend}]);
            cases.each_of(
                &large(),
                "crop",
                new().center_crop_with(size, rounding, Padding::ZERO),
                crop,
            );
        }
    }
}

fn evaluations(cases: &mut Cases) {
    let photos = [[50, 37], [33, 61], [19, 20]].map(|size| texture(size, 3, 8, 1));
    for mode in [CropMode::Center, CropMode::Squash, CropMode::Border] {
        for (size, ratio) in [([10, 10], 0.875), ([8, 13], 0.7), ([9, 9], 1.0)] {
            let recipe =
                Augment::evaluation(size, ratio, mode, Filter::BilinearAntialias, &MEAN, &[1.0]);
            let arguments =
                json!({"input_size": [3, size[0], size[1]], "crop_pct": ratio, "crop_mode": mode});
            cases.each_of(
                &photos,
                "pillow evaluation",
                recipe,
                json!(["evaluation", arguments]),
            );
        }
    }
}

/// Each image gets one operation, since Pillow rounds between two.
fn policies(cases: &mut Cases) {
    let fill = [51.0 / 255.0, 128.0 / 255.0, 230.0 / 255.0];
    let mut add = |group, config, count: u64, size, channels| {
        let images = (0..count)
            .map(|seed| texture(size, channels, 8, seed))
            .collect();
        cases.batch(
            group,
            Augment::new().timm_auto_augment(config, &WARP_FILTERS, fill),
            images,
        );
    };
    add(
        "pillow operations",
        "rand-n1-p1-m9-mstd2-inc1",
        90,
        [9, 11],
        3,
    );
    add(
        "pillow operations",
        "rand-n1-p1-m10-mstd101",
        45,
        [19, 17],
        1,
    );
    add("pillow 3-augment", "3a", 18, [13, 11], 3);
    add("pillow augmix", "augmix-m9-d1", 8, [9, 11], 3);
}
