use std::sync::Arc;
use std::sync::atomic::{AtomicUsize, Ordering::SeqCst};
use std::time::{Duration, Instant};

use feedline::{Checkpoint, Dataset, Iter, Result, Source};

/// Only a hang takes this long.
pub const HANG: Duration = Duration::from_secs(60);

pub fn values<T: Send + 'static>(dataset: &Dataset<T>, epoch: u64) -> Vec<T> {
    dataset.epoch(epoch).map(Result::unwrap).collect()
}

pub fn sorted<T: Ord>(mut items: Vec<T>) -> Vec<T> {
    items.sort();
    items
}

/// The checkpoint after `count` items, having been through JSON.
pub fn checkpoint_after<T: Send + 'static>(mut pass: Iter<T>, count: usize) -> Checkpoint {
    assert_eq!(pass.by_ref().take(count).count(), count);
    Checkpoint::from_json(&pass.checkpoint().to_json()).unwrap()
}

#[track_caller]
pub fn wait_until(what: &str, holds: impl Fn() -> bool) {
    let start = Instant::now();
    while !holds() {
        assert!(start.elapsed() < HANG, "gave up waiting until {what}");
        std::thread::sleep(Duration::from_micros(200));
    }
}

#[derive(Clone, Default)]
pub struct Counter(Arc<AtomicUsize>);

impl Counter {
    pub fn add(&self) -> usize {
        self.0.fetch_add(1, SeqCst) + 1
    }

    pub fn get(&self) -> usize {
        self.0.load(SeqCst)
    }

    /// The count since the last call.
    pub fn take(&self) -> usize {
        self.0.swap(0, SeqCst)
    }

    /// An identity map that counts its calls.
    pub fn counting<T>(&self) -> impl Fn(T) -> T + Clone + Send + Sync + use<T> {
        let counter = self.clone();
        move |value| {
            counter.add();
            value
        }
    }
}

/// A source whose elements are their own names.
pub struct Named(pub Vec<String>);

impl Source for Named {
    type Item = String;

    fn len(&self) -> usize {
        self.0.len()
    }

    fn get(&self, index: usize) -> Result<String> {
        Ok(self.0[index].clone())
    }

    fn name(&self, index: usize) -> Option<std::borrow::Cow<'_, str>> {
        Some(self.0[index].as_str().into())
    }
}
