use super::{Cursor, Dataset, Lookup, Position};
use crate::error::Error;

const NOTHING_TO_REPEAT: &str = "sharding left this rank no elements to repeat, so the other ranks would hang \
    waiting for it: give each rank at least one, or shard the records and not their files";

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
    /// If [`shard`](Self::shard) has left this rank none, that is an error: the other ranks would go on
    /// without it.
    pub fn repeat_forever(&self) -> Self {
        self.repeated(None)
    }

    fn repeated(&self, count: Option<usize>) -> Self {
        let mut outline = self.outline.with_arrangement("repeat", count.map(|count| count as u64));
        let place = outline.take_repeat();
        if outline.sharding.is_some_and(|sharding| !sharding.is_equal) {
            // Ranks with fewer elements begin each round earlier.
            outline = outline.tied_to_world();
        }
        outline.is_endless |= count.is_none();
        outline.len = self.len().zip(count).and_then(|(len, count)| len.checked_mul(count));
        let rounds_of = |once: &Lookup<T>, _| {
            let once = once.clone();
            Some(Lookup::new(once.len.checked_mul(count?)?, move |request, index| {
                once.get(request.repetition(place, (index / once.len) as u64), index % once.len)
            }))
        };
        let (upstream, stage) = (self.clone(), outline.stage());
        let count = count.map(|count| if self.len() == Some(0) { 0 } else { count });
        Self::stream(outline, move |pass, mut from| {
            let (input, run) = (upstream.outline.clone(), pass.run.clone());
            let (upstream, pass) = (upstream.clone(), pass.clone());
            let open = move |round: usize, from| {
                let is_wanted = count.is_none_or(|count| round < count);
                let pass = pass.with_request(pass.request.repetition(place, round as u64));
                is_wanted.then(|| upstream.open(&pass, from)).transpose()
            };
            let mut round = from.pop();
            let mut round_had_elements = !from.is_start();
            let mut current = open(round, from)?;
            Ok(Cursor::new(move || {
                while let Some(cursor) = &mut current {
                    if let Some(element) = cursor.next()? {
                        round_had_elements = true;
                        return Ok(Some(element.counted(round)));
                    }
                    if !std::mem::take(&mut round_had_elements) && count.is_none() {
                        if input.is_starved_if_empty() {
                            return Err(Error::invalid(NOTHING_TO_REPEAT).in_stage(run.name_of(stage)));
                        }
                        break;
                    }
                    round = round.wrapping_add(1);
                    current = open(round, Position::default())?;
                }
                Ok(None)
            }))
        })
        .with_lookup_from(self, rounds_of)
    }
}
