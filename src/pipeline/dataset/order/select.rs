//! The `select` stage.

use std::collections::HashMap;
use std::sync::Arc;

use crate::error::Error;
use crate::pipeline::dataset::{Dataset, Lookup};

/// An index, and how often it was selected before.
#[derive(Clone, Copy)]
struct Selected {
    index: usize,
    repetition: u64,
}

impl<T: Send + 'static> Dataset<T> {
    /// The elements at `indices`, in that order. An index may be repeated, and each repeat gets
    /// its own draws.
    ///
    /// After a shuffle, leaving out the first element is refused as [`skip`](Self::skip) is.
    pub fn select(&self, indices: impl IntoIterator<Item = usize>) -> Self {
        let indices: Vec<usize> = indices.into_iter().collect();
        let arguments = indices.iter().map(|&index| index as u64);
        let mut outline = self
            .outline
            .with_arrangement("select", arguments)
            .tied_to_world();
        let Some(whole) = &self.lookup else {
            return Self::refused(
                outline,
                self.outline.needs_random_access("use skip, take or filter"),
            );
        };
        if let Some(index) = indices.iter().find(|&&index| index >= whole.len) {
            let reason = format!("index {index} is out of range for {} elements", whole.len);
            return Self::refused(outline, Error::invalid(reason));
        }
        if !indices.is_empty() && !indices.contains(&0) {
            outline = outline.leaving_out_the_start();
        }
        if !indices.is_sorted() {
            outline.facts.sorted_by_class = None;
        }

        let selected = count_repetitions(indices);
        let mut place = 0;
        if selected.iter().any(|one| one.repetition > 0) {
            // Each repeat would be looked up in a shuffle of its own, and so be another element.
            outline = outline.require(
                !self.outline.reorders(),
                "to repeat an index, select before the shuffle",
            );
            place = outline.take_repeat();
        }
        self.reindexed(outline, move |whole| {
            let selected = selected.clone();
            Lookup::new(selected.len(), move |request, at| {
                let Selected { index, repetition } = selected[at];
                whole.get(request.repetition(place, repetition), index)
            })
        })
    }
}

fn count_repetitions(indices: Vec<usize>) -> Arc<[Selected]> {
    let mut times_seen = HashMap::new();
    let mut selected = Vec::with_capacity(indices.len());
    for index in indices {
        let times = times_seen.entry(index).or_insert(0);
        selected.push(Selected {
            index,
            repetition: *times,
        });
        *times += 1;
    }
    selected.into()
}
