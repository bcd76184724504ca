//! The cache folder's bound, with limits small enough to reach. `tests/images/index_folder.rs` has
//! the other tests of folders.

use std::fs::{self, File};
use std::ops::Range;
use std::path::{Path, PathBuf};
use std::time::{Duration, SystemTime};

use walkdir::WalkDir;

use super::eviction::CacheBounds;
use super::folder::IndexFolder;
use super::key::{ContentHash, IndexKey};
use super::location::IndexLocation;
use crate::decode::baseline::Index;
use crate::decode::options::IndexStorage;
use crate::disk::CacheFolder;

const INDEX_BYTES: usize = 2000;
const SMALL: CacheBounds = CacheBounds {
    total_bytes: 1_000_000,
    generation_bytes: 100_000,
    step_bytes: 20_000,
    spare_on_disk: |_| Ok(1 << 40),
};
const HOUR: Duration = Duration::from_secs(3600);

/// Opens a cache folder as a process of its own would.
fn open(root: &Path, bounds: CacheBounds) -> IndexFolder {
    let folder = IndexFolder::new(IndexLocation::Cache(CacheFolder::at(root), bounds));
    folder.reopen();
    folder
}

fn hash(number: u32) -> ContentHash {
    IndexKey::of(&number.to_le_bytes()).hash
}

fn index(number: u32) -> Index {
    Index::from_bytes(&number.to_le_bytes().repeat(INDEX_BYTES / 4)).unwrap()
}

/// Returns how many were written.
fn put(folder: &IndexFolder, numbers: Range<u32>) -> usize {
    let mut count = 0;
    for number in numbers {
        let outcome = folder.put(hash(number), &index(number));
        count += usize::from(outcome.is_ok());
    }
    count
}

/// Returns how many were found, each of which must be right.
fn found(folder: &IndexFolder, numbers: Range<u32>) -> usize {
    let mut count = 0;
    for number in numbers {
        if let Some(stored) = folder.get(hash(number), INDEX_BYTES) {
            assert!(stored == index(number));
            count += 1;
        }
    }
    count
}

fn files_in(root: &Path) -> Vec<PathBuf> {
    let paths = WalkDir::new(root)
        .sort_by_file_name()
        .into_iter()
        .map(|entry| entry.unwrap().into_path());
    paths.filter(|path| path.is_file()).collect()
}

fn bytes_in(root: &Path) -> u64 {
    files_in(root)
        .iter()
        .map(|path| path.metadata().unwrap().len())
        .sum()
}

/// Makes every file older by `time`.
fn let_pass(root: &Path, time: Duration) {
    for path in files_in(root) {
        let file = File::options().append(true).open(path).unwrap();
        file.set_modified(file.metadata().unwrap().modified().unwrap() - time)
            .unwrap();
    }
}

/// Fills a folder as another host on the same file server would, and returns it.
fn fill_as_another_host(root: &Path, numbers: Range<u32>) -> PathBuf {
    assert_eq!(put(&open(root, SMALL), numbers.clone()), numbers.len());
    let ours = files_in(root)[0].parent().unwrap().to_owned();
    let theirs = ours.with_file_name("host-another");
    fs::rename(ours, &theirs).unwrap();
    theirs
}

#[test]
fn a_data_set_past_the_bound_keeps_its_first_indexes() {
    let root = tempfile::tempdir().unwrap();
    let written = put(&open(root.path(), SMALL), 0..1000);
    assert!((380..490).contains(&written), "{written}");
    assert!(bytes_in(root.path()) <= SMALL.total_bytes);

    let later = open(root.path(), SMALL);
    assert_eq!(put(&later, 900..1000), 0);
    assert_eq!(found(&later, 0..written as u32), written);
}

#[test]
fn the_indexes_that_were_used_longest_ago_give_way() {
    let root = tempfile::tempdir().unwrap();
    for numbers in [0..100, 100..200, 200..300] {
        assert_eq!(put(&open(root.path(), SMALL), numbers), 100);
        let_pass(root.path(), HOUR);
    }
    assert_eq!(found(&open(root.path(), SMALL), 0..90), 90);
    let_pass(root.path(), HOUR);
    assert_eq!(put(&open(root.path(), SMALL), 300..450), 150);

    let later = open(root.path(), SMALL);
    assert_eq!(found(&later, 0..90), 90);
    assert_eq!(found(&later, 220..450), 230);
    assert!(found(&later, 100..200) < 70);
}

#[test]
fn endless_new_data_sets_grow_neither_the_records_nor_the_table() {
    let root = tempfile::tempdir().unwrap();
    for first in (0..12_000).step_by(300) {
        let folder = open(root.path(), SMALL);
        assert_eq!(put(&folder, first..first + 300), 300);
        assert_eq!(found(&folder, first..first + 300), 300);
        assert!(bytes_in(root.path()) <= SMALL.total_bytes);
        let_pass(root.path(), HOUR);
    }
    // The first two levels have 9,216 slots.
    let table = files_in(root.path()).pop().unwrap();
    assert!(table.ends_with("jpeg-v1.table"));
    assert!(table.metadata().unwrap().len() <= 9216 * 16);
}

#[test]
fn the_last_tenth_of_the_disk_is_left_and_given_back() {
    let root = tempfile::tempdir().unwrap();
    let small_disk = CacheBounds {
        spare_on_disk: |root| Ok(400_000 - bytes_in(root) as i64),
        ..SMALL
    };
    let folder = open(root.path(), small_disk);
    assert!(put(&folder, 0..1000) > 100);
    assert!(bytes_in(root.path()) <= 400_000);
    assert!(
        folder
            .put(hash(0), &index(0))
            .unwrap_err()
            .to_string()
            .contains("nine tenths")
    );

    let_pass(root.path(), HOUR);
    let filled_by_others = CacheBounds {
        spare_on_disk: |_| Ok(-1_000_000),
        ..SMALL
    };
    assert_eq!(put(&open(root.path(), filled_by_others), 1000..1010), 0);
    assert_eq!(bytes_in(root.path()), 0);
}

#[test]
fn hosts_share_the_bound_and_no_file() {
    let root = tempfile::tempdir().unwrap();
    let theirs = fill_as_another_host(root.path(), 0..300);
    let their_bytes = bytes_in(&theirs);
    assert!((50..190).contains(&put(&open(root.path(), SMALL), 300..1000)));
    assert_eq!(bytes_in(&theirs), their_bytes);
    assert!(bytes_in(root.path()) <= SMALL.total_bytes);
}

#[test]
fn files_of_a_month_ago_go_though_there_is_room() {
    let root = tempfile::tempdir().unwrap();
    let theirs = fill_as_another_host(root.path(), 0..10);
    let_pass(root.path(), 29 * 24 * HOUR);
    put(&open(root.path(), SMALL), 10..11);
    assert!(theirs.exists());
    let_pass(root.path(), 2 * 24 * HOUR);
    put(&open(root.path(), SMALL), 11..12);
    assert!(!theirs.exists());
}

#[test]
fn a_time_in_the_future_keeps_no_file_for_ever() {
    let root = tempfile::tempdir().unwrap();
    put(&open(root.path(), SMALL), 0..1000);
    for path in files_in(root.path()) {
        File::options()
            .append(true)
            .open(path)
            .unwrap()
            .set_modified(SystemTime::now() + 99 * HOUR)
            .unwrap();
    }
    assert_eq!(put(&open(root.path(), SMALL), 1000..1100), 100);
}

#[test]
fn threads_lose_no_entry_and_another_rank_sees_them() {
    let root = tempfile::tempdir().unwrap();
    let roomy = CacheBounds {
        total_bytes: 1 << 30,
        step_bytes: 1 << 26,
        ..SMALL
    };
    let ours = open(root.path(), roomy);
    put(&ours, 0..1);
    let other_rank = open(root.path(), roomy);
    std::thread::scope(|threads| {
        for first in (1..8001).step_by(1000) {
            let ours = &ours;
            threads.spawn(move || put(ours, first..first + 1000));
        }
    });
    for rank in [ours, other_rank, open(root.path(), roomy)] {
        assert_eq!(found(&rank, 0..9000), 8001);
    }
}

#[test]
fn a_folder_that_had_no_room_is_tried_again_though_nothing_is_read() {
    let root = tempfile::tempdir().unwrap();
    let theirs = fill_as_another_host(root.path(), 0..300);
    let folder = open(root.path(), SMALL);
    put(&folder, 300..1000);
    fs::remove_dir_all(theirs).unwrap();
    assert_eq!(put(&folder, 1000..1010), 0);

    let a_minute_later = folder.reopening_after(Duration::ZERO);
    assert_eq!(put(&a_minute_later, 1000..1010), 10);
}

#[test]
fn a_relative_index_folder_does_not_follow_the_working_folder() {
    let location = IndexLocation::of(&IndexStorage::Folder("indexes".into())).unwrap();
    assert_eq!(
        location.path(),
        std::env::current_dir().unwrap().join("indexes")
    );
}

#[cfg(unix)]
#[test]
fn a_folder_that_is_deleted_in_use_is_made_again() {
    let root = tempfile::tempdir().unwrap();
    let cache = root.path().join("cache");
    let folder = open(&cache, SMALL);
    put(&folder, 0..100);
    fs::remove_dir_all(&cache).unwrap();
    assert_eq!(put(&folder, 100..200), 100);
    assert_eq!(found(&open(&cache, SMALL), 110..200), 90);
}

#[cfg(target_os = "linux")]
#[test]
fn a_write_that_finds_no_room_gives_the_newest_records_back() {
    let root = tempfile::tempdir().unwrap();
    put(&open(root.path(), SMALL), 0..60);
    let [older, newest, _table] = files_in(root.path()).try_into().unwrap();
    fs::remove_file(&newest).unwrap();
    std::os::unix::fs::symlink("/dev/full", &newest).unwrap();

    let folder = open(root.path(), SMALL);
    assert_eq!(put(&folder, 60..70), 0);
    folder.reopen();
    assert_eq!(put(&folder, 60..70), 0);
    assert!(older.exists());
    assert!(!newest.exists());
    assert_eq!(found(&folder, 0..40), 40);
}
