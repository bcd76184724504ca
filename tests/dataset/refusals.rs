//! Known mistakes are refused with their cure, and bad samples are never dropped unasked.

use feedline::ShardPolicy::{Drop, Pad, Uneven};
use feedline::{Dataset, DiskCache, Error, ErrorKind};

use crate::support::{Named, values};

#[track_caller]
pub fn assert_names_cure(error: &Error, cure: &str) {
    assert_eq!(error.kind(), ErrorKind::Invalid);
    assert!(error.to_string().contains(cure), "{error}");
}

#[track_caller]
pub fn assert_refused<T: Send + 'static>(dataset: Dataset<T>, cure: &str) {
    assert_names_cure(&dataset.check().unwrap_err(), cure);
    let items: Vec<_> = dataset.map(drop).prefetch(1).epoch(0).collect();
    let [Err(error)] = &items[..] else {
        panic!("{items:?}")
    };
    assert_names_cure(error, cure);
}

fn ten() -> Dataset<usize> {
    Dataset::range(0..10)
}

#[test]
fn a_cache_after_a_draw() {
    let random = ten().map_random(|x, _| x);
    let cure = "move the cache before";
    assert_refused(random.map(|x| x).cache(), cure);
    assert_refused(
        random.cache_on_disk(&DiskCache::new("never made", "")),
        cure,
    );
    assert_refused(ten().concat(&random).cache(), cure);
    assert_refused(ten().zip(&random).cache(), cure);
    assert_refused(ten().shuffle().batch(2).cache(), cure);
    let hidden = ten().flat_map(move |_| random.clone()).cache();
    assert_names_cure(&hidden.epoch(0).next().unwrap().unwrap_err(), cure);
}

#[test]
fn a_split_after_a_shuffle_or_repeat() {
    for mixed in [
        ten().shuffle(),
        ten().shuffle_buffer(3),
        ten().repeat(2),
        ten().select([1, 1]),
    ] {
        assert_names_cure(&mixed.split(0.2, 0).unwrap_err(), "split first");
        assert_names_cure(&mixed.stratified_split(0.2, 0).unwrap_err(), "split first");
        assert_names_cure(&mixed.k_folds(2, 0).unwrap_err(), "split first");
    }
}

#[test]
fn changing_the_length_after_an_equal_shard() {
    for share in [Pad, Drop].map(|policy| ten().shard(0, 3, policy).map(|x| x)) {
        assert_refused(share.skip_errors(1), "use replace_errors");
        assert_refused(share.filter(|_| true), "hang: move the shard after");
        assert_names_cure(
            &share.split(0.5, 0).unwrap_err(),
            "hang: split before the shard",
        );
        assert_refused(share.flat_map(|_| ten()), "the uneven policy");
        assert_refused(share.interleave(2, 1, |_| ten()), "the uneven policy");
    }
    assert_eq!(
        values(&ten().shard(0, 3, Uneven).skip_errors(1), 0),
        [0, 3, 6, 9]
    );
}

/// A bad sample comes out beside its batch, so a substitute for it would be one batch too many.
#[test]
fn replacing_errors_after_batching() {
    let share = ten().shard(0, 2, Pad);
    for batches in [
        share.batch(2),
        ten().batch(2).map(|xs| xs),
        ten().batch(5).shard(0, 2, Pad),
    ] {
        assert_refused(batches.replace_errors(1), "replace_errors before the batch");
    }
    assert_eq!(
        values(&share.map_batched(2, |xs| xs).replace_errors(1), 0),
        [0, 2, 4, 6, 8]
    );
    assert_eq!(
        values(&share.replace_errors(1).batch(5), 0),
        [[0, 2, 4, 6, 8]]
    );
}

#[test]
fn random_access_to_a_stream() {
    let stream = Dataset::from_generator(|| 0..10);
    assert_refused(stream.shuffle(), "a generator lacks: use shuffle_buffer");
    assert_refused(
        stream.prefetch(1).select([0]),
        "a generator lacks: use skip, take or filter",
    );
    assert_names_cure(&stream.k_folds(2, 0).unwrap_err(), "use split");
    let streams = [
        ("filter", ten().filter(|_| true)),
        ("skip_errors", ten().skip_errors(1).prefetch(1)),
        ("replace_errors", ten().replace_errors(1)),
        ("batch", ten().batch(2).unbatch()),
        ("unbatch", ten().map(|x| vec![x]).unbatch()),
        ("flat_map", ten().flat_map(|_| ten())),
        ("interleave", ten().par_interleave(2, 1, 2, |_| ten())),
        (
            "prefetch",
            ten().concat(&ten().prefetch(1)).named("renamed"),
        ),
        ("shuffle_buffer", ten().shuffle_buffer(2)),
        ("switch_at_epoch", ten().switch_at_epoch(1, &ten())),
        ("an endless repeat", ten().repeat_forever().take(10)),
    ];
    for (cause, stream) in streams {
        let cure = format!("which {cause} takes away: move it before");
        assert_refused(stream.shuffle(), &cure);
        assert_refused(stream.sample_weighted(&[1.0; 10], 1), &cure);
        assert_refused(stream.assign_classes(vec![0; 10]), &cure);
    }
}

#[test]
fn arguments_out_of_range() {
    assert_refused(ten().batch(0), "at least 1");
    assert_refused(ten().batch_drop_remainder(0), "at least 1");
    assert_refused(ten().map_batched(0, |xs| xs), "at least 1");
    assert_refused(ten().shuffle_buffer(0), "at least 1");
    assert_refused(ten().prefetch(0), "at least 1");
    assert_refused(ten().par_map(0, |x| x), "from 1 to");
    assert_refused(ten().threads(0), "from 1 to");
    assert_refused(ten().interleave(0, 1, |_| ten()), "from 1 to");
    assert_refused(ten().interleave(1, 0, |_| ten()), "at least 1");
    assert_refused(ten().par_interleave(1, 1, 0, |_| ten()), "from 1 to");
    assert_refused(ten().shard(0, 0, Pad), "below the world size");
    assert_refused(ten().select([10]), "out of range");
    assert_refused(ten().assign_classes(vec![0]), "1 classes for 10 elements");
    assert_refused(ten().sample_balanced(1), "assign_classes");
    assert_refused(ten().take(0).sample_balanced(1), "no elements");
    for weight in [0.0, -1.0, f64::NAN, f64::INFINITY] {
        assert_refused(
            ten().sample_weighted(&[weight; 10], 1),
            "finite and not negative",
        );
    }
    assert_names_cure(&ten().split(f64::NAN, 0).unwrap_err(), "from 0 to 1");
    assert_names_cure(&ten().k_folds(0, 0).unwrap_err(), "from 2 to");
}

#[test]
fn a_vectorized_map_that_loses_elements() {
    let error = ten()
        .map_batched(2, |_| vec![0])
        .epoch(0)
        .next()
        .unwrap()
        .unwrap_err();
    assert_names_cure(&error, "use batch, map and unbatch");
}

#[test]
fn bad_samples_are_listed_once_and_limited_in_each_pass() {
    let words = Dataset::from_source(Named(["1", "a", "3", "b", "5"].map(String::from).into()));
    let parsed = words.try_map(|word| word.parse::<u8>()).named("parse");
    for (tolerant, len) in [(parsed.skip_errors(2), 3), (parsed.replace_errors(2), 5)] {
        assert_eq!([0, 1].map(|epoch| values(&tolerant, epoch).len()), [len; 2]);
        let listed = tolerant.bad_samples();
        assert_eq!(
            listed.iter().map(Error::stage).collect::<Vec<_>>(),
            [Some("parse"); 2]
        );
    }
    for strict in [parsed.skip_errors(1), parsed.replace_errors(1)] {
        let last = strict.named("strict").epoch(0).last().unwrap().unwrap_err();
        assert_eq!(
            (last.kind(), last.stage()),
            (ErrorKind::TooManyErrors, Some("strict"))
        );
    }
}

#[test]
fn substitutes_do_not_depend_on_the_rank() {
    let flawed = Dataset::range(0..40)
        .shuffle()
        .try_map(|x| if x % 4 == 0 { Err("bad") } else { Ok(x) });
    let whole = values(&flawed.replace_errors(10), 2);
    for rank in 0..4 {
        let expected: Vec<_> = whole.iter().copied().skip(rank).step_by(4).collect();
        assert_eq!(
            values(&flawed.shard(rank, 4, Pad).replace_errors(10), 2),
            expected
        );
    }
}

#[test]
fn a_generator_that_is_used_up() {
    let (sender, rows) = crossbeam_channel::unbounded();
    let numbers = Dataset::from_generator(move || rows.try_iter().collect::<Vec<usize>>());
    assert_eq!(values(&numbers, 0).len(), 0);
    sender.send(7).unwrap();
    assert_eq!(values(&numbers, 1), [7]);
    assert_names_cure(
        &numbers.epoch(2).next().unwrap().unwrap_err(),
        "make a new one",
    );
}
