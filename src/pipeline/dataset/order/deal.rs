//! Dividing files of records among ranks, so that each reads its own and all stay in step.

use std::sync::Arc;
use std::sync::atomic::AtomicBool;

use super::portion::{Portion, greatest_common_divisor};
use crate::error::Error;
use crate::pipeline::dataset::shortcut::{Rewind, Shortcut};
use crate::pipeline::dataset::{Cursor, Dataset, Lookup, Outline, Position, Value};

/// The stage has the name of the method that users call.
pub(crate) const DEAL: &str = "stream_for_rank";

impl<T: Send + 'static> Dataset<T> {
    /// Gives `rank` its share of these files, of which `read` makes the records. Those are then cut
    /// or padded, so that the ranks have equally many, and at least `total` together.
    pub(crate) fn dealt<U: Send + 'static>(
        &self,
        rank: usize,
        world: usize,
        total: usize,
        read: impl FnOnce(&Dataset<(T, Portion)>) -> Dataset<U>,
    ) -> Dataset<U> {
        let mut outline = self
            .outline
            .with_arrangement(DEAL, [total as u64])
            .require(total > 0, "the number of samples must be at least 1")
            .require(
                rank < world,
                &format!("rank {rank} is not below the world size, {world}"),
            );
        if let Err(reason) = outline.check() {
            return Dataset::refused(outline, reason);
        }
        let files = self.lookup.clone().expect("files have random access");
        if files.len.checked_mul(world).is_none() {
            let reason = format!("{world} ranks are too many to count");
            return Dataset::refused(outline, Error::invalid(reason));
        }
        outline.note_shard(rank, world, false);
        outline.last.may_starve = Some(Arc::new(AtomicBool::new(true)));
        let own = share_of(&files, rank, world);
        let all = share_of(&files, 0, 1);
        outline.len = Some(own.len);
        let share = Dataset::stream(outline, move |pass, from| {
            let files = if pass.spans_ranks { &all } else { &own };
            Ok(files.walk(pass, from))
        });
        read(&share).cut_or_padded_to(total.div_ceil(world))
    }

    /// Gives exactly `count` elements. Its position is how many it has given, which is the same on
    /// every rank. Where its own input is by then is only a shortcut.
    fn cut_or_padded_to(&self, count: usize) -> Self {
        let once = self.clone();
        let endless = self.padded_forever();
        // The count is left out of the fingerprint, since it depends on the world.
        let mut outline = Outline::clone(&endless.outline);
        outline.len = Some(count);
        outline.is_endless = false;
        if let Some(sharding) = &mut outline.facts.sharding {
            sharding.is_equal = true;
        }
        let rank = outline.rank();
        Self::stream(outline, move |pass, mut from| {
            if pass.spans_ranks {
                return once.open(pass, from);
            }
            let start = Rewind::of(&from, rank);
            let mut given = from.pop();
            let mut cursor = endless
                .open(pass, start.input())?
                .skip(given.saturating_sub(start.read));
            Ok(Cursor::new(move || {
                if given >= count {
                    return Ok(None);
                }
                let Some(mut element) = cursor.next()? else {
                    return Ok(None);
                };
                given += 1;
                let here = Rewind::new(rank, given, element.position);
                element.position = Position::of(given).with_shortcut(Shortcut::Rewind(here));
                Ok(Some(element))
            }))
        })
    }
}

/// Lays the files end to end, and cuts them into `world` equal stretches. A file that a cut goes
/// through is shared: the ranks on either side take its records by turns.
fn share_of<T: Send + 'static>(
    files: &Lookup<T>,
    rank: usize,
    world: usize,
) -> Lookup<(T, Portion)> {
    // These count parts: the largest of which both a file and a stretch have a whole number.
    let divisor = greatest_common_divisor(files.len, world);
    let per_file = world / divisor;
    let per_rank = files.len / divisor;
    let start = rank * per_rank;
    let end = start + per_rank;
    let first_file = start / per_file;
    let files = files.clone();
    Lookup::new(end.div_ceil(per_file) - first_file, move |request, nth| {
        let index = first_file + nth;
        let file_start = index * per_file;
        let parts = start.saturating_sub(file_start)..per_file.min(end - file_start);
        let portion = Portion::of(parts, per_file);
        files
            .get(request, index)
            .with_value(|file| Value::deferred(move |run| Ok((file.compute(run)?, portion))))
    })
}
