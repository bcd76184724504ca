use std::collections::HashSet;

use super::element::Value;
use super::{Cursor, Dataset, Element, Lookup, Mark, Outline, Tag, Unsharded};
use crate::pipeline::random::mix;

const NOT_ALIGNED: &str = "each side shuffles by itself, even with one shuffle or one seed, so the pairs are not \
    aligned: shuffle after zip, or for several views of an image use augment_views_on";

impl<T: Send + 'static> Dataset<T> {
    /// Pairs these elements with those of `other`, until either ends. A pair with a bad sample in
    /// it is one bad sample, so the rest stay aligned.
    ///
    /// The two sides draw and shuffle independently: to keep pairs together, shuffle after `zip`. Unless it is
    /// [`intended`](Self::intended), it is refused if both come from one shuffle, or are of one length and either is
    /// shuffled.
    pub fn zip<U: Send + 'static>(&self, other: &Dataset<U>) -> Dataset<(T, U)> {
        let (mut outline, salt) = self.outline.join("zip", &other.outline);
        if shuffles_may_part_pairs(&self.outline, &other.outline) {
            outline = outline.doubt(NOT_ALIGNED);
        }
        let salt = mix([salt, other.outline.settings.seed.unwrap_or(0)]);
        let len = self.len().zip(other.len()).map(|(ours, theirs)| ours.min(theirs));
        let is_endless = self.outline.is_endless && other.outline.is_endless;
        let paired = |left: Lookup<T>, right: Lookup<U>| {
            let len = left.len.min(right.len);
            Lookup::new(len, move |request, index| {
                pair(left.get(request, index), right.get(request.branch(salt), index))
            })
        };
        let lookup = self.lookup.clone().zip(other.lookup.clone()).map(|(left, right)| paired(left, right));
        // Unless both sides were dealt alike, only this rank's elements are known to belong together.
        let unsharded = self.unsharded.clone().zip(other.unsharded.clone());
        let unsharded = unsharded
            .filter(|(left, right)| (left.world, left.lookup.len) == (right.world, right.lookup.len))
            .map(|(left, right)| Unsharded { lookup: paired(left.lookup, right.lookup), world: left.world });
        let (left, right) = (self.clone(), other.clone());
        let (weigh_left, weigh_right) = (self.weigh.clone(), other.weigh.clone());
        Dataset::stream(
            Outline { len, is_endless, ..outline.with_grouped_elements() },
            move |pass, mut from| {
                let mut right = right.open(&pass.rekeyed(pass.request.branch(salt)), from.pop_all())?;
                let mut left = left.open(&pass.rekeyed(pass.request), from)?;
                Ok(Cursor::new(move || {
                    let Some(left) = left.next()? else { return Ok(None) };
                    Ok(right.next()?.map(|right| pair(left, right)))
                }))
            },
        )
        .with_lookup(lookup)
        .with_unsharded(unsharded)
        .weighed_by(move |(left, right)| weigh_left(left).saturating_add(weigh_right(right)))
    }
}

/// Shuffled sides of different lengths, such as labelled and unlabelled images, were never pairs.
fn shuffles_may_part_pairs(left: &Outline, right: &Outline) -> bool {
    let left_shuffles: HashSet<_> = left.shuffles.iter().collect();
    let share_a_shuffle = right.shuffles.iter().any(|shuffle| left_shuffles.contains(shuffle));
    let either_shuffles = left.places.orders > 0 || right.places.orders > 0;
    share_a_shuffle || (either_shuffles && left.len.is_some() && left.len == right.len)
}

fn pair<T: Send + 'static, U: Send + 'static>(left: Element<T>, right: Element<U>) -> Element<(T, U)> {
    let class = left.tag.class.or(right.tag.class);
    let mark = if left.tag.mark == Mark::Original { right.tag.mark } else { left.tag.mark };
    let origin = left.tag.origin;
    let mut position = left.position;
    position.push_all(&right.position);
    let value = Value::deferred(|run| {
        let (left, right) = (left.value.outcome(run)?, right.value.outcome(run)?);
        Ok((left?, right?))
    });
    Element { tag: Tag { class, mark, origin, ..Tag::joining(&[left.tag, right.tag]) }, position, value }
}
