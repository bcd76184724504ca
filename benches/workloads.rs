//! Whole pipelines, from files to `f32` tensors on the host, in batches of 64 on `Device::auto()`.
//!
//! ```text
//! cargo bench --bench workloads -- WORKLOAD FOLDER [MOST_FILES] [--compare] [--trainer]
//! ```
//!
//! `docs/performance.md` defines the workloads. `--compare` also times one thread, hand-picked
//! settings and the profiler against the defaults. `--trainer` also runs sleeping consumers.

#[path = "support/experiments.rs"]
mod experiments;
mod support;

use std::fs::File;
use std::io::Read;
use std::path::Path;
use std::time::{Duration, Instant};

use cpu_time::ProcessTime;
use feedline::{
    Amount, Augment, Auto, Batch, Dataset, Decode, Device, Error, Filter, ImageArray, ImageFolder, Result,
    Sample,
};

const USAGE: &str = "usage: workloads guide|imagenet|cached|resident|cifar|decode FOLDER [MOST_FILES] [--compare] [--trainer]";
const BATCH: usize = 64;
const SIZE: [usize; 2] = [224, 224];
const CIFAR_SHAPE: [usize; 4] = [10_000, 32, 32, 3];

struct Workload {
    name: String,
    files: Dataset<Sample>,
    device: Device,
}

fn main() -> Result<()> {
    let (flags, arguments): (Vec<_>, Vec<_>) = support::arguments()
        .into_iter()
        .partition(|argument| ["--compare", "--trainer"].contains(&&**argument));
    let (name, folder, most) = match &arguments[..] {
        [] => ("guide", "assets/pets", usize::MAX),
        [name, folder] => (&**name, &**folder, usize::MAX),
        [name, folder, most] => (&**name, &**folder, most.parse().map_err(|_| Error::other(USAGE))?),
        _ => return Err(Error::other(USAGE)),
    };
    let workload =
        Workload { name: name.into(), files: real_jpegs(folder.as_ref(), most)?, device: Device::auto() };
    println!("{} files, on {}", workload.files.len().unwrap_or_default(), workload.device);
    let rate = if name == "decode" {
        let decoded = workload.files.decode();
        measure(|number| decoded.epoch(number).map(|sample| sample.map(|_| 1)).sum())?
    } else {
        let batches = workload.pipeline(Auto.into(), Auto.into())?;
        let rate = measure(|number| support::completed_epoch(&batches, number, &workload.device))?;
        for flag in flags {
            match &*flag {
                "--compare" => {
                    experiments::compare(&batches, |decoders, depth| workload.pipeline(decoders, depth))?
                }
                _ => experiments::train(&batches, Duration::from_secs_f64(BATCH as f64 / rate))?,
            }
        }
        rate
    };
    println!("feedline {name} {rate:.0}");
    Ok(())
}

/// `epoch` returns how many images it made.
fn measure(epoch: impl Fn(u64) -> Result<usize>) -> Result<f64> {
    let start = Instant::now();
    let images = epoch(0)?;
    println!("first epoch: {:.0} images/s", images as f64 / start.elapsed().as_secs_f64());

    let (computing, mut epochs) = (ProcessTime::now(), 0);
    let rate = support::median_rate(Duration::from_secs(1), || {
        epochs += 1;
        epoch(epochs)
    })?;
    println!(
        "CPU time: {:.0} µs an image",
        computing.elapsed().as_secs_f64() * 1e6 / (epochs as usize * images) as f64
    );
    if let Some(megabytes) = support::peak_megabytes() {
        println!("peak memory: {megabytes:.0} MB");
    }
    Ok(rate)
}

impl Workload {
    fn pipeline(&self, decoders: Amount, depth: Amount) -> Result<Dataset<Batch>> {
        let decoded = self.files.decode_with(Decode::new().parallel(decoders));
        let resized = |size| decoded.augment(&Augment::new().resize(size, Filter::Bilinear));
        let (samples, recipe) = match &*self.name {
            "guide" => (decoded, support::jitter().resize(SIZE, Filter::Bilinear)),
            "imagenet" => (decoded, Augment::imagenet_train(SIZE[0])),
            "cached" => (resized(SIZE).cache(), support::jitter()),
            "resident" => (resized(SIZE).cache_on(&self.device, 4 << 30), support::jitter()),
            "cifar" => (as_array(&resized([32, 32]))?, Augment::cifar_train()),
            _ => return Err(Error::other(USAGE)),
        };
        let batches = samples.batch(BATCH).augment_on(&self.device, &recipe).prefetch(depth);
        Ok(if self.device.is_gpu() && self.name != "resident" { batches.read_back() } else { batches })
    }
}

/// The thumbnails, repeated until they fill an array like one of CIFAR's.
fn as_array(thumbnails: &Dataset<Sample>) -> Result<Dataset<Sample>> {
    let mut values = Vec::new();
    for sample in thumbnails.cache().repeat_forever().take(CIFAR_SHAPE[0]).epoch(0) {
        values.extend_from_slice(sample?.image()?.as_u8().unwrap_or_default());
    }
    ImageArray::from_u8(values, &CIFAR_SHAPE)?.labelled(vec![0; CIFAR_SHAPE[0]])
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
