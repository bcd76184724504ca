//! Finds the members of one tar archive from its headers.

use std::fs::File;
use std::io::{self, Read};
use std::ops::Range;

use crate::error::{Error, Result};
use crate::pipeline::runtime::read_at;
use crate::sources::names::text_of;
use crate::sources::tar_format::{BLOCK_BYTES, MOST_HEADER_BYTES, MOST_PADDING_BYTES, is_padding};

pub(super) struct TarMember {
    /// Its path in the archive. A folder's ends with `/`.
    pub name: String,
    pub body: TarBody,
}

#[derive(Clone)]
pub(super) enum TarBody {
    /// Its bytes are these of the file on disk.
    Bytes(Range<u64>),
    /// It is a link to the member of this name.
    Link(Box<str>),
    /// It is stored with holes, which are not read.
    Sparse,
}

/// Reads part of a file without moving its cursor, so that threads can share the file.
pub(super) struct FileRange<'a> {
    pub file: &'a File,
    /// What is left to read.
    pub range: Range<u64>,
}

impl Read for FileRange<'_> {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        let wanted = (self.range.end - self.range.start).min(buffer.len() as u64) as usize;
        if wanted == 0 {
            return Ok(0);
        }
        let count = read_at(self.file, &mut buffer[..wanted], self.range.start)?;
        self.range.start += count as u64;
        Ok(count)
    }
}

/// Whether a block is a tar's header. The oldest tars have no signature, so the checksum decides.
pub(super) fn is_tar_header(block: &[u8]) -> bool {
    if block.len() != BLOCK_BYTES as usize {
        return false;
    }
    let stored = tar::Header::from_byte_slice(block);
    let Ok(stored_sum) = stored.cksum() else {
        return false;
    };
    let mut summed = stored.clone();
    summed.set_cksum();
    summed.cksum().ok() == Some(stored_sum)
}

/// Lists the archive that takes up the range `whole` of the file. It reads only the headers, and
/// goes on past an end marker, since archives may have been joined.
pub(super) fn members_in(file: &File, whole: Range<u64>) -> Result<Vec<TarMember>> {
    let mut members = Vec::new();
    let mut at = whole.start;
    // How many zeros lie right before `at`.
    let mut zeros = 0;
    while at < whole.end && zeros <= MOST_PADDING_BYTES {
        // Each header gets a reader of its own, which bounds what the tar crate may read for it.
        let range = at..whole.end.min(at + MOST_HEADER_BYTES);
        let mut headers = tar::Archive::new(FileRange { file, range });
        let entry = headers
            .entries()?
            .next()
            .transpose()
            .map_err(|cause| bad_header(cause, at))?;
        let Some(mut entry) = entry else {
            at += BLOCK_BYTES;
            zeros += BLOCK_BYTES;
            continue;
        };
        // More zeros than padding explains are a hole, which is reported below.
        if !is_padding(zeros, at - whole.start) {
            break;
        }
        zeros = 0;

        let start = at + entry.raw_file_position();
        let stored_len = entry.header().entry_size()?;
        // The size of a sparse file counts its holes, which the archive does not store.
        let len = if entry.header().entry_type().is_gnu_sparse() {
            stored_len
        } else {
            entry.size()
        };
        if len > whole.end - start {
            return Err(damaged("truncated", whole.end));
        }
        members.extend(member_of(&mut entry, start..start + len));
        drop(entry);
        // A sparse file's map goes on in further blocks, so ask the reader where the data begins.
        let data_start = headers.into_inner().range.start;
        at = data_start + len.next_multiple_of(BLOCK_BYTES);
    }
    if zeros == 0 {
        return Err(damaged("truncated", whole.end));
    }
    if !is_padding(zeros, at - whole.start) {
        return Err(Error::data(format!(
            "the tar archive is unfinished at byte {}, where it has zeros in place of files: \
             copy it again",
            at - zeros
        )));
    }
    Ok(members)
}

fn bad_header(cause: io::Error, at: u64) -> Error {
    // The tar crate reports what it cannot parse as `Other`.
    match cause.kind() {
        io::ErrorKind::Other | io::ErrorKind::UnexpectedEof => damaged("damaged or truncated", at),
        _ => cause.into(),
    }
}

fn damaged(how: &str, at: u64) -> Error {
    Error::data(format!(
        "the tar archive is {how} at byte {at}: copy it again"
    ))
}

/// Returns `None` for an entry that is no file, folder or link, such as a device.
fn member_of(entry: &mut tar::Entry<impl Read>, data: Range<u64>) -> Option<TarMember> {
    let kind = entry.header().entry_type();
    let mut name = normalized(&text_of(&entry.path_bytes()));
    let mut is_sparse = kind.is_gnu_sparse();
    // In the PAX format a sparse file looks like any other, and has its true name in an attribute.
    if kind.is_file()
        && let Ok(Some(attributes)) = entry.pax_extensions()
    {
        for attribute in attributes.flatten() {
            is_sparse |= attribute.key_bytes().starts_with(b"GNU.sparse.");
            if attribute.key_bytes() == b"GNU.sparse.name" {
                name = normalized(&text_of(attribute.value_bytes()));
            }
        }
    }
    let link_target = || text_of(&entry.link_name_bytes().unwrap_or_default());
    let body = if kind.is_dir() || entry.path_bytes().ends_with(b"/") {
        name.push('/');
        TarBody::Bytes(data)
    } else if is_sparse {
        TarBody::Sparse
    } else if kind.is_hard_link() {
        let target = normalized(&link_target());
        // A file that tar is given twice is stored again as a link to itself.
        if target == name {
            return None;
        }
        TarBody::Link(target.into())
    } else if kind.is_symlink() {
        // A symbolic link's target is relative to its folder, and a hard link's to the archive.
        let target = normalized(&format!("{name}/../{}", link_target()));
        TarBody::Link(target.into())
    } else if kind.is_file() || kind.is_contiguous() {
        TarBody::Bytes(data)
    } else {
        return None;
    };
    Some(TarMember { name, body })
}

/// Resolves `.` and `..` in a path, and removes needless slashes.
fn normalized(path: &str) -> String {
    let mut parts = Vec::new();
    for part in path.split('/') {
        match part {
            "" | "." => {}
            ".." => {
                parts.pop();
            }
            _ => parts.push(part),
        }
    }
    parts.join("/")
}
