//! WebDataset: a tar file in which neighbouring files with one stem are a record.

use std::io::Read;
use std::ops::Range;
use std::sync::{Arc, OnceLock};

use super::Fields;
use super::reader::Reader;
use super::record::{Body, Found, NextRecord, at_offset};
use super::values::Values;
use crate::error::{Error, Result};
use crate::sources::listing::is_litter;
use crate::sources::tar_format::{BLOCK_BYTES, MOST_HEADER_BYTES, MOST_PADDING_BYTES, is_padding};

pub(super) const KEY_FIELD: &str = "__key__";
/// The cure for a tar that is no WebDataset.
pub(super) const NOT_FOR_LOOSE_IMAGES: &str =
    "open the tar with ImageFolder if its folders are the classes, or as the folder of a Manifest";
const MOST_FILES_A_RECORD: usize = 4096;

/// The path of a shard's first image that is part of no record, since it has no extension.
#[derive(Clone, Default)]
pub(super) struct LeftOut(Arc<OnceLock<String>>);

impl LeftOut {
    pub fn path(&self) -> Option<&String> {
        self.0.get()
    }
}

struct Member {
    key: String,
    field: String,
    range: Range<u64>,
    /// `None` for a link, whose data is elsewhere.
    data: Option<Vec<u8>>,
}

impl Member {
    fn len(&self) -> u64 {
        self.data.as_ref().map_or(0, |data| data.len() as u64)
    }
}

struct Members {
    reader: Reader,
    /// The bytes of the empty blocks since the last entry.
    zeros: u64,
    left_out: LeftOut,
}

pub(super) fn records(reader: Reader, left_out: LeftOut) -> NextRecord {
    let mut members = Members { zeros: 0, reader, left_out };
    let mut ahead = None;
    Box::new(move || {
        let Some(first) = ahead.take().map_or_else(|| members.next(), |member| Ok(Some(member)))? else {
            return Ok(None);
        };
        let (start, mut bytes, mut group) = (first.range.start, first.len(), vec![first]);
        while let Some(member) = members.next()? {
            if member.key != group[0].key {
                ahead = Some(member);
                break;
            }
            bytes += member.len();
            members.reader.limit.check(bytes).map_err(|error| at_offset(error, start))?;
            if group.len() == MOST_FILES_A_RECORD {
                let reason = format!(
                    "more than {MOST_FILES_A_RECORD} files have the stem {}, up to the first dot, and would be one \
                     record: {NOT_FOR_LOOSE_IMAGES}",
                    member.key
                );
                return Err(at_offset(Error::data(reason), start));
            }
            group.push(member);
        }
        Ok(Some(Found { range: Some(start..group[group.len() - 1].range.end), body: fields_of(group) }))
    })
}

fn fields_of(group: Vec<Member>) -> Result<Body> {
    let mut fields = Fields::default();
    fields.insert(KEY_FIELD, Values::string(group[0].key.clone().into()));
    for Member { key, field, data, .. } in group {
        if fields.has(&field) {
            return Err(Error::data(format!("{key}.{field} is in the archive twice")));
        }
        let data = data.ok_or_else(|| {
            Error::data(format!("{key}.{field} is a link: pack with tar --dereference --hard-dereference"))
        })?;
        fields.insert(&field, Values::string(data));
    }
    Ok(Body::Fields { fields, nulls: Vec::new() })
}

impl Members {
    fn next(&mut self) -> Result<Option<Member>> {
        loop {
            let start = self.reader.position;
            let placed =
                |error: Error| if error.record().is_some() { error } else { at_offset(error, start) };
            match self.next_entry(start).map_err(placed)? {
                Some(member) => return Ok(Some(member)),
                // Reading on past the zeros finds concatenated archives, and checks gzip's checksum.
                None if self.reader.position > start => {}
                None if self.zeros > 0 || self.reader.is_excerpt => {
                    return check_zeros(self.zeros, start).map(|()| None);
                }
                None => {
                    return Err(at_offset(
                        Error::data("the file is truncated: the tar archive has no end marker"),
                        start,
                    ));
                }
            }
        }
    }

    /// `None` for the end, a block of zeros, or an entry that is no part of a record.
    fn next_entry(&mut self, start: u64) -> Result<Option<Member>> {
        // An archive for each entry, because its iterator borrows it and so cannot be kept.
        let mut archive = tar::Archive::new((&mut self.reader).take(MOST_HEADER_BYTES));
        let entry = archive.entries()?.next().transpose();
        if !matches!(entry, Ok(None)) {
            check_zeros(self.zeros, start)?;
        }
        let Some(entry) = entry.map_err(not_tar)? else {
            self.zeros += self.reader.position - start;
            // A sparse file may have terabytes more.
            if self.zeros > MOST_PADDING_BYTES {
                check_zeros(self.zeros, self.reader.position)?;
            }
            return Ok(None);
        };
        self.zeros = 0;
        let kind = entry.header().entry_type();
        if kind.is_gnu_sparse() {
            return Err(Error::data("it is a sparse file: pack without tar --sparse"));
        }
        let (path, len) = (String::from_utf8_lossy(&entry.path_bytes()).into_owned(), entry.size());
        let (is_file, is_link) =
            (kind.is_file() || kind.is_contiguous(), kind.is_symlink() || kind.is_hard_link());
        let path = path.trim_start_matches("./");
        let padding = (BLOCK_BYTES - len % BLOCK_BYTES) % BLOCK_BYTES;

        let Some((key, extension)) = key_and_extension(path).filter(|_| is_file || is_link) else {
            let start = self.reader.start_of_payload(len)?;
            self.reader.framing(padding)?;
            if is_file && !is_hidden(path) && is_image(&start) {
                self.left_out.0.get_or_init(|| path.to_owned());
            }
            return Ok(None);
        };
        let data = self.reader.payload(len)?;
        self.reader.framing(padding)?;
        Ok(Some(Member {
            key: key.to_owned(),
            field: extension.to_lowercase(),
            range: start..self.reader.position,
            data: is_file.then(|| data.unwrap_or_default()),
        }))
    }
}

fn check_zeros(zeros: u64, end: u64) -> Result<()> {
    if is_padding(zeros, end) {
        return Ok(());
    }
    let reason = "the tar archive is unfinished, and has zeros in place of files: copy it again";
    Err(at_offset(Error::data(reason), end - zeros))
}

fn is_hidden(path: &str) -> bool {
    path.split('/').any(|part| part != ".." && is_litter(part.as_ref()))
}

/// A path's parts before and after the first dot of its file's name.
fn key_and_extension(path: &str) -> Option<(&str, &str)> {
    let (_, extension) = path.rsplit('/').next()?.split_once('.').filter(|_| !is_hidden(path))?;
    Some((&path[..path.len() - extension.len() - 1], extension))
}

fn is_image(start: &[u8]) -> bool {
    let is_heif = matches!(start.get(4..12), Some(b"ftypheic" | b"ftypheix" | b"ftypmif1"));
    is_heif || image::guess_format(start).is_ok()
}

fn not_tar(cause: std::io::Error) -> Error {
    // The tar crate reports a bad header as `Other`, and quotes its bytes. They may be a page that repeats a secret.
    match cause.kind() {
        std::io::ErrorKind::Other | std::io::ErrorKind::UnexpectedEof => {
            Error::data("it is not a tar archive, or is damaged or truncated here")
        }
        _ => cause.into(),
    }
}
