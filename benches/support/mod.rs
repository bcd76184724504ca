//! What the benchmarks share.
#![allow(dead_code, reason = "each benchmark uses some of this")]

use std::time::{Duration, Instant};

use feedline::wgpu30::{self, wgpu};
use feedline::{Augment, Batch, Dataset, Device, Error, Result};

/// The flips and colour steps of the tf.data guide's image recipe.
pub fn jitter() -> Augment {
    Augment::new()
        .flip_horizontal(0.5)
        .flip_vertical(0.5)
        .brightness(-0.1..=0.1)
        .saturation(0.75..=1.5)
        .hue(-0.15..=0.15)
        .contrast(0.75..=1.5)
}

/// The command line without the flag that `cargo bench` adds.
pub fn arguments() -> Vec<String> {
    std::env::args()
        .skip(1)
        .filter(|argument| argument != "--bench")
        .collect()
}

/// Images a second: the median of three measurements, each of as many rounds as fill `at_least`.
/// A round returns how many images it made.
pub fn median_rate(at_least: Duration, mut round: impl FnMut() -> Result<usize>) -> Result<f64> {
    let mut rates = Vec::new();
    for _ in 0..3 {
        let start = Instant::now();
        let mut images = 0;
        while start.elapsed() < at_least {
            images += round()?;
        }
        rates.push(images as f64 / start.elapsed().as_secs_f64());
    }
    rates.sort_by(f64::total_cmp);
    Ok(rates[1])
}

/// The most memory that the process has held. Only Linux tells.
pub fn peak_megabytes() -> Option<f64> {
    let status = std::fs::read_to_string("/proc/self/status").ok()?;
    let peak = status
        .lines()
        .find_map(|line| line.strip_prefix("VmHWM:"))?;
    let kilobytes: f64 = peak.trim().strip_suffix(" kB")?.parse().ok()?;
    Some(kilobytes * 1024.0 / 1e6)
}

/// Runs an epoch, waits until the device has finished it, and returns how many images it made.
pub fn completed_epoch(batches: &Dataset<Batch>, number: u64, device: &Device) -> Result<usize> {
    let images = batches.epoch(number).map(|batch| Ok(batch?.len())).sum();
    if let Some((gpu, _)) = wgpu30::handles(device) {
        gpu.poll(wgpu::PollType::wait_indefinitely())
            .map_err(Error::other)?;
    }
    images
}
