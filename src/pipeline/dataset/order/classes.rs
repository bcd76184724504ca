//! Giving elements their classes, and telling whether they are sorted by them.

use std::collections::HashSet;
use std::sync::Arc;

use crate::error::Error;
use crate::pipeline::dataset::{Dataset, Lookup, Tag};

/// How many pairs of neighbours show whether elements are sorted by class.
const PAIRS_COMPARED: usize = 512;

impl<T: Send + 'static> Dataset<T> {
    /// Gives each element a class, for stratified splits and balanced sampling. An
    /// [`ImageFolder`](crate::ImageFolder) and a [`Source`](crate::Source) supply their own, which
    /// `map_label` drops. It keeps those given here.
    pub fn assign_classes(&self, classes: Vec<usize>) -> Self {
        let arguments = classes.iter().map(|&class| class as u64);
        let outline = self.outline.with_arrangement("assign_classes", arguments);
        let Some(whole) = &self.lookup else {
            let on_a_stream = "leave it out, since a stream has no use for classes";
            return Self::refused(outline, self.outline.needs_random_access(on_a_stream));
        };
        let mut outline = outline.tied_to_world().require(
            !self.outline.reorders(),
            "call it before the shuffle or sampling",
        );
        if classes.len() != whole.len {
            let reason = format!(
                "there are {} classes for {} elements",
                classes.len(),
                whole.len
            );
            return Self::refused(outline, Error::invalid(reason));
        }
        let facts = &mut outline.facts;
        facts.in_tags.labels = false;
        facts.classes.are_assigned = true;
        facts.classes.are_outdated = false;
        facts.sorted_by_class = sorted_by_class(classes.len(), |index| Some(classes[index]));

        let classes = Arc::new(classes);
        self.reindexed(outline, move |whole| {
            let classes = classes.clone();
            Lookup::new(whole.len, move |request, index| {
                whole.get(request, index).retagged(|tag| Tag {
                    class: Some(classes[index]),
                    ..tag
                })
            })
        })
    }
}

/// Returns `len` if the elements look sorted by class: there are several classes, neighbours mostly
/// share one, and none comes back once it has ended.
pub(crate) fn sorted_by_class(
    len: usize,
    class_of: impl Fn(usize) -> Option<usize>,
) -> Option<usize> {
    let mut begun = HashSet::new();
    let mut current = None;
    let mut looked_at = 0;
    let spacing = len.div_ceil(PAIRS_COMPARED).max(2);
    for second in (1..len).step_by(spacing) {
        for index in [second - 1, second] {
            let class = class_of(index)?;
            if current != Some(class) && begun.contains(&class) {
                return None;
            }
            begun.insert(class);
            current = Some(class);
            looked_at += 1;
        }
    }
    // Where nearly every element has a class of its own, their order does no harm.
    let is_sorted = (2..=looked_at * 3 / 4).contains(&begun.len());
    is_sorted.then_some(len)
}
