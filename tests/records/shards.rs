//! Shards that are whole, and the patterns that name them.

mod labels;

use std::collections::BTreeMap;
use std::fs;
use std::path::Path;

use feedline::{Dataset, Fields, Image, Sample, Shards, TfRecordWriter};

use crate::common::{
    all, assert_refused, assert_says, first_error, fixture, levels_and_labels, png, stored, write,
};
use crate::harness::{Suite, tests};

const LABEL: &str = "image/class/label";

pub fn add_to(suite: &mut Suite) {
    tests!(suite.plain:
        what_tensorflow_wrote_is_read,
        a_tfds_folder_opens_by_split,
        what_webdataset_wrote_is_read,
        a_wrong_field_gets_a_list_of_the_right_ones,
        written_shards_are_read_back_in_turn,
        the_writer_frames_records_as_tensorflow_does,
        a_failed_write_leaves_no_shard_and_spoils_no_old_one,
        an_index_gives_a_global_shuffle_and_a_seek,
        a_stream_and_an_index_split_alike,
        patterns_name_shards,
        braces_expand_as_in_a_shell,
        a_long_list_of_shards_is_no_long_name,
    );
    labels::add_to(suite);
    #[cfg(feature = "parquet")]
    tests!(suite.plain: what_pyarrow_wrote_is_read);
}

fn what_tensorflow_wrote_is_read() {
    let plain = Shards::tfrecord(fixture("tensorflow.tfrecord")).unwrap();
    let gzipped = Shards::tfrecord(fixture("tensorflow.tfrecord.gz")).unwrap();
    for records in [plain.stream(), plain.indexed().unwrap(), gzipped.stream()] {
        assert_eq!(levels_and_labels(&records.label(LABEL)), stored());
        assert_eq!(
            levels_and_labels(
                &records.label_with_classes("image/class/text", &["ant", "bee", "cow"])
            ),
            stored()
        );
        let last = all(&records).pop().unwrap();
        assert_eq!(
            (last.name(), last.label().floats("box").unwrap()),
            ("6.png", vec![0.25, 6.0])
        );
    }
    assert_refused(gzipped.indexed(), &["tensorflow.tfrecord.gz", "stream()"]);
}

fn a_tfds_folder_opens_by_split() {
    let split = |name| Shards::tfds(fixture("tfds"), name);
    let mut train = levels_and_labels(&split("train").unwrap().stream().label("label"));
    train.sort();
    assert_eq!(train, stored());
    assert_eq!(
        all(&split("test").unwrap().indexed().unwrap())[0].name(),
        "0.png"
    );
    assert_refused(
        split("valid"),
        &["dataset_info.json", "no split \"valid\"", "train"],
    );
}

fn what_webdataset_wrote_is_read() {
    let plain = Shards::webdataset(fixture("webdataset.tar")).unwrap();
    let gzipped = Shards::webdataset(fixture("webdataset.tar.gz")).unwrap();
    for records in [plain.stream(), plain.indexed().unwrap(), gzipped.stream()] {
        assert_eq!(levels_and_labels(&records.label("cls")), stored());
        let long = &all(&records)[4];
        assert_eq!(long.name(), "long/".repeat(60) + "4");
        assert_eq!(long.label().text("json").unwrap(), "{\"n\": 4}");
    }
}

#[cfg(feature = "parquet")]
fn what_pyarrow_wrote_is_read() {
    for name in ["pyarrow-snappy.parquet", "pyarrow-zstd.parquet"] {
        let rows = Shards::parquet(fixture(name)).unwrap().stream();
        assert_eq!(levels_and_labels(&rows.label("label")), stored());
        let tags =
            |row: &Sample<Fields>| (row.name().to_owned(), row.label().integers("tags").unwrap());
        let expected = [("0.png", vec![]), ("1.png", vec![0]), ("2.png", vec![0, 1])];
        assert_eq!(
            all(&rows.take(3)).iter().map(tags).collect::<Vec<_>>(),
            expected.map(|(name, tags)| (name.into(), tags))
        );
    }
}

fn a_wrong_field_gets_a_list_of_the_right_ones() {
    let shards = Shards::tfrecord(fixture("tensorflow.tfrecord")).unwrap();

    assert_says(
        &first_error(&shards.stream().label("class")),
        &["tensorflow.tfrecord", "0.png", "\"class\"", LABEL],
    );
    assert_says(&first_error(&shards.stream().label("box")), &["2 floats"]);
    assert_says(
        &first_error(&shards.image_field("photo").stream().label(LABEL)),
        &["record 0", "image/encoded"],
    );
}

/// Writes `count` samples, and opens their shards. Sample `n` has the level and the label `n`.
fn pack(prefix: &Path, writer: impl Fn(TfRecordWriter) -> TfRecordWriter, count: u8) -> Shards {
    let samples = (0..count).map(|number| {
        Ok(Sample::encoded(
            format!("{number}.png"),
            png(number),
            number.into(),
        ))
    });
    writer(TfRecordWriter::new(prefix)).write(samples).unwrap();
    Shards::tfrecord(format!("{}-*", prefix.display())).unwrap()
}

fn labels(records: &Dataset<Sample<Fields>>) -> Vec<usize> {
    all(&records.label(LABEL))
        .iter()
        .map(|sample| *sample.label())
        .collect()
}

fn written_shards_are_read_back_in_turn() {
    let folder = tempfile::tempdir().unwrap();
    let shards = pack(
        &folder.path().join("a"),
        |writer| writer.samples_per_shard(3).gzip(),
        8,
    );
    assert_eq!(
        shard_names(&shards),
        ["a-00000-of-00003", "a-00001-of-00003", "a-00002-of-00003"]
    );
    assert_eq!(labels(&shards.stream()), [0, 3, 6, 1, 4, 7, 2, 5]);
    assert_eq!(
        labels(&shards.interleave(1, 1).stream()),
        [0, 1, 2, 3, 4, 5, 6, 7]
    );

    let decoded = Sample::new("deep", Image::from_u8([1, 1], 3, &[9, 8, 7]).unwrap(), 5);
    let paths = TfRecordWriter::new(folder.path().join("b"))
        .write([Ok(decoded)])
        .unwrap();
    assert_eq!(
        levels_and_labels(&Shards::tfrecord(&paths[0]).unwrap().stream().label(LABEL)),
        [(9, 5)]
    );
}

fn the_writer_frames_records_as_tensorflow_does() {
    let theirs = Shards::tfrecord(fixture("tensorflow-usual-features.tfrecord"))
        .unwrap()
        .stream()
        .label(LABEL);
    let folder = tempfile::tempdir().unwrap();
    let ours = TfRecordWriter::new(folder.path().join("ours"))
        .write(theirs.epoch(0))
        .unwrap();
    assert_eq!(
        fs::read(&ours[0]).unwrap(),
        fs::read(fixture("tensorflow-usual-features.tfrecord")).unwrap()
    );
}

fn a_failed_write_leaves_no_shard_and_spoils_no_old_one() {
    let folder = tempfile::tempdir().unwrap();
    let writer = TfRecordWriter::new(folder.path().join("a")).samples_per_shard(1);
    let good = || Ok(Sample::encoded("a", png(1), 0));
    assert_refused(
        writer.write([good(), Err(feedline::Error::other("no more"))]),
        &["no more"],
    );
    assert_eq!(fs::read_dir(&folder).unwrap().count(), 0);
    writer.write([good(), good()]).unwrap();
    assert_refused(writer.write([good()]), &["a-00000-of-00002", "exist"]);
    assert_eq!(fs::read_dir(&folder).unwrap().count(), 2);
}

fn an_index_gives_a_global_shuffle_and_a_seek() {
    let folder = tempfile::tempdir().unwrap();
    let records = pack(
        &folder.path().join("a"),
        |writer| writer.samples_per_shard(10),
        40,
    )
    .indexed()
    .unwrap();
    assert_eq!(
        (records.len(), labels(&records)),
        (Some(40), (0..40).collect())
    );
    // The same permutation as over any other source of that length.
    assert_eq!(
        labels(&records.shuffle()),
        all(&Dataset::range(0..40).shuffle())
    );

    let mut pass = records.epoch(0);
    pass.nth(29);
    // Without this shard, resuming by reading from the start would fail.
    fs::remove_file(folder.path().join("a-00000-of-00004")).unwrap();
    let mut resumed = records.resume(&pass.checkpoint()).unwrap();
    assert_eq!(resumed.next().unwrap().unwrap().name(), "30.png");
    assert_says(&first_error(&records), &["a-00000-of-00004", "changed"]);
}

fn a_stream_and_an_index_split_alike() {
    let folder = tempfile::tempdir().unwrap();
    let shards = pack(
        &folder.path().join("a"),
        |writer| writer.samples_per_shard(10),
        40,
    );
    let held_out = |records: Dataset<Sample<Fields>>| {
        let (_, held_out) = records.split(0.3, 1).unwrap();
        labels(&held_out)
    };
    let mut streamed = held_out(shards.stream());
    let indexed = held_out(shards.indexed().unwrap());
    streamed.sort();
    assert!((4..25).contains(&indexed.len()));
    assert_eq!(streamed, indexed);
}

fn patterns_name_shards() {
    let root = tempfile::tempdir().unwrap();
    let folder = root.path().join("odd [name] {here}");
    for name in [
        "s-08.tar",
        "s-09.tar",
        "s-10.tar",
        "._s-08.tar",
        "t.tar",
        "a1",
        "a2",
        "b1",
        "b2",
    ] {
        write(folder.join(name), "");
    }
    let open = |pattern| Shards::webdataset(folder.join(pattern));
    let expected = BTreeMap::from([
        ("s-{08..10}.tar", vec!["s-08.tar", "s-09.tar", "s-10.tar"]),
        ("{t,s-09}.tar", vec!["t.tar", "s-09.tar"]),
        ("{b,a}{1..2}", vec!["b1", "b2", "a1", "a2"]),
        ("*-0?.tar", vec!["s-08.tar", "s-09.tar"]),
    ]);
    for (pattern, names) in expected {
        assert_eq!(shard_names(&open(pattern).unwrap()), names);
    }
    assert_refused(open("s-{08..11}.tar"), &["s-11.tar", "no such file"]);
    assert_refused(open("u*"), &["u*", "no such file"]);
    assert_refused(open("{t,t}.tar"), &["twice"]);
    assert_refused(open("s-{08.tar"), &["not closed"]);
    assert_refused(open("{0..99999999999}"), &["more than"]);
    assert_refused(open(""), &["folder"]);
    for long_names in ["x".repeat(9000), "{x}".repeat(3000), "{}".repeat(3000)] {
        assert_refused(
            Shards::webdataset(folder.join(format!("{{0..999}}{{0..999}}{long_names}"))),
            &["more than 64 MiB"],
        );
    }
}

/// The names are what bash's `echo` prints for each pattern.
fn braces_expand_as_in_a_shell() {
    let folder = tempfile::tempdir().unwrap();
    for (pattern, names) in [
        ("{8..10}", "8 9 10"),
        ("{98..100}", "98 99 100"),
        ("{098..100}", "098 099 100"),
        ("{08..010}", "008 009 010"),
        ("{8..010}", "008 009 010"),
        ("{{08..09},{100..101}}", "08 09 100 101"),
        ("{a{1,2},b}{x,y}", "a1x a1y a2x a2y bx by"),
        ("{a..b,c}", "a..b c"),
    ] {
        let names = Vec::from_iter(names.split(' '));
        for name in &names {
            write(folder.path().join(name), "");
        }
        assert_eq!(
            shard_names(&Shards::webdataset(folder.path().join(pattern)).unwrap()),
            names
        );
    }
    let open = |pattern: &str| Shards::webdataset(folder.path().join(pattern));
    assert_refused(open("t-{00..100}.tar"), &["t-000.tar", "no such file"]);
    assert_refused(
        open(&["{".repeat(9999), "}".repeat(9999)].concat()),
        &["deep"],
    );
    assert_refused(
        open("{{0..999999},{0..999999}}"),
        &["more than 1048576 shards"],
    );
}

fn shard_names(shards: &Shards) -> Vec<String> {
    all(&shards.files())
        .iter()
        .map(|shard| shard.name().to_owned())
        .collect()
}

fn a_long_list_of_shards_is_no_long_name() {
    let folder = tempfile::tempdir().unwrap();
    let names: Vec<_> = (0..2000)
        .map(|number| format!("a-shard-of-many-{number:04}.tar"))
        .collect();
    for name in &names {
        write(folder.path().join(name), "");
    }
    let shards =
        Shards::webdataset(folder.path().join(format!("{{{}}}", names.join(",")))).unwrap();
    assert_eq!(shard_names(&shards), names);
}
