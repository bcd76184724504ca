//! Going on past bad samples, when asked to, with a limit and a list.

use std::collections::HashSet;
use std::sync::{Arc, Mutex};

use super::element::Value;
use super::{Cursor, Dataset, Element, Lookup, Mark, Outline, Pass, Position, Tag};
use crate::error::{Error, ErrorKind, Result};
use crate::pipeline::random::mix;
use crate::pipeline::runtime::{Stage, lock};

/// So many bad substitutes in a row mean that nearly every sample is bad.
const MOST_SUBSTITUTES_TRIED: usize = 100;
/// Keeps the choice of substitutes apart from every random operation's draws.
const SUBSTITUTE_DRAWS: u64 = u64::MAX;

/// The bad samples that a stage has met in any pass, each once.
#[derive(Default)]
pub(super) struct ErrorLog(Mutex<(HashSet<u64>, Vec<Error>)>);

/// Counts one pass's bad samples against the limit. The count is the stage's position.
#[derive(Clone)]
struct Tally {
    stage: Stage,
    log: Arc<ErrorLog>,
    lighten: Option<fn(&Error)>,
    limit: usize,
    count: usize,
}

impl Tally {
    fn new(outline: &mut Outline, limit: usize) -> Self {
        let log = Arc::<ErrorLog>::default();
        outline.error_logs.push(log.clone());
        Self { stage: outline.stage(), log, lighten: outline.lighten_error, limit, count: 0 }
    }

    fn add(&mut self, pass: &Pass, tag: &Tag, error: &Error) -> Result<()> {
        if error.kind() == ErrorKind::Io || error.downcast_ref::<std::io::Error>().is_some() {
            // The read may work next time, and a replay would leave the sample out for good.
            pass.forbid_replay();
        }
        if let Some(lighten) = self.lighten {
            lighten(error);
        }
        let (seen, errors) = &mut *lock(&self.log.0);
        if seen.insert(tag.key.id) {
            let text = format!("{}: {error}", pass.run.name_of(self.stage));
            if errors.is_empty() {
                let text = format!("{text} (the first bad sample: bad_samples lists them all)");
                pass.run.warnings.raise(self.stage, "bad samples", &text);
            } else {
                tracing::warn!("{text}");
            }
            errors.push(error.clone());
        }
        self.count = self.count.saturating_add(1);
        if self.count > self.limit {
            return Err(self.too_many(
                pass,
                &format!("more than {} bad samples in one pass", self.limit),
                error,
            ));
        }
        Ok(())
    }

    fn too_many(&self, pass: &Pass, what: &str, last: &Error) -> Error {
        Error::new(ErrorKind::TooManyErrors, format!("{what}; the last was: {last}"))
            .in_stage(pass.run.name_of(self.stage))
    }
}

impl<T: Send + 'static> Dataset<T> {
    /// Drops bad samples, and ends the pass with an error when there are more than `limit`.
    /// [`bad_samples`](Self::bad_samples) lists them.
    ///
    /// ```
    /// let numbers = feedline::Dataset::from_vec(vec!["1", "two", "3"]).try_map(str::parse::<u8>).skip_errors(1);
    /// assert!(numbers.epoch(0).map(Result::unwrap).eq([1, 3]));
    /// assert_eq!(numbers.bad_samples().len(), 1);
    /// ```
    pub fn skip_errors(&self, limit: usize) -> Self {
        let mut outline = Outline {
            len: None,
            ..self
                .outline
                .with_arrangement("skip_errors", [])
                .with_demand_met()
                .with_variable_length("use replace_errors")
        };
        let (upstream, tally) = (self.clone(), Tally::new(&mut outline, limit));
        Self::stream(outline, move |pass, mut from| {
            let mut tally = Tally { count: from.pop(), ..tally.clone() };
            let (cursor, pass) = (upstream.open_parallel(pass, from)?, pass.clone());
            Ok(cursor.filter_map(move |element| match pass.admit(pass.settle(element)?) {
                Element { tag, value: Value::Ready(Err(error)), .. } => {
                    tally.add(&pass, &tag, &error).map(|()| None)
                }
                good => Ok(Some(good.counted(tally.count))),
            }))
        })
    }

    /// Puts another sample, marked [`Mark::Replaced`], in the place of each bad one, so that the
    /// length stays the same and ranks stay in step. Ends the pass with an error when more than
    /// `limit` are bad. [`bad_samples`](Self::bad_samples) lists them.
    ///
    /// With random access the substitute is drawn by the bad sample's key from all ranks' elements,
    /// whatever the rank. Only a `select`, a split, sampling or `assign_classes` after the shard keeps
    /// it to this rank's. In a stream it is a copy of the next good element, or at the end, of the first.
    /// It must come before `batch`.
    pub fn replace_errors(&self, limit: usize) -> Self
    where
        T: Clone,
    {
        let outline = self.outline.with_arrangement("replace_errors", [self.unsharded.is_some().into()]);
        let mut outline = outline.with_demand_met().require(
            self.outline.batch_size.is_none(),
            "each bad sample would become an extra copy of a whole batch: put replace_errors before the batch, \
             or use skip_errors",
        );
        // Substitutes are drawn anew in each epoch, so a later cache must not replay them.
        outline.reorders |= self.unsharded.is_some();
        let (upstream, tally) = (self.clone(), Tally::new(&mut outline, limit));
        Self::stream(outline, move |pass, mut from| {
            let tally = Tally { count: from.pop(), ..tally.clone() };
            match upstream.unsharded.clone() {
                Some(all) => {
                    Ok(replace_by_key(upstream.open_parallel(pass, from)?, all.lookup, pass.clone(), tally))
                }
                None => replace_by_neighbour(
                    upstream.clone(),
                    Pass { admits: pass.admits.clone(), ..pass.rekeyed(pass.request.at_full_scale()) },
                    from,
                    tally,
                ),
            }
        })
    }

    /// The bad samples that this pipeline has skipped or replaced in any pass so far, each once.
    pub fn bad_samples(&self) -> Vec<Error> {
        self.outline.error_logs.iter().flat_map(|log| lock(&log.0).1.clone()).collect()
    }
}

/// The tag of `substitute` in the place of `bad`.
fn standing_in(substitute: Tag, bad: &Tag) -> Tag {
    substitute.marked(if bad.mark == Mark::Padded { Mark::Padded } else { Mark::Replaced })
}

fn replace_by_key<T: Send + 'static>(
    cursor: Cursor<T>,
    whole: Lookup<T>,
    pass: Pass,
    mut tally: Tally,
) -> Cursor<T> {
    cursor.map(move |element| {
        let element = pass.admit(pass.settle(element)?);
        let Value::Ready(Err(error)) = &element.value else { return Ok(element.counted(tally.count)) };
        tally.add(&pass, &element.tag, error)?;
        let mut rng = pass.request.draws(element.tag.key)(SUBSTITUTE_DRAWS);
        // A new occurrence, so that the substitute is not augmented as it is in its own place.
        let again = pass.request.repetition(SUBSTITUTE_DRAWS, rng.next_u64());
        for _ in 0..MOST_SUBSTITUTES_TRIED {
            let substitute = pass.admit(pass.settle(whole.get(again, rng.below(whole.len)))?);
            if !matches!(substitute.value, Value::Ready(Err(_))) {
                let substitute = substitute.retagged(|tag| standing_in(tag, &element.tag));
                return Ok(substitute.at(element.position).counted(tally.count));
            }
        }
        Err(tally.too_many(
            &pass,
            &format!("{MOST_SUBSTITUTES_TRIED} substitutes in a row were bad too"),
            error,
        ))
    })
}

fn replace_by_neighbour<T: Clone + Send + 'static>(
    upstream: Dataset<T>,
    pass: Pass,
    from: Position,
    mut tally: Tally,
) -> Result<Cursor<T>> {
    let mut cursor = upstream.open_parallel(&pass, from)?;
    let mut ready = Cursor::empty();
    Ok(Cursor::new(move || {
        if let Some(element) = ready.next()? {
            return Ok(Some(element));
        }
        let mut bad = Vec::new();
        let mut good = None;
        while let Some(element) = cursor.next()? {
            let element = pass.admit(element.computed(&pass.run)?);
            let Value::Ready(Err(error)) = &element.value else {
                good = Some(element.counted(tally.count));
                break;
            };
            tally.add(&pass, &element.tag, error)?;
            bad.push((error.clone(), element.counted(tally.count)));
        }
        let Some((last_error, _)) = bad.last() else { return Ok(good) };
        let (tag, value) = match &good {
            Some(Element { tag, value: Value::Ready(Ok(value)), .. }) => (tag.clone(), value.clone()),
            _ => first_good(&upstream, &pass)?
                .ok_or_else(|| tally.too_many(&pass, "every sample is bad", last_error))?,
        };
        let copies = bad.into_iter().map(move |(_, bad)| {
            // Of the difference, which stays the same when a cache replays this in another round.
            let step = mix([bad.tag.key.id, bad.tag.key.occurrence.wrapping_sub(tag.key.occurrence)]);
            let another_occurrence =
                |copy: &mut Tag| copy.key.occurrence = copy.key.occurrence.wrapping_add(step);
            let tag = standing_in(tag.clone().changed(&another_occurrence), &bad.tag);
            Element::new(tag, Value::Ready(Ok(value.clone()))).at(bad.position)
        });
        ready = Cursor::of(copies.chain(good));
        ready.next()
    }))
}

fn first_good<T: Send + 'static>(stream: &Dataset<T>, pass: &Pass) -> Result<Option<(Tag, T)>> {
    let mut cursor = stream.open(pass, Position::default())?;
    while let Some(element) = cursor.next()? {
        if let Element { tag, value: Value::Ready(Ok(value)), .. } = pass.admit(element.computed(&pass.run)?)
        {
            return Ok(Some((tag, value)));
        }
    }
    Ok(None)
}
