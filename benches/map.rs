//! The guide's colour recipe and a resize, on photos that are already decoded: one image at a time
//! in plain scalar code, with SIMD on every core, and as the GPU's vectorized map.
//!
//! ```text
//! cargo bench --bench map
//! ```

#[path = "support/scalar.rs"]
mod scalar;
mod support;

use std::hint::black_box;
use std::time::{Duration, Instant};

use feedline::{Augment, Batch, Dataset, Device, Error, Filter, ImageFolder, Result};

const BATCH_SIZES: [usize; 4] = [1, 16, 64, 256];
/// As large as a typical ImageNet photo.
const PHOTO: [usize; 2] = [375, 500];
const A_MEASUREMENT: Duration = Duration::from_millis(300);
/// Of 255, which is what the whole recipe may differ by from its reference.
const MOST_LEVELS_APART: f32 = 3.0;

fn main() -> Result<()> {
    let photos = ImageFolder::open("assets/pets")?.dataset().decode();
    let photos = photos.augment(&Augment::new().resize(PHOTO, Filter::BilinearAntialias)).cache();
    let images: Vec<_> = photos.epoch(0).map(|photo| photo?.image().cloned()).collect::<Result<_>>()?;
    let expected: Vec<f32> = images.iter().flat_map(scalar::map).collect();
    let scalar_rate = support::median_rate(A_MEASUREMENT, || {
        images.iter().for_each(|image| drop(black_box(scalar::map(image))));
        Ok(images.len())
    })?;

    let cpu = Device::cpu();
    let mut variants = vec![("SIMD, every core", &cpu, photos.clone(), false)];
    let gpu = Device::gpu();
    match &gpu {
        Ok(gpu) => variants.extend([
            ("GPU, resident", gpu, photos.cache_on(gpu, 64 << 20), false),
            ("GPU, upload", gpu, photos.clone(), false),
            ("GPU, upload, read-back", gpu, photos.clone(), true),
        ]),
        Err(reason) => println!("the GPU is left out: {reason}"),
    }
    println!("{cpu}{}", gpu.as_ref().map(|gpu| format!(" and {gpu}")).unwrap_or_default());
    println!("{:<24}{}", "images/s in batches of", BATCH_SIZES.map(|size| format!("{size:>10}")).concat());
    println!("{:<24}{scalar_rate:>10.0}", "scalar, one core");
    for (name, device, photos, reads_back) in variants {
        print!("{name:<24}");
        for size in BATCH_SIZES {
            let pass = |batches: usize| {
                let samples = photos.repeat_forever().take(batches * size);
                let batches = samples.batch(size).augment_on(device, &scalar::recipe()).prefetch(2);
                if reads_back { batches.read_back() } else { batches }
            };
            check(&pass(1), &expected).map_err(|error| error.with_record(name))?;
            print!("{:>10.0}", steady_rate(pass, device)?);
        }
        println!();
    }
    println!("all variants give the same pictures, to within {MOST_LEVELS_APART} levels");
    Ok(())
}

/// Doubles the pass until it fills a measurement, so that its start-up is negligible on any device.
fn steady_rate(pass: impl Fn(usize) -> Dataset<Batch>, device: &Device) -> Result<f64> {
    let mut len = 1;
    loop {
        let (batches, start) = (pass(len), Instant::now());
        let epoch = || support::completed_epoch(&batches, 0, device);
        epoch()?;
        if start.elapsed() >= A_MEASUREMENT {
            return support::median_rate(A_MEASUREMENT, epoch);
        }
        len *= 2;
    }
}

fn check(batches: &Dataset<Batch>, expected: &[f32]) -> Result<()> {
    let first = batches.epoch(0).next().ok_or_else(|| Error::other("there is no batch"))??;
    let values = first.images().to_f32_vec()?;
    let is_close = |(value, expected): (&f32, &f32)| 255.0 * (value - expected).abs() <= MOST_LEVELS_APART;
    if values.iter().zip(expected.iter().cycle()).all(is_close) {
        return Ok(());
    }
    Err(Error::other("its pictures differ from the scalar map's"))
}
