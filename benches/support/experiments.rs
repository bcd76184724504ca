//! Further experiments on a workload's pipeline.

use std::thread::{available_parallelism, sleep};
use std::time::{Duration, Instant};

use cpu_time::ProcessTime;
use feedline::{Amount, Batch, Dataset, Profiler, Result};

const COMPARISON_ROUNDS: usize = 15;
const TRAINING_TIME: Duration = Duration::from_secs(6);
/// A training step, as a multiple of the time that a batch takes to prepare.
const STEP: f64 = 1.2;

fn median(mut values: Vec<f64>) -> f64 {
    values.sort_by(f64::total_cmp);
    values[values.len() / 2]
}

/// Each variant's epochs alternate with the defaults', so that a noisy machine slows both.
pub fn compare(
    defaults: &Dataset<Batch>,
    by_hand: impl Fn(Amount, Amount) -> Result<Dataset<Batch>>,
) -> Result<()> {
    let cores = available_parallelism()?.get();
    let mut variants = vec![
        ("one thread".to_owned(), defaults.threads(1)),
        ("32 threads".to_owned(), defaults.threads(32)),
        ("profiled".to_owned(), defaults.profile(&Profiler::new())),
    ];
    let settings = [
        (cores.div_ceil(2), 2),
        (cores, 1),
        (cores, 2),
        (2 * cores, 2),
        (4 * cores, 4),
    ];
    for (decoders, depth) in settings {
        let name = format!("{decoders} decoders, prefetch {depth}");
        variants.push((name, by_hand(decoders.into(), depth.into())?));
    }
    for (name, variant) in &variants {
        // The first epoch only warms up.
        time_an_epoch(variant)?;
        let mut rates = Vec::new();
        let mut costs = Vec::new();
        for _ in 0..COMPARISON_ROUNDS {
            let usual = time_an_epoch(defaults)?;
            let varied = time_an_epoch(variant)?;
            rates.push(usual.wall.div_duration_f64(varied.wall));
            costs.push(varied.cpu.div_duration_f64(usual.cpu));
        }
        println!(
            "{name}: {:.3} times the defaults' rate, and {:.3} times their CPU time",
            median(rates),
            median(costs)
        );
    }
    Ok(())
}

struct EpochTime {
    wall: Duration,
    /// Of all threads together.
    cpu: Duration,
}

fn time_an_epoch(batches: &Dataset<Batch>) -> Result<EpochTime> {
    let start = Instant::now();
    let computing = ProcessTime::now();
    for batch in batches.epoch(0) {
        batch?;
    }
    Ok(EpochTime {
        wall: start.elapsed(),
        cpu: computing.elapsed(),
    })
}

/// Runs a trainer that is a little slower than the pipeline.
pub fn train(batches: &Dataset<Batch>, preparation: Duration) -> Result<()> {
    let start = Instant::now();
    let mut waited = Duration::ZERO;
    let mut first_waits = Vec::new();
    for epoch in (0..).take_while(|_| start.elapsed() < TRAINING_TIME) {
        let mut asked_at = Instant::now();
        for (index, batch) in batches.epoch(epoch).enumerate() {
            match index {
                0 => first_waits.push(asked_at.elapsed().div_duration_f64(preparation)),
                _ => waited += asked_at.elapsed(),
            }
            // A trainer holds its batch during the step.
            let batch = batch?;
            sleep(preparation.mul_f64(STEP));
            drop(batch);
            asked_at = Instant::now();
        }
    }
    println!(
        "a step of {STEP} batches: {:.2}% of the run spent waiting, and {:.2} batches' time for \
         an epoch's first",
        100.0 * waited.div_duration_f64(start.elapsed()),
        median(first_waits)
    );
    Ok(())
}
