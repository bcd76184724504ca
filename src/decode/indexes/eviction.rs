//! Keeps the indexes in the cache folder within their bound, by deleting the files that were used
//! longest ago.
//!
//! A file's modification time is when it was last written or found useful.

use std::fs;
use std::io::{self, ErrorKind};
use std::path::{Path, PathBuf};
use std::time::{Duration, SystemTime};

use walkdir::WalkDir;

use crate::disk;

/// A file that was used more recently stays. Every epoch asks for every index once, so for a data
/// set that does not fit, deleting what it wrote would gain nothing and keep the disk busy.
const IN_USE: Duration = Duration::from_secs(10 * 60);
/// An older file goes even if there is room, such as one of a host that no longer exists.
const FORGOTTEN: Duration = Duration::from_secs(30 * 24 * 60 * 60);
/// The files of every version of the format share the bound.
const FILE_PREFIX: &str = "jpeg-v";

#[derive(Clone, Copy)]
pub(super) struct CacheBounds {
    /// The most that all hosts' files take together.
    pub total_bytes: u64,
    /// A file of records that is this large gets a successor.
    pub generation_bytes: u64,
    /// What a process may write before it measures the room again.
    pub step_bytes: u64,
    /// How much more the disk under a folder can spare.
    pub spare_on_disk: fn(&Path) -> io::Result<i64>,
}

impl CacheBounds {
    /// ImageNet's indexes take about 4 GB.
    pub const DEFAULT: Self = Self {
        total_bytes: 16 << 30,
        generation_bytes: 1 << 30,
        step_bytes: 32 << 20,
        spare_on_disk: disk::spare_bytes,
    };

    /// How much room is made at once. It is for a host's usual ranks, each of which may write a
    /// step before it sees the others'.
    fn headroom(self) -> u64 {
        8 * self.step_bytes
    }
}

struct CachedFile {
    path: PathBuf,
    bytes: u64,
    unused_for: Duration,
}

/// Deletes files in `root`'s subfolders until a step of writing fits both the bound and the disk.
/// Fails if that would take files that are in use.
pub(super) fn make_room(root: &Path, bounds: CacheBounds) -> io::Result<()> {
    let spare_on_disk = (bounds.spare_on_disk)(root)?;
    let mut files = stored_in(root);
    // The oldest come first. A table is used whenever its records are, and its name puts it after
    // them if the times are equal.
    files.sort_by(|a, b| {
        b.unused_for
            .cmp(&a.unused_for)
            .then_with(|| a.path.cmp(&b.path))
    });
    let stored_bytes: u64 = files.iter().map(|file| file.bytes).sum();
    let below_bound = bounds.total_bytes as i64 - stored_bytes as i64;
    // This is negative for as long as something has to go.
    let mut room = below_bound.min(spare_on_disk) - bounds.headroom() as i64;
    for file in files {
        let spared_for = if room < 0 { IN_USE } else { FORGOTTEN };
        if file.unused_for < spared_for {
            break;
        }
        if delete(&file.path).is_ok() {
            room += file.bytes as i64;
        }
    }
    if room >= 0 {
        return Ok(());
    }
    let reason = if below_bound <= spare_on_disk {
        format!(
            "its {} GiB for indexes are in use",
            bounds.total_bytes >> 30
        )
    } else {
        "its disk is nine tenths full".to_owned()
    };
    Err(io::Error::new(ErrorKind::StorageFull, reason))
}

/// Lists every host's files. Those that vanish meanwhile are left out.
fn stored_in(root: &Path) -> Vec<CachedFile> {
    let now = SystemTime::now();
    let mut files = Vec::new();
    for entry in WalkDir::new(root)
        .min_depth(2)
        .max_depth(2)
        .into_iter()
        .flatten()
    {
        if !entry.file_name().to_string_lossy().starts_with(FILE_PREFIX) {
            continue;
        }
        let Ok(found) = entry.metadata() else {
            continue;
        };
        // A wrong clock must not make a file immortal, so a time in the future counts by its
        // distance too.
        let modified = found.modified().unwrap_or(now);
        let unused_for = now
            .duration_since(modified)
            .unwrap_or_else(|ahead| ahead.duration());
        files.push(CachedFile {
            path: entry.into_path(),
            bytes: found.len(),
            unused_for,
        });
    }
    files
}

/// Succeeds if the file is gone, whoever deleted it.
fn delete(path: &Path) -> io::Result<()> {
    let outcome = fs::remove_file(path);
    // A host's folder goes with its last file. While it has others, this fails.
    if let Some(folder) = path.parent() {
        let _ = fs::remove_dir(folder);
    }
    match outcome {
        Err(cause) if cause.kind() == ErrorKind::NotFound => Ok(()),
        outcome => outcome,
    }
}
