//! Image files on disk.

use std::fs::{self, File, Metadata};
use std::io::Read;
use std::path::Path;
use std::time::UNIX_EPOCH;

use crate::error::{Error, Result};
use crate::pipeline::random::mix;

/// A stated length may be a lie, so more than this is allocated only as it arrives.
const MOST_RESERVED_BYTES: u64 = 64 << 20;

/// The most bytes in a file, an archive's member or a record, as decompressed.
#[derive(Clone, Copy, Debug)]
pub(crate) struct ByteLimit(pub u64);

impl Default for ByteLimit {
    fn default() -> Self {
        Self(1 << 30)
    }
}

impl ByteLimit {
    pub fn check(self, len: u64) -> Result<()> {
        let Self(most) = self;
        if len > most {
            return Err(Error::data(format!("it has {len} bytes, and the limit is {most}: see byte_limit")));
        }
        Ok(())
    }
}

pub(crate) fn read(path: &Path, limit: ByteLimit) -> Result<Vec<u8>> {
    let read = || {
        let file = File::open(path)?;
        read_exactly(&file, file.metadata()?.len(), limit)
    };
    read().map_err(|error| error.with_file(path))
}

pub(super) fn read_exactly(reader: impl Read, len: u64, limit: ByteLimit) -> Result<Vec<u8>> {
    limit.check(len)?;
    let mut bytes = Vec::with_capacity(len.min(MOST_RESERVED_BYTES) as usize);
    let got = reader.take(len).read_to_end(&mut bytes)?;
    if got as u64 == len { Ok(bytes) } else { Err(truncated(got as u64, len)) }
}

pub(super) fn truncated(got: u64, wanted: u64) -> Error {
    Error::data(format!(
        "the file is truncated: it ends after {got} of the {wanted} bytes that should follow"
    ))
}

/// A number that changes when the file does.
pub(crate) fn version(path: &Path) -> u64 {
    version_if_there(path).unwrap_or(0)
}

pub(super) fn version_if_there(path: &Path) -> Option<u64> {
    fs::metadata(path).ok().map(|file| version_of(&file))
}

pub(super) fn version_of(file: &Metadata) -> u64 {
    let modified = file.modified().ok().and_then(|time| time.duration_since(UNIX_EPOCH).ok());
    // Copying and unpacking can keep the modification time; nothing can keep the change time.
    #[cfg(unix)]
    let changed = {
        use std::os::unix::fs::MetadataExt;
        mix([file.ctime() as u64, file.ctime_nsec() as u64])
    };
    #[cfg(not(unix))]
    let changed = 0;
    mix([file.len(), modified.map_or(0, |time| time.as_nanos() as u64), changed])
}

/// A hash of an absolute path's components, so that a `.` or a doubled slash changes nothing.
pub(crate) fn origin(path: &Path) -> u64 {
    std::hash::BuildHasher::hash_one(&std::hash::BuildHasherDefault::<std::hash::DefaultHasher>::new(), path)
}
