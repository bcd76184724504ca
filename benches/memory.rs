//! Peak memory under a budget, with a consumer that sleeps so that every buffer fills.
//!
//! ```text
//! cargo bench --bench memory -- FOLDER BUDGET_IN_MB [OPTIONS]
//! ```

mod support;

use std::path::PathBuf;
use std::time::{Duration, Instant};

use clap::Parser;
use feedline::{Decode, Device, Error, Filter, ImageFolder, Result};

const BATCHES: usize = 4;
const STEP: Duration = Duration::from_secs(1);

#[derive(Parser)]
struct Arguments {
    #[arg(default_value = "assets/pets")]
    folder: PathBuf,
    #[arg(default_value_t = 100)]
    budget_in_mb: usize,
    #[arg(long)]
    reduced_scale: bool,
    /// Look at the pixels in a filter after `decode`.
    #[arg(long)]
    filter: bool,
    /// Put a cache of this size after `decode`.
    #[arg(long, value_name = "MB")]
    cache: Option<usize>,
    /// `cargo bench` passes this.
    #[arg(long, hide = true)]
    bench: bool,
}

fn main() -> Result<()> {
    let Arguments {
        folder,
        budget_in_mb: budget,
        reduced_scale,
        filter,
        cache,
        ..
    } = Arguments::parse();
    let options = if reduced_scale {
        Decode::new().reduced_scale()
    } else {
        Decode::new()
    };
    let mut samples = ImageFolder::options()
        .text_order()
        .open(folder)?
        .dataset()
        .decode_with(options);
    if let Some(megabytes) = cache {
        samples = samples.cache_up_to(megabytes * 1_000_000);
    }
    if filter {
        samples = samples.filter(|sample| sample.image().is_ok_and(|image| image.width() > 1));
    }
    let samples = samples.repeat_forever().skip_errors(100);
    let recipe = support::jitter().resize([224, 224], Filter::Bilinear);
    let batches = samples
        .batch(64)
        .augment_on(&Device::cpu(), &recipe)
        .prefetch(1000)
        .memory_budget(budget * 1_000_000);
    let start = Instant::now();
    for (index, batch) in batches.epoch(0).take(BATCHES).enumerate() {
        if index == 0 {
            println!("first batch: {:.2} s", start.elapsed().as_secs_f64());
        }
        batch.map(|_held| std::thread::sleep(STEP))?;
    }
    let peak = support::peak_megabytes()
        .ok_or_else(|| Error::other("only Linux tells the peak memory"))?;
    println!("budget: {budget} MB, peak memory: {peak:.0} MB");
    Ok(())
}
