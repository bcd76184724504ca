//! timm's RandAugment, AutoAugment, AugMix and 3-Augment.

mod config;
mod tables;
mod transform;

use serde::{Deserialize, Serialize};
use smallvec::SmallVec;

use self::config::{TimmConfig, TransformChoice};
use self::tables::{AUGMIX, TimmEntry};
use self::transform::TimmTransform;
use super::augmix::draw_chains;
use crate::augment::operations::bounds::{ArgumentCheck, check_fill, check_warp_filter, require};
use crate::augment::operations::definition::Definition;
use crate::augment::operations::draws::draw_one;
use crate::augment::options::Filter;
use crate::augment::steps::{AffineStep, Step, StepList};
use crate::image::Size;
use crate::pipeline::random::Rng;

/// The shift at magnitude 10, as a share of the side.
const SHIFT: f64 = 0.45;
/// The same for AugMix, as timm's `create_transform` sets it.
const AUGMIX_SHIFT: f64 = 0.3;

type ChosenEntries = SmallVec<[TimmEntry; 4]>;

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub(crate) struct TimmAutoAugment {
    pub config: TimmPolicy,
    /// Each warp draws one of these.
    pub filters: Vec<Filter>,
    pub fill: [f32; 3],
}

impl Definition for TimmAutoAugment {
    fn check(&self) -> ArgumentCheck {
        if let Err(reason) = &self.config.parsed {
            return Err(reason.clone());
        }
        require(
            !self.filters.is_empty(),
            "there must be at least one filter",
        )?;
        for &filter in &self.filters {
            check_warp_filter(filter)?;
        }
        check_fill(self.fill)
    }

    fn is_random(&self) -> bool {
        true
    }

    fn draw(&self, steps: &mut StepList, rng: &mut Rng) {
        let image = steps.size();
        let entries: ChosenEntries = match &self.config().choice {
            TransformChoice::OneList(lists) => draw_one(lists, rng)[..].into(),
            TransformChoice::Uniform { count, entries } => {
                (0..*count).map(|_| *draw_one(entries, rng)).collect()
            }
            TransformChoice::Weighted { count, entries } => {
                draw_without_repeats(*count, entries, rng)
            }
            TransformChoice::Chains {
                width,
                depth,
                alpha,
                magnitude,
            } => {
                let draw_step = |rng: &mut Rng| {
                    let transform = *draw_one(&AUGMIX, rng);
                    self.draw_step(transform, *magnitude, AUGMIX_SHIFT, image, rng)
                };
                steps.push(draw_chains(*width, depth, *alpha, rng, draw_step));
                return;
            }
        };
        for (transform, probability, magnitude) in entries {
            if rng.chance(probability) {
                steps.push(self.draw_step(transform, magnitude, SHIFT, image, rng));
            }
        }
    }
}

impl TimmAutoAugment {
    fn config(&self) -> &TimmConfig {
        self.config.parsed.as_ref().expect("the recipe was checked")
    }

    /// Adds noise to the magnitude, and draws a filter and a sign.
    fn draw_step(
        &self,
        transform: TimmTransform,
        magnitude: u8,
        shift: f64,
        image: Size,
        rng: &mut Rng,
    ) -> Step {
        let config = self.config();
        let noisy = if config.deviation.is_infinite() {
            f64::from(magnitude) * rng.unit()
        } else {
            f64::from(magnitude) + config.deviation * rng.normal()
        };
        let level = noisy.clamp(0.0, config.most_magnitude) / 10.0;
        // Every transform draws a filter, though only a warp uses it.
        let identity = AffineStep::identity(*draw_one(&self.filters, rng), Some(self.fill));
        transform.draw(level, shift, image, identity, rng)
    }
}

/// Draws `count` different entries, each in proportion to its weight among those that are left.
fn draw_without_repeats(
    count: usize,
    entries: &[(TimmEntry, f64)],
    rng: &mut Rng,
) -> ChosenEntries {
    // If each entry arrives after an exponential time whose rate is its weight, they arrive in just
    // such an order.
    let mut arrivals = SmallVec::<[(TimmEntry, f64); 16]>::new();
    for &(entry, weight) in entries {
        let time = -(1.0 - rng.unit()).ln() / weight;
        arrivals.push((entry, time));
    }
    arrivals.sort_by(|(_, one), (_, other)| one.total_cmp(other));
    arrivals[..count].iter().map(|&(entry, _)| entry).collect()
}

/// The text that names a policy, and what it means. Only the text is stored.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(from = "String", into = "String")]
pub(crate) struct TimmPolicy {
    text: String,
    /// An error waits here until the recipe is checked, since building a recipe cannot fail.
    parsed: Result<TimmConfig, String>,
}

impl From<String> for TimmPolicy {
    fn from(text: String) -> Self {
        Self {
            parsed: config::parse(&text),
            text,
        }
    }
}

impl From<TimmPolicy> for String {
    fn from(policy: TimmPolicy) -> Self {
        policy.text
    }
}
