//! Fuzzes all that feedline reads, but for images. The input's first byte chooses what the rest is
//! taken for.

#![no_main]

use std::fs;
use std::path::Path;
use std::sync::LazyLock;

use feedline::{
    Augment, Checkpoint, Dataset, Device, Image, ImageFolder, Manifest, Result, Shards,
};
use tempfile::TempDir;

const BYTE_LIMIT: u64 = 1 << 20;

/// Holds the input as a file, and two images for a list to name.
static FOLDER: LazyLock<TempDir> = LazyLock::new(|| {
    let folder = tempfile::tempdir().unwrap();
    for name in ["1.jpg", "b.png"] {
        fs::write(folder.path().join(name), "").unwrap();
    }
    folder
});

libfuzzer_sys::fuzz_target!(|input: &[u8]| {
    let Some((kind, bytes)) = input.split_first() else {
        return;
    };
    let text = String::from_utf8_lossy(bytes);
    let file = |name: &str, bytes: &[u8]| {
        let path = FOLDER.path().join(name);
        fs::write(&path, bytes).unwrap();
        path
    };
    // Any error will do. A panic, even a caught one, stops the fuzzer, as do a hang and a huge
    // allocation.
    let _ = match kind % 9 {
        0 => shards(Shards::tfrecord(file("shard", bytes))),
        1 => shards(Shards::tfrecord(file("shard", &framed(bytes)))),
        2 => shards(Shards::webdataset(file("shard", bytes))),
        3 => shards(Shards::tfds(
            file("dataset_info.json", bytes).with_file_name(""),
            "train",
        )),
        4 => Shards::tfrecord(FOLDER.path().join(text.replace(['/', '\\'], "_"))).map(drop),
        5 => archive(&file("photos.zip", bytes)),
        6 => manifest(&file("labels.csv", bytes)),
        7 => checkpoint(&text),
        _ => recipe(&text),
    };
});

fn drain<T: Send + 'static>(dataset: &Dataset<T>) {
    dataset.epoch(0).for_each(drop);
}

fn archive(path: &Path) -> Result<()> {
    let folder = ImageFolder::options().byte_limit(BYTE_LIMIT).open(path)?;
    drain(&folder.dataset());
    Ok(())
}

fn shards(shards: Result<Shards>) -> Result<()> {
    let shards = shards?.byte_limit(BYTE_LIMIT);
    drain(&shards.stream().label("image/class/label"));
    shards.indexed().map(|records| drain(&records.label("cls")))
}

/// Makes a TFRecord with the right checksums, which the fuzzer would never find.
fn framed(example: &[u8]) -> Vec<u8> {
    let checksum = |bytes| {
        crc32c::crc32c(bytes)
            .rotate_right(15)
            .wrapping_add(0xa282_ead8)
            .to_le_bytes()
    };
    let length = (example.len() as u64).to_le_bytes();
    [&length[..], &checksum(&length), example, &checksum(example)].concat()
}

fn manifest(csv: &Path) -> Result<()> {
    for id_column in [0, 1] {
        let _ = Manifest::open(csv, FOLDER.path(), id_column).and_then(|list| list.labelled("1"));
    }
    let manifest = Manifest::open(csv, FOLDER.path(), "id")?.label_separator(' ');
    let _ = manifest.valued(&["label"]);
    let _ = manifest.multi_labelled("label");
    manifest.labelled("label").map(|samples| drain(&samples))
}

/// The input is the position, in a checkpoint that is otherwise this pipeline's.
fn checkpoint(position: &str) -> Result<()> {
    let numbers = Dataset::range(0..9)
        .shuffle()
        .shard(1, 2, feedline::ShardPolicy::Uneven)
        .repeat(2);
    let pipeline = numbers
        .concat(&numbers)
        .zip(&numbers)
        .intended()
        .skip_errors(1)
        .batch(2)
        .unbatch()
        .shuffle_buffer(2)
        .take(5);
    for pipeline in [
        pipeline,
        numbers.zip(&numbers).intended().batch(3).unbatch(),
    ] {
        let json = pipeline
            .epoch(0)
            .checkpoint()
            .to_json()
            .replace("[]", &format!("[{position}]"));
        pipeline
            .resume(&Checkpoint::from_json(&json)?)?
            .for_each(drop);
    }
    Ok(())
}

fn recipe(json: &str) -> Result<()> {
    let recipe = Augment::from_json(json)?;
    // A valid recipe may ask for hundreds of megapixels.
    let is_small = |number: &str| number.len() < 3;
    if json
        .split(|sign: char| !sign.is_ascii_digit())
        .all(is_small)
    {
        let image = Image::from_u8([3, 2], 3, &[90; 18])?;
        recipe.apply(&Device::cpu(), &[image.clone(), image], 0)?;
    }
    Ok(())
}
