//! What each release stored must open in every later one. The files beside this are never changed:
//! a new version of a format gets a new folder.

use std::fs;
use std::path::{Path, PathBuf};

use feedline::{
    Affine, Augment, Batch, Checkpoint, DType, Dataset, Decode, Device, DiskCache, Erasing, Filter,
    Image, Layout, Padding, Sample, ShardPolicy, Shards,
};

fn stored(name: &str) -> PathBuf {
    Path::new("tests/stored/v1").join(name)
}

fn every_operation() -> Augment {
    let grey = [0.5; 3];
    let smooth = Filter::Bilinear;
    let affine = Affine::new()
        .degrees(0.0..=5.0)
        .translate([0.1, 0.2])
        .scale(1.0..=2.0);
    Augment::new()
        .flip_horizontal(0.5)
        .flip_vertical(0.25)
        .resize([40, 50], Filter::BicubicAntialias)
        .resize_shorter_side(36, Filter::Bicubic)
        .letterbox([40, 40], Filter::BilinearAntialias, grey)
        .center_crop([36, 38])
        .random_crop([32, 34], 2, Padding::Reflect)
        .random_crop([32, 32], 4, Padding::Constant(grey))
        .random_resized_crop([24, 24], 0.5..=1.0, 0.75..=1.5, Filter::Nearest)
        .quarter_turns(1..=3)
        .random_rotation(-10.0..=20.0, smooth, grey)
        .random_affine(
            affine.shear_x(0.0..=3.0).shear_y(0.0..=4.0).fill(grey),
            smooth,
        )
        .brightness(-0.1..=0.2)
        .saturation(0.5..=1.5)
        .hue(-0.2..=0.1)
        .contrast(0.75..=1.25)
        .color_jitter(0.6..=1.4, 0.7..=1.3, 0.8..=1.2, -0.1..=0.1)
        .gaussian_blur(3, 0.5..=2.0)
        .adjust_sharpness(0.0..=2.0)
        .solarize(0.9..=1.0)
        .posterize(6..=8)
        .random_apply(0.25, Augment::new().grayscale(3))
        .random_choice([
            Augment::new().equalize(),
            Augment::new().autocontrast().invert(),
        ])
        .trivial_augment_wide(Filter::Nearest)
        .rand_augment(2, 9, smooth)
        .random_erasing(
            0.5,
            Erasing::new().scale(0.1..=0.2).ratio(0.5..=2.0).value(grey),
        )
        .normalize(&grey, &[0.25])
        .random_erasing(0.25, Erasing::new().noise())
        .mixup(0.2)
        .cutmix(1.0)
        .dtype(DType::F16)
        .layout(Layout::Nhwc)
}

#[test]
fn a_recipe_opens() {
    assert_eq!(
        Augment::from_json(&fs::read_to_string(stored("recipe.json")).unwrap()).unwrap(),
        every_operation()
    );
}

/// Over a source, and over a stream.
fn training_pipelines() -> [Dataset<Batch>; 2] {
    let shards = Shards::tfrecord("tests/records/fixtures/tensorflow.tfrecord").unwrap();
    let sharded = shards
        .indexed()
        .unwrap()
        .shuffle()
        .repeat(3)
        .shard(1, 2, ShardPolicy::Pad)
        .decode()
        .replace_errors(1);
    let streamed = shards
        .stream()
        .repeat(2)
        .shuffle_buffer(4)
        .decode()
        .skip_errors(1);
    [sharded, streamed].map(|samples| {
        samples
            .label("image/class/label")
            .seed(9)
            .batch(2)
            .augment_on(&Device::cpu(), &every_operation())
            .prefetch(2)
    })
}

fn names(batches: impl Iterator<Item = feedline::Result<Batch>>) -> String {
    batches
        .flat_map(|batch| batch.unwrap().names().to_vec())
        .collect::<Vec<_>>()
        .join(" ")
}

/// The file has two lines for each pipeline: a checkpoint, and the samples that came after it.
#[test]
fn checkpoints_go_on_where_they_were() {
    let text = fs::read_to_string(stored("checkpoints.txt")).unwrap();
    let mut lines = text.lines();
    for pipeline in training_pipelines() {
        let checkpoint = Checkpoint::from_json(lines.next().unwrap()).unwrap();
        assert_eq!(
            names(pipeline.resume(&checkpoint).unwrap()),
            lines.next().unwrap()
        );
    }
}

type Labelled = Sample<feedline::Fields>;

/// An encoded, an 8-bit and a 16-bit sample, with a record's fields.
fn samples() -> Vec<Labelled> {
    let shards = Shards::tfrecord("tests/records/fixtures/tensorflow.tfrecord").unwrap();
    let fields = shards
        .stream()
        .epoch(0)
        .next()
        .unwrap()
        .unwrap()
        .label()
        .clone();
    vec![
        Sample::encoded("encoded", b"bytes".to_vec(), fields.clone()),
        Sample::new(
            "colour",
            Image::from_u8([1, 2], 3, &[1, 2, 3, 4, 5, 6]).unwrap(),
            fields.clone(),
        ),
        Sample::new(
            "deep",
            Image::from_u16([2, 1], 1, &[258, 65_000]).unwrap(),
            fields,
        ),
    ]
}

/// By index, and as a stream, which also stores its order.
fn cached(
    cache: &DiskCache,
    make: fn(usize) -> Labelled,
    count: fn() -> usize,
) -> [Vec<Labelled>; 2] {
    [
        Dataset::range(0..3),
        Dataset::from_generator(move || 0..count()),
    ]
    .map(|indices| {
        indices
            .map(make)
            .cache_on_disk(cache)
            .epoch(0)
            .map(Result::unwrap)
            .collect()
    })
}

#[test]
fn a_disk_cache_is_served_whole() {
    let cache = DiskCache::new(stored("cache"), "stored");
    let checked = cached(&cache, |index| samples().swap_remove(index), || 3);
    let unchecked = cached(
        &cache.unchecked(),
        |_| panic!("it was computed again"),
        || panic!("the stream was opened"),
    );
    for served in checked.into_iter().chain(unchecked) {
        assert_eq!(served.len(), 3);
        for (served, original) in served.iter().zip(samples()) {
            assert_eq!(
                (served.name(), served.label()),
                (original.name(), original.label())
            );
            assert_eq!(
                (served.encoded_bytes(), served.image().ok()),
                (original.encoded_bytes(), original.image().ok())
            );
        }
    }
}

/// Decodes the small JPEGs of every sampling, and returns their pixels.
fn decoded_with_indexes_in(folder: &Path) -> Vec<Image> {
    let names = [
        "420",
        "422",
        "440",
        "444",
        "grey",
        "restart-rows",
        "restart-within-rows",
    ];
    let read = |name| {
        Sample::encoded(
            name,
            fs::read(format!("tests/images/jpegs/{name}.jpg")).unwrap(),
            (),
        )
    };
    let samples = Dataset::from_vec(names.map(read).into())
        .decode_with(Decode::new().index_folder(folder).parallel(1));
    samples
        .epoch(0)
        .map(|sample| sample.unwrap().image().unwrap().clone())
        .collect()
}

#[test]
fn an_index_folder_is_used_whole() {
    let copy = tempfile::tempdir().unwrap();
    let new = tempfile::tempdir().unwrap();
    let files = ["jpeg-v1.records", "jpeg-v1.table"];
    for name in files {
        fs::write(
            copy.path().join(name),
            fs::read(stored("indexes").join(name)).unwrap(),
        )
        .unwrap();
    }
    assert!(decoded_with_indexes_in(copy.path()) == decoded_with_indexes_in(new.path()));
    for name in files {
        let [now, before] =
            [copy.path(), &stored("indexes")].map(|folder| fs::read(folder.join(name)).unwrap());
        assert!(now == before, "{name} changed, so a file was indexed again");
    }
}

/// Writes this release's files, for a release that has a new version of a format.
#[test]
#[ignore = "writes target/stored"]
fn write_todays_formats() {
    let folder = Path::new("target/stored");
    let cache = DiskCache::new(folder.join("cache"), "stored");
    assert_eq!(
        cached(&cache, |index| samples().swap_remove(index), || 3)
            .concat()
            .len(),
        6
    );
    assert_eq!(decoded_with_indexes_in(&folder.join("indexes")).len(), 7);
    fs::write(folder.join("recipe.json"), every_operation().to_json()).unwrap();
    let checkpoints = training_pipelines().map(|pipeline| {
        let mut pass = pipeline.epoch(4);
        pass.nth(1);
        format!("{}\n{}\n", pass.checkpoint().to_json(), names(pass))
    });
    fs::write(folder.join("checkpoints.txt"), checkpoints.concat()).unwrap();
}
