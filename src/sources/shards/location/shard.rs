//! One file of records, on disk or on a server.

use std::collections::HashSet;
use std::fmt;
use std::fs::File;
use std::io::Read;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use super::version::ShardVersion;
use crate::error::{Error, Result};
use crate::sources::files;
use crate::sources::names::name_of;
#[cfg(feature = "remote")]
use crate::sources::remote::RemoteFile;
use crate::sources::threads::map_over_the_network;

/// One file of [`Shards`](crate::Shards).
#[derive(Clone)]
pub struct Shard(Arc<ShardFile>);

enum ShardFile {
    Local {
        name: String,
        /// This is absolute, so that changing the working directory later does no harm.
        path: PathBuf,
    },
    #[cfg(feature = "remote")]
    Remote(RemoteFile),
}

impl Shard {
    /// Makes the shard at `relative` under `base`. The relative path is its name.
    pub(in crate::sources) fn local(base: &Path, relative: &Path) -> Result<Self> {
        let path = base.join(relative);
        let path = std::path::absolute(&path).map_err(|cause| Error::io(path, cause))?;
        Ok(Self(Arc::new(ShardFile::Local {
            name: name_of(relative),
            path,
        })))
    }

    #[cfg(feature = "remote")]
    pub(super) fn remote(file: RemoteFile) -> Self {
        Self(Arc::new(ShardFile::Remote(file)))
    }

    /// Returns its path from the last folder that the pattern spells out, without any secret that a
    /// URL has there.
    pub fn name(&self) -> &str {
        match &*self.0 {
            ShardFile::Local { name, .. } => name,
            #[cfg(feature = "remote")]
            ShardFile::Remote(file) => &file.shown_name,
        }
    }

    /// Returns its name with nothing hidden. Ids and fingerprints come from this, and it must never
    /// be shown.
    pub(in crate::sources) fn identity(&self) -> &str {
        match &*self.0 {
            ShardFile::Local { name, .. } => name,
            #[cfg(feature = "remote")]
            ShardFile::Remote(file) => &file.name,
        }
    }

    /// Returns the text whose hash is the id of its record with this number.
    pub(in crate::sources) fn key_of(&self, number: usize) -> String {
        format!("{}#{number}", self.identity())
    }

    pub(in crate::sources) fn local_path(&self) -> Option<&Path> {
        match &*self.0 {
            ShardFile::Local { path, .. } => Some(path),
            #[cfg(feature = "remote")]
            ShardFile::Remote(_) => None,
        }
    }

    /// Returns its path, or its URL without credentials.
    pub(in crate::sources) fn shown(&self) -> &Path {
        match &*self.0 {
            ShardFile::Local { path, .. } => path,
            #[cfg(feature = "remote")]
            ShardFile::Remote(file) => file.shown_url.as_ref(),
        }
    }

    /// Names this shard in an error.
    pub(in crate::sources) fn blame(&self, error: Error) -> Error {
        error.with_file(self.shown())
    }

    pub(in crate::sources) fn open(&self) -> Result<Box<dyn Read + Send>> {
        match &*self.0 {
            ShardFile::Local { path, .. } => Ok(Box::new(File::open(path)?)),
            #[cfg(feature = "remote")]
            ShardFile::Remote(file) => file.open(),
        }
    }

    /// Opens it for a format that is read from its end, and then in many small pieces.
    pub(in crate::sources) fn open_as_file(&self) -> Result<File> {
        if let Some(path) = self.local_path() {
            return Ok(File::open(path)?);
        }
        let mut copy = tempfile::tempfile()?;
        std::io::copy(&mut self.open()?, &mut copy)?;
        Ok(copy)
    }

    /// Opens it to be unpacked, so that a remote shard's own bytes are not kept as well.
    #[cfg_attr(not(feature = "remote"), allow(unused_variables))]
    pub(in crate::sources) fn open_at(
        &self,
        version: &ShardVersion,
    ) -> Result<Box<dyn Read + Send>> {
        #[cfg(feature = "remote")]
        if let (ShardFile::Remote(file), Some(remote)) = (&*self.0, &version.remote) {
            return file.open_at(remote, false);
        }
        self.open()
    }

    /// Returns a remote shard's size, if a listing gave it.
    pub(in crate::sources) fn listed_size(&self) -> Option<u64> {
        match &*self.0 {
            ShardFile::Local { .. } => None,
            #[cfg(feature = "remote")]
            ShardFile::Remote(file) => file.listed_size,
        }
    }

    pub(in crate::sources) fn present_version(&self) -> Result<ShardVersion> {
        match &*self.0 {
            ShardFile::Local { path, .. } => ShardVersion::of_file(path),
            #[cfg(feature = "remote")]
            ShardFile::Remote(file) => Ok(ShardVersion::of_object(file.present_version()?)),
        }
    }

    pub(in crate::sources) fn has_changed_since(&self, earlier: &ShardVersion) -> Result<bool> {
        Ok(!self.present_version()?.is_still(earlier))
    }

    /// Returns a number that changes when the file does.
    pub(in crate::sources) fn version(&self) -> u64 {
        match &*self.0 {
            ShardFile::Local { path, .. } => files::version(path),
            #[cfg(feature = "remote")]
            ShardFile::Remote(file) => file.version(),
        }
    }

    /// Returns each shard's version. They are asked for at once, since each may take a request.
    pub(in crate::sources) fn versions_of(shards: &[Self]) -> Vec<u64> {
        let in_parallel = map_over_the_network(shards.len(), |index| Ok(shards[index].version()));
        // It fails only if no thread can be started.
        in_parallel.unwrap_or_else(|_| shards.iter().map(Self::version).collect())
    }
}

impl fmt::Debug for Shard {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Shard")
            .field("name", &self.name())
            .field("at", &self.shown())
            .finish()
    }
}

/// Refuses a shard that is named twice, since its samples would come twice with the same ids.
pub fn check_distinct(shards: &[Shard]) -> Result<()> {
    let mut names = HashSet::new();
    for shard in shards {
        let is_new = names.insert(shard.identity());
        if !is_new {
            return Err(shard.blame(Error::invalid("the pattern names it twice")));
        }
    }
    Ok(())
}
