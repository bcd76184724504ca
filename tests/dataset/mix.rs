//! `Dataset::mix`: its shares, its repeats and its refusals.

use std::collections::HashSet;

use feedline::Dataset;

use crate::support::{sorted, values};

fn mixed(weights: [f64; 2]) -> Dataset<usize> {
    Dataset::mix(&[Dataset::range(0..90), Dataset::range(100..110)], &weights)
}

/// An epoch's elements of the first dataset, and those of the second.
fn sides(dataset: &Dataset<usize>, epoch: u64) -> (Vec<usize>, Vec<usize>) {
    values(dataset, epoch).into_iter().partition(|&x| x < 100)
}

#[test]
fn a_large_dataset_takes_turns_and_a_small_one_is_repeated_evenly() {
    let dataset = mixed([3.0, 2.0]);
    assert_eq!(dataset.len(), Some(100));
    let four_of_each: Vec<_> = (100..110).flat_map(|x| [x; 4]).collect();
    let mut seen = HashSet::new();
    for epoch in 0..20 {
        let (large, small) = sides(&dataset, epoch);
        assert_eq!(HashSet::<_>::from_iter(&large).len(), 60);
        assert_eq!(sorted(small), four_of_each);
        seen.extend(large);
    }
    assert_eq!(seen.len(), 90);
}

#[test]
fn the_datasets_are_spread_over_the_epoch() {
    let dataset = mixed([1.0, 1.0]);
    let in_first_half = |epoch| {
        let order = values(&dataset, epoch);
        order[..50].iter().filter(|&&x| x >= 100).count()
    };
    // The count is hypergeometric, with a mean of 25 and a deviation of 2.5 in each epoch.
    let total: usize = (0..100).map(in_first_half).sum();
    assert!((2400..=2600).contains(&total), "{total}");
}

#[test]
fn a_share_of_less_than_an_element_gets_its_turns_and_no_share_none() {
    let rare = mixed([0.9975, 0.0025]);
    let turns: usize = (0..400).map(|epoch| sides(&rare, epoch).1.len()).sum();
    // The count is binomial, with a mean of 100 and a deviation of 8.7.
    assert!((65..=135).contains(&turns), "{turns}");
    assert_eq!(sides(&mixed([0.0, 1.0]), 0).1.len(), 100);

    let with_empty = Dataset::mix(&[Dataset::range(0..0), Dataset::range(0..3)], &[0.0, 1.0]);
    assert_eq!(sorted(values(&with_empty, 0)), [0, 1, 2]);
}

#[test]
fn each_repeat_has_draws_of_its_own() {
    let draws = mixed([1.0, 9.0]).map_random(|_, rng| rng.below(usize::MAX));
    assert_eq!(HashSet::<_>::from_iter(values(&draws, 0)).len(), 100);
}

#[test]
fn wrong_arguments_are_refused() {
    let numbers = Dataset::range(0..3);
    let beside = |other: Dataset<usize>| Dataset::mix(&[numbers.clone(), other], &[1.0, 1.0]);
    for (dataset, cause) in [
        (Dataset::mix(&[], &[]), "at least one"),
        (Dataset::mix(&[numbers.take(2)], &[]), "0 weights for 1"),
        (mixed([-1.0, 2.0]), "not negative"),
        (mixed([f64::NAN, 2.0]), "finite"),
        (mixed([0.0, 0.0]), "not all zero"),
        (beside(Dataset::range(0..0)), "dataset 1 is empty"),
        (beside(numbers.filter(|_| true)), "random access"),
    ] {
        let message = dataset.check().unwrap_err().to_string();
        assert!(message.contains(cause), "{message}");
    }
}
