//! The two kinds of folder that hold indexes, and how each is opened.

use std::io;
use std::path::{Path, PathBuf};

use super::eviction::{self, CacheBounds};
use super::files::IndexFiles;
use super::table;
use crate::decode::options::IndexStorage;
use crate::disk::{self, CacheFolder};

/// The part of the cache folder that is for indexes.
const SUBFOLDER: &str = "indexes";

#[derive(Clone)]
pub(super) enum IndexLocation {
    /// An `index_folder`. Nothing in it is ever deleted.
    Given(PathBuf),
    Cache(CacheFolder, CacheBounds),
}

impl IndexLocation {
    /// Touches no file. Gives `None` if the indexes stay in memory.
    pub fn of(storage: &IndexStorage) -> Option<Self> {
        match storage {
            IndexStorage::Folder(path) => {
                // The folder is opened again and again, and the program may change its working
                // folder meanwhile.
                let path = disk::expand_home(path);
                Some(Self::Given(std::path::absolute(&path).unwrap_or(path)))
            }
            IndexStorage::Memory => None,
            // With other widths of segment, indexes would be wrong for every other build.
            _ if cfg!(feature = "__sweep") => None,
            IndexStorage::CacheFolder | IndexStorage::CacheFolderIfRepeated => {
                Some(Self::Cache(CacheFolder::find()?, CacheBounds::DEFAULT))
            }
        }
    }

    pub fn path(&self) -> &Path {
        match self {
            Self::Given(path) => path,
            Self::Cache(cache, _) => cache.path(),
        }
    }

    pub fn is_cache(&self) -> bool {
        matches!(self, Self::Cache(..))
    }

    /// Whether the user named the folder, and so would want to hear that it cannot be written.
    pub fn is_chosen(&self) -> bool {
        match self {
            Self::Given(_) => true,
            Self::Cache(cache, _) => cache.is_chosen,
        }
    }

    pub fn is_same_as(&self, other: &Self) -> bool {
        self.is_cache() == other.is_cache() && self.path() == other.path()
    }

    pub fn open_for_reading(&self) -> io::Result<IndexFiles> {
        match self {
            Self::Given(path) => IndexFiles::read_given(path),
            Self::Cache(cache, _) => {
                let root = cache.private_subfolder(SUBFOLDER)?;
                IndexFiles::read_cached(&root.join(disk::name_of_writers(&root)))
            }
        }
    }

    /// In the cache folder, this first makes room for one step of writing.
    pub fn open_for_writing(&self) -> io::Result<IndexFiles> {
        match self {
            Self::Given(path) => IndexFiles::write_given(path),
            Self::Cache(cache, bounds) => {
                // A write past that limit would kill the process.
                if disk::largest_file().is_some_and(|bytes| bytes < table::MOST_BYTES) {
                    return Err(io::Error::other("`ulimit -f` allows only small files"));
                }
                let root = cache.private_subfolder(SUBFOLDER)?;
                eviction::make_room(&root, *bounds)?;
                IndexFiles::write_cached(&root.join(disk::name_of_writers(&root)), *bounds)
            }
        }
    }
}
