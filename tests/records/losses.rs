//! Shards that are missing, empty or short.

mod grouping;

use std::fs;
use std::path::Path;

use feedline::{Sample, Shards, TfRecordWriter};
use flate2::write::GzEncoder;

use crate::common::{all, assert_refused, assert_says, assert_warns, fixture, outcome, png, write};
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

/// `t-00000-of-00004` and the rest, with six samples each.
fn four_shards(folder: &Path) {
    let samples = (0..24).map(|number| Ok(Sample::encoded(number.to_string(), png(0), 0)));
    TfRecordWriter::new(folder.join("t")).samples_per_shard(6).write(samples).unwrap();
}

fn a_missing_shard_is_named() {
    let folder = tempfile::tempdir().unwrap();
    four_shards(folder.path());
    let open = |pattern| Shards::tfrecord(folder.path().join(pattern)).unwrap();
    for chosen in ["t-*", "t-0000[02]-*", "t-{00001..00002}-of-00004"] {
        assert_eq!(open(chosen).stream().warnings(), []);
    }
    fs::remove_file(folder.path().join("t-00001-of-00004")).unwrap();
    let shards = open("t-*");
    for records in [shards.stream(), shards.indexed().unwrap(), shards.read(&shards.files().shuffle())] {
        assert_eq!(all(&records).len(), 18);
        assert_warns(&records, &["t-00001-of-00004", "1 of the 4"]);
        assert_eq!(records.warnings(), shards.files().warnings());
    }
    assert_eq!(open("t-00002-of-00004").stream().warnings(), []);
}

fn gaps_are_found_in_any_numbering() {
    let cases: [(&[&str], _); 8] = [
        (&["a-00000-of-00003-9f.parquet", "a-00001-of-00003-2c.parquet"], Some("a-00002-of-00003")),
        (&["a-00000-of-00002.gz"], Some("a-00001-of-00002")),
        (&["a-001-of-003", "a-003-of-003"], Some("a-002-of-003")),
        (&["a-0-of-1", "b-0-of-99999999999999"], Some("b-1-of-99999999999999")),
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
            Some(missing) => assert_warns(&files, &[missing]),
            None => assert_eq!(files.warnings(), []),
        }
    }
}

fn an_empty_shard_is_named() {
    let folder = tempfile::tempdir().unwrap();
    four_shards(folder.path());
    write(folder.path().join("t-00001-of-00004"), "");
    let shards = Shards::tfrecord(folder.path().join("t-*")).unwrap();
    for records in [shards.stream(), shards.indexed().unwrap()] {
        assert_eq!([all(&records).len(), all(&records).len()], [18; 2]);
        assert_warns(&records, &["t-00001-of-00004", "no records"]);
    }
    let gzipped = GzEncoder::new(Vec::new(), flate2::Compression::fast()).finish().unwrap();
    let others = [
        Shards::tfrecord(write(folder.path().join("other.gz"), gzipped)),
        Shards::webdataset(write(folder.path().join("other.tar"), [0; 1024])),
    ];
    for shards in others {
        let records = shards.unwrap().stream();
        assert_eq!(all(&records).len(), 0);
        assert_warns(&records, &["other.", "no records"]);
    }
}

fn tfds_shards_are_held_to_their_lengths() {
    let name = "levels-train.tfrecord-00000-of-00001";
    let (folder, seven) = (tempfile::tempdir().unwrap(), fs::read(fixture("tfds").join(name)).unwrap());
    let info = fs::read_to_string(fixture("tfds/dataset_info.json")).unwrap();
    let open = |stated: &str, bytes: &[u8]| {
        write(folder.path().join("dataset_info.json"), info.replace("\"7\"", stated));
        write(folder.path().join(name), bytes);
        Shards::tfds(&folder, "train").unwrap()
    };
    for (stated, bytes, found) in [("\"7\"", &[][..], 0), ("\"8\"", &seven, 7), ("8", &seven, 7)] {
        let (shards, parts) = (open(stated, bytes), [name, "dataset_info.json", &format!("{found} records")]);
        let (good, errors) = outcome(&shards.stream().skip_errors(9));
        assert_eq!((good, errors.len()), (found, 1));
        assert_says(&errors[0], &parts);
        assert_refused(shards.indexed(), &parts);
    }
    let longer = open("\"6\"", &seven).stream();
    assert_eq!(all(&longer).len(), 7);
    assert_warns(&longer, &[name, "7 records", "lists 6"]);
    for (stated, bytes) in [("\"0\"", &[][..]), ("\"7\"", &seven)] {
        let records = open(stated, bytes).stream();
        assert_eq!((outcome(&records).1.len(), records.warnings()), (0, vec![]));
    }
}
