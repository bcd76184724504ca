//! The operations that take some arithmetic to draw, with torchvision's distributions.

use std::ops::RangeInclusive;

use smallvec::SmallVec;

use super::colour::Adjustment;
use super::operation::Range;
use super::step::AffineStep;
use super::{Affine, Erasing, Filter, Padding, Rounding, Step};
use crate::image::{Rect, Size};
use crate::pipeline::random::Rng;

/// How often a random rectangle that does not fit is drawn again.
const ATTEMPTS: usize = 10;

/// The steps drawn so far for one image, and its size after them.
pub(super) struct Drawing {
    pub steps: Vec<Step>,
    pub size: Size,
}

impl Drawing {
    pub fn push(&mut self, step: Step) {
        self.size = step.size_after(self.size);
        self.steps.push(step);
    }

    pub fn adjust(&mut self, adjustment: Adjustment) {
        self.push(Step::Adjust(adjustment));
    }

    pub fn perhaps(&mut self, probability: f64, step: Step, rng: &mut Rng) {
        if rng.chance(probability) {
            self.push(step);
        }
    }

    pub fn resize(&mut self, [height, width]: [usize; 2], filter: Filter) {
        self.push(Step::Resize { height, width, filter });
    }

    pub fn resize_shorter_side(&mut self, length: usize, filter: Filter) {
        let Size { height, width } = self.size;
        self.resize([height, width].map(|side| side.saturating_mul(length) / height.min(width)), filter);
    }

    /// `choose` takes one of the two factors by which the sides exceed `size`.
    pub fn resize_keeping_shape(&mut self, size: [usize; 2], choose: fn(f64, f64) -> f64, filter: Filter) {
        let sides = [self.size.height as f64, self.size.width as f64];
        let excess = choose(sides[0] / size[0] as f64, sides[1] / size[1] as f64);
        self.resize(sides.map(|side| round(side / excess).max(1)), filter);
    }

    pub fn pad(&mut self, [left, top, right, bottom]: [usize; 4], padding: Padding) {
        let (height, width) = (top + self.size.height + bottom, left + self.size.width + right);
        self.push(Step::Crop { top: -(top as isize), left: -(left as isize), height, width, padding });
    }

    pub fn letterbox(&mut self, size: [usize; 2], filter: Filter, fill: [f32; 3]) {
        let Size { height, width } = self.size;
        let scale = (size[0] as f64 / height as f64).min(size[1] as f64 / width as f64);
        self.resize([height, width].map(|side| round(side as f64 * scale).max(1)), filter);
        self.center_crop(size, Rounding::Even, Padding::Constant(fill));
    }

    pub fn center_crop(&mut self, [height, width]: [usize; 2], rounding: Rounding, padding: Padding) {
        let start = |side: usize, kept: usize| {
            let spare = side as isize - kept as isize;
            match rounding {
                Rounding::Even if spare > 0 => round(spare as f64 / 2.0) as isize,
                Rounding::Even | Rounding::TowardZero => spare / 2,
                Rounding::Down => spare.div_euclid(2),
            }
        };
        let (top, left) = (start(self.size.height, height), start(self.size.width, width));
        self.push(Step::Crop { top, left, height, width, padding });
    }

    pub fn random_crop(
        &mut self,
        [height, width]: [usize; 2],
        margin: usize,
        padding: Padding,
        rng: &mut Rng,
    ) {
        let mut start = |side: usize, kept: usize| {
            let margin = margin + kept.saturating_sub(side + 2 * margin);
            rng.below(side + 2 * margin - kept + 1) as isize - margin as isize
        };
        let (top, left) = (start(self.size.height, height), start(self.size.width, width));
        self.push(Step::Crop { top, left, height, width, padding });
    }

    pub fn crop_random_region(&mut self, scale: &Range, ratio: &Range, rng: &mut Rng) {
        let Rect { top, left, height, width } = random_region(self.size, scale, ratio, rng);
        self.push(Step::Crop {
            top: top as isize,
            left: left as isize,
            height,
            width,
            padding: Padding::ZERO,
        });
    }

    pub fn random_affine(&mut self, ranges: &Affine, filter: Filter, rng: &mut Rng) {
        let mut shift =
            |fraction: f64, side: usize| (rng.uniform(-fraction..=fraction) * side as f64).round_ties_even();
        self.push(Step::Affine(AffineStep {
            translate_y: shift(ranges.translate[0], self.size.height),
            translate_x: shift(ranges.translate[1], self.size.width),
            degrees: rng.uniform(ranges.degrees.clone()),
            scale: rng.uniform(ranges.scale.clone()),
            shear_x: rng.uniform(ranges.shear_x.clone()),
            shear_y: rng.uniform(ranges.shear_y.clone()),
            ..AffineStep::identity(filter, Some(ranges.fill))
        }));
    }

    pub fn random_perspective(&mut self, distortion: f64, filter: Filter, fill: [f32; 3], rng: &mut Rng) {
        let Size { height, width } = self.size;
        let mut inwards = |side: usize, is_far: bool| {
            let distance = rng.below((distortion * (side / 2) as f64) as usize + 1);
            if is_far { side - 1 - distance } else { distance }
        };
        let corners = [(false, false), (true, false), (true, true), (false, true)]
            .map(|(is_right, is_low)| [inwards(width, is_right), inwards(height, is_low)]);
        self.push(Step::Perspective { corners, filter, fill });
    }

    pub fn color_jitter(
        &mut self,
        brightness: &Range,
        contrast: &Range,
        saturation: &Range,
        hue: &Range,
        rng: &mut Rng,
    ) {
        let mut unless =
            |range: &Range, neutral: f64| (*range != (neutral..=neutral)).then(|| number(range, rng));
        let drawn = [
            unless(brightness, 1.0).map(|factor| Adjustment::AdjustBrightness { factor }),
            unless(contrast, 1.0).map(|factor| Adjustment::AdjustContrast { factor }),
            unless(saturation, 1.0).map(|factor| Adjustment::AdjustSaturation { factor }),
            unless(hue, 0.0).map(|turns| Adjustment::Hue { turns }),
        ];
        let mut adjustments: SmallVec<[_; 4]> = drawn.into_iter().flatten().collect();
        rng.shuffle(&mut adjustments);
        for adjustment in adjustments {
            self.adjust(adjustment);
        }
    }

    pub fn random_erasing(&mut self, probability: f64, options: &Erasing, rng: &mut Rng) {
        if !rng.chance(probability) {
            return;
        }
        let image = self.size;
        let fits = |&[height, width]: &[usize; 2]| height < image.height && width < image.width;
        // A fixed count takes no draw.
        let (least, most) = (*options.count.start(), *options.count.end());
        let count = if least == most { least } else { integer(&options.count, rng) };
        let scale = options.scale.start() / count as f64..=options.scale.end() / count as f64;
        for _ in 0..count {
            let Some(sides) = random_sides(image, &scale, &options.ratio, rng).find(fits) else { continue };
            let rect = anywhere(image, sides, rng);
            self.push(match options.value {
                Some(value) => Step::Erase { rect, value },
                None if options.random_color => {
                    Step::Erase { rect, value: [(); 3].map(|()| rng.normal() as f32) }
                }
                None => Step::EraseWithNoise { rect, seed: rng.next_u64() as u32 },
            });
        }
    }

    pub fn cutmix(&mut self, alpha: f64, rng: &mut Rng) {
        let half_share = 0.5 * (1.0 - rng.symmetric_beta(alpha)).sqrt();
        let mut span = |side: usize| {
            let (centre, reach) = (rng.below(side), (half_share * side as f64) as usize);
            centre.saturating_sub(reach)..side.min(centre + reach)
        };
        let rect = Rect::spanning(span(self.size.height), span(self.size.width));
        let weight = 1.0 - rect.size().area() as f32 / self.size.area() as f32;
        self.push(Step::Cutmix { rect, weight });
    }
}

pub(super) fn number(range: &Range, rng: &mut Rng) -> f32 {
    rng.uniform(range.clone()) as f32
}

pub(super) fn integer(range: &RangeInclusive<usize>, rng: &mut Rng) -> usize {
    range.start() + rng.below(range.end() - range.start() + 1)
}

/// Rounds as Python does, halves to even.
fn round(value: f64) -> usize {
    value.round_ties_even() as usize
}

/// Attempts at two sides that cover a random share of the image, the first `ratio` times the second.
fn random_sides(
    image: Size,
    scale: &Range,
    ratio: &Range,
    rng: &mut Rng,
) -> impl Iterator<Item = [usize; 2]> {
    let log_ratio = ratio.start().ln()..=ratio.end().ln();
    (0..ATTEMPTS).map(move |_| {
        let area = image.area() as f64 * rng.uniform(scale.clone());
        let ratio = rng.uniform(log_ratio.clone()).exp();
        [area * ratio, area / ratio].map(|square| round(square.sqrt()))
    })
}

fn anywhere(image: Size, [height, width]: [usize; 2], rng: &mut Rng) -> Rect {
    Rect {
        top: rng.below(image.height - height + 1),
        left: rng.below(image.width - width + 1),
        height,
        width,
    }
}

fn random_region(image: Size, scale: &Range, ratio: &Range, rng: &mut Rng) -> Rect {
    let fits = |&[width, height]: &[usize; 2]| {
        (1..=image.width).contains(&width) && (1..=image.height).contains(&height)
    };
    let sides = random_sides(image, scale, ratio, rng).find(fits);
    if let Some([width, height]) = sides {
        return anywhere(image, [height, width], rng);
    }
    // The largest central region whose ratio is allowed.
    let height = round(image.width as f64 / ratio.start()).clamp(1, image.height);
    let width = round(image.height as f64 * ratio.end()).clamp(1, image.width);
    Rect { top: (image.height - height) / 2, left: (image.width - width) / 2, height, width }
}
