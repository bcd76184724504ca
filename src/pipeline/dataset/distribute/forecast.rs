//! The positions that a pass will have if no sample is bad, found without computing any value.
//!
//! A sample that is replaced moves no other, and changes only a *tally*: the counter in which
//! `replace_errors` keeps how many it has met. So a forecast says which counters are tallies.
//! Workers count from zero, and the consumer adds what the earlier tasks have met.

use std::sync::atomic::{AtomicUsize, Ordering::Relaxed};
use std::sync::{Arc, Mutex};

use crate::error::{Error, Result};
use crate::pipeline::dataset::{Cursor, Dataset, Pass, Position, Request, Value};
use crate::pipeline::runtime::lock;

/// Counts the elements that a pass reads from the stages that have random access.
pub(crate) struct ReadCount {
    count: AtomicUsize,
    limit: usize,
}

impl ReadCount {
    pub(super) fn up_to(limit: usize) -> Arc<Self> {
        Arc::new(Self {
            count: AtomicUsize::new(0),
            limit,
        })
    }

    /// Counts a read. Past the limit it fails, since ending the input would cut a batch short.
    pub fn add(&self) -> Result<()> {
        if self.count.fetch_add(1, Relaxed) < self.limit {
            return Ok(());
        }
        Err(Error::invalid("the task has read all its samples"))
    }

    pub(super) fn is_past_limit(&self) -> bool {
        self.count.load(Relaxed) > self.limit
    }
}

/// The limit of each tally that a forecast has opened. A `repeat` opens a new one for each round.
#[derive(Default)]
pub(crate) struct Tallies(Mutex<Vec<usize>>);

impl Tallies {
    /// Returns what the stage pushes in the place of its count. Those numbers go down from the
    /// largest, which no real counter comes near.
    pub fn open(&self, limit: usize) -> usize {
        let mut limits = lock(&self.0);
        limits.push(limit);
        usize::MAX - (limits.len() - 1)
    }

    /// Returns the tally that a counter stands for, if any.
    fn find(&self, slot: usize, counter: usize) -> Option<Tally> {
        let id = usize::MAX - counter;
        let limit = *lock(&self.0).get(id)?;
        Some(Tally { id, slot, limit })
    }
}

#[derive(Clone, Copy)]
struct Tally {
    id: usize,
    /// Which of the position's counters it is.
    slot: usize,
    limit: usize,
}

/// The bad samples that were met before a task, as each tally's id and count. None is zero.
pub(super) type EarlierCounts = Vec<(usize, usize)>;

/// A position whose tallies are zero.
#[derive(Clone)]
pub(super) struct Expected {
    pub position: Position,
    tallies: Vec<Tally>,
}

impl Expected {
    /// A position that is known, tallies and all.
    pub fn exactly(position: Position) -> Self {
        Self {
            position,
            tallies: Vec::new(),
        }
    }

    /// Returns the tallies of `actual`, or `None` if it differs from this in any other counter.
    pub fn counts_in(&self, actual: &Position) -> Option<EarlierCounts> {
        let mut counters = Vec::from(actual.clone());
        let mut counts = Vec::new();
        for tally in &self.tallies {
            let count = std::mem::take(counters.get_mut(tally.slot)?);
            if count > 0 {
                counts.push((tally.id, count));
            }
        }
        (Position::from(counters) == self.position).then_some(counts)
    }

    /// Adds the `earlier` counts to a position of a worker that has counted from zero.
    ///
    /// It is `None` unless that is sure to be what one pass would have come to.
    pub fn corrected(&self, actual: &Position, earlier: &EarlierCounts) -> Option<Position> {
        self.counts_in(actual)?;
        let mut counters = Vec::from(actual.clone());
        for &(id, count) in earlier {
            // A tally that has ended meanwhile may have passed its limit unseen.
            let tally = self.tallies.iter().find(|tally| tally.id == id)?;
            let sum = counters[tally.slot].saturating_add(count);
            if sum > tally.limit {
                return None;
            }
            counters[tally.slot] = sum;
        }
        Some(counters.into())
    }
}

/// What is expected of one task.
pub(super) struct Stretch {
    pub start: Expected,
    /// The position after each element.
    pub steps: Vec<Expected>,
    /// How many samples those elements are made of.
    pub reads: usize,
    /// Whether nothing follows them.
    pub is_last: bool,
}

pub(super) struct Forecast<T> {
    cursor: Cursor<T>,
    tallies: Arc<Tallies>,
    reads: Arc<ReadCount>,
    reached: Expected,
}

impl<T: Send + 'static> Forecast<T> {
    pub fn open(input: &Dataset<T>, pass: &Pass, from: &Position) -> Self {
        let tallies = Arc::<Tallies>::default();
        let reads = ReadCount::up_to(usize::MAX);
        let pass = Pass {
            // A stamp costs a look at the file, which may be on a server.
            request: Request {
                wants_stamps: false,
                skips_caches: true,
                ..pass.request
            },
            forecast: Some(tallies.clone()),
            reads: Some(reads.clone()),
            ..pass.clone()
        };
        // An error only ends the forecast. A worker then meets it, in its turn.
        let opened = input.open(&pass, from.clone());
        Self {
            cursor: opened.unwrap_or_else(|_| Cursor::empty()),
            tallies,
            reads,
            reached: Expected::exactly(from.clone()),
        }
    }

    /// Goes on by `count` elements, or to the end.
    pub fn advance(&mut self, count: usize) -> Stretch {
        let start = self.reached.clone();
        let reads_before = self.reads.count.load(Relaxed);
        let mut steps = Vec::new();
        while steps.len() < count {
            let Ok(Some(element)) = self.cursor.next() else {
                break;
            };
            self.reached = self.expected(element.position);
            steps.push(self.reached.clone());
        }
        Stretch {
            start,
            is_last: steps.len() < count,
            steps,
            reads: self.reads.count.load(Relaxed) - reads_before,
        }
    }

    fn expected(&self, position: Position) -> Expected {
        let mut counters = Vec::from(position);
        let mut tallies = Vec::new();
        for (slot, counter) in counters.iter_mut().enumerate() {
            if let Some(tally) = self.tallies.find(slot, *counter) {
                tallies.push(tally);
                *counter = 0;
            }
        }
        Expected {
            position: counters.into(),
            tallies,
        }
    }
}

impl<T: Send + 'static> Dataset<T> {
    /// Opens, for a forecast, a stage that makes one element of each of these.
    pub(crate) fn open_without_values<U: Send + 'static>(
        &self,
        pass: &Pass,
        from: Position,
    ) -> Result<Cursor<U>> {
        let no_value = |_| Value::deferred(|_| unreachable!("a forecast computes no value"));
        let cursor = self.open(pass, from)?;
        Ok(cursor.map(move |element| Ok(element.with_value(no_value))))
    }
}
