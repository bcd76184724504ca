//! Where a user's data is: on disk, or on a server.

use std::fmt;
use std::path::{Path, PathBuf};

#[cfg(feature = "remote")]
use super::remote::Remote;
use crate::disk;
use crate::error::secrets::discreet_path;

/// A path, a pattern or a URL, made from a string or a path.
///
/// As in a shell, `*` and `?` match within a name, `{a,b}` gives alternatives, and `{000..127}`
/// counts, keeping the zeros. That is for shards: a folder's name is taken as it is. URLs need the
/// `remote` feature.
#[derive(Clone, Debug)]
pub struct Location(pub(super) LocationKind);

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
