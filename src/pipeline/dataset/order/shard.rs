//! Dividing a dataset among the processes of one training run.
//!
//! The elements are dealt in rounds, one to each rank. The position is the end of a round in the
//! whole input, so a world of any size can go on from it.

use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering::Relaxed};

use crate::error::{Error, Result};
use crate::pipeline::dataset::{
    Cursor, Dataset, Element, Lookup, Mark, Outline, Pass, Position, Request,
};

/// What [`shard`](Dataset::shard) does when the ranks do not divide the elements.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
#[non_exhaustive]
pub enum ShardPolicy {
    /// Ranks that would fall short repeat one of the first elements, marked [`Mark::Padded`].
    Pad,
    /// The last few elements are left out.
    Drop,
    /// Some ranks get one element fewer.
    Uneven,
}

impl<T: Send + 'static> Dataset<T> {
    /// Keeps every `world`th element, starting at `rank`, without computing the others.
    ///
    /// Give all ranks the same seed, and shuffle before the shard: each epoch then deals the
    /// samples anew, and a checkpoint can resume with another number of ranks.
    ///
    /// Where `WORLD_SIZE` is above 1, a pass is refused if it shuffles and has no shard, or if two
    /// shards make more shares than there are ranks and the second is not
    /// [`intended`](Self::intended).
    ///
    /// ```
    /// use feedline::{Dataset, ShardPolicy};
    ///
    /// let second_of_two = Dataset::range(0..5).shard(1, 2, ShardPolicy::Pad);
    /// assert!(second_of_two.epoch(0).map(Result::unwrap).eq([1, 3, 0]));
    /// ```
    pub fn shard(&self, rank: usize, world: usize, policy: ShardPolicy) -> Self {
        let mut outline = self
            .outline
            .with_arrangement("shard", [policy as u64, self.access()]);
        if rank >= world {
            let reason = format!("rank {rank} is not below the world size, {world}");
            return Self::refused(outline, Error::invalid(reason));
        }
        let share = RankShare {
            rank,
            world,
            policy,
        };
        outline.note_shard(rank, world, policy != ShardPolicy::Uneven);
        outline.len = self.len().map(|len| share.len_of(len));
        let may_starve = Arc::new(AtomicBool::new(share.may_starve(self.len())));
        outline.last.may_starve = Some(may_starve.clone());
        self.moving(move |input| match input.lookup.clone() {
            Some(whole) => input.shard_by_index(outline.clone(), share, whole),
            None => input.shard_stream(outline.clone(), share, may_starve.clone()),
        })
    }

    fn shard_by_index(&self, outline: Outline, share: RankShare, whole: Lookup<T>) -> Self {
        let picked = whole.clone();
        let lookup = Lookup::new(share.len_of(whole.len), move |request, round| {
            share.pick(&picked, request, round * share.world)
        });
        let stream = Self::stream(outline, move |pass, from| {
            Ok(share.walk(whole.clone(), pass.clone(), from))
        });
        let unsharded = self.unsharded.clone().map(|all| all.shared_by(share.world));
        Self {
            lookup: Some(lookup),
            unsharded,
            ..stream
        }
    }

    fn shard_stream(
        &self,
        outline: Outline,
        share: RankShare,
        may_starve: Arc<AtomicBool>,
    ) -> Self {
        let input = self.clone();
        Self::stream(outline, move |pass, from| {
            if pass.spans_ranks {
                return input.open(pass, from);
            }
            let mut reader = RoundReader {
                is_first_round: from.is_start(),
                cursor: input.open(pass, from)?,
                input: input.clone(),
                pass: pass.clone(),
                share,
                may_starve: may_starve.clone(),
            };
            Ok(Cursor::new(move || reader.next()))
        })
    }
}

/// Which elements are this rank's.
#[derive(Clone, Copy)]
struct RankShare {
    rank: usize,
    world: usize,
    policy: ShardPolicy,
}

impl RankShare {
    /// Whether this rank gets an element from a round that has `available` of them.
    fn is_served(self, available: usize) -> bool {
        match self.policy {
            ShardPolicy::Pad => available > 0,
            ShardPolicy::Drop => available >= self.world,
            ShardPolicy::Uneven => available > self.rank,
        }
    }

    /// How many of `len` elements this rank gets.
    fn len_of(self, len: usize) -> usize {
        len / self.world + usize::from(self.is_served(len % self.world))
    }

    /// Whether this rank can end up with nothing. An uneven share can be lost to any later stage.
    fn may_starve(self, len: Option<usize>) -> bool {
        let can_be_empty = match self.policy {
            ShardPolicy::Pad => false,
            ShardPolicy::Drop => len.is_none_or(|len| len < self.world),
            ShardPolicy::Uneven => true,
        };
        can_be_empty && self.world > 1 && len != Some(0)
    }

    /// This rank's element of the round that begins at `start`.
    fn pick<T: Send + 'static>(
        self,
        whole: &Lookup<T>,
        request: Request,
        start: usize,
    ) -> Element<T> {
        let available = whole.len - start;
        if self.rank < available {
            return whole.get(request, start + self.rank);
        }
        let past_the_end = self.rank - available;
        as_padding(whole.get(request, past_the_end % whole.len))
    }

    fn walk<T: Send + 'static>(
        self,
        whole: Lookup<T>,
        pass: Pass,
        mut from: Position,
    ) -> Cursor<T> {
        let mut start = from.pop();
        Cursor::new(move || {
            pass.run.check()?;
            if !self.is_served(whole.len.saturating_sub(start)) {
                return Ok(None);
            }
            pass.count_read()?;
            let element = self.pick(&whole, pass.request, start);
            start = start.saturating_add(self.world).min(whole.len);
            Ok(Some(element.at(Position::of(start))))
        })
    }
}

fn as_padding<T: Send + 'static>(element: Element<T>) -> Element<T> {
    element.retagged(|tag| tag.marked(Mark::Padded))
}

/// Shards a stream: it reads a round at a time, and keeps this rank's element.
struct RoundReader<T> {
    input: Dataset<T>,
    cursor: Cursor<T>,
    pass: Pass,
    share: RankShare,
    is_first_round: bool,
    /// The first round tells this, where no length could.
    may_starve: Arc<AtomicBool>,
}

impl<T: Send + 'static> RoundReader<T> {
    fn next(&mut self) -> Result<Option<Element<T>>> {
        let mut ours = None;
        let mut end = Position::default();
        let mut available = 0;
        while available < self.share.world {
            let Some(element) = self.cursor.next()? else {
                break;
            };
            end = element.position.clone();
            if available == self.share.rank {
                ours = Some(element);
            }
            available += 1;
        }
        if self.is_first_round {
            self.is_first_round = false;
            self.may_starve
                .store(self.share.may_starve(Some(available)), Relaxed);
        }
        if !self.share.is_served(available) {
            return Ok(None);
        }
        if ours.is_none() {
            ours = self
                .nth_wrapping(self.share.rank - available)?
                .map(as_padding);
        }
        Ok(ours.map(|element| element.at(end)))
    }

    /// The `nth` element of the input, as if it started again whenever it ends.
    fn nth_wrapping(&self, nth: usize) -> Result<Option<Element<T>>> {
        let mut cursor = self.input.open(&self.pass, Position::default())?;
        let mut len = 0;
        while let Some(element) = cursor.next()? {
            if len == nth {
                return Ok(Some(element));
            }
            len += 1;
        }
        if len == 0 {
            Ok(None)
        } else {
            self.nth_wrapping(nth % len)
        }
    }
}
