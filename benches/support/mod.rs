//! What the benchmarks share.

use std::time::{Duration, Instant};

use feedline::{Augment, Result};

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
    std::env::args().skip(1).filter(|argument| argument != "--bench").collect()
}

/// Images a second: the median of three measurements, each of as many rounds as fill `at_least`.
/// A round returns how many images it made.
pub fn median_rate(at_least: Duration, mut round: impl FnMut() -> Result<usize>) -> Result<f64> {
    let mut rates = Vec::new();
    for _ in 0..3 {
        let (start, mut images) = (Instant::now(), 0);
        while start.elapsed() < at_least {
            images += round()?;
        }
        rates.push(images as f64 / start.elapsed().as_secs_f64());
    }
    rates.sort_by(f64::total_cmp);
    Ok(rates[1])
}
