//! Draws an operation's numbers for one image, with torchvision's distributions.

use std::ops::RangeInclusive;

use super::operation::{Operation, Range};
use super::step::AffineStep;
use super::{Affine, Erasing, Filter, Padding, Step, policies};
use crate::image::{Rect, Size};
use crate::random::Rng;

/// How often a random rectangle that does not fit is drawn again.
const ATTEMPTS: usize = 10;

/// The steps drawn so far, and the image's size after them.
pub(super) struct Drawing {
    pub steps: Vec<Step>,
    pub size: Size,
}

impl Drawing {
    fn push(&mut self, step: Step) {
        self.size = step.size_after(self.size);
        self.steps.push(step);
    }

    pub fn draw(&mut self, operation: &Operation, rng: &mut Rng) {
        for step in self.steps_of(operation, rng) {
            self.push(step);
        }
        let nested = match operation {
            Operation::RandomApply { probability, operations } if rng.chance(*probability) => operations,
            Operation::RandomChoice { choices } => &choices[rng.below(choices.len())],
            _ => return,
        };
        nested.iter().for_each(|operation| self.draw(operation, rng));
    }

    fn steps_of(&self, operation: &Operation, rng: &mut Rng) -> Vec<Step> {
        use Operation::*;
        let image = self.size;
        let step = match operation {
            FlipHorizontal { probability } => {
                return Vec::from_iter(rng.chance(*probability).then_some(Step::FlipHorizontal));
            }
            FlipVertical { probability } => {
                return Vec::from_iter(rng.chance(*probability).then_some(Step::FlipVertical));
            }
            Resize { size, filter } => resize(*size, *filter),
            ResizeShorterSide { length, filter } => {
                let shorter = image.height.min(image.width);
                resize(
                    [image.height, image.width].map(|side| side.saturating_mul(*length) / shorter),
                    *filter,
                )
            }
            Letterbox { size, filter, fill } => return letterbox(image, *size, *filter, *fill),
            CenterCrop { size } => center_crop(image, *size, Padding::ZERO),
            RandomCrop { size, margin, padding } => {
                let top = random_start(image.height, size[0], *margin, rng);
                crop([top, random_start(image.width, size[1], *margin, rng)], *size, *padding)
            }
            RandomResizedCrop { size, scale, ratio, filter } => {
                let Rect { top, left, height, width } = random_region(image, scale, ratio, rng);
                return vec![
                    crop([top as isize, left as isize], [height, width], Padding::ZERO),
                    resize(*size, *filter),
                ];
            }
            QuarterTurns { turns } => Step::QuarterTurns { turns: integer(turns, rng) },
            RandomRotation { degrees, filter, fill } => Step::Affine(AffineStep {
                degrees: -rng.uniform(degrees.clone()),
                ..AffineStep::identity(*filter, Some(*fill))
            }),
            RandomAffine { ranges, filter } => affine(image, ranges, *filter, rng),
            Brightness { delta } => Step::Brightness { delta: number(delta, rng) },
            Saturation { factor } => Step::Saturation { factor: number(factor, rng) },
            Hue { turns } => Step::Hue { turns: number(turns, rng) },
            Contrast { factor } => Step::Contrast { factor: number(factor, rng) },
            ColorJitter { brightness, contrast, saturation, hue } => {
                return jitter([brightness, contrast, saturation, hue], rng);
            }
            Grayscale { channels } => Step::Grayscale { channels: *channels },
            GaussianBlur { kernel_size, sigma } => {
                Step::GaussianBlur { kernel_size: *kernel_size, sigma: rng.uniform(sigma.clone()) }
            }
            AdjustSharpness { factor } => Step::AdjustSharpness { factor: number(factor, rng) },
            Solarize { threshold } => Step::Solarize { threshold: number(threshold, rng) },
            Posterize { bits } => Step::Posterize { bits: integer(bits, rng) },
            Equalize => Step::Equalize,
            Autocontrast => Step::Autocontrast,
            Invert => Step::Invert,
            RandomErasing { probability, options } => {
                return Vec::from_iter(
                    rng.chance(*probability).then(|| erase(image, options, rng)).flatten(),
                );
            }
            Normalize { mean, std } => Step::Normalize { mean: mean.clone(), std: std.clone() },
            RandomApply { .. } | RandomChoice { .. } => return Vec::new(),
            TrivialAugmentWide { filter } => {
                return Vec::from_iter(policies::trivial_augment_wide(*filter, rng));
            }
            RandAugment { count, magnitude, filter } => {
                return (0..*count)
                    .filter_map(|_| policies::rand_augment(image, *magnitude, *filter, rng))
                    .collect();
            }
            Mixup { alpha } => Step::Mixup { weight: rng.symmetric_beta(*alpha) as f32 },
            Cutmix { alpha } => cutmix(image, *alpha, rng),
        };
        vec![step]
    }
}

fn number(range: &Range, rng: &mut Rng) -> f32 {
    rng.uniform(range.clone()) as f32
}

fn integer(range: &RangeInclusive<usize>, rng: &mut Rng) -> usize {
    range.start() + rng.below(range.end() - range.start() + 1)
}

/// Rounds as Python does, halves to even.
fn round(value: f64) -> usize {
    value.round_ties_even() as usize
}

fn resize([height, width]: [usize; 2], filter: Filter) -> Step {
    Step::Resize { height, width, filter }
}

fn crop([top, left]: [isize; 2], [height, width]: [usize; 2], padding: Padding) -> Step {
    Step::Crop { top, left, height, width, padding }
}

fn center_crop(image: Size, size: [usize; 2], padding: Padding) -> Step {
    let start = |side: usize, kept: usize| match side.checked_sub(kept) {
        Some(spare) => round(spare as f64 / 2.0) as isize,
        None => -(((kept - side) / 2) as isize),
    };
    crop([start(image.height, size[0]), start(image.width, size[1])], size, padding)
}

fn letterbox(image: Size, size: [usize; 2], filter: Filter, fill: [f32; 3]) -> Vec<Step> {
    let scale = (size[0] as f64 / image.height as f64).min(size[1] as f64 / image.width as f64);
    let fitted = [image.height, image.width].map(|side| round(side as f64 * scale).max(1));
    vec![resize(fitted, filter), center_crop(fitted.into(), size, Padding::Constant(fill))]
}

fn random_start(side: usize, kept: usize, margin: usize, rng: &mut Rng) -> isize {
    let margin = margin + kept.saturating_sub(side + 2 * margin);
    rng.below(side + 2 * margin - kept + 1) as isize - margin as isize
}

/// Two sides that cover a random share of the image, the first `ratio` times the second.
fn random_sides(image: Size, scale: &Range, ratio: &Range, rng: &mut Rng) -> [usize; 2] {
    let area = image.area() as f64 * rng.uniform(scale.clone());
    let ratio = rng.uniform(ratio.start().ln()..=ratio.end().ln()).exp();
    [area * ratio, area / ratio].map(|square| round(square.sqrt()))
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
    if let Some([width, height]) = (0..ATTEMPTS).map(|_| random_sides(image, scale, ratio, rng)).find(fits) {
        return anywhere(image, [height, width], rng);
    }
    // The largest central region whose ratio is allowed.
    let height = round(image.width as f64 / ratio.start()).clamp(1, image.height);
    let width = round(image.height as f64 * ratio.end()).clamp(1, image.width);
    Rect { top: (image.height - height) / 2, left: (image.width - width) / 2, height, width }
}

fn erase(image: Size, options: &Erasing, rng: &mut Rng) -> Option<Step> {
    let fits = |&[height, width]: &[usize; 2]| height < image.height && width < image.width;
    let sides = (0..ATTEMPTS).map(|_| random_sides(image, &options.scale, &options.ratio, rng)).find(fits)?;
    let rect = anywhere(image, sides, rng);
    Some(match options.value {
        Some(value) => Step::Erase { rect, value },
        None => Step::EraseWithNoise { rect, seed: rng.next_u64() as u32 },
    })
}

fn affine(image: Size, ranges: &Affine, filter: Filter, rng: &mut Rng) -> Step {
    let mut shift =
        |fraction: f64, side: usize| (rng.uniform(-fraction..=fraction) * side as f64).round_ties_even();
    Step::Affine(AffineStep {
        translate_y: shift(ranges.translate[0], image.height),
        translate_x: shift(ranges.translate[1], image.width),
        degrees: rng.uniform(ranges.degrees.clone()),
        scale: rng.uniform(ranges.scale.clone()),
        shear_x: rng.uniform(ranges.shear_x.clone()),
        shear_y: rng.uniform(ranges.shear_y.clone()),
        ..AffineStep::identity(filter, Some(ranges.fill))
    })
}

fn jitter([brightness, contrast, saturation, hue]: [&Range; 4], rng: &mut Rng) -> Vec<Step> {
    let mut unless =
        |range: &Range, neutral: f64| (*range != (neutral..=neutral)).then(|| number(range, rng));
    let steps = [
        unless(brightness, 1.0).map(|factor| Step::AdjustBrightness { factor }),
        unless(contrast, 1.0).map(|factor| Step::AdjustContrast { factor }),
        unless(saturation, 1.0).map(|factor| Step::AdjustSaturation { factor }),
        unless(hue, 0.0).map(|turns| Step::Hue { turns }),
    ];
    let mut steps: Vec<_> = steps.into_iter().flatten().collect();
    rng.shuffle(&mut steps);
    steps
}

fn cutmix(image: Size, alpha: f64, rng: &mut Rng) -> Step {
    let half_share = 0.5 * (1.0 - rng.symmetric_beta(alpha)).sqrt();
    let mut span = |side: usize| {
        let (centre, reach) = (rng.below(side), (half_share * side as f64) as usize);
        let start = centre.saturating_sub(reach);
        (start, side.min(centre + reach) - start)
    };
    let ((top, height), (left, width)) = (span(image.height), span(image.width));
    let weight = 1.0 - (height * width) as f32 / image.area() as f32;
    Step::Cutmix { rect: Rect { top, left, height, width }, weight }
}
