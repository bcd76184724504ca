//! Copies of downloads, which are small enough to be handled in memory.
//!
//! Each ends with a checksum, since a crash of the host can leave a file with its name and without
//! its bytes.

use std::io::{Read, Write};
use std::sync::Arc;

use super::{Mirror, MirrorKey, checksum};
use crate::error::{ErrorKind, Result};

impl Mirror {
    /// Opens the mirror for a reader that can do without it.
    pub fn if_usable() -> Result<Option<Arc<Self>>> {
        match Self::open() {
            Ok(mirror) => Ok(Some(mirror)),
            Err(error) if error.kind() == ErrorKind::Invalid => Err(error),
            Err(error) => {
                tracing::debug!("nothing is mirrored: {error}");
                Ok(None)
            }
        }
    }

    /// Returns a copy's bytes, or else fetches and keeps them. `fetch` gives `None` if it cannot get
    /// the bytes that the key stands for.
    pub fn read_or_fetch(
        &self,
        key: MirrorKey,
        is_stopped: &dyn Fn() -> bool,
        fetch: impl FnOnce() -> Result<Option<Vec<u8>>>,
    ) -> Result<Option<Vec<u8>>> {
        if let Some(bytes) = self.read(key) {
            return Ok(Some(bytes));
        }
        let _claim = self.claim(key, is_stopped);
        // Whoever had the claim may have fetched them.
        if let Some(bytes) = self.read(key) {
            return Ok(Some(bytes));
        }
        let fetched = fetch()?;
        if let Some(bytes) = &fetched {
            self.keep(key, bytes);
        }
        Ok(fetched)
    }

    pub fn read(&self, key: MirrorKey) -> Option<Vec<u8>> {
        let (mut file, _) = self.find(key)?;
        let mut bytes = Vec::new();
        file.read_to_end(&mut bytes).ok()?;
        let (content, sum) = bytes.split_last_chunk()?;
        if checksum(content) != *sum {
            return None;
        }
        bytes.truncate(content.len());
        Some(bytes)
    }

    /// Stores a copy if there is room. Without one, the bytes are only fetched again.
    pub fn keep(&self, key: MirrorKey, bytes: &[u8]) {
        let sum = checksum(bytes);
        let len = (bytes.len() + sum.len()) as u64;
        let stored = self.draft(len).and_then(|mut draft| {
            draft.write_all(bytes)?;
            draft.write_all(&sum)?;
            draft.finish(key)
        });
        if let Err(cause) = stored {
            tracing::debug!("a download is not mirrored: {cause}");
        }
    }
}
