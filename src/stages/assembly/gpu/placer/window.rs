//! Sums batches' waits into observations.

use std::time::Duration;

use super::search::Observation;

const BATCHES_AN_OBSERVATION: usize = 8;

/// The time since the batch before, and how much of it was spent waiting for each side.
#[derive(Clone, Copy)]
pub(super) struct BatchTimes {
    pub elapsed: Duration,
    pub for_cores: Duration,
    pub for_gpu: Duration,
}

/// The batches since the last observation.
#[derive(Default)]
pub(super) struct BatchWindow(Vec<BatchTimes>);

impl BatchWindow {
    pub fn add(&mut self, batch: BatchTimes) -> Option<Observation> {
        let batches = &mut self.0;
        batches.push(batch);
        if batches.len() < BATCHES_AN_OBSERVATION {
            return None;
        }
        // The slowest says little: it may follow a pause, be the first of its pass, or have met a
        // slow disk.
        batches.sort_unstable_by_key(|batch| batch.elapsed);
        batches.pop();
        let sum = |part: fn(&BatchTimes) -> Duration| {
            batches.iter().map(part).sum::<Duration>().as_secs_f64()
        };
        let elapsed = sum(|batch| batch.elapsed).max(f64::MIN_POSITIVE);
        let observation = Observation {
            seconds_a_batch: elapsed / batches.len() as f64,
            for_cores: sum(|batch| batch.for_cores) / elapsed,
            for_gpu: sum(|batch| batch.for_gpu) / elapsed,
        };
        batches.clear();
        Some(observation)
    }
}
