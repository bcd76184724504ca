//! Same seed, same data.

use std::collections::HashSet;

use feedline::{Auto, Dataset, ShardPolicy};

use crate::support::{Named, sorted, values};

fn drawn<T: Send + 'static>(dataset: &Dataset<T>) -> Dataset<(T, u64)> {
    dataset
        .map_random(|value, rng| (value, rng.next_u64()))
        .seed(42)
}

fn names(numbers: impl Iterator<Item = usize>) -> Dataset<String> {
    Dataset::from_source(Named(
        numbers.map(|number| format!("{number}.jpg")).collect(),
    ))
}

/// The literals come from a separate SplitMix64 written in Python.
#[test]
fn draws_orders_and_splits_are_pinned() {
    let draws = |dataset: Dataset<usize>| values(&drawn(&dataset).map(|(_, draw)| draw), 1);
    assert_eq!(
        draws(Dataset::range(0..3)),
        [
            2073360601455522313,
            9960956539556881612,
            3280988303928841844
        ]
    );
    assert_eq!(
        draws(Dataset::range(0..1).map_random(|x, _| x)),
        [4575827416887703228]
    );
    assert_eq!(
        draws(Dataset::range(0..1).repeat(2)),
        [2073360601455522313, 5655282384661274538]
    );
    assert_eq!(
        values(&Dataset::range(0..10).seed(42).shuffle(), 1),
        [8, 7, 3, 9, 0, 6, 5, 4, 2, 1]
    );
    assert_eq!(
        values(&Dataset::range(0..30).split(0.2, 7).unwrap().1, 0),
        [0, 12, 17, 21, 22, 23, 27]
    );
}

#[test]
fn draws_ignore_threads_batches_shards_order_and_caches() {
    let range = Dataset::range(0..20);
    let expected = values(&drawn(&range), 1);
    let variants = [
        range.par_map(Auto, |x| x).threads(8).prefetch(3),
        range.batch(3).unbatch(),
        range.map_batched(7, |xs| xs),
        range.shuffle(),
        range.shuffle_buffer(5),
        range.shuffle().cache(),
        range.filter(|_| true).cache(),
    ];
    for variant in variants {
        assert_ne!(sorted(values(&drawn(&variant), 0)), expected, "{variant:?}");
        assert_eq!(sorted(values(&drawn(&variant), 1)), expected, "{variant:?}");
    }
    let shares =
        (0..3).flat_map(|rank| values(&drawn(&range.shard(rank, 3, ShardPolicy::Uneven)), 1));
    assert_eq!(sorted(shares.collect()), expected);
}

#[test]
fn adding_named_elements_changes_no_others_side_or_draws() {
    let sides = |dataset: Dataset<String>| <[_; 2]>::from(dataset.split(0.3, 7).unwrap());
    for (before, after) in sides(names(10..200)).iter().zip(&sides(names(0..210))) {
        let mut after = values(&drawn(after), 0);
        after.retain(|(name, _)| {
            (10..200).contains(&name.trim_end_matches(".jpg").parse().unwrap())
        });
        assert!(after.len() > 30);
        assert_eq!(values(&drawn(before), 0), after);
    }
}

#[test]
fn shuffle_puts_every_element_anywhere_equally_often() {
    let shuffles = [
        Dataset::range(0..6).shuffle(),
        Dataset::range(0..6).shuffle_buffer(6),
    ];
    for shuffled in shuffles {
        let mut counts = [[0.0f64; 6]; 6];
        for epoch in 0..3000 {
            let order = values(&shuffled, epoch);
            order
                .iter()
                .enumerate()
                .for_each(|(place, &value)| counts[place][value] += 1.0);
            assert!(sorted(order).into_iter().eq(0..6));
        }
        let chi_square: f64 = counts
            .as_flattened()
            .iter()
            .map(|n| (n - 500.0).powi(2) / 500.0)
            .sum();
        // Permutations make it 6/5 of a variable with 25 degrees of freedom, whose 0.1% point is
        // 52.6.
        assert!(chi_square < 1.2 * 52.6, "{shuffled:?}: {chi_square}");
    }
}

#[test]
fn shuffle_buffer_gives_nothing_earlier_than_its_size() {
    let order = values(&Dataset::range(0..500).shuffle_buffer(10), 0);
    let earliest = order
        .iter()
        .enumerate()
        .map(|(place, value)| value.saturating_sub(place))
        .max();
    assert_eq!(earliest, Some(9));
}

#[test]
fn repeat_keeps_rounds_apart_after_a_shuffle_and_mixes_them_before() {
    let range = Dataset::range(0..50);
    let is_a_whole_round = |round: &[usize]| sorted(round.to_vec()).into_iter().eq(0..50);
    for rounds in [
        range.shuffle().repeat(2),
        range.shuffle_buffer(20).repeat(2),
    ] {
        let rounds = values(&rounds, 0);
        assert!(rounds.chunks(50).all(is_a_whole_round));
        assert_ne!(rounds[..50], rounds[50..]);
    }
    for mixed in [
        range.repeat(2).shuffle(),
        range.repeat(2).shuffle_buffer(20),
    ] {
        let mixed = values(&mixed, 0);
        assert!(!is_a_whole_round(&mixed[..50]));
        assert!(
            sorted(mixed)
                .into_iter()
                .eq((0..100).map(|index| index / 2))
        );
    }
}

#[test]
fn repeating_nothing_ends() {
    assert_eq!(Dataset::range(0..0).repeat(usize::MAX).epoch(0).count(), 0);
    assert_eq!(
        Dataset::range(0..3)
            .filter(|_| false)
            .repeat_forever()
            .epoch(0)
            .count(),
        0
    );
}

#[track_caller]
fn assert_frequencies(dataset: &Dataset<usize>, shares: &[f64]) {
    let picks = values(&drawn(dataset), 0);
    assert_eq!(
        picks
            .iter()
            .map(|(_, draw)| draw)
            .collect::<HashSet<_>>()
            .len(),
        10_000
    );
    for (index, share) in shares.iter().enumerate() {
        let count = picks.iter().filter(|(pick, _)| *pick == index).count() as f64;
        let deviation = (10_000.0 * share * (1.0 - share)).sqrt();
        assert!(
            (count - 10_000.0 * share).abs() <= 4.0 * deviation,
            "element {index}: {count}"
        );
    }
}

#[test]
fn sampling_follows_weights_and_evens_out_classes() {
    let range = Dataset::range(0..5);
    let weighted = range.sample_weighted(&[0.0, 1.0, 2.0, 7.0, 0.0], 10_000);
    assert_frequencies(&weighted, &[0.0, 0.1, 0.2, 0.7, 0.0]);
    let balanced = range
        .assign_classes(vec![4, 4, 9, 4, 4])
        .sample_balanced(10_000);
    assert_frequencies(&balanced, &[0.125, 0.125, 0.5, 0.125, 0.125]);
}

fn class_of(index: usize) -> usize {
    usize::from(index >= 70) + usize::from(index >= 93)
}

/// 70, 23 and 7 elements.
fn three_classes() -> Dataset<usize> {
    Dataset::range(0..100).assign_classes((0..100).map(class_of).collect())
}

fn class_sizes(indices: &[usize]) -> [usize; 3] {
    [0, 1, 2].map(|class| {
        indices
            .iter()
            .filter(|&&index| class_of(index) == class)
            .count()
    })
}

#[test]
fn a_stratified_split_holds_out_its_fraction_of_each_class() {
    let held_out = [1, 2].map(|seed| {
        let (kept, held_out) = three_classes().stratified_split(0.2, seed).unwrap();
        let held_out = values(&held_out, 0);
        assert_eq!(class_sizes(&held_out), [14, 5, 1]);
        assert!(
            sorted([values(&kept, 0), held_out.clone()].concat())
                .into_iter()
                .eq(0..100)
        );
        held_out
    });
    assert_ne!(held_out[0], held_out[1]);
}

#[test]
fn folds_are_even_and_hold_out_each_element_once() {
    let mut all_held_out = Vec::new();
    for (kept, held_out) in three_classes().k_folds(3, 1).unwrap() {
        let held_out = values(&held_out, 0);
        assert!(matches!(
            (held_out.len(), class_sizes(&held_out)),
            (33..=34, [23..=24, 7..=8, 2..=3])
        ));
        assert!(
            sorted([values(&kept, 0), held_out.clone()].concat())
                .into_iter()
                .eq(0..100)
        );
        all_held_out.extend(held_out);
    }
    assert!(sorted(all_held_out).into_iter().eq(0..100));
}
