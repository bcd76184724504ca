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
    for (decoders, depth) in [(cores.div_ceil(2), 2), (cores, 1), (cores, 2), (2 * cores, 2), (4 * cores, 4)]
    {
        variants.push((
            format!("{decoders} decoders, prefetch {depth}"),
            by_hand(decoders.into(), depth.into())?,
        ));
    }
    for (name, variant) in &variants {
        seconds_of_an_epoch(variant)?;
        let (mut rates, mut costs) = (Vec::new(), Vec::new());
        for _ in 0..COMPARISON_ROUNDS {
            let ((wall, cpu), (variant_wall, variant_cpu)) =
                (seconds_of_an_epoch(defaults)?, seconds_of_an_epoch(variant)?);
            rates.push(wall / variant_wall);
            costs.push(variant_cpu / cpu);
        }
        println!(
            "{name}: {:.3} times the defaults' rate, and {:.3} times their CPU time",
            median(rates),
            median(costs)
        );
    }
    Ok(())
}

/// On the wall, and of all threads' CPU time.
fn seconds_of_an_epoch(batches: &Dataset<Batch>) -> Result<(f64, f64)> {
    let (start, computing) = (Instant::now(), ProcessTime::now());
    batches.epoch(0).try_for_each(|batch| batch.map(drop))?;
    Ok((start.elapsed().as_secs_f64(), computing.elapsed().as_secs_f64()))
}

/// Runs a trainer that is a little slower than the pipeline.
pub fn train(batches: &Dataset<Batch>, preparation: Duration) -> Result<()> {
    let (start, mut waited, mut first_waits) = (Instant::now(), Duration::ZERO, Vec::new());
    for epoch in (0..).take_while(|_| start.elapsed() < TRAINING_TIME) {
        let mut asked_at = Instant::now();
        for (index, batch) in batches.epoch(epoch).enumerate() {
            match index {
                0 => first_waits.push(asked_at.elapsed().div_duration_f64(preparation)),
                _ => waited += asked_at.elapsed(),
            }
            batch.map(|_held| sleep(preparation.mul_f64(STEP)))?;
            asked_at = Instant::now();
        }
    }
    println!(
        "a step of {STEP} batches: {:.2}% of the run spent waiting, and {:.2} batches' time for an epoch's first",
        100.0 * waited.div_duration_f64(start.elapsed()),
        median(first_waits)
    );
    Ok(())
}
