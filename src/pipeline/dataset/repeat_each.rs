use super::{Dataset, Lookup};
use crate::error::Error;

impl<T: Send + 'static> Dataset<T> {
    /// Gives each element `count` times in a row, with fresh draws each time. It needs random access.
    ///
    /// Between a shuffle and a [`shard`](Self::shard) this is repeated augmentation, as in DeiT and timm:
    /// the copies go to different ranks. Follow it with [`take`](Self::take) to keep the epoch's length.
    ///
    /// ```
    /// let copies = feedline::Dataset::range(0..3).repeat_each(2);
    /// assert!(copies.epoch(0).map(Result::unwrap).eq([0, 0, 1, 1, 2, 2]));
    /// ```
    pub fn repeat_each(&self, count: usize) -> Self {
        let mut outline = self.outline.with_arrangement("repeat_each", [count as u64]).tied_to_world();
        let place = outline.take_repeat();
        outline.adjacent_copies = count;
        let Some(upstream) = &self.lookup else {
            return Self::refused(outline, self.outline.needs_random_access("use flat_map"));
        };
        let copies_of = |once: &Lookup<T>, _| {
            let once = once.clone();
            Some(Lookup::new(once.len.checked_mul(count)?, move |request, index| {
                once.get(request.copy(place, (index % count) as u64), index / count)
            }))
        };
        match copies_of(upstream, 1) {
            Some(copies) => Self::indexed(outline, copies).with_lookup_from(self, copies_of),
            None => Self::refused(outline, Error::invalid(format!("{count} copies are too many to count"))),
        }
    }
}
