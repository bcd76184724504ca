//! Ways of drawing that several operations share.

use std::ops::RangeInclusive;

use crate::augment::varying::Varying;
use crate::image::{Rect, Size};
use crate::pipeline::random::Rng;

/// How often torchvision draws a random rectangle before it gives up on finding one that fits.
pub(super) const ATTEMPTS: usize = 10;

/// Whether a range has more than one value.
pub(super) fn varies<T: PartialEq>(range: &RangeInclusive<T>) -> bool {
    range.start() != range.end()
}

/// Whether something with this probability may or may not happen.
pub(super) fn is_uncertain(probability: f64) -> bool {
    probability > 0.0 && probability < 1.0
}

pub(super) fn draw_number(range: &RangeInclusive<f64>, rng: &mut Rng) -> f32 {
    rng.uniform(range.clone()) as f32
}

pub(super) fn draw_integer(range: &RangeInclusive<usize>, rng: &mut Rng) -> usize {
    range.start() + rng.below(range.end() - range.start() + 1)
}

/// Draws an odd number, each as likely. Both ends of a range must be odd.
pub(super) fn draw_odd(sizes: &Varying<usize>, rng: &mut Rng) -> usize {
    sizes.or_drawn(|range| range.start() + 2 * rng.below((range.end() - range.start()) / 2 + 1))
}

/// Picks one of the items, each as likely. There must be at least one.
pub(super) fn draw_one<'a, T>(items: &'a [T], rng: &mut Rng) -> &'a T {
    &items[rng.below(items.len())]
}

/// Draws two sides of a rectangle that covers a share `scale` of the image. The first is `ratio`
/// times the second. They may not fit in the image.
pub(super) fn draw_sides(
    image: Size,
    scale: &RangeInclusive<f64>,
    ratio: &RangeInclusive<f64>,
    rng: &mut Rng,
) -> [usize; 2] {
    let area = image.area() as f64 * rng.uniform(scale.clone());
    // The logarithm is uniform, so that a ratio is as likely as its inverse.
    let ratio = rng.uniform(ratio.start().ln()..=ratio.end().ln()).exp();
    [round((area * ratio).sqrt()), round((area / ratio).sqrt())]
}

/// Puts a rectangle of a size that fits anywhere in the image.
pub(super) fn draw_position(image: Size, size: Size, rng: &mut Rng) -> Rect {
    let top = rng.below(image.height - size.height + 1);
    let left = rng.below(image.width - size.width + 1);
    Rect {
        top,
        left,
        ..size.as_rect()
    }
}

/// Rounds as Python does, with halves going to the even number.
pub(super) fn round(value: f64) -> usize {
    value.round_ties_even() as usize
}
