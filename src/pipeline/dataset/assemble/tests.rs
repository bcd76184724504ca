use std::sync::Mutex;
use std::time::Duration;

use crossbeam_channel::bounded;

use super::*;
use crate::pipeline::profile::Role;
use crate::pipeline::runtime::{Auto, lock};

const HANG: Duration = Duration::from_secs(60);

/// Calls a function on each member, and delivers them as they are.
struct Visiting<F>(Arc<F>);

impl<F: Fn(usize) + Send + Sync + 'static> Assembly for Visiting<F> {
    type Member = usize;
    type Range = Vec<usize>;
    type Output = Vec<usize>;

    fn make(&self, _: usize, _: &[Key], members: Vec<usize>) -> Result<Vec<usize>> {
        for &member in &members {
            (self.0)(member);
        }
        Ok(members)
    }

    fn weigh(_: &Vec<usize>) -> usize {
        0
    }

    fn review(&self, _: &mut [Vec<usize>]) -> Result<bool> {
        Ok(false)
    }

    fn deliver(&self, _: &Tag, ranges: Vec<Vec<usize>>, _: Duration) -> Result<Vec<usize>> {
        Ok(ranges.concat())
    }
}

fn visited(
    batches: &Dataset<Vec<usize>>,
    visit: impl Fn(usize) + Send + Sync + 'static,
) -> Dataset<Vec<usize>> {
    let visit = Arc::new(visit);
    batches.assemble(
        batches
            .outline
            .with_neutral_stage("visit", Role::ParallelMap),
        move |_, _| Visiting(visit.clone()),
    )
}

/// A function that, for `slow`, waits until it has been called for `awaited`.
fn slow_until(
    slow: usize,
    awaited: usize,
    events: Arc<Mutex<Vec<usize>>>,
) -> impl Fn(usize) + Send + Sync {
    let (release, released) = bounded(1);
    move |member| {
        if member == slow {
            released
                .recv_timeout(HANG)
                .expect("the later row was held up");
        }
        lock(&events).push(member);
        if member == awaited {
            release.send(()).unwrap();
        }
    }
}

#[test]
fn a_slow_row_does_not_hold_up_the_next_batches() {
    let inputs = [
        Dataset::range(0..48),
        Dataset::range(0..48).par_map(2, |x| x).skip_errors(0),
    ];
    for (input, prefetches) in inputs
        .iter()
        .flat_map(|input| [(input, false), (input, true)])
    {
        let events = Arc::<Mutex<Vec<usize>>>::default();
        // The last row of the second batch, and the last of the fourth.
        let batches = visited(&input.batch(8), slow_until(15, 31, events.clone())).threads(2);
        let batches = if prefetches {
            batches.prefetch(1)
        } else {
            batches
        };
        assert!(batches.epoch(0).flat_map(Result::unwrap).eq(0..48));
        let when = |member| {
            lock(&events)
                .iter()
                .position(|&event| event == member)
                .unwrap()
        };
        assert!((16..32).all(|later| when(later) < when(15)), "{events:?}");
    }
}

#[test]
fn a_read_that_is_stuck_does_not_hold_up_the_batches_before_it() {
    for threads in [1, 2] {
        let (release, released) = bounded::<()>(0);
        let read = move |member| {
            if member >= 8 {
                assert!(
                    released.recv_timeout(HANG).unwrap_err().is_disconnected(),
                    "the first batch never came"
                );
            }
            member
        };
        let mut pass = visited(&Dataset::range(0..24).par_map(Auto, read).batch(4), drop)
            .threads(threads)
            .epoch(0);
        assert_eq!(pass.next().unwrap().unwrap(), [0, 1, 2, 3]);
        drop(release);
        assert!(pass.flat_map(Result::unwrap).eq(4..24));
    }
}

#[test]
fn a_generator_that_waits_for_the_consumer_gets_its_batches_through() {
    for is_parallel in [false, true] {
        let (feed, fed) = crossbeam_channel::unbounded();
        let stream = Dataset::from_generator(move || {
            let fed = fed.clone();
            std::iter::from_fn(move || fed.recv_timeout(HANG).ok())
        });
        let stream = if is_parallel {
            stream.par_map(2, |x| x)
        } else {
            stream
        };
        let mut pass = visited(&stream.batch(3), drop).epoch(0);
        for first in (0..300).step_by(3) {
            let members = Vec::from_iter(first..first + 3);
            for &member in members.iter() {
                feed.send(member).unwrap();
            }
            assert_eq!(pass.next().unwrap().unwrap(), members);
        }
        drop(feed);
        assert!(pass.next().is_none());
    }
}

#[test]
fn bad_samples_and_positions_are_those_of_the_plain_batches() {
    let trace = |batches: &Dataset<Vec<usize>>| {
        let mut pass = batches.epoch(0);
        let mut seen = Vec::new();
        while let Some(item) = pass.next() {
            seen.push((item.ok(), pass.checkpoint()));
        }
        seen
    };
    let judge = |x: usize| if x % 7 < 2 { Err("bad") } else { Ok(x) };
    let inputs = [
        Dataset::range(0..1000).try_map(judge),
        Dataset::range(0..1000).try_par_map(3, judge),
        Dataset::from_generator(|| 0..1000).try_map(judge),
    ];
    for input in inputs {
        for batches in [
            input.batch(1),
            input.batch(300),
            input.batch_drop_remainder(9),
            input.batch(9).prefetch(1),
        ] {
            let expected = trace(&batches);
            for (threads, memory) in [(1, 1 << 20), (5, 1 << 20), (5, 1)] {
                let assembled = visited(&batches, drop)
                    .threads(threads)
                    .memory_budget(memory);
                assert!(
                    trace(&assembled) == expected,
                    "{batches:?}, {threads} threads"
                );
                let rest = assembled.resume(&expected[4].1).unwrap().map(Result::ok);
                assert!(
                    rest.eq(expected[5..].iter().map(|(item, _)| item.clone())),
                    "{batches:?}"
                );
            }
        }
    }
}
