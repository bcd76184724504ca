//! What keeps ranks in step.

use std::collections::BTreeSet;

use feedline::ShardPolicy::{Drop, Pad, Uneven};
use feedline::{Dataset, ErrorKind};

use crate::support::values;

#[test]
fn repeating_an_empty_share_for_ever_is_an_error() {
    let own_files = |files: Dataset<usize>| files.interleave(2, 1, |_| Dataset::range(0..3));
    for two in [Dataset::range(0..2), Dataset::from_generator(|| 0..2)] {
        let empty_shares = [
            two.shard(2, 4, Uneven),
            two.shard(0, 4, Drop),
            own_files(two.shard(3, 4, Uneven)),
            two.shard(1, 2, Uneven).filter(|&x| x == 0),
        ];
        for share in empty_shares {
            let items: Vec<_> = share.repeat_forever().take(6).epoch(0).collect();
            let [Err(error)] = &items[..] else { panic!("{share:?} gave {items:?}") };
            assert_eq!((error.kind(), error.stage()), (ErrorKind::Invalid, Some("repeat")));
            assert!(error.to_string().contains("hang"), "{error}");
            assert_eq!(values(&share.repeat(3), 0).len(), 0);
        }
        assert_eq!(values(&two.shard(1, 4, Uneven).repeat_forever().take(2), 0), [1, 1]);
        assert_eq!(values(&two.shard(2, 4, Uneven).concat(&two).repeat_forever().take(3), 0), [0, 1, 0]);
        for policy in [Pad, Drop, Uneven] {
            assert_eq!(values(&two.take(0).shard(1, 4, policy).repeat_forever(), 0).len(), 0);
        }
    }
}

#[test]
fn substitutes_come_from_all_ranks_shares() {
    type Stage = fn(Dataset<usize>) -> Dataset<usize>;
    let stages: [(Stage, _); 7] = [
        (|share| share.take(3), 0..12),
        (|share| share.skip(1).take(2), 4..12),
        (|share| share.take(3).repeat(2), 0..12),
        (|share| share.take(3).shuffle(), 0..12),
        (|share| share.take(1).concat(&share.skip(1).take(2)), 0..12),
        (|share| share.take(3).zip(&share.take(3)).map(|(left, right)| (left + right) / 2), 0..12),
        (|share| share.shard(0, 1, Pad).take(3), 0..12),
    ];
    let numbers = Dataset::range(0..40).try_map(|x| if x == 5 { Err("bad") } else { Ok(x) });
    for (stage, shared) in stages {
        let replaced = stage(numbers.shard(1, 4, Pad)).replace_errors(9);
        let seen: BTreeSet<_> = (0..200).flat_map(|epoch| values(&replaced, epoch)).collect();
        assert_eq!(seen, shared.filter(|&x| x != 5).collect(), "{replaced:?}");
    }
}

#[test]
fn a_substitute_after_take_is_the_same_in_any_world() {
    let numbers = Dataset::range(0..40).try_map(|x| if x == 5 { Err("bad") } else { Ok(x) });
    for epoch in 0..20 {
        let alone = values(&numbers.take(12).replace_errors(1), epoch)[5];
        for world in [1, 2, 3, 4] {
            let share = numbers.shard(5 % world, world, Pad).take(12 / world).replace_errors(1);
            assert_eq!(values(&share, epoch)[5 / world], alone, "of {world} ranks");
        }
    }
}
