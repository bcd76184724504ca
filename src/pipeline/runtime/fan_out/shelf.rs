//! Where a fan-out's ranges are, between the workers and the consumer.

use std::collections::BTreeMap;
use std::sync::{Arc, Mutex};

use crate::error::Result;
use crate::pipeline::runtime::{Lease, lock};

/// Consecutive jobs, or their results.
pub(super) struct Range<T> {
    /// The number of the first.
    pub first: usize,
    pub jobs: Vec<T>,
    /// Present if nothing follows them: the end of the input, or an error that ends the pass.
    pub ending: Option<Result<()>>,
}

/// The results so far of a range that is running.
pub(super) type Done<T> = Arc<Mutex<Range<T>>>;

pub(super) struct Shelf<T> {
    /// The number of the first result that the consumer has not taken.
    pub wanted: usize,
    pub finished_bytes: usize,
    finished: BTreeMap<usize, (Range<T>, Option<Lease>)>,
    running: Vec<Done<T>>,
    /// What was left of ranges that overran.
    returned: BTreeMap<usize, Range<T>>,
}

impl<T> Range<T> {
    /// Takes its jobs, and stays as the empty range after them.
    fn take(&mut self) -> Self {
        let taken = Self { first: self.first, jobs: std::mem::take(&mut self.jobs), ending: None };
        self.first += taken.jobs.len();
        taken
    }
}

impl<T> Shelf<T> {
    pub fn new() -> Self {
        Self {
            wanted: 0,
            finished_bytes: 0,
            finished: BTreeMap::new(),
            running: Vec::new(),
            returned: BTreeMap::new(),
        }
    }

    pub fn start(&mut self, range: &Range<T>) -> Done<T> {
        let done = Range { first: range.first, jobs: Vec::with_capacity(range.jobs.len()), ending: None };
        self.running.push_mut(Arc::new(Mutex::new(done))).clone()
    }

    /// Shelves a range's results, and the jobs that were left. Returns whether the consumer wants them next.
    pub fn finish(
        &mut self,
        done: &Done<T>,
        lease: Lease,
        left: Vec<T>,
        mut ending: Option<Result<()>>,
    ) -> bool {
        self.running.retain(|running| !Arc::ptr_eq(running, done));
        let results = lock(done).take();
        let (first, next) = (results.first, results.first + results.jobs.len());
        if !left.is_empty() {
            self.returned.insert(next, Range { first: next, jobs: left, ending: ending.take() });
        }
        if !results.jobs.is_empty() || ending.is_some() {
            self.finished_bytes += lease.bytes();
            self.finished.insert(first, (Range { ending, ..results }, Some(lease)));
        }
        first == self.wanted
    }

    /// Shelves what the wanted range has done so far, since a later job of it may be stuck.
    pub fn finish_early(&mut self) {
        for running in &self.running {
            let mut done = lock(running);
            if done.first == self.wanted && !done.jobs.is_empty() {
                self.finished.insert(self.wanted, (done.take(), None));
            }
        }
    }

    pub fn take_wanted(&mut self) -> Option<Range<T>> {
        let (range, lease) = self.finished.remove(&self.wanted)?;
        self.wanted += range.jobs.len();
        self.finished_bytes -= lease.map_or(0, |lease| lease.bytes());
        Some(range)
    }

    pub fn first_returned(&self) -> Option<usize> {
        self.returned.keys().next().copied()
    }

    /// The earliest jobs that were returned, up to `most` of them.
    pub fn take_returned(&mut self, most: usize) -> Option<Range<T>> {
        let (first, mut range) = self.returned.pop_first()?;
        if range.jobs.len() > most {
            let rest =
                Range { first: first + most, jobs: range.jobs.split_off(most), ending: range.ending.take() };
            self.returned.insert(rest.first, rest);
        }
        Some(range)
    }
}
