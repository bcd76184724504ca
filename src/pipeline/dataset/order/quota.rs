//! Cuts or pads a rank's records to the number that every rank gives.
//!
//! Only reading tells how many records a rank has, so those that are cut are the last that it reads.
//! If it always began with its first, the ends of long files would never be given. So it begins at a
//! random record, and comes back for the earlier ones.

use super::deal::DEAL;
use crate::error::{Error, Result};
use crate::pipeline::dataset::shortcut::{Rewind, Shortcut};
use crate::pipeline::dataset::{Cursor, Dataset, Element, Mark, Pass, Position};
use crate::pipeline::profile::Role;
use crate::pipeline::random::Rng;
use crate::pipeline::runtime::Stage;

/// The rounds in which the input is read. Those after these two are padding.
const FROM_THE_START_ON: usize = 0;
const UP_TO_THE_START: usize = 1;

const NO_RECORDS: &str = "this rank's shards have no records, so the other ranks would hang \
                          waiting for it: use fewer ranks";

#[derive(Clone, Copy)]
struct Quota {
    stage: Stage,
    rank: usize,
    /// How many records it gives.
    count: usize,
    /// It starts at one of this many records.
    starts: usize,
    /// A rank with this many records more or fewer than `count` is worth a warning.
    much: usize,
    order_place: u64,
    repeat_place: u64,
}

impl<T: Send + 'static> Dataset<T> {
    /// Gives exactly `count` elements, of files that have about `file_len` each.
    pub(super) fn cut_or_padded_to(&self, count: usize, file_len: usize) -> Self {
        // The count is left out of the fingerprint, since it depends on the world.
        let mut outline = self
            .outline
            .with_neutral_stage(DEAL, Role::Buffer)
            .tied_to_world();
        outline.len = Some(count);
        if let Some(sharding) = &mut outline.facts.sharding {
            sharding.is_equal = true;
        }
        // A rank seldom has a whole file too many, and a lone one has no record too many.
        let starts = if outline.ranks() > 1 { file_len } else { 1 };
        let quota = Quota {
            stage: outline.stage(),
            rank: outline.rank(),
            count,
            starts: starts.min(count),
            much: 1 + (count / 4).min(file_len.saturating_mul(2)),
            order_place: outline.take_order(),
            repeat_place: outline.take_repeat(),
        };
        let input = self.clone();
        Self::stream(outline, move |pass, from| {
            if pass.spans_ranks {
                return input.open(pass, from);
            }
            let mut reader = QuotaReader::open(&input, quota, pass, from)?;
            Ok(Cursor::new(move || reader.next()))
        })
    }
}

/// Its position is how many it has given, which is the same on every rank. Where its own input is
/// by then is only a shortcut.
struct QuotaReader<T> {
    input: Dataset<T>,
    quota: Quota,
    pass: Pass,
    /// The number of the first record that it gives.
    start: usize,
    /// How many records it has come to, and how many of those a resumed pass had given before.
    taken: usize,
    given_before: usize,
    round: usize,
    /// How many of the input's elements this round has read.
    read: usize,
    /// `None` after the last record.
    cursor: Option<Cursor<T>>,
}

impl<T: Send + 'static> QuotaReader<T> {
    fn open(input: &Dataset<T>, quota: Quota, pass: &Pass, mut from: Position) -> Result<Self> {
        let rewind = Rewind::of(&from, quota.rank);
        let mut position = rewind.input();
        let mut reader = Self {
            input: input.clone(),
            quota,
            pass: pass.clone(),
            start: Rng::new(pass.request.order_key(quota.order_place)).below(quota.starts),
            taken: rewind.read,
            given_before: from.pop(),
            round: position.pop(),
            read: position.pop(),
            cursor: None,
        };
        if reader.given_before < quota.count {
            reader.open_round(position)?;
        }
        Ok(reader)
    }

    fn open_round(&mut self, from: Position) -> Result<()> {
        // The first two rounds are one reading in two parts, so they have the same draws.
        let copy = self.round.saturating_sub(UP_TO_THE_START) as u64;
        let request = self.pass.request.copy(self.quota.repeat_place, copy);
        self.cursor = Some(if self.has_reached_the_start() {
            Cursor::empty()
        } else {
            self.input.open(&self.pass.with_request(request), from)?
        });
        Ok(())
    }

    fn has_reached_the_start(&self) -> bool {
        self.round == UP_TO_THE_START && self.read >= self.start
    }

    fn next(&mut self) -> Result<Option<Element<T>>> {
        while self.cursor.is_some() && self.taken < self.quota.count {
            let Some(mut element) = self.next_in_round()? else {
                self.begin_next_round()?;
                continue;
            };
            self.taken += 1;
            if self.taken <= self.given_before {
                continue;
            }
            if self.round > UP_TO_THE_START {
                element = element.retagged(|tag| tag.marked(Mark::Padded));
            }
            let mut element = element.counted(self.read).counted(self.round);
            let here = Rewind::new(self.quota.rank, self.taken, element.position);
            element.position = Position::of(self.taken).with_shortcut(Shortcut::Rewind(here));
            return Ok(Some(element));
        }
        self.warn_if_many_are_left();
        self.cursor = None;
        Ok(None)
    }

    fn next_in_round(&mut self) -> Result<Option<Element<T>>> {
        while !self.has_reached_the_start() {
            let Some(cursor) = &mut self.cursor else {
                break;
            };
            let Some(element) = cursor.next()? else {
                break;
            };
            self.read += 1;
            if self.round != FROM_THE_START_ON || self.read > self.start {
                return Ok(Some(element));
            }
        }
        Ok(None)
    }

    fn begin_next_round(&mut self) -> Result<()> {
        if self.read == 0 && self.round != UP_TO_THE_START {
            return Err(Error::invalid(NO_RECORDS).in_stage(DEAL));
        }
        if self.round == UP_TO_THE_START && self.quota.count - self.taken > self.quota.much {
            self.warn(&format!("only {}", self.taken), "repeats them");
        }
        self.round = self.round.saturating_add(1);
        self.read = 0;
        self.open_round(Position::default())
    }

    fn warn_if_many_are_left(&mut self) {
        let mut left = match self.round {
            _ if self.cursor.is_none() => return,
            FROM_THE_START_ON => self.start,
            UP_TO_THE_START => self.start.saturating_sub(self.read),
            _ => return,
        };
        // An error among these is no concern of this epoch's.
        while self.round == FROM_THE_START_ON
            && left <= self.quota.much
            && let Ok(Some(_)) = self.next_in_round()
        {
            left += 1;
        }
        if left > self.quota.much {
            let least = self.taken + left;
            self.warn(&format!("at least {least}"), "leaves the rest out");
        }
    }

    fn warn(&self, how_many: &str, outcome: &str) {
        let count = self.quota.count;
        let text = format!(
            "this rank is to give {count} records, and its shards have {how_many}, so it {outcome}: \
             check that stream_for_rank has the number of records in all shards, and that those \
             are about equally long"
        );
        let warnings = &self.pass.run.warnings;
        warnings.raise(self.quota.stage, "quota", &text);
    }
}
