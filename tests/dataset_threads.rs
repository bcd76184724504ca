//! Threads at a drop and at a fork. One test, because it needs the process to itself.
#![cfg(target_os = "linux")]

#[allow(dead_code)]
#[path = "dataset/cases.rs"]
mod cases;
#[path = "dataset/stages.rs"]
mod stages;
#[allow(dead_code)]
#[path = "dataset/support.rs"]
mod support;

use std::collections::HashSet;

use feedline::{Augment, Dataset, Device, ErrorKind, Image};
use support::wait_until;

fn thread_count() -> usize {
    std::fs::read_dir("/proc/self/task").unwrap().count()
}

#[test]
fn no_thread_outlives_its_pass() {
    let idle = thread_count();
    // The kernel lists a thread for a moment after it has been joined.
    let assert_idle = |when: &str| {
        wait_until(&format!("no thread is left {when}"), || {
            thread_count() == idle
        })
    };

    for recipe in cases::recipes(100) {
        for taken in 0..=recipe.build().model.len() {
            let dataset = recipe.build().dataset.threads(3).prefetch(2);
            assert_eq!(
                thread_count(),
                idle,
                "{recipe} started a thread before its pass"
            );
            assert_eq!(dataset.epoch(cases::EPOCH).take(taken).count(), taken);
            assert_idle(&format!("after {taken} elements of {recipe}"));
        }
    }

    let endless = Dataset::range(0..9)
        .repeat_forever()
        .par_map(3, |x| x)
        .prefetch(2);
    let finite = endless.take(5);
    let mut finished = finite.epoch(0);
    assert_eq!(finished.by_ref().count(), 5);
    assert_idle("after the last element");

    only_the_parent_of_a_fork_goes_on();
    assert_idle("after the fork");

    apply_keeps_its_threads(idle);
}

fn apply_keeps_its_threads(idle: usize) {
    let images = vec![Image::from_u8([64, 64], 1, &[0; 64 * 64]).unwrap(); 8];
    let mut seen = HashSet::new();
    for seed in 0..200 {
        assert_eq!(
            Augment::new()
                .invert()
                .apply(&Device::cpu(), &images, seed)
                .unwrap()
                .len(),
            8
        );
        seen.extend(
            std::fs::read_dir("/proc/self/task")
                .unwrap()
                .map(|task| task.unwrap().file_name()),
        );
    }
    // Threads that each call started and joined would leave none to be seen.
    let cores = std::thread::available_parallelism().unwrap().get();
    assert!(
        (idle + 1..=idle + 2 * cores + 2).contains(&seen.len()),
        "{} threads",
        seen.len() - idle
    );
}

#[allow(unsafe_code)]
fn only_the_parent_of_a_fork_goes_on() {
    let make = || Dataset::range(0..100).par_map(3, |x| x).prefetch(2);
    let mut pass = make().epoch(0);
    assert_eq!(pass.next().unwrap().unwrap(), 0);
    // SAFETY: the child takes no lock but the allocator's, which libc resets, and leaves by
    // `_exit`.
    let child = unsafe { libc::fork() };
    if child == 0 {
        let items: Vec<_> = pass.collect();
        let is_refused = matches!(&items[..], [Err(error)] if error.kind() == ErrorKind::Forked);
        // SAFETY: it only ends the process.
        unsafe { libc::_exit(i32::from(!is_refused)) };
    }
    let mut status = -1;
    // SAFETY: `status` outlives the call.
    assert_eq!(unsafe { libc::waitpid(child, &mut status, 0) }, child);
    assert_eq!(status, 0);
    assert!(pass.map(Result::unwrap).eq(1..100));
}
