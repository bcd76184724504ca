//! The operations that overwrite parts of an image.

use std::ops::RangeInclusive;

use serde::{Deserialize, Serialize};

use super::bounds::{
    ArgumentCheck, POSITIVE, UNIT, VALUES, check_probability, check_range, check_value, require,
};
use super::definition::{Definition, OperationKind};
use super::draws::{ATTEMPTS, draw_integer, draw_position, draw_sides, varies};
use crate::augment::steps::{Step, StepList};
use crate::image::{Rect, Size};
use crate::pipeline::random::Rng;

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub(crate) struct RandomErasing {
    pub probability: f64,
    pub options: Erasing,
}

impl Definition for RandomErasing {
    fn check(&self) -> ArgumentCheck {
        let Erasing {
            scale,
            ratio,
            value,
            random_color,
            count,
        } = &self.options;
        check_range("count", count, 1..=64)?;
        require(
            !random_color || value.is_none(),
            "a random colour cannot have a value",
        )?;
        check_probability(self.probability)?;
        check_range("scale", scale, UNIT)?;
        check_range("ratio", ratio, POSITIVE)?;
        for &channel in value.iter().flatten() {
            check_value("the value", channel, VALUES)?;
        }
        Ok(())
    }

    fn is_random(&self) -> bool {
        true
    }

    fn draw(&self, steps: &mut StepList, rng: &mut Rng) {
        if !rng.chance(self.probability) {
            return;
        }
        // A fixed count takes no number.
        let counts = &self.options.count;
        let count = if varies(counts) {
            draw_integer(counts, rng)
        } else {
            *counts.start()
        };
        for _ in 0..count {
            if let Some(rect) = self.draw_rect(steps.size(), count, rng) {
                steps.push(self.draw_contents(rect, rng));
            }
        }
    }

    fn kind(&self) -> OperationKind {
        OperationKind::Erasing
    }
}

impl RandomErasing {
    /// Draws one of `count` rectangles. It gives up if none of its attempts fits in the image.
    fn draw_rect(&self, image: Size, count: usize, rng: &mut Rng) -> Option<Rect> {
        let Erasing { scale, ratio, .. } = &self.options;
        let own_scale = scale.start() / count as f64..=scale.end() / count as f64;
        for _ in 0..ATTEMPTS {
            let [height, width] = draw_sides(image, &own_scale, ratio, rng);
            if height < image.height && width < image.width {
                return Some(draw_position(image, Size { height, width }, rng));
            }
        }
        None
    }

    fn draw_contents(&self, rect: Rect, rng: &mut Rng) -> Step {
        if let Some(value) = self.options.value {
            return Step::Erase { rect, value };
        }
        if self.options.random_color {
            return Step::Erase {
                rect,
                value: std::array::from_fn(|_| rng.normal() as f32),
            };
        }
        Step::EraseWithNoise {
            rect,
            seed: rng.next_u64() as u32,
        }
    }
}

/// The options of [`random_erasing`](crate::Augment::random_erasing), with torchvision's defaults.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
#[must_use]
pub struct Erasing {
    scale: RangeInclusive<f64>,
    ratio: RangeInclusive<f64>,
    /// What the rectangle is filled with. `None` stands for noise.
    value: Option<[f32; 3]>,
    // These two are stored only if they are set, which keeps other recipes' fingerprints.
    /// Whether the noise is drawn once for a whole rectangle.
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    random_color: bool,
    #[serde(default = "once", skip_serializing_if = "is_once")]
    count: RangeInclusive<usize>,
}

fn once() -> RangeInclusive<usize> {
    1..=1
}

fn is_once(count: &RangeInclusive<usize>) -> bool {
    *count == once()
}

impl Erasing {
    /// Returns options that put zeros over 2% to 33% of the area, with a ratio from 0.3 to 3.3.
    pub fn new() -> Self {
        Self {
            scale: 0.02..=0.33,
            ratio: 0.3..=3.3,
            value: Some([0.0; 3]),
            random_color: false,
            count: once(),
        }
    }

    /// Sets the rectangle's share of the image's area.
    pub fn scale(self, scale: RangeInclusive<f64>) -> Self {
        Self { scale, ..self }
    }

    /// Sets the rectangle's height over its width.
    pub fn ratio(self, ratio: RangeInclusive<f64>) -> Self {
        Self { ratio, ..self }
    }

    /// Fills with this value, as it is: after `normalize`, zero is the mean colour.
    pub fn value(self, value: [f32; 3]) -> Self {
        Self {
            value: Some(value),
            random_color: false,
            ..self
        }
    }

    /// Fills with standard normal noise, which suits a place after `normalize`.
    pub fn noise(self) -> Self {
        Self {
            value: None,
            random_color: false,
            ..self
        }
    }

    /// Fills each rectangle with one colour, whose channels are standard normal. This is timm's
    /// mode `rand`.
    pub fn random_color(self) -> Self {
        Self {
            value: None,
            random_color: true,
            ..self
        }
    }

    /// Erases this many rectangles, each with its area divided by their number, as timm does.
    pub fn count(self, count: RangeInclusive<usize>) -> Self {
        Self { count, ..self }
    }
}

impl Default for Erasing {
    fn default() -> Self {
        Self::new()
    }
}
