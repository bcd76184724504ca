//! Trains a small network to tell cats from dogs, with feedline for the input and burn for the
//! rest.
//!
//! ```text
//! cargo run --release --example cats_vs_dogs -- --data PetImages
//! ```

mod headless;
mod model;
mod photos;
mod training;

use std::path::PathBuf;
use std::process::ExitCode;

use clap::builder::RangedU64ValueParser;
use clap::{Parser, ValueEnum};
use feedline::{Augment, Batch, Dataset, Device, Error, Filter, Profiler, Result};
use feedline_burn::Bridge;

use crate::training::Trainer;

const BUNDLED_PHOTOS: &str = concat!(env!("CARGO_MANIFEST_DIR"), "/../../assets/pets");
const BUNDLED_REPEATS: usize = 100;
const MOST_BAD_FILES: usize = 100;

/// Trains a small network to tell cats from dogs.
#[derive(Parser)]
struct Options {
    /// A folder or zip with a subfolder of photos for each class, or TFRecord shards [default:
    /// three bundled photos]
    #[arg(long, value_name = "DIR")]
    data: Option<PathBuf>,
    /// Passes over the photos [default: 35, or 3 on the bundled photos]
    #[arg(long, value_name = "N", value_parser = clap::value_parser!(u64).range(1..))]
    epochs: Option<u64>,
    /// The side of the square images that the network sees
    #[arg(long, value_name = "N", default_value_t = 64)]
    #[arg(value_parser = RangedU64ValueParser::<usize>::new().range(16..=1024))]
    size: usize,
    /// Images in a training step
    #[arg(long, value_name = "N", default_value_t = 32)]
    #[arg(value_parser = RangedU64ValueParser::<usize>::new().range(1..))]
    batch: usize,
    /// Where to augment
    #[arg(long, value_enum, default_value_t = Place::Auto)]
    device: Place,
    /// Where to write preview.png and timeline.svg
    #[arg(long, value_name = "DIR", default_value = "out")]
    out: PathBuf,
}

#[derive(Clone, Copy, ValueEnum)]
enum Place {
    Auto,
    Cpu,
    Gpu,
}

fn main() -> ExitCode {
    // SAFETY: no thread has started.
    #[expect(unsafe_code, reason = "it sets an environment variable")]
    unsafe {
        headless::silence_wayland();
    }
    match run(&Options::parse()) {
        Ok(()) => ExitCode::SUCCESS,
        Err(error) => {
            eprintln!("error: {error}");
            ExitCode::FAILURE
        }
    }
}

fn run(options: &Options) -> Result<()> {
    let pets = photos::open(options.data.as_deref().unwrap_or(BUNDLED_PHOTOS.as_ref()))?;
    let bridge = open_devices(options.device)?;
    std::fs::create_dir_all(&options.out)
        .map_err(|cause| Error::from(cause).with_file(&options.out))?;
    println!(
        "{} photos of {}",
        pets.samples.len().unwrap_or_default(),
        pets.classes.join(", ")
    );

    let (train, valid, epochs) = if options.data.is_some() {
        let (train, valid) = pets.samples.split(0.2, 7)?;
        (train, Some(valid), options.epochs.unwrap_or(35))
    } else {
        (
            pets.samples.repeat(BUNDLED_REPEATS),
            None,
            options.epochs.unwrap_or(3),
        )
    };
    let size = [options.size; 2];
    let recipe = Augment::new()
        .flip_horizontal(0.5)
        .flip_vertical(0.5)
        .brightness(-0.1..=0.1)
        .saturation(0.75..=1.5)
        .hue(-0.15..=0.15)
        .contrast(0.75..=1.5)
        .resize(size, Filter::Bilinear);
    let resize = Augment::new().resize(size, Filter::Bilinear);
    let feeding = bridge.feed_options().seed(42).bad_files(MOST_BAD_FILES);
    let photos = train.len().unwrap_or_default();
    let train = bridge.deliver(&train.for_training_with(&recipe, options.batch, &feeding));
    let valid = valid
        .map(|valid| bridge.deliver(&valid.for_evaluation_with(&resize, options.batch, &feeding)));

    let first: Batch = train
        .epoch(0)
        .next()
        .ok_or_else(|| Error::other("there is no readable photo to train on"))??;
    first.save_preview(options.out.join("preview.png"))?;

    let profiler = Profiler::new();
    let mut trainer = Trainer::new(&bridge, pets.classes.len(), epochs, photos);
    for epoch in 0..epochs {
        // The last epoch is enough for a timeline, and is past any warming up.
        trainer.train(
            &if epoch + 1 == epochs {
                train.profile(&profiler)
            } else {
                train.clone()
            },
            epoch,
        )?;
    }
    profiler.save_timeline(options.out.join("timeline.svg"))?;
    println!(
        "{}\nwrote preview.png and timeline.svg to {}",
        profiler.report().advice(),
        options.out.display()
    );

    let accuracy = valid.as_ref().map(|valid| trainer.accuracy(valid));
    for error in [Some(&train), valid.as_ref()]
        .into_iter()
        .flatten()
        .flat_map(Dataset::bad_samples)
    {
        println!("skipped {error}");
    }
    match accuracy {
        Some(accuracy) => println!("validation accuracy: {:.3}", accuracy?),
        None => println!(
            "So few photos show the pipeline, not accuracy. For that, \
             get Microsoft's \"Kaggle Cats and Dogs Dataset\" from\n\
             https://www.microsoft.com/en-us/download/details.aspx?id=54765, \
             and pass the zip as --data."
        ),
    }
    Ok(())
}

fn open_devices(place: Place) -> Result<Bridge> {
    let device = match place {
        Place::Auto => Device::auto(),
        Place::Cpu => Device::cpu(),
        Place::Gpu => Device::gpu()?,
    };
    device.check()?;
    #[cfg(feature = "wgpu")]
    if device.is_gpu() {
        let bridge = Bridge::shared_wgpu()?;
        println!(
            "augmenting and training on {}, with no read-back",
            bridge.augmenting()
        );
        return Ok(bridge);
    }
    println!("augmenting on {device}, training on the CPU");
    Ok(Bridge::new(device, burn::tensor::Device::flex()))
}
