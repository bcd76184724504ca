//! The operations that jitter colours, run the user's function on them, or normalize them.

use std::ops::RangeInclusive;

use serde::{Deserialize, Serialize};
use smallvec::SmallVec;

use super::bounds::{ArgumentCheck, FACTORS, SHIFTS, VALUES, check_range, check_value, require};
use super::definition::{Definition, OperationKind};
use super::draws::{draw_number, varies};
use crate::augment::steps::{Adjustment, PerChannel, Step, StepList};
use crate::augment::wgsl::{self, wgsl_id};
use crate::pipeline::random::Rng;

const HUES: RangeInclusive<f64> = -0.5..=0.5;
/// A user's function gets its numbers as one `vec4f`.
const WGSL_NUMBERS: usize = 4;

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub(crate) struct Brightness {
    pub delta: RangeInclusive<f64>,
}

impl Definition for Brightness {
    fn check(&self) -> ArgumentCheck {
        check_range("delta", &self.delta, -1.0..=1.0)
    }

    fn is_random(&self) -> bool {
        varies(&self.delta)
    }

    fn draw(&self, steps: &mut StepList, rng: &mut Rng) {
        steps.push(Adjustment::Brightness {
            delta: draw_number(&self.delta, rng),
        });
    }
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub(crate) struct Saturation {
    pub factor: RangeInclusive<f64>,
}

impl Definition for Saturation {
    fn check(&self) -> ArgumentCheck {
        check_range("factor", &self.factor, FACTORS)
    }

    fn is_random(&self) -> bool {
        varies(&self.factor)
    }

    fn draw(&self, steps: &mut StepList, rng: &mut Rng) {
        steps.push(Adjustment::Saturation {
            factor: draw_number(&self.factor, rng),
        });
    }
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub(crate) struct Hue {
    pub turns: RangeInclusive<f64>,
}

impl Definition for Hue {
    fn check(&self) -> ArgumentCheck {
        check_range("turns", &self.turns, HUES)
    }

    fn is_random(&self) -> bool {
        varies(&self.turns)
    }

    fn draw(&self, steps: &mut StepList, rng: &mut Rng) {
        steps.push(Adjustment::Hue {
            turns: draw_number(&self.turns, rng),
        });
    }
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub(crate) struct Contrast {
    pub factor: RangeInclusive<f64>,
}

impl Definition for Contrast {
    fn check(&self) -> ArgumentCheck {
        check_range("factor", &self.factor, FACTORS)
    }

    fn is_random(&self) -> bool {
        varies(&self.factor)
    }

    fn draw(&self, steps: &mut StepList, rng: &mut Rng) {
        steps.push(Adjustment::Contrast {
            factor: draw_number(&self.factor, rng),
        });
    }
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub(crate) struct ColorJitter {
    pub brightness: RangeInclusive<f64>,
    pub contrast: RangeInclusive<f64>,
    pub saturation: RangeInclusive<f64>,
    pub hue: RangeInclusive<f64>,
}

impl Definition for ColorJitter {
    fn check(&self) -> ArgumentCheck {
        check_range("brightness", &self.brightness, FACTORS)?;
        check_range("contrast", &self.contrast, FACTORS)?;
        check_range("saturation", &self.saturation, FACTORS)?;
        check_range("hue", &self.hue, HUES)
    }

    fn is_random(&self) -> bool {
        true
    }

    fn draw(&self, steps: &mut StepList, rng: &mut Rng) {
        // As in torchvision, a range that changes nothing is left out, and takes no number.
        let mut adjustments = SmallVec::<[Adjustment; 4]>::new();
        if self.brightness != (1.0..=1.0) {
            adjustments.push(Adjustment::AdjustBrightness {
                factor: draw_number(&self.brightness, rng),
            });
        }
        if self.contrast != (1.0..=1.0) {
            adjustments.push(Adjustment::AdjustContrast {
                factor: draw_number(&self.contrast, rng),
            });
        }
        if self.saturation != (1.0..=1.0) {
            adjustments.push(Adjustment::AdjustSaturation {
                factor: draw_number(&self.saturation, rng),
            });
        }
        if self.hue != (0.0..=0.0) {
            adjustments.push(Adjustment::Hue {
                turns: draw_number(&self.hue, rng),
            });
        }
        rng.shuffle(&mut adjustments);
        for adjustment in adjustments {
            steps.push(adjustment);
        }
    }
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub(crate) struct ShiftHsv {
    pub hue: RangeInclusive<f64>,
    pub saturation: RangeInclusive<f64>,
    pub value: RangeInclusive<f64>,
}

impl Definition for ShiftHsv {
    fn check(&self) -> ArgumentCheck {
        check_range("hue", &self.hue, -2.0..=2.0)?;
        check_range("saturation", &self.saturation, SHIFTS)?;
        check_range("value", &self.value, SHIFTS)
    }

    fn is_random(&self) -> bool {
        [&self.hue, &self.saturation, &self.value]
            .into_iter()
            .any(varies)
    }

    fn draw(&self, steps: &mut StepList, rng: &mut Rng) {
        steps.push(Adjustment::ShiftHsv {
            hue: draw_number(&self.hue, rng),
            saturation: draw_number(&self.saturation, rng),
            value: draw_number(&self.value, rng),
        });
    }
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub(crate) struct Wgsl {
    pub code: String,
    pub ranges: Vec<RangeInclusive<f64>>,
}

impl Definition for Wgsl {
    fn check(&self) -> ArgumentCheck {
        check_value("the number of ranges", self.ranges.len(), 0..=WGSL_NUMBERS)?;
        for range in &self.ranges {
            check_range("a number", range, -1e30..=1e30)?;
        }
        wgsl::check(&self.code)
    }

    fn is_random(&self) -> bool {
        self.ranges.iter().any(varies)
    }

    fn draw(&self, steps: &mut StepList, rng: &mut Rng) {
        let mut numbers = [0.0; WGSL_NUMBERS];
        for (number, range) in numbers.iter_mut().zip(&self.ranges) {
            *number = draw_number(range, rng);
        }
        steps.push(Step::Wgsl {
            id: wgsl_id(&self.code),
            numbers,
        });
    }
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub(crate) struct Normalize {
    pub mean: Vec<f32>,
    pub std: Vec<f32>,
}

impl Definition for Normalize {
    fn check(&self) -> ArgumentCheck {
        let have_right_lengths =
            matches!(self.mean.len(), 1 | 3) && matches!(self.std.len(), 1 | 3);
        require(have_right_lengths, "mean and std must have 1 or 3 values")?;
        // The limits are far enough past 1 to leave room for shifts and scales that are meant.
        let are_in_levels =
            self.mean.iter().any(|&mean| mean > 4.0) || self.std.iter().any(|&std| std > 16.0);
        require(
            !are_in_levels,
            "values run from 0 to 1, and this mean or std is on the scale of 255: divide both \
             by 255",
        )?;
        for &mean in &self.mean {
            check_value("a mean", mean, VALUES)?;
        }
        for &std in &self.std {
            check_value("a std", std, 0.0001..=*VALUES.end())?;
        }
        Ok(())
    }

    fn is_random(&self) -> bool {
        false
    }

    fn draw(&self, steps: &mut StepList, _: &mut Rng) {
        steps.push(Step::Normalize {
            mean: PerChannel::new(&self.mean),
            std: PerChannel::new(&self.std),
        });
    }

    fn kind(&self) -> OperationKind {
        OperationKind::Normalizing
    }
}
