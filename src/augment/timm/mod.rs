//! timm's RandAugment, AutoAugment, AugMix and 3-Augment.

mod change;
mod config;
mod tables;

use serde::{Deserialize, Serialize};
use smallvec::SmallVec;

use self::change::Change;
use self::config::{Choice, Config};
use self::tables::{AUGMIX, Entry};
use super::Filter;
use super::augmix::mixture;
use super::bounds::Verdict;
use super::draw::Drawing;
use super::step::AffineStep;
use crate::pipeline::random::Rng;

/// The shift at magnitude 10, as a share of the side.
const REACH: f64 = 0.45;
/// As timm's `create_transform` sets it.
const AUGMIX_REACH: f64 = 0.3;

type Entries = SmallVec<[Entry; 4]>;

/// It is stored as its text, and read only once.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(from = "String", into = "String")]
pub(super) struct Policy {
    text: String,
    config: Result<Config, String>,
}

impl From<String> for Policy {
    fn from(text: String) -> Self {
        Self { config: config::parse(&text), text }
    }
}

impl From<Policy> for String {
    fn from(policy: Policy) -> Self {
        policy.text
    }
}

impl Policy {
    pub fn check(&self) -> Verdict {
        self.config.as_ref().map(drop).map_err(String::clone)
    }

    pub fn draw(&self, image: &mut Drawing, filters: &[Filter], fill: [f32; 3], rng: &mut Rng) {
        let Config { choice, deviation, most_magnitude } =
            self.config.as_ref().expect("the recipe was checked");
        let size = image.size;
        let step = |change: Change, magnitude: u8, reach: f64, rng: &mut Rng| {
            let magnitude = match f64::from(magnitude) {
                most if deviation.is_infinite() => most * rng.unit(),
                mean => mean + deviation * rng.normal(),
            };
            let still = AffineStep::identity(filters[rng.below(filters.len())], Some(fill));
            change.step(magnitude.clamp(0.0, *most_magnitude) / 10.0, reach, size, still, rng)
        };
        let entries: Entries = match choice {
            Choice::List(lists) => lists[rng.below(lists.len())][..].into(),
            Choice::Repeating(count, entries) => {
                (0..*count).map(|_| entries[rng.below(entries.len())]).collect()
            }
            Choice::Weighted(count, entries) => different(*count, entries, rng),
            Choice::Mixture { width, depth, alpha, magnitude } => {
                let any =
                    |rng: &mut Rng| step(AUGMIX[rng.below(AUGMIX.len())], *magnitude, AUGMIX_REACH, rng);
                return image.push(mixture(*width, depth, *alpha, rng, any));
            }
        };
        for (change, probability, magnitude) in entries {
            if rng.chance(probability) {
                image.push(step(change, magnitude, REACH, rng));
            }
        }
    }
}

/// A race with exponential times is won in proportion to the weights, at every place.
fn different(count: usize, entries: &[(Entry, f64)], rng: &mut Rng) -> Entries {
    let timed = entries.iter().map(|&(entry, weight)| (entry, -(1.0 - rng.unit()).ln() / weight));
    let mut race: SmallVec<[_; 16]> = timed.collect();
    race.sort_by(|(_, one), (_, other)| one.total_cmp(other));
    race[..count].iter().map(|&(entry, _)| entry).collect()
}
