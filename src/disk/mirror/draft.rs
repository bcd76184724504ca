//! A copy while it is being written.

use std::fs::{self, File};
use std::io::{self, ErrorKind, Seek, Write};
use std::path::Path;
use std::time::Duration;

use tempfile::NamedTempFile;

use super::claim::in_made_folder;
use super::{DRAFTS, Mirror, MirrorKey};
use crate::disk::largest_file;

/// A draft that outgrows its room takes this fraction more at a time.
const GROWTH_DIVISOR: u64 = 16;
/// Smaller drafts are written at once, and the margin of free space covers them.
const LEAST_ALLOCATED_BYTES: u64 = 1 << 20;
/// A younger draft may not have been locked yet.
const LEAST_ABANDONED_AGE: Duration = Duration::from_secs(5);

/// It is deleted when it is dropped, unless it was finished.
pub(crate) struct Draft<'a> {
    mirror: &'a Mirror,
    file: NamedTempFile,
    written: u64,
    /// The bytes for which room was made. A large file is this long, so that a count finds them.
    reserved: u64,
}

impl<'a> Draft<'a> {
    pub(super) fn begin(mirror: &'a Mirror, bytes: u64) -> io::Result<Self> {
        let folder = mirror.folder.join(DRAFTS);
        let file = in_made_folder(&folder.join("draft"), || NamedTempFile::new_in(&folder))?;
        // The lock shows that the writer lives. Where there are no locks, no draft is deleted.
        let _ = file.as_file().try_lock();
        let mut draft = Self {
            mirror,
            file,
            written: 0,
            reserved: 0,
        };
        draft.reserve(bytes)?;
        Ok(draft)
    }

    /// Returns how many bytes have been written.
    pub fn len(&self) -> u64 {
        self.written
    }

    fn reserve(&mut self, len: u64) -> io::Result<()> {
        // A write past that limit would kill the process.
        if largest_file().is_some_and(|most| len > most) {
            let reason = "`ulimit -f` allows only smaller files";
            return Err(io::Error::new(ErrorKind::FileTooLarge, reason));
        }
        let file = self.file.as_file();
        let grow = || {
            if len < LEAST_ALLOCATED_BYTES {
                return Ok(());
            }
            // A length alone takes no blocks, so other writers would count on the same free space.
            // Not every file system can do this, and a full disk shows in the writes anyway.
            let _ = fs4::FileExt::allocate(file, len);
            file.set_len(len)
        };
        self.mirror.room.take(len - self.reserved, grow)?;
        self.reserved = len;
        Ok(())
    }

    fn cut_to_length(&mut self) -> io::Result<()> {
        if self.written < self.reserved {
            self.file.as_file().set_len(self.written)?;
        }
        Ok(())
    }

    /// Opens what has been written, from its start. It lasts for as long as the draft does.
    pub fn contents(&mut self) -> io::Result<File> {
        self.cut_to_length()?;
        self.file.rewind()?;
        self.file.as_file().try_clone()
    }

    /// Gives the copy its name, in place of any other of that key.
    pub fn finish(mut self, key: MirrorKey) -> io::Result<()> {
        self.cut_to_length()?;
        // On Windows, a lock would keep readers out.
        let _ = self.file.as_file().unlock();
        let path = key.path_in(&self.mirror.folder);
        in_made_folder(&path, || fs::rename(self.file.path(), &path))?;
        self.file.disable_cleanup(true);
        Ok(())
    }
}

impl Write for Draft<'_> {
    fn write(&mut self, bytes: &[u8]) -> io::Result<usize> {
        let end = self.written + bytes.len() as u64;
        if end > self.reserved {
            self.reserve(end + end / GROWTH_DIVISOR)?;
        }
        let count = self.file.write(bytes)?;
        self.written += count as u64;
        Ok(count)
    }

    fn flush(&mut self) -> io::Result<()> {
        self.file.flush()
    }
}

/// Deletes the drafts and claims of processes that were killed. Returns the bytes of the others.
pub(super) fn delete_abandoned(folder: &Path) -> u64 {
    let mut bytes = 0;
    for entry in fs::read_dir(folder).into_iter().flatten().flatten() {
        let Ok(metadata) = entry.metadata() else {
            continue;
        };
        let age = metadata.modified().map(|time| time.elapsed());
        let is_old = matches!(age, Ok(Ok(age)) if age > LEAST_ABANDONED_AGE);
        if is_old && is_unlocked(&entry.path()) && fs::remove_file(entry.path()).is_ok() {
            continue;
        }
        bytes += metadata.len();
    }
    bytes
}

fn is_unlocked(path: &Path) -> bool {
    // On NFS, only a file that is open for writing can be locked.
    let file = File::options().write(true).open(path);
    file.is_ok_and(|file| file.try_lock().is_ok())
}
