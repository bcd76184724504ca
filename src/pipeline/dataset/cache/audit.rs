//! A disk cache cannot see into functions. So before it serves anything, it computes a few entries again.

use std::sync::atomic::{AtomicBool, Ordering};
use std::sync::{Arc, OnceLock};

use serde::Serialize;

use super::{Entry, Store, replay};
use crate::error::{Error, Result};
use crate::language::spelled;
use crate::pipeline::dataset::{Cursor, Dataset, Element, Pass, Position, Request};
use crate::pipeline::runtime::{CallLimit, Run, Stage};

const ENTRIES_COMPARED: usize = 8;

/// Whether a stored value and a new one are the same.
pub(crate) type Same<T> = fn(&T, &T) -> bool;

/// It takes the same elements whatever the seed and the epoch, and stores those that are missing, so that
/// a later run finds them however little of the cache was filled.
pub(super) struct Audit<T> {
    input: Dataset<T>,
    store: Arc<dyn Store<T>>,
    stage: Stage,
    same: Same<T>,
    turn: CallLimit,
    is_fresh: OnceLock<bool>,
}

impl<T: Send + 'static> Audit<T> {
    pub fn new(input: Dataset<T>, store: Arc<dyn Store<T>>, stage: Stage, same: Same<T>) -> Self {
        Self { input, store, stage, same, turn: CallLimit::new(1), is_fresh: OnceLock::new() }
    }

    /// The `cache` of the input, which gives no value until the audit has passed.
    pub fn guard(self, cache: &Dataset<T>) -> Dataset<T> {
        let audit = Arc::new(self);
        if cache.lookup.is_some() {
            return cache.around(move |call, value| {
                audit.once(call.run, || audit.compare_spread(call.run, call.request))?;
                value.compute(call.run)
            });
        }
        let cache = cache.clone();
        Dataset::stream((*cache.outline).clone(), move |pass, from| {
            let audit = audit.clone();
            // Left to the first pull, so that a generator is opened on the thread that reads it.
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

    fn once(&self, run: &Run, compare: impl FnOnce() -> Result<bool>) -> Result<()> {
        if self.is_fresh.get().is_none() {
            self.turn.within(run, || {
                if self.is_fresh.get().is_none() {
                    let is_fresh =
                        run.attribute(self.stage, || self.store.prepare(run).and_then(|()| compare()))?;
                    // A pass that was stopped has not compared them all.
                    run.check()?;
                    self.is_fresh.get_or_init(|| is_fresh);
                }
                Ok(())
            })?;
        }
        if self.is_fresh.get() == Some(&true) {
            return Ok(());
        }
        Err(Error::invalid(format!(
            "its entries on disk differ from what the stages before it give: if a function or a source has changed, \
             give the cache another tag. To keep values that differ from run to run, {}",
            spelled("use DiskCache::unchecked", "pass check=False")
        ))
        .in_stage(run.name_of(self.stage)))
    }

    /// With random access: elements from the first to the last.
    fn compare_spread(&self, run: &Run, request: Request) -> Result<bool> {
        let all = &self.input.unsharded.as_ref().expect("the input has random access").lookup;
        let count = all.len.min(ENTRIES_COMPARED);
        for nth in 0..count {
            let index = (all.len - 1) as u128 * nth as u128 / (count - 1).max(1) as u128;
            if self.compare(run, all.get(same_in_every_run(request), index as usize))? == Some(false) {
                return Ok(false);
            }
        }
        Ok(true)
    }

    /// Of a stream: the first elements, and whether a recorded order begins with them.
    fn compare_start(&self, pass: &Pass) -> Result<bool> {
        let is_in_order = !self.input.outline.reorders;
        if is_in_order && self.store.is_empty() {
            // The pass itself begins by storing them.
            return Ok(true);
        }
        let had_bad_luck = Arc::new(AtomicBool::new(false));
        let mut pass = pass.rekeyed(same_in_every_run(pass.request));
        pass.forbids_replay = Some(had_bad_luck.clone());
        let Ok(mut cursor) = self.input.open(&pass, Position::default()) else { return Ok(true) };
        let mut ids = Vec::new();
        while ids.len() < ENTRIES_COMPARED {
            let Ok(next) = cursor.next() else { return Ok(true) };
            let Some(element) = next else { break };
            ids.push(element.tag.key.id);
            match self.compare(&pass.run, element)? {
                Some(true) => {}
                Some(false) => return Ok(false),
                None => pass.forbid_replay(),
            }
        }
        if !is_in_order || had_bad_luck.load(Ordering::SeqCst) {
            return Ok(true);
        }
        let order = self.store.get_order(&pass.run, replay::order_name(&self.input, &pass));
        Ok(order.is_none_or(|order| order.iter().take(ENTRIES_COMPARED).map(|(tag, _)| tag.key.id).eq(ids)))
    }

    /// `None` if the element cannot be computed, which says nothing of its entry: its file may be out of reach.
    fn compare(&self, run: &Run, element: Element<T>) -> Result<Option<bool>> {
        let entry = Entry::of(&element.tag);
        let Ok(value) = element.value.compute(run) else { return Ok(None) };
        match self.store.get(run, entry) {
            Some(stored) => Ok(Some((self.same)(&stored, &value))),
            None => self.store.put(run, entry, &value).map(|()| Some(true)),
        }
    }
}

fn same_in_every_run(request: Request) -> Request {
    Request { seed: 0, epoch: 0, occurrence: 0, copies: 0, wants_stamps: true, ..request.eager() }
}

pub(super) fn serialize_alike<T: Serialize>(stored: &T, new: &T) -> bool {
    if postcard::to_stdvec(stored) == postcard::to_stdvec(new) {
        return true;
    }
    // A `HashMap` has another order in each run, which JSON's values ignore.
    matches!((serde_json::to_value(stored), serde_json::to_value(new)), (Ok(stored), Ok(new)) if stored == new)
}
