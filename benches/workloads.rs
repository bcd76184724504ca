//! Whole pipelines, from files to `f32` tensors on the host, in batches of 64 on `Device::auto()`.
//!
//! ```text
//! cargo bench --bench workloads -- guide|imagenet|cached FOLDER [MOST_FILES] [--compare]
//! ```
//!
//! `--compare` also times hand-picked settings and the profiler against the defaults.

mod support;

use std::fs::File;
use std::io::Read;
use std::path::Path;
use std::time::{Duration, Instant};

use cpu_time::ProcessTime;
use feedline::{
    Amount, Augment, Auto, Batch, Dataset, Decode, Device, Error, Filter, ImageFolder, Profiler, Result,
    Sample,
};

const USAGE: &str = "usage: workloads guide|imagenet|cached FOLDER [MOST_FILES] [--compare]";
const BATCH: usize = 64;
const SIZE: [usize; 2] = [224, 224];
const COMPARISON_ROUNDS: usize = 15;

struct Workload {
    name: String,
    files: Dataset<Sample>,
    device: Device,
}

fn main() -> Result<()> {
    let (flags, arguments): (Vec<_>, Vec<_>) =
        support::arguments().into_iter().partition(|argument| argument == "--compare");
    let (name, folder, most) = match &arguments[..] {
        [] => ("guide", "assets/pets", usize::MAX),
        [name, folder] => (&**name, &**folder, usize::MAX),
        [name, folder, most] => (&**name, &**folder, most.parse().map_err(|_| Error::other(USAGE))?),
        _ => return Err(Error::other(USAGE)),
    };
    let workload =
        Workload { name: name.into(), files: real_jpegs(folder.as_ref(), most)?, device: Device::auto() };
    let batches = workload.pipeline(Auto.into(), Auto.into())?;
    println!("{} files, on {}", workload.files.len().unwrap_or_default(), workload.device);

    let start = Instant::now();
    let images = epoch(&batches, 0)?;
    println!("first epoch: {:.0} images/s", images as f64 / start.elapsed().as_secs_f64());

    let (computing, mut epochs) = (ProcessTime::now(), 0);
    let rate = support::median_rate(Duration::from_secs(1), || {
        epochs += 1;
        epoch(&batches, epochs)
    })?;
    println!(
        "CPU time: {:.0} µs an image",
        computing.elapsed().as_secs_f64() * 1e6 / (epochs as usize * images) as f64
    );
    if let Some(kilobytes) = peak_kilobytes() {
        println!("peak memory: {:.0} MB", kilobytes * 1024.0 / 1e6);
    }
    if !flags.is_empty() {
        workload.compare(&batches)?;
    }
    println!("feedline {name} {rate:.0}");
    Ok(())
}

impl Workload {
    fn pipeline(&self, decoders: Amount, depth: Amount) -> Result<Dataset<Batch>> {
        let decoded = self.files.decode_with(Decode::new().parallel(decoders));
        let (samples, recipe) = match &*self.name {
            "guide" => (decoded, support::jitter().resize(SIZE, Filter::Bilinear)),
            "imagenet" => (decoded, Augment::imagenet_train(SIZE[0])),
            "cached" => {
                (decoded.augment(&Augment::new().resize(SIZE, Filter::Bilinear)).cache(), support::jitter())
            }
            _ => return Err(Error::other(USAGE)),
        };
        let batches = samples.batch(BATCH).augment_on(&self.device, &recipe).prefetch(depth);
        Ok(if self.device.is_gpu() { batches.read_back() } else { batches })
    }

    /// Each variant's epochs alternate with the defaults', so that a noisy machine slows both.
    fn compare(&self, defaults: &Dataset<Batch>) -> Result<()> {
        let cores = std::thread::available_parallelism()?.get();
        let mut variants = vec![("profiled".to_owned(), defaults.profile(&Profiler::new()))];
        for (decoders, depth) in
            [(cores.div_ceil(2), 2), (cores, 1), (cores, 2), (cores, 4), (2 * cores, 2), (4 * cores, 4)]
        {
            variants.push((
                format!("{decoders} decoders, prefetch {depth}"),
                self.pipeline(decoders.into(), depth.into())?,
            ));
        }
        let seconds = |batches| {
            let start = Instant::now();
            epoch(batches, 0).map(|_| start.elapsed().as_secs_f64())
        };
        for (name, variant) in &variants {
            seconds(variant)?;
            let ratios: Result<Vec<f64>> =
                (0..COMPARISON_ROUNDS).map(|_| Ok(seconds(defaults)? / seconds(variant)?)).collect();
            let mut ratios = ratios?;
            ratios.sort_by(f64::total_cmp);
            println!("{name}: {:.3} times the defaults' rate", ratios[COMPARISON_ROUNDS / 2]);
        }
        Ok(())
    }
}

fn epoch(batches: &Dataset<Batch>, number: u64) -> Result<usize> {
    batches.epoch(number).map(|batch| Ok(batch?.len())).sum()
}

/// Up to `most` files, evenly spread. Misnamed files are left out, because most peers stop at one.
fn real_jpegs(root: &Path, most: usize) -> Result<Dataset<Sample>> {
    let folder = ImageFolder::open(root)?;
    let is_jpeg = |name: &str| {
        let mut start = [0; 2];
        File::open(root.join(name)).and_then(|mut file| file.read_exact(&mut start)).is_ok()
            && start == [0xff, 0xd8]
    };
    let jpegs: Vec<_> =
        folder.names().enumerate().filter(|(_, name)| is_jpeg(name)).map(|(index, _)| index).collect();
    if jpegs.is_empty() || most == 0 {
        return Err(Error::other("there is no JPEG to time").with_file(root));
    }
    let step = (jpegs.len() / most).max(1);
    Ok(folder.dataset().select(jpegs.into_iter().step_by(step).take(most)))
}

/// Only Linux tells.
fn peak_kilobytes() -> Option<f64> {
    let status = std::fs::read_to_string("/proc/self/status").ok()?;
    status.lines().find_map(|line| line.strip_prefix("VmHWM:")?.trim().strip_suffix(" kB")?.parse().ok())
}
