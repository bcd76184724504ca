//! Under the operating system's limits.

use std::fs::{self, File};
use std::io::Write;
use std::path::Path;

use feedline::{
    Augment, Dataset, Device, DiskCache, Error, Filter, Image, ImageFolder, Manifest, Sample,
    Shards, TfRecordWriter,
};
use flate2::write::GzEncoder;
use image::{ImageFormat, RgbImage};

use crate::harness::Suite;
use crate::{alone, encoded, write_levels};

pub fn add_to(suite: &mut Suite) {
    for (name, limits, test) in [
        (
            "many_files_need_few_handles",
            "ulimit -n 32",
            many_files_need_few_handles as fn(),
        ),
        (
            "input_past_a_limit_takes_no_memory",
            "ulimit -d 300000",
            input_past_a_limit_takes_no_memory,
        ),
        (
            "a_line_is_resized_in_little_memory",
            "ulimit -d 600000",
            a_line_is_resized_in_little_memory,
        ),
    ] {
        suite.plain(name, move || alone(name, limits, test));
    }
}

fn many_files_need_few_handles() {
    let root = tempfile::tempdir().unwrap();
    write_levels(root.path(), 200);
    let files = ImageFolder::options()
        .classes(&["all"])
        .open(&root)
        .unwrap()
        .dataset();
    TfRecordWriter::new(root.path().join("shard"))
        .samples_per_shard(2)
        .write(files.epoch(0))
        .unwrap();
    let shards = Shards::tfrecord(root.path().join("shard-*")).unwrap();
    for samples in [
        files
            .shuffle()
            .cache_on_disk(&DiskCache::new(root.path().join("cache"), "")),
        shards.stream().label("image/class/label"),
        shards
            .indexed()
            .unwrap()
            .label("image/class/label")
            .shuffle(),
    ] {
        for epoch in 0..2 {
            assert_eq!(
                samples
                    .threads(4)
                    .decode()
                    .epoch(epoch)
                    .map(Result::unwrap)
                    .count(),
                200
            );
        }
    }
}

fn input_past_a_limit_takes_no_memory() {
    let root = tempfile::tempdir().unwrap();
    let sparse = |name: &str| {
        fs::create_dir_all(root.path().join("class")).unwrap();
        File::create(root.path().join(name))
            .unwrap()
            .set_len(3 << 30)
            .unwrap();
        root.path().join(name)
    };
    sparse("class/huge.jpg");
    let dot = [Image::from_u8([1, 1], 1, &[0]).unwrap()];
    let enlarging = Augment::new().resize([60_000, 60_000], Filter::Nearest);
    let mut refusals = vec![
        (
            first_error(
                &ImageFolder::options()
                    .classes(&["class"])
                    .open(&root)
                    .unwrap()
                    .dataset(),
            ),
            "byte_limit",
        ),
        (
            Manifest::open(sparse("huge.csv"), &root, "id").unwrap_err(),
            "limit",
        ),
        (
            first_error(
                &Shards::tfrecord(claiming_a_terabyte(root.path()))
                    .unwrap()
                    .stream(),
            ),
            "byte_limit",
        ),
        (
            Shards::tfrecord("{0..9999999999}").unwrap_err(),
            "more than",
        ),
        (
            enlarging.apply(&Device::cpu(), &dot, 0).unwrap_err(),
            "resize",
        ),
    ];
    for file in claiming_gigapixels() {
        refusals.push((
            first_error(&Dataset::from_vec(vec![Sample::encoded("bomb", file, 0)]).decode()),
            "limit",
        ));
    }
    for (error, cause) in refusals {
        assert!(error.to_string().contains(cause), "{error}");
    }
}

fn first_error<T: Send + 'static>(dataset: &Dataset<T>) -> Error {
    dataset
        .threads(2)
        .epoch(0)
        .next()
        .unwrap()
        .map(drop)
        .unwrap_err()
}

fn claiming_a_terabyte(folder: &Path) -> std::path::PathBuf {
    let length = (1_u64 << 40).to_le_bytes();
    let path = folder.join("bomb.tfrecord.gz");
    let checksum = crc32c::crc32c(&length)
        .rotate_right(15)
        .wrapping_add(0xa282_ead8);
    let mut file = GzEncoder::new(File::create(&path).unwrap(), Default::default());
    file.write_all(&[&length[..], &checksum.to_le_bytes(), &[0; 4096]].concat())
        .unwrap();
    path
}

/// Small files whose headers say that they are 60,000 pixels on a side.
fn claiming_gigapixels() -> Vec<Vec<u8>> {
    let patched = |format, marker: &[u8], offset: usize, sides: &[u8]| {
        let mut file = encoded(&RgbImage::new(8, 8), format);
        let start = file
            .windows(marker.len())
            .position(|window| window == marker)
            .unwrap()
            + offset;
        file[start..][..sides.len()].copy_from_slice(sides);
        file
    };
    let mut png = patched(
        ImageFormat::Png,
        b"IHDR",
        4,
        &60_000_u32.to_be_bytes().repeat(2),
    );
    let mut checksum = flate2::Crc::new();
    checksum.update(&png[12..29]);
    png[29..33].copy_from_slice(&checksum.sum().to_be_bytes());
    vec![
        png,
        patched(
            ImageFormat::Jpeg,
            &[0xff, 0xc0],
            5,
            &60_000_u16.to_be_bytes().repeat(2),
        ),
        patched(
            ImageFormat::Gif,
            b"GIF8",
            6,
            &60_000_u16.to_le_bytes().repeat(2),
        ),
        patched(
            ImageFormat::Bmp,
            b"BM",
            18,
            &60_000_u32.to_le_bytes().repeat(2),
        ),
        b"P6 60000 60000 255 ".to_vec(),
    ]
}

fn a_line_is_resized_in_little_memory() {
    let line = [Image::from_u8([1, 4_000_000], 3, &vec![51; 12_000_000]).unwrap()];
    let batch = Augment::new()
        .resize([8, 8], Filter::BilinearAntialias)
        .apply(&Device::cpu(), &line, 0);
    assert!(
        batch
            .unwrap()
            .images()
            .to_f32_vec()
            .unwrap()
            .iter()
            .all(|value| (value - 0.2).abs() < 1e-4)
    );
}
