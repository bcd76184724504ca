//! A folder of indexes, which processes share with no lock.
//!
//! Other processes add and delete files, and so may the user. So the files are opened anew from
//! time to time. They are opened for reading at first, and for writing only when there is a new
//! index.

use std::io::{self, ErrorKind};
use std::sync::atomic::{AtomicBool, Ordering::Relaxed};
use std::sync::{Arc, Mutex, OnceLock, Weak};
use std::time::{Duration, Instant};

use arc_swap::ArcSwap;

use super::files::IndexFiles;
use super::key::ContentHash;
use super::location::IndexLocation;
use crate::decode::baseline::Index;
use crate::pipeline::runtime::lock;

/// This is far shorter than the time for which eviction spares a file that was used.
const REOPEN_AFTER: Duration = Duration::from_secs(60);

/// Why nothing can be written. Every thread that tries gets the same.
pub(super) type WriteError = Arc<io::Error>;

pub(super) struct IndexFolder {
    location: IndexLocation,
    /// The id of the process that made this.
    process: u32,
    /// Readers load this without a lock.
    current: ArcSwap<FolderSnapshot>,
    /// Whoever replaces `current` holds this.
    reopening: Mutex<()>,
    reopen_after: Duration,
    /// A quota shows only when a write fails. Measuring the room again would just fill it again.
    is_over_quota: AtomicBool,
}

/// The folder, as it was opened at one time.
struct FolderSnapshot {
    /// It is `None` if there are no files to read.
    files: Option<IndexFiles>,
    /// Once this is set, nothing is written until the folder is opened again.
    write_error: OnceLock<WriteError>,
    opened_at: Instant,
}

impl IndexFolder {
    /// Touches no file yet.
    pub fn new(location: IndexLocation) -> Self {
        Self {
            location,
            process: std::process::id(),
            current: ArcSwap::from_pointee(FolderSnapshot::new(None)),
            reopening: Mutex::default(),
            reopen_after: REOPEN_AFTER,
            is_over_quota: AtomicBool::new(false),
        }
    }

    #[cfg(test)]
    pub fn reopening_after(self, reopen_after: Duration) -> Self {
        Self {
            reopen_after,
            ..self
        }
    }

    /// Gives the process's one value for this location, freshly opened. Thousands of `decode`
    /// stages then need few file handles.
    pub fn shared(location: &IndexLocation) -> Arc<Self> {
        static ALL: Mutex<Vec<Weak<IndexFolder>>> = Mutex::new(Vec::new());

        let mut all = lock(&ALL);
        all.retain(|folder| folder.strong_count() > 0);
        let is_wanted = |folder: &Arc<Self>| {
            folder.is_of_this_process() && folder.location.is_same_as(location)
        };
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

    /// A child of `fork` must not write through its parent's value: it shares the parent's place in
    /// the files, and may have inherited held locks.
    pub fn is_of_this_process(&self) -> bool {
        self.process == std::process::id()
    }

    pub fn get(&self, hash: ContentHash, index_bytes: usize) -> Option<Index> {
        self.reopen_if_due();
        self.current.load().files.as_ref()?.get(hash, index_bytes)
    }

    pub fn put(&self, hash: ContentHash, index: &Index) -> Result<(), WriteError> {
        // Once every index waits in memory, nobody calls `get`, and a failure must still pass.
        self.reopen_if_due();
        loop {
            let snapshot = self.current.load();
            if let Some(cause) = snapshot.write_error.get() {
                return Err(cause.clone());
            }
            if let Some(files) = &snapshot.files {
                match files.try_put(hash, index) {
                    Ok(true) => return Ok(()),
                    Ok(false) => {}
                    Err(cause) => return Err(self.stop_writing(&snapshot, cause)),
                }
            }
            // The next turn finds a new allowance, or the reason why there is none.
            self.open_for_writing(&snapshot);
        }
    }

    /// Finds what has changed in the folder, and forgets why a write failed.
    pub fn reopen(&self) {
        let _reopening = lock(&self.reopening);
        self.open_for_reading();
    }

    fn reopen_if_due(&self) {
        let is_due = || self.current.load().opened_at.elapsed() >= self.reopen_after;
        if !is_due() {
            return;
        }
        // One thread reopens the files, and the others go on with the old ones.
        let Ok(_reopening) = self.reopening.try_lock() else {
            return;
        };
        if is_due() {
            self.open_for_reading();
        }
    }

    /// The caller holds `reopening`.
    fn open_for_reading(&self) {
        let files = self.location.open_for_reading().ok();
        self.current.store(Arc::new(FolderSnapshot::new(files)));
    }

    /// Replaces `spent`, or else gives it a write error. Does nothing if another thread has.
    fn open_for_writing(&self, spent: &Arc<FolderSnapshot>) {
        let _reopening = lock(&self.reopening);
        let is_replaced = !Arc::ptr_eq(&self.current.load(), spent);
        if is_replaced || spent.write_error.get().is_some() {
            return;
        }
        if self.is_over_quota.load(Relaxed) {
            spent.note_write_error(ErrorKind::QuotaExceeded.into());
            return;
        }
        match self.location.open_for_writing() {
            Ok(files) => self
                .current
                .store(Arc::new(FolderSnapshot::new(Some(files)))),
            Err(cause) => {
                spent.note_write_error(cause);
            }
        }
    }

    fn stop_writing(&self, snapshot: &FolderSnapshot, cause: io::Error) -> WriteError {
        if self.location.is_cache() && is_full(&cause) {
            let was_over_quota = self.is_over_quota.swap(true, Relaxed);
            if !was_over_quota && let Some(files) = &snapshot.files {
                // The user's checkpoints need the room more. It is free once the file is closed.
                files.delete_newest_records();
                self.reopen();
            }
        }
        snapshot.note_write_error(cause)
    }
}

impl FolderSnapshot {
    fn new(files: Option<IndexFiles>) -> Self {
        Self {
            files,
            write_error: OnceLock::new(),
            opened_at: Instant::now(),
        }
    }

    /// Keeps the first cause that any thread gives, and returns that.
    fn note_write_error(&self, cause: io::Error) -> WriteError {
        self.write_error.get_or_init(|| Arc::new(cause)).clone()
    }
}

pub(super) fn is_full(cause: &io::Error) -> bool {
    matches!(
        cause.kind(),
        ErrorKind::StorageFull | ErrorKind::QuotaExceeded
    )
}
