//! Locks on files, with which processes take turns. The system frees them if their holder dies.

use std::fs::{self, File, TryLockError};
use std::io::{self, ErrorKind};
use std::path::{Path, PathBuf};
use std::time::{Duration, Instant, SystemTime};

use crate::disk::{private_file, private_folder};

/// A holder that shows no sign of life for this long may have been suspended, as by Ctrl-Z.
const PATIENCE: Duration = Duration::from_secs(60);
const RENEW_EVERY: Duration = Duration::from_secs(5);
const FIRST_PAUSE: Duration = Duration::from_micros(50);
const LONGEST_PAUSE: Duration = Duration::from_millis(10);

/// A file that this thread has locked, until it is dropped.
pub(super) struct LockedFile(pub File);

impl LockedFile {
    /// Opens or creates a file, and locks it. It gives up if the holder has not touched the file
    /// for a long time, or when `is_stopped`.
    pub fn wait_for(path: &Path, is_stopped: &dyn Fn() -> bool) -> io::Result<Self> {
        let file = in_made_folder(path, || private_file().read(true).write(true).open(path))?;
        let mut touched = None;
        let mut deadline = Instant::now() + PATIENCE;
        let mut pause = FIRST_PAUSE;
        // Where the file system has no locks, everyone goes ahead.
        while let Err(TryLockError::WouldBlock) = file.try_lock() {
            let modified = Some(file.metadata()?.modified()?);
            if modified != touched {
                touched = modified;
                deadline = Instant::now() + PATIENCE;
            }
            if is_stopped() || Instant::now() > deadline {
                let reason = "another process keeps it locked";
                return Err(io::Error::new(ErrorKind::TimedOut, reason));
            }
            std::thread::sleep(pause);
            pause = LONGEST_PAUSE.min(2 * pause);
        }
        Ok(Self(file))
    }
}

impl Drop for LockedFile {
    fn drop(&mut self) {
        // Closing is not enough, since a child of `fork` may have the file open too.
        let _ = self.0.unlock();
    }
}

/// Tells others that a copy is being made, so that they wait for it.
pub(crate) struct Claim {
    path: PathBuf,
    /// Without the lock, the copy may be made twice, which does no harm.
    lock: Option<LockedFile>,
    renewed: Instant,
}

impl Claim {
    pub(super) fn wait_for(path: PathBuf, is_stopped: &dyn Fn() -> bool) -> Self {
        let lock = LockedFile::wait_for(&path, is_stopped).ok();
        Self {
            path,
            lock,
            renewed: Instant::now(),
        }
    }

    /// Shows those who wait that the work goes on.
    pub fn renew(&mut self) {
        if let Some(LockedFile(file)) = &self.lock
            && self.renewed.elapsed() > RENEW_EVERY
        {
            self.renewed = Instant::now();
            let _ = file.set_modified(SystemTime::now());
        }
    }
}

impl Drop for Claim {
    fn drop(&mut self) {
        if self.lock.is_some() {
            let _ = fs::remove_file(&self.path);
        }
    }
}

/// Creates something at `path`, and its folder first if that is missing. The user may delete the
/// cache at any time.
pub(super) fn in_made_folder<T>(
    path: &Path,
    mut create: impl FnMut() -> io::Result<T>,
) -> io::Result<T> {
    match (create(), path.parent()) {
        (Err(cause), Some(folder)) if cause.kind() == ErrorKind::NotFound => {
            private_folder(folder)?;
            create()
        }
        (outcome, _) => outcome,
    }
}
