//! A recipe for each operation, and for each of its options that takes another path.

use feedline::{
    Affine, AffineExtent, Augment, BrightnessMode, Choosing, Elastic, Equalization, Filter,
    GrayMethod, GridCells, HoleFill, Lens, PadPosition, Padding,
};

use crate::common::WARP_FILTERS;

pub const BORDERS: [Padding; 5] = [
    Padding::Constant([0.9, 0.1, 0.4]),
    Padding::Reflect,
    Padding::Symmetric,
    Padding::Edge,
    Padding::Wrap,
];

pub fn all() -> Vec<Augment> {
    [
        resizes_and_crops(),
        warps(),
        colours(),
        filters(),
        dropouts(),
    ]
    .concat()
}

fn resizes_and_crops() -> Vec<Augment> {
    let new = Augment::new;
    let mut recipes = vec![
        new().transpose(1.0),
        new().crop(2, 1, [9, 30]),
        new().random_sized_crop([8, 8], 5..=20, 1.5, Filter::Bilinear),
        new().random_scale(0.5..=1.5, Filter::Area),
        new().resize_shorter_side(4..=9, Filter::Bilinear),
        new().downscale(0.3..=0.6, Filter::Nearest, Filter::Nearest),
        new().downscale(0.3..=0.6, Filter::Area, Filter::Bicubic),
    ];
    for filter in [Filter::Area, Filter::Lanczos4, Filter::NearestExact] {
        recipes.extend([[7, 9], [25, 40], [7, 40]].map(|size| new().resize(size, filter)));
    }
    recipes
        .extend(BORDERS.map(|border| new().pad_to([45, 8], [1, 16], PadPosition::Random, border)));
    recipes
}

fn warps() -> Vec<Augment> {
    let new = Augment::new;
    let turned = || Affine::new().degrees(10.0..=80.0);
    let skewed = turned()
        .scale(0.3..=1.2)
        .scale_y(0.8..=2.0)
        .skew(-9.0..=9.0, 5.0..=20.0)
        .balanced_scale();
    let elastic = Elastic::new(30.0, 3.0);
    let mut recipes = vec![
        new().random_affine(
            skewed
                .clone()
                .shift_pixels(-3..=3, 1..=2)
                .extent(AffineExtent::Whole),
            Filter::Bilinear,
        ),
        new().random_affine(turned().extent(AffineExtent::Inside), Filter::Bilinear),
        new().perspective_crop(0.05..=0.2, true, Filter::Bilinear, Padding::ZERO),
        new().perspective_crop(0.05..=0.2, false, Filter::Bicubic, Padding::Edge),
        new().elastic(elastic.clone(), Filter::Bilinear, Padding::Reflect),
        new().elastic(
            elastic.gaussian().same_axes().repeats_edges(),
            Filter::Bicubic,
            Padding::ZERO,
        ),
        new().grid_distortion(3, -0.5..=0.5, true, Filter::Bilinear, Padding::Reflect),
        new().grid_distortion(5, -1.0..=1.0, false, Filter::Bilinear, Padding::Wrap),
        new().optical_distortion(0.5..=1.0, Lens::Camera, Filter::Bilinear, Padding::ZERO),
        new().optical_distortion(-0.5..=-0.2, Lens::Fisheye, Filter::Bilinear, Padding::Edge),
        new().grid_shuffle([3, 4]),
        new().random_perspective(0.5, Filter::PillowBicubic, [0.5; 3]),
    ];
    for border in BORDERS {
        let ranges = skewed.clone().shift(-2.0..=2.0, -0.3..=0.3).border(border);
        recipes.extend(WARP_FILTERS.map(|filter| new().random_affine(ranges.clone(), filter)));
    }
    recipes
}

fn colours() -> Vec<Augment> {
    let new = Augment::new;
    let choices = [new().gamma(2.0..=2.0), new().invert(), new().transpose(1.0)];
    let mut recipes = vec![
        new().gamma(0.5..=2.0),
        new().shift_hsv(-0.3..=0.3, -0.3..=0.3, -0.2..=0.2),
        new().shift_rgb(0.1..=0.2, -0.2..=-0.1, 0.0..=0.3),
        new().permute_channels(Some([1, 2, 0])),
        new().permute_channels(None),
        new().to_rgb(),
        new().posterize_levels(2..=5),
        new().equalize_with(Equalization::new().opencv()),
        new().equalize_with(Equalization::new().inclusive()),
        new().equalize_with(Equalization::new().luma_only()),
        new().clahe(1.0..=4.0, [8, 8]),
        new().clahe(20.0..=40.0, [2, 3]),
        new().clahe(9.0..=9.0, [1, 2]).contrast(0.5..=0.5).to_rgb(),
        new().shared_gaussian_noise(-0.1..=0.1, 0.1..=0.2),
        new().random_choice_with(
            choices,
            Choosing::new()
                .weights(&[1.0, 2.0, 3.0])
                .count(2)
                .replace()
                .shuffle(),
        ),
        new().rand_augment_with(3, 20, Filter::PillowBicubic, [0.5; 3]),
        new().trivial_augment_wide_with(Filter::Bicubic, [0.5; 3]),
    ];
    for mode in [
        BrightnessMode::Absolute,
        BrightnessMode::RelativeToMean,
        BrightnessMode::SafeRange,
    ] {
        recipes.push(new().brightness_contrast(0.1..=0.3, 0.7..=1.3, mode));
    }
    for method in [
        GrayMethod::Average,
        GrayMethod::Max,
        GrayMethod::Desaturation,
        GrayMethod::Lab,
    ] {
        recipes.push(new().grayscale_with(None, method));
    }
    recipes
}

fn filters() -> Vec<Augment> {
    let new = Augment::new;
    vec![
        new().gaussian_blur(0, 0.5..=3.0),
        new().gaussian_blur(3..=7, 0.5..=3.0),
        new().gaussian_blur_with([3, 15], 2.0..=2.0),
        new().box_blur(3..=9),
        new().median_blur(3),
        new().median_blur(5),
        new().median_blur(7..=9),
        new().motion_blur(3..=41, 0.0..=360.0, -1.0..=1.0, true),
        new().sharpen(0.2..=0.5, 0.5..=1.0),
        new().unsharp_mask(0.5..=1.5, 5, 1.0),
        new().jpeg(5..=60),
    ]
}

fn dropouts() -> Vec<Augment> {
    let new = Augment::new;
    let colour = HoleFill::Constant([0.9, 0.1, 0.4]);
    vec![
        new().coarse_dropout(3..=8, 0.1..=0.5, 0.1..=0.5, colour),
        new().coarse_dropout(3..=8, 1.0..=40.0, 2.0..=5.0, HoleFill::RandomColor),
        new().coarse_dropout(0..=0, 0.1..=0.5, 0.1..=0.5, colour),
        new().grid_dropout(0.5, GridCells::Tenths, None, HoleFill::Noise),
        new().grid_dropout(0.7, GridCells::Count([2, 3]), Some([4, 5]), colour),
        new()
            .grid_dropout(0.3, GridCells::Side(3..=6), None, colour)
            .jpeg(50..=50)
            .coarse_dropout(2..=2, 2.0..=2.0, 3.0..=3.0, colour),
    ]
}
