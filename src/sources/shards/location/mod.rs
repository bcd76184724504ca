//! Where shards are, and the patterns that name them.

mod gaps;
mod local;
mod shard;
mod version;

pub use self::shard::{Shard, check_distinct};
pub use self::version::ShardVersion;
use super::pattern::refusal_of_command;
use crate::error::secrets::is_command;
use crate::error::{Error, Result};
use crate::sources::location::{Location, LocationKind};
#[cfg(feature = "remote")]
use crate::sources::remote;

impl Location {
    /// Finds the shards that the pattern names. There is at least one.
    pub(super) fn shards(&self) -> Result<Vec<Shard>> {
        let shards = match &self.0 {
            LocationKind::Local(pattern) => match local::matching(pattern) {
                // Any other error would show the command.
                Err(_) if is_command(&pattern.to_string_lossy()) => {
                    return Err(refusal_of_command());
                }
                found => found?,
            },
            #[cfg(feature = "remote")]
            LocationKind::Remote(remote) => remote::matching(remote)?
                .into_iter()
                .map(Shard::remote)
                .collect(),
        };
        check_distinct(&shards)?;
        Ok(shards)
    }

    /// Returns the error for the first gap in the numbers of the shards that were found, if any.
    pub(super) fn first_missing(&self, found: &[Shard]) -> Option<Error> {
        let name_pattern = match &self.0 {
            LocationKind::Local(path) => path.file_name()?.to_string_lossy().into_owned(),
            #[cfg(feature = "remote")]
            LocationKind::Remote(remote) => remote::name_pattern(remote)?,
        };
        gaps::first_missing(found, &name_pattern)
    }
}
