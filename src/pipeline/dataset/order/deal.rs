//! Dividing files of records among ranks, so that each reads its own and all stay in step.

use super::portion::{Portion, greatest_common_divisor};
use crate::error::Error;
use crate::pipeline::dataset::{Dataset, Lookup, Outline, Value};

/// The stage has the name of the method that users call.
pub(super) const DEAL: &str = "stream_for_rank";

impl Outline {
    /// Whether each rank reads its own files, and is cut or padded to one length.
    pub fn is_dealt(&self) -> bool {
        self.any_stage(|record| record.stage.name == DEAL)
    }
}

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
        let files_len = files.len;
        let own = share_of(&files, rank, world);
        let all = share_of(&files, 0, 1);
        outline.len = Some(own.len);
        let share = Dataset::stream(outline, move |pass, from| {
            let files = if pass.spans_ranks { &all } else { &own };
            Ok(files.walk(pass, from))
        });
        read(&share).cut_or_padded_to(total.div_ceil(world), total.div_ceil(files_len))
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
