//! Where the indexes of JPEGs are kept, by the content of their files.

mod eviction;
mod files;
mod folder;
mod records;
mod table;
#[cfg(test)]
mod tests;

use std::io::{self, ErrorKind};
use std::path::PathBuf;
use std::sync::Mutex;
use std::sync::atomic::{AtomicBool, Ordering::Relaxed};

use arc_swap::ArcSwapOption;
use dashmap::DashMap;

use self::eviction::Limits;
use self::folder::{IndexFolder, Location, WriteError, is_full};
use super::baseline::Index;
use crate::disk::{self, CacheFolder};
use crate::error::{Error, Result};
use crate::pipeline::runtime::{Kept, Run, Stage, lock};

/// What an entry in memory costs besides the index's own heap: its `Arc` and its place in the table.
const ENTRY_OVERHEAD: usize = 96;
/// A smaller JPEG is indexed in about the time that storing its index takes, so it stays out of the cache folder.
const LEAST_CACHED_FILE_BYTES: usize = 4 << 10;

/// Where the user wants the indexes.
#[derive(Clone, Debug, PartialEq, Eq)]
pub(crate) enum IndexStorage {
    CacheFolder,
    /// The cache folder, for the files that come a second time. A generator's may never.
    CacheFolderIfRepeated,
    Folder(PathBuf),
    Memory,
}

/// The XXH3-128 of a whole file.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
struct ContentHash(u128);

/// What an index is asked for by.
#[derive(Clone, Copy)]
pub(super) struct IndexKey {
    hash: ContentHash,
    file_bytes: usize,
}

pub(super) struct Indexes {
    /// What is in no folder. It never evicts: every epoch asks for every sample once, so no choice
    /// does better than keeping the first that fit.
    in_memory: DashMap<ContentHash, Index>,
    pub bytes_in_memory: Kept,
    location: Option<Location>,
    stores_at_first_sight: bool,
    stage: Stage,
    /// Opened by the first file that belongs in it.
    folder: ArcSwapOption<IndexFolder>,
    opening: Mutex<()>,
    /// Spares every later file the warnings' lock.
    has_warned: AtomicBool,
}

impl IndexKey {
    pub fn of(file: &[u8]) -> Self {
        Self { hash: ContentHash(xxhash_rust::xxh3::xxh3_128(file)), file_bytes: file.len() }
    }
}

impl Indexes {
    pub fn new(storage: &IndexStorage, stage: Stage) -> Self {
        let location = match storage {
            IndexStorage::Folder(path) => Some(Location::Given(disk::expand_home(path))),
            IndexStorage::Memory => None,
            // With other widths of segment, indexes would be wrong for every other build.
            _ if cfg!(feature = "__sweep") => None,
            IndexStorage::CacheFolder | IndexStorage::CacheFolderIfRepeated => {
                CacheFolder::find().map(|cache| Location::Cache(cache, Limits::DEFAULT))
            }
        };
        Self {
            in_memory: DashMap::new(),
            bytes_in_memory: Kept::default(),
            location,
            stores_at_first_sight: *storage != IndexStorage::CacheFolderIfRepeated,
            stage,
            folder: ArcSwapOption::empty(),
            opening: Mutex::default(),
            has_warned: AtomicBool::new(false),
        }
    }

    pub fn get(&self, run: &Run, key: IndexKey, index_bytes: usize) -> Option<Index> {
        let in_memory = self.in_memory.get(&key.hash).map(|index| index.clone());
        let Some(location) = self.location_for(key) else { return in_memory };
        let Some(index) = in_memory else {
            return self.with_folder(location, |folder| folder.get(key.hash, index_bytes));
        };
        // The file has come again, or the folder may have room by now.
        match self.write(location, key, &index) {
            Ok(()) => self.forget(key),
            Err(cause) => self.warn(run, location, &cause),
        }
        Some(index)
    }

    /// Keeps it in the folder or, failing that, within half of the run's memory budget.
    pub fn put(&self, run: &Run, key: IndexKey, index: &Index) -> Result<()> {
        let mut write_error = None;
        if let Some(location) = self.location_for(key).filter(|_| self.stores_at_first_sight) {
            let Err(cause) = self.write(location, key, index) else { return Ok(()) };
            check_is_a_folder(location, &cause)?;
            self.warn(run, location, &cause);
            write_error = Some(cause);
        }
        let bytes = bytes_of(index);
        let grown = |kept: usize| Some(kept + bytes).filter(|&sum| sum <= run.memory.limit / 2);
        if self.bytes_in_memory.fetch_update(Relaxed, Relaxed, grown).is_err() {
            self.say_that_memory_is_full(run, write_error);
        } else if self.in_memory.insert(key.hash, index.clone()).is_some() {
            self.bytes_in_memory.fetch_sub(bytes, Relaxed);
        }
        Ok(())
    }

    fn forget(&self, key: IndexKey) {
        if let Some((_, index)) = self.in_memory.remove(&key.hash) {
            self.bytes_in_memory.fetch_sub(bytes_of(&index), Relaxed);
        }
    }

    fn location_for(&self, key: IndexKey) -> Option<&Location> {
        match &self.location {
            Some(Location::Cache(..)) if key.file_bytes < LEAST_CACHED_FILE_BYTES => None,
            location => location.as_ref(),
        }
    }

    fn with_folder<T>(&self, location: &Location, work: impl FnOnce(&IndexFolder) -> T) -> T {
        if let Some(folder) = &*self.folder.load() {
            return work(folder);
        }
        let opening = lock(&self.opening);
        let folder = self.folder.load_full().unwrap_or_else(|| IndexFolder::shared(location));
        self.folder.store(Some(folder.clone()));
        drop(opening);
        work(&folder)
    }

    fn write(&self, location: &Location, key: IndexKey, index: &Index) -> Result<(), WriteError> {
        if self.folder.load().as_ref().is_some_and(|folder| !folder.is_of_this_process()) {
            self.folder.store(None);
        }
        self.with_folder(location, |folder| folder.put(key.hash, index))
    }

    /// A cache folder that nobody chose is often read-only or full, and matters only once memory is full too.
    fn warn(&self, run: &Run, location: &Location, cause: &io::Error) {
        if matches!(location, Location::Cache(cache, _) if !cache.is_chosen) || self.has_warned.load(Relaxed)
        {
            return;
        }
        let text =
            format!("decode: {}: {cause}; new JPEG indexes are kept in memory", location.path().display());
        run.warnings.raise(self.stage, "index folder", &text);
        self.has_warned.store(true, Relaxed);
    }

    fn say_that_memory_is_full(&self, run: &Run, write_error: Option<WriteError>) {
        let Some(profiler) = run.profiler() else { return };
        let cure = match (&self.location, write_error) {
            (Some(Location::Given(_)), _) => {
                "make room in decode's index_folder, which could not be written".to_owned()
            }
            (Some(Location::Cache(cache, _)), Some(cause)) => format!(
                "give decode an index_folder, since the cache folder {} could not be written ({cause})",
                cache.path().display()
            ),
            _ => "give decode an index_folder".to_owned(),
        };
        let problem =
            "The JPEG indexes do not all fit in memory, so some files are read whole in every epoch";
        profiler.note("indexes", format!("{problem}: {cure}."));
    }
}

fn bytes_of(index: &Index) -> usize {
    index.heap_bytes() + ENTRY_OVERHEAD
}

/// An `index_folder` that cannot be made is a mistake in the argument, unless the disk is full.
fn check_is_a_folder(location: &Location, cause: &io::Error) -> Result<()> {
    let Location::Given(path) = location else { return Ok(()) };
    // A folder that is deleted while it is in use is made again later.
    let is_deleted = matches!(cause.kind(), ErrorKind::NotFound | ErrorKind::StaleNetworkFileHandle);
    if is_full(cause) || is_deleted || path.is_dir() {
        return Ok(());
    }
    Err(Error::io(path, format!("cannot use it as the index_folder: {cause}")).ending_pass())
}
