//! Damaged and stale entries are computed again, never served.

use std::collections::HashMap;
use std::fs;
use std::path::{Path, PathBuf};
use std::sync::{Arc, Mutex};

use feedline::{Dataset, DiskCache, ErrorKind, Result, Source};

use crate::refusals::assert_names_cure;
use crate::support::{Counter, values};

pub fn files_in(folder: &Path) -> Vec<PathBuf> {
    let found = walkdir::WalkDir::new(folder)
        .sort_by_file_name()
        .into_iter()
        .flatten();
    found
        .filter(|found| found.file_type().is_file())
        .map(walkdir::DirEntry::into_path)
        .collect()
}

#[test]
fn an_entry_has_the_documented_bytes() {
    let folder = tempfile::tempdir().unwrap();
    let cached = Dataset::range(258..259).map(|_| (300u32, "hi".to_owned()));
    assert_eq!(
        values(
            &cached.cache_on_disk(&DiskCache::new(folder.path(), "tag")),
            0
        )
        .len(),
        1
    );
    let [file] = &files_in(folder.path())[..] else {
        panic!("there should be one entry")
    };

    let relative: Vec<_> = file
        .strip_prefix(&folder)
        .unwrap()
        .iter()
        .map(|s| s.to_str().unwrap())
        .collect();
    assert_eq!(relative[1..], ["02", "0000000000000102"]);
    let fingerprint = u64::from_str_radix(relative[0].strip_prefix("v1-").unwrap(), 16).unwrap();
    let mut expected = b"feedline".to_vec();
    // The format's version, the fingerprint, the sample's id and its stamp.
    expected.extend(
        [1, fingerprint, 258, 0]
            .map(u64::to_le_bytes)
            .as_flattened(),
    );
    // Postcard: 300 as a varint, and a string after its length.
    expected.extend(b"\xac\x02\x02hi");
    expected.extend(xxhash_rust::xxh3::xxh3_64(&expected).to_le_bytes());
    assert_eq!(fs::read(file).unwrap(), expected);
}

#[test]
fn any_damage_to_any_file_is_mended() {
    for input in [Dataset::range(0..2), Dataset::from_generator(|| 0..2)] {
        let calls = Counter::default();
        let folder = tempfile::tempdir().unwrap();
        let cached = input
            .map(calls.counting())
            .cache_on_disk(&DiskCache::new(folder.path(), "").unchecked());
        assert_eq!((values(&cached, 0), calls.take()), (vec![0, 1], 2));
        let files = files_in(folder.path());
        for (index, file) in files.iter().enumerate() {
            let intact = fs::read(file).unwrap();
            let flipped = (0..intact.len()).map(|at| {
                let mut bytes = intact.clone();
                bytes[at] ^= 1;
                bytes
            });
            let truncated = (0..intact.len()).map(|len| intact[..len].to_vec());
            let swapped = fs::read(&files[(index + 1) % files.len()]).unwrap();
            let holds_a_value = !file.parent().unwrap().ends_with("orders");
            for damaged in flipped
                .chain(truncated)
                .chain([swapped, [&intact[..], &[0]].concat()])
            {
                fs::write(file, &damaged).unwrap();
                assert_eq!(
                    (values(&cached, 0), calls.take()),
                    (vec![0, 1], usize::from(holds_a_value))
                );
                assert_eq!(fs::read(file).unwrap(), intact);
            }
        }
    }
}

/// A source whose elements are their own versions.
#[derive(Clone)]
struct Editable(Arc<Mutex<[u64; 4]>>);

impl Source for Editable {
    type Item = u64;

    fn len(&self) -> usize {
        4
    }

    fn get(&self, index: usize) -> Result<u64> {
        Ok(self.version(index))
    }

    fn version(&self, index: usize) -> u64 {
        self.0.lock().unwrap()[index]
    }
}

#[test]
fn a_changed_element_is_never_served_stale() {
    let stages: [fn(Dataset<u64>) -> Dataset<u64>; 10] = [
        |input| input,
        |input| input.cache(),
        |input| input.filter(|x| x % 2 == 0),
        |input| input.shuffle().filter(|x| x % 2 == 0),
        |input| input.filter(|x| x % 2 == 0).cache(),
        |input| input.batch(2).map(|xs| xs.iter().sum()),
        |input| input.map_batched(2, |xs| xs),
        |input| input.flat_map(|x| Dataset::from_vec(vec![x; 2])),
        |input| Dataset::range(0..2).flat_map(move |_| input.clone()),
        |input| Dataset::range(0..4).zip(&input).map(|(_, x)| x),
    ];
    for stage in stages {
        let source = Editable(Arc::new(Mutex::new([2, 4, 6, 8])));
        let folder = tempfile::tempdir().unwrap();
        let plain = || stage(Dataset::from_source(source.clone()));
        let cached = plain().cache_on_disk(&DiskCache::new(folder.path(), ""));
        for edit in [4, 10, 11, 12] {
            source.0.lock().unwrap()[1] = edit;
            assert_eq!(
                values(&cached, 0),
                values(&plain(), 0),
                "{cached:?}, {edit}"
            );
        }
    }
}

#[test]
fn only_the_same_tag_and_stages_share_entries() {
    let folder = tempfile::tempdir().unwrap();
    let range = Dataset::range(0..2);
    let through = |input: Dataset<usize>, tag| {
        values(
            &input.cache_on_disk(&DiskCache::new(folder.path(), tag).unchecked()),
            0,
        )
    };
    assert_eq!(through(range.map(|x| x + 10), "a"), [10, 11]);
    assert_eq!(
        through(range.par_map(2, |_| unreachable!()).seed(1), "a"),
        [10, 11]
    );
    assert_eq!(through(range.map(|x| x + 20), "b"), [20, 21]);
    assert_eq!(through(range.map(|x| x + 10).map(|x| x * 3), "a"), [30, 33]);
}

#[test]
fn a_folder_that_cannot_be_made_is_named() {
    let file = tempfile::NamedTempFile::new().unwrap();
    let items: Vec<_> = Dataset::range(0..3)
        .cache_on_disk(&DiskCache::new(file.path(), ""))
        .epoch(0)
        .collect();
    let [Err(error)] = &items[..] else {
        panic!("{items:?}")
    };
    assert_eq!(error.kind(), ErrorKind::Io);
    assert!(error.file().unwrap().starts_with(file.path()));
}

#[test]
fn entries_that_another_function_or_source_made_are_never_served() {
    let pipelines: [fn(usize) -> Dataset<usize>; 8] = [
        |edit| Dataset::range(0..100).map(move |x| x + edit),
        |edit| Dataset::range(0..100).map(move |x| if x < 90 { x } else { x + edit }),
        |edit| {
            Dataset::range(0..100)
                .shuffle()
                .seed(edit as u64)
                .map(move |x| x + edit)
        },
        |edit| Dataset::from_vec(vec![edit; 100]),
        |edit| Dataset::from_generator(move || edit..100),
        |edit| {
            Dataset::from_generator(move || edit..100)
                .shuffle_buffer(50)
                .seed(edit as u64)
        },
        |edit| Dataset::range(0..100).filter(move |x| x % 2 == edit),
        |edit| Dataset::range(0..9).flat_map(move |x| Dataset::range(x..9).map(move |x| x + edit)),
    ];
    for pipeline in pipelines {
        let folder = tempfile::tempdir().unwrap();
        let cached = |edit, tag| pipeline(edit).cache_on_disk(&DiskCache::new(folder.path(), tag));
        for _ in 0..2 {
            assert_eq!(values(&cached(0, "old"), 1), values(&pipeline(0), 1));
            assert_names_cure(
                &cached(1, "old").epoch(2).next().unwrap().unwrap_err(),
                "another tag",
            );
        }
        assert_eq!(values(&cached(1, "new"), 1), values(&pipeline(1), 1));
    }
}

#[test]
fn a_cache_that_was_hardly_filled_is_checked_through_later_stages() {
    let folder = tempfile::tempdir().unwrap();
    let cache = DiskCache::new(folder.path(), "");
    let few = |edit| {
        Dataset::range(0..1000)
            .map(move |x| x + edit)
            .cache_on_disk(&cache)
            .select([500, 3])
    };
    assert_eq!(values(&few(0), 0), [500, 3]);
    assert_names_cure(&few(1).get(1).unwrap_err(), "another tag");
}

#[test]
fn the_check_computes_eight_entries_once_and_ignores_a_maps_order() {
    for input in [Dataset::range(0..30), Dataset::from_generator(|| 0..30)] {
        let folder = tempfile::tempdir().unwrap();
        let calls = Counter::default();
        let tables = input
            .map(calls.counting())
            .map(|x| (0..20).map(|key| (key, x)).collect::<HashMap<u8, _>>());
        for computed in [30, 8] {
            let cached = tables
                .cache_on_disk(&DiskCache::new(folder.path(), ""))
                .threads(4);
            assert_eq!(values(&cached, 0), values(&cached, 1));
            assert_eq!(calls.take(), computed);
        }
    }
}
