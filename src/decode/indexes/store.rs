//! One `decode` stage's indexes: in a folder where that can be, and otherwise in memory.

use std::io::{self, ErrorKind};
use std::sync::Mutex;
use std::sync::atomic::{AtomicBool, Ordering::Relaxed};

use arc_swap::ArcSwapOption;
use dashmap::DashMap;

use super::folder::{IndexFolder, WriteError, is_full};
use super::key::{ContentHash, IndexKey};
use super::location::IndexLocation;
use crate::decode::baseline::Index;
use crate::decode::options::IndexStorage;
use crate::error::{Error, Result};
use crate::pipeline::runtime::{Kept, Run, Stage, lock};

/// What an index in memory costs besides its own bytes: its `Arc`, and its place in the map.
const ENTRY_OVERHEAD: usize = 96;
/// A smaller JPEG is indexed in about the time that storing its index takes, so it stays out of the
/// cache folder.
const LEAST_CACHED_FILE_BYTES: usize = 4 << 10;

pub(in crate::decode) struct Indexes {
    /// The indexes that are in no folder. None is evicted: every epoch asks for every sample once,
    /// so no choice does better than keeping the first that fit.
    in_memory: DashMap<ContentHash, Index>,
    pub bytes_in_memory: Kept,
    location: Option<IndexLocation>,
    /// If this is false, an index goes to the folder only when its file comes a second time.
    stores_at_first_sight: bool,
    stage: Stage,
    /// The first file that belongs in the folder opens it.
    folder: ArcSwapOption<IndexFolder>,
    opening: Mutex<()>,
    /// This spares every later file the warnings' lock.
    has_warned: AtomicBool,
}

impl Indexes {
    pub fn new(storage: &IndexStorage, stage: Stage) -> Self {
        Self {
            in_memory: DashMap::new(),
            bytes_in_memory: Kept::default(),
            location: IndexLocation::of(storage),
            stores_at_first_sight: *storage != IndexStorage::CacheFolderIfRepeated,
            stage,
            folder: ArcSwapOption::empty(),
            opening: Mutex::default(),
            has_warned: AtomicBool::new(false),
        }
    }

    /// Finds a file's index, whose length its headers have told.
    pub fn get(&self, run: &Run, key: IndexKey, index_bytes: usize) -> Option<Index> {
        let in_memory = self.in_memory.get(&key.hash).map(|index| index.clone());
        let Some(location) = self.location_for(key) else {
            return in_memory;
        };
        let Some(index) = in_memory else {
            return self.with_folder(location, |folder| folder.get(key.hash, index_bytes));
        };
        // It belongs in the folder: its file has come again, or the folder may have room by now.
        match self.write(location, key, &index) {
            Ok(()) => self.remove_from_memory(key),
            Err(cause) => self.warn(run, location, &cause),
        }
        Some(index)
    }

    /// Keeps a new index in the folder or, failing that, within half of the run's memory budget.
    /// Fails only if the user's `index_folder` cannot be a folder.
    pub fn put(&self, run: &Run, key: IndexKey, index: &Index) -> Result<()> {
        let mut write_error = None;
        if self.stores_at_first_sight
            && let Some(location) = self.location_for(key)
        {
            let Err(cause) = self.write(location, key, index) else {
                return Ok(());
            };
            check_is_a_folder(location, &cause)?;
            self.warn(run, location, &cause);
            write_error = Some(cause);
        }
        let is_kept = self.try_keep_in_memory(key, index, run.memory.limit / 2);
        if !is_kept {
            self.note_that_memory_is_full(run, write_error);
        }
        Ok(())
    }

    fn try_keep_in_memory(&self, key: IndexKey, index: &Index, most_bytes: usize) -> bool {
        let bytes = bytes_of(index);
        let grow = |kept: usize| {
            if kept + bytes <= most_bytes {
                Some(kept + bytes)
            } else {
                None
            }
        };
        let reserved = self.bytes_in_memory.fetch_update(Relaxed, Relaxed, grow);
        if reserved.is_err() {
            return false;
        }
        let replaced = self.in_memory.insert(key.hash, index.clone());
        // Another thread has indexed a copy of the file meanwhile.
        if replaced.is_some() {
            self.bytes_in_memory.fetch_sub(bytes, Relaxed);
        }
        true
    }

    fn remove_from_memory(&self, key: IndexKey) {
        if let Some((_, index)) = self.in_memory.remove(&key.hash) {
            self.bytes_in_memory.fetch_sub(bytes_of(&index), Relaxed);
        }
    }

    /// The folder that a file's index belongs in, if any.
    fn location_for(&self, key: IndexKey) -> Option<&IndexLocation> {
        let location = self.location.as_ref()?;
        if location.is_cache() && key.file_bytes < LEAST_CACHED_FILE_BYTES {
            return None;
        }
        Some(location)
    }

    fn with_folder<T>(&self, location: &IndexLocation, work: impl FnOnce(&IndexFolder) -> T) -> T {
        if let Some(folder) = &*self.folder.load() {
            return work(folder);
        }
        let opening = lock(&self.opening);
        // Another thread may have opened it while this one waited.
        let folder = self
            .folder
            .load_full()
            .unwrap_or_else(|| IndexFolder::shared(location));
        self.folder.store(Some(folder.clone()));
        drop(opening);
        work(&folder)
    }

    fn write(
        &self,
        location: &IndexLocation,
        key: IndexKey,
        index: &Index,
    ) -> Result<(), WriteError> {
        // A child of `fork` opens the folder for itself.
        if let Some(folder) = &*self.folder.load()
            && !folder.is_of_this_process()
        {
            self.folder.store(None);
        }
        self.with_folder(location, |folder| folder.put(key.hash, index))
    }

    fn warn(&self, run: &Run, location: &IndexLocation, cause: &io::Error) {
        // A cache folder that nobody chose is often read-only or full. That matters only once
        // memory is full too.
        if !location.is_chosen() || self.has_warned.load(Relaxed) {
            return;
        }
        let folder = location.path().display();
        let text = format!("decode: {folder}: {cause}; new JPEG indexes are kept in memory");
        run.warnings.raise(self.stage, "index folder", &text);
        self.has_warned.store(true, Relaxed);
    }

    /// Adds to the profiler's advice.
    fn note_that_memory_is_full(&self, run: &Run, write_error: Option<WriteError>) {
        let Some(profiler) = run.profiler() else {
            return;
        };
        let cure = match (&self.location, write_error) {
            (Some(IndexLocation::Given(_)), _) => {
                "make room in decode's index_folder, which could not be written".to_owned()
            }
            (Some(IndexLocation::Cache(cache, _)), Some(cause)) => format!(
                "give decode an index_folder, since the cache folder {} could not be written \
                 ({cause})",
                cache.path().display()
            ),
            _ => "give decode an index_folder".to_owned(),
        };
        let advice = format!(
            "The JPEG indexes do not all fit in memory, so some files are read whole in every \
             epoch: {cure}."
        );
        profiler.note("indexes", advice);
    }
}

fn bytes_of(index: &Index) -> usize {
    index.heap_bytes() + ENTRY_OVERHEAD
}

/// An `index_folder` that cannot be made is a mistake in the argument, unless the disk is full.
fn check_is_a_folder(location: &IndexLocation, cause: &io::Error) -> Result<()> {
    let IndexLocation::Given(path) = location else {
        return Ok(());
    };
    // A folder that is deleted while it is in use is made again later.
    let is_deleted = matches!(
        cause.kind(),
        ErrorKind::NotFound | ErrorKind::StaleNetworkFileHandle
    );
    if is_full(cause) || is_deleted || path.is_dir() {
        return Ok(());
    }
    Err(Error::io(path, format!("cannot use it as the index_folder: {cause}")).ending_pass())
}
