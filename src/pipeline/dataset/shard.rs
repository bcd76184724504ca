//! Dividing a dataset among the processes of one training run.

use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering::Relaxed};

use serde::{Deserialize, Serialize};

use super::{Cursor, Dataset, Element, Lookup, Mark, Outline, Pass, Position, Request};
use crate::error::{Error, Result};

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

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub(super) struct Sharding {
    pub rank: usize,
    pub world: usize,
    /// Whether every rank has as many elements, and so the same positions.
    pub is_equal: bool,
    /// Whether positions count whole rounds of all ranks, and so mean the same in any world.
    pub is_portable: bool,
}

impl Sharding {
    /// The sharding of two inputs together.
    pub fn merge(ours: Option<Self>, theirs: Option<Self>) -> Option<Self> {
        let (Some(ours), Some(theirs)) = (ours, theirs) else { return ours.or(theirs) };
        let wider = if theirs.world > ours.world { theirs } else { ours };
        Some(Self { is_equal: ours.is_equal && theirs.is_equal, ..wider })
    }
}

impl Outline {
    /// Whether a shard promised that all ranks have as many elements.
    pub fn promises_equal_ranks(&self) -> bool {
        self.sharding.is_some_and(|sharding| sharding.is_equal)
    }

    /// Whether having no elements is this rank's lot, and not that of a dataset that is empty.
    pub(super) fn is_starved_if_empty(&self) -> bool {
        self.may_starve.iter().any(|flag| flag.load(Relaxed))
    }

    /// Notes that the last stage's position counts this rank's elements alone.
    pub(super) fn tied_to_world(mut self) -> Self {
        if let Some(sharding) = &mut self.sharding {
            sharding.is_portable = false;
        }
        self
    }

    /// Notes that how many elements the last stage gives depends on the data. `cure` keeps the ranks equal.
    pub(super) fn with_variable_length(self, cure: &str) -> Self {
        let promised_equal = self.promises_equal_ranks();
        let reason = format!(
            "the ranks could get different lengths after a shard that promised equal ones, and training would \
             hang: {cure}, or use the uneven policy"
        );
        self.tied_to_world().require(!promised_equal, &reason)
    }
}

#[derive(Clone, Copy)]
struct Seat {
    rank: usize,
    world: usize,
    policy: ShardPolicy,
}

impl Seat {
    /// Whether this rank gets an element from a round that has `available` of them.
    fn is_served(self, available: usize) -> bool {
        match self.policy {
            ShardPolicy::Pad => available > 0,
            ShardPolicy::Drop => available >= self.world,
            ShardPolicy::Uneven => available > self.rank,
        }
    }

    fn share_of(self, len: usize) -> usize {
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
    fn pick<T: Send + 'static>(self, whole: &Lookup<T>, request: Request, start: usize) -> Element<T> {
        match self.rank.checked_sub(whole.len - start) {
            None => whole.get(request, start + self.rank),
            Some(past_end) => {
                whole.get(request, past_end % whole.len).retagged(|tag| tag.marked(Mark::Padded))
            }
        }
    }
}

impl<T: Send + 'static> Dataset<T> {
    /// Keeps every `world`th element, starting at `rank`, without computing the others.
    ///
    /// Give all ranks the same seed, and shuffle before the shard: each epoch then deals the
    /// samples anew, and a checkpoint can resume with another number of ranks.
    ///
    /// Where `WORLD_SIZE` is above 1, a pass is refused if it shuffles and has no shard, or if two shards make
    /// more shares than there are ranks and the second is not [`intended`](Self::intended).
    ///
    /// ```
    /// use feedline::{Dataset, ShardPolicy};
    ///
    /// let second_of_two = Dataset::range(0..5).shard(1, 2, ShardPolicy::Pad);
    /// assert!(second_of_two.epoch(0).map(Result::unwrap).eq([1, 3, 0]));
    /// ```
    pub fn shard(&self, rank: usize, world: usize, policy: ShardPolicy) -> Self {
        let mut outline = self.outline.with_arrangement("shard", [policy as u64, self.access()]);
        if rank >= world {
            return Self::refused(
                outline,
                Error::invalid(format!("rank {rank} is not below the world size, {world}")),
            );
        }
        let seat = Seat { rank, world, policy };
        outline.note_shard(world);
        outline.adjacent_copies = outline.adjacent_copies.div_ceil(world);
        let is_equal = policy != ShardPolicy::Uneven;
        outline.len = self.len().map(|len| seat.share_of(len));
        outline.sharding = Some(match self.outline.sharding {
            None => Sharding { rank, world, is_equal, is_portable: true },
            Some(outer) => Sharding {
                rank: outer.rank.saturating_mul(world).saturating_add(rank),
                world: outer.world.saturating_mul(world),
                is_equal: outer.is_equal && is_equal,
                is_portable: false,
            },
        });
        let may_starve = Arc::new(AtomicBool::new(seat.may_starve(self.len())));
        outline.may_starve.push(may_starve.clone());
        let Some(whole) = self.lookup.clone() else {
            let upstream = self.clone();
            return Self::stream(outline, move |pass, from| {
                if pass.spans_ranks {
                    return upstream.open(pass, from);
                }
                deal(&upstream, seat, may_starve.clone(), pass, from)
            });
        };
        let picked = whole.clone();
        let lookup = Lookup::new(seat.share_of(whole.len), move |request, round| {
            seat.pick(&picked, request, round * world)
        });
        // The position is the start of the next round in the whole, which any world can go on from.
        let sharded = Self::stream(outline, move |pass, mut from| {
            let (whole, pass, mut start) = (whole.clone(), pass.clone(), from.pop());
            Ok(Cursor::new(move || {
                pass.run.check()?;
                if !seat.is_served(whole.len.saturating_sub(start)) {
                    return Ok(None);
                }
                let element = seat.pick(&whole, pass.request, start);
                start = start.saturating_add(world).min(whole.len);
                Ok(Some(element.at(Position::of(start))))
            }))
        });
        let unsharded = self.unsharded.clone().map(|all| all.dealt_to(world));
        Self { lookup: Some(lookup), unsharded, ..sharded }
    }
}

/// Shards a stream: reads a round at a time, and keeps this rank's element at the round's position.
fn deal<T: Send + 'static>(
    upstream: &Dataset<T>,
    seat: Seat,
    may_starve: Arc<AtomicBool>,
    pass: &Pass,
    from: Position,
) -> Result<Cursor<T>> {
    let mut is_first_round = from.is_start();
    let (mut cursor, upstream, pass) = (upstream.open(pass, from)?, upstream.clone(), pass.clone());
    Ok(Cursor::new(move || {
        let (mut ours, mut end, mut available) = (None, Position::default(), 0);
        while available < seat.world {
            let Some(element) = cursor.next()? else { break };
            end = element.position.clone();
            if available == seat.rank {
                ours = Some(element);
            }
            available += 1;
        }
        if std::mem::take(&mut is_first_round) {
            may_starve.store(seat.may_starve(Some(available)), Relaxed);
        }
        if !seat.is_served(available) {
            return Ok(None);
        }
        if ours.is_none() {
            let padding = nth_wrapping(&upstream, &pass, seat.rank - available)?;
            ours = padding.map(|padding| padding.retagged(|tag| tag.marked(Mark::Padded)));
        }
        Ok(ours.map(|element| element.at(end)))
    }))
}

/// The `nth` element of a stream that starts again whenever it ends.
fn nth_wrapping<T: Send + 'static>(
    stream: &Dataset<T>,
    pass: &Pass,
    nth: usize,
) -> Result<Option<Element<T>>> {
    let (mut cursor, mut len) = (stream.open(pass, Position::default())?, 0);
    while let Some(element) = cursor.next()? {
        if len == nth {
            return Ok(Some(element));
        }
        len += 1;
    }
    if len == 0 { Ok(None) } else { nth_wrapping(stream, pass, nth % len) }
}
