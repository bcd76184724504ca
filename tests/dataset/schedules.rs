//! Repeated augmentation, and pipelines that change between epochs.

use std::collections::HashSet;

use feedline::{Dataset, ShardPolicy};

use crate::support::{Counter, checkpoint_after, values};

fn drawn(numbers: &Dataset<usize>) -> Dataset<(usize, u64)> {
    numbers.map_random(|number, rng| (number, rng.next_u64()))
}

#[test]
fn copies_are_adjacent_in_the_shuffled_order_and_draw_differently_on_either_side() {
    let shuffled = Dataset::range(0..20).seed(3).shuffle();
    for copies in [
        drawn(&shuffled.repeat_each(3)),
        drawn(&shuffled).repeat_each(3),
    ] {
        let (numbers, draws): (Vec<_>, HashSet<_>) = values(&copies, 2).into_iter().unzip();
        assert!(
            numbers.into_iter().eq(values(&shuffled, 2)
                .into_iter()
                .flat_map(|number| [number; 3]))
        );
        assert_eq!(draws.len(), 60);
    }
}

#[test]
fn ranks_get_a_copy_each_and_another_world_resumes() {
    let copies = Dataset::range(0..12).shuffle().repeat_each(3).take(12);
    let rank = |rank, world| drawn(&copies.shard(rank, world, ShardPolicy::Drop));
    let all = values(&rank(0, 1), 1);
    for nth in 0..3 {
        assert!(
            values(&rank(nth, 3), 1)
                .iter()
                .eq(all.iter().skip(nth).step_by(3))
        );
    }
    let rest = rank(0, 1)
        .resume(&checkpoint_after(rank(2, 3).epoch(1), 2))
        .unwrap();
    assert!(rest.map(Result::unwrap).eq(all[6..].iter().copied()));
}

#[test]
fn rounds_of_copies_are_shuffled_anew() {
    let numbers = values(&Dataset::range(0..20).shuffle().repeat_each(2).repeat(2), 0);
    assert!(numbers.chunks(2).all(|pair| pair[0] == pair[1]) && numbers[..40] != numbers[40..]);
}

#[test]
fn a_switch_keeps_each_side_s_draws_and_their_common_cache() {
    let calls = Counter::default();
    let common = Dataset::range(0..12)
        .seed(4)
        .shuffle()
        .map(calls.counting())
        .cache();
    let [small, medium, large] = [2, 3, 4].map(|size| drawn(&common).batch(size));
    let growing = small.switch_at_epoch(2, &medium).switch_at_epoch(3, &large);
    for (epoch, alone) in (0..).zip([&small, &small, &medium, &large, &large]) {
        assert_eq!(values(&growing, epoch), values(alone, epoch));
    }
    assert_eq!(calls.get(), 12);
    assert_eq!(
        (growing.len(), small.switch_at_epoch(1, &small).len()),
        (None, Some(6))
    );
}

#[test]
fn a_switch_resumes_in_any_epoch_and_world() {
    let pipeline = |rank, world, at| {
        let share = Dataset::range(0..12)
            .shuffle()
            .shard(rank, world, ShardPolicy::Pad);
        share.switch_at_epoch(at, &share.map(|x| x + 100).take(50))
    };
    for epoch in [1, 2] {
        let checkpoint = checkpoint_after(pipeline(1, 2, 2).epoch(epoch), 2);
        let rest: Vec<_> = pipeline(0, 1, 2)
            .resume(&checkpoint)
            .unwrap()
            .map(Result::unwrap)
            .collect();
        assert_eq!(rest, values(&pipeline(0, 1, 2), epoch)[4..]);
        assert!(pipeline(0, 1, 3).resume(&checkpoint).is_err());
    }
}

#[test]
fn mistakes_are_refused() {
    let numbers = Dataset::range(0..12);
    let cases = [
        (numbers.prefetch(1).repeat_each(2), "random access"),
        (numbers.repeat_each(usize::MAX), "too many"),
        (
            numbers.seed(1).switch_at_epoch(1, &numbers),
            "different seeds",
        ),
        (
            numbers.switch_at_epoch(1, &numbers.shard(0, 2, ShardPolicy::Pad)),
            "different shards",
        ),
        (
            numbers
                .switch_at_epoch(5, &numbers)
                .switch_at_epoch(1, &numbers),
            "rising order",
        ),
        (
            numbers.switch_at_epoch(1, &numbers).cache(),
            "move the cache",
        ),
        (
            numbers.switch_at_epoch(1, &numbers.batch(0).unbatch()),
            "batch",
        ),
    ];
    for (dataset, cure) in cases {
        assert!(
            dataset.check().unwrap_err().to_string().contains(cure),
            "{cure}"
        );
    }
    assert!(numbers.repeat_each(2).split(0.5, 0).is_err());
}
