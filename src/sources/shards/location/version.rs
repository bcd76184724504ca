//! A shard's bytes at one time, as far as its file system or its server tells them apart.

use std::path::Path;

use crate::disk::mirror::MirrorKey;
use crate::error::Result;
use crate::sources::files;
#[cfg(feature = "remote")]
use crate::sources::remote::RemoteVersion;

#[derive(Clone)]
pub struct ShardVersion {
    /// This is what [`Source::version`](crate::Source::version) gives.
    pub number: u64,
    pub size: Option<u64>,
    /// Stands for this shard at this version, in the mirror.
    pub key: MirrorKey,
    #[cfg(feature = "remote")]
    pub(super) remote: Option<RemoteVersion>,
}

impl ShardVersion {
    pub(super) fn of_file(path: &Path) -> Result<Self> {
        let metadata = path.metadata()?;
        let number = files::version_of(&metadata);
        let file = MirrorKey::of(path.canonicalize()?.as_os_str().as_encoded_bytes());
        Ok(Self {
            number,
            size: Some(metadata.len()),
            key: file.and(number.to_le_bytes()),
            #[cfg(feature = "remote")]
            remote: None,
        })
    }

    #[cfg(feature = "remote")]
    pub(super) fn of_object(remote: RemoteVersion) -> Self {
        use std::hash::{BuildHasher, RandomState};

        // If a change would not show, no later run may find the copy.
        let unique = || MirrorKey::of(RandomState::new().hash_one(()).to_le_bytes());
        Self {
            number: remote.number(),
            size: remote.size(),
            key: remote.key.unwrap_or_else(unique),
            remote: Some(remote),
        }
    }

    pub(super) fn is_still(&self, earlier: &Self) -> bool {
        #[cfg(feature = "remote")]
        if let (Some(present), Some(earlier)) = (&self.remote, &earlier.remote) {
            return present.is_still(earlier);
        }
        self.number == earlier.number
    }
}
