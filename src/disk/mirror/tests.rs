use std::fs;
use std::sync::Barrier;
use std::sync::atomic::{AtomicUsize, Ordering::Relaxed};

use super::*;

/// With its checksum, a copy of this many bytes takes one block, which is the least that any does.
const SMALL: usize = 16_000;
const BLOCK: u64 = 16 << 10;
const A_DAY: Duration = Duration::from_secs(24 * 60 * 60);

fn bounded(folder: &Path, blocks: u64) -> Arc<Mirror> {
    let bounds = MirrorBounds {
        most_bytes: blocks * BLOCK,
        spare_on_disk: |_| Ok(i64::MAX),
    };
    Mirror::at(folder, bounds)
}

fn key(number: u8) -> MirrorKey {
    MirrorKey::of([number])
}

fn make_older(path: &Path, age: Duration) {
    let file = File::options().write(true).open(path).unwrap();
    file.set_modified(SystemTime::now() - age).unwrap();
}

/// Adds up the files under a folder, but for the one with the total.
fn bytes_in(folder: &Path) -> u64 {
    let files = walkdir::WalkDir::new(folder).min_depth(2).into_iter();
    files
        .map(|file| file.unwrap().metadata().unwrap().len())
        .sum()
}

#[test]
fn what_was_used_longest_ago_goes_first() {
    let folder = tempfile::tempdir().unwrap();
    // A little of the bound is never used.
    let mirror = bounded(folder.path(), 6);
    for number in 0..5 {
        mirror.keep(key(number), &[number; SMALL]);
        let age = A_DAY * u32::from(5 - number);
        make_older(&key(number).path_in(folder.path()), age);
    }
    assert_eq!(mirror.read(key(0)).unwrap(), [0; SMALL]);
    mirror.keep(key(5), &[5; SMALL]);
    let kept: Vec<_> = (0..6)
        .filter(|&number| mirror.read(key(number)).is_some())
        .collect();
    assert_eq!(kept, [0, 2, 3, 4, 5]);
}

#[test]
fn writers_together_stay_within_the_bound() {
    let folder = tempfile::tempdir().unwrap();
    std::thread::scope(|scope| {
        for writer in 0..4 {
            let mirror = bounded(folder.path(), 20);
            scope.spawn(move || {
                for number in 0..50 {
                    mirror.keep(key(50 * writer + number), &[number; SMALL]);
                }
            });
        }
    });
    assert!((15 * BLOCK..=20 * BLOCK).contains(&bytes_in(folder.path())));
}

#[test]
fn the_disks_last_tenth_stays_free() {
    let folder = tempfile::tempdir().unwrap();
    let bounds = MirrorBounds {
        most_bytes: 1000 * BLOCK,
        spare_on_disk: |folder| Ok(10 * BLOCK as i64 - bytes_in(folder) as i64),
    };
    let mirror = Mirror::at(folder.path(), bounds);
    for number in 0..30 {
        mirror.keep(key(number), &[number; SMALL]);
        assert!(bytes_in(folder.path()) <= 10 * BLOCK);
    }
    assert!(mirror.read(key(29)).is_some());
    let refusal = mirror.check_fits(11 * BLOCK).unwrap_err();
    assert!(refusal.to_string().contains("a tenth of its disk"));
}

#[test]
#[cfg(target_os = "linux")]
fn a_large_draft_takes_its_room_on_the_disk_before_it_is_written() {
    let folder = tempfile::tempdir().unwrap();
    let mirror = bounded(folder.path(), 1000);
    let mut draft = mirror.draft(4 << 20).unwrap();
    let mut drafts = fs::read_dir(folder.path().join(DRAFTS)).unwrap();
    let file = File::open(drafts.next().unwrap().unwrap().path()).unwrap();
    assert!(fs4::FileExt::allocated_size(&file).unwrap() >= 4 << 20);
    io::Write::write_all(&mut draft, &[1]).unwrap();
    draft.finish(key(0)).unwrap();
    assert_eq!(bytes_in(folder.path()), 1);
}

#[test]
fn a_copy_that_cannot_fit_deletes_no_other() {
    let folder = tempfile::tempdir().unwrap();
    let mirror = bounded(folder.path(), 5);
    mirror.keep(key(0), &[0; SMALL]);
    mirror.keep(key(1), &[1; 9 * SMALL]);
    mirror.keep(key(2), &[2; SMALL]);
    let are_kept = [0, 1, 2].map(|number| mirror.read(key(number)).is_some());
    assert_eq!(are_kept, [true, false, true]);
}

#[test]
fn a_cut_or_damaged_copy_is_not_served() {
    let folder = tempfile::tempdir().unwrap();
    let mirror = bounded(folder.path(), 5);
    let path = key(0).path_in(folder.path());
    mirror.keep(key(0), &[7; SMALL]);
    let whole = fs::read(&path).unwrap();
    for damaged in [&[][..], &whole[..SMALL], &vec![0; whole.len()]] {
        fs::write(&path, damaged).unwrap();
        assert_eq!(mirror.read(key(0)), None);
    }
}

#[test]
fn only_drafts_without_a_writer_are_deleted() {
    let folder = tempfile::tempdir().unwrap();
    let mirror = bounded(folder.path(), 5);
    let mut live = mirror.draft(100).unwrap();
    io::Write::write_all(&mut live, &[0; 100]).unwrap();
    let drafts = folder.path().join(DRAFTS);
    fs::write(drafts.join("killed"), [0; 30]).unwrap();
    for draft in fs::read_dir(&drafts).unwrap() {
        make_older(&draft.unwrap().path(), A_DAY);
    }
    bounded(folder.path(), 5);
    assert_eq!(bytes_in(folder.path()), 100);
}

#[test]
fn readers_who_ask_at_once_fetch_once() {
    let folder = tempfile::tempdir().unwrap();
    let fetches = AtomicUsize::new(0);
    let all_ready = Barrier::new(8);
    let read = || {
        let mirror = bounded(folder.path(), 5);
        all_ready.wait();
        let fetched = mirror.read_or_fetch(key(0), &|| false, || {
            fetches.fetch_add(1, Relaxed);
            std::thread::sleep(Duration::from_millis(50));
            Ok(Some(vec![1, 2, 3]))
        });
        assert_eq!(fetched.unwrap().unwrap(), [1, 2, 3]);
    };
    std::thread::scope(|scope| {
        for _ in 0..8 {
            scope.spawn(read);
        }
    });
    assert_eq!(fetches.into_inner(), 1);
}

#[test]
fn a_deleted_mirror_is_made_again() {
    let cache = tempfile::tempdir().unwrap();
    let folder = cache.path().join("mirror");
    let mirror = bounded(&folder, 5);
    mirror.keep(key(0), &[0]);
    fs::remove_dir_all(&folder).unwrap();
    mirror.keep(key(1), &[1]);
    assert_eq!([0, 1].map(|n| mirror.read(key(n))), [None, Some(vec![1])]);
}
