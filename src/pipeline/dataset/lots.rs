//! Drawing lots for the sides of a split. A *unit* is the elements that stay together: a group, the listings of
//! one file, or else a single element.

use std::cmp::Reverse;
use std::collections::{BTreeMap, HashMap};

use crate::pipeline::random::{Rng, mix};

pub(super) struct Member {
    pub index: usize,
    /// The same for all members of a unit.
    pub unit: u64,
    pub class: Option<usize>,
}

/// The number in `[0, 1)` that decides a unit's side.
pub(super) fn lot(unit: u64, seed: u64) -> f64 {
    Rng::new(mix([seed, unit])).unit()
}

/// The indices of each class's members, in a random order that depends on their names alone.
pub(super) fn by_class(mut members: Vec<Member>) -> BTreeMap<Option<usize>, Vec<usize>> {
    let mut classes = BTreeMap::<_, Vec<_>>::new();
    for unit in units_by_lot(&mut members, 0) {
        for member in unit {
            classes.entry(member.class).or_default().push(member.index);
        }
    }
    classes
}

/// Whether each element is held out. A unit is, in the order of the lots, if that brings its classes nearer to
/// `fraction`. Errors count relative to a class's size, so that a rare class weighs as much as a common one.
pub(super) fn hold_out(mut members: Vec<Member>, fraction: f64, seed: u64) -> Vec<bool> {
    let sizes = class_sizes(&members);
    let mut missing: HashMap<_, _> =
        sizes.iter().map(|(&class, size)| (class, (size * fraction).round())).collect();
    let mut held_out = vec![false; members.len()];
    for unit in units_by_lot(&mut members, seed) {
        let gain_of = |(class, count): (_, f64)| {
            let missing: f64 = missing[&class];
            (missing.abs() - (missing - count).abs()) / sizes[&class]
        };
        if class_counts(unit).map(gain_of).sum::<f64>() <= 0.0 {
            continue;
        }
        for member in unit {
            held_out[member.index] = true;
            *missing.entry(member.class).or_default() -= 1.0;
        }
    }
    held_out
}

/// Each element's fold. The largest units go first, each to the fold that has the least of its classes, and of those
/// to the smallest. So single elements are dealt in turn, class after class.
pub(super) fn deal(mut members: Vec<Member>, folds: usize, seed: u64) -> Vec<usize> {
    let sizes = class_sizes(&members);
    let mut fold_of = vec![0; members.len()];
    let mut units = units_by_lot(&mut members, seed);
    units.sort_by_key(|unit| (Reverse(unit.len()), unit[0].class));
    let mut fold_sizes = vec![0; folds];
    // For each class, how many of it each fold has.
    let mut dealt: HashMap<_, _> = sizes.keys().map(|&class| (class, vec![0.0; folds])).collect();
    let mut crowding = vec![0.0_f64; folds];
    for unit in units {
        crowding.fill(0.0);
        for (class, count) in class_counts(unit) {
            let weight = count / sizes[&class].powi(2);
            for (crowding, present) in crowding.iter_mut().zip(&dealt[&class]) {
                *crowding += weight * present;
            }
        }
        let emptier = |a: &usize, b: &usize| {
            crowding[*a].total_cmp(&crowding[*b]).then(fold_sizes[*a].cmp(&fold_sizes[*b]))
        };
        let fold = (0..folds).min_by(emptier).expect("there are at least two folds");
        fold_sizes[fold] += unit.len();
        for member in unit {
            fold_of[member.index] = fold;
            dealt.get_mut(&member.class).expect("every class is listed")[fold] += 1.0;
        }
    }
    fold_of
}

/// Within a unit, the members are sorted by class.
fn units_by_lot(members: &mut [Member], seed: u64) -> Vec<&[Member]> {
    // The bits of floats that are not negative sort as the floats do.
    members.sort_by_cached_key(|member| (lot(member.unit, seed).to_bits(), member.unit, member.class));
    members.chunk_by(|a, b| a.unit == b.unit).collect()
}

fn class_counts(unit: &[Member]) -> impl Iterator<Item = (Option<usize>, f64)> {
    unit.chunk_by(|a, b| a.class == b.class).map(|same| (same[0].class, same.len() as f64))
}

fn class_sizes(members: &[Member]) -> HashMap<Option<usize>, f64> {
    let mut sizes = HashMap::new();
    for member in members {
        *sizes.entry(member.class).or_default() += 1.0;
    }
    sizes
}
