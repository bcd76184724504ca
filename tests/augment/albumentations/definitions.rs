//! Results that can be worked out by hand, or by a few lines that share nothing with the library.

use feedline::{
    Affine, AffineExtent, Augment, BrightnessMode, DType, Device, Equalization, Filter, GrayMethod,
    GridCells, HoleFill, Image, Layout, Lens, PadPosition, Padding,
};

use crate::common::{Dice, assert_within, exactly, texture, values_on};
use crate::harness::{Suite, tests};

pub fn add_to(suite: &mut Suite) {
    tests!(suite.on_both in albumentations:
        pads_and_warps_find_each_border,
        resizes_weigh_as_opencv_does,
        medians_are_those_of_sorting,
        filters_spread_a_dot_into_their_kernels,
        colours_follow_their_formulas,
        a_jpeg_keeps_a_flat_block_to_its_step,
        clahe_without_a_limit_counts_the_darker_pixels,
        shuffling_moves_whole_tiles,
        a_grid_has_a_hole_in_each_cell,
        warps_that_change_nothing_keep_every_pixel,
        geometry_after_normalize_takes_values_as_they_are,
        bfloats_are_the_nearest_to_the_floats,
    );
}

fn grey(width: usize, levels: &[u8]) -> Image {
    Image::from_u8([levels.len() / width, width], 1, levels).unwrap()
}

#[track_caller]
fn assert_levels(device: &Device, recipe: Augment, image: &Image, expected: &[f32]) {
    let expected: Vec<_> = expected.iter().map(|level| level / 255.0).collect();
    assert_within(
        0.02,
        &values_on(device, &recipe, std::slice::from_ref(image)),
        &expected,
        recipe,
    );
}

fn pads_and_warps_find_each_border(device: &Device) {
    let cases = [
        (
            Padding::Constant([9.0 / 255.0; 3]),
            [9, 9, 9, 9, 1, 2, 3, 9, 9, 9, 9],
        ),
        (Padding::Reflect, [1, 2, 3, 2, 1, 2, 3, 2, 1, 2, 3]),
        (Padding::Symmetric, [3, 3, 2, 1, 1, 2, 3, 3, 2, 1, 1]),
        (Padding::Edge, [1, 1, 1, 1, 1, 2, 3, 3, 3, 3, 3]),
        (Padding::Wrap, [3, 1, 2, 3, 1, 2, 3, 1, 2, 3, 1]),
    ];
    let image = grey(3, &[1, 2, 3]);
    for (border, levels) in cases {
        let levels = levels.map(|level: u8| f32::from(level));
        let padded = Augment::new().pad_to([1, 11], [1, 1], PadPosition::Center, border);
        assert_levels(device, padded, &image, &levels);
        for (start, shift) in [(0, 4), (3, 1), (8, -4)] {
            let ranges = Affine::new()
                .shift_pixels(shift..=shift, 0..=0)
                .border(border);
            let recipe = Augment::new().random_affine(ranges, Filter::Bicubic);
            assert_levels(device, recipe, &image, &levels[start..start + 3]);
        }
        // This reads half a pixel outside each end of a column of RGB.
        let shrunk = Affine::new().scale_y(exactly(2.0 / 3.0)).border(border);
        let recipe = Augment::new()
            .transpose(1.0)
            .to_rgb()
            .random_affine(shrunk, Filter::Bilinear);
        let expected = [
            (levels[3] + levels[4]) / 2.0,
            levels[5],
            (levels[6] + levels[7]) / 2.0,
        ];
        assert_levels(device, recipe, &image, &expected.repeat(3));
    }
}

fn resizes_weigh_as_opencv_does(device: &Device) {
    let image = grey(5, &[10, 20, 40, 80, 160]);
    let resize = |size, filter| Augment::new().resize(size, filter);
    assert_levels(device, resize([1, 2], Filter::Area), &image, &[20.0, 104.0]);
    // If the other axis grows, only two pixels count.
    assert_levels(
        device,
        resize([2, 2], Filter::Area),
        &image,
        &[16.0, 72.0, 16.0, 72.0],
    );
    assert_levels(
        device,
        resize([1, 3], Filter::Area),
        &grey(2, &[10, 20]),
        &[10.0, 15.0, 20.0],
    );
    assert_levels(
        device,
        resize([1, 2], Filter::NearestExact),
        &image,
        &[20.0, 80.0],
    );
    // The three pixels that are kept lie 1.996 apart, and not 5/3.
    let downscale = Augment::new().downscale(exactly(0.501), Filter::Nearest, Filter::Nearest);
    assert_levels(device, downscale, &image, &[10.0, 10.0, 20.0, 20.0, 80.0]);
}

fn medians_are_those_of_sorting(device: &Device) {
    let [height, width] = [23, 37];
    let mut dice = Dice(1);
    let levels: Vec<_> = (0..height * width).map(|_| dice.below(256) as u8).collect();
    for side in [3, 5, 7] {
        let nearest = |at: usize, offset: usize, len: usize| {
            (at + offset).saturating_sub(side / 2).min(len - 1)
        };
        let median_at = |pixel: usize| {
            let level_at = |tap: usize| {
                levels[nearest(pixel / width, tap / side, height) * width
                    + nearest(pixel % width, tap % side, width)]
            };
            let mut square: Vec<_> = (0..side * side).map(level_at).collect();
            square.sort_unstable();
            f32::from(square[square.len() / 2])
        };
        let expected: Vec<_> = (0..levels.len()).map(median_at).collect();
        assert_levels(
            device,
            Augment::new().median_blur(side),
            &grey(width, &levels),
            &expected,
        );
    }
}

fn filters_spread_a_dot_into_their_kernels(device: &Device) {
    let mut levels = [100; 25];
    levels[12] = 109;
    let cases = [
        (Augment::new().box_blur(3), [1.0; 9]),
        (
            Augment::new().motion_blur(3, exactly(45.0), exactly(0.0), false),
            [3.0, 0.0, 0.0, 0.0, 3.0, 0.0, 0.0, 0.0, 3.0],
        ),
        // A line that points right gathers from the right, and so spreads to the left.
        (
            Augment::new().motion_blur(3, exactly(0.0), exactly(1.0), false),
            [0.0, 0.0, 0.0, 4.5, 4.5, 0.0, 0.0, 0.0, 0.0],
        ),
        (
            Augment::new().sharpen(exactly(0.5), exactly(1.0)),
            [-4.5, -4.5, -4.5, -4.5, 45.0, -4.5, -4.5, -4.5, -4.5],
        ),
        (
            Augment::new().unsharp_mask(exactly(2.0), 3, 1000.0),
            [-2.0, -2.0, -2.0, -2.0, 25.0, -2.0, -2.0, -2.0, -2.0],
        ),
        (
            Augment::new().gaussian_blur_with([3, 1], exactly(1000.0)),
            [0.0, 3.0, 0.0, 0.0, 3.0, 0.0, 0.0, 3.0, 0.0],
        ),
    ];
    for (recipe, spread) in cases {
        assert_levels(
            device,
            recipe.center_crop([3, 3]),
            &grey(5, &levels),
            &spread.map(|level| 100.0 + level),
        );
    }
}

fn colours_follow_their_formulas(device: &Device) {
    let new = Augment::new;
    let orange = Image::from_u8([1, 1], 3, &[204, 153, 102]).unwrap();
    let change = |mode| new().brightness_contrast(exactly(0.4), exactly(0.7), mode);
    let cases = [
        (change(BrightnessMode::Absolute), [244.8, 209.1, 173.4]),
        (
            change(BrightnessMode::RelativeToMean),
            [204.0, 168.3, 132.6],
        ),
        (change(BrightnessMode::SafeRange), [224.4, 193.8, 163.2]),
        (new().gamma(exactly(2.0)), [163.2, 91.8, 40.8]),
        (
            new().shift_hsv(exactly(1.0 / 3.0), exactly(0.25), exactly(0.2)),
            [63.75, 255.0, 159.375],
        ),
        (
            new().shift_rgb(exactly(0.4), exactly(-0.2), exactly(0.0)),
            [255.0, 102.0, 102.0],
        ),
        (
            new().permute_channels(Some([2, 0, 1])),
            [102.0, 204.0, 153.0],
        ),
        (new().posterize_levels(2..=2), [192.0, 128.0, 64.0]),
        (new().grayscale_with(None, GrayMethod::Max), [204.0; 3]),
        (
            new().grayscale_with(Some(1), GrayMethod::Average).to_rgb(),
            [153.0; 3],
        ),
    ];
    for (recipe, expected) in cases {
        assert_levels(device, recipe, &orange, &expected);
    }
    let equalize = new().equalize_with(Equalization::new().opencv());
    assert_levels(
        device,
        equalize,
        &grey(5, &[7, 7, 9, 50, 90]),
        &[0.0, 0.0, 85.0, 170.0, 255.0],
    );
}

/// At quality 10 the first coefficient's step is 80, which is 10 levels of a flat block.
fn a_jpeg_keeps_a_flat_block_to_its_step(device: &Device) {
    let levels: Vec<_> = (0..8 * 16)
        .map(|pixel| if pixel % 16 < 8 { 141 } else { 102 })
        .collect();
    let expected: Vec<_> = levels
        .iter()
        .map(|&level| if level == 141 { 138.0 } else { 98.0 })
        .collect();
    assert_levels(
        device,
        Augment::new().jpeg(10..=10),
        &grey(16, &levels),
        &expected,
    );
}

fn clahe_without_a_limit_counts_the_darker_pixels(device: &Device) {
    let recipe = |grid| Augment::new().clahe(exactly(1000.0), grid);
    assert_levels(
        device,
        recipe([1, 1]),
        &grey(5, &[3, 9, 9, 200, 1]),
        &[102.0, 204.0, 204.0, 255.0, 51.0],
    );
    // The third pixel is halfway between the tiles' centres, where one table says 0 and one 255.
    assert_levels(
        device,
        recipe([1, 2]),
        &grey(4, &[50, 50, 10, 10]),
        &[255.0, 255.0, 127.5, 255.0],
    );
}

fn shuffling_moves_whole_tiles(device: &Device) {
    let levels: Vec<_> = (0..36).collect();
    let values = values_on(
        device,
        &Augment::new().grid_shuffle([3, 2]),
        &[grey(6, &levels)],
    );
    let moved: Vec<_> = values
        .iter()
        .map(|value| (value * 255.0).round() as u8)
        .collect();
    let corners = [0, 3, 12, 15, 24, 27];
    for corner in corners {
        for offset in [1, 2, 6, 7, 8] {
            assert_eq!(moved[corner + offset], moved[corner] + offset as u8);
        }
    }
    let mut sources = corners.map(|corner| usize::from(moved[corner]));
    assert_ne!(sources, corners);
    sources.sort_unstable();
    assert_eq!(sources, corners);
}

fn a_grid_has_a_hole_in_each_cell(device: &Device) {
    let recipe = Augment::new().grid_dropout(
        0.5,
        GridCells::Count([1, 2]),
        Some([0, 1]),
        HoleFill::Constant([0.0; 3]),
    );
    let expected = [[9.0, 0.0, 0.0, 9.0, 9.0, 0.0, 0.0, 9.0], [9.0; 8]];
    assert_levels(device, recipe, &grey(8, &[9; 16]), expected.as_flattened());
}

fn warps_that_change_nothing_keep_every_pixel(device: &Device) {
    let images = [texture([11, 18], 3, 8, 0)];
    let expected = values_on(device, &Augment::new(), &images);
    let whole = Affine::new()
        .shift_pixels(5..=5, -30..=-30)
        .extent(AffineExtent::Whole)
        .border(Padding::ZERO);
    let recipes = [
        Augment::new().perspective_crop(exactly(0.0), true, Filter::Bilinear, Padding::ZERO),
        Augment::new().optical_distortion(
            exactly(0.0),
            Lens::Fisheye,
            Filter::Bicubic,
            Padding::ZERO,
        ),
        Augment::new()
            .random_affine(whole, Filter::Bilinear)
            .crop(0, 0, [11, 18]),
        Augment::new()
            .transpose(1.0)
            .flip_vertical(1.0)
            .quarter_turns(3..=3),
    ];
    for recipe in recipes {
        assert_within(
            0.01,
            &values_on(device, &recipe, &images),
            &expected,
            recipe,
        );
    }
}

fn geometry_after_normalize_takes_values_as_they_are(device: &Device) {
    let normalized = Augment::new().normalize(&[0.5], &[0.25]);
    let image = grey(2, &[0, 0]);
    let padded = normalized
        .clone()
        .pad([1, 0, 0, 0], Padding::ZERO)
        .flip_horizontal(1.0);
    assert_levels(device, padded, &image, &[-510.0, -510.0, 0.0]);
    // A cubic must not clamp, even in a later phase.
    let turn = Affine::new().degrees(exactly(30.0)).border(Padding::Edge);
    let cubics = Augment::new()
        .resize([1, 3], Filter::Bicubic)
        .random_affine(turn, Filter::Bicubic);
    assert_levels(
        device,
        normalized.clone().then(cubics.clone()),
        &image,
        &[-510.0; 3],
    );
    assert_levels(
        device,
        normalized.mixup(1.0).then(cubics),
        &image,
        &[-510.0; 3],
    );
}

fn bfloats_are_the_nearest_to_the_floats(device: &Device) {
    let images = [texture([5, 7], 3, 16, 1), texture([5, 7], 3, 8, 2)];
    let recipe = Augment::cifar_eval().layout(Layout::Nhwc);
    let floats = values_on(device, &recipe, &images);
    let expected: Vec<_> = floats
        .into_iter()
        .map(|value| half::bf16::from_f32(value).to_f32())
        .collect();
    assert_eq!(
        values_on(device, &recipe.dtype(DType::BF16), &images),
        expected
    );
}
