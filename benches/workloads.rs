//! Whole pipelines, from files to `f32` tensors, on `Device::auto()`. `docs/performance.md` defines them.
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

use clap::Parser;
use cpu_time::ProcessTime;
use feedline::wgpu30::{self, wgpu};
use feedline::{Auto, Decode, Device, Result};
use pipelines::{Setup, Workload, real_jpegs};

#[derive(Parser)]
struct Arguments {
    #[arg(default_value = "guide")]
    workload: Workload,
    #[arg(default_value = "assets/pets")]
    folder: PathBuf,
    #[arg(default_value_t = usize::MAX, hide_default_value = true)]
    most_files: usize,
    /// Also time other numbers of threads, hand-picked settings and the profiler against the defaults.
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
    /// Keep the JPEG indexes here.
    #[arg(long)]
    index_folder: Option<PathBuf>,
    /// `cargo bench` passes this.
    #[arg(long, hide = true)]
    bench: bool,
}

fn main() -> Result<()> {
    let arguments = Arguments::parse();
    let workload = arguments.workload;
    let device = if arguments.host_only { host_only_device()? } else { Device::auto() };
    let setup = Setup {
        workload,
        files: real_jpegs(&arguments.folder, arguments.most_files)?,
        reads_back: device.is_gpu() && !arguments.host_only && workload != Workload::Resident,
        device,
        decode: arguments
            .index_folder
            .clone()
            .map_or_else(Decode::new, |path| Decode::new().index_folder(path)),
        prefetch: Auto.into(),
        pass_len: arguments.repeat_to,
    };
    let rate =
        if workload == Workload::Decode { time_decoding(&setup)? } else { time_batches(&setup, &arguments)? };
    if arguments.host_only {
        let on_cpu = Setup { device: Device::cpu(), pass_len: None, ..setup };
        let batches = on_cpu.batches()?;
        let cpu_rate = measure(&on_cpu, |number| support::completed_epoch(&batches, number, &on_cpu.device))?;
        println!(
            "The host's side alone is {:.1} times the CPU path's {cpu_rate:.0} images/s.",
            rate / cpu_rate
        );
        println!("That is an upper bound: no shader ran and nothing was read back, so no GPU can do better.");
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
    measure(setup, |number| decoded.epoch(number).map(|sample| sample.map(|_| 1)).sum())
}

fn time_batches(setup: &Setup, arguments: &Arguments) -> Result<f64> {
    let batches = setup.batches()?;
    let rate = measure(setup, |number| support::completed_epoch(&batches, number, &setup.device))?;
    if arguments.compare {
        experiments::compare(&batches, |decoders, prefetch| {
            Setup { decode: setup.decode.clone().parallel(decoders), prefetch, ..setup.clone() }.batches()
        })?;
    }
    if arguments.trainer {
        experiments::train(&batches, Duration::from_secs_f64(setup.workload.batch_size() as f64 / rate))?;
    }
    Ok(rate)
}

/// `epoch` returns how many images it made.
fn measure(setup: &Setup, epoch: impl Fn(u64) -> Result<usize>) -> Result<f64> {
    println!("{} files, on {}", setup.files.len().unwrap_or_default(), setup.device);
    let start = Instant::now();
    let images = epoch(0)?;
    println!("first epoch: {:.0} images/s", images as f64 / start.elapsed().as_secs_f64());

    let (computing, mut epochs) = (ProcessTime::now(), 0);
    let rate = support::median_rate(Duration::from_secs(1), || {
        epochs += 1;
        epoch(epochs)
    })?;
    let micros = computing.elapsed().as_secs_f64() * 1e6 / (epochs as usize * images) as f64;
    println!("host CPU time: {micros:.1} µs an image");
    if let Some(megabytes) = support::peak_megabytes() {
        println!("peak memory: {megabytes:.0} MB");
    }
    Ok(rate)
}
