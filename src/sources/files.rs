//! Reads files on disk within a limit, and tells when they have changed.

use std::fs::{self, File, Metadata};
use std::hash::{BuildHasher, BuildHasherDefault, DefaultHasher};
use std::io::Read;
use std::path::Path;
use std::time::UNIX_EPOCH;

use crate::error::secrets::is_url;
use crate::error::{Error, Result};
use crate::pipeline::random::mix;

/// A stated length may be a lie, so more than this is allocated only as it arrives.
pub(super) const MOST_RESERVED_BYTES: u64 = 64 << 20;

/// The most bytes that a file, an archive's member or a record may have once it is decompressed.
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
            let reason = format!("it has {len} bytes, and the limit is {most}: see byte_limit");
            return Err(Error::data(reason));
        }
        Ok(())
    }
}

/// Refuses a URL that has been taken for a path.
pub(super) fn check_is_no_url(path: &Path) -> Result<()> {
    let text = path.to_string_lossy();
    if text.contains("://") {
        return Err(Error::invalid(
            "reading a URL needs feedline's `remote` feature",
        ));
    }
    if is_url(&text) && !path.exists() {
        let reason =
            "it is a URL that lacks a slash, as a path object leaves it: give the URL as a string";
        return Err(Error::invalid(reason).with_file(path));
    }
    Ok(())
}

/// Reads a whole file. An error names it.
pub(crate) fn read(path: &Path, limit: ByteLimit) -> Result<Vec<u8>> {
    let file = File::open(path).map_err(|cause| Error::io(path, cause))?;
    let metadata = file.metadata().map_err(|cause| Error::io(path, cause))?;
    read_exactly(&file, metadata.len(), limit).map_err(|error| error.with_file(path))
}

/// Reads the next `len` bytes. It is an error if there are fewer, or if `len` is past the limit.
pub(super) fn read_exactly(reader: impl Read, len: u64, limit: ByteLimit) -> Result<Vec<u8>> {
    limit.check(len)?;
    let mut bytes = Vec::with_capacity(len.min(MOST_RESERVED_BYTES) as usize);
    let got = reader.take(len).read_to_end(&mut bytes)? as u64;
    if got < len {
        return Err(truncated(got, len));
    }
    Ok(bytes)
}

/// Reads the next `len` bytes, or all that are left if there are fewer. `len` must be small.
pub(super) fn read_up_to(reader: impl Read, len: u64) -> Result<Vec<u8>> {
    let mut bytes = Vec::with_capacity(len as usize);
    reader.take(len).read_to_end(&mut bytes)?;
    Ok(bytes)
}

pub(super) fn truncated(got: u64, wanted: u64) -> Error {
    Error::data(format!(
        "the file is truncated: it ends after {got} of the {wanted} bytes that should follow"
    ))
}

/// Returns a number that changes when the file does. It is 0 for a file that is not there.
pub(crate) fn version(path: &Path) -> u64 {
    version_if_there(path).unwrap_or(0)
}

pub(super) fn version_if_there(path: &Path) -> Option<u64> {
    let metadata = fs::metadata(path).ok()?;
    Some(version_of(&metadata))
}

/// Disk caches store this number, so it must stay the same from release to release.
pub(super) fn version_of(file: &Metadata) -> u64 {
    let modified = file
        .modified()
        .ok()
        .and_then(|time| time.duration_since(UNIX_EPOCH).ok());
    let modified = modified.map_or(0, |time| time.as_nanos() as u64);
    // Copying and unpacking can keep the modification time, but nothing can keep the change time.
    #[cfg(unix)]
    let changed = {
        use std::os::unix::fs::MetadataExt;
        mix([file.ctime() as u64, file.ctime_nsec() as u64])
    };
    #[cfg(not(unix))]
    let changed = 0;
    mix([file.len(), modified, changed])
}

/// Hashes an absolute path by its components, so that a `.` or a doubled slash changes nothing.
pub(crate) fn origin(path: &Path) -> u64 {
    BuildHasherDefault::<DefaultHasher>::new().hash_one(path)
}
