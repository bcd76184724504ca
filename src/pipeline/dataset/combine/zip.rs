//! The `zip` stage.

use std::collections::HashSet;

use crate::pipeline::dataset::{
    Cursor, Dataset, Element, Lookup, Mark, Outline, Tag, Unsharded, Value,
};
use crate::pipeline::random::mix;

const NOT_ALIGNED: &str = "each side shuffles by itself, even with one shuffle or one seed, so \
    the pairs are not aligned: shuffle after zip, or for several views of a sample use \
    augment_views_on";

impl<T: Send + 'static> Dataset<T> {
    /// Pairs these elements with those of `other`, until either ends. A pair with a bad sample in
    /// it is one bad sample, so the rest stay aligned.
    ///
    /// The two sides draw and shuffle independently: to keep pairs together, shuffle after `zip`.
    /// Unless it is [`intended`](Self::intended), it is refused if both come from one shuffle, or
    /// are of one length and either is shuffled.
    pub fn zip<U: Send + 'static>(&self, other: &Dataset<U>) -> Dataset<(T, U)> {
        let (outline, salt) = self.outline.with_second_input("zip", &other.outline);
        let mut outline = outline.with_grouped_elements();
        if shuffles_may_part_pairs(&self.outline, &other.outline) {
            outline = outline.refuse_unless_intended(NOT_ALIGNED);
        }
        outline.len = self
            .len()
            .zip(other.len())
            .map(|(ours, theirs)| ours.min(theirs));
        outline.is_endless = self.outline.is_endless && other.outline.is_endless;
        let salt = mix([salt, other.outline.seed()]);

        let left = self.clone();
        let right = other.clone();
        let stream = Dataset::stream(outline, move |pass, mut from| {
            let mut right = right.open(&pass.rekeyed(pass.request.branch(salt)), from.pop_all())?;
            let mut left = left.open(&pass.rekeyed(pass.request), from)?;
            Ok(Cursor::new(move || {
                let Some(left) = left.next()? else {
                    return Ok(None);
                };
                Ok(right.next()?.map(|right| pair(left, right)))
            }))
        });
        let lookup = match (&self.lookup, &other.lookup) {
            (Some(left), Some(right)) => Some(paired_lookup(left, right, salt)),
            _ => None,
        };
        let weigh_left = self.weigh.clone();
        let weigh_right = other.weigh.clone();
        stream
            .with_lookup(lookup)
            .with_unsharded(pairs_of_all_ranks(self, other, salt))
            .weighed_by(move |(left, right)| weigh_left(left).saturating_add(weigh_right(right)))
    }
}

fn shuffles_may_part_pairs(left: &Outline, right: &Outline) -> bool {
    let shuffles_of = |side: &Outline| -> HashSet<u64> {
        side.stages()
            .filter(|record| record.shuffles)
            .map(|record| record.stage.id)
            .collect()
    };
    if !shuffles_of(left).is_disjoint(&shuffles_of(right)) {
        return true;
    }
    // Sides of different lengths, such as labelled and unlabelled samples, were never pairs.
    let have_one_length = left.len.is_some() && left.len == right.len;
    have_one_length && (left.shuffles() || right.shuffles())
}

fn paired_lookup<T: Send + 'static, U: Send + 'static>(
    left: &Lookup<T>,
    right: &Lookup<U>,
    salt: u64,
) -> Lookup<(T, U)> {
    let left = left.clone();
    let right = right.clone();
    Lookup::new(left.len.min(right.len), move |request, index| {
        pair(
            left.get(request, index),
            right.get(request.branch(salt), index),
        )
    })
}

fn pairs_of_all_ranks<T: Send + 'static, U: Send + 'static>(
    left: &Dataset<T>,
    right: &Dataset<U>,
    salt: u64,
) -> Option<Unsharded<(T, U)>> {
    let left = left.unsharded.as_ref()?;
    let right = right.unsharded.as_ref()?;
    // Unless both sides were divided alike, only this rank's elements are known to belong together.
    if left.world != right.world || left.lookup.len != right.lookup.len {
        return None;
    }
    Some(Unsharded {
        lookup: paired_lookup(&left.lookup, &right.lookup, salt),
        world: left.world,
    })
}

fn pair<T: Send + 'static, U: Send + 'static>(
    mut left: Element<T>,
    right: Element<U>,
) -> Element<(T, U)> {
    let class = left.tag.class.or(right.tag.class);
    let mark = if left.tag.mark == Mark::Original {
        right.tag.mark
    } else {
        left.tag.mark
    };
    let identity = left.tag.identity.take();
    let tag = Tag {
        class,
        mark,
        identity,
        ..Tag::joining(&[left.tag, right.tag])
    };
    let mut position = left.position;
    position.push_all(&right.position);
    let value = Value::deferred(|run| {
        // An error that ends the pass goes before a bad sample, on whichever side it is.
        let left = left.value.outcome(run)?;
        let right = right.value.outcome(run)?;
        Ok((left?, right?))
    });
    Element {
        tag,
        position,
        value,
    }
}
