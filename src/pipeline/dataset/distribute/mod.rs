//! The `distribute` stage, which has other processes compute its input's batches.
//!
//! Each of those *workers* has a copy of the input. A *task* asks one of them for a few batches
//! from a position on, just as a resumed pass gives them. The consumer needs that position before
//! the earlier tasks have come back, so it takes it from a [`Forecast`](forecast::Forecast). The
//! [`Dispatcher`] uses a reply only if the forecast has come true, so a wrong one costs only time.
//!
//! How tasks and replies travel is up to a [`Connection`].

mod dispatcher;
mod forecast;
mod messages;
mod worker;

use std::sync::Arc;
use std::sync::atomic::AtomicUsize;

use self::dispatcher::Dispatcher;
pub(super) use self::forecast::{ReadCount, Tallies};
pub(crate) use self::messages::PackedTag;
pub use self::messages::Reply;
pub use self::worker::compute_task;
use super::{Checkpoint, Cursor, Dataset, Outline, SourceKind};
use crate::error::{Error, Result};
use crate::pipeline::profile::Role;

const DISTRIBUTE: Role = Role::Transfer {
    remedy: "add workers, or ask for u8 batches",
};

/// The stages whose positions only their input's values tell, or that resume by reading it again.
/// Each has its cure.
const UNFORESEEABLE: [(&str, &str); 5] = [
    ("filter", "choose the samples with select"),
    ("shuffle_buffer", "use shuffle"),
    (
        "unbatch",
        "move it after distribute, or for map_batched use map",
    ),
    ("flat_map", "list the samples in one source, or use concat"),
    ("interleave", "use concat and shuffle, or mix"),
];

/// One pass's way to the workers. Dropping it cancels its tasks.
pub trait Connection<T>: Send {
    /// Has a worker call [`compute_task`] on these bytes. It does not wait.
    fn submit(&mut self, number: u64, task: &[u8]) -> Result<()>;

    /// Takes a task's reply, if that has come. It may wait for a moment if it `may_wait`.
    fn poll(&mut self, number: u64, may_wait: bool) -> Result<Option<Reply<T>>>;

    /// Cancels the tasks whose replies have not been taken.
    fn cancel_all(&mut self) -> Result<()>;
}

/// Gives the same elements at the same positions, and computes none of them in this process.
pub fn distributed<T: Send + 'static>(
    batches: &Dataset<T>,
    connect: impl Fn() -> Result<Box<dyn Connection<T>>> + Send + Sync + 'static,
) -> Dataset<T> {
    let outline = batches
        .outline
        .with_neutral_stage("distribute", DISTRIBUTE)
        .with_demand_met();
    if let Some(reason) = why_undistributable(&batches.outline) {
        return Dataset::refused(outline, Error::invalid(reason));
    }
    let stage = outline.stage();
    let input = batches.clone();
    let window = Arc::new(AtomicUsize::new(0));
    let stream = Dataset::stream(outline, move |pass, from| {
        if pass.spans_ranks {
            // The workers have only this rank's share.
            return input.open_parallel(pass, from);
        }
        let connection = pass.run.attribute(stage, &connect)?;
        let mut dispatcher = Dispatcher::new(&input, stage, &window, connection, pass, from);
        // The first task goes out on the caller's thread, since a pool may fork its workers then.
        pass.run.attribute(stage, || dispatcher.submit_more())?;
        Ok(Cursor::new(move || dispatcher.next()))
    });
    Dataset {
        weigh: batches.weigh.clone(),
        ..stream
    }
}

/// A text that says which stages, files, classes and share a pipeline has.
pub fn identity<T>(dataset: &Dataset<T>) -> String {
    Checkpoint::at_start(&dataset.outline, 0).to_json()
}

/// Whether the pipeline is a copy of the one that has this [`identity`].
pub fn has_identity<T>(dataset: &Dataset<T>, identity: &str) -> Result<bool> {
    Ok(Checkpoint::from_json(identity)?.is_of(&dataset.outline))
}

fn why_undistributable(input: &Outline) -> Option<String> {
    let has_stage = |name| input.any_stage(|record| record.stage.name == name);
    let cannot_seek = |what: &str, cure: &str| {
        Some(format!(
            "each worker must start in the middle of an epoch, and with {what} it would have to \
             read all that comes before: {cure}"
        ))
    };
    if has_stage("distribute") {
        return Some("these batches are distributed already: call it once".to_owned());
    }
    for source in input.sources.iter() {
        match source.kind {
            SourceKind::RandomAccess => {}
            SourceKind::Generator => {
                return cannot_seek("a generator", "use a source that has random access");
            }
            SourceKind::ShardStream => {
                return cannot_seek("a stream of shards", "read them with indexed()");
            }
        }
    }
    for (name, cure) in UNFORESEEABLE {
        if has_stage(name) {
            return cannot_seek(name, cure);
        }
    }
    if input.any_stage(|record| record.caches_a_stream) {
        let cure = "move the cache to where there is random access, or after distribute";
        return cannot_seek("a cache of a stream", cure);
    }
    if input.facts.batch_size.is_none() {
        return Some("it takes batches: put it after augment_on or collate".to_owned());
    }
    None
}
