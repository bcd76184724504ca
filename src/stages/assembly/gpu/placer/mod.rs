//! Chooses what share of the JPEGs the GPU decodes, by which side the batches wait for.
//!
//! The GPU's time is the trainer's, so it gets only the work that the cores cannot keep up with.

mod search;
#[cfg(test)]
mod simulation;
mod window;

use std::sync::atomic::{AtomicU32, Ordering::Relaxed};
use std::sync::{Mutex, OnceLock};
use std::time::{Duration, Instant};

use self::search::{ShareReason, ShareSearch};
use self::window::{BatchTimes, BatchWindow};
use crate::error::{Error, Result};
use crate::pipeline::runtime::lock;

/// A share of one, in the fixed point that workers read.
const WHOLE: u32 = 1 << 16;

/// Divides the decoding between the cores and a GPU. What it learns outlives the pass.
pub(crate) struct Placer {
    /// The search's share, of `WHOLE`. Workers read it for every row.
    on_gpu: AtomicU32,
    state: Mutex<PlacerState>,
    /// The outcome of making the GPU's decoder, once that has been tried.
    decoder: OnceLock<Result<()>>,
}

#[derive(Default)]
struct PlacerState {
    search: ShareSearch,
    window: BatchWindow,
    last: Option<LastDelivery>,
}

#[derive(Clone, Copy)]
struct LastDelivery {
    at: Instant,
    /// All that had been waited for the GPU by then.
    for_gpu_in_all: Duration,
}

impl Default for Placer {
    fn default() -> Self {
        let state = PlacerState::default();
        let on_gpu = AtomicU32::new(of_whole(state.search.share()));
        Self {
            on_gpu,
            state: Mutex::new(state),
            decoder: OnceLock::new(),
        }
    }
}

impl Placer {
    /// Makes the GPU's decoder, at most once, and returns whether there is one. A GPU with no room
    /// for it, or whose driver refuses it, can still augment.
    pub fn prepare_decoder(&self, prepare: impl FnOnce() -> Result<()>) -> bool {
        self.decoder.get_or_init(prepare).is_ok()
    }

    /// Whether the GPU decodes this row of a batch.
    pub fn sends_to_gpu(&self, row: usize) -> bool {
        // Multiples of the golden ratio are spread evenly, however few there are.
        (row as u32).wrapping_mul(0x9e37_79b9) / WHOLE < self.on_gpu.load(Relaxed)
    }

    /// Takes how long this batch waited for the cores, and all that has been waited for the GPU.
    pub fn saw_batch(&self, for_cores: Duration, for_gpu_in_all: Duration) {
        let PlacerState {
            search,
            window,
            last,
        } = &mut *lock(&self.state);
        let now = LastDelivery {
            at: Instant::now(),
            for_gpu_in_all,
        };
        let Some(before) = last.replace(now) else {
            return;
        };
        let elapsed = now.at - before.at;
        let for_gpu = for_gpu_in_all.saturating_sub(before.for_gpu_in_all);
        if let Some(observation) = window.add(BatchTimes {
            elapsed,
            for_cores,
            for_gpu,
        }) {
            search.observe(observation);
            self.on_gpu.store(of_whole(search.share()), Relaxed);
        }
    }

    /// A sentence for the profiler's advice.
    pub fn explanation(&self) -> String {
        if let Some(Err(cause)) = self.decoder.get() {
            return without_decoder(cause);
        }
        let search = &lock(&self.state).search;
        let reason = match search.reason {
            ShareReason::Unmeasured => "too few batches have been timed to give the cores any",
            ShareReason::CoresAreBehind => "the cores do not keep up",
            ShareReason::GpuIsBehind => "the GPU is the slower side",
            ShareReason::BothKeepUp => "the cores keep up with the rest",
        };
        format!(
            "The GPU decodes {:.0}% of the indexed JPEGs, because {reason}.",
            100.0 * search.share()
        )
    }
}

pub(super) fn without_decoder(cause: &Error) -> String {
    format!("The cores decode every JPEG, because the GPU's decoder could not be made: {cause}.")
}

fn of_whole(share: f64) -> u32 {
    (share * f64::from(WHOLE)) as u32
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn work_moves_to_the_cores_when_batches_wait_for_the_gpu() {
        let placer = Placer::default();
        assert!((0..64).all(|row| placer.sends_to_gpu(row)));
        for batch in 0..200 {
            placer.saw_batch(Duration::ZERO, Duration::from_secs(batch));
        }
        assert!(!(0..64).any(|row| placer.sends_to_gpu(row)));
        assert!(
            placer
                .explanation()
                .contains("0% of the indexed JPEGs, because the GPU is the slower")
        );
    }

    #[test]
    fn a_decoder_that_fails_is_named_and_not_tried_again() {
        let placer = Placer::default();
        assert!(!placer.prepare_decoder(|| Err(Error::device("out of memory"))));
        assert!(!placer.prepare_decoder(|| Ok(())));
        assert!(placer.explanation().contains("out of memory"));
    }

    #[test]
    fn a_share_of_any_batch_goes_to_the_gpu() {
        let placer = Placer::default();
        for (on_gpu, expected) in [(0, 0..=0), (WHOLE / 4, 15..=17), (WHOLE, 64..=64)] {
            placer.on_gpu.store(on_gpu, Relaxed);
            assert!(expected.contains(&(0..64).filter(|&row| placer.sends_to_gpu(row)).count()));
        }
    }
}
