//! What a cache saves, in memory and on disk alike.

use feedline::{Auto, Dataset, DiskCache};

use crate::support::{Counter, sorted, values};

type AddCache<'a> = &'a dyn Fn(Dataset<usize>) -> Dataset<usize>;

fn with_each_cache(check: impl Fn(AddCache, &Counter)) {
    check(&|input| input.cache(), &Counter::default());
    let folder = tempfile::tempdir().unwrap();
    check(
        &|input| input.cache_on_disk(&DiskCache::new(folder.path(), "").unchecked()),
        &Counter::default(),
    );
}

#[test]
fn a_pass_that_stops_early_keeps_what_it_got() {
    with_each_cache(|cache, calls| {
        for input in [Dataset::range(0..10), Dataset::from_generator(|| 0..10)] {
            let cached = cache(input.map(calls.counting()));
            assert_eq!((values(&cached.take(4), 0).len(), calls.take()), (4, 4));
            assert_eq!((values(&cached, 1), calls.take()), ((0..10).collect(), 6));
        }
    });
}

#[test]
fn a_shuffle_before_it_reshuffles_and_nothing_is_computed_twice() {
    let tails: [fn(Dataset<usize>) -> Dataset<usize>; 6] = [
        |input| input,
        |input| input.skip_errors(0),
        |input| input.replace_errors(0),
        |input| input.filter(|_| true),
        |input| input.prefetch(2),
        |input| input.filter(|_| true).par_map(2, |x| x).skip_errors(0),
    ];
    for tail in tails {
        with_each_cache(|cache, calls| {
            let shuffled = Dataset::range(0..20).shuffle();
            let cached = cache(tail(shuffled.par_map(Auto, calls.counting())));
            for epoch in 0..3 {
                assert_eq!(values(&cached, epoch), values(&shuffled, epoch));
            }
            assert_eq!(calls.get(), 20, "{cached:?}");
        });
    }
}

#[test]
fn only_rejected_and_bad_samples_are_computed_again() {
    with_each_cache(|cache, calls| {
        let counted = Dataset::range(0..20).shuffle().par_map(2, calls.counting());
        let good = counted
            .try_map(|x| if x == 4 { Err("bad") } else { Ok(x) })
            .skip_errors(1);
        let cached = cache(good.filter(|&x| x < 15));
        let expected: Vec<_> = (0..15).filter(|&x| x != 4).collect();
        assert_eq!(
            (sorted(values(&cached, 0)), calls.take()),
            (expected.clone(), 20)
        );
        assert_eq!((sorted(values(&cached, 1)), calls.take()), (expected, 6));
    });
}

#[test]
fn a_stream_is_replayed_without_being_opened() {
    with_each_cache(|cache, opens| {
        let open = opens.counting();
        let files = Dataset::range(0..3).interleave(2, 1, move |file| {
            let open = open.clone();
            Dataset::from_generator(move || open([10 * file, 10 * file + 1]))
        });
        let cached = cache(files);
        for epoch in 0..3 {
            assert_eq!(
                (values(&cached, epoch), opens.get()),
                (vec![0, 10, 1, 11, 20, 21], 3)
            );
        }
    });
}

#[test]
fn a_read_that_failed_once_is_not_left_out_for_good() {
    with_each_cache(|cache, reads| {
        let reads = reads.clone();
        let flaky = Dataset::from_generator(|| 0..4).try_map(move |x| {
            if x == 2 && reads.add() == 1 {
                Err(std::io::Error::other("busy"))
            } else {
                Ok(x)
            }
        });
        let cached = cache(flaky.skip_errors(1));
        assert_eq!(
            [0, 1].map(|epoch| values(&cached, epoch)),
            [vec![0, 1, 3], vec![0, 1, 2, 3]]
        );
    });
}

#[test]
fn a_shuffle_inside_flat_map_is_not_frozen() {
    with_each_cache(|cache, _| {
        let inner_shuffles = Dataset::range(0..2).flat_map(|_| Dataset::range(0..20).shuffle());
        let cached = cache(inner_shuffles.clone());
        for epoch in 0..3 {
            assert_eq!(values(&cached, epoch), values(&inner_shuffles, epoch));
        }
    });
}

#[test]
fn the_parts_of_a_concat_never_share_entries() {
    let range = Dataset::range(0..4);
    let firsts = [
        range.flat_map(|_| Dataset::range(0..4)),
        range.zip(&range).map(|(x, _)| x),
        range.batch(2).map(|xs| xs[0]),
        range.concat(&range),
    ];
    for first in firsts {
        with_each_cache(|cache, calls| {
            let cached = cache(first.concat(&range.map(|x| 100 + x)).map(calls.counting()));
            let expected = [values(&first, 0), vec![100, 101, 102, 103]].concat();
            for epoch in 0..2 {
                assert_eq!(
                    (&values(&cached, epoch), calls.get()),
                    (&expected, expected.len())
                );
            }
        });
    }
}

#[test]
fn a_limit_keeps_what_fits_and_the_rest_is_computed_again() {
    let calls = Counter::default();
    let folder = tempfile::tempdir().unwrap();
    for input in [
        Dataset::range(0..10).shuffle(),
        Dataset::from_generator(|| 0..10),
    ] {
        let large = input.map(calls.counting()).map(|x| vec![x as u8; 10_000]);
        let disk = DiskCache::new(folder.path(), "").up_to(35_000).unchecked();
        for cached in [large.cache_up_to(35_000), large.cache_on_disk(&disk)] {
            for (epoch, expected_calls) in [(0, 10), (1, 7), (2, 7)] {
                let firsts = values(&cached.map(|bytes| usize::from(bytes[0])), epoch);
                assert_eq!(
                    (firsts, calls.take()),
                    (values(&input, epoch), expected_calls)
                );
            }
        }
    }
}
