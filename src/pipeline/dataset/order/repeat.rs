//! Stages that give elements more than once, with fresh draws each time.

use crate::error::{Error, Result};
use crate::pipeline::dataset::{Cursor, Dataset, Element, Lookup, Pass, Position};
use crate::pipeline::runtime::Stage;

const NOTHING_TO_REPEAT: &str = "sharding left this rank no elements to repeat, so the other \
    ranks would hang waiting for it: give each rank at least one, or shard the records and not \
    their files";

impl<T: Send + 'static> Dataset<T> {
    /// Goes through the elements `count` times in one pass, with fresh draws each time.
    ///
    /// After a shuffle, each round is shuffled anew and shows every element before the next
    /// begins. Before a shuffle, the rounds are mixed together.
    pub fn repeat(&self, count: usize) -> Self {
        self.repeated(Some(count))
    }

    /// As [`repeat`](Self::repeat), without end, unless a round has no elements.
    ///
    /// If [`shard`](Self::shard) has left this rank none, that is an error: the other ranks would
    /// go on without it.
    pub fn repeat_forever(&self) -> Self {
        self.repeated(None)
    }

    /// Gives each element `count` times in a row, with fresh draws each time. It needs random
    /// access.
    ///
    /// Between a shuffle and a [`shard`](Self::shard) this is repeated augmentation, as in DeiT and
    /// timm: the copies go to different ranks. Follow it with [`take`](Self::take) to keep the
    /// epoch's length.
    ///
    /// ```
    /// let copies = feedline::Dataset::range(0..3).repeat_each(2);
    /// assert!(copies.epoch(0).map(Result::unwrap).eq([0, 0, 1, 1, 2, 2]));
    /// ```
    pub fn repeat_each(&self, count: usize) -> Self {
        let mut outline = self
            .outline
            .with_arrangement("repeat_each", [count as u64])
            .tied_to_world();
        let place = outline.take_repeat();
        outline.facts.adjacent_copies = outline.facts.adjacent_copies.max(1).saturating_mul(count);
        let Some(once) = &self.lookup else {
            return Self::refused(outline, self.outline.needs_random_access("use flat_map"));
        };
        if once.len.checked_mul(count).is_none() {
            return Self::refused(
                outline,
                Error::invalid(format!("{count} copies are too many to count")),
            );
        }
        self.reindexed_for_all_ranks(outline, move |once, _| {
            Some(Lookup::new(
                once.len.checked_mul(count)?,
                move |request, index| {
                    once.get(request.copy(place, (index % count) as u64), index / count)
                },
            ))
        })
    }

    fn repeated(&self, count: Option<usize>) -> Self {
        let mut outline = self
            .outline
            .with_arrangement("repeat", count.map(|count| count as u64));
        if outline
            .facts
            .sharding
            .is_some_and(|sharding| !sharding.is_equal)
        {
            // Ranks with fewer elements begin each round earlier.
            outline = outline.tied_to_world();
        }
        outline.is_endless |= count.is_none();
        outline.len = self
            .len()
            .zip(count)
            .and_then(|(len, count)| len.checked_mul(count));
        let plan = Rounds {
            place: outline.take_repeat(),
            stage: outline.stage(),
            // Any number of empty rounds would take as long to go through.
            count: count.map(|count| if self.len() == Some(0) { 0 } else { count }),
        };
        self.moving(move |input| {
            let opened = input.clone();
            let stream = Self::stream(outline.clone(), move |pass, from| {
                let mut repeater = Repeater::open(&opened, plan, pass, from)?;
                Ok(Cursor::new(move || repeater.next()))
            });
            stream.with_lookup_from(input, |once, _| plan.lookup(once))
        })
    }
}

#[derive(Clone, Copy)]
struct Rounds {
    stage: Stage,
    place: u64,
    /// `None` is without end.
    count: Option<usize>,
}

impl Rounds {
    fn lookup<T: Send + 'static>(self, once: Lookup<T>) -> Option<Lookup<T>> {
        let len = once.len.checked_mul(self.count?)?;
        Some(Lookup::new(len, move |request, index| {
            let round = (index / once.len) as u64;
            once.get(request.repetition(self.place, round), index % once.len)
        }))
    }
}

/// Opens its input once for each round. Its counter in the position is the round.
struct Repeater<T> {
    input: Dataset<T>,
    rounds: Rounds,
    pass: Pass,
    round: usize,
    round_had_elements: bool,
    /// `None` after the last round.
    cursor: Option<Cursor<T>>,
}

impl<T: Send + 'static> Repeater<T> {
    fn open(input: &Dataset<T>, rounds: Rounds, pass: &Pass, mut from: Position) -> Result<Self> {
        let mut repeater = Self {
            input: input.clone(),
            rounds,
            pass: pass.clone(),
            round: from.pop(),
            round_had_elements: !from.is_start(),
            cursor: None,
        };
        repeater.cursor = repeater.open_round(from)?;
        Ok(repeater)
    }

    fn open_round(&self, from: Position) -> Result<Option<Cursor<T>>> {
        if self.rounds.count.is_some_and(|count| self.round >= count) {
            return Ok(None);
        }
        let request = self
            .pass
            .request
            .repetition(self.rounds.place, self.round as u64);
        self.input
            .open(&self.pass.with_request(request), from)
            .map(Some)
    }

    fn next(&mut self) -> Result<Option<Element<T>>> {
        while let Some(cursor) = &mut self.cursor {
            if let Some(element) = cursor.next()? {
                self.round_had_elements = true;
                return Ok(Some(element.counted(self.round)));
            }
            // Without a count, an empty round would be repeated for ever.
            if !self.round_had_elements && self.rounds.count.is_none() {
                if self.input.outline.is_starved_if_empty() {
                    let stage = self.pass.run.name_of(self.rounds.stage);
                    return Err(Error::invalid(NOTHING_TO_REPEAT).in_stage(stage));
                }
                break;
            }
            self.round_had_elements = false;
            self.round = self.round.wrapping_add(1);
            self.cursor = self.open_round(Position::default())?;
        }
        Ok(None)
    }
}
