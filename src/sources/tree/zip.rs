//! A zip archive, read in place.

use std::fs::File;
use std::io::Read;
use std::path::{Path, PathBuf};
use std::sync::Mutex;

use encoding_rs::Encoding;
use zip::ZipArchive;
use zip::result::ZipError;

use super::zip_bytes::ArchiveBytes;
use crate::error::{Error, Result};
use crate::pipeline::runtime::lock;
use crate::sources::files::{version_if_there, version_of};
use crate::sources::listing::text_of;

const USUAL_ENCODINGS: &str = "the usual ones are cp437, cp866, cp932, gbk, cp949 and big5";

/// As in a folder, a member is read as it is then: an archive that has been replaced is opened again.
pub(super) struct Zip {
    path: PathBuf,
    /// What members' numbers refer to.
    listed: Opened,
    replacement: Mutex<Option<Opened>>,
}

/// The code page of names that are not UTF-8. A zip does not say which it is.
#[derive(Clone, Copy)]
pub(in crate::sources) enum NameEncoding {
    /// Code page 437, as the format prescribes, except for a backslash that may be half of a character.
    Unknown,
    Cp437,
    Other(&'static Encoding),
}

impl NameEncoding {
    pub fn named(name: &str) -> Result<Self> {
        let encoding = match &*name.to_lowercase() {
            "cp437" => return Ok(Self::Cp437),
            "cp932" => Some(encoding_rs::SHIFT_JIS),
            "cp936" => Some(encoding_rs::GBK),
            "cp949" => Some(encoding_rs::EUC_KR),
            "cp950" => Some(encoding_rs::BIG5),
            label => Encoding::for_label(label.as_bytes()),
        };
        let unknown = || Error::invalid(format!("name_encoding cannot be {name:?}: {USUAL_ENCODINGS}"));
        encoding.map(Self::Other).ok_or_else(unknown)
    }
}

/// In Japanese and Chinese code pages, a character's second byte may be that of a backslash.
fn may_have_backslash_in_character(name: &[u8]) -> bool {
    name.array_windows().any(|&[first, second]| first > 0x80 && second == b'\\')
}

fn unclear_name(name: &[u8]) -> Error {
    Error::data(format!(
        "the name {} is not UTF-8, so give its code page as name_encoding: {USUAL_ENCODINGS}",
        text_of(name)
    ))
}

#[derive(Clone)]
struct Opened {
    archive: ZipArchive<ArchiveBytes>,
    version: u64,
}

impl Opened {
    fn at(path: &Path) -> Result<Self> {
        let failed = |cause| Error::io(path, cause);
        let file = File::open(path).map_err(failed)?;
        let version = version_of(&file.metadata().map_err(failed)?);
        let archive = ZipArchive::new(ArchiveBytes::of(file).map_err(failed)?).map_err(|cause| {
            let reason = match cause {
                ZipError::InvalidArchive(_) => {
                    "it is no folder, tar archive or whole zip archive: if it is a \
                                                download, it may be unfinished"
                        .to_owned()
                }
                cause => format!("it cannot be read as a zip archive, so unpack it: {cause}"),
            };
            Error::data(reason).with_file(path)
        })?;
        Ok(Self { archive, version })
    }
}

impl Zip {
    pub fn open(path: &Path) -> Result<Self> {
        let absolute = std::path::absolute(path).map_err(|cause| Error::io(path, cause))?;
        Ok(Self { path: absolute, listed: Opened::at(path)?, replacement: Mutex::default() })
    }

    /// That of the file that is there now or, if there is none, of the last that was read, which is still open.
    pub fn version(&self) -> u64 {
        version_if_there(&self.path)
            .unwrap_or_else(|| lock(&self.replacement).as_ref().unwrap_or(&self.listed).version)
    }

    /// The archive as it is now, and the number there of a member that was listed.
    fn find(&self, number: usize) -> Result<(ZipArchive<ArchiveBytes>, usize)> {
        let version = self.version();
        if version == self.listed.version {
            return Ok((self.listed.archive.clone(), number));
        }
        let mut replacement = lock(&self.replacement);
        let archive = match &*replacement {
            Some(opened) if opened.version == version => &opened.archive,
            _ => &replacement.insert(Opened::at(&self.path).map_err(Error::ending_pass)?).archive,
        };
        let found = archive.index_for_name_raw(
            self.listed.archive.metadata().entry(number).map_err(Error::data)?.name_raw(),
        );
        let gone = || Error::io(&self.path, "the archive has been replaced, and no longer has this file");
        Ok((archive.clone(), found.ok_or_else(gone)?))
    }

    /// With `/` between the parts, though some Windows tools write their own separator.
    pub fn names(&self, encoding: NameEncoding) -> Result<Vec<String>> {
        let archive = &self.listed.archive;
        let has_slashes = archive.file_names_raw().any(|name| name.contains(&b'/'));
        let mut names = Vec::new();
        for (raw, standard) in archive.file_names_raw().zip(archive.file_names()) {
            // UTF-8 if it can be, and else code page 437.
            let standard = standard.map_err(Error::data)?;
            let is_utf8 = standard.as_bytes() == raw;
            let name = match encoding {
                NameEncoding::Unknown if !is_utf8 && may_have_backslash_in_character(raw) => {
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

    pub fn with_member<T>(
        &self,
        number: usize,
        read: impl FnOnce(&mut dyn Read, u64) -> Result<T>,
    ) -> Result<T> {
        let (mut archive, number) = self.find(number)?;
        let unreadable =
            |cause: String| Error::data(format!("it cannot be read in place ({cause}): unpack the archive"));
        let mut member = archive.by_index(number).map_err(|cause| unreadable(cause.to_string()))?;
        if !zip::SUPPORTED_COMPRESSION_METHODS.contains(&member.compression()) {
            return Err(unreadable(format!("its compression is {}", member.compression())));
        }
        let len = member.size();
        read(&mut member, len)
    }
}
