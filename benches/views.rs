//! The CPU time of DINO's ten views in one stage, against ten pipelines of one view each.
//!
//! ```text
//! cargo bench --bench views -- [FOLDER]
//! ```

mod support;

use std::time::Duration;

use cpu_time::ProcessTime;
use feedline::{Augment, Batch, Device, ImageFolder, Result};

const BATCH_SIZE: usize = 32;
const MOST_FILES: usize = 1000;
const LATER_EPOCHS: u64 = 5;

fn main() -> Result<()> {
    let folder = support::arguments()
        .pop()
        .unwrap_or_else(|| "assets/pets".into());
    let files = ImageFolder::options().text_order().open(folder)?.dataset();
    let device = Device::cpu();
    let files = files.take(MOST_FILES).shuffle();
    let batches = || files.decode().skip_errors(MOST_FILES).batch(BATCH_SIZE);
    let recipes = Augment::dino_views(224, 96, 8);
    let together = batches().augment_views_on(&device, &recipes);
    let apart: Vec<_> = recipes
        .iter()
        .map(|recipe| batches().augment_on(&device, recipe))
        .collect();

    // The two take turns, so that a host that slows down does so for both.
    let mut epochs = Vec::new();
    for epoch in 0..=LATER_EPOCHS {
        let one_stage = cost(|| {
            together
                .epoch(epoch)
                .map(|views| Ok(views?.iter().map(Batch::len).sum::<usize>()))
                .sum()
        })?;
        let pipelines = cost(|| {
            apart
                .iter()
                .map(|view| support::completed_epoch(view, epoch, &device))
                .sum()
        })?;
        epochs.push([one_stage, pipelines]);
    }
    println!(
        "{device}\n{:<24}{:>12}{:>16}{:>8}",
        "CPU µs a view", "one stage", "ten pipelines", "share"
    );
    print_row("first epoch", epochs.remove(0));
    epochs.sort_by(|a, b| share(*a).total_cmp(&share(*b)));
    print_row("median of later epochs", epochs[epochs.len() / 2]);
    Ok(())
}

/// The process's CPU time for each of the images that `epoch` says it made.
fn cost(epoch: impl FnOnce() -> Result<usize>) -> Result<Duration> {
    let start = ProcessTime::now();
    let images = epoch()?;
    Ok(start.elapsed() / images.max(1) as u32)
}

fn share([one_stage, pipelines]: [Duration; 2]) -> f64 {
    one_stage.div_duration_f64(pipelines)
}

fn print_row(name: &str, costs: [Duration; 2]) {
    let [one_stage, pipelines] = costs.map(|cost| cost.as_micros());
    println!(
        "{name:<24}{one_stage:>12}{pipelines:>16}{:>7.0}%",
        100.0 * share(costs)
    );
}
