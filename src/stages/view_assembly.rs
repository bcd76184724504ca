//! One batch's views, on either device: each has an assembly of its own, and a sample visits them all in turn.

use std::mem::take;
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering::Relaxed};
use std::time::Duration;

use super::augmenter::{Augmenter, Planned};
use super::rows::RowByRow;
use super::shared_read::SharedRead;
use crate::error::Result;
use crate::pipeline::dataset::{Assembly, Pass, Request, Tag};
use crate::pipeline::random::Key;
use crate::pipeline::runtime::Run;
use crate::sample::Sample;

pub(super) struct Views<A> {
    views: Vec<View<A>>,
    run: Arc<Run>,
    request: Request,
}

struct View<A> {
    augmenter: Arc<Augmenter>,
    assembly: A,
    /// Recipes mix different numbers of times, so some need more revisions than others.
    is_finished: AtomicBool,
}

impl<A> Views<A> {
    pub fn new(pass: &Pass, views: impl Iterator<Item = (Arc<Augmenter>, A)>) -> Self {
        let view = |(augmenter, assembly)| View { augmenter, assembly, is_finished: AtomicBool::new(false) };
        Self { views: views.map(view).collect(), run: pass.run.clone(), request: pass.request }
    }
}

impl<A: RowByRow<Label: Clone>> Assembly for Views<A> {
    type Member = Sample<A::Label>;
    /// For each view.
    type Rows = Vec<A::Rows>;
    type Output = Vec<A::Output>;

    fn make(&self, first: usize, keys: &[Key], samples: Vec<Self::Member>) -> Result<Self::Rows> {
        let mut ranges: Vec<_> =
            self.views.iter().map(|view| view.assembly.begin(first, keys.len())).collect();
        for (&key, sample) in keys.iter().zip(samples) {
            let plan = |view: &View<A>| view.augmenter.plan(self.request, key, sample.clone());
            let plans = self.views.iter().map(plan).collect::<Result<Vec<_>>>()?;
            let mut shared = SharedRead::of(plans.iter().map(|(_, planned)| planned));
            for ((view, range), (row, planned)) in self.views.iter().zip(&mut ranges).zip(plans) {
                let pull = |planned: Planned| match &mut shared {
                    Some(shared) => shared.pull(&self.run, planned),
                    None => planned.pull(&self.run),
                };
                view.assembly.add(range, row, planned, pull)?;
            }
        }
        self.views.iter().zip(ranges).map(|(view, range)| view.assembly.end(range)).collect()
    }

    fn weigh(rows: &Self::Rows) -> usize {
        rows.iter().map(A::weigh).sum()
    }

    fn review(&self, ranges: &mut [Self::Rows]) -> Result<bool> {
        let mut by_view = transposed(ranges.iter_mut().map(take), self.views.len());
        for (view, ranges) in self.views.iter().zip(&mut by_view) {
            if !view.is_finished.load(Relaxed) {
                view.is_finished.store(!view.assembly.review(ranges)?, Relaxed);
            }
        }
        let by_range = transposed(by_view, ranges.len());
        for (range, rows) in ranges.iter_mut().zip(by_range) {
            *range = rows;
        }
        Ok(self.views.iter().any(|view| !view.is_finished.load(Relaxed)))
    }

    fn revise(&self, range: &mut Self::Rows) -> Result<()> {
        for (view, rows) in self.views.iter().zip(range) {
            if !view.is_finished.load(Relaxed) {
                view.assembly.revise(rows)?;
            }
        }
        Ok(())
    }

    fn deliver(&self, tag: &Tag, ranges: Vec<Self::Rows>, waited: Duration) -> Result<Self::Output> {
        let by_view = transposed(ranges, self.views.len());
        self.views
            .iter()
            .zip(by_view)
            .map(|(view, ranges)| view.assembly.deliver(tag, ranges, waited))
            .collect()
    }
}

fn transposed<T>(lines: impl IntoIterator<Item = Vec<T>>, width: usize) -> Vec<Vec<T>> {
    let mut columns: Vec<_> = (0..width).map(|_| Vec::new()).collect();
    for line in lines {
        for (column, item) in columns.iter_mut().zip(line) {
            column.push(item);
        }
    }
    columns
}
