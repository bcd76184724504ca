//! WebDataset: a tar file in which neighbouring files with one stem are a record.

use std::io::Read;
use std::ops::Range;
use std::sync::{Arc, OnceLock};

use super::Fields;
use super::reader::Reader;
use super::record::{Body, Found, NextRecord, at_offset};
use super::values::Values;
use crate::error::{Error, Result};
use crate::sources::listing::{has_image_extension, is_litter};

pub(super) const KEY_FIELD: &str = "__key__";
/// The cure for a tar that is no WebDataset.
pub(super) const NOT_FOR_LOOSE_IMAGES: &str =
    "open the tar with ImageFolder if its folders are the classes, or as the folder of a Manifest";
const BLOCK_BYTES: u64 = 512;
/// With its long name and attributes, which the tar crate reads whole, at whatever length they claim.
const MOST_HEADER_BYTES: u64 = 1 << 20;
const MOST_FILES_A_RECORD: usize = 4096;

/// The path of a shard's first image that is part of no record.
#[derive(Clone, Default)]
pub(super) struct LeftOut(Arc<OnceLock<String>>);

impl LeftOut {
    pub fn warning(&self) -> Option<String> {
        let path = self.0.get()?;
        let cause =
            if is_hidden(path) { "it is hidden, or in a hidden folder" } else { "its name has no extension" };
        Some(format!(
            "the image {path} is left out, with any like it, since {cause}: rename such files, or pack without them"
        ))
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
    /// Whether the last block read was one of the zeros that end an archive.
    is_at_end_marker: bool,
    left_out: LeftOut,
}

pub(super) fn records(reader: Reader, left_out: LeftOut) -> NextRecord {
    let mut members = Members { is_at_end_marker: false, reader, left_out };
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
            match self.next_entry(start).map_err(|error| at_offset(error, start))? {
                Some(member) => return Ok(Some(member)),
                // Reading on past the zeros finds concatenated archives, and checks gzip's checksum.
                None if self.reader.position > start => {}
                None if self.is_at_end_marker || self.reader.is_excerpt => return Ok(None),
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
        let Some(entry) = archive.entries()?.next().transpose().map_err(not_tar)? else {
            self.is_at_end_marker |= self.reader.position > start;
            return Ok(None);
        };
        self.is_at_end_marker = false;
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
            // By its bytes, since macOS keeps a file's attributes under a hidden name with the same extension.
            if (is_file && is_image(&start)) || (is_link && has_image_extension(path.as_ref())) {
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
    // The tar crate reports a bad header as `Other`, and quotes its bytes at any length.
    match cause.kind() {
        std::io::ErrorKind::Other | std::io::ErrorKind::UnexpectedEof => Error::data(format!(
            "it is not a tar archive, or is damaged or truncated here: {:.120}",
            cause.to_string().escape_debug().to_string()
        )),
        _ => cause.into(),
    }
}
