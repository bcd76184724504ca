//! Peak memory under a budget, with a consumer that sleeps so that every buffer fills.
//!
//! ```text
//! cargo bench --bench memory -- FOLDER BUDGET_IN_MB [--reduced-scale]
//! ```

mod support;

use std::time::{Duration, Instant};

use feedline::{Decode, Device, Error, Filter, ImageFolder, Result};

const USAGE: &str = "usage: memory FOLDER BUDGET_IN_MB [--reduced-scale]";
const BATCHES: usize = 4;
const STEP: Duration = Duration::from_secs(1);

fn main() -> Result<()> {
    let (folder, budget, options) = match &support::arguments()[..] {
        [] => ("assets/pets".to_owned(), "100".to_owned(), Decode::new()),
        [folder, budget] => (folder.clone(), budget.clone(), Decode::new()),
        [folder, budget, flag] if flag == "--reduced-scale" => {
            (folder.clone(), budget.clone(), Decode::new().reduced_scale())
        }
        _ => return Err(Error::other(USAGE)),
    };
    let budget: usize = budget.parse().map_err(|_| Error::other(USAGE))?;
    let samples = ImageFolder::open(folder)?.dataset().repeat_forever().decode_with(options).skip_errors(100);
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
    let peak = support::peak_megabytes().ok_or_else(|| Error::other("only Linux tells the peak memory"))?;
    println!("budget: {budget} MB, peak memory: {peak:.0} MB");
    Ok(())
}
