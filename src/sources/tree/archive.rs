//! Tells an archive's kind from its content.

use std::fs::File;
use std::io::Read;
use std::path::Path;

use super::tar::{Tar, is_header};
use super::zip::{NameEncoding, Zip};
use crate::error::{Error, Result};
use crate::sources::files::{ByteLimit, read_exactly};
use crate::sources::tar_format::BLOCK_BYTES;

/// Each kind's signature, its name, and the command that unpacks it.
const NEED_UNPACKING: [(&[u8], &str, &str); 6] = [
    (b"\x1f\x8b", "gzip", "tar -xf"),
    (b"BZh", "bzip2", "tar -xf"),
    (b"\xfd7zXZ\0", "xz", "tar -xf"),
    (b"\x28\xb5\x2f\xfd", "Zstandard", "tar --zstd -xf"),
    (b"7z\xbc\xaf\x27\x1c", "7-Zip", "7z x"),
    (b"Rar!\x1a\x07", "RAR", "unrar x"),
];

pub(super) enum Archive {
    Zip(Zip),
    Tar(Tar),
}

impl Archive {
    /// Also gives each member's name, by its number. A folder's ends with `/`.
    pub fn open(path: &Path, encoding: NameEncoding) -> Result<(Self, Vec<String>)> {
        let open = || {
            let (file, mut start) = (File::open(path)?, Vec::new());
            (&file).take(BLOCK_BYTES).read_to_end(&mut start)?;
            if is_header(&start) {
                return Tar::open(file).map(|(tar, names)| (Self::Tar(tar), names));
            }
            if let Some((_, kind, command)) = NEED_UNPACKING.iter().find(|kind| start.starts_with(kind.0)) {
                return Err(Error::data(format!(
                    "it is compressed with {kind}, so its files cannot be read in any order: unpack it with \
                     `{command} \"{}\"`, and open the folder",
                    path.display()
                )));
            }
            let zip = Zip::open(path)?;
            zip.names(encoding).map(|names| (Self::Zip(zip), names))
        };
        open().map_err(|error| error.with_file(path))
    }

    /// Calls `read` with a member's bytes and their number.
    pub fn with_member<T>(
        &self,
        number: usize,
        read: impl FnOnce(&mut dyn Read, u64) -> Result<T>,
    ) -> Result<T> {
        match self {
            Self::Zip(zip) => zip.with_member(number, read),
            Self::Tar(tar) => tar.with_member(number, read),
        }
    }

    pub fn read(&self, number: usize, limit: ByteLimit) -> Result<Vec<u8>> {
        self.with_member(number, |member, len| {
            let bytes = read_exactly(&mut *member, len, limit)?;
            // A zip's checksum is compared at the end of the member.
            if member.read(&mut [0]).map_err(Error::data)? > 0 {
                return Err(Error::data("it is longer than the archive's directory says"));
            }
            Ok(bytes)
        })
    }

    pub fn version(&self) -> u64 {
        match self {
            Self::Zip(zip) => zip.version(),
            Self::Tar(tar) => tar.version(),
        }
    }

    pub fn is_loose_link(&self, number: usize) -> bool {
        match self {
            Self::Zip(_) => false,
            Self::Tar(tar) => tar.is_loose_link(number),
        }
    }
}
