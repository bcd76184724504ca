//! Where a fan-out's ranges are, between the workers and the consumer.

use std::collections::BTreeMap;
use std::sync::{Arc, Mutex};

use crate::error::Result;
use crate::pipeline::runtime::{Lease, lock};

/// Consecutive jobs, or their results.
pub(super) struct JobRange<T> {
    /// The number of the first.
    pub first: usize,
    pub jobs: Vec<T>,
    /// Present if nothing follows them: the end of the input, or an error that ends the pass.
    pub ending: Option<Result<()>>,
}

impl<T> JobRange<T> {
    /// Takes its jobs, and stays as the empty range after them.
    fn take(&mut self) -> Self {
        let taken = Self {
            first: self.first,
            jobs: std::mem::take(&mut self.jobs),
            ending: None,
        };
        self.first += taken.jobs.len();
        taken
    }
}

/// The results so far of a range that a worker is running.
pub(super) type RunningRange<T> = Arc<Mutex<JobRange<T>>>;

struct FinishedRange<T> {
    results: JobRange<T>,
    /// `None` for results that were taken from a running range, whose worker still has the lease.
    lease: Option<Lease>,
}

/// Puts ranges that finish in any order back in theirs. The maps' keys are the ranges' `first`.
pub(super) struct RangeBuffer<T> {
    /// The number of the first result that the consumer has not taken.
    pub wanted: usize,
    pub finished_bytes: usize,
    finished: BTreeMap<usize, FinishedRange<T>>,
    running: Vec<RunningRange<T>>,
    /// What was left of ranges that overran.
    returned: BTreeMap<usize, JobRange<T>>,
}

impl<T> RangeBuffer<T> {
    pub fn new() -> Self {
        Self {
            wanted: 0,
            finished_bytes: 0,
            finished: BTreeMap::new(),
            running: Vec::new(),
            returned: BTreeMap::new(),
        }
    }

    /// Returns the place for a range's results.
    pub fn start(&mut self, range: &JobRange<T>) -> RunningRange<T> {
        let results = JobRange {
            first: range.first,
            jobs: Vec::with_capacity(range.jobs.len()),
            ending: None,
        };
        self.running.push_mut(Arc::new(Mutex::new(results))).clone()
    }

    /// Takes a range's results, and the jobs that were `left` undone. Returns whether the consumer
    /// wants those results next.
    pub fn finish(
        &mut self,
        done: &RunningRange<T>,
        lease: Lease,
        left: Vec<T>,
        ending: Option<Result<()>>,
    ) -> bool {
        self.running.retain(|running| !Arc::ptr_eq(running, done));
        let mut results = lock(done).take();
        let first = results.first;
        if left.is_empty() {
            results.ending = ending;
        } else {
            let next = first + results.jobs.len();
            self.returned.insert(
                next,
                JobRange {
                    first: next,
                    jobs: left,
                    ending,
                },
            );
        }
        if !results.jobs.is_empty() || results.ending.is_some() {
            self.finished_bytes += lease.bytes();
            self.finished.insert(
                first,
                FinishedRange {
                    results,
                    lease: Some(lease),
                },
            );
        }
        first == self.wanted
    }

    /// Takes what the wanted range has done so far, since a later job of it may be stuck.
    pub fn finish_early(&mut self) {
        for running in &self.running {
            let mut done = lock(running);
            if done.first == self.wanted && !done.jobs.is_empty() {
                self.finished.insert(
                    self.wanted,
                    FinishedRange {
                        results: done.take(),
                        lease: None,
                    },
                );
            }
        }
    }

    pub fn take_wanted(&mut self) -> Option<JobRange<T>> {
        let FinishedRange { results, lease } = self.finished.remove(&self.wanted)?;
        self.wanted += results.jobs.len();
        self.finished_bytes -= lease.map_or(0, |lease| lease.bytes());
        Some(results)
    }

    pub fn first_returned(&self) -> Option<usize> {
        self.returned.keys().next().copied()
    }

    /// Takes the earliest jobs that were returned, up to `most` of them.
    pub fn take_returned(&mut self, most: usize) -> Option<JobRange<T>> {
        let (first, mut range) = self.returned.pop_first()?;
        if range.jobs.len() > most {
            let rest = JobRange {
                first: first + most,
                jobs: range.jobs.split_off(most),
                ending: range.ending.take(),
            };
            self.returned.insert(rest.first, rest);
        }
        Some(range)
    }
}
