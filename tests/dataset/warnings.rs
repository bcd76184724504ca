//! Each cause is named once, on every dataset that has the stage.

use feedline::{Dataset, DiskCache, Result, ShardPolicy, Source, Warning};

use crate::support::values;

#[track_caller]
pub fn assert_warns<T: Send + 'static>(dataset: &Dataset<T>, parts: &[&str]) {
    let [warning] = &dataset.warnings()[..] else { panic!("{:?}", dataset.warnings()) };
    assert!(parts.iter().all(|part| warning.to_string().contains(part)), "{warning}");
}

fn skipping(bad: usize) -> Dataset<usize> {
    let picky = move |x| if x < bad { Err(format!("{x} is below {bad}")) } else { Ok(x) };
    Dataset::range(0..5).try_map(picky).skip_errors(5)
}

#[test]
fn a_cause_is_named_once_in_all_passes_and_derived_datasets() {
    let skipping = skipping(2);
    let (batched, mapped) = (skipping.batch(2), skipping.map(|x| x).named("renamed"));
    assert_eq!(batched.warnings(), []);
    assert_eq!(values(&batched, 0).concat(), [2, 3, 4]);
    let first = batched.warnings();
    assert_warns(&batched, &["skip_errors", "0 is below 2", "bad_samples"]);
    assert_eq!(values(&mapped, 1), [2, 3, 4]);
    for later in [mapped.warnings(), skipping.warnings(), mapped.zip(&batched).prefetch(1).warnings()] {
        assert_eq!(later, first);
    }
}

#[test]
fn warnings_are_in_the_order_raised_and_only_on_datasets_with_the_stage() {
    let (one, two) = (skipping(1), skipping(2));
    assert_eq!(values(&two, 0).len(), 3);
    assert_eq!(one.warnings(), []);
    let both = one.concat(&two);
    assert_eq!(values(&both, 0).len(), 7);
    assert_eq!(both.warnings(), [two.warnings(), one.warnings()].concat());
    assert!(both.warnings().iter().map(Warning::id).is_sorted_by(|a, b| a < b));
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
    let (cache, range) = (DiskCache::new(folder.path(), ""), Dataset::range(0..3));
    assert_eq!(values(&range.map(|x| (x, x)).cache_on_disk(&cache), 0).len(), 3);
    let singles = range.map(|x| x).cache_on_disk(&cache);
    assert_eq!(values(&singles, 0), [0, 1, 2]);
    assert_warns(&singles, &["cache", "computed again"]);
}

#[test]
fn a_split_made_after_a_shuffle_is_named_and_stays_as_it_is() {
    let shuffled = Dataset::range(0..20).shuffle();
    let (train, valid) = (shuffled.take(15), shuffled.skip(15));
    assert_eq!([values(&train, 1), values(&valid, 1)].concat(), values(&shuffled, 1));
    assert_warns(&valid, &["skip", "split"]);
    assert_warns(&shuffled.select(15..20), &["select", "split"]);
    assert_warns(&Dataset::from_generator(|| 0..20).shuffle_buffer(5).batch(2).skip(3), &["split"]);

    let is_no_split = [train, shuffled.select(0..5), shuffled.skip(0), shuffled.repeat_forever().skip(7)];
    for dataset in is_no_split.into_iter().chain([Dataset::range(0..20).skip(15).shuffle()]) {
        assert_eq!(dataset.warnings(), []);
    }
}

/// A length, and each element's class.
struct Classes(usize, fn(usize) -> usize);

impl Source for Classes {
    type Item = usize;

    fn len(&self) -> usize {
        self.0
    }

    fn get(&self, index: usize) -> Result<usize> {
        Ok(index)
    }

    fn class(&self, index: usize) -> Option<usize> {
        Some(self.1(index))
    }
}

#[test]
fn a_small_buffer_over_sorted_classes_is_named() {
    let sorted = Dataset::from_source(Classes(150, |index| index / 50));
    let still_sorted = [
        sorted.clone(),
        sorted.skip_errors(1).prefetch(1),
        sorted.split(0.2, 1).unwrap().0.repeat(3),
        Dataset::from_source(Classes(1_000_000, |index| index / 10)),
        Dataset::range(0..150).assign_classes((0..150).map(|index| index / 75).collect()),
    ];
    for dataset in still_sorted {
        assert_warns(&dataset.shuffle_buffer(8), &["shuffle_buffer", "sorted by class", "shuffle()"]);
    }
    let well_mixed = [
        sorted.shuffle_buffer(150),
        sorted.repeat(9).shuffle_buffer(150),
        sorted.shard(0, 10, ShardPolicy::Uneven).skip_errors(1).shuffle_buffer(15),
        sorted.shuffle().shuffle_buffer(8),
        sorted.select((0..150).map(|index| index * 53 % 150)).shuffle_buffer(8),
        Dataset::from_source(Classes(150, |index| index % 3)).shuffle_buffer(8),
        Dataset::from_source(Classes(150, |index| index)).shuffle_buffer(8),
        Dataset::from_source(Classes(150, |_| 0)).shuffle_buffer(8),
        Dataset::range(0..150).shuffle_buffer(8),
    ];
    for dataset in well_mixed {
        assert_eq!(dataset.warnings(), [], "{dataset:?}");
    }
}

#[test]
fn a_cache_that_was_filled_from_another_type_is_served_with_a_warning() {
    let folder = tempfile::tempdir().unwrap();
    let cache = DiskCache::new(folder.path(), "");
    let narrow = || Dataset::from_vec(vec![1u16, 2]).map(u64::from).cache_on_disk(&cache);
    assert_eq!(values(&narrow(), 0), [1, 2]);
    let (wide, same) = (Dataset::from_vec(vec![3u32, 4]).map(u64::from).cache_on_disk(&cache), narrow());
    assert_eq!([values(&wide, 0), values(&same, 0)], [[1, 2]; 2]);
    assert_warns(&wide, &["u16", "u32", "another tag"]);
    assert_eq!(same.warnings(), []);
}

#[test]
fn entries_made_under_another_description_are_served_with_a_warning() {
    let folder = tempfile::tempdir().unwrap();
    let cached = |factor: usize, len: usize, description: Option<&str>| {
        let cache = DiskCache::new(folder.path(), "");
        let cache = description.map_or(cache.clone(), |text| cache.described_as(text));
        let cached = Dataset::range(0..4).map(move |x| x * factor).cache_on_disk(&cache).take(len);
        (values(&cached, 0), cached)
    };
    // Entries without a description say nothing, and serving them records nothing.
    for description in [None, Some("doubled"), Some("tripled")] {
        let (served, dataset) = cached(if description.is_some() { 9 } else { 2 }, 2, description);
        assert_eq!((served, dataset.warnings()), (vec![0, 2], vec![]));
    }
    assert_eq!(cached(2, 3, Some("doubled")).0, [0, 2, 4]);
    for _ in 0..2 {
        let (served, dataset) = cached(3, 4, Some("tripled"));
        assert_eq!(served, [0, 2, 4, 9]);
        assert_warns(&dataset, &["doubled", "tripled", "another tag"]);
    }
    assert_eq!(cached(2, 4, Some("doubled")).1.warnings(), []);
}

#[test]
fn a_split_warns_of_an_empty_side_unless_that_was_asked_for() {
    // Two of each class, so a fifth of a class rounds to none, and four fifths to both.
    let pairs = Dataset::range(0..10).assign_classes((0..10).map(|index| index / 2).collect());
    let (kept, held_out) = pairs.stratified_split(0.2, 1).unwrap();
    assert_warns(&held_out, &["stratified_split", "0.2 holds out none of the 10"]);
    assert_eq!(kept.warnings(), held_out.warnings());
    assert_warns(&pairs.stratified_split(0.8, 1).unwrap().0, &["0.8 keeps none of the 10"]);
    assert_warns(&pairs.split(1e-9, 1).unwrap().1, &["holds out none"]);
    for fraction in [0.0, 0.5, 1.0] {
        assert_eq!(pairs.stratified_split(fraction, 1).unwrap().0.warnings(), []);
    }
}
