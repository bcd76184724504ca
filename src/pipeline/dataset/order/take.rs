//! Stages that keep the start of a dataset, or the rest.

use std::sync::Arc;

use crate::error::Result;
use crate::pipeline::dataset::batch::{AfterPart, OpenParts, Part, Parts};
use crate::pipeline::dataset::{Cursor, Dataset, Lookup, Outline, Pass, Position};

impl<T: Send + 'static> Dataset<T> {
    /// The first `count` elements, bad samples included, or all if there are fewer.
    pub fn take(&self, count: usize) -> Self {
        let mut outline = self.outline.with_arrangement("take", [count as u64]);
        outline.len = self.len().map(|len| len.min(count));
        outline.is_endless = false;
        self.moving(move |input| {
            Take {
                input: input.clone(),
                count,
            }
            .into_dataset(outline.clone())
        })
    }

    /// All but the first `count` elements. Their deferred work is never done.
    ///
    /// After a shuffle they differ in each epoch: to hold some out, use [`split`](Self::split). So
    /// that is refused, unless the input is endless or it is [`intended`](Self::intended).
    pub fn skip(&self, count: usize) -> Self {
        let mut outline = self
            .outline
            .with_arrangement("skip", [count as u64, self.access()])
            .tied_to_world();
        outline.len = self.len().map(|len| len.saturating_sub(count));
        if count > 0 {
            outline = outline.leaving_out_the_start();
        }
        if self.lookup.is_some() {
            return self.reindexed_for_all_ranks(outline, move |whole, ranks| {
                let skipped = count.saturating_mul(ranks);
                let len = whole.len.saturating_sub(skipped);
                Some(Lookup::new(len, move |request, index| {
                    whole.get(request, skipped + index)
                }))
            });
        }
        self.moving(move |input| {
            let input = input.clone();
            Self::stream(outline.clone(), move |pass, from| {
                // Any later position is past the elements that are skipped.
                let to_skip = if from.is_start() { count } else { 0 };
                Ok(input.open(pass, from)?.skip(to_skip))
            })
        })
    }
}

impl Outline {
    /// Refuses a last stage that leaves out the start of a shuffled input. Keeping only the start
    /// is a fair way to sample.
    pub(super) fn leaving_out_the_start(self) -> Self {
        if self.is_endless || !self.shuffles() {
            return self;
        }
        self.refuse_unless_intended(
            "after a shuffle it keeps other samples in each epoch, so a validation set made this \
             way is trained on: use split, before the shuffle",
        )
    }
}

/// The `take` stage. Its counter in the position is how many elements it has given.
struct Take<T> {
    input: Dataset<T>,
    count: usize,
}

impl<T: Send + 'static> Take<T> {
    fn into_dataset(self, outline: Outline) -> Dataset<T> {
        let take = Arc::new(self);
        let opened = take.clone();
        let stream = Dataset::stream(outline, move |pass, from| opened.open(pass, from));
        let dataset =
            stream.with_lookup_from(&take.input, |whole, ranks| Some(take.lookup(whole, ranks)));
        Dataset {
            parts: take.parts(),
            ..dataset
        }
    }

    fn open(&self, pass: &Pass, mut from: Position) -> Result<Cursor<T>> {
        let count = self.count;
        let mut taken = from.pop();
        let mut cursor = self.input.open(pass, from)?;
        Ok(Cursor::new(move || {
            if taken >= count {
                return Ok(None);
            }
            taken += 1;
            Ok(cursor.next()?.map(|element| element.counted(taken)))
        }))
    }

    /// The start of a lookup that `ranks` share.
    fn lookup(&self, mut whole: Lookup<T>, ranks: usize) -> Lookup<T> {
        whole.len = whole.len.min(self.count.saturating_mul(ranks));
        whole
    }

    /// If the input gives batches in parts, so does this.
    fn parts(&self) -> Option<OpenParts<T>> {
        let open = self.input.parts.clone()?;
        let count = self.count;
        Some(Arc::new(move |pass, mut from| {
            let taken = from.pop();
            Ok(Box::new(FirstBatches {
                parts: open(pass, from)?,
                taken,
                count,
            }))
        }))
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
        let Some(mut part) = self.parts.next(most, most_bytes)? else {
            return Ok(None);
        };
        if let AfterPart::BadSample { position, .. } | AfterPart::End { position, .. } =
            &mut part.after
        {
            self.taken += 1;
            position.push(self.taken);
        }
        Ok(Some(part))
    }
}
