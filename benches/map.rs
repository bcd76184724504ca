//! The guide's colour recipe and a resize, on decoded photos and on JPEGs in memory: one image at a
//! time in plain scalar code, with SIMD on every core, and as the GPU's vectorized map.
//!
//! ```text
//! cargo bench --bench map
//! ```

#[path = "support/scalar.rs"]
mod scalar;
mod support;

use std::hint::black_box;
use std::time::{Duration, Instant};

use feedline::{
    Augment, Batch, Dataset, Decode, Device, Error, Filter, ImageFolder, Placement, Result, Sample,
};
use image::ExtendedColorType::Rgb8;
use image::codecs::jpeg::JpegEncoder;

const BATCH_SIZES: [usize; 4] = [1, 16, 64, 256];
/// As large as a typical ImageNet photo.
const PHOTO: [usize; 2] = [375, 500];
const A_MEASUREMENT: Duration = Duration::from_millis(150);
/// A batch that would take longer is left out, which only a software adapter needs.
const LONGEST_BATCH: Duration = Duration::from_millis(500);
const GPU_CACHE_BYTES: usize = 64 << 20;
/// Of 255, which is what the whole recipe may differ by from its reference.
const MOST_LEVELS_APART: f32 = 3.0;

struct Variant<'a> {
    name: &'a str,
    device: &'a Device,
    photos: Dataset<Sample>,
    reads_back: bool,
}

fn main() -> Result<()> {
    let files = jpegs()?;
    let decoded_by = |place| files.decode_with(Decode::new().place(place));
    let photos = files.decode().cache();
    let images: Vec<_> = photos
        .epoch(0)
        .map(|photo| photo?.image().cloned())
        .collect::<Result<_>>()?;
    let expected: Vec<f32> = images.iter().flat_map(scalar::map).collect();
    let scalar_rate = support::median_rate(A_MEASUREMENT, || {
        for image in &images {
            black_box(scalar::map(image));
        }
        Ok(images.len())
    })?;

    let cpu = Device::cpu();
    let gpu = Device::gpu();
    let variant = |name, device, photos| Variant {
        name,
        device,
        photos,
        reads_back: false,
    };
    let mut variants = vec![
        variant("pixels, SIMD", &cpu, photos.clone()),
        variant("JPEGs, SIMD", &cpu, files.decode()),
    ];
    match &gpu {
        Ok(gpu) => variants.extend([
            variant(
                "pixels, resident",
                gpu,
                photos.cache_on(gpu, GPU_CACHE_BYTES),
            ),
            variant("pixels, uploaded", gpu, photos.clone()),
            Variant {
                reads_back: true,
                ..variant("pixels, read back too", gpu, photos.clone())
            },
            variant("JPEGs, cores decode", gpu, decoded_by(Placement::Cpu)),
            variant("JPEGs, GPU decodes", gpu, decoded_by(Placement::Gpu)),
            variant(
                "JPEGs, resident",
                gpu,
                files.cache_on(gpu, GPU_CACHE_BYTES).decode(),
            ),
        ]),
        Err(reason) => println!("the GPU is left out: {reason}"),
    }
    println!(
        "{cpu}{}",
        gpu.as_ref()
            .map(|gpu| format!(" and {gpu}"))
            .unwrap_or_default()
    );
    println!(
        "{:<24}{}",
        "images/s in batches of",
        BATCH_SIZES.map(|size| format!("{size:>10}")).concat()
    );
    println!("{:<24}{scalar_rate:>10.0}", "pixels, scalar, 1 core");
    for variant in variants {
        variant
            .print_row(&expected)
            .map_err(|error| error.with_record(variant.name))?;
    }
    println!("all variants give the same pictures, to within {MOST_LEVELS_APART} levels");
    Ok(())
}

fn jpegs() -> Result<Dataset<Sample>> {
    let photos = ImageFolder::open("assets/pets")?.dataset().decode();
    let mut files = Vec::new();
    for photo in photos
        .augment(&Augment::new().resize(PHOTO, Filter::BilinearAntialias))
        .epoch(0)
    {
        let photo = photo?;
        let mut file = Vec::new();
        let [height, width] = PHOTO.map(|side| side as u32);
        let pixels = photo.image()?.as_u8().unwrap_or_default();
        JpegEncoder::new_with_quality(&mut file, 90)
            .encode(pixels, width, height, Rgb8)
            .map_err(Error::other)?;
        files.push(Sample::encoded(files.len().to_string(), file, 0));
    }
    Ok(Dataset::from_vec(files))
}

impl Variant<'_> {
    fn print_row(&self, expected: &[f32]) -> Result<()> {
        print!("{:<24}", self.name);
        let mut rate = f64::INFINITY;
        for size in BATCH_SIZES {
            if size as f64 / rate > LONGEST_BATCH.as_secs_f64() {
                break;
            }
            rate = steady_rate(|batches| self.pass(batches, size), self.device)?;
            check(&self.pass(1, size), expected)?;
            print!("{rate:>10.0}");
        }
        println!();
        Ok(())
    }

    fn pass(&self, batches: usize, size: usize) -> Dataset<Batch> {
        let samples = self.photos.repeat_forever().take(batches * size);
        let batches = samples
            .batch(size)
            .augment_on(self.device, &scalar::recipe())
            .prefetch(2);
        if self.reads_back {
            batches.read_back()
        } else {
            batches
        }
    }
}

/// Doubles the pass until it fills a measurement, so that its start-up is negligible on any device.
fn steady_rate(pass: impl Fn(usize) -> Dataset<Batch>, device: &Device) -> Result<f64> {
    // This compiles the shaders.
    support::completed_epoch(&pass(1), 0, device)?;
    let mut len = 1;
    loop {
        let batches = pass(len);
        let epoch = || support::completed_epoch(&batches, 0, device);
        let start = Instant::now();
        epoch()?;
        if start.elapsed() >= A_MEASUREMENT {
            return support::median_rate(A_MEASUREMENT, epoch);
        }
        len *= 2;
    }
}

fn check(batches: &Dataset<Batch>, expected: &[f32]) -> Result<()> {
    let first = batches
        .epoch(0)
        .next()
        .ok_or_else(|| Error::other("there is no batch"))??;
    let values = first.images().to_f32_vec()?;
    let is_close =
        |(value, expected): (&f32, &f32)| 255.0 * (value - expected).abs() <= MOST_LEVELS_APART;
    if values.iter().zip(expected.iter().cycle()).all(is_close) {
        return Ok(());
    }
    Err(Error::other("its pictures differ from the scalar map's"))
}
