//! Shards that are missing, empty or short.

mod grouping;

use std::fs;
use std::path::Path;

use feedline::{Sample, Shards, TfRecordWriter};
use flate2::write::GzEncoder;

use crate::common::{all, assert_refused, assert_says, first_error, fixture, outcome, png, write};
use crate::harness::{Suite, tests};

pub fn add_to(suite: &mut Suite) {
    tests!(suite.plain:
        a_missing_shard_is_named,
        gaps_are_found_in_any_numbering,
        an_empty_shard_is_named,
        tfds_shards_are_held_to_their_lengths,
    );
    grouping::add_to(suite);
}

/// Writes `t-00000-of-00004` and the rest, with six samples each.
fn write_four_shards(folder: &Path) {
    let samples = (0..24).map(|number| Ok(Sample::encoded(number.to_string(), png(0), 0)));
    TfRecordWriter::new(folder.join("t"))
        .samples_per_shard(6)
        .write(samples)
        .unwrap();
}

fn a_missing_shard_is_named() {
    let folder = tempfile::tempdir().unwrap();
    write_four_shards(folder.path());
    let open = |pattern| Shards::tfrecord(folder.path().join(pattern)).unwrap();
    assert_eq!(all(&open("t-*").stream()).len(), 24);
    fs::remove_file(folder.path().join("t-00001-of-00004")).unwrap();
    for pattern in ["t-*", "t-0000?-of-00004", "t-0000[01]*"] {
        let shards = open(pattern);
        let parts = ["t-00001-of-00004", "of the 4", "allow_missing"];
        assert_refused(shards.indexed(), &parts);
        for records in [shards.stream(), shards.read(&shards.files().shuffle())] {
            let (good, errors) = outcome(&records.skip_errors(9));
            assert_eq!((good, errors.len()), (0, 1));
            assert_says(&errors[0], &parts);
        }
    }
    let allowed = open("t-*").allow_missing();
    assert_eq!(
        [allowed.stream(), allowed.indexed().unwrap()].map(|records| all(&records).len()),
        [18; 2]
    );
    // These patterns leave it out on purpose.
    for chosen in [
        "t-0000[02]-*",
        "t-{00002..00003}-*",
        "t-{00000,00003}-of-00004",
    ] {
        assert_eq!(all(&open(chosen).stream()).len(), 12, "{chosen}");
    }
}

fn gaps_are_found_in_any_numbering() {
    // Each case is the files that are there, and the first that is missing.
    let cases: [(&[&str], _); 8] = [
        (
            &["a-00000-of-00003-9f.parquet", "a-00001-of-00003-2c.parquet"],
            Some("a-00002-of-00003"),
        ),
        (&["a-00000-of-00002.gz"], Some("a-00001-of-00002")),
        (&["a-001-of-003", "a-003-of-003"], Some("a-002-of-003")),
        (
            &["a-0-of-1", "b-0-of-99999999999999"],
            Some("b-1-of-99999999999999"),
        ),
        (&["v2-000.tar", "v2-001.tar", "v2-003.tar"], Some("v2-002")),
        (&["a-001-of-002", "a-002-of-002"], None),
        (&["a-001.tar", "a-002.tar", "b-007.tar", "b-009.tar"], None),
        (&["n01440764.tar", "n01443537.tar"], None),
    ];
    for (names, missing) in cases {
        let folder = tempfile::tempdir().unwrap();
        for name in names {
            write(folder.path().join(name), "");
        }
        let files = Shards::tfrecord(folder.path().join("*")).unwrap().files();
        match missing {
            Some(missing) => assert_says(&first_error(&files), &[missing]),
            None => assert_eq!(all(&files).len(), names.len()),
        }
    }
}

fn an_empty_shard_is_named() {
    let folder = tempfile::tempdir().unwrap();
    write_four_shards(folder.path());
    write(folder.path().join("t-00001-of-00004"), "");
    let shards = Shards::tfrecord(folder.path().join("t-*")).unwrap();
    let parts = ["t-00001-of-00004", "no records", "allow_missing"];
    assert_says(&first_error(&shards.stream().skip_errors(9)), &parts);
    assert_refused(shards.indexed(), &parts);
    let allowed = shards.allow_missing();
    assert_eq!(
        [allowed.stream(), allowed.indexed().unwrap()].map(|records| all(&records).len()),
        [18; 2]
    );
    let gzipped = GzEncoder::new(Vec::new(), flate2::Compression::fast())
        .finish()
        .unwrap();
    let others = [
        Shards::tfrecord(write(folder.path().join("other.gz"), gzipped)),
        Shards::webdataset(write(folder.path().join("other.tar"), [0; 1024])),
    ];
    for shards in others {
        assert_says(
            &first_error(&shards.unwrap().stream()),
            &["other.", "no records"],
        );
    }
}

fn tfds_shards_are_held_to_their_lengths() {
    let name = "levels-train.tfrecord-00000-of-00001";
    let folder = tempfile::tempdir().unwrap();
    let seven = fs::read(fixture("tfds").join(name)).unwrap();
    let info = fs::read_to_string(fixture("tfds/dataset_info.json")).unwrap();
    let open = |stated: &str, bytes: &[u8]| {
        write(
            folder.path().join("dataset_info.json"),
            info.replace("\"7\"", stated),
        );
        write(folder.path().join(name), bytes);
        Shards::tfds(&folder, "train").unwrap()
    };
    for (stated, bytes, found) in [
        ("\"7\"", &[][..], 0),
        ("\"8\"", &seven, 7),
        ("8", &seven, 7),
        ("6", &seven, 7),
    ] {
        let shards = open(stated, bytes);
        let parts = [name, "dataset_info.json", &format!("{found} records")];
        let (good, errors) = outcome(&shards.stream().skip_errors(9));
        assert_eq!((good, errors.len()), (found, 1));
        assert_says(&errors[0], &parts);
        assert_refused(shards.indexed(), &parts);
        assert_eq!(all(&shards.allow_missing().stream()).len(), found);
    }
    // An empty shard is no loss if it is listed as empty.
    for (stated, bytes, count) in [("\"0\"", &[][..], 0), ("\"7\"", &seven, 7)] {
        let records = open(stated, bytes).stream();
        assert_eq!(all(&records).len(), count);
        assert_eq!(records.warnings(), []);
    }
}
