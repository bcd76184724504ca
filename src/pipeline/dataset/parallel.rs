//! Runs deferred work on several threads.
//!
//! A parallel stage starts no thread itself. It records a [`Demand`], and the first later stage
//! that needs values has the workers run everything deferred so far. So `decode().shard(..)`
//! decodes one shard, and a sample stays on one core from reading to its last map.

use std::sync::Arc;

use super::element::Value;
use super::outline::Pace;
use super::settings::MOST_THREADS;
use super::{Cursor, Dataset, Element, Outline, Pass, Position};
use crate::error::Result;
use crate::language::spelled;
use crate::pipeline::runtime::{Amount, FanOut, Jobs, Prefetcher, Sizing, Stage, Tuner};

#[derive(Clone)]
pub(super) struct Demand {
    /// The stage that the workers are reported under.
    stage: Stage,
    fixed: usize,
    auto: bool,
    tuner: Arc<Tuner>,
}

impl Demand {
    pub fn merge(earlier: Option<Self>, later: Option<Self>) -> Option<Self> {
        match (earlier, later) {
            (Some(earlier), Some(later)) => {
                Some(Self { fixed: earlier.fixed + later.fixed, auto: earlier.auto || later.auto, ..later })
            }
            (earlier, later) => earlier.or(later),
        }
    }
}

impl Outline {
    /// Asks that the last stage's work be run with this many calls at once.
    pub fn in_parallel(self, calls: Amount) -> Self {
        let mut outline = self.require_calls(calls);
        let (fixed, auto) = (calls.0.unwrap_or(0).min(MOST_THREADS), calls.0.is_none());
        let demand = Demand { stage: outline.stage(), fixed, auto, tuner: Arc::default() };
        outline.demand = Demand::merge(outline.demand, Some(demand));
        outline
    }

    pub(super) fn require_calls(self, calls: Amount) -> Self {
        let is_valid = calls.0.is_none_or(|calls| (1..=MOST_THREADS).contains(&calls));
        self.require(
            is_valid,
            &format!(
                "the number of parallel calls must be from 1 to {MOST_THREADS}, or {}",
                spelled("Auto", "None")
            ),
        )
    }

    /// Notes that the last stage reads its input with [`Dataset::open_parallel`], so that reading one of
    /// its elements waits for any number of values.
    pub(super) fn with_demand_met(self) -> Self {
        let pace = if self.demand.is_some() { Pace::MayBlock } else { self.pace.max(Pace::MayBlock) };
        Self { demand: None, pace, ..self }
    }
}

impl<T: Send + 'static> Dataset<T> {
    /// Opens the stage for a consumer that needs every value.
    pub(crate) fn open_parallel(&self, pass: &Pass, from: Position) -> Result<Cursor<T>> {
        if self.outline.demand.is_none() {
            return self.open(pass, from);
        }
        Ok(self.run_parallel(pass, self.open(&Pass { burst: 0, ..pass.clone() }, from)?))
    }

    /// Computes the elements of one of this stage's cursors in parallel, if that was asked for.
    pub(super) fn run_parallel(&self, pass: &Pass, cursor: Cursor<T>) -> Cursor<T> {
        let Some(Demand { stage, fixed, auto, tuner }) = &self.outline.demand else { return cursor };
        let input_blocks = self.outline.pace != Pace::Prompt;
        let sizing = Sizing::Parallel { fixed: *fixed, auto: *auto, burst: pass.burst, input_blocks };
        let mut fan_out = FanOut::start(&pass.run, *stage, sizing, tuner, self.jobs(pass, cursor));
        Cursor::new(move || fan_out.next())
    }

    /// Computes the elements of one of this stage's cursors on another thread, ahead of its consumer.
    pub(super) fn run_ahead(
        &self,
        pass: &Pass,
        stage: Stage,
        depth: Amount,
        tuner: &Arc<Tuner>,
        cursor: Cursor<T>,
    ) -> Result<Cursor<T>> {
        let mut prefetcher = Prefetcher::start(&pass.run, stage, depth, tuner, self.jobs(pass, cursor))?;
        Ok(Cursor::new(move || prefetcher.next()))
    }

    fn jobs(&self, pass: &Pass, mut cursor: Cursor<T>) -> Jobs<Element<T>> {
        let (scales, pass) = (self.clone(), pass.clone());
        let work = move |element| {
            let element = pass.settle(element)?;
            let bytes = match &element.value {
                Value::Ready(Ok(value)) => scales.weight_of(value),
                Value::Ready(Err(_)) | Value::Deferred(_) => 0,
            };
            Ok((element, bytes))
        };
        Jobs { pull: Box::new(move || cursor.next()), work: Box::new(work) }
    }
}
