//! Drawing elements with replacement.

use super::classes::{needs_classes, outdated_classes};
use super::lots::{self, Member};
use super::{Dataset, Lookup, Outline, Request};
use crate::error::{Error, Result};
use crate::pipeline::random::{Rng, mix};

impl<T: Send + 'static> Dataset<T> {
    /// Draws `count` elements an epoch, with replacement, each in proportion to its weight.
    /// Every draw of a sample is augmented differently.
    pub fn sample_weighted(&self, weights: &[f64], count: usize) -> Self {
        let arguments = weights.iter().map(|weight| weight.to_bits()).chain([count as u64]);
        self.sampled(self.outline.with_arrangement("sample_weighted", arguments), count, |whole| {
            if weights.len() != whole.len {
                return Err(Error::invalid(format!(
                    "there are {} weights for {} elements",
                    weights.len(),
                    whole.len
                )));
            }
            let mut total = 0.0;
            let running_total = |weight: &f64| {
                total += weight;
                total
            };
            let ends: Vec<f64> = weights.iter().map(running_total).collect();
            if weights.iter().any(|&weight| weight < 0.0) || !total.is_normal() {
                return Err(Error::invalid("weights must be finite and not negative, and not all zero"));
            }
            Ok(move |rng: &mut Rng| {
                let point = rng.unit() * total;
                ends.partition_point(|&end| end <= point && end < total)
            })
        })
    }

    /// Draws `count` elements an epoch, with replacement, so that all classes are equally likely.
    ///
    /// After `map_label` it needs [`assign_classes`](Self::assign_classes).
    pub fn sample_balanced(&self, count: usize) -> Self {
        let mut outline = self.outline.with_arrangement("sample_balanced", [count as u64]);
        if outline.classes.are_outdated {
            outline = outline.doubt(&outdated_classes());
        }
        self.sampled(outline, count, |whole| {
            let member = |index| {
                let tag = whole.get(Request::default(), index).tag;
                Member { index, unit: tag.key.id, class: tag.class }
            };
            let classes = lots::by_class((0..whole.len).map(member).collect());
            if classes.is_empty() {
                return Err(Error::invalid("there are no elements to draw"));
            }
            if classes.contains_key(&None) {
                return Err(needs_classes());
            }
            let classes: Vec<_> = classes.into_values().collect();
            Ok(move |rng: &mut Rng| {
                let members = &classes[rng.below(classes.len())];
                members[rng.below(members.len())]
            })
        })
    }

    /// `prepare` returns the function that draws an index.
    fn sampled<Pick>(
        &self,
        outline: Outline,
        count: usize,
        prepare: impl FnOnce(&Lookup<T>) -> Result<Pick>,
    ) -> Self
    where
        Pick: Fn(&mut Rng) -> usize + Send + Sync + 'static,
    {
        let Some(whole) = self.lookup.clone() else {
            return Self::refused(
                outline,
                self.outline.needs_random_access("drop some elements with filter"),
            );
        };
        let cure = "it gives a random order itself: remove the shuffle or sampling before it";
        let mut outline = outline.require(!self.outline.reorders, cure).tied_to_world();
        let (order, repeat) = (outline.take_order(), outline.take_repeat());
        let pick = match prepare(&whole) {
            Ok(pick) => pick,
            Err(reason) => return Self::refused(outline, reason),
        };
        let lookup = Lookup::new(count, move |request, draw| {
            let index = pick(&mut Rng::new(mix([request.order_key(order), draw as u64])));
            whole.get(request.repetition(repeat, draw as u64), index)
        });
        Self::indexed(outline, lookup)
    }
}
