//! Chooses what share of the JPEGs the GPU decodes, by which side the batches wait for.
//!
//! The GPU's time is the trainer's, so it gets only the work that the cores cannot keep up with.

use std::sync::atomic::{AtomicU32, Ordering::Relaxed};
use std::sync::{Mutex, OnceLock};
use std::time::{Duration, Instant};

use crate::error::{Error, Result};
use crate::runtime::lock;

/// A pass's first batches always wait for the cores, so no choice rests on fewer.
const BATCHES_A_CHOICE: usize = 4;
/// A side that is waited for less than this share of the time keeps up.
const NEGLIGIBLE_WAIT: f64 = 0.05;
/// While both keep up, the cores get this much more than they had, to find out if they can take it.
const PROBING_GROWTH: f64 = 1.0 / 16.0;
/// Small, since the cores may be dozens of times too slow.
const LEAST_PROBE: f64 = 1.0 / 256.0;
/// Lets the share leave 0 and 1.
const LEAST_GAIN: f64 = 1.0 / 16.0;
const WHOLE: u32 = 1 << 16;

/// What is learned outlives the pass.
#[derive(Default)]
pub(super) struct Placer {
    /// Of `WHOLE`.
    on_gpu: AtomicU32,
    state: Mutex<State>,
    decoder: OnceLock<Result<()>>,
}

#[derive(Default)]
struct State {
    reason: Reason,
    watch: Option<Watch>,
}

/// The batches since the last choice.
struct Watch {
    began: Instant,
    batches: usize,
    for_cores: Duration,
    /// The device's total when it began.
    for_gpu_before: Duration,
}

#[derive(Clone, Copy, Debug, Default, PartialEq)]
enum Reason {
    #[default]
    Unmeasured,
    CoresAreBehind,
    GpuIsBehind,
    BothKeepUp,
}

impl Placer {
    /// A GPU with no room for the decoder, or whose driver refuses it, can still augment.
    pub fn can_use_gpu(&self, prepare: impl FnOnce() -> Result<()>) -> bool {
        self.decoder.get_or_init(prepare).is_ok()
    }

    pub fn sends_to_gpu(&self, row: usize) -> bool {
        // Multiples of the golden ratio are spread evenly, however few there are.
        (row as u32).wrapping_mul(0x9e37_79b9) / WHOLE < self.on_gpu.load(Relaxed)
    }

    /// Takes how long this batch waited for the cores, and all that has been waited for the GPU.
    pub fn saw_batch(&self, for_cores: Duration, for_gpu_in_all: Duration) {
        let State { reason, watch } = &mut *lock(&self.state);
        let begin = || Watch {
            began: Instant::now(),
            batches: 0,
            for_cores: Duration::ZERO,
            for_gpu_before: for_gpu_in_all,
        };
        let Some(watch) = watch else { return *watch = Some(begin()) };
        watch.batches += 1;
        watch.for_cores += for_cores;
        if watch.batches < BATCHES_A_CHOICE {
            return;
        }
        let (elapsed, for_gpu) = (watch.began.elapsed(), for_gpu_in_all.saturating_sub(watch.for_gpu_before));
        let [cores, gpu] = [watch.for_cores, for_gpu].map(|wait| wait.div_duration_f64(elapsed).min(1.0));
        let share;
        (share, *reason) = choose(self.share(), cores, gpu);
        self.on_gpu.store((share * f64::from(WHOLE)) as u32, Relaxed);
        *watch = begin();
    }

    fn share(&self) -> f64 {
        f64::from(self.on_gpu.load(Relaxed)) / f64::from(WHOLE)
    }

    pub fn explanation(&self) -> String {
        if let Some(Err(cause)) = self.decoder.get() {
            return without_decoder(cause);
        }
        let reason = match lock(&self.state).reason {
            Reason::Unmeasured => "too few batches have been timed to move any",
            Reason::CoresAreBehind => "the cores do not keep up",
            Reason::GpuIsBehind => "the GPU is the slower side",
            Reason::BothKeepUp => "the cores keep up with the rest",
        };
        format!("The GPU decodes {:.0}% of the indexed JPEGs, because {reason}.", 100.0 * self.share())
    }
}

pub(super) fn without_decoder(cause: &Error) -> String {
    format!("The cores decode every JPEG, because the GPU's decoder could not be made: {cause}.")
}

/// The next share, given the shares of the time that were spent waiting for each side.
fn choose(share: f64, for_cores: f64, for_gpu: f64) -> (f64, Reason) {
    let probe = (1.0 - share) * PROBING_GROWTH + LEAST_PROBE;
    // Near either end, a small step changes one side's time by a large factor.
    let towards_balance = (for_cores - for_gpu) * (share * (1.0 - share)).max(LEAST_GAIN);
    let (step, reason) = if for_cores.max(for_gpu) < NEGLIGIBLE_WAIT {
        (-probe, Reason::BothKeepUp)
    } else if for_cores > for_gpu {
        (towards_balance, Reason::CoresAreBehind)
    } else {
        (towards_balance, Reason::GpuIsBehind)
    };
    ((share + step).clamp(0.0, 1.0), reason)
}

#[cfg(test)]
mod tests {
    use super::*;

    /// Runs a model in which a batch takes the longest of the step, the cores' time and the GPU's. Decoding
    /// all of it takes `cores` or `gpu`. Returns the mean time, and the last share and reason.
    fn settle(step: f64, cores: f64, gpu: f64) -> (f64, f64, Reason) {
        let (mut share, mut reason, mut total) = (0.5, Reason::Unmeasured, 0.0);
        for round in 0..140 {
            let sides = [1.0 + cores * (1.0 - share), 1.0 + gpu * share];
            let time = step.max(sides[0]).max(sides[1]);
            let wait = |own: f64, other: f64| (own - step.max(other)).max(0.0) / time;
            (share, reason) = choose(share, wait(sides[0], sides[1]), wait(sides[1], sides[0]));
            total += if round < 40 { 0.0 } else { time };
        }
        (total / 100.0, share, reason)
    }

    #[test]
    fn the_share_settles_near_the_best() {
        let hosts =
            [(0.0, 50.0, 0.0), (0.0, 10.0, 10.0), (0.0, 30.0, 10.0), (0.0, 10.0, 100.0), (6.0, 20.0, 1.0)];
        for (step, cores, gpu) in hosts {
            let best = f64::max(step, 1.0 + cores * gpu / (cores + gpu));
            let (time, ..) = settle(step, cores, gpu);
            assert!(time < 1.15 * best, "{time} against {best}, with {cores} and {gpu}");
        }
    }

    #[test]
    fn cores_that_keep_up_get_it_all() {
        let (_, share, reason) = settle(20.0, 10.0, 1.0);
        assert_eq!((share, reason), (0.0, Reason::BothKeepUp));
    }

    #[test]
    fn a_decoder_that_fails_is_named_and_not_tried_again() {
        let placer = Placer::default();
        assert!(
            !placer.can_use_gpu(|| Err(Error::device("out of memory"))) && !placer.can_use_gpu(|| Ok(()))
        );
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
