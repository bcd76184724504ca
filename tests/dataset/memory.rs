//! Undelivered elements stay within the memory budget.

use std::sync::Arc;
use std::sync::atomic::{AtomicUsize, Ordering::SeqCst};
use std::time::Duration;

use feedline::{Auto, Dataset};

const BLOCK_BYTES: usize = 1 << 20;
const BUDGET_BLOCKS: usize = 6;

#[derive(Default)]
struct Census {
    live: AtomicUsize,
    peak: AtomicUsize,
}

/// Stands for `BLOCK_BYTES` of memory.
struct Block(Arc<Census>);

impl Drop for Block {
    fn drop(&mut self) {
        self.0.live.fetch_sub(1, SeqCst);
    }
}

type Allocate = Arc<dyn Fn(usize) -> Block + Send + Sync>;

/// `overhead` is a block for each worker and buffering stage, and a batch.
#[track_caller]
fn assert_bounded<T: Send + 'static>(overhead: usize, build: impl Fn(Allocate) -> Dataset<T>) {
    let census = Arc::<Census>::default();
    let shared = census.clone();
    let dataset = build(Arc::new(move |_| {
        shared
            .peak
            .fetch_max(shared.live.fetch_add(1, SeqCst) + 1, SeqCst);
        Block(shared.clone())
    }));
    for epoch in 0..2 {
        let mut pass = dataset
            .memory_budget(BUDGET_BLOCKS * BLOCK_BYTES)
            .epoch(epoch);
        for _ in 0..4 {
            // Gives the workers the chance to run too far ahead.
            std::thread::sleep(Duration::from_millis(15));
            drop(pass.next().unwrap().unwrap());
        }
    }
    let peak = census.peak.load(SeqCst);
    assert!(
        peak <= BUDGET_BLOCKS + overhead,
        "{peak} blocks in {dataset:?}"
    );
    crate::support::wait_until("every block is freed", || census.live.load(SeqCst) == 0);
}

fn blocks(allocate: Allocate) -> Dataset<Block> {
    Dataset::range(0..1000)
        .par_map(4, move |x| allocate(x))
        .weigh_with(|_| BLOCK_BYTES)
}

#[test]
fn workers_and_prefetches_stop_at_the_budget() {
    assert_bounded(4 + 1, blocks);
    assert_bounded(4 + 3, |allocate| {
        blocks(allocate).prefetch(500).prefetch(Auto)
    });
    assert_bounded(4 + 2, |allocate| {
        blocks(allocate).filter(|_| true).prefetch(500)
    });
}

#[test]
fn a_range_of_elements_that_turn_large_stops_at_the_budget() {
    assert_bounded(4 + 2, |allocate| {
        let late = Dataset::range(0..21_000)
            .threads(4)
            .par_map(Auto, move |x| (x >= 20_000).then(|| allocate(x)));
        late.weigh_with(|block| usize::from(block.is_some()) * BLOCK_BYTES)
            .filter(Option::is_some)
    });
}

#[test]
fn batches_count_as_their_members() {
    // The prefetch's element and the one being delivered are batches.
    assert_bounded(4 + 1 + 2 * 3, |allocate| {
        blocks(allocate).batch(3).prefetch(500)
    });
    assert_bounded(4 + 2 + 3, |allocate| {
        blocks(allocate).batch(3).unbatch().prefetch(500)
    });
}

#[test]
fn streams_and_interleaved_inputs_stop_at_the_budget() {
    let stream = |allocate: Allocate| {
        let open = move || {
            (0..1000)
                .zip(std::iter::repeat(allocate.clone()))
                .map(|(x, make)| make(x))
        };
        Dataset::from_generator(open).weigh_with(|_| BLOCK_BYTES)
    };
    assert_bounded(2, |allocate| stream(allocate).prefetch(500));
    assert_bounded(4 + 1, |allocate| {
        Dataset::range(0..9).par_interleave(2, 100, 2, move |_| stream(allocate.clone()))
    });
    // The inner datasets alone know what their elements weigh.
    assert_bounded(2, |allocate| {
        Dataset::range(0..9)
            .interleave(2, 1, move |_| stream(allocate.clone()))
            .prefetch(500)
    });
    assert_bounded(2, |allocate| {
        Dataset::range(0..9)
            .flat_map(move |_| stream(allocate.clone()))
            .prefetch(500)
    });
}
