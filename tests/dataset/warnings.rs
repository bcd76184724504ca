//! Each cause is named once, on every dataset that has the stage.

use feedline::{Dataset, DiskCache, Warning};

use crate::support::values;

#[track_caller]
fn assert_warns<T: Send + 'static>(dataset: &Dataset<T>, parts: &[&str]) {
    let [warning] = &dataset.warnings()[..] else {
        panic!("{:?}", dataset.warnings())
    };
    assert!(
        parts.iter().all(|part| warning.to_string().contains(part)),
        "{warning}"
    );
}

fn skipping(bad: usize) -> Dataset<usize> {
    let picky = move |x| {
        if x < bad {
            Err(format!("{x} is below {bad}"))
        } else {
            Ok(x)
        }
    };
    Dataset::range(0..5).try_map(picky).skip_errors(5)
}

#[test]
fn a_cause_is_named_once_in_all_passes_and_derived_datasets() {
    let skipping = skipping(2);
    let batched = skipping.batch(2);
    let mapped = skipping.map(|x| x).named("renamed");
    assert_eq!(batched.warnings(), []);
    assert_eq!(values(&batched, 0).concat(), [2, 3, 4]);
    let first = batched.warnings();
    assert_warns(&batched, &["skip_errors", "0 is below 2", "bad_samples"]);
    assert_eq!(values(&mapped, 1), [2, 3, 4]);
    for later in [
        mapped.warnings(),
        skipping.warnings(),
        mapped.zip(&batched).prefetch(1).warnings(),
    ] {
        assert_eq!(later, first);
    }
}

#[test]
fn warnings_are_in_the_order_raised_and_only_on_datasets_with_the_stage() {
    let one = skipping(1);
    let two = skipping(2);
    assert_eq!(values(&two, 0).len(), 3);
    assert_eq!(one.warnings(), []);
    let both = one.concat(&two);
    assert_eq!(values(&both, 0).len(), 7);
    assert_eq!(both.warnings(), [two.warnings(), one.warnings()].concat());
    assert!(
        both.warnings()
            .iter()
            .map(Warning::id)
            .is_sorted_by(|a, b| a < b)
    );
}

#[test]
fn datasets_that_a_closure_makes_warn_on_the_stage_that_made_them() {
    let nested = Dataset::range(1..4).flat_map(skipping);
    assert_eq!(values(&nested.prefetch(1), 0).len(), 9);
    assert_warns(&nested, &["0 is below 1"]);
}

#[test]
fn a_cache_that_cannot_be_read_says_so() {
    let folder = tempfile::tempdir().unwrap();
    let cache = DiskCache::new(folder.path(), "");
    let range = Dataset::range(0..3);
    assert_eq!(
        values(&range.map(|x| (x, x)).cache_on_disk(&cache), 0).len(),
        3
    );
    let singles = range.map(|x| x).cache_on_disk(&cache);
    assert_eq!(values(&singles, 0), [0, 1, 2]);
    assert_warns(&singles, &["cache", "computed again"]);
}
