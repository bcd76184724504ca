//! Going on past bad samples, when asked to, with a limit and a list.

use std::collections::VecDeque;
use std::sync::Arc;

use crate::error::{Error, ErrorKind, Result};
use crate::pipeline::dataset::{
    Cursor, Dataset, Element, ErrorLog, Lookup, Mark, Outline, Pass, Position, Tag, Value,
    ValueCheck,
};
use crate::pipeline::random::mix;
use crate::pipeline::runtime::Stage;

/// So many bad substitutes in a row mean that nearly every sample is bad.
const MOST_SUBSTITUTES_TRIED: usize = 100;
/// Keeps the choice of substitutes apart from every random operation's draws.
const SUBSTITUTE_DRAWS: u64 = u64::MAX;

impl<T: Send + 'static> Dataset<T> {
    /// Drops bad samples, and ends the pass with an error when there are more than `limit`.
    /// [`bad_samples`](Self::bad_samples) lists them.
    ///
    /// ```
    /// let words = feedline::Dataset::from_vec(vec!["1", "two", "3"]);
    /// let numbers = words.try_map(str::parse::<u8>).skip_errors(1);
    /// assert!(numbers.epoch(0).map(Result::unwrap).eq([1, 3]));
    /// assert_eq!(numbers.bad_samples().len(), 1);
    /// ```
    pub fn skip_errors(&self, limit: usize) -> Self {
        let mut outline = self
            .outline
            .with_arrangement("skip_errors", [])
            .with_demand_met()
            .with_variable_length("use replace_errors");
        outline.len = None;
        self.handling_errors(outline, limit, false, |mut reader| {
            Cursor::new(move || {
                while let Some(element) = reader.next()? {
                    if element.error().is_none() {
                        return Ok(Some(element));
                    }
                }
                Ok(None)
            })
        })
    }

    /// Puts another sample, marked [`Mark::Replaced`], in the place of each bad one, so that the
    /// length stays the same and ranks stay in step. Ends the pass with an error when more than
    /// `limit` are bad. [`bad_samples`](Self::bad_samples) lists them.
    ///
    /// With random access the substitute is drawn by the bad sample's key from all ranks' elements,
    /// whatever the rank. Only a `select`, a split, sampling or `assign_classes` after the shard
    /// keeps it to this rank's. In a stream it is a copy of the next good element, or at the end,
    /// of the first. It must come before `batch`.
    pub fn replace_errors(&self, limit: usize) -> Self
    where
        T: Clone,
    {
        let has_random_access = self.unsharded.is_some();
        let mut outline = self
            .outline
            .with_arrangement("replace_errors", [has_random_access.into()])
            .with_demand_met()
            .require(
                self.outline.facts.batch_size.is_none(),
                "each bad sample would become an extra copy of a whole batch: put replace_errors \
                 before the batch, or use skip_errors",
            );
        outline.last.draws_substitutes = has_random_access;
        // A copy of a neighbour needs its value, even if a later cache has that.
        let needs_every_value = !has_random_access;
        self.handling_errors(outline, limit, needs_every_value, |reader| {
            match reader.input.unsharded.clone() {
                Some(all) => replace_by_key(reader, all.lookup),
                None => replace_by_neighbour(reader),
            }
        })
    }

    /// The bad samples that this pipeline has skipped or replaced in any pass so far, each once.
    pub fn bad_samples(&self) -> Vec<Error> {
        let logs = self
            .outline
            .stages()
            .filter_map(|stage| stage.bad_samples.as_ref());
        logs.flat_map(|log| log.errors()).collect()
    }

    /// Adds a stage whose cursor `handle` makes of the input's.
    fn handling_errors(
        &self,
        mut outline: Outline,
        limit: usize,
        needs_every_value: bool,
        handle: fn(CountingReader<T>) -> Cursor<T>,
    ) -> Self {
        let log = Arc::<ErrorLog>::default();
        outline.last.bad_samples = Some(log.clone());
        let lighten = self.outline.last.lighten_error;
        let tally = ErrorTally {
            stage: outline.stage(),
            log,
            lighten,
            limit,
            count: 0,
        };
        self.moving_and_checking(move |input, check| {
            let input = input.clone();
            let tally = tally.clone();
            Self::stream(outline.clone(), move |pass, mut from| {
                let mut tally = ErrorTally {
                    count: from.pop(),
                    ..tally.clone()
                };
                if let Some(tallies) = &pass.forecast {
                    tally.count = tallies.open(limit);
                }
                let pass = if needs_every_value {
                    pass.rekeyed(pass.request)
                } else {
                    pass.clone()
                };
                Ok(handle(CountingReader {
                    cursor: input.open_parallel(&pass, from)?,
                    input: input.clone(),
                    pass,
                    check: check.clone(),
                    tally,
                }))
            })
        })
    }
}

/// Reads a stage's input, and counts its bad samples. The count is the stage's position.
struct CountingReader<T> {
    input: Dataset<T>,
    cursor: Cursor<T>,
    pass: Pass,
    check: ValueCheck<T>,
    tally: ErrorTally,
}

impl<T: Send + 'static> CountingReader<T> {
    /// The next element, which is known to be good or bad.
    fn next(&mut self) -> Result<Option<Element<T>>> {
        let Some(mut element) = self.cursor.next()? else {
            return Ok(None);
        };
        self.examine(&mut element)?;
        if let Some(error) = element.error() {
            self.tally.add(&self.pass, &element.tag, error)?;
        }
        Ok(Some(element.counted(self.tally.count)))
    }

    /// Finds out whether an element is bad. One that a later cache has is good.
    fn examine(&self, element: &mut Element<T>) -> Result<()> {
        self.pass.compute_unless_cached(element)?;
        self.check.apply(&self.pass, element);
        Ok(())
    }

    /// Draws a good element of `whole` for the bad one, whose error is `error`.
    fn draw_substitute(&self, whole: &Lookup<T>, bad: &Tag, error: &Error) -> Result<Element<T>> {
        let mut rng = self.pass.request.draws(bad.key)(SUBSTITUTE_DRAWS);
        // It is a new occurrence, so that it is not augmented as it is in its own place.
        let again = self
            .pass
            .request
            .repetition(SUBSTITUTE_DRAWS, rng.next_u64());
        for _ in 0..MOST_SUBSTITUTES_TRIED {
            let mut substitute = whole.get(again, rng.below(whole.len));
            self.examine(&mut substitute)?;
            if substitute.error().is_none() {
                return Ok(substitute.retagged(|tag| standing_in(tag, bad)));
            }
        }
        let what = format!("{MOST_SUBSTITUTES_TRIED} substitutes in a row were bad too");
        Err(self.tally.too_many(&self.pass, &what, error))
    }

    /// Reads the stream from its start, up to its first good element.
    fn first_good(&self, last_error: &Error) -> Result<Element<T>> {
        let mut cursor = self.input.open(&self.pass, Position::default())?;
        while let Some(mut element) = cursor.next()? {
            self.examine(&mut element)?;
            if element.error().is_none() {
                return Ok(element);
            }
        }
        Err(self
            .tally
            .too_many(&self.pass, "every sample is bad", last_error))
    }
}

fn replace_by_key<T: Send + 'static>(mut reader: CountingReader<T>, whole: Lookup<T>) -> Cursor<T> {
    Cursor::new(move || {
        let Some(element) = reader.next()? else {
            return Ok(None);
        };
        let Some(error) = element.error() else {
            return Ok(Some(element));
        };
        let substitute = reader.draw_substitute(&whole, &element.tag, error)?;
        Ok(Some(substitute.at(element.position)))
    })
}

fn replace_by_neighbour<T: Clone + Send + 'static>(mut reader: CountingReader<T>) -> Cursor<T> {
    // The copies for a run of bad samples, and then the good element that ended it.
    let mut ready = VecDeque::new();
    Cursor::new(move || {
        if let Some(element) = ready.pop_front() {
            return Ok(Some(element));
        }
        let mut bad = Vec::new();
        let good = loop {
            match reader.next()? {
                Some(element) if element.error().is_some() => bad.push(element),
                good_or_end => break good_or_end,
            }
        };
        let Some(last_error) = bad.last().and_then(Element::error) else {
            return Ok(good);
        };
        let original = match &good {
            Some(next) => next,
            None => &reader.first_good(last_error)?,
        };
        ready.extend(bad.into_iter().map(|bad| copy_in_place_of(original, bad)));
        ready.extend(good);
        Ok(ready.pop_front())
    })
}

fn copy_in_place_of<T: Clone + Send + 'static>(
    original: &Element<T>,
    bad: Element<T>,
) -> Element<T> {
    let Value::Ready(value) = &original.value else {
        unreachable!("every value was computed")
    };
    // The copy gets draws of its own. They depend on the difference of the occurrences, which stays
    // the same when a cache replays this in another round.
    let difference = bad
        .tag
        .key
        .occurrence
        .wrapping_sub(original.tag.key.occurrence);
    let step = mix([bad.tag.key.id, difference]);
    let tag = original
        .tag
        .clone()
        .changed(&|tag| tag.key.occurrence = tag.key.occurrence.wrapping_add(step));
    Element {
        tag: standing_in(tag, &bad.tag),
        position: bad.position,
        value: Value::Ready(value.clone()),
    }
}

/// The tag of `substitute` in the place of `bad`.
fn standing_in(substitute: Tag, bad: &Tag) -> Tag {
    substitute.marked(if bad.mark == Mark::Padded {
        Mark::Padded
    } else {
        Mark::Replaced
    })
}

/// Logs one pass's bad samples, and counts them against the limit.
#[derive(Clone)]
struct ErrorTally {
    stage: Stage,
    log: Arc<ErrorLog>,
    lighten: Option<fn(&Error)>,
    limit: usize,
    count: usize,
}

impl ErrorTally {
    fn add(&mut self, pass: &Pass, tag: &Tag, error: &Error) -> Result<()> {
        if error.kind() == ErrorKind::Io || error.downcast_ref::<std::io::Error>().is_some() {
            // The read may work next time, and a replay would leave the sample out for good.
            pass.forbid_replay();
        }
        if let Some(lighten) = self.lighten {
            lighten(error);
        }
        pass.run.journal.add(self.stage, tag.key.id, error);
        let name = pass.run.name_of(self.stage);
        match self.log.add(tag.key.id, error) {
            Some(0) => {
                let text =
                    format!("{name}: {error} (the first bad sample: bad_samples lists them all)");
                pass.run.warnings.raise(self.stage, "bad samples", &text);
            }
            Some(_) => tracing::warn!("{name}: {error}"),
            None => {}
        }
        self.count = self.count.saturating_add(1);
        if self.count > self.limit {
            let what = format!("more than {} bad samples in one pass", self.limit);
            return Err(self.too_many(pass, &what, error));
        }
        Ok(())
    }

    fn too_many(&self, pass: &Pass, what: &str, last: &Error) -> Error {
        let error = Error::new(
            ErrorKind::TooManyErrors,
            format!("{what}; the last was: {last}"),
        );
        error.in_stage(pass.run.name_of(self.stage))
    }
}
