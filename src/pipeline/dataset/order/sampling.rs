//! Drawing elements with replacement.

use std::sync::Arc;

use crate::error::{Error, Result};
use crate::pipeline::dataset::outline::{OUTDATED_CLASSES, needs_classes};
use crate::pipeline::dataset::split::assignment::{self, UnitMember};
use crate::pipeline::dataset::{Dataset, Lookup, Outline, Request};
use crate::pipeline::random::{Rng, mix};

/// Draws the index of an element.
type DrawIndex = Arc<dyn Fn(&mut Rng) -> usize + Send + Sync>;

impl<T: Send + 'static> Dataset<T> {
    /// Draws `count` elements an epoch, with replacement, each in proportion to its weight.
    /// Every draw of a sample is augmented differently.
    pub fn sample_weighted(&self, weights: &[f64], count: usize) -> Self {
        let arguments = weights
            .iter()
            .map(|weight| weight.to_bits())
            .chain([count as u64]);
        let outline = self.outline.with_arrangement("sample_weighted", arguments);
        self.sampled(outline, count, |whole| by_weight(weights, whole.len))
    }

    /// Draws `count` elements an epoch, with replacement, so that all classes are equally likely.
    ///
    /// After `map_label` it needs [`assign_classes`](Self::assign_classes).
    pub fn sample_balanced(&self, count: usize) -> Self {
        let mut outline = self
            .outline
            .with_arrangement("sample_balanced", [count as u64]);
        if outline.facts.classes.are_outdated {
            outline = outline.refuse_unless_intended(OUTDATED_CLASSES);
        }
        self.sampled(outline, count, by_class)
    }

    fn sampled(
        &self,
        outline: Outline,
        count: usize,
        prepare: impl FnOnce(&Lookup<T>) -> Result<DrawIndex>,
    ) -> Self {
        let Some(whole) = &self.lookup else {
            let reason = self
                .outline
                .needs_random_access("drop some elements with filter");
            return Self::refused(outline, reason);
        };
        let cure = "it gives a random order itself: remove the shuffle or sampling before it";
        let mut outline = outline
            .require(!self.outline.reorders(), cure)
            .tied_to_world();
        let order_place = outline.take_order();
        let repeat_place = outline.take_repeat();
        let draw_index = match prepare(whole) {
            Ok(draw_index) => draw_index,
            Err(reason) => return Self::refused(outline, reason),
        };
        self.reindexed(outline, move |whole| {
            let draw_index = draw_index.clone();
            Lookup::new(count, move |request, nth| {
                let mut rng = Rng::new(mix([request.order_key(order_place), nth as u64]));
                whole.get(
                    request.repetition(repeat_place, nth as u64),
                    draw_index(&mut rng),
                )
            })
        })
    }
}

fn by_weight(weights: &[f64], len: usize) -> Result<DrawIndex> {
    if weights.len() != len {
        return Err(Error::invalid(format!(
            "there are {} weights for {len} elements",
            weights.len()
        )));
    }
    let mut total = 0.0;
    let mut ends = Vec::with_capacity(len);
    for weight in weights {
        total += weight;
        ends.push(total);
    }
    if weights.iter().any(|&weight| weight < 0.0) || !total.is_normal() {
        return Err(Error::invalid(
            "weights must be finite and not negative, and not all zero",
        ));
    }
    Ok(Arc::new(move |rng| {
        let point = rng.unit() * total;
        // The product can round up to `total`. That is the last element that has any weight.
        ends.partition_point(|&end| end <= point && end < total)
    }))
}

fn by_class<T: Send + 'static>(whole: &Lookup<T>) -> Result<DrawIndex> {
    let member = |index| {
        let tag = whole.get(Request::default(), index).tag;
        UnitMember {
            index,
            unit: tag.key.id,
            class: tag.class,
        }
    };
    let classes = assignment::by_class((0..whole.len).map(member).collect());
    if classes.is_empty() {
        return Err(Error::invalid("there are no elements to draw"));
    }
    if classes.contains_key(&None) {
        return Err(needs_classes());
    }
    let classes: Vec<_> = classes.into_values().collect();
    Ok(Arc::new(move |rng| {
        let members = &classes[rng.below(classes.len())];
        members[rng.below(members.len())]
    }))
}
