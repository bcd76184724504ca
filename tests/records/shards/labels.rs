//! Classes' names, and what is said of a field that is no label. Python's tests do the same for
//! Parquet, which they write with pyarrow.

use std::fs;
use std::path::Path;

use feedline::{Dataset, DiskCache, Sample, ShardPolicy, Shards};

use crate::common::{
    all, assert_refused, assert_says, first_error, fixture, levels_and_labels, outcome, stored,
    write,
};
use crate::harness::{Suite, tests};

pub fn add_to(suite: &mut Suite) {
    tests!(suite.plain:
        tfds_names_its_classes,
        a_nested_feature_has_a_file_of_its_own,
        a_class_matches_in_either_unicode_form,
        a_list_that_cannot_be_read_spoils_only_the_names,
        a_field_that_is_no_label_gets_the_cure_for_its_kind,
        a_stream_of_shards_is_sent_to_indexed,
    );
}

/// Makes a TFDS folder that has one fixture as its shard, and a file `list` of classes' names.
fn tfds_with(folder: &Path, shard: &str, list: &str, names: &[u8]) -> Shards {
    fs::copy(
        fixture("tfds/dataset_info.json"),
        folder.join("dataset_info.json"),
    )
    .unwrap();
    fs::copy(
        fixture(shard),
        folder.join("levels-train.tfrecord-00000-of-00001"),
    )
    .unwrap();
    write(folder.join(list), names);
    Shards::tfds(folder, "train").unwrap()
}

/// Returns the fixtures' samples, with their classes numbered backwards.
fn reversed() -> Vec<(u8, usize)> {
    stored()
        .into_iter()
        .map(|(level, class)| (level, 2 - class))
        .collect()
}

fn tfds_names_its_classes() {
    let shards = Shards::tfds(fixture("tfds"), "train").unwrap();
    let folder = tempfile::tempdir().unwrap();
    assert_eq!(shards.classes("label").unwrap(), ["ant", "bee", "cow"]);
    assert_refused(
        shards.classes("file_name"),
        &["\"file_name\", only for [\"label\"]"],
    );

    // The cache is read twice: once to fill it, and once from it.
    let cached = shards
        .stream()
        .cache_on_disk(&DiskCache::new(folder.path(), ""));
    for records in [
        shards.stream(),
        shards.indexed().unwrap(),
        cached.clone(),
        cached,
    ] {
        let mut found =
            levels_and_labels(&records.label_with_classes("label", &["cow", "bee", "ant"]));
        found.sort();
        assert_eq!(found, reversed());
    }
    let (good, errors) = outcome(&shards.stream().label_with_classes("label", &["ant", "bee"]));
    assert_eq!((good, errors.len()), (5, 2));
    assert_says(&errors[0], &["\"cow\"", "add it"]);
    // Programs try the text of a label, and fall back on its number.
    assert!(all(&shards.stream())[0].label().texts("label").is_err());
}

fn a_nested_feature_has_a_file_of_its_own() {
    for list in [
        "image-class-label.labels.txt",
        "image.class.label.labels.txt",
    ] {
        let folder = tempfile::tempdir().unwrap();
        let shards = tfds_with(
            folder.path(),
            "tensorflow.tfrecord",
            list,
            b"x\r\ny \r\n\r\nz\r\n",
        );
        assert_eq!(
            shards.classes("image/class/label").unwrap(),
            ["x", "y", "z"]
        );
        let samples = shards
            .stream()
            .label_with_classes("image/class/label", &["z", "y", "x"]);
        assert_eq!(levels_and_labels(&samples), reversed());
    }
}

fn a_class_matches_in_either_unicode_form() {
    let folder = tempfile::tempdir().unwrap();
    let names = "e\u{301}rable\nh\u{ea}tre\norme\n".as_bytes();
    let shards = tfds_with(
        folder.path(),
        "tensorflow.tfrecord",
        "image-class-label.labels.txt",
        names,
    );
    let classes = ["orme", "he\u{302}tre", "\u{e9}rable"];
    let samples = shards
        .stream()
        .label_with_classes("image/class/label", &classes);
    assert_eq!(levels_and_labels(&samples), reversed());
}

fn a_list_that_cannot_be_read_spoils_only_the_names() {
    let folder = tempfile::tempdir().unwrap();
    let shards = tfds_with(
        folder.path(),
        "tfds/levels-train.tfrecord-00000-of-00001",
        "label.labels.txt",
        b"\xff",
    );
    assert_refused(shards.classes("label"), &["label.labels.txt", "UTF-8"]);
    assert_eq!(all(&shards.stream().label("label")).len(), 7);
}

fn a_field_that_is_no_label_gets_the_cure_for_its_kind() {
    let shards = Shards::tfrecord(fixture("tensorflow.tfrecord")).unwrap();
    let records = shards.stream();
    let tar = Shards::webdataset(fixture("webdataset.tar"))
        .unwrap()
        .stream();
    let cases: [(Dataset<Sample>, _); 5] = [
        (records.label("image/class/text"), "label_with_classes"),
        (records.label("box"), "try_map_label"),
        (records.label_with_classes("box", &["ant"]), "try_map_label"),
        (
            records.label_with_classes("image/class/label", &["ant"]),
            "use label(\"image/class/label\")",
        ),
        (
            tar.label_with_classes("cls", &["ant"]),
            "use label(\"cls\")",
        ),
    ];
    for (samples, cure) in cases {
        assert_says(&first_error(&samples), &[cure]);
    }
    assert_refused(shards.classes("image/class/label"), &["names no classes"]);
}

fn a_stream_of_shards_is_sent_to_indexed() {
    let plain = Shards::tfrecord(fixture("tensorflow.tfrecord")).unwrap();
    assert_refused(
        plain.stream().decode().shuffle().check(),
        &["indexed()", "shuffle_buffer"],
    );
    assert_refused(
        plain.indexed().unwrap().prefetch(1).shuffle().check(),
        &["prefetch takes away"],
    );
    let padded = plain.read(&plain.files().shard(0, 2, ShardPolicy::Pad));
    assert_refused(padded.check(), &["uneven policy", "repeat_forever"]);
}
