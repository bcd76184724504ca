//! Stages that keep the start of a dataset, or the rest.

use std::sync::Arc;

use super::parts::{OpenParts, Part, Parts, Then};
use super::{Cursor, Dataset, Lookup, Outline};
use crate::error::Result;

impl<T: Send + 'static> Dataset<T> {
    /// The first `count` elements, bad samples included, or all if there are fewer.
    pub fn take(&self, count: usize) -> Self {
        let len = self.len().map(|len| len.min(count));
        let outline =
            Outline { len, is_endless: false, ..self.outline.with_arrangement("take", [count as u64]) };
        let start_of = |whole: &Lookup<T>, ranks: usize| {
            let mut start = whole.clone();
            start.len = whole.len.min(count.saturating_mul(ranks));
            Some(start)
        };
        let parts = self.parts.clone().map(|open| -> OpenParts<T> {
            Arc::new(move |pass, mut from| {
                let taken = from.pop();
                Ok(Box::new(FirstBatches { parts: open(pass, from)?, taken, count }))
            })
        });
        let upstream = self.clone();
        let first = Self::stream(outline, move |pass, mut from| {
            let mut taken = from.pop();
            let mut cursor = upstream.open(pass, from)?;
            Ok(Cursor::new(move || {
                if taken >= count {
                    return Ok(None);
                }
                taken += 1;
                Ok(cursor.next()?.map(|element| element.counted(taken)))
            }))
        });
        Self { parts, ..first.with_lookup_from(self, start_of) }
    }

    /// All but the first `count` elements. Their deferred work is never done.
    ///
    /// After a shuffle they differ in each epoch: to hold some out, use [`split`](Self::split). So that
    /// is refused, unless the input is endless or it is [`intended`](Self::intended).
    pub fn skip(&self, count: usize) -> Self {
        let len = self.len().map(|len| len.saturating_sub(count));
        let mut outline = Outline {
            len,
            ..self.outline.with_arrangement("skip", [count as u64, self.access()]).tied_to_world()
        };
        if count > 0 {
            outline = outline.doubting_a_shuffled_split();
        }
        if let Some(whole) = &self.lookup {
            let rest_of = |whole: &Lookup<T>, ranks: usize| {
                let (whole, skipped) = (whole.clone(), count.saturating_mul(ranks));
                Lookup::new(whole.len.saturating_sub(skipped), move |request, at| {
                    whole.get(request, skipped + at)
                })
            };
            return Self::indexed(outline, rest_of(whole, 1))
                .with_lookup_from(self, |whole, ranks| Some(rest_of(whole, ranks)));
        }
        let upstream = self.clone();
        Self::stream(outline, move |pass, from| {
            let unskipped = if from.is_start() { count } else { 0 };
            Ok(upstream.open(pass, from)?.skip(unskipped))
        })
    }
}

struct FirstBatches<B> {
    parts: Box<dyn Parts<B>>,
    taken: usize,
    count: usize,
}

impl<B> Parts<B> for FirstBatches<B> {
    fn next(&mut self, most: usize, most_bytes: usize) -> Result<Option<Part<B>>> {
        if self.taken >= self.count {
            return Ok(None);
        }
        let Some(mut part) = self.parts.next(most, most_bytes)? else { return Ok(None) };
        if let Then::BadSample(_, position, _) | Then::Close(_, position) = &mut part.then {
            self.taken += 1;
            position.push(self.taken);
        }
        Ok(Some(part))
    }
}
