//! Whole pipelines, from files to `f32` tensors, on `Device::auto()`. `benches/README.md` defines
//! them.
//!
//! ```text
//! cargo bench --bench workloads -- WORKLOAD FOLDER [MOST_FILES] [OPTIONS]
//! ```

#[path = "support/experiments.rs"]
mod experiments;
#[path = "support/pipelines.rs"]
mod pipelines;
mod support;

use std::path::PathBuf;
use std::time::{Duration, Instant};

use clap::{Parser, ValueEnum};
use cpu_time::ProcessTime;
use feedline::wgpu30::{self, wgpu};
use feedline::{Auto, Batch, Dataset, Decode, Device, Placement, Profiler, Result};
use pipelines::{Setup, Workload, real_jpegs};

#[derive(Parser)]
struct Arguments {
    #[arg(default_value = "guide")]
    workload: Workload,
    #[arg(default_value = "assets/pets")]
    folder: PathBuf,
    #[arg(default_value_t = usize::MAX, hide_default_value = true)]
    most_files: usize,
    /// Also time other numbers of threads, hand-picked settings and the profiler against the
    /// defaults.
    #[arg(long)]
    compare: bool,
    /// Also run a consumer that sleeps a little longer than a batch takes.
    #[arg(long)]
    trainer: bool,
    /// Time the GPU path on wgpu's no-op back end, beside the CPU path. It is an upper bound.
    #[arg(long)]
    host_only: bool,
    /// Repeat the samples until a pass has this many.
    #[arg(long, value_name = "SAMPLES")]
    repeat_to: Option<usize>,
    /// Where JPEGs are decoded, on a GPU.
    #[arg(long, default_value = "auto")]
    place: Place,
    /// Use batches of this size.
    #[arg(long)]
    batch: Option<usize>,
    /// Use at most this many threads.
    #[arg(long)]
    threads: Option<usize>,
    /// Leave the batches on the GPU, as a trainer on the same device would.
    #[arg(long)]
    no_read_back: bool,
    /// Keep the JPEG indexes here.
    #[arg(long)]
    index_folder: Option<PathBuf>,
    /// `cargo bench` passes this.
    #[arg(long, hide = true)]
    bench: bool,
}

#[derive(Clone, Copy, ValueEnum)]
enum Place {
    Auto,
    Cpu,
    Gpu,
}

impl Arguments {
    fn setup(&self) -> Result<Setup> {
        let device = if self.host_only {
            host_only_device()?
        } else {
            Device::auto()
        };
        let stays = self.host_only || self.no_read_back || self.workload.stays_on_the_gpu();
        let mut files = real_jpegs(&self.folder, self.most_files)?;
        if let Some(threads) = self.threads {
            files = files.threads(threads);
        }
        let mut decode = Decode::new().place(match self.place {
            Place::Auto => Placement::Auto,
            Place::Cpu => Placement::Cpu,
            Place::Gpu => Placement::Gpu,
        });
        if let Some(folder) = &self.index_folder {
            decode = decode.index_folder(folder);
        }
        Ok(Setup {
            workload: self.workload,
            files,
            reads_back: device.is_gpu() && !stays,
            device,
            batch_size: self.batch.unwrap_or(self.workload.batch_size()),
            decode,
            prefetch: Auto.into(),
            pass_len: self.repeat_to,
        })
    }
}

fn main() -> Result<()> {
    let arguments = Arguments::parse();
    let workload = arguments.workload;
    let mut setup = arguments.setup()?;
    // Two first epochs are timed here, and neither may find the other's indexes.
    let index_folders = tempfile::tempdir()?;
    let is_indexed_twice = arguments.host_only && workload == Workload::FirstEpoch;
    if is_indexed_twice {
        setup.decode = setup.decode.index_folder(index_folders.path().join("gpu"));
    }
    let rate = if workload == Workload::Decode {
        time_decoding(&setup)?
    } else {
        time_batches(&setup, &arguments)?
    };
    if arguments.host_only {
        let mut on_cpu = Setup {
            workload: workload.on_cpu(),
            device: Device::cpu(),
            pass_len: None,
            ..setup
        };
        if is_indexed_twice {
            on_cpu.decode = on_cpu.decode.index_folder(index_folders.path().join("cpu"));
        }
        let batches = on_cpu.batches()?;
        let cpu_rate = measure(&on_cpu, |number| {
            support::completed_epoch(&batches, number, &on_cpu.device)
        })?;
        let ratio = rate / cpu_rate;
        let name = on_cpu.workload.name();
        println!(
            "The host's side alone is {ratio:.1} times the CPU path's {name}, \
             at {cpu_rate:.0} images/s."
        );
        println!(
            "That is an upper bound: no shader ran and nothing was read back, \
             so no GPU can do better."
        );
    }
    println!("feedline {} {rate:.0}", workload.name());
    Ok(())
}

/// A GPU that takes no time: it accepts every command, and runs no shader.
fn host_only_device() -> Result<Device> {
    let (device, queue) = wgpu::Device::noop(&wgpu::DeviceDescriptor::default());
    wgpu30::device(device, queue)
}

fn time_decoding(setup: &Setup) -> Result<f64> {
    let decoded = setup.decoded();
    measure(setup, |number| {
        decoded.epoch(number).map(|sample| sample.map(|_| 1)).sum()
    })
}

fn time_batches(setup: &Setup, arguments: &Arguments) -> Result<f64> {
    let batches = setup.batches()?;
    let rate = measure(setup, |number| {
        support::completed_epoch(&batches, number, &setup.device)
    })?;
    if setup.device.is_gpu() {
        profile_the_gpu(&batches, &setup.device)?;
    }
    if arguments.compare {
        experiments::compare(&batches, |decoders, prefetch| {
            Setup {
                decode: setup.decode.clone().parallel(decoders),
                prefetch,
                ..setup.clone()
            }
            .batches()
        })?;
    }
    if arguments.trainer {
        experiments::train(
            &batches,
            Duration::from_secs_f64(setup.batch_size as f64 / rate),
        )?;
    }
    Ok(rate)
}

/// In an epoch of its own, so that the queries cost the others nothing.
fn profile_the_gpu(batches: &Dataset<Batch>, device: &Device) -> Result<()> {
    let profiler = Profiler::new();
    let images = support::completed_epoch(&batches.profile(&profiler), 0, device)?;
    let report = profiler.report();
    let micros = |name| Some(report.stage(name)?.busy().as_secs_f64() * 1e6 / images as f64);
    match (
        micros("GPU decode").unwrap_or_default(),
        micros("GPU augment"),
    ) {
        (decoding, Some(augmenting)) => println!(
            "GPU time: {:.2} µs an image, {decoding:.2} to decode and {augmenting:.2} to augment",
            decoding + augmenting
        ),
        (_, None) => println!("the device has no timestamps, so its time is unknown"),
    }
    println!("{}", report.advice());
    Ok(())
}

/// `epoch` returns how many images it made.
fn measure(setup: &Setup, epoch: impl Fn(u64) -> Result<usize>) -> Result<f64> {
    println!(
        "{} files, on {}",
        setup.files.len().unwrap_or_default(),
        setup.device
    );
    let start = Instant::now();
    let images = epoch(0)?;
    let first_rate = images as f64 / start.elapsed().as_secs_f64();
    println!("first epoch: {first_rate:.0} images/s");
    if setup.workload == Workload::FirstEpoch {
        return Ok(first_rate);
    }

    let computing = ProcessTime::now();
    let mut epochs = 0;
    let rate = support::median_rate(Duration::from_secs(1), || {
        epochs += 1;
        epoch(epochs)
    })?;
    let micros = computing.elapsed().as_secs_f64() * 1e6 / (epochs as usize * images) as f64;
    println!("host CPU time: {micros:.2} µs an image");
    if let Some(megabytes) = support::peak_megabytes() {
        println!("peak memory: {megabytes:.0} MB");
    }
    Ok(rate)
}
