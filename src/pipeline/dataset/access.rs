//! Says why a dataset has no random access, and what can be done.

use super::Outline;
use crate::error::Error;

/// The stages that give a stream whatever they are given.
const STREAMING: [&str; 10] = [
    "filter",
    "skip_errors",
    "replace_errors",
    "batch",
    "unbatch",
    "flat_map",
    "interleave",
    "prefetch",
    "shuffle_buffer",
    "switch_at_epoch",
];

/// The shards that a stream reads.
#[derive(Clone, Copy)]
pub(crate) struct ShardStream {
    pub can_be_indexed: bool,
}

impl Outline {
    /// `on_a_stream` is what to do where no order of the stages gives random access.
    pub(super) fn needs_random_access(&self, on_a_stream: &str) -> Error {
        let mut stages = self.stages.iter().map(|stage| stage.name).collect::<Vec<_>>().into_iter();
        let cause = match self.shard_stream {
            Some(ShardStream { can_be_indexed: true }) => {
                "a stream of shards lacks: read them with indexed(), or".to_owned()
            }
            Some(ShardStream { can_be_indexed: false }) => {
                "Parquet, compressed and remote shards lack: on their stream,".to_owned()
            }
            None if stages.clone().any(|name| name == "open") => "a generator lacks:".to_owned(),
            None => {
                let stage = stages.find(|name| STREAMING.contains(name)).unwrap_or("an endless repeat");
                format!("{stage} takes away: move it before that, or")
            }
        };
        Error::invalid(format!("it needs random access, which {cause} {on_a_stream}"))
    }
}
