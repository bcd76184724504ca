//! A cache over a stream: one complete pass records the order, and later ones follow the record.

use std::sync::Arc;
use std::sync::atomic::Ordering;

use super::store::{CacheKey, CacheStage, RecordedOrder};
use crate::error::Result;
use crate::pipeline::dataset::{Cursor, Dataset, Element, Pass, Position, Tag, Value};
use crate::pipeline::random::mix;

pub(super) fn open<T: Send + 'static>(
    input: &Dataset<T>,
    cache: &Arc<CacheStage<T>>,
    pass: &Pass,
    from: Position,
) -> Result<Cursor<T>> {
    pass.run
        .attribute(cache.stage, || cache.store.prepare(&pass.run))?;
    let pass = cache.pass_for_input(pass);
    let stream = CachedStream {
        order_name: order_name(input, &pass),
        input: input.clone(),
        cache: cache.clone(),
        pass,
    };
    let Some(order) = cache.store.get_order(&stream.pass.run, stream.order_name) else {
        return stream.read(from);
    };
    let Some(next) = index_after(&order, &from) else {
        return stream.read(from);
    };
    let mut replay = Replay {
        stream,
        order,
        next,
        last: from,
        fallback: None,
    };
    Ok(Cursor::new(move || replay.next()))
}

/// Tells apart the orders that one pipeline can have: by rank, by nesting, and by what its sources
/// hold.
pub(super) fn order_name<T>(input: &Dataset<T>, pass: &Pass) -> u64 {
    let request = pass.request;
    let mut words = match input.outline.facts.sharding {
        Some(sharding) if !pass.spans_ranks => vec![sharding.rank as u64, sharding.world as u64],
        _ => vec![0, 1],
    };
    words.push(u64::from(request.wants_stamps) + 2 * u64::from(request.omits_common_folder));
    words.push(request.scope);
    if request.wants_stamps {
        let versions = input
            .outline
            .sources
            .iter_with_repeats()
            .filter_map(|source| source.version.as_ref());
        words.extend(versions.map(|version| version()));
    }
    mix(words)
}

/// Where in a recorded order a pass goes on after the position `from`, if that is in it.
fn index_after(order: &RecordedOrder, from: &Position) -> Option<usize> {
    if from.is_start() {
        return Some(0);
    }
    order
        .iter()
        .position(|(_, position)| position == from)
        .map(|index| index + 1)
}

/// A stream and its cache, in one pass.
struct CachedStream<T> {
    input: Dataset<T>,
    cache: Arc<CacheStage<T>>,
    pass: Pass,
    order_name: u64,
}

impl<T: Send + 'static> CachedStream<T> {
    /// Reads the stream through the cache, and records the order if every element is kept.
    fn read(&self, from: Position) -> Result<Cursor<T>> {
        let mut recording = from.is_start().then(Vec::new);
        let mut cursor = self.input.open_parallel(&self.pass, from)?;
        let cache = self.cache.clone();
        let pass = self.pass.clone();
        let order_name = self.order_name;
        Ok(Cursor::new(move || {
            let Some(element) = cursor.next()? else {
                let is_forbidden = pass
                    .forbids_replay
                    .as_ref()
                    .is_some_and(|flag| flag.load(Ordering::SeqCst));
                if !is_forbidden && let Some(order) = recording.take() {
                    cache
                        .store
                        .put_order(&pass.run, order_name, Arc::new(order));
                }
                return Ok(None);
            };
            let element = cache.serve(element).computed(&pass.run)?;
            if let Some(order) = &mut recording
                && element.error().is_none()
                && cache.store.holds(CacheKey::of(&element.tag))
            {
                let tag = shifted(&element.tag, pass.request.occurrence.wrapping_neg());
                order.push((tag, element.position.clone()));
            } else {
                recording = None;
            }
            Ok(Some(element))
        }))
    }
}

/// Follows a recorded order, without opening the stream.
struct Replay<T> {
    stream: CachedStream<T>,
    order: RecordedOrder,
    next: usize,
    /// The position of the last element given.
    last: Position,
    /// Present once an entry was found to be lost. The rest of the pass then comes from the stream,
    /// and mends the cache.
    fallback: Option<Cursor<T>>,
}

impl<T: Send + 'static> Replay<T> {
    fn next(&mut self) -> Result<Option<Element<T>>> {
        if let Some(cursor) = &mut self.fallback {
            return cursor.next();
        }
        let CachedStream { cache, pass, .. } = &self.stream;
        pass.run.check()?;
        let Some((tag, position)) = self.order.get(self.next) else {
            return Ok(None);
        };
        let kept = pass.run.work(cache.stage, || {
            Ok(cache.store.get(&pass.run, CacheKey::of(tag)))
        })?;
        let Some(value) = kept else {
            let cursor = self.stream.read(self.last.clone())?;
            return self.fallback.insert(cursor).next();
        };
        self.next += 1;
        self.last = position.clone();
        let tag = shifted(tag, pass.request.occurrence);
        Ok(Some(Element {
            tag,
            position: position.clone(),
            value: Value::Ready(Ok(value)),
        }))
    }
}

/// Adds to a tag's occurrence, so that one record serves every round of a later `repeat`.
fn shifted(tag: &Tag, by: u64) -> Tag {
    tag.clone()
        .changed(&|tag| tag.key.occurrence = tag.key.occurrence.wrapping_add(by))
}
