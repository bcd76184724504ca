//! The numbers that decide an element's draws, and which parts of its tag are wanted.

use serde::{Deserialize, Serialize};

use crate::pipeline::random::{Key, Rng, mix};
use crate::pipeline::runtime::Run;

// These keep the draws for values and for orders apart.
const VALUE_DRAWS: u64 = 1;
const ORDER_DRAWS: u64 = 2;

/// Which elements the later stages want of a stage: those of which seed, epoch and repetition.
///
/// It is plain numbers, so that passing it on for each element costs nothing.
#[derive(Clone, Copy, Debug, Default, Serialize, Deserialize)]
pub(crate) struct Request {
    pub(super) seed: u64,
    pub(super) epoch: u64,
    /// The occurrence that sources give their elements.
    pub(super) occurrence: u64,
    /// The part of `occurrence` that changes no order.
    pub(super) copies: u64,
    /// Sets apart the repeats inside each `flat_map` or interleave, whose places all count from 0.
    pub(super) scope: u64,
    pub(super) wants_stamps: bool,
    /// Whether no cache will look anything up, so that none need ask for stamps.
    pub(super) skips_caches: bool,
    pub(super) wants_names: bool,
    pub(super) wants_origins: bool,
    /// Whether ids leave out the folders that all of a source's names begin with, as a split needs.
    pub omits_common_folder: bool,
}

/// What a stage's work on one element is given besides the value.
#[derive(Clone, Copy)]
pub(crate) struct Call<'a> {
    pub run: &'a Run,
    pub request: Request,
    pub key: Key,
}

impl Request {
    /// Returns a function that gives one sample's random numbers at each place among the
    /// pipeline's random operations.
    pub fn draws(self, key: Key) -> impl Fn(u64) -> Rng + Send + Sync {
        let sample = mix([VALUE_DRAWS, self.seed, self.epoch, key.id, key.occurrence]);
        move |place| Rng::new(mix([sample, place]))
    }

    /// The key of the pipeline's `place`th random order.
    pub(super) fn order_key(self, place: u64) -> u64 {
        let round = self.occurrence.wrapping_sub(self.copies);
        mix([ORDER_DRAWS, self.seed, self.epoch, round, place])
    }

    /// The request for the `nth` repetition that the pipeline's `place`th repeating stage makes.
    pub(super) fn repetition(self, place: u64, nth: u64) -> Self {
        // Occurrences are sums, so that a cache can take one off a key and put another on.
        let step = if nth == 0 {
            0
        } else {
            mix([place ^ self.scope, nth])
        };
        Self {
            occurrence: self.occurrence.wrapping_add(step),
            ..self
        }
    }

    /// As [`repetition`](Self::repetition), for a copy that must find the same element at the same
    /// index, however the input is shuffled.
    pub(super) fn copy(self, place: u64, nth: u64) -> Self {
        let repeated = self.repetition(place, nth);
        let step = repeated.occurrence.wrapping_sub(self.occurrence);
        Self {
            copies: self.copies.wrapping_add(step),
            ..repeated
        }
    }

    /// The request for an input whose draws must differ from its sibling's.
    pub(super) fn branch(self, salt: u64) -> Self {
        Self {
            seed: mix([self.seed, salt]),
            ..self
        }
    }

    /// The request for the dataset that the pipeline's `place`th nesting stage makes of `outer`.
    pub(super) fn nested(self, place: u64, outer: Key) -> Self {
        Self {
            occurrence: outer.occurrence,
            scope: mix([self.scope, place]),
            ..self.branch(outer.id)
        }
    }
}
