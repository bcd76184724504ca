//! Image files on disk.

use std::fs::{self, File, Metadata};
use std::io::Read;
use std::path::Path;
use std::time::UNIX_EPOCH;

use crate::error::{Error, Result};
use crate::random::mix;

/// A file or a record larger than this is refused without being read.
const MOST_BYTES: u64 = 2 << 30;
/// A stated length may be a lie, so more than this is allocated only as it arrives.
const MOST_RESERVED_BYTES: u64 = 64 << 20;

pub(super) fn read(path: &Path) -> Result<Vec<u8>> {
    let read = || {
        let file = File::open(path)?;
        read_exactly(&file, file.metadata()?.len())
    };
    read().map_err(|error| error.with_file(path))
}

pub(super) fn read_exactly(reader: impl Read, len: u64) -> Result<Vec<u8>> {
    check_len(len)?;
    let mut bytes = Vec::with_capacity(len.min(MOST_RESERVED_BYTES) as usize);
    let got = reader.take(len).read_to_end(&mut bytes)?;
    if got as u64 == len { Ok(bytes) } else { Err(truncated(got as u64, len)) }
}

pub(super) fn check_len(len: u64) -> Result<()> {
    if len > MOST_BYTES {
        return Err(Error::data(format!("it has {len} bytes, and a file or a record may have {MOST_BYTES}")));
    }
    Ok(())
}

pub(super) fn truncated(got: u64, wanted: u64) -> Error {
    Error::data(format!(
        "the file is truncated: it ends after {got} of the {wanted} bytes that should follow"
    ))
}

/// A number that changes when the file does.
pub(super) fn version(path: &Path) -> u64 {
    fs::metadata(path).map_or(0, |file| version_of(&file))
}

fn version_of(file: &Metadata) -> u64 {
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
