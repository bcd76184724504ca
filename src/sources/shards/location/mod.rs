//! Where shards are, and the patterns that name them.

mod gaps;
mod local;
mod shard;
mod version;

use std::fmt;
use std::path::{Path, PathBuf};

pub use self::shard::{Shard, check_distinct};
pub use self::version::ShardVersion;
use super::pattern::refusal_of_command;
#[cfg(feature = "remote")]
use super::remote::{self, Remote};
use crate::disk;
use crate::error::secrets::{discreet_path, is_command};
use crate::error::{Error, Result};

/// A path, a pattern or a URL, made from a string or a path.
///
/// As in a shell, `*` and `?` match within a name, `{a,b}` gives alternatives, and `{000..127}`
/// counts, keeping the zeros. That is for shards: a folder's name is taken as it is. URLs need the
/// `remote` feature.
#[derive(Clone, Debug)]
pub struct Location(pub(in crate::sources) LocationKind);

#[derive(Clone)]
pub enum LocationKind {
    Local(PathBuf),
    #[cfg(feature = "remote")]
    Remote(Remote),
}

impl<P: AsRef<Path>> From<P> for Location {
    fn from(path: P) -> Self {
        let path = path.as_ref();
        #[cfg(feature = "remote")]
        if let Some(url) = path.to_str()
            && url.contains("://")
        {
            return Remote::new(url).into();
        }
        Self(LocationKind::Local(disk::expand_home(path)))
    }
}

#[cfg(feature = "remote")]
impl From<Remote> for Location {
    fn from(remote: Remote) -> Self {
        Self(LocationKind::Remote(remote))
    }
}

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

/// What is taken for a path may be a command or a URL, so its credentials are hidden.
impl fmt::Debug for LocationKind {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Local(path) => f
                .debug_tuple("Local")
                .field(&discreet_path(path.clone()))
                .finish(),
            #[cfg(feature = "remote")]
            Self::Remote(remote) => f.debug_tuple("Remote").field(remote).finish(),
        }
    }
}
