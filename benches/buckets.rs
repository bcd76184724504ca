//! Compares a first epoch from a bucket that takes 30 ms to answer with one from the local disk.
//!
//! ```text
//! cargo bench --bench buckets --features remote -- [FOLDER] [FILES] [stream|files|indexed]
//! ```
//!
//! Each epoch has a new process and an empty cache folder, and its time includes opening the source.

#[path = "support/bucket.rs"]
mod bucket;
mod support;

use std::fs;
use std::path::Path;
use std::process::{Command, Stdio};
use std::time::{Duration, Instant};

use cpu_time::ProcessTime;
use feedline::{
    Augment, Dataset, Device, Error, ImageFolder, Location, Remote, Result, Sample, Shards,
    TfRecordWriter,
};

const LATENCY: Duration = Duration::from_millis(30);
const ROUNDS: usize = 3;
const SAMPLES_A_SHARD: usize = 1000;
const SOURCES: [&str; 3] = ["stream", "files", "indexed"];

/// What one epoch took, for each image.
struct Cost {
    seconds: f64,
    cpu_seconds: f64,
    servers_cpu_seconds: f64,
}

fn main() -> Result<()> {
    let arguments = support::arguments();
    // This is how `measure` calls the program again.
    if let [flag, source, place] = &arguments[..]
        && flag == "--epoch"
    {
        return first_epoch(source, place);
    }
    let photos = arguments.first().map_or("assets/pets", String::as_str);
    let count = arguments.get(1).map_or("16000", String::as_str);
    let data = tempfile::tempdir()?;
    write_data(photos, count.parse().map_err(Error::other)?, data.path())?;
    let endpoint = bucket::serve(data.path(), LATENCY)?;
    let prompt_endpoint = bucket::serve(data.path(), Duration::ZERO)?;

    let chosen = arguments.get(2);
    for source in SOURCES {
        if chosen.is_some_and(|chosen| chosen != source) {
            continue;
        }
        let places = [
            ("disk", &*data.path().to_string_lossy()),
            ("bucket", &endpoint),
            ("bucket without latency", &prompt_endpoint),
        ];
        let mut costs = places.map(|_| Vec::new());
        for _ in 0..ROUNDS {
            for ((_, place), costs) in places.iter().zip(&mut costs) {
                costs.push(measure(source, place)?);
            }
        }
        for ((name, _), own) in places.iter().zip(&costs) {
            let of_disk = std::iter::zip(&costs[0], own);
            println!(
                "{source} from the {name}: {:.0} images/s, {:.0}% of the disk's rate. \
                 CPU time for an image: {:.0} us, and {:.0} in the server.",
                median(own.iter().map(|cost| 1.0 / cost.seconds)),
                median(of_disk.map(|(disk, cost)| 100.0 * disk.seconds / cost.seconds)),
                median(own.iter().map(|cost| 1e6 * cost.cpu_seconds)),
                median(own.iter().map(|cost| 1e6 * cost.servers_cpu_seconds)),
            );
        }
    }
    Ok(())
}

fn median(values: impl Iterator<Item = f64>) -> f64 {
    let mut values: Vec<_> = values.collect();
    values.sort_by(f64::total_cmp);
    values[values.len() / 2]
}

/// Writes copies of the photos as `files`, and the same as `shards`.
fn write_data(photos: &str, count: usize, folder: &Path) -> Result<()> {
    let photos = ImageFolder::unlabelled(photos)?.repeat_forever();
    let files = folder.join("files");
    for (number, photo) in photos.epoch(0).take(count).enumerate() {
        let mut bytes = photo?.encoded_bytes().unwrap_or_default().to_vec();
        // Equal files would share an index, which a first epoch has yet to make.
        bytes.extend(number.to_le_bytes());
        let class = files.join(format!("class{}", number % 10));
        fs::create_dir_all(&class)?;
        fs::write(class.join(format!("{number}.jpg")), bytes)?;
    }
    let samples = ImageFolder::open(files)?.dataset().shuffle();
    let writer = TfRecordWriter::new(folder.join("shards/train"));
    writer
        .samples_per_shard(SAMPLES_A_SHARD)
        .write(samples.epoch(0))?;
    Ok(())
}

fn measure(source: &str, place: &str) -> Result<Cost> {
    let cache = tempfile::tempdir()?;
    let before = ProcessTime::now();
    let output = Command::new(std::env::current_exe()?)
        .args(["--epoch", source, place])
        .env("FEEDLINE_CACHE_DIR", cache.path())
        .stderr(Stdio::inherit())
        .output()?;
    let serving = before.elapsed().as_secs_f64();
    let printed = serde_json::from_slice(&output.stdout).map_err(Error::other)?;
    let [images, seconds, cpu_seconds]: [f64; 3] = printed;
    Ok(Cost {
        seconds: seconds / images,
        cpu_seconds: cpu_seconds / images,
        servers_cpu_seconds: serving / images,
    })
}

fn first_epoch(source: &str, place: &str) -> Result<()> {
    let start = Instant::now();
    let cpu_start = ProcessTime::now();
    let device = Device::auto();
    let batches = open(source, place)?
        .decode()
        .batch(64)
        .augment_on(&device, &Augment::imagenet_train(224));
    let images = support::completed_epoch(&batches, 0, &device)?;
    let seconds = start.elapsed().as_secs_f64();
    let cpu_seconds = cpu_start.elapsed().as_secs_f64();
    println!("[{images}, {seconds}, {cpu_seconds}]");
    Ok(())
}

fn open(source: &str, place: &str) -> Result<Dataset<Sample>> {
    if source == "files" {
        let folder = ImageFolder::open(location(place, "files"))?;
        return Ok(folder.dataset().shuffle());
    }
    let shards = Shards::tfrecord(location(place, "shards/train-*"))?;
    let records = match source {
        "stream" => shards.stream(),
        _ => shards.indexed()?.shuffle(),
    };
    Ok(records.label("image/class/label"))
}

/// `place` is a folder, or the bucket's endpoint.
fn location(place: &str, path: &str) -> Location {
    if !place.starts_with("http://") {
        return Path::new(place).join(path).into();
    }
    let remote = Remote::new(&format!("s3://{}/{path}", bucket::NAME))
        .option("endpoint", place)
        .option("region", "us-east-1")
        .option("access_key_id", "dummy")
        .option("secret_access_key", "dummy");
    remote.into()
}
