//! Runs deferred work on several threads.
//!
//! A parallel stage starts no thread itself. It records a [`Demand`], and the first later stage
//! that needs values has the workers run everything deferred so far. So `decode().shard(..)`
//! decodes one shard, and a sample stays on one core from reading to its last map.

use std::sync::Arc;

use super::outline::{Join, Pace};
use super::settings::MOST_THREADS;
use super::{Cursor, Dataset, Element, Outline, Pass, Position, Value};
use crate::error::Result;
use crate::pipeline::runtime::{Amount, Auto, FanOut, Jobs, Prefetcher, Sizing, Stage, Tuner};

/// The calls at once that stages have asked for.
#[derive(Clone)]
pub(crate) struct Demand {
    /// The stage that the workers are reported under.
    stage: Stage,
    /// The calls that were asked for by number.
    fixed: usize,
    /// Whether any stage left the number to the tuner.
    auto: bool,
    /// Whether the work begins with a request to a server.
    asks_a_server: bool,
    tuner: Arc<Tuner>,
}

impl Join for Demand {
    fn join(&self, later: &Self) -> Self {
        Self {
            fixed: self.fixed + later.fixed,
            auto: self.auto || later.auto,
            asks_a_server: self.asks_a_server || later.asks_a_server,
            ..later.clone()
        }
    }
}

impl Outline {
    /// Asks that the last stage's work be run with this many calls at once.
    pub fn in_parallel(self, calls: Amount) -> Self {
        let mut outline = self.require_calls(calls);
        let demand = Demand {
            stage: outline.stage(),
            fixed: calls.0.unwrap_or(0).min(MOST_THREADS),
            auto: calls.0.is_none(),
            asks_a_server: false,
            tuner: Arc::default(),
        };
        outline.facts.demand = outline.facts.demand.join(&Some(demand));
        outline
    }

    /// Asks that the last stage have enough requests in flight to hide a server's latency.
    pub(super) fn asking_a_server(self) -> Self {
        let mut outline = self.in_parallel(Auto.into());
        if let Some(demand) = &mut outline.facts.demand {
            demand.asks_a_server = true;
        }
        outline
    }

    pub(super) fn require_calls(self, calls: Amount) -> Self {
        let is_valid = calls
            .0
            .is_none_or(|calls| (1..=MOST_THREADS).contains(&calls));
        let rule =
            format!("the number of parallel calls must be from 1 to {MOST_THREADS}, or automatic");
        self.require(is_valid, &rule)
    }

    /// Notes that the last stage reads its input with [`Dataset::open_parallel`]. Reading one of
    /// its elements may then wait for any number of values.
    pub(super) fn with_demand_met(mut self) -> Self {
        let facts = &mut self.facts;
        facts.pace = match facts.demand.take() {
            // The workers read the input, so nothing is tied to the caller's thread any more.
            Some(_) => Pace::MayBlock,
            None => facts.pace.max(Pace::MayBlock),
        };
        self
    }
}

impl<T: Send + 'static> Dataset<T> {
    /// Opens the stage for a consumer that needs every value.
    pub(crate) fn open_parallel(&self, pass: &Pass, from: Position) -> Result<Cursor<T>> {
        let pass = &pass.reading_every_file();
        if self.outline.facts.demand.is_none() || pass.is_forecast() {
            return self.open(pass, from);
        }
        let cursor = self.open(&pass.with_burst(0), from)?;
        Ok(self.run_parallel(pass, cursor))
    }

    /// Computes the elements of one of this stage's cursors in parallel, if that was asked for.
    pub(super) fn run_parallel(&self, pass: &Pass, cursor: Cursor<T>) -> Cursor<T> {
        let facts = &self.outline.facts;
        let Some(demand) = &facts.demand else {
            return cursor;
        };
        let sizing = Sizing::Parallel {
            fixed: demand.fixed,
            auto: demand.auto,
            asks_a_server: demand.asks_a_server,
            burst: pass.burst,
            input_blocks: facts.pace != Pace::Prompt,
        };
        let jobs = self.jobs(pass, cursor);
        let mut fan_out = FanOut::start(&pass.run, demand.stage, sizing, &demand.tuner, jobs);
        Cursor::new(move || fan_out.next())
    }

    /// Computes the elements of one of this stage's cursors on another thread, ahead of their
    /// consumer.
    pub(super) fn run_ahead(
        &self,
        pass: &Pass,
        stage: Stage,
        depth: Amount,
        tuner: &Arc<Tuner>,
        cursor: Cursor<T>,
    ) -> Result<Cursor<T>> {
        let jobs = self.jobs(pass, cursor);
        let mut prefetcher = Prefetcher::start(&pass.run, stage, depth, tuner, jobs)?;
        Ok(Cursor::new(move || prefetcher.next()))
    }

    /// Each element as a job, which computes its value and weighs it.
    fn jobs(&self, pass: &Pass, mut cursor: Cursor<T>) -> Jobs<Element<T>> {
        let dataset = self.clone();
        let pass = pass.clone();
        let work = move |element: &mut Element<T>| {
            pass.compute_unless_cached(element)?;
            match &element.value {
                Value::Ready(Ok(value)) => Ok(dataset.weight_of(value)),
                Value::Ready(Err(_)) | Value::Deferred(_) => Ok(0),
            }
        };
        Jobs {
            pull: Box::new(move || cursor.next()),
            work: Box::new(work),
        }
    }
}
