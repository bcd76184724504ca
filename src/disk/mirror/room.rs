//! Keeps the copies within their bound and out of the disk's last tenth, by deleting those that
//! were used longest ago.
//!
//! There may be millions of copies, so their total is kept in a file, to which each writer adds
//! before it writes. Nothing is subtracted when a draft is dropped or a user deletes a copy. The
//! total can thus be too high, and the copies are counted anew before any is deleted.

use std::fs::{self, File};
use std::io::{self, ErrorKind, Read, Seek, Write};
use std::path::{Path, PathBuf};
use std::sync::Mutex;
use std::sync::atomic::{AtomicU64, Ordering::Relaxed};
use std::time::{Duration, Instant, SystemTime};

use indicatif::HumanBytes;
use walkdir::WalkDir;

use super::claim::LockedFile;
use super::{BOUND_VARIABLE, DRAFTS, MirrorKey, draft};
use crate::disk::spare_bytes;

const TOTAL_FILE: &str = "size";
/// The default bound is half of the disk, up to this.
const MOST_BYTES_UNASKED: u64 = 1 << 40;
/// This much more of the disk is left free, for writes that have their room and have not yet begun.
const DISK_MARGIN_BYTES: i64 = 256 << 20;
/// Deleting frees this fraction of the mirror more than it must, so that counting is rare.
const SLACK_DIVISOR: u64 = 20;
/// A file counts as at least this much, since ext4 has an inode for every 16 KiB.
const LEAST_FILE_BYTES: u64 = 16 << 10;
const BLOCK_BYTES: u64 = 4096;
/// Room for small copies is taken for many at a time, so that they need not queue for the total.
const MOST_CREDIT_BYTES: u64 = 4 << 20;
/// Counting forgets the room that writers still hold, so this many credits are left unused.
const CREDITS_SPARED: u64 = 32;
/// While it counts or deletes, the holder of the lock shows a sign of life after this many files.
const FILES_BETWEEN_SIGNS: usize = 4096;
/// After the mirror has proved to have no room at all, it is not counted again for this long.
const REST: Duration = Duration::from_secs(30);

#[derive(Clone, Copy)]
pub(super) struct MirrorBounds {
    pub most_bytes: u64,
    /// How much more the disk under a folder can spare.
    pub spare_on_disk: fn(&Path) -> io::Result<i64>,
}

impl MirrorBounds {
    pub fn new(folder: &Path, chosen_bytes: Option<u64>) -> io::Result<Self> {
        let usual_bytes = MOST_BYTES_UNASKED.min(fs4::total_space(folder)? / 2);
        Ok(Self {
            most_bytes: chosen_bytes.unwrap_or(usual_bytes),
            spare_on_disk: |folder| Ok(spare_bytes(folder)? - DISK_MARGIN_BYTES),
        })
    }
}

pub(super) struct Room {
    folder: PathBuf,
    bounds: MirrorBounds,
    /// Bytes that are in the total already, and that no draft has used yet.
    credit: AtomicU64,
    last_refusal: Mutex<Option<Refusal>>,
}

#[derive(Clone, Copy)]
struct Refusal {
    time: Instant,
    bytes: u64,
    capacity: u64,
}

/// The fields are in the order in which copies are deleted.
#[derive(PartialEq, Eq, PartialOrd, Ord)]
struct StoredCopy {
    used: SystemTime,
    key: MirrorKey,
    bytes: u64,
}

impl Room {
    pub fn new(folder: &Path, bounds: MirrorBounds) -> Self {
        Self {
            folder: folder.to_owned(),
            bounds,
            credit: AtomicU64::new(0),
            last_refusal: Mutex::new(None),
        }
    }

    pub fn check_fits(&self, bytes: u64) -> io::Result<u64> {
        let LockedFile(total_file) = &self.lock()?;
        let stored = match read_total(total_file) {
            Some(total) => total,
            None => self.count(total_file).1,
        };
        let capacity = self.capacity(stored)?;
        let left = capacity.checked_sub(bytes);
        left.ok_or_else(|| self.no_room(bytes, capacity))
    }

    /// Makes room for more bytes, and calls `grow`, with which a draft may take it on disk.
    pub fn take(&self, bytes: u64, grow: impl FnOnce() -> io::Result<()>) -> io::Result<()> {
        let bytes = on_disk(bytes);
        let spend = |credit: u64| credit.checked_sub(bytes);
        if self.credit.fetch_update(Relaxed, Relaxed, spend).is_ok() {
            return grow();
        }
        let taken = bytes.max(self.credit_bytes());
        self.check_not_resting(taken)?;
        let LockedFile(total_file) = &self.lock()?;
        // Another thread may have got credit meanwhile.
        if self.credit.fetch_update(Relaxed, Relaxed, spend).is_ok() {
            return grow();
        }
        let stored = match read_total(total_file) {
            Some(total) if total.saturating_add(taken) <= self.ceiling(total)? => total,
            _ => self.make_room(taken, total_file)?,
        };
        write_total(total_file, stored + taken)?;
        self.credit.fetch_add(taken - bytes, Relaxed);
        grow()
    }

    fn credit_bytes(&self) -> u64 {
        MOST_CREDIT_BYTES.min(self.bounds.most_bytes / (100 * CREDITS_SPARED))
    }

    fn usable_bytes(&self) -> u64 {
        self.bounds.most_bytes - CREDITS_SPARED * self.credit_bytes()
    }

    fn lock(&self) -> io::Result<LockedFile> {
        LockedFile::wait_for(&self.folder.join(TOTAL_FILE), &|| false)
    }

    /// Returns the most bytes that the mirror may have, given how many it has.
    fn ceiling(&self, stored: u64) -> io::Result<u64> {
        let spare = (self.bounds.spare_on_disk)(&self.folder)?;
        let on_this_disk = stored.saturating_add_signed(spare);
        Ok(on_this_disk.min(self.usable_bytes()))
    }

    /// Returns how many of the most recently used bytes are safe from being deleted.
    fn capacity(&self, stored: u64) -> io::Result<u64> {
        let ceiling = self.ceiling(stored)?;
        Ok(ceiling - ceiling / SLACK_DIVISOR)
    }

    /// Counts the copies, and deletes the oldest until `bytes` more fit. Returns the new total.
    fn make_room(&self, bytes: u64, total_file: &File) -> io::Result<u64> {
        let (mut copies, mut stored) = self.count(total_file);
        let capacity = self.capacity(stored)?;
        let in_drafts = stored - copies.iter().map(|copy| copy.bytes).sum::<u64>();
        let needed = in_drafts.saturating_add(bytes);
        // Nothing is deleted for a copy that would not fit even then.
        if needed <= capacity {
            copies.sort_unstable();
            for (number, copy) in copies.into_iter().enumerate() {
                show_life(total_file, number);
                if stored + bytes <= capacity {
                    break;
                }
                if fs::remove_file(copy.key.path_in(&self.folder)).is_ok() {
                    stored -= copy.bytes;
                }
            }
        }
        if stored.saturating_add(bytes) <= capacity {
            return Ok(stored);
        }
        // The lock is only tried, since a child of `fork` could find it held for ever.
        if let Ok(mut last_refusal) = self.last_refusal.try_lock() {
            *last_refusal = Some(Refusal {
                time: Instant::now(),
                bytes,
                capacity,
            });
        }
        Err(self.no_room(needed, capacity))
    }

    fn check_not_resting(&self, bytes: u64) -> io::Result<()> {
        let last_refusal = self.last_refusal.try_lock().ok().and_then(|last| *last);
        match last_refusal {
            Some(refusal) if bytes >= refusal.bytes && refusal.time.elapsed() < REST => {
                Err(self.no_room(bytes, refusal.capacity))
            }
            _ => Ok(()),
        }
    }

    /// Returns the copies, and the bytes that they and the drafts take.
    fn count(&self, total_file: &File) -> (Vec<StoredCopy>, u64) {
        let mut total = draft::delete_abandoned(&self.folder.join(DRAFTS));
        let mut copies = Vec::new();
        let walk = WalkDir::new(&self.folder).max_depth(2).into_iter();
        for entry in walk
            .filter_entry(|entry| entry.file_name() != DRAFTS)
            .flatten()
        {
            let key = entry.file_name().to_str().and_then(MirrorKey::of_file_name);
            if entry.depth() == 2
                && let Some(key) = key
                && let Ok(metadata) = entry.metadata()
                && let Ok(used) = metadata.modified()
            {
                let bytes = on_disk(metadata.len());
                total += bytes;
                show_life(total_file, copies.len());
                copies.push(StoredCopy { used, key, bytes });
            }
        }
        (copies, total)
    }

    fn no_room(&self, bytes: u64, capacity: u64) -> io::Error {
        let most_bytes = self.usable_bytes();
        let cure = if capacity == most_bytes - most_bytes / SLACK_DIVISOR {
            format!("raise {BOUND_VARIABLE}")
        } else {
            "it leaves a tenth of its disk free, so set FEEDLINE_CACHE_DIR to a larger one".into()
        };
        let reason = format!(
            "{} are needed, and the mirror in {} has room for {}: {cure}",
            HumanBytes(bytes),
            self.folder.display(),
            HumanBytes(capacity)
        );
        io::Error::new(ErrorKind::StorageFull, reason)
    }
}

fn on_disk(bytes: u64) -> u64 {
    let blocks = bytes.max(LEAST_FILE_BYTES).div_ceil(BLOCK_BYTES);
    blocks.saturating_mul(BLOCK_BYTES)
}

/// Those who wait for the lock give up unless its file is touched.
fn show_life(total_file: &File, files_done: usize) {
    if files_done.is_multiple_of(FILES_BETWEEN_SIGNS) {
        let _ = total_file.set_modified(SystemTime::now());
    }
}

fn read_total(mut file: &File) -> Option<u64> {
    let mut bytes = [0; 8];
    file.read_exact(&mut bytes).ok()?;
    Some(u64::from_le_bytes(bytes))
}

fn write_total(mut file: &File, total: u64) -> io::Result<()> {
    file.rewind()?;
    file.write_all(&total.to_le_bytes())
}
