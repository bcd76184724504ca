//! A cache over a stream: one complete pass records the order, and later ones follow the record.

use std::sync::Arc;
use std::sync::atomic::Ordering;

use super::{Cache, Entry};
use crate::error::Result;
use crate::pipeline::dataset::element::Value;
use crate::pipeline::dataset::{Cursor, Dataset, Element, Pass, Position, Tag};
use crate::pipeline::random::mix;

/// The tags and positions of a whole pass, with occurrences counted from zero.
pub(super) type Order = Arc<Vec<(Tag, Position)>>;

pub(super) fn open<T: Send + 'static>(
    upstream: &Dataset<T>,
    cache: &Cache<T>,
    pass: &Pass,
    from: Position,
) -> Result<Cursor<T>> {
    pass.run.attribute(cache.stage, || cache.store.prepare(&pass.run))?;
    let (upstream, cache, pass) = (upstream.clone(), cache.clone(), cache.upstream_pass(pass));
    let name = order_name(&upstream, &pass);
    let recorded = cache.store.get_order(&pass.run, name).and_then(|order| {
        let next =
            if from.is_start() { 0 } else { order.iter().position(|(_, position)| *position == from)? + 1 };
        Some((order, next))
    });
    let Some((order, mut next)) = recorded else { return read(&upstream, &cache, &pass, from, name) };

    let (mut last, mut fallback) = (from, None::<Cursor<T>>);
    Ok(Cursor::new(move || {
        if let Some(cursor) = &mut fallback {
            return cursor.next();
        }
        pass.run.check()?;
        let Some((tag, position)) = order.get(next) else { return Ok(None) };
        let Some(value) = pass.run.work(cache.stage, || Ok(cache.store.get(&pass.run, Entry::of(tag))))?
        else {
            // The entry is lost, so the rest of this pass comes from the stream, and mends it.
            return fallback.insert(read(&upstream, &cache, &pass, last.clone(), name)?).next();
        };
        (next, last) = (next + 1, position.clone());
        Ok(Some(
            Element::new(shifted(tag, pass.request.occurrence), Value::Ready(Ok(value))).at(position.clone()),
        ))
    }))
}

/// Tells apart the orders that one pipeline can have: by rank, by nesting, and by the sources' contents.
pub(super) fn order_name<T>(upstream: &Dataset<T>, pass: &Pass) -> u64 {
    let sharding = upstream.outline.sharding.filter(|_| !pass.spans_ranks);
    let seat = sharding.map_or([0, 1], |sharding| [sharding.rank as u64, sharding.world as u64]);
    let versions = upstream
        .outline
        .versions
        .iter_with_repeats()
        .filter(|_| pass.request.wants_stamps)
        .map(|version| version());
    let kind = u64::from(pass.request.wants_stamps) + 2 * u64::from(pass.request.omits_common_folder);
    mix(seat.into_iter().chain([kind, pass.request.scope]).chain(versions))
}

/// Reads the stream through the cache, and records the order if every element is kept.
fn read<T: Send + 'static>(
    upstream: &Dataset<T>,
    cache: &Cache<T>,
    pass: &Pass,
    from: Position,
    name: u64,
) -> Result<Cursor<T>> {
    let mut record = from.is_start().then(Vec::new);
    let (mut cursor, cache, pass) = (upstream.open_parallel(pass, from)?, cache.clone(), pass.clone());
    Ok(Cursor::new(move || {
        let Some(element) = cursor.next()? else {
            let is_forbidden = pass.forbids_replay.as_ref().is_some_and(|flag| flag.load(Ordering::SeqCst));
            if let Some(order) = record.take().filter(|_| !is_forbidden) {
                cache.store.put_order(&pass.run, name, Arc::new(order));
            }
            return Ok(None);
        };
        let element = cache.serve(element).computed(&pass.run)?;
        if let Some(order) = &mut record
            && matches!(element.value, Value::Ready(Ok(_)))
            && cache.store.holds(Entry::of(&element.tag))
        {
            let tag = shifted(&element.tag, pass.request.occurrence.wrapping_neg());
            order.push((tag, element.position.clone()));
        } else {
            record = None;
        }
        Ok(Some(element))
    }))
}

fn shifted(tag: &Tag, by: u64) -> Tag {
    tag.clone().changed(&|tag| tag.key.occurrence = tag.key.occurrence.wrapping_add(by))
}
