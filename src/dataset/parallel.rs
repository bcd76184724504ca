//! Runs deferred work on several threads.
//!
//! A parallel stage starts no thread itself. It records a [`Demand`], and the first later stage
//! that needs values runs everything deferred so far on one set of workers. So `decode().shard(..)`
//! decodes one shard, and a sample stays on one core from reading to its last map.

use std::sync::Arc;

use super::element::Value;
use super::settings::MOST_THREADS;
use super::{Cursor, Dataset, Element, Outline, Pass, Position};
use crate::error::Result;
use crate::runtime::{Amount, Jobs, Sizing, Stage, Tuner, Window};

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
            &format!("the number of parallel calls must be from 1 to {MOST_THREADS}, or Auto"),
        )
    }

    /// Notes that the last stage reads its input with [`Dataset::open_parallel`].
    pub fn computing(self) -> Self {
        Self { demand: None, ..self }
    }
}

impl<T: Send + 'static> Dataset<T> {
    /// Opens the stage for a consumer that needs every value.
    pub(crate) fn open_parallel(&self, pass: &Pass, from: Position) -> Result<Cursor<T>> {
        if self.outline.demand.is_none() {
            return self.open(pass, from);
        }
        self.run_parallel(pass, self.open(&Pass { burst: 0, ..pass.clone() }, from)?)
    }

    /// Computes the elements of one of this stage's cursors in parallel, if that was asked for.
    pub(super) fn run_parallel(&self, pass: &Pass, cursor: Cursor<T>) -> Result<Cursor<T>> {
        let Some(Demand { stage, fixed, auto, tuner }) = &self.outline.demand else { return Ok(cursor) };
        let pull_waits = self.lookup.is_none();
        let sizing = Sizing::Parallel { fixed: *fixed, auto: *auto, burst: pass.burst, pull_waits };
        self.run_ahead(pass, *stage, sizing, tuner, cursor)
    }

    /// For a stage that finds out from its elements whether they are best computed several at once.
    /// It says so by deferring one, and workers take over from there.
    pub(crate) fn parallel_once_it_defers(self) -> Self {
        let (stage, tuner) = (self.outline.stage(), Arc::<Tuner>::default());
        let sizing = Sizing::Parallel { fixed: 0, auto: true, burst: 0, pull_waits: false };
        Self::stream(Outline::clone(&self.outline), move |pass, from| {
            let mut cursor = self.open(pass, from)?;
            let mut to_start = Some((self.clone(), pass.clone(), tuner.clone()));
            Ok(Cursor::new(move || {
                let Some(element) = cursor.next()? else { return Ok(None) };
                let Some((dataset, pass, tuner)) =
                    to_start.take_if(|_| matches!(element.value, Value::Deferred(_)))
                else {
                    return Ok(Some(element));
                };
                let rest = std::mem::replace(&mut cursor, Cursor::empty());
                cursor = dataset.run_ahead(&pass, stage, sizing, &tuner, rest.after(element))?;
                cursor.next()
            }))
        })
    }

    /// Computes a cursor's elements on other threads, ahead of its consumer.
    pub(super) fn run_ahead(
        &self,
        pass: &Pass,
        stage: Stage,
        sizing: Sizing,
        tuner: &Arc<Tuner>,
        mut cursor: Cursor<T>,
    ) -> Result<Cursor<T>> {
        let (scales, workers_pass) = (self.clone(), pass.clone());
        let jobs = Jobs {
            pull: Box::new(move || cursor.next()),
            work: Box::new(move |element| workers_pass.settle(element)),
            weigh: Box::new(move |element: &Element<T>| match &element.value {
                Value::Ready(Ok(value)) => scales.weight_of(value),
                _ => 0,
            }),
        };
        let mut window = Window::start(&pass.run, stage, sizing, tuner, jobs)?;
        Ok(Cursor::new(move || window.next()))
    }
}
