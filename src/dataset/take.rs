//! Stages that keep the start of a dataset, or the rest.

use super::{Cursor, Dataset, Lookup, Outline};

impl<T: Send + 'static> Dataset<T> {
    /// The first `count` elements, bad samples included, or all if there are fewer.
    pub fn take(&self, count: usize) -> Self {
        let len = self.len().map(|len| len.min(count));
        let outline =
            Outline { len, is_endless: false, ..self.outline.with_arrangement("take", [count as u64]) };
        let mut lookup = self.lookup.clone();
        if let Some(lookup) = &mut lookup {
            lookup.len = lookup.len.min(count);
        }
        let upstream = self.clone();
        Self::stream(outline, move |pass, mut from| {
            let mut taken = from.pop();
            let mut cursor = upstream.open(pass, from)?;
            Ok(Cursor::new(move || {
                if taken >= count {
                    return Ok(None);
                }
                taken += 1;
                Ok(cursor.next()?.map(|element| element.counted(taken)))
            }))
        })
        .with_lookup(lookup)
    }

    /// All but the first `count` elements. Their deferred work is never done.
    ///
    /// After a shuffle they differ in each epoch: to hold some out, use [`split`](Self::split).
    pub fn skip(&self, count: usize) -> Self {
        let len = self.len().map(|len| len.saturating_sub(count));
        let outline = Outline {
            len,
            ..self.outline.with_arrangement("skip", [count as u64, self.access()]).tied_to_world()
        };
        if let Some((whole, len)) = self.lookup.clone().zip(len) {
            return Self::indexed(
                outline,
                Lookup::new(len, move |request, index| whole.get(request, count + index)),
            );
        }
        let upstream = self.clone();
        Self::stream(outline, move |pass, from| {
            let unskipped = if from.is_start() { count } else { 0 };
            Ok(upstream.open(pass, from)?.skip(unskipped))
        })
    }
}
