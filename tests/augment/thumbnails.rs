//! Batches of small images, of which a worker claims many rows at once.

use std::sync::Arc;
use std::sync::atomic::{AtomicUsize, Ordering::SeqCst};
use std::thread;
use std::time::Duration;

use feedline::{Augment, Batch, Dataset, Device, Filter, Image, Result, Sample};

use crate::common::{assert_within, nchw};
use crate::harness::{Suite, tests};

pub fn add_to(suite: &mut Suite) {
    tests!(suite.plain:
        thumbnails_keep_their_order_among_photos,
        a_failed_batch_of_thumbnails_ends_the_pass_in_its_turn,
        a_generator_of_thumbnails_stays_on_its_thread,
        thumbnails_that_a_later_cache_has_stop_at_the_budget,
    );
}

/// Returns batches of 3 flat images, whose level is their index. Every 50th is no thumbnail.
fn flat_images() -> Dataset<Vec<Sample<u8>>> {
    let sample = |level: u8| {
        let side = if level.is_multiple_of(50) { 100 } else { 4 };
        Sample::new(
            level.to_string(),
            Image::from_u8([side, side], 1, &vec![level; side * side]).unwrap(),
            level,
        )
    };
    Dataset::from_vec((0..=u8::MAX).map(sample).collect()).batch(3)
}

fn thumbnails_keep_their_order_among_photos() {
    let dots = flat_images().augment_on(
        &Device::cpu(),
        &Augment::new().resize([1, 1], Filter::Nearest),
    );
    let expected: Vec<_> = (0..=u8::MAX)
        .map(|level| f32::from(level) / 255.0)
        .collect();
    let values = |batch: Result<Batch<u8>>| nchw(&batch.unwrap());
    for threads in [1, 2, 8] {
        let mut pass = dots.threads(threads).epoch(0);
        let mut seen: Vec<_> = pass.by_ref().take(10).flat_map(values).collect();
        seen.extend(dots.resume(&pass.checkpoint()).unwrap().flat_map(values));
        assert_within(0.01, &seen, &expected, threads);
    }
}

fn a_failed_batch_of_thumbnails_ends_the_pass_in_its_turn() {
    let sample = |side| {
        Sample::new(
            format!("{side} wide"),
            Image::from_u8([1, side], 1, &vec![0; side]).unwrap(),
            (),
        )
    };
    let batches = Dataset::from_vec([1, 1, 1, 1, 1, 2, 1, 1].map(sample).into())
        .batch(2)
        .collate();
    let outcomes: Vec<_> = batches.threads(4).epoch(0).collect();
    let [Ok(_), Ok(_), Err(error)] = &outcomes[..] else {
        panic!("{outcomes:?}")
    };
    assert!(
        error.ends_pass() && error.to_string().contains("2 wide"),
        "{error}"
    );
}

fn a_generator_of_thumbnails_stays_on_its_thread() {
    let sample = |_| {
        Sample::new(
            "dot",
            Image::from_u8([1, 1], 1, &[0]).unwrap(),
            thread::current().id(),
        )
    };
    let batches = Dataset::from_generator(move || (0..40).map(sample))
        .batch(2)
        .collate()
        .threads(4);
    let threads: Vec<_> = batches
        .epoch(0)
        .flat_map(|batch| batch.unwrap().labels().to_vec())
        .collect();
    assert_eq!(threads, [thread::current().id(); 40]);
}

fn thumbnails_that_a_later_cache_has_stop_at_the_budget() {
    let made = Arc::new(AtomicUsize::new(0));
    let counter = made.clone();
    let samples = Dataset::range(0..100).map(move |_| {
        counter.fetch_add(1, SeqCst);
        Sample::new("grey", Image::from_u8([32, 32], 1, &[0; 1024]).unwrap(), ())
    });
    let batches = samples
        .batch(2)
        .collate()
        .cache()
        .threads(8)
        .memory_budget(8 * 1024);
    for batch in batches.epoch(0).take(45) {
        batch.unwrap();
    }
    made.store(0, SeqCst);
    let mut pass = batches.epoch(1);
    pass.next().unwrap().unwrap();
    // This gives the workers the chance to run too far ahead.
    thread::sleep(Duration::from_millis(50));
    // These count samples, of 1,024 bytes each.
    let budget = 8;
    let delivered = 2;
    let overdrawn = 2;
    assert!(
        made.load(SeqCst) <= budget + delivered + overdrawn,
        "{made:?}"
    );
}
