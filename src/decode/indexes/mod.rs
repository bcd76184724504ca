//! Where the indexes of JPEGs are kept, by the content of their files.

mod folder;
mod records;
mod table;

use std::path::PathBuf;
use std::sync::OnceLock;
use std::sync::atomic::Ordering::Relaxed;

use dashmap::DashMap;

use self::folder::IndexFolder;
use super::baseline::Index;
use crate::error::Result;
use crate::runtime::{Kept, Run, Stage};

/// What an entry in memory costs besides the index's own heap: its `Arc` and its place in the table.
const ENTRY_OVERHEAD: usize = 96;

/// The XXH3-128 of a whole file.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub(super) struct ContentHash(u128);

/// It never evicts: every epoch asks for every sample once, so no choice does better than keeping
/// the first that fit.
pub(super) struct Indexes {
    in_memory: DashMap<ContentHash, Index>,
    pub bytes_in_memory: Kept,
    path: Option<PathBuf>,
    stage: Stage,
    /// Opened by the first file. `None` if there is none, or it can hold no files.
    folder: OnceLock<Option<IndexFolder>>,
}

impl ContentHash {
    pub fn of(file: &[u8]) -> Self {
        Self(xxhash_rust::xxh3::xxh3_128(file))
    }
}

impl Indexes {
    pub fn new(path: Option<PathBuf>, stage: Stage) -> Self {
        Self {
            in_memory: DashMap::new(),
            bytes_in_memory: Kept::default(),
            path,
            stage,
            folder: OnceLock::new(),
        }
    }

    fn folder(&self, run: &Run) -> Result<Option<&IndexFolder>> {
        if let Some(folder) = self.folder.get() {
            return Ok(folder.as_ref());
        }
        let opened =
            self.path.as_deref().map_or(Ok(None), |path| IndexFolder::open(run, self.stage, path))?;
        Ok(self.folder.get_or_init(|| opened).as_ref())
    }

    pub fn get(&self, run: &Run, hash: ContentHash, index_bytes: usize) -> Result<Option<Index>> {
        if let Some(index) = self.in_memory.get(&hash) {
            return Ok(Some(index.clone()));
        }
        Ok(self.folder(run)?.and_then(|folder| folder.get(hash, index_bytes)))
    }

    /// Keeps it in the folder or, failing that, within half of the run's memory budget.
    pub fn put(&self, run: &Run, hash: ContentHash, index: &Index) -> Result<()> {
        if self.folder(run)?.is_some_and(|folder| folder.put(run, hash, index)) {
            return Ok(());
        }
        let (bytes, limit) = (index.heap_bytes() + ENTRY_OVERHEAD, run.memory.limit / 2);
        let grown = |kept: usize| Some(kept + bytes).filter(|&sum| sum <= limit);
        if self.bytes_in_memory.fetch_update(Relaxed, Relaxed, grown).is_err() {
            self.say_that_memory_is_full(run);
        } else if self.in_memory.insert(hash, index.clone()).is_some() {
            self.bytes_in_memory.fetch_sub(bytes, Relaxed);
        }
        Ok(())
    }

    fn say_that_memory_is_full(&self, run: &Run) {
        let Some(profiler) = run.profiler() else { return };
        let cure = match self.path {
            None => "give decode an index_folder",
            Some(_) => "make room in decode's index_folder, which could not be written",
        };
        let problem =
            "The JPEG indexes do not all fit in memory, so some files are read whole in every epoch";
        profiler.note("indexes", format!("{problem}: {cure}."));
    }
}
