//! Several datasets in given proportions.
//!
//! The datasets are concatenated, and `mix` only chooses indices in that. So it has random access,
//! and its elements have the ids and draws that `concat` gives them.

use std::sync::Arc;

use crate::error::{Error, Result};
use crate::pipeline::dataset::{Dataset, Element, Lookup, Request};
use crate::pipeline::random::{self, Rng, permute};

impl<T: Send + 'static> Dataset<T> {
    /// Gives elements of all the datasets in a random order. Each dataset has the share of an epoch
    /// that its weight has of all the weights, to within one element.
    ///
    /// An epoch is as long as the datasets together. One whose share is less than its length gives
    /// other elements in each epoch. One whose share is more gives all its elements before it
    /// repeats any, with fresh draws. They all need random access, and as for
    /// [`concat`](Self::concat), their sources must number their classes alike.
    ///
    /// ```
    /// use feedline::Dataset;
    ///
    /// let mixed = Dataset::mix(&[Dataset::range(0..90), Dataset::range(100..110)], &[1.0, 1.0]);
    /// assert_eq!(mixed.len(), Some(100));
    /// assert_eq!(mixed.epoch(0).flatten().filter(|&number| number >= 100).count(), 50);
    /// ```
    pub fn mix(datasets: &[Self], weights: &[f64]) -> Self {
        let Some((first, others)) = datasets.split_first() else {
            let outline = Dataset::range(0..0).outline.with_arrangement("mix", []);
            return Self::refused(outline, Error::invalid("it needs at least one dataset"));
        };
        let joined = others
            .iter()
            .fold(first.clone(), |joined, other| joined.concat(other));
        let lengths: Vec<_> = datasets
            .iter()
            .map(|dataset| dataset.len().unwrap_or(0))
            .collect();
        joined.mixing_parts(&lengths, weights)
    }

    /// Mixes the consecutive parts of this dataset that have these lengths.
    pub(crate) fn mixing_parts(&self, lengths: &[usize], weights: &[f64]) -> Self {
        let lengths_as_numbers = lengths.iter().map(|&len| len as u64);
        let arguments = weights
            .iter()
            .map(|weight| weight.to_bits())
            .chain(lengths_as_numbers);
        let mut outline = self
            .outline
            .with_arrangement("mix", arguments)
            .tied_to_world();
        if self.lookup.is_none() {
            return Self::refused(outline, self.outline.needs_random_access("use interleave"));
        }
        let mixture = match parts_of(lengths, weights) {
            Ok(parts) => Arc::new(Mixture {
                parts,
                order_place: outline.take_order(),
                repeat_place: outline.take_repeat(),
            }),
            Err(reason) => return Self::refused(outline, reason),
        };
        self.reindexed(outline, move |whole| {
            let mixture = mixture.clone();
            Lookup::new(whole.len, move |request, index| {
                mixture.pick(&whole, request, index)
            })
        })
    }
}

/// One of the datasets, as it lies in their concatenation.
struct MixedPart {
    start: usize,
    len: usize,
    /// The share of an epoch that it has together with the parts before it, from 0 to 1.
    share_so_far: f64,
}

fn parts_of(lengths: &[usize], weights: &[f64]) -> Result<Vec<MixedPart>> {
    if weights.len() != lengths.len() {
        let reason = format!(
            "there are {} weights for {} datasets",
            weights.len(),
            lengths.len()
        );
        return Err(Error::invalid(reason));
    }
    let total: f64 = weights.iter().sum();
    if weights.iter().any(|&weight| weight < 0.0) || !total.is_normal() {
        return Err(Error::invalid(
            "weights must be finite and not negative, and not all zero",
        ));
    }
    let mut parts = Vec::with_capacity(lengths.len());
    let mut start = 0;
    let mut weight_so_far = 0.0;
    for (nth, (&len, &weight)) in lengths.iter().zip(weights).enumerate() {
        if len == 0 && weight > 0.0 {
            let reason = format!("dataset {nth} is empty: leave it out, or give it the weight 0");
            return Err(Error::invalid(reason));
        }
        weight_so_far += weight;
        parts.push(MixedPart {
            start,
            len,
            share_so_far: weight_so_far / total,
        });
        start += len;
    }
    Ok(parts)
}

struct Mixture {
    parts: Vec<MixedPart>,
    order_place: u64,
    repeat_place: u64,
}

impl Mixture {
    /// Finds an epoch's element.
    ///
    /// The epoch is a row of slots, of which each part has a stretch that is as long as its share.
    /// A permutation of the slots mixes the parts.
    fn pick<T: Send + 'static>(
        &self,
        whole: &Lookup<T>,
        request: Request,
        index: usize,
    ) -> Element<T> {
        let key = request.order_key(self.order_place);
        let slot = permute(index, whole.len, key);

        // The stretches' ends are rounded at random, so that a share of less than one slot still
        // gets its turn in some epochs.
        let rounding = Rng::new(key).unit();
        let end_of = |part: &MixedPart| (part.share_so_far * whole.len as f64 + rounding) as usize;
        let nth = self.parts.partition_point(|part| end_of(part) <= slot);
        let within_stretch = slot - self.parts[..nth].last().map_or(0, end_of);

        // A stretch goes through its part in rounds, each in an order of its own.
        let part = &self.parts[nth];
        let round = (within_stretch / part.len) as u64;
        let round_key = random::mix([key, nth as u64, round]);
        let within_part = permute(within_stretch % part.len, part.len, round_key);
        whole.get(
            request.repetition(self.repeat_place, round),
            part.start + within_part,
        )
    }
}
