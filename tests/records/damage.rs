//! Damaged shards, and input past a limit.

use std::fs;
use std::io::Write;
use std::path::Path;

use feedline::{Dataset, Decode, Error, Result, Rng, Sample, Shards};
use flate2::write::GzEncoder;

use crate::common::{
    assert_refused, assert_says, count_good, first_error, fixture, outcome, png, write,
};
use crate::harness::{Suite, tests};

type Open = fn(&Path) -> Result<Shards>;

const TFRECORD: Open = |path| Shards::tfrecord(path);
const WEBDATASET: Open = |path| Shards::webdataset(path);
const FIXTURES: &[(&str, Open)] = &[
    ("tensorflow.tfrecord", TFRECORD),
    ("tensorflow.tfrecord.gz", TFRECORD),
    ("webdataset.tar", WEBDATASET),
    ("webdataset.tar.gz", WEBDATASET),
    #[cfg(feature = "parquet")]
    ("pyarrow-snappy.parquet", |path| Shards::parquet(path)),
];

pub fn add_to(suite: &mut Suite) {
    tests!(suite.plain:
        a_wrong_checksum_spoils_one_record,
        a_wrong_length_ends_the_pass,
        a_shard_cut_inside_a_record_is_never_taken_for_whole,
        another_kind_of_file_is_named,
        mutated_shards_give_errors_that_name_them,
        a_record_past_the_limit_is_refused,
        a_tar_header_of_any_length_is_not_read,
        the_pixel_limit_can_be_set,
    );
}

fn with_shard<T>(bytes: &[u8], open: Open, read: impl FnOnce(Shards) -> T) -> T {
    let folder = tempfile::tempdir().unwrap();
    read(open(&write(folder.path().join("spoiled"), bytes)).unwrap())
}

/// Returns the first error of a stream of these bytes.
fn refusal_of(bytes: &[u8], open: Open) -> Error {
    with_shard(bytes, open, |shards| first_error(&shards.stream()))
}

fn streamed(bytes: &[u8], open: Open) -> (usize, Vec<Error>) {
    with_shard(bytes, open, |shards| outcome(&shards.stream()))
}

/// Returns where each record of a TFRecord ends. Its frame has 16 bytes, and its length first.
fn record_ends(tfrecord: &[u8]) -> impl Iterator<Item = usize> {
    let end_of = |&start: &usize| {
        let len = u64::from_le_bytes(*tfrecord[start..].first_chunk()?);
        Some(start + 16 + len as usize)
    };
    std::iter::successors(Some(0), end_of).skip(1)
}

/// Returns the fixture, and where its second record begins.
fn tfrecord() -> (Vec<u8>, usize) {
    let bytes = fs::read(fixture("tensorflow.tfrecord")).unwrap();
    let second = record_ends(&bytes).next().unwrap();
    (bytes, second)
}

fn a_wrong_checksum_spoils_one_record() {
    let (mut bytes, second) = tfrecord();
    bytes[second + 40] ^= 1;
    let both = with_shard(&bytes, TFRECORD, |shards| {
        [
            outcome(&shards.stream()),
            outcome(&shards.indexed().unwrap()),
        ]
    });
    for (good, errors) in both {
        assert_eq!((good, errors.len()), (6, 1));
        assert_says(
            &errors[0],
            &[
                "spoiled",
                &format!("record 1 at offset {second}"),
                "checksum",
            ],
        );
    }
}

fn a_wrong_length_ends_the_pass() {
    let (mut bytes, second) = tfrecord();
    bytes[second] ^= 1;
    let parts = ["spoiled", &format!("at offset {second}"), "later records"];
    with_shard(&bytes, TFRECORD, |shards| {
        let (good, errors) = outcome(&shards.stream().skip_errors(100));
        assert_eq!((good, errors.len(), errors[0].ends_pass()), (1, 1, true));
        assert_says(&errors[0], &parts);
        assert_refused(shards.indexed(), &parts);
    });
}

fn a_shard_cut_inside_a_record_is_never_taken_for_whole() {
    for &(name, open) in FIXTURES {
        let bytes = fs::read(fixture(name)).unwrap();
        let last_filled = bytes.iter().rposition(|&byte| byte != 0).unwrap();
        // A tar file's cuts fall between its members too.
        let step = if name.ends_with(".tar") { 256 } else { 37 };
        for cut in (step..last_filled).step_by(step) {
            let (good, errors) = streamed(&bytes[..cut], open);
            let is_between_records =
                name.ends_with(".tfrecord") && record_ends(&bytes).any(|end| end == cut);
            assert!(
                is_between_records || errors.last().is_some_and(Error::ends_pass),
                "{name} cut at {cut}: {good} good"
            );
        }
    }
}

fn another_kind_of_file_is_named() {
    let text = "<html>Please sign in</html>".repeat(100);
    assert_says(
        &refusal_of(text.as_bytes(), TFRECORD),
        &["spoiled", "not a TFRecord"],
    );
    assert_says(
        &refusal_of(text.as_bytes(), WEBDATASET),
        &["spoiled", "not a tar archive"],
    );
    let riegeli = [
        0x83, 0xaf, 0x70, 0xd1, 0x0d, 0x88, 0x4a, 0x3f, 0, 0, 0, 0, 0, 0, 0, 0,
    ];
    assert_says(
        &refusal_of(&riegeli, TFRECORD),
        &["ArrayRecord is not supported"],
    );
}

fn mutated_shards_give_errors_that_name_them() {
    let mutate = |mut bytes: Vec<u8>, rng: &mut Rng| {
        for _ in 0..3 {
            let at = rng.below(bytes.len());
            bytes[at] = rng.below(256) as u8;
        }
        bytes
    };
    for &(name, open) in FIXTURES {
        let mut refused = 0;
        let original = Dataset::from_vec(vec![fs::read(fixture(name)).unwrap()]);
        for bytes in original.repeat(60).map_random(mutate).epoch(0) {
            let (_, errors) = streamed(&bytes.unwrap(), open);
            for error in errors {
                assert!(error.file().is_some(), "{name}: {error}");
                assert_ne!(error.kind(), feedline::ErrorKind::Panic, "{name}: {error}");
                refused += 1;
            }
        }
        assert!(refused > 10, "{name}: only {refused} errors");
    }
}

fn a_record_past_the_limit_is_refused() {
    for &(name, open) in FIXTURES {
        let within = |bytes| open(&fixture(name)).unwrap().byte_limit(bytes);
        let (good, errors) = outcome(&within(50).stream());
        assert_eq!(good, 0, "{name}");
        assert_eq!(count_good(&within(1000).stream()), 7, "{name}");
        assert_says(&errors[0], &[name, "the limit is 50", "byte_limit"]);
        // Only the plain TFRecord and tar files can be indexed.
        if let Ok(records) = within(50).indexed() {
            let (_, errors) = outcome(&records);
            assert_eq!(errors.len(), 7);
        }
    }
}

fn a_tar_header_of_any_length_is_not_read() {
    let mut header = tar::Header::new_gnu();
    header.set_entry_type(tar::EntryType::GNULongName);
    header.set_size(1 << 40);
    header.set_cksum();
    let mut bomb = GzEncoder::new(Vec::new(), flate2::Compression::fast());
    bomb.write_all(&[&header.as_bytes()[..], &vec![b'a'; 2 << 20]].concat())
        .unwrap();
    assert_says(
        &refusal_of(&bomb.finish().unwrap(), WEBDATASET),
        &["spoiled", "at offset 0", "not a tar archive"],
    );
}

fn the_pixel_limit_can_be_set() {
    let jpeg = include_bytes!("../../assets/pets/Cat/tabby.jpg").to_vec();
    let samples = Dataset::from_vec(vec![
        Sample::encoded("six.png", png(0), ()),
        Sample::encoded("photo.jpg", jpeg, ()),
    ]);
    let within = |pixels| samples.decode_with(Decode::new().pixel_limit(pixels));
    assert_eq!(
        [5, 6, 1 << 20].map(|pixels| count_good(&within(pixels))),
        [0, 1, 2]
    );
    assert_says(
        &first_error(&within(5)),
        &["six.png", "2 high and 3 wide", "pixel_limit"],
    );
}
