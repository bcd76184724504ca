//! timm's RandAugment, AutoAugment and 3-Augment.

mod change;
mod config;
mod tables;

use serde::{Deserialize, Serialize};
use smallvec::SmallVec;

use self::config::{Choice, Config};
use self::tables::Entry;
use super::Filter;
use super::bounds::Verdict;
use super::draw::Drawing;
use super::step::AffineStep;
use crate::random::Rng;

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
        for (change, probability, magnitude) in choose(choice, rng) {
            if !rng.chance(probability) {
                continue;
            }
            let magnitude = match f64::from(magnitude) {
                most if deviation.is_infinite() => most * rng.unit(),
                mean => mean + deviation * rng.normal(),
            };
            let still = AffineStep::identity(filters[rng.below(filters.len())], Some(fill));
            image.push(change.step(magnitude.clamp(0.0, *most_magnitude) / 10.0, image.size, still, rng));
        }
    }
}

fn choose(choice: &Choice, rng: &mut Rng) -> SmallVec<[Entry; 4]> {
    match choice {
        Choice::List(lists) => lists[rng.below(lists.len())][..].into(),
        Choice::Repeating(count, entries) => (0..*count).map(|_| entries[rng.below(entries.len())]).collect(),
        Choice::Weighted(count, entries) => {
            // A race with exponential times is won in proportion to the weights, at every place.
            let timed = entries.iter().map(|&(entry, weight)| (entry, -(1.0 - rng.unit()).ln() / weight));
            let mut race: SmallVec<[_; 16]> = timed.collect();
            race.sort_by(|(_, one), (_, other)| one.total_cmp(other));
            race[..*count].iter().map(|&(entry, _)| entry).collect()
        }
    }
}
