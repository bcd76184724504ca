//! How many calls run at once, and what happens to those still running at a drop.

use std::sync::atomic::{AtomicUsize, Ordering::SeqCst};
use std::sync::{Arc, Mutex, mpsc};
use std::time::{Duration, Instant};

use feedline::{Auto, Dataset};

use crate::support::{Counter, HANG, values, wait_until};

#[derive(Default)]
struct Crowd {
    now: AtomicUsize,
    most: AtomicUsize,
}

impl Crowd {
    /// Stays until `quorum` calls have been inside at once, and then long enough for more to come.
    fn visit(&self, quorum: usize) {
        self.most
            .fetch_max(self.now.fetch_add(1, SeqCst) + 1, SeqCst);
        wait_until("enough calls run at once", || self.most() >= quorum);
        std::thread::sleep(Duration::from_millis(1));
        self.now.fetch_sub(1, SeqCst);
    }

    fn most(&self) -> usize {
        self.most.load(SeqCst)
    }
}

fn visiting(crowd: &Arc<Crowd>, quorum: usize) -> impl Fn(usize) -> usize + Clone + use<> {
    let crowd = crowd.clone();
    move |value| {
        crowd.visit(quorum);
        value
    }
}

#[test]
fn par_map_makes_exactly_its_number_of_calls_at_once() {
    for calls in [1, 3, 24] {
        let inputs = [
            Dataset::range(0..100),
            Dataset::from_generator(|| 0..100),
            Dataset::range(0..100).par_map(30, |x| x),
        ];
        for input in inputs {
            let crowd = Arc::default();
            let mapped = input.par_map(calls, visiting(&crowd, calls)).threads(2);
            assert!(values(&mapped, 0).into_iter().eq(0..100));
            assert_eq!(crowd.most(), calls, "{input:?}");
        }
    }
}

#[test]
fn par_interleave_reads_exactly_its_number_of_inputs_at_once() {
    let crowd = Arc::default();
    let visit = visiting(&crowd, 3);
    let mixed = Dataset::range(0..8)
        .par_interleave(6, 1, 3, move |_| Dataset::range(0..5).map(visit.clone()));
    assert_eq!((values(&mixed.threads(1), 0).len(), crowd.most()), (40, 3));
}

#[test]
fn auto_makes_more_calls_than_cores_when_they_wait() {
    let crowd = Arc::<Crowd>::default();
    let mapped = Dataset::range(0..20_000)
        .par_map(Auto, visiting(&crowd, 1))
        .threads(2);
    assert!(mapped.epoch(0).any(|_| crowd.most() > 4));
}

#[test]
fn order_is_kept_when_later_elements_finish_first() {
    let finished = Counter::default();
    let backwards = Dataset::range(0..6).par_map(6, move |x| {
        wait_until("the later ones have finished", || finished.get() == 5 - x);
        finished.add();
        x
    });
    assert_eq!(values(&backwards, 0), [0, 1, 2, 3, 4, 5]);
}

#[test]
fn prefetch_works_ahead_by_its_depth() {
    let made = Counter::default();
    let mut pass = Dataset::range(0..100)
        .map(made.counting())
        .prefetch(3)
        .epoch(0);
    for taken in 0..10 {
        wait_until("the buffer is full", || made.get() >= taken + 3);
        assert_eq!(made.get(), taken + 3);
        assert_eq!(pass.next().unwrap().unwrap(), taken);
    }
}

#[test]
fn a_drop_waits_for_the_calls_in_progress() {
    const GRACE: Duration = Duration::from_millis(500);
    let ends_within_the_grace = || {
        let entered = Counter::default();
        let left = Counter::default();
        let slow = Dataset::range(0..999)
            .map(entered.counting())
            .map(|_| std::thread::sleep(Duration::from_millis(20)));
        let pass = slow.map(left.counting()).prefetch(999).epoch(0);
        wait_until("a call is running", || entered.get() > left.get());
        let start = Instant::now();
        drop(pass);
        let grace_ran_out = start.elapsed() >= GRACE;
        assert!(entered.get() == left.get() || grace_ran_out);
        !grace_ran_out
    };
    // A busy machine can hold up any one drop, but not all of these.
    assert!(
        (0..20).any(|_| ends_within_the_grace()),
        "every drop timed out"
    );
}

#[test]
fn a_stuck_closure_does_not_block_a_drop() {
    let (release, released) = mpsc::channel::<()>();
    let entered = Counter::default();
    let released = Mutex::new(released);
    let left = Counter::default();
    let enter = entered.counting();
    let stuck = Dataset::range(0..9).par_map(1, move |x| {
        enter(x);
        released.lock().unwrap().recv_timeout(HANG).unwrap_err();
    });
    let pass = stuck.map(left.counting()).batch(2).prefetch(1).epoch(0);
    wait_until("the closure is running", || entered.get() > 0);
    drop(pass);
    assert_eq!(left.get(), 0);
    drop(release);
}

#[test]
fn a_drop_stops_an_endless_search() {
    let looked_at = Counter::default();
    let held = Arc::new(());
    let in_closure = held.clone();
    let nothing = Dataset::from_generator(|| 0u64..)
        .map(looked_at.counting())
        .filter(move |_| {
            let _ = &in_closure;
            false
        });
    let pass = nothing.prefetch(1).epoch(0);
    wait_until("the search has begun", || looked_at.get() > 0);
    drop((pass, nothing));
    wait_until("the worker has let go of the closure", || {
        Arc::strong_count(&held) == 1
    });
}

#[test]
fn everything_can_be_collected_under_a_tiny_budget() {
    let large = Dataset::range(0..60)
        .par_map(4, |x| vec![x as u8; 10_000])
        .prefetch(Auto);
    let batches = values(&large.batch(7).prefetch(Auto).memory_budget(1), 0);
    assert!(batches.concat().iter().map(|bytes| bytes[0]).eq(0..60));
}

#[test]
fn calls_that_turn_slow_are_shared_out_again() {
    // After so many cheap calls, one worker claims all the slow ones in a single range.
    let crowd = Arc::<Crowd>::default();
    let visitor = crowd.clone();
    let slow = 20_000..20_040;
    let mapped = Dataset::range(0..20_100)
        .threads(4)
        .par_map(Auto, move |x| {
            if slow.contains(&x) {
                visitor.visit(if x == 20_020 { 2 } else { 1 });
            }
            x
        });
    assert!(values(&mapped, 0).into_iter().eq(0..20_100));
    assert!(crowd.most() >= 2);
}

#[test]
fn one_slow_call_does_not_idle_the_other_workers() {
    let done = Counter::default();
    let outlasting = move |value| {
        wait_until("later calls overtake the slow one", || {
            value != 5 || done.get() >= 400
        });
        done.add();
        value
    };
    assert!(
        values(&Dataset::range(0..1000).par_map(2, outlasting), 0)
            .into_iter()
            .eq(0..1000)
    );
}

#[test]
fn what_a_filter_has_kept_does_not_wait_for_what_it_may_keep() {
    let (to_test, found) = mpsc::channel();
    let kept = Dataset::range(0..usize::MAX)
        .filter(|&x| x < 1000)
        .par_map(Auto, |x| x);
    std::thread::spawn(move || to_test.send(kept.epoch(0).take(1000).count()));
    assert_eq!(found.recv_timeout(HANG), Ok(1000));
}
