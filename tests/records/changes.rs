//! Shards and archives that are replaced under a checkpoint or a cache.

use std::fs;
use std::path::Path;

use feedline::{Checkpoint, Dataset, DiskCache, ErrorKind, Fields, ImageFolder, Sample, Shards};
use zip::CompressionMethod;

use crate::builders::{self, zip};
use crate::common::{all, assert_says, first_error, outcome, write};
use crate::harness::{Suite, tests};

pub fn add_to(suite: &mut Suite) {
    tests!(suite.plain:
        a_checkpoint_knows_its_shards,
        a_replaced_tar_is_not_served_from_the_disk_cache,
        a_replaced_zip_is_read_as_it_is_now,
    );
}

/// Makes a tar of four records, each of which holds `content`.
fn tar(content: &str) -> Vec<u8> {
    builders::tar(&["0.jpg", "1.jpg", "2.jpg", "3.jpg"].map(|name| (name, content)))
}

/// Puts a new file in the place of one, as `mv` does. The old one lives on while it is open.
fn replace(path: &Path, bytes: Vec<u8>) {
    fs::rename(write(path.with_extension("new"), bytes), path).unwrap();
}

fn a_checkpoint_knows_its_shards() {
    type Read = fn(Shards) -> Dataset<Sample<Fields>>;
    let ways: [Read; 3] = [
        |shards| shards.stream().shuffle_buffer(2),
        |shards| Dataset::from_vec(Vec::new()).concat(&shards.read(&shards.files().shuffle())),
        |shards| shards.indexed().unwrap(),
    ];
    for read in ways {
        let folder = tempfile::tempdir().unwrap();
        let open = |place: &str, content: &str| {
            write(folder.path().join(place).join("a.tar"), tar("first"));
            write(folder.path().join(place).join("b.tar"), tar(content));
            read(Shards::webdataset(folder.path().join(place).join("*.tar")).unwrap())
        };
        let original = open("here", "old");
        let mut pass = original.epoch(0);
        let at_start = pass.checkpoint();
        pass.nth(2);
        let saved = Checkpoint::from_json(&pass.checkpoint().to_json()).unwrap();
        drop(pass);

        // The same bytes in another folder are the same shards.
        let copy = open("elsewhere", "old");
        assert_eq!(
            (
                copy.resume(&saved).unwrap().flatten().count(),
                copy.warnings()
            ),
            (5, vec![])
        );
        let edited = open("here", "new");
        assert_says(
            &edited.resume(&saved).unwrap_err(),
            &["checkpoint", "other bytes"],
        );
        // The original reads the same files, so it has changed too.
        let longer = open("here", &"new".repeat(200));
        for records in [&longer, &original] {
            let error = records.resume(&saved).unwrap_err();
            assert_eq!(error.kind(), ErrorKind::Checkpoint);
            assert_says(&error, &["shards", "other sizes"]);
        }
        // At an epoch's start, no position can be wrong.
        assert_eq!(longer.resume(&at_start).unwrap().flatten().count(), 8);
    }
}

/// Returns each sample's bytes as text, through a disk cache.
fn contents<L: Send + 'static>(samples: &Dataset<Sample<L>>, cache: &Path) -> Dataset<String> {
    let text =
        |sample: Sample<L>| String::from_utf8(sample.encoded_bytes().unwrap().into()).unwrap();
    samples.map(text).cache_on_disk(&DiskCache::new(cache, ""))
}

fn a_replaced_tar_is_not_served_from_the_disk_cache() {
    let folder = tempfile::tempdir().unwrap();
    let path = write(folder.path().join("a.tar"), tar("old"));
    let open = || {
        contents(
            &Shards::webdataset(&path).unwrap().indexed().unwrap(),
            folder.path(),
        )
    };
    let cached = open();
    assert_eq!(all(&cached), ["old"; 4]);
    replace(&path, tar(&"new".repeat(200)));
    let (good, errors) = outcome(&cached);
    assert_eq!((good, errors.len()), (0, 1));
    assert_says(&errors[0], &["a.tar", "changed"]);

    let reopened = open();
    assert_eq!(all(&reopened), vec!["new".repeat(200); 4]);
    fs::remove_file(&path).unwrap();
    assert_eq!(all(&reopened).len(), 4);
}

fn a_replaced_zip_is_read_as_it_is_now() {
    let folder = tempfile::tempdir().unwrap();
    let zipped = |members: &[(&str, &str)]| {
        let members: Vec<_> = members
            .iter()
            .map(|&(name, content)| (name, content.into()))
            .collect();
        zip(CompressionMethod::Stored, &members)
    };
    let path = write(
        folder.path().join("a.zip"),
        zipped(&[("a/1.png", "1"), ("a/2.png", "2")]),
    );
    let cached = contents(
        &ImageFolder::options()
            .classes(&["a"])
            .open(&path)
            .unwrap()
            .dataset(),
        folder.path(),
    );
    assert_eq!(all(&cached), ["1", "2"]);
    replace(&path, zipped(&[("a/2.png", "two"), ("a/1.png", "one")]));
    assert_eq!(all(&cached), ["one", "two"]);
    write(&path, zipped(&[("a/2.png", "deux")]));
    let (good, errors) = outcome(&cached);
    assert_eq!((good, errors.len()), (1, 1));
    assert_says(&errors[0], &["a.zip/a/1.png", "no longer"]);
    fs::remove_file(&path).unwrap();
    assert_eq!(all(&cached.skip(1)), ["deux"]);
    write(&path, "half a download");
    assert_says(&first_error(&cached), &["a.zip", "zip archive"]);
}
