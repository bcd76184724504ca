//! How busy the scheduler keeps 64 workers, on any machine. Uneven sleeps stand for reading and for
//! augmenting.
//!
//! ```text
//! cargo bench --bench scheduler
//! ```
//!
//! No recipe sleeps, so this compiles the library's scheduler itself, and gives it work that does.

#![allow(
    dead_code,
    unused_imports,
    unused_macros,
    reason = "this uses a small part of the modules that it includes"
)]

#[path = "../src/disk/mod.rs"]
mod disk;
#[path = "../src/error/mod.rs"]
mod error;
#[path = "../src/pipeline/mod.rs"]
mod pipeline;

use std::sync::atomic::{AtomicU64, Ordering::Relaxed};
use std::time::{Duration, Instant};

use error::Result;
use pipeline::dataset::{Assembly, Dataset, Tag};
use pipeline::profile::Role;
use pipeline::random::{Key, Rng, mix};
use pipeline::runtime::Auto;

const THREADS: usize = 64;
const BATCH: usize = 64;
const SAMPLES: usize = 40_000;

/// In nanoseconds, as they really lasted.
static READING: AtomicU64 = AtomicU64::new(0);
static AUGMENTING: AtomicU64 = AtomicU64::new(0);

/// From 0.5 to 3 ms, and one in fifty is 15 ms: 2 ms on average.
fn sleep_unevenly(sample: usize, total: &AtomicU64, salt: u64) {
    let mut rng = Rng::new(mix([sample as u64, salt]));
    let milliseconds = if rng.below(50) == 0 {
        15.0
    } else {
        0.5 + 2.5 * rng.unit()
    };
    let start = Instant::now();
    std::thread::sleep(Duration::from_secs_f64(milliseconds / 1e3));
    total.fetch_add(start.elapsed().as_nanos() as u64, Relaxed);
}

struct Sleeping;

impl Assembly for Sleeping {
    type Member = usize;
    type Range = Vec<usize>;
    type Output = Vec<usize>;

    fn make(&self, _: usize, _: &[Key], samples: Vec<usize>) -> Result<Vec<usize>> {
        for &sample in &samples {
            sleep_unevenly(sample, &AUGMENTING, 1);
        }
        Ok(samples)
    }

    fn weigh(_: &Vec<usize>) -> usize {
        0
    }

    fn review(&self, _: &mut [Vec<usize>]) -> Result<bool> {
        Ok(false)
    }

    fn deliver(&self, _: &Tag, ranges: Vec<Vec<usize>>, _: Duration) -> Result<Vec<usize>> {
        Ok(ranges.concat())
    }
}

fn main() -> Result<()> {
    let read = |sample| {
        sleep_unevenly(sample, &READING, 0);
        sample
    };
    let samples = Dataset::range(0..SAMPLES)
        .par_map(Auto, read)
        .skip_errors(0)
        .batch(BATCH);
    let outline = samples
        .outline
        .with_neutral_stage("augment", Role::ParallelMap);
    let batches = samples
        .assemble(outline, |_, _| Sleeping)
        .prefetch(Auto)
        .threads(THREADS);

    let start = Instant::now();
    let delivered = batches.epoch(0).collect::<Result<Vec<_>>>()?.concat();
    let seconds = start.elapsed().as_secs_f64();
    assert!(delivered.into_iter().eq(0..SAMPLES));

    let [reading, augmenting] =
        [&READING, &AUGMENTING].map(|total| total.load(Relaxed) as f64 / 1e9 / seconds);
    println!("{:.0} samples/s", SAMPLES as f64 / seconds);
    // A read that waits takes no core from the budget, so the rows alone should fill it.
    println!(
        "on average {augmenting:.1} workers were augmenting, and {reading:.1} more were reading"
    );
    println!(
        "the budget of {THREADS} was {:.1}% busy with rows",
        100.0 * augmenting / THREADS as f64
    );
    Ok(())
}
