//! Files that go or change while a pass runs.

use std::fs;

use feedline::{Augment, Device, ErrorKind, ImageFolder};

use crate::harness::{Suite, tests};
use crate::write_levels;

pub fn add_to(suite: &mut Suite) {
    tests!(suite.on_both: a_file_that_changes_mid_epoch_is_read_as_it_is_then);
}

fn a_file_that_changes_mid_epoch_is_read_as_it_is_then(device: &Device) {
    let root = tempfile::tempdir().unwrap();
    write_levels(root.path(), 200);
    let file = |level: usize| root.path().join(format!("all/{level:03}.jpg"));
    // One thread and no memory to read ahead in, so that the last files are still unread after a
    // batch.
    let samples = ImageFolder::options()
        .classes(&["all"])
        .open(&root)
        .unwrap()
        .dataset()
        .threads(1)
        .memory_budget(100_000)
        .decode();
    let batches = samples
        .batch(16)
        .augment_on(device, &Augment::new().center_crop([1, 1]).grayscale(1));
    assert_eq!(batches.epoch(0).map(Result::unwrap).count(), 13);

    let mut pass = batches.epoch(1);
    let first = pass.next().unwrap();
    fs::remove_file(file(196)).unwrap();
    fs::write(file(197), &fs::read(file(197)).unwrap()[..400]).unwrap();
    fs::copy(file(7), file(198)).unwrap();

    let (good, bad): (Vec<_>, Vec<_>) = std::iter::once(first).chain(pass).partition(Result::is_ok);
    let bad = bad
        .into_iter()
        .map(Result::unwrap_err)
        .map(|error| (error.file().unwrap().to_owned(), error.kind()));
    assert_eq!(
        Vec::from_iter(bad),
        [(file(196), ErrorKind::Io), (file(197), ErrorKind::Data)]
    );
    let levels: Vec<_> = good
        .into_iter()
        .flat_map(|batch| batch.unwrap().images().to_f32_vec().unwrap())
        .collect();
    assert_eq!(levels.len(), 198);
    assert!(
        (0..196_u8)
            .chain([7, 199])
            .zip(levels)
            .all(|(level, found)| (found * 255.0 - f32::from(level)).abs() < 1.5)
    );
}
