//! Says why a dataset has no random access, and what can be done.

use super::{Outline, SourceKind};
use crate::error::Error;

/// The stages that give a stream whatever they are given.
const STREAMING: [&str; 11] = [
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
    "distribute",
];

impl Outline {
    /// The error of a stage that needs random access to this pipeline. `on_a_stream` is what to do
    /// where no order of the stages gives it.
    pub fn needs_random_access(&self, on_a_stream: &str) -> Error {
        let cause = self.why_it_is_a_stream();
        Error::invalid(format!(
            "it needs random access, which {cause} {on_a_stream}"
        ))
    }

    fn why_it_is_a_stream(&self) -> String {
        let mut sources = self.sources.iter();
        if sources.any(|source| source.kind == SourceKind::ShardStream) {
            return "a stream of shards lacks: read them with indexed(), or".to_owned();
        }
        if self.has_generator() {
            return "a generator lacks:".to_owned();
        }
        let mut names = self.stages().map(|record| record.stage.name);
        let stage = names
            .find(|name| STREAMING.contains(name))
            .unwrap_or("an endless repeat");
        format!("{stage} takes away: move it before that, or")
    }
}
