//! A disk cache cannot see into functions. So before it serves anything, it computes a few entries
//! again, and compares them.

use std::sync::atomic::{AtomicBool, Ordering};
use std::sync::{Arc, OnceLock};

use serde::Serialize;

use super::replay;
use super::store::{CacheKey, CacheStore};
use crate::error::{Error, Result};
use crate::pipeline::dataset::{Cursor, Dataset, Element, Outline, Pass, Position, Request};
use crate::pipeline::runtime::{CallLimit, Run, Stage};

const ENTRIES_COMPARED: usize = 8;
const STALE: &str = "its entries on disk differ from what the stages before it give: if a \
    function or a source has changed, give the cache another tag. To keep values that differ from \
    run to run, turn the check off (`unchecked`, or `check=False`)";

/// Says whether a stored value and a new one are the same.
pub(crate) type AreSame<T> = fn(&T, &T) -> bool;

/// It takes the same elements whatever the seed and the epoch, and stores those that are missing.
/// So a later run finds them, however little of the cache was filled.
pub(super) struct Audit<T> {
    input: Dataset<T>,
    store: Arc<dyn CacheStore<T>>,
    stage: Stage,
    same: AreSame<T>,
    /// One thread audits, and the others wait for it.
    turn: CallLimit,
    is_fresh: OnceLock<bool>,
}

/// What comparing one element with its entry showed.
#[derive(PartialEq)]
enum Comparison {
    Same,
    Different,
    /// The element cannot be computed. That says nothing of its entry: its file may be out of
    /// reach.
    Unknown,
}

impl<T: Send + 'static> Audit<T> {
    pub fn new(
        input: Dataset<T>,
        store: Arc<dyn CacheStore<T>>,
        stage: Stage,
        same: AreSame<T>,
    ) -> Self {
        Self {
            input,
            store,
            stage,
            same,
            turn: CallLimit::new(1),
            is_fresh: OnceLock::new(),
        }
    }

    /// Wraps the input's `cache`, so that it gives no value until the audit has passed.
    pub fn guard(self, cache: &Dataset<T>) -> Dataset<T> {
        let audit = Arc::new(self);
        if cache.lookup.is_some() {
            return cache.around(move |call, value| {
                audit.once(call.run, || audit.compare_spread(call.run, call.request))?;
                value.compute(call.run)
            });
        }
        let cache = cache.clone();
        Dataset::stream(Outline::clone(&cache.outline), move |pass, from| {
            let audit = audit.clone();
            // It is left to the first element, so that a generator is opened on the thread that
            // reads it.
            let mut unopened = Some((cache.clone(), pass.clone(), from));
            let mut cursor = Cursor::empty();
            Ok(Cursor::new(move || {
                if let Some((cache, pass, from)) = unopened.take() {
                    audit.once(&pass.run, || audit.compare_start(&pass))?;
                    cursor = cache.open(&pass, from)?;
                }
                cursor.next()
            }))
        })
    }

    /// Fails if the entries are stale. The first call finds that out with `is_fresh`.
    fn once(&self, run: &Run, is_fresh: impl FnOnce() -> Result<bool>) -> Result<()> {
        if self.is_fresh.get().is_none() {
            self.turn.within(run, || self.decide(run, is_fresh))?;
        }
        if self.is_fresh.get() == Some(&true) {
            return Ok(());
        }
        Err(Error::invalid(STALE).in_stage(run.name_of(self.stage)))
    }

    fn decide(&self, run: &Run, is_fresh: impl FnOnce() -> Result<bool>) -> Result<()> {
        // Another thread may have decided while this one waited for its turn.
        if self.is_fresh.get().is_some() {
            return Ok(());
        }
        let verdict = run.attribute(self.stage, || {
            self.store.prepare(run)?;
            is_fresh()
        })?;
        // A pass that was stopped has not compared them all.
        run.check()?;
        self.is_fresh.get_or_init(|| verdict);
        Ok(())
    }

    /// With random access, compares elements that are spread from the first to the last.
    fn compare_spread(&self, run: &Run, request: Request) -> Result<bool> {
        let all = &self
            .input
            .unsharded
            .as_ref()
            .expect("the input has random access")
            .lookup;
        let count = all.len.min(ENTRIES_COMPARED);
        for nth in 0..count {
            let index = (all.len - 1) as u128 * nth as u128 / (count - 1).max(1) as u128;
            let element = all.get(same_in_every_run(request), index as usize);
            if self.compare(run, element)? == Comparison::Different {
                return Ok(false);
            }
        }
        Ok(true)
    }

    /// Compares a stream's first elements, and checks that a recorded order begins with them.
    fn compare_start(&self, pass: &Pass) -> Result<bool> {
        let is_in_order = !self.input.outline.reorders();
        if is_in_order && self.store.is_empty() {
            // The pass itself begins by storing them.
            return Ok(true);
        }
        let order_is_unsure = Arc::new(AtomicBool::new(false));
        let mut pass = pass.rekeyed(same_in_every_run(pass.request));
        pass.forbids_replay = Some(order_is_unsure.clone());
        // A stream that cannot be read says nothing of the entries, which may be all that is left
        // of it.
        let Ok(mut cursor) = self.input.open(&pass, Position::default()) else {
            return Ok(true);
        };
        let mut ids = Vec::new();
        while ids.len() < ENTRIES_COMPARED {
            let Ok(next) = cursor.next() else {
                return Ok(true);
            };
            let Some(element) = next else { break };
            ids.push(element.tag.key.id);
            match self.compare(&pass.run, element)? {
                Comparison::Same => {}
                Comparison::Different => return Ok(false),
                Comparison::Unknown => pass.forbid_replay(),
            }
        }
        if !is_in_order || order_is_unsure.load(Ordering::SeqCst) {
            return Ok(true);
        }
        let Some(order) = self
            .store
            .get_order(&pass.run, replay::order_name(&self.input, &pass))
        else {
            return Ok(true);
        };
        Ok(order
            .iter()
            .take(ENTRIES_COMPARED)
            .map(|(tag, _)| tag.key.id)
            .eq(ids))
    }

    fn compare(&self, run: &Run, element: Element<T>) -> Result<Comparison> {
        let key = CacheKey::of(&element.tag);
        let Ok(value) = element.value.compute(run) else {
            return Ok(Comparison::Unknown);
        };
        let Some(stored) = self.store.get(run, key) else {
            self.store.put(run, key, &value)?;
            return Ok(Comparison::Same);
        };
        Ok(if (self.same)(&stored, &value) {
            Comparison::Same
        } else {
            Comparison::Different
        })
    }
}

fn same_in_every_run(request: Request) -> Request {
    Request {
        seed: 0,
        epoch: 0,
        occurrence: 0,
        copies: 0,
        wants_stamps: true,
        ..request
    }
}

pub(super) fn serialize_alike<T: Serialize>(stored: &T, new: &T) -> bool {
    if postcard::to_stdvec(stored) == postcard::to_stdvec(new) {
        return true;
    }
    // A `HashMap` has another order in each run, which JSON's values ignore.
    match (serde_json::to_value(stored), serde_json::to_value(new)) {
        (Ok(stored), Ok(new)) => stored == new,
        _ => false,
    }
}
