//! Reads a zip or a plain tar in place. Its kind is told from its content.

mod tar;
mod tar_members;
mod zip;
mod zip_bytes;

use std::fs::File;
use std::io::Read;
use std::path::Path;

use self::tar::TarFile;
use self::tar_members::is_tar_header;
pub use self::zip::NameEncoding;
use self::zip::ZipFile;
use crate::error::{Error, Result};
use crate::sources::files::{ByteLimit, read_exactly, read_up_to};
use crate::sources::tar_format::BLOCK_BYTES;

/// A kind of archive whose members cannot be read in any order.
struct SolidFormat {
    signature: &'static [u8],
    name: &'static str,
    /// The command that unpacks it.
    command: &'static str,
}

const SOLID_FORMATS: [SolidFormat; 6] = [
    SolidFormat {
        signature: b"\x1f\x8b",
        name: "gzip",
        command: "tar -xf",
    },
    SolidFormat {
        signature: b"BZh",
        name: "bzip2",
        command: "tar -xf",
    },
    SolidFormat {
        signature: b"\xfd7zXZ\0",
        name: "xz",
        command: "tar -xf",
    },
    SolidFormat {
        signature: b"\x28\xb5\x2f\xfd",
        name: "Zstandard",
        command: "tar --zstd -xf",
    },
    SolidFormat {
        signature: b"7z\xbc\xaf\x27\x1c",
        name: "7-Zip",
        command: "7z x",
    },
    SolidFormat {
        signature: b"Rar!\x1a\x07",
        name: "RAR",
        command: "unrar x",
    },
];

pub(super) enum Archive {
    Zip(ZipFile),
    Tar(TarFile),
}

impl Archive {
    /// Opens an archive, and returns it with each member's name, by its number. A folder's name
    /// ends with `/`. The names are apart so that they can be freed once the listing is made.
    pub fn open(path: &Path, encoding: NameEncoding) -> Result<(Self, Vec<String>)> {
        Self::open_by_content(path, encoding).map_err(|error| error.with_file(path))
    }

    fn open_by_content(path: &Path, encoding: NameEncoding) -> Result<(Self, Vec<String>)> {
        let file = File::open(path)?;
        let start = read_up_to(&file, BLOCK_BYTES)?;
        if is_tar_header(&start) {
            let (tar, names) = TarFile::open(file)?;
            return Ok((Self::Tar(tar), names));
        }
        let solid = SOLID_FORMATS
            .iter()
            .find(|format| start.starts_with(format.signature));
        if let Some(SolidFormat { name, command, .. }) = solid {
            return Err(Error::data(format!(
                "it is compressed with {name}, so its files cannot be read in any order: \
                 unpack it with `{command} \"{}\"`, and open the folder",
                path.display()
            )));
        }
        // A zip is known by its end, and may begin with anything.
        let zip = ZipFile::open(path)?;
        let names = zip.names(encoding)?;
        Ok((Self::Zip(zip), names))
    }

    /// Calls `read` with a member's bytes and its length.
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

    /// Reads a whole member.
    pub fn read(&self, number: usize, limit: ByteLimit) -> Result<Vec<u8>> {
        self.with_member(number, |member, len| {
            let bytes = read_exactly(&mut *member, len, limit)?;
            // The zip crate compares the checksum only when a read reaches the member's end.
            let extra_bytes = member.read(&mut [0]).map_err(Error::data)?;
            if extra_bytes > 0 {
                return Err(Error::data(
                    "it is longer than the archive's directory says",
                ));
            }
            Ok(bytes)
        })
    }

    /// Returns a number that changes when what is read from the archive does.
    pub fn version(&self) -> u64 {
        match self {
            Self::Zip(zip) => zip.version(),
            Self::Tar(tar) => tar.version(),
        }
    }

    pub fn is_broken_link(&self, number: usize) -> bool {
        match self {
            Self::Zip(_) => false,
            Self::Tar(tar) => tar.is_broken_link(number),
        }
    }
}
