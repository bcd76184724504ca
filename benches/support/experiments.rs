//! Further experiments on a workload's pipeline.

use std::thread::{available_parallelism, sleep};
use std::time::{Duration, Instant};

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
        ("profiled".to_owned(), defaults.profile(&Profiler::new())),
    ];
    for (decoders, depth) in [(cores.div_ceil(2), 2), (cores, 1), (cores, 2), (2 * cores, 2), (4 * cores, 4)]
    {
        variants.push((
            format!("{decoders} decoders, prefetch {depth}"),
            by_hand(decoders.into(), depth.into())?,
        ));
    }
    let seconds = |batches: &Dataset<Batch>| {
        let start = Instant::now();
        batches.epoch(0).try_for_each(|batch| batch.map(drop)).map(|()| start.elapsed().as_secs_f64())
    };
    for (name, variant) in &variants {
        seconds(variant)?;
        let ratios: Result<_> =
            (0..COMPARISON_ROUNDS).map(|_| Ok(seconds(defaults)? / seconds(variant)?)).collect();
        println!("{name}: {:.3} times the defaults' rate", median(ratios?));
    }
    Ok(())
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
