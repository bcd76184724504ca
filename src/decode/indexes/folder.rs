//! Indexes in files that processes share with no lock. `docs/formats.md` has the format.
//!
//! Other processes add and delete files, and so may the user. So the files are opened anew from time to time.

use std::io::{self, ErrorKind};
use std::path::{Path, PathBuf};
use std::sync::atomic::{AtomicBool, Ordering::Relaxed};
use std::sync::{Arc, Mutex, OnceLock, Weak};
use std::time::{Duration, Instant};

use arc_swap::ArcSwap;

use super::eviction::{self, Limits};
use super::files::Files;
use super::{ContentHash, records, table};
use crate::decode::baseline::Index;
use crate::disk::{self, CacheFolder};
use crate::pipeline::runtime::lock;

const SUBFOLDER: &str = "indexes";
/// It is far shorter than the time for which eviction spares a file that was used.
const REOPEN_AFTER: Duration = Duration::from_secs(60);

/// Why nothing can be written. Every thread that tries gets the same.
pub(super) type WriteError = Arc<io::Error>;

#[derive(Clone)]
pub(super) enum Location {
    /// An `index_folder`. Nothing in it is ever deleted.
    Given(PathBuf),
    Cache(CacheFolder, Limits),
}

pub(super) struct IndexFolder {
    location: Location,
    process: u32,
    /// Readers load it without a lock.
    opened: ArcSwap<Opened>,
    reopening: Mutex<()>,
    /// A quota shows only when a write fails, so measuring the room again would just fill it again.
    is_over_quota: AtomicBool,
}

struct Opened {
    /// `None` if there are none to read.
    files: Option<Files>,
    write_error: OnceLock<WriteError>,
    time: Instant,
}

impl Location {
    pub fn path(&self) -> &Path {
        match self {
            Self::Given(path) => path,
            Self::Cache(cache, _) => cache.path(),
        }
    }

    fn is_same_as(&self, other: &Self) -> bool {
        std::mem::discriminant(self) == std::mem::discriminant(other) && self.path() == other.path()
    }

    fn open_for_reading(&self) -> io::Result<Files> {
        match self {
            Self::Given(path) => Files::for_reading(path, None),
            Self::Cache(cache, limits) => {
                let root = cache.private_subfolder(SUBFOLDER)?;
                Files::for_reading(&root.join(disk::name_of_writers(&root)), Some(*limits))
            }
        }
    }

    fn open_for_writing(&self) -> io::Result<Files> {
        match self {
            Self::Given(path) => Files::for_writing_without_bound(path),
            Self::Cache(cache, limits) => {
                if disk::largest_file().is_some_and(|bytes| bytes < table::MOST_BYTES) {
                    return Err(io::Error::other("`ulimit -f` allows only small files"));
                }
                let root = cache.private_subfolder(SUBFOLDER)?;
                eviction::make_room(&root, *limits)?;
                Files::for_writing(&root.join(disk::name_of_writers(&root)), *limits)
            }
        }
    }
}

impl IndexFolder {
    pub fn new(location: Location) -> Self {
        Self {
            location,
            process: std::process::id(),
            opened: ArcSwap::from_pointee(Opened::new(None)),
            reopening: Mutex::default(),
            is_over_quota: AtomicBool::new(false),
        }
    }

    /// The process's one for this location, freshly opened. Thousands of `decode` stages then need few handles.
    pub fn shared(location: &Location) -> Arc<Self> {
        static ALL: Mutex<Vec<Weak<IndexFolder>>> = Mutex::new(Vec::new());
        let mut all = lock(&ALL);
        all.retain(|folder| folder.strong_count() > 0);
        let is_wanted =
            |folder: &Arc<Self>| folder.is_of_this_process() && folder.location.is_same_as(location);
        let folder = match all.iter().filter_map(Weak::upgrade).find(is_wanted) {
            Some(folder) => folder,
            None => {
                let folder = Arc::new(Self::new(location.clone()));
                all.push(Arc::downgrade(&folder));
                folder
            }
        };
        drop(all);
        folder.reopen();
        folder
    }

    /// A child of `fork` must not write: it shares its parent's place in the files, and may have inherited held locks.
    pub fn is_of_this_process(&self) -> bool {
        self.process == std::process::id()
    }

    /// Finds what has changed in the folder, and forgets why a write failed.
    pub fn reopen(&self) {
        let _reopening = lock(&self.reopening);
        self.open_for_reading();
    }

    fn open_for_reading(&self) {
        self.opened.store(Arc::new(Opened::new(self.location.open_for_reading().ok())));
    }

    pub fn get(&self, hash: ContentHash, index_bytes: usize) -> Option<Index> {
        let opened = self.opened.load();
        let index = opened.files.as_ref().and_then(|files| files.get(hash, index_bytes));
        // One thread reopens the files, and the others go on with the old ones.
        if opened.time.elapsed() > REOPEN_AFTER
            && let Ok(_reopening) = self.reopening.try_lock()
            && self.is_current(&opened)
        {
            self.open_for_reading();
        }
        index
    }

    pub fn put(&self, hash: ContentHash, index: &Index) -> Result<(), WriteError> {
        let record = records::encode(hash, index);
        // Each turn that does not return has opened the files with a new allowance.
        loop {
            let opened = self.opened.load();
            if let Some(cause) = opened.write_error.get() {
                return Err(cause.clone());
            }
            match opened.files.as_ref().map(|files| files.try_put(hash, &record)) {
                Some(Ok(true)) => return Ok(()),
                Some(Err(cause)) => return Err(self.stop_writing(&opened, cause)),
                Some(Ok(false)) | None => self.open_for_writing(&opened),
            }
        }
    }

    /// Does nothing if another thread has replaced `spent`.
    fn open_for_writing(&self, spent: &Arc<Opened>) {
        let _reopening = lock(&self.reopening);
        if !self.is_current(spent) || spent.write_error.get().is_some() {
            return;
        }
        let files = match self.is_over_quota.load(Relaxed) {
            true => Err(ErrorKind::QuotaExceeded.into()),
            false => self.location.open_for_writing(),
        };
        match files {
            Ok(files) => self.opened.store(Arc::new(Opened::new(Some(files)))),
            Err(cause) => drop(spent.write_error.set(Arc::new(cause))),
        }
    }

    fn stop_writing(&self, opened: &Opened, cause: io::Error) -> WriteError {
        // The user's checkpoints need the room more.
        if let (Location::Cache(..), Some(files)) = (&self.location, &opened.files)
            && is_full(&cause)
            && !self.is_over_quota.swap(true, Relaxed)
        {
            files.delete_newest_records();
            self.reopen();
        }
        opened.write_error.get_or_init(|| Arc::new(cause)).clone()
    }

    fn is_current(&self, opened: &Arc<Opened>) -> bool {
        Arc::ptr_eq(&self.opened.load(), opened)
    }
}

impl Opened {
    fn new(files: Option<Files>) -> Self {
        Self { files, write_error: OnceLock::new(), time: Instant::now() }
    }
}

pub(super) fn is_full(cause: &io::Error) -> bool {
    matches!(cause.kind(), ErrorKind::StorageFull | ErrorKind::QuotaExceeded)
}
