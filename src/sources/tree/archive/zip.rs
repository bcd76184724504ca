//! A zip archive, read in place.

use std::fmt::Display;
use std::fs::File;
use std::io::Read;
use std::path::{Path, PathBuf};
use std::sync::Mutex;

use encoding_rs::Encoding;
use zip::ZipArchive;
use zip::result::ZipError;

use super::zip_bytes::ZipBytes;
use crate::error::{Error, Result};
use crate::pipeline::runtime::lock;
use crate::sources::files::{version_if_there, version_of};
use crate::sources::names::text_of;

const USUAL_ENCODINGS: &str = "the usual ones are cp437, cp866, cp932, gbk, cp949 and big5";

/// The code page of names that are not UTF-8. A zip does not say which it is.
#[derive(Clone, Copy)]
pub enum NameEncoding {
    /// The user has not said. Names are read in code page 437, as the format prescribes, but a
    /// backslash that may be half of a character is no separator.
    Unknown,
    Cp437,
    Other(&'static Encoding),
}

impl NameEncoding {
    pub fn named(name: &str) -> Result<Self> {
        // encoding_rs knows the web's names, and not all of Python's.
        let encoding = match &*name.to_lowercase() {
            "cp437" => return Ok(Self::Cp437),
            "cp932" => Some(encoding_rs::SHIFT_JIS),
            "cp936" => Some(encoding_rs::GBK),
            "cp949" => Some(encoding_rs::EUC_KR),
            "cp950" => Some(encoding_rs::BIG5),
            label => Encoding::for_label(label.as_bytes()),
        };
        match encoding {
            Some(encoding) => Ok(Self::Other(encoding)),
            None => Err(Error::invalid(format!(
                "name_encoding cannot be {name:?}: {USUAL_ENCODINGS}"
            ))),
        }
    }
}

/// An open zip. As in a folder, a member is read as it is at that moment, so an archive that has
/// been replaced is opened again.
pub struct ZipFile {
    path: PathBuf,
    /// The archive as it was listed. Members' numbers refer to this.
    listed: ZipVersion,
    /// The latest archive that was found in its place.
    replacement: Mutex<Option<ZipVersion>>,
}

struct ZipVersion {
    /// Each read takes a clone, which shares the directory and the open file.
    archive: ZipArchive<ZipBytes>,
    version: u64,
}

impl ZipVersion {
    fn open(path: &Path) -> Result<Self> {
        let failed = |cause| Error::io(path, cause);
        let file = File::open(path).map_err(failed)?;
        let version = version_of(&file.metadata().map_err(failed)?);
        let bytes = ZipBytes::new(file).map_err(failed)?;
        let archive = ZipArchive::new(bytes).map_err(|cause| not_a_zip(cause).with_file(path))?;
        Ok(Self { archive, version })
    }
}

impl ZipFile {
    pub fn open(path: &Path) -> Result<Self> {
        let absolute = std::path::absolute(path).map_err(|cause| Error::io(path, cause))?;
        Ok(Self {
            path: absolute,
            listed: ZipVersion::open(path)?,
            replacement: Mutex::default(),
        })
    }

    /// Returns the version of the file on disk. If that was deleted, the last one that was read is
    /// still open, and counts.
    pub fn version(&self) -> u64 {
        if let Some(version) = version_if_there(&self.path) {
            return version;
        }
        lock(&self.replacement)
            .as_ref()
            .unwrap_or(&self.listed)
            .version
    }

    /// Returns each member's name, with `/` between its parts. Some Windows tools write `\`.
    pub fn names(&self, encoding: NameEncoding) -> Result<Vec<String>> {
        let archive = &self.listed.archive;
        let has_slashes = archive.file_names_raw().any(|name| name.contains(&b'/'));
        let mut names = Vec::new();
        for (raw, standard) in archive.file_names_raw().zip(archive.file_names()) {
            // The crate reads a name as UTF-8 if it can, and otherwise in code page 437.
            let standard = standard.map_err(Error::data)?;
            let is_utf8 = standard.as_bytes() == raw;
            let name = match encoding {
                NameEncoding::Unknown if !is_utf8 && may_have_backslash_in_character(raw) => {
                    // A tool that separates with `/` never does so with `\`. Without one, only
                    // the code page can tell.
                    if !has_slashes {
                        return Err(unclear_name(raw));
                    }
                    standard.into_owned()
                }
                NameEncoding::Other(encoding) if !is_utf8 => {
                    let text = encoding.decode_without_bom_handling_and_without_replacement(raw);
                    text.ok_or_else(|| unclear_name(raw))?.replace('\\', "/")
                }
                _ => standard.replace('\\', "/"),
            };
            names.push(name.trim_start_matches("./").to_owned());
        }
        Ok(names)
    }

    /// Calls `read` with a member's bytes and its length.
    pub fn with_member<T>(
        &self,
        number: usize,
        read: impl FnOnce(&mut dyn Read, u64) -> Result<T>,
    ) -> Result<T> {
        let (mut archive, number) = self.find(number)?;
        let mut member = archive.by_index(number).map_err(unreadable)?;
        let compression = member.compression();
        if !zip::SUPPORTED_COMPRESSION_METHODS.contains(&compression) {
            return Err(unreadable(format!("its compression is {compression}")));
        }
        let len = member.size();
        read(&mut member, len)
    }

    /// Returns the archive as it is at this moment, and the number that a listed member has there.
    fn find(&self, number: usize) -> Result<(ZipArchive<ZipBytes>, usize)> {
        let version = self.version();
        if version == self.listed.version {
            return Ok((self.listed.archive.clone(), number));
        }
        let mut replacement = lock(&self.replacement);
        let current = match &*replacement {
            Some(opened) if opened.version == version => opened,
            _ => replacement.insert(ZipVersion::open(&self.path).map_err(Error::ending_pass)?),
        };
        let directory = self.listed.archive.metadata();
        let listed = directory.entry(number).map_err(Error::data)?;
        let Some(number) = current.archive.index_for_name_raw(listed.name_raw()) else {
            let reason = "the archive has been replaced, and no longer has this file";
            return Err(Error::io(&self.path, reason));
        };
        Ok((current.archive.clone(), number))
    }
}

/// In Japanese and Chinese code pages, a character's second byte may be that of a backslash.
fn may_have_backslash_in_character(name: &[u8]) -> bool {
    name.array_windows()
        .any(|&[first, second]| first > 0x80 && second == b'\\')
}

fn unclear_name(name: &[u8]) -> Error {
    Error::data(format!(
        "the name {} is not UTF-8, so give its code page as name_encoding: {USUAL_ENCODINGS}",
        text_of(name)
    ))
}

fn not_a_zip(cause: ZipError) -> Error {
    match cause {
        ZipError::InvalidArchive(_) => Error::data(
            "it is no folder, tar archive or whole zip archive: \
             if it is a download, it may be unfinished",
        ),
        cause => Error::data(format!(
            "it cannot be read as a zip archive, so unpack it: {cause}"
        )),
    }
}

fn unreadable(cause: impl Display) -> Error {
    Error::data(format!(
        "it cannot be read in place ({cause}): unpack the archive"
    ))
}
