use std::collections::HashMap;

use super::{Dataset, Lookup};
use crate::error::Error;

impl<T: Send + 'static> Dataset<T> {
    /// The elements at `indices`, in that order. An index may be repeated, and each repeat gets
    /// its own draws.
    ///
    /// After a shuffle, leaving out the first element is refused as [`skip`](Self::skip) is.
    pub fn select(&self, indices: impl IntoIterator<Item = usize>) -> Self {
        let indices: Vec<usize> = indices.into_iter().collect();
        let mut outline = self
            .outline
            .with_arrangement("select", indices.iter().map(|&index| index as u64))
            .tied_to_world();
        let Some(whole) = self.lookup.clone() else {
            return Self::refused(outline, self.outline.needs_random_access("use skip, take or filter"));
        };
        if let Some(index) = indices.iter().find(|&&index| index >= whole.len) {
            let reason = format!("index {index} is out of range for {} elements", whole.len);
            return Self::refused(outline, Error::invalid(reason));
        }
        if !indices.is_empty() && !indices.contains(&0) {
            outline = outline.doubting_a_shuffled_split();
        }
        outline.sorted_by_class = outline.sorted_by_class.filter(|_| indices.is_sorted());
        let mut times_seen = HashMap::new();
        let mut nth = |index| *times_seen.entry(index).and_modify(|times| *times += 1).or_insert(0u64);
        let picks: Vec<_> = indices.into_iter().map(|index| (index, nth(index))).collect();
        let repeats = picks.iter().any(|&(_, nth)| nth > 0);
        // Each repeat would be looked up in a shuffle of its own, and so be another element.
        outline = outline
            .require(!(repeats && self.outline.reorders), "to repeat an index, select before the shuffle");
        let place = if repeats { outline.take_repeat() } else { 0 };
        let lookup = Lookup::new(picks.len(), move |request, at| {
            let (index, nth) = picks[at];
            whole.get(request.repetition(place, nth), index)
        });
        Self::indexed(outline, lookup)
    }
}
