//! What a tree needs of a folder on a server. Only the `remote` feature has one.
#![cfg_attr(not(feature = "remote"), allow(dead_code))]

use std::collections::BTreeSet;
use std::path::PathBuf;
use std::sync::Arc;

use crate::error::Result;
use crate::sources::files::ByteLimit;

/// What a listing says of a file's bytes.
#[derive(Clone, Copy)]
pub struct ListedVersion {
    pub size: u64,
    /// A hash of its ETag or, on the Hub, of its id in Git.
    pub tag: u64,
}

/// A file that a listing has found, or that a list names.
#[derive(Clone, Copy)]
pub struct ServedFile<'a> {
    /// Its path from the folder.
    pub name: &'a str,
    pub listed: Option<ListedVersion>,
}

pub trait ServedFolder: Send + Sync {
    /// Returns its URL without secrets.
    fn shown(&self) -> PathBuf;

    fn join(&self, subfolder: &str) -> Arc<dyn ServedFolder>;

    fn parent(&self) -> Option<Arc<dyn ServedFolder>>;

    /// A web server cannot, and its files are known only from a list.
    fn can_be_listed(&self) -> bool;

    fn check_is_readable(&self) -> Result<()>;

    /// Whether it has more entries than one request lists.
    fn is_crowded(&self) -> Result<bool>;

    /// There are none if it is missing, or if this user may not list it.
    fn subfolders(&self) -> Result<BTreeSet<String>>;

    /// Calls `found` with each file at any depth.
    fn list(&self, found: &mut dyn FnMut(ServedFile)) -> Result<()>;

    /// Reads a file. A missing one is a bad sample. Any other failure of the server is no fault of
    /// this file, and ends the pass.
    fn read(&self, file: ServedFile, limit: ByteLimit) -> Result<Vec<u8>>;

    /// Reads up to `len` of a file's first bytes.
    fn read_start(&self, file: ServedFile, len: u64) -> Result<Vec<u8>>;

    /// Returns a number that differs between a file's versions. It is that of the listing.
    fn version(&self, file: ServedFile) -> u64;
}
