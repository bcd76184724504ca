//! Local copies of what is slow to fetch or to unpack, shared by a host's processes.
//!
//! A copy is one file, whose [`MirrorKey`] is a hash of its source and of that source's version. It
//! is written as a `draft`, which gets its name only when it is whole. So a copy never changes, and
//! any may be deleted at any time. `room` keeps them all within their bound. A `claim` only saves
//! work: no result depends on a lock.
//!
//! ```text
//! CACHE/mirror-UID/
//!     00/ to ff/    the copies, by the first byte of their keys
//!     drafts/       copies that are being written, and the claims on them
//!     size          how many bytes all of these take
//! ```

mod claim;
#[cfg(feature = "remote")]
mod downloads;
mod draft;
mod room;
#[cfg(all(test, feature = "remote"))]
mod tests;

use std::fs::File;
use std::io;
use std::path::{Path, PathBuf};
use std::sync::Arc;
use std::time::{Duration, SystemTime};

use xxhash_rust::xxh3::Xxh3Default;

pub(crate) use self::claim::Claim;
pub(crate) use self::draft::Draft;
use self::room::{MirrorBounds, Room};
use super::{CacheFolder, mark_as_used};
use crate::error::{Error, ErrorKind, Result};

const SUBFOLDER: &str = "mirror";
const DRAFTS: &str = "drafts";
const BOUND_VARIABLE: &str = "FEEDLINE_MIRROR_GIB";
/// A copy that is read again and again has its time of use written only this often.
const MARK_EVERY: Duration = Duration::from_secs(10);

/// The name of a copy. As it is a hash, it shows nothing of a URL.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) struct MirrorKey(u128);

impl MirrorKey {
    pub fn of(name: impl AsRef<[u8]>) -> Self {
        Self(0).and(name)
    }

    /// Returns the key of something within this, such as a version of a file, or a part of that.
    pub fn and(self, detail: impl AsRef<[u8]>) -> Self {
        let mut hash = Xxh3Default::new();
        hash.update(&self.0.to_le_bytes());
        hash.update(detail.as_ref());
        Self(hash.digest128())
    }

    fn file_name(self) -> String {
        format!("{:032x}", self.0)
    }

    fn of_file_name(name: &str) -> Option<Self> {
        u128::from_str_radix(name, 16).ok().map(Self)
    }

    fn path_in(self, folder: &Path) -> PathBuf {
        let name = self.file_name();
        folder.join(&name[..2]).join(name)
    }
}

pub(crate) struct Mirror {
    folder: PathBuf,
    room: Room,
}

impl Mirror {
    /// Opens the mirror in the user's cache folder. The error says why there is none.
    pub fn open() -> Result<Arc<Self>> {
        let unusable = |reason: String| Error::new(ErrorKind::Io, reason);
        let most_bytes = chosen_bound()?;
        if most_bytes == Some(0) {
            return Err(unusable(format!("{BOUND_VARIABLE} turns the mirror off")));
        }
        let cure = "set FEEDLINE_CACHE_DIR to a folder on a local disk";
        let Some(cache) = CacheFolder::find() else {
            return Err(unusable(format!("there is no cache folder: {cure}")));
        };
        let opened = cache
            .private_subfolder(SUBFOLDER)
            .and_then(|folder| Ok(Self::at(&folder, MirrorBounds::new(&folder, most_bytes)?)));
        opened.map_err(|cause| {
            let path = cache.path().display();
            unusable(format!("{path} cannot be used, since {cause}: {cure}"))
        })
    }

    fn at(folder: &Path, bounds: MirrorBounds) -> Arc<Self> {
        draft::delete_abandoned(&folder.join(DRAFTS));
        Arc::new(Self {
            folder: folder.to_owned(),
            room: Room::new(folder, bounds),
        })
    }

    /// Fails if copies of this many bytes cannot all be kept at once. Returns how many more could.
    pub fn check_fits(&self, bytes: u64) -> io::Result<u64> {
        self.room.check_fits(bytes)
    }

    /// Opens a copy, and notes that it is in use. Returns it with its length.
    pub fn find(&self, key: MirrorKey) -> Option<(File, u64)> {
        let path = key.path_in(&self.folder);
        let file = File::open(&path).ok()?;
        let metadata = file.metadata().ok()?;
        let age = SystemTime::now().duration_since(metadata.modified().ok()?);
        if !age.is_ok_and(|age| age < MARK_EVERY) {
            mark_as_used(&path);
        }
        Some((file, metadata.len()))
    }

    /// Waits until nobody else makes this copy, or until `is_stopped`. The copy may then be there.
    pub fn claim(&self, key: MirrorKey, is_stopped: &dyn Fn() -> bool) -> Claim {
        let path = self.folder.join(DRAFTS).join(key.file_name());
        Claim::wait_for(path, is_stopped)
    }

    /// Begins a copy that is expected to have this many bytes.
    pub fn draft(&self, bytes: u64) -> io::Result<Draft<'_>> {
        Draft::begin(self, bytes)
    }
}

pub(crate) fn checksum(bytes: &[u8]) -> [u8; 8] {
    xxhash_rust::xxh3::xxh3_64(bytes).to_le_bytes()
}

/// Returns the bound that the user has set, in bytes.
fn chosen_bound() -> Result<Option<u64>> {
    let Some(text) = std::env::var_os(BOUND_VARIABLE).filter(|text| !text.is_empty()) else {
        return Ok(None);
    };
    match text.to_string_lossy().trim().parse::<f64>() {
        Ok(gibibytes) if gibibytes >= 0.0 => Ok(Some((gibibytes * f64::from(1 << 30)) as u64)),
        _ => Err(Error::invalid(format!(
            "{BOUND_VARIABLE} is {text:?}, and must be a number, such as 500, or 0 for no mirror"
        ))),
    }
}
