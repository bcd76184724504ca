//! Which pipelines a checkpoint fits, and what resuming costs.

use feedline::ShardPolicy::{Pad, Uneven};
use feedline::{Auto, Checkpoint, Dataset, ErrorKind, Result, Source};

use crate::support::{Counter, Named, checkpoint_after, values};

#[track_caller]
fn assert_refused<T: Send + 'static>(saved_by: &Dataset<T>, resumed_by: &Dataset<T>, reason: &str) {
    let error = resumed_by
        .resume(&checkpoint_after(saved_by.epoch(0), 2))
        .unwrap_err();
    assert_eq!(error.kind(), ErrorKind::Checkpoint);
    assert!(error.to_string().contains(reason), "{error}");
}

#[test]
fn another_pipeline_or_seed_is_refused() {
    let range = Dataset::range(0..20);
    let pipelines = [
        range.clone(),
        Dataset::range(0..21),
        range.shuffle(),
        range.shuffle().seed(1),
        range.map(|x| x),
        range.map_random(|x, _| x),
        range.take(5),
        range.take(6),
        range.batch(2).unbatch(),
        range.batch(3).unbatch(),
        range.split(0.5, 1).unwrap().0,
        range.split(0.5, 1).unwrap().1,
        range.shard(0, 2, Pad),
        range.shard(0, 2, Uneven),
    ];
    for (index, saved_by) in pipelines.iter().enumerate() {
        pipelines[..index]
            .iter()
            .for_each(|other| assert_refused(saved_by, other, "another pipeline"));
    }
    let files = |last: &str| Dataset::from_source(Named(["a", "b", last].map(String::from).into()));
    assert_refused(&files("c"), &files("d"), "another pipeline");
}

#[test]
fn a_refusal_says_what_differs() {
    let shuffled = Dataset::range(0..20).seed(3).shuffle();
    let batches = shuffled.batch(4);
    for (other, difference) in [
        (batches.seed(4), "its seed was 3, and this one's is 4"),
        (
            Dataset::range(0..21).seed(3).shuffle().batch(4),
            "its source had other files",
        ),
        (shuffled.cache().batch(5), "its batch had other arguments"),
        (
            shuffled.take(9).batch(4),
            "it had batch where this one has take",
        ),
        (batches.take(9), "it ended before this one's take"),
    ] {
        assert_refused(&batches, &other, difference);
    }
    assert_refused(&batches.take(9), &batches, "it went on with take");
}

#[test]
fn an_epochs_end_fits_any_pipeline() {
    let batches = Dataset::range(0..20).shuffle().batch(8);
    let halfway = checkpoint_after(batches.epoch(3), 2);
    let mut stream = Dataset::from_generator(|| 0..5).epoch(3);
    assert_eq!(stream.by_ref().count(), 5);
    let ends = [
        checkpoint_after(batches.epoch(3), 3),
        checkpoint_after(batches.resume(&halfway).unwrap(), 1),
        stream.checkpoint(),
    ];
    let other = Dataset::range(0..30).shuffle().batch(5);
    for end in ends {
        let mut rest = other.resume(&end).unwrap();
        assert!(rest.next().is_none());
        assert_eq!(rest.checkpoint().epoch(), 3);
        assert_eq!(other.resume(&rest.checkpoint()).unwrap().count(), 0);
    }
    assert!(other.resume(&halfway).is_err());
}

/// Of 54 elements, the last of five ranks has 10, and the others 11.
#[test]
fn the_short_ranks_last_checkpoint_neither_repeats_nor_loses_samples() {
    let rest_after = |input: &Dataset<usize>, size, steps| {
        let checkpoint = checkpoint_after(input.shard(4, 5, Uneven).batch(size).epoch(0), steps);
        let rest = input.shard(0, 1, Uneven).batch(size).resume(&checkpoint);
        rest.map(|batches| batches.flat_map(Result::unwrap).collect::<Vec<_>>())
            .ok()
    };
    let numbers = Dataset::range(0..54);
    assert_eq!(rest_after(&numbers, 4, 3), Some(vec![]));
    assert_eq!(rest_after(&numbers, 5, 2), Some(vec![50, 51, 52, 53]));
    assert_eq!(rest_after(&Dataset::from_generator(|| 0..54), 4, 3), None);
}

#[test]
fn another_version_and_other_text_are_refused() {
    let json = Dataset::range(0..3).epoch(0).checkpoint().to_json();
    let future = json.replace(r#""version":1"#, r#""version":2"#);
    assert!(
        Checkpoint::from_json(&future)
            .unwrap_err()
            .to_string()
            .contains("upgrade feedline")
    );
    let through_serde = serde_json::from_str(&future).unwrap();
    assert_eq!(
        Dataset::range(0..3)
            .resume(&through_serde)
            .unwrap_err()
            .kind(),
        ErrorKind::Checkpoint
    );
    for end in 0..json.len() {
        assert_eq!(
            Checkpoint::from_json(&json[..end]).unwrap_err().kind(),
            ErrorKind::Checkpoint
        );
    }
}

#[test]
fn tuning_does_not_make_another_pipeline() {
    let shuffled = Dataset::range(0..20).shuffle();
    let plain = shuffled.map(|x| x).batch(3);
    let tuned = shuffled
        .par_map(Auto, |x| x)
        .cache()
        .batch(3)
        .prefetch(2)
        .threads(3)
        .memory_budget(1);
    let rest = tuned.resume(&checkpoint_after(plain.epoch(5), 2)).unwrap();
    assert_eq!(
        rest.map(Result::unwrap).collect::<Vec<_>>(),
        values(&plain, 5)[2..]
    );
}

/// These stages work differently without random access, which a prefetch takes away.
#[test]
fn moving_a_prefetch_never_resumes_at_a_wrong_element() {
    let flawed = Dataset::range(0..40)
        .try_map(|x| if x % 7 == 6 { Err("bad") } else { Ok(x) })
        .take(30);
    let stages: [fn(Dataset<usize>) -> Dataset<usize>; 4] = [
        |input| input.skip(4),
        |input| input.shard(1, 2, Pad),
        |input| input.split(0.3, 1).unwrap().0,
        |input| input.replace_errors(9),
    ];
    for stage in stages {
        let direct = stage(flawed.clone());
        let prefetched = stage(flawed.prefetch(1));
        for (saved_by, resumed_by) in [(&direct, &prefetched), (&prefetched, &direct)] {
            match resumed_by.resume(&checkpoint_after(saved_by.epoch(0), 2)) {
                Ok(rest) => assert!(
                    rest.map(Result::ok)
                        .eq(saved_by.epoch(0).skip(2).map(Result::ok))
                ),
                Err(error) => assert_eq!(error.kind(), ErrorKind::Checkpoint),
            }
        }
    }
}

#[test]
fn a_position_that_is_one_ranks_own_is_refused_by_others() {
    let share = |rank, world| Dataset::range(0..21).shard(rank, world, Uneven);
    let stages: [fn(Dataset<usize>) -> Dataset<usize>; 4] = [
        |share| share.filter(|x| x % 3 == 0),
        |share| share.shuffle(),
        |share| share.repeat(3),
        |share| Dataset::range(0..2).shard(0, 1, Pad).concat(&share),
    ];
    for stage in stages {
        assert_refused(&stage(share(0, 2)), &stage(share(1, 2)), "rank");
        assert_refused(&stage(share(0, 2)), &stage(share(0, 3)), "rank");
    }
}

#[test]
fn batches_go_on_in_another_world() {
    let share = |rank, world| {
        Dataset::range(0..36)
            .shuffle()
            .shard(rank, world, Pad)
            .batch(3)
            .prefetch(2)
    };
    let checkpoint = checkpoint_after(share(0, 2).epoch(1), 3);
    let before = (0..2).flat_map(|rank| share(rank, 2).epoch(1).take(3));
    let after = (0..3).flat_map(|rank| share(rank, 3).resume(&checkpoint).unwrap());
    let seen = before.chain(after).flat_map(Result::unwrap).collect();
    assert!(crate::support::sorted(seen).into_iter().eq(0..36));
}

#[cfg(target_pointer_width = "64")]
#[test]
fn resuming_over_a_source_reads_only_what_it_delivers() {
    struct Trillion(Counter);

    impl Source for Trillion {
        type Item = usize;

        fn len(&self) -> usize {
            1_000_000_000_000
        }

        fn get(&self, index: usize) -> Result<usize> {
            self.0.add();
            Ok(index)
        }
    }

    let reads = Counter::default();
    let shuffled = Dataset::from_source(Trillion(reads.clone())).shuffle();
    let batches = shuffled.shard(1, 2, Pad).map(|x| x).batch(4);
    let mut json = serde_json::to_value(checkpoint_after(batches.epoch(0), 1)).unwrap();
    json["position"][0] = 999_999_999_984u64.into();
    reads.take();
    let rest = batches
        .resume(&serde_json::from_value(json).unwrap())
        .unwrap();
    let rest: Vec<_> = rest.flat_map(Result::unwrap).collect();
    assert_eq!(reads.get(), 8);
    assert_eq!(
        rest,
        values(
            &shuffled
                .select((999_999_999_985..1_000_000_000_000).step_by(2))
                .intended(),
            0
        )
    );
}

#[test]
fn resuming_a_stream_does_no_deferred_work_for_what_it_passes() {
    let calls = Counter::default();
    let stream = Dataset::from_generator(|| 0..20)
        .map(calls.counting())
        .shuffle_buffer(4);
    let checkpoint = checkpoint_after(stream.epoch(0), 15);
    calls.take();
    assert_eq!(
        (stream.resume(&checkpoint).unwrap().count(), calls.get()),
        (5, 5)
    );
}

#[test]
fn other_classes_for_the_same_samples_are_refused_within_an_epoch() {
    let labelled = |labels: [usize; 4]| {
        let dots = feedline::ImageArray::from_u8(vec![0; 4], &[4, 1, 1]).unwrap();
        dots.labelled(labels.to_vec()).unwrap().shuffle()
    };
    let trained = labelled([0, 1, 0, 1]);
    let renumbered = labelled([1, 2, 1, 2]);
    assert_refused(&trained, &renumbered, "other labels");
    let midway = checkpoint_after(trained.epoch(0), 2);
    assert_eq!(labelled([0, 1, 0, 1]).resume(&midway).unwrap().count(), 2);
    assert_eq!(
        renumbered
            .resume(&checkpoint_after(trained.epoch(0), 0))
            .unwrap()
            .count(),
        4
    );
    assert_eq!(
        renumbered
            .resume(&checkpoint_after(trained.epoch(0), 4))
            .unwrap()
            .count(),
        0
    );
}
