//! Assigns elements to the sides of a split.
//!
//! A *unit* is the elements that stay together: a group, the listings of one file, or else a single
//! element. Each unit has a random rank, which depends only on its name and the seed.

use std::cmp::Reverse;
use std::collections::{BTreeMap, HashMap};

use crate::pipeline::random::{Rng, mix};

/// One element.
pub(crate) struct UnitMember {
    pub index: usize,
    /// The same for all members of a unit.
    pub unit: u64,
    pub class: Option<usize>,
}

/// The number in `[0, 1)` that decides a unit's side.
pub(super) fn random_rank(unit: u64, seed: u64) -> f64 {
    Rng::new(mix([seed, unit])).unit()
}

/// The indices of each class's members, in a random order that depends on their names alone.
pub(crate) fn by_class(mut members: Vec<UnitMember>) -> BTreeMap<Option<usize>, Vec<usize>> {
    let mut classes = BTreeMap::<_, Vec<_>>::new();
    for unit in units_by_rank(&mut members, 0) {
        for member in unit {
            classes.entry(member.class).or_default().push(member.index);
        }
    }
    classes
}

/// Says for each element whether it is held out.
///
/// The units are taken in the order of their ranks, and each is held out if that brings its classes
/// nearer to `fraction`.
pub(super) fn hold_out(mut members: Vec<UnitMember>, fraction: f64, seed: u64) -> Vec<bool> {
    let sizes = class_sizes(&members);
    // For each class, how many more of it should be held out.
    let mut missing: HashMap<_, f64> = sizes
        .iter()
        .map(|(&class, size)| (class, (size * fraction).round()))
        .collect();
    let mut held_out = vec![false; members.len()];
    for unit in units_by_rank(&mut members, seed) {
        let mut gain = 0.0;
        for (class, count) in class_counts(unit) {
            // It counts relative to the class's size, so a rare class weighs as much as a common
            // one.
            gain += (missing[&class].abs() - (missing[&class] - count).abs()) / sizes[&class];
        }
        if gain <= 0.0 {
            continue;
        }
        for member in unit {
            held_out[member.index] = true;
            *missing.entry(member.class).or_default() -= 1.0;
        }
    }
    held_out
}

/// Gives each element's fold.
///
/// The largest units go first, each to the fold that has the least of its classes, and of those to
/// the smallest. So single elements are dealt in turn, class after class.
pub(super) fn folds(mut members: Vec<UnitMember>, folds: usize, seed: u64) -> Vec<usize> {
    let sizes = class_sizes(&members);
    let mut fold_of = vec![0; members.len()];
    let mut units = units_by_rank(&mut members, seed);
    units.sort_by_key(|unit| (Reverse(unit.len()), unit[0].class));
    let mut fold_sizes = vec![0; folds];
    // For each class, how many of it each fold has.
    let mut dealt: HashMap<_, _> = sizes
        .keys()
        .map(|&class| (class, vec![0.0; folds]))
        .collect();
    // For each fold, how much it has of the current unit's classes.
    let mut crowding = vec![0.0_f64; folds];
    for unit in units {
        crowding.fill(0.0);
        for (class, count) in class_counts(unit) {
            let weight = count / sizes[&class].powi(2);
            for (crowding, present) in crowding.iter_mut().zip(&dealt[&class]) {
                *crowding += weight * present;
            }
        }
        let emptier = |&a: &usize, &b: &usize| {
            crowding[a]
                .total_cmp(&crowding[b])
                .then(fold_sizes[a].cmp(&fold_sizes[b]))
        };
        let fold = (0..folds)
            .min_by(emptier)
            .expect("there are at least two folds");
        fold_sizes[fold] += unit.len();
        for member in unit {
            fold_of[member.index] = fold;
            dealt.get_mut(&member.class).expect("every class is listed")[fold] += 1.0;
        }
    }
    fold_of
}

/// The units in the order of their ranks. Within a unit, the members are sorted by class.
fn units_by_rank(members: &mut [UnitMember], seed: u64) -> Vec<&[UnitMember]> {
    // The bits of floats that are not negative sort as the floats do.
    members.sort_by_cached_key(|member| {
        (
            random_rank(member.unit, seed).to_bits(),
            member.unit,
            member.class,
        )
    });
    members.chunk_by(|a, b| a.unit == b.unit).collect()
}

/// Each class that a unit has, with how many of it.
fn class_counts(unit: &[UnitMember]) -> impl Iterator<Item = (Option<usize>, f64)> {
    unit.chunk_by(|a, b| a.class == b.class)
        .map(|same| (same[0].class, same.len() as f64))
}

fn class_sizes(members: &[UnitMember]) -> HashMap<Option<usize>, f64> {
    let mut sizes = HashMap::new();
    for member in members {
        *sizes.entry(member.class).or_default() += 1.0;
    }
    sizes
}
