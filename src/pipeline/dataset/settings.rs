//! Options that hold for the whole pipeline, wherever in it they are set.

use super::Dataset;
use super::outline::Join;
use crate::error::Error;
use crate::pipeline::profile::Profiler;
use crate::pipeline::runtime::Budgets;

/// The most threads, or parallel calls, that can be asked for.
pub(super) const MOST_THREADS: usize = 4096;

#[derive(Clone, Default)]
pub(crate) struct PipelineSettings {
    pub seed: Option<u64>,
    pub budgets: Budgets,
    pub profiler: Option<Profiler>,
}

/// The first input's settings hold, where it has any.
impl Join for PipelineSettings {
    fn join(&self, other: &Self) -> Self {
        Self {
            seed: self.seed.or(other.seed),
            budgets: Budgets {
                threads: self.budgets.threads.or(other.budgets.threads),
                memory: self.budgets.memory.or(other.budgets.memory),
                borrows_workers: self.budgets.borrows_workers,
            },
            profiler: self.profiler.clone().or_else(|| other.profiler.clone()),
        }
    }
}

impl<T: Send + 'static> Dataset<T> {
    /// Sets the seed of every shuffle and draw in the pipeline, before and after this call.
    /// The last call wins; without one the seed is 0.
    pub fn seed(&self, seed: u64) -> Self {
        self.with_settings(|settings| settings.seed = Some(seed))
    }

    /// Sets the CPU budget: how many cores decoding, augmentation and [`Auto`](crate::Auto) maps
    /// share. The default is this rank's part of the cores that the host's ranks may use.
    pub fn threads(&self, threads: usize) -> Self {
        if (1..=MOST_THREADS).contains(&threads) {
            return self.with_settings(|settings| settings.budgets.threads = Some(threads));
        }
        let reason = format!("the budget must be from 1 to {MOST_THREADS}, not {threads}");
        self.configured(|outline| {
            outline
                .refusal
                .get_or_insert(Error::invalid(reason).in_stage("threads"));
        })
    }

    /// Sets how many bytes of undelivered elements a pass may buffer. The default is 2 GiB, or a
    /// quarter of this rank's share of the memory if that is less.
    ///
    /// A pass never stalls for lack of budget: each stage may always work on its oldest element,
    /// and `batch` may fill one batch. Caches and `shuffle_buffer` have limits of their own.
    pub fn memory_budget(&self, bytes: usize) -> Self {
        self.with_settings(|settings| settings.budgets.memory = Some(bytes))
    }

    /// Records the timings of every pass in `profiler`.
    pub fn profile(&self, profiler: &Profiler) -> Self {
        self.with_settings(|settings| settings.profiler = Some(profiler.clone()))
    }

    /// Names the last stage in errors, reports and timelines.
    pub fn named(&self, name: &str) -> Self {
        self.configured(|outline| outline.last.given_name = Some(name.into()))
    }

    /// Has passes use the workers that the process keeps. It is for one too brief to start threads.
    pub(crate) fn on_borrowed_workers(&self) -> Self {
        self.with_settings(|settings| settings.budgets.borrows_workers = true)
    }

    fn with_settings(&self, change: impl FnOnce(&mut PipelineSettings)) -> Self {
        self.configured(|outline| change(&mut outline.facts.settings))
    }
}
