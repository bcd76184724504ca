//! What keeps ranks in step.

use std::collections::BTreeSet;

use feedline::ShardPolicy::{Drop, Pad, Uneven};
use feedline::{Dataset, ErrorKind, Image, Sample};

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
            let [Err(error)] = &items[..] else {
                panic!("{share:?} gave {items:?}")
            };
            assert_eq!(
                (error.kind(), error.stage()),
                (ErrorKind::Invalid, Some("repeat"))
            );
            assert!(error.to_string().contains("hang"), "{error}");
            assert_eq!(values(&share.repeat(3), 0).len(), 0);
        }
        assert_eq!(
            values(&two.shard(1, 4, Uneven).repeat_forever().take(2), 0),
            [1, 1]
        );
        assert_eq!(
            values(
                &two.shard(2, 4, Uneven)
                    .concat(&two)
                    .repeat_forever()
                    .take(3),
                0
            ),
            [0, 1, 0]
        );
        for policy in [Pad, Drop, Uneven] {
            assert_eq!(
                values(&two.take(0).shard(1, 4, policy).repeat_forever(), 0).len(),
                0
            );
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
        (
            |share| {
                share
                    .take(3)
                    .zip(&share.take(3))
                    .map(|(left, right)| (left + right) / 2)
            },
            0..12,
        ),
        (|share| share.shard(0, 1, Pad).take(3), 0..12),
    ];
    let numbers = Dataset::range(0..40).try_map(|x| if x == 5 { Err("bad") } else { Ok(x) });
    for (stage, shared) in stages {
        let replaced = stage(numbers.shard(1, 4, Pad)).replace_errors(9);
        let seen: BTreeSet<_> = (0..200)
            .flat_map(|epoch| values(&replaced, epoch))
            .collect();
        assert_eq!(seen, shared.filter(|&x| x != 5).collect(), "{replaced:?}");
    }
}

#[test]
fn a_substitute_after_take_is_the_same_in_any_world() {
    let numbers = Dataset::range(0..40).try_map(|x| if x == 5 { Err("bad") } else { Ok(x) });
    for epoch in 0..20 {
        let alone = values(&numbers.take(12).replace_errors(1), epoch)[5];
        for world in [1, 2, 3, 4] {
            let share = numbers
                .shard(5 % world, world, Pad)
                .take(12 / world)
                .replace_errors(1);
            assert_eq!(values(&share, epoch)[5 / world], alone, "of {world} ranks");
        }
    }
}

/// The test runs again as its own child, which is told of two ranks.
#[test]
fn a_missing_or_second_shard_is_refused_among_ranks() {
    if std::env::var_os("WORLD_SIZE").is_none() {
        let mut child = std::process::Command::new(std::env::current_exe().unwrap());
        child.args([
            "--exact",
            "ranks::a_missing_or_second_shard_is_refused_among_ranks",
        ]);
        let printed = child.env("WORLD_SIZE", "2").output().unwrap().stdout;
        let printed = String::from_utf8_lossy(&printed);
        assert!(printed.contains("1 passed"), "{printed}");
        return;
    }
    let shuffled = Dataset::range(0..8).shuffle();
    let twice = shuffled.shard(0, 2, Pad).shard(0, 2, Pad);
    for (dataset, cause) in [
        (&shuffled, "has no shard"),
        (&twice, "4 shares for 2 ranks"),
    ] {
        let error = dataset.epoch(0).next().unwrap().unwrap_err();
        assert!(error.to_string().contains(cause), "{error}");
    }
    let accepted = [
        Dataset::range(0..8),
        shuffled.shard(0, 1, Uneven),
        shuffled.shard(0, 4, Pad),
        twice.intended(),
    ];
    assert_eq!(
        accepted.map(|dataset| values(&dataset, 0).len()),
        [8, 8, 2, 2]
    );
    assert!(shuffled.get(3).is_ok());
}

#[test]
fn mean_and_std_are_those_of_all_ranks() {
    let dot = |level: usize| {
        Sample::new(
            "",
            Image::from_u8([1, 1], 1, &[51 * level as u8]).unwrap(),
            0_usize,
        )
    };
    type Stage = fn(Dataset<Sample>) -> Dataset<Sample>;
    let stages: [Stage; 3] = [
        |share| share,
        |share| {
            share
                .decode_with(feedline::Decode::new().grayscale())
                .replace_errors(1)
        },
        |share| share.prefetch(1).cache(),
    ];
    // The levels 0, 0.2, 0.4, 0.6 and 0.8, which three ranks do not divide.
    for whole in [
        Dataset::range(0..5).map(dot),
        Dataset::from_generator(|| 0..5).map(dot),
    ] {
        for (rank, stage) in (0..3).flat_map(|rank| stages.map(|stage| (rank, stage))) {
            let share = stage(whole.shard(rank, 3, Pad));
            assert_eq!(values(&share, 0).len(), 2);
            let (mean, std) = share.mean_and_std().unwrap();
            assert!(
                (mean[0] - 0.4).abs() < 1e-6 && (std[0] - 0.08_f32.sqrt()).abs() < 1e-6,
                "{mean:?}, {std:?}"
            );
            assert_eq!(values(&share, 0).len(), 2);
        }
        assert!((whole.shard(1, 3, Pad).mean_and_std_of_shard().unwrap().0[0] - 0.5).abs() < 1e-6);
    }
    let hidden = Dataset::range(0..5).map(dot).shard(1, 3, Pad).select([0]);
    assert!(
        hidden
            .mean_and_std()
            .unwrap_err()
            .to_string()
            .contains("before the shard")
    );
}
