//! Indexes that outlast the process. A file that is indexed again adds a record, so the size of
//! the records tells a hit from a miss.

use std::fs;
use std::path::Path;
use std::process::{Command, Stdio};
use std::time::{Duration, Instant};

use feedline::{Augment, Batch, Dataset, Decode, Device, ErrorKind, Filter, Profiler, Sample};
use image::ImageFormat;

use crate::files::{self, decode, encoded, first_item, gradient};
use crate::harness::{Suite, tests};

const RECORDS: &str = "jpeg-v1.records";
const TABLE: &str = "jpeg-v1.table";
/// Tells a child process to fill this folder.
const FOLDER_TO_FILL: &str = "FEEDLINE_TEST_INDEX_FOLDER";
/// More than the table's first level holds.
const MANY: usize = 1500;

pub fn add_to(suite: &mut Suite) {
    tests!(suite.plain:
        a_later_run_and_a_running_one_find_the_indexes,
        any_damage_costs_only_indexing_again,
        damage_in_use_costs_only_indexing_again,
        a_changed_file_does_not_get_its_old_index,
        two_processes_fill_one_folder_and_one_is_killed,
        a_folder_that_cannot_be_made_is_named,
        the_advice_names_the_folder_when_memory_is_full,
    );
    #[cfg(target_os = "linux")]
    tests!(suite.plain: a_full_disk_costs_only_indexing_again);
}

/// Different files, each of several segments.
fn photos(count: usize) -> Dataset<Sample> {
    let pictures = [gradient(20, 70), gradient(17, 130), gradient(33, 66)];
    let shapes = pictures.map(|picture| encoded(picture, ImageFormat::Jpeg));
    Dataset::range(0..count).map(move |index| {
        // Bytes after the image's end give each file a hash of its own.
        let file = [&shapes[index % 3][..], &index.to_le_bytes()].concat();
        Sample::encoded(index.to_string(), file, 0)
    })
}

fn crops(count: usize, options: Decode) -> Dataset<Batch> {
    let recipe =
        Augment::new().random_resized_crop([4, 4], 0.05..=0.3, 0.5..=2.0, Filter::Bilinear);
    photos(count)
        .decode_with(options)
        .batch(16)
        .augment_on(&Device::cpu(), &recipe)
}

/// The crops, with their indexes in `folder`.
fn using(folder: &Path, count: usize) -> Dataset<Batch> {
    crops(count, Decode::new().index_folder(folder))
}

fn values(batches: &Dataset<Batch>) -> Vec<f32> {
    files::values(batches, 0)
}

/// The values of the crops when no folder is used.
fn expected(count: usize) -> Vec<f32> {
    values(&crops(count, Decode::new()))
}

fn recorded_bytes(folder: &Path) -> u64 {
    fs::metadata(folder.join(RECORDS)).map_or(0, |file| file.len())
}

/// Checks a new pipeline's pixels, and returns how many bytes of records it added.
#[track_caller]
fn added_by_a_run(folder: &Path, count: usize) -> u64 {
    let before = recorded_bytes(folder);
    assert!(values(&using(folder, count)) == expected(count));
    recorded_bytes(folder) - before
}

fn a_later_run_and_a_running_one_find_the_indexes() {
    let root = tempfile::tempdir().unwrap();
    let folder = &root.path().join("new");
    let running = using(folder, MANY);
    // This opens the folder before the other run fills it.
    values(&running.take(1).threads(1));
    assert!(added_by_a_run(folder, MANY) > 0);
    let filled = recorded_bytes(folder);
    assert!(values(&running) == expected(MANY));
    assert_eq!(recorded_bytes(folder), filled);
    assert_eq!(added_by_a_run(folder, MANY), 0);
    assert_eq!(fs::read_dir(folder).unwrap().count(), 2);
}

fn any_damage_costs_only_indexing_again() {
    let damages: [fn(&mut Vec<u8>); 5] = [
        |bytes| bytes.truncate(bytes.len() / 2),
        |bytes| bytes.clear(),
        |bytes| bytes.fill(0xff),
        |bytes| bytes.iter_mut().step_by(37).for_each(|byte| *byte ^= 0x10),
        |bytes| bytes.rotate_left(8),
    ];
    for name in [RECORDS, TABLE] {
        for damage in damages {
            let root = tempfile::tempdir().unwrap();
            let folder = root.path();
            let path = folder.join(name);
            added_by_a_run(folder, 30);
            let mut bytes = fs::read(&path).unwrap();
            damage(&mut bytes);
            fs::write(&path, bytes).unwrap();
            assert!(added_by_a_run(folder, 30) > 0, "{name}");
            assert_eq!(added_by_a_run(folder, 30), 0, "{name} was not mended");
        }
    }
}

fn damage_in_use_costs_only_indexing_again() {
    let expected = expected(30);
    let damages: [fn(&Path); 3] = [
        |path| fs::write(path, []).unwrap(),
        |path| fs::write(path, [0xff; 5000]).unwrap(),
        |path| fs::remove_file(path).unwrap(),
    ];
    for name in [RECORDS, TABLE] {
        for damage in damages {
            let root = tempfile::tempdir().unwrap();
            let running = using(root.path(), 30);
            for _ in ["writes them", "reads them"] {
                assert!(values(&running) == expected);
            }
            damage(&root.path().join(name));
            assert!(values(&running) == expected, "{name}");
            added_by_a_run(root.path(), 30);
            assert_eq!(added_by_a_run(root.path(), 30), 0, "{name} was not mended");
        }
    }
}

/// The two files have one name and one shape. The second's record also takes the place that the
/// first's had.
fn a_changed_file_does_not_get_its_old_index() {
    let root = tempfile::tempdir().unwrap();
    let pictures = [
        gradient(64, 200),
        image::imageops::rotate180(&gradient(64, 200)),
    ];
    let [first, second] = pictures.map(|picture| encoded(picture, ImageFormat::Jpeg));
    let check = |file: &[u8]| {
        let expected = decode(file, Decode::new().indexes_in_memory()).unwrap();
        assert!(decode(file, Decode::new().index_folder(root.path())).unwrap() == expected);
    };
    check(&first);
    fs::write(root.path().join(RECORDS), []).unwrap();
    check(&second);
    check(&first);
}

fn two_processes_fill_one_folder_and_one_is_killed() {
    if let Some(folder) = std::env::var_os(FOLDER_TO_FILL) {
        // This is the child, and these are far more files than it lives to see.
        values(&using(folder.as_ref(), 1000 * MANY));
        return;
    }
    let root = tempfile::tempdir().unwrap();
    let mut child = Command::new(std::env::current_exe().unwrap())
        .args(["--exact", "two_processes_fill_one_folder_and_one_is_killed"])
        .env(FOLDER_TO_FILL, root.path())
        .stdout(Stdio::null())
        .spawn()
        .unwrap();
    let give_up = Instant::now() + Duration::from_secs(60);
    while recorded_bytes(root.path()) == 0 && Instant::now() < give_up {
        std::thread::sleep(Duration::from_micros(200));
    }
    let child_wrote = recorded_bytes(root.path()) > 0;
    let beside_the_child = values(&using(root.path(), 2 * MANY));
    child.kill().unwrap();
    let status = child.wait().unwrap();
    assert!(child_wrote);
    assert!(!status.success());

    assert!(beside_the_child == expected(2 * MANY));
    // The two may have raced for a slot, which this mends.
    added_by_a_run(root.path(), 2 * MANY);
    assert_eq!(added_by_a_run(root.path(), 2 * MANY), 0);
}

#[cfg(target_os = "linux")]
fn a_full_disk_costs_only_indexing_again() {
    for name in [RECORDS, TABLE] {
        let root = tempfile::tempdir().unwrap();
        std::os::unix::fs::symlink("/dev/full", root.path().join(name)).unwrap();
        assert!(values(&using(root.path(), 30)) == expected(30), "{name}");
    }
}

fn a_folder_that_cannot_be_made_is_named() {
    let file = tempfile::NamedTempFile::new().unwrap();
    let folder = file.path().join("indexes");
    let error = first_item(&using(&folder, 3)).unwrap_err();
    assert_eq!(error.kind(), ErrorKind::Io, "{error}");
    assert_eq!(error.file(), Some(&*folder), "{error}");
    assert!(error.ends_pass(), "{error}");
    assert!(error.to_string().contains("index_folder"), "{error}");
}

fn the_advice_names_the_folder_when_memory_is_full() {
    let root = tempfile::tempdir().unwrap();
    let names_it = |batches: Dataset<Batch>| {
        let profiler = Profiler::new();
        values(&batches.profile(&profiler));
        profiler.report().advice().contains("index_folder")
    };
    assert!(names_it(crops(100, Decode::new()).memory_budget(10_000)));
    assert!(!names_it(crops(100, Decode::new())));
    assert!(!names_it(using(root.path(), 100).memory_budget(10_000)));
}
