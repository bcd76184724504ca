//! The experiments of the tf.data performance guide, in which all work is a sleep. Prints the
//! seconds that each takes, and draws its timeline.
//!
//! ```text
//! cargo run --release --example guide -- [FOLDER_FOR_TIMELINES]
//! ```

use std::path::{Path, PathBuf};
use std::thread::sleep;
use std::time::{Duration, Instant};

use feedline::{Auto, Dataset, Error, Profiler, Result};

const OPEN: Duration = Duration::from_millis(30);
const READ: Duration = Duration::from_millis(15);
const STEP: Duration = Duration::from_millis(10);
const SLOW_MAP: Duration = Duration::from_millis(30);
/// What the last two experiments spend on a record before their cache, and after it.
const COSTLY_MAP: Duration = Duration::from_micros(1000);
const CHEAP_MAP: Duration = Duration::from_micros(100);

/// Stands for a file of records, which is slow to open and to read.
fn file(records: usize) -> Dataset<usize> {
    Dataset::from_generator(move || {
        sleep(OPEN);
        (0..records).inspect(|_| sleep(READ))
    })
}

/// Returns a map that takes this long for an element, and leaves it as it is.
fn taking<T>(time: Duration) -> impl Fn(T) -> T {
    move |element| {
        sleep(time);
        element
    }
}

/// Returns a map that takes this long for each element of a batch.
fn taking_for_each(time: Duration) -> impl Fn(Vec<usize>) -> Vec<usize> {
    move |batch| taking(time * batch.len() as u32)(batch)
}

struct Experiment<'a> {
    /// The folder in which its timeline and its trace are saved.
    timelines: &'a Path,
    epochs: u64,
    /// How long the trainer takes for an element.
    step: Duration,
    tries: usize,
}

impl Experiment<'_> {
    /// Prints the best time. Each try has a new pipeline, so caches and tuning start cold.
    fn run<T: Send + 'static>(&self, name: &str, pipeline: impl Fn() -> Dataset<T>) -> Result<()> {
        let mut best = f64::INFINITY;
        for _ in 0..self.tries {
            best = best.min(self.train(&pipeline())?);
        }
        println!("{name} {best:.4}");

        // Profiling takes time too, so it gets a run of its own.
        let profiler = Profiler::new();
        self.train(&pipeline().profile(&profiler))?;
        profiler.save_timeline(self.timelines.join(format!("{name}.svg")))?;
        profiler.save_trace(self.timelines.join(format!("{name}.json")))
    }

    /// Takes every element of each epoch, and returns the seconds that this took.
    fn train<T: Send + 'static>(&self, dataset: &Dataset<T>) -> Result<f64> {
        let start = Instant::now();
        for element in (0..self.epochs).flat_map(|epoch| dataset.epoch(epoch)) {
            std::hint::black_box(element?);
            sleep(self.step);
        }
        Ok(start.elapsed().as_secs_f64())
    }
}

fn main() -> Result<()> {
    let timelines = std::env::args_os()
        .nth(1)
        .map_or("out/guide".into(), PathBuf::from);
    std::fs::create_dir_all(&timelines)
        .map_err(|cause| Error::from(cause).with_file(&timelines))?;

    let short = Experiment {
        timelines: &timelines,
        epochs: 2,
        step: STEP,
        tries: 3,
    };
    short.run("naive", || file(3))?;
    short.run("prefetch", || file(3).prefetch(Auto))?;
    short.run("interleave", || {
        Dataset::range(0..2).interleave(2, 1, |_| file(3))
    })?;
    short.run("parallel-interleave", || {
        Dataset::range(0..2).par_interleave(2, 1, Auto, |_| file(3))
    })?;
    short.run("map", || file(3).map(taking(SLOW_MAP)))?;
    short.run("parallel-map", || file(3).par_map(Auto, taking(SLOW_MAP)))?;
    Experiment { epochs: 5, ..short }.run("cache", || file(3).map(taking(SLOW_MAP)).cache())?;

    let no_step = Experiment {
        step: Duration::ZERO,
        ..short
    };
    no_step.run("scalar-map", || {
        Dataset::range(0..10_000).map(|x| x + 1).batch(256)
    })?;
    no_step.run("vectorized-map", || {
        Dataset::range(0..10_000)
            .batch(256)
            .map(|xs| Vec::from_iter(xs.into_iter().map(|x| x + 1)))
    })?;

    let long = Experiment {
        epochs: 5,
        tries: 1,
        ..short
    };
    long.run("all-naive", || {
        Dataset::range(0..2)
            .flat_map(|_| file(50))
            .map(taking(COSTLY_MAP + CHEAP_MAP))
            .batch(50)
            .unbatch()
    })?;
    long.run("all-optimized", || {
        Dataset::range(0..2)
            .par_interleave(2, 1, Auto, |_| file(50))
            .batch(50)
            .par_map(Auto, taking_for_each(COSTLY_MAP))
            .named("costly map")
            .cache()
            .par_map(Auto, taking_for_each(CHEAP_MAP))
            .named("cheap map")
            .prefetch(Auto)
            .unbatch()
    })
}
