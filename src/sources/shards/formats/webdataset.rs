//! WebDataset: a tar file in which neighbouring files with one stem are a record.

use std::io::{self, Read};
use std::ops::Range;

use super::raw_record::{RawRecord, RecordBody, RecordReader, at_offset};
use super::reader::ShardReader;
use crate::error::{Error, Result};
use crate::sources::file_kinds::{FileSignature, SIGNATURE_BYTES, has_hidden_part, signature_of};
use crate::sources::shards::fields::{FieldValues, Fields, KEY_FIELD, NOT_FOR_LOOSE_IMAGES};
use crate::sources::tar_format::{BLOCK_BYTES, MOST_HEADER_BYTES, MOST_PADDING_BYTES, is_padding};

const MOST_FILES_A_RECORD: usize = 4096;

pub struct WebDatasetReader {
    bytes: ShardReader,
    /// The file that ended the last record, and begins the next.
    ahead: Option<RecordFile>,
    /// How many zeros have been read since the last entry.
    zeros: u64,
    stray_image: Option<String>,
}

/// A file of the tar that is part of a record.
struct RecordFile {
    /// Its path up to the first dot of its name.
    key: String,
    /// The rest, in lower case.
    field: String,
    /// Its bytes in the shard, with its header and padding.
    range: Range<u64>,
    /// `None` for a link, whose data is elsewhere.
    data: Option<Vec<u8>>,
}

impl RecordFile {
    fn data_len(&self) -> u64 {
        self.data.as_ref().map_or(0, |data| data.len() as u64)
    }
}

/// What one step through the tar has come upon.
enum TarStep {
    File(RecordFile),
    /// A block of zeros, or an entry that is no part of a record.
    Skipped,
    End,
}

impl RecordReader for WebDatasetReader {
    fn next_record(&mut self) -> Result<Option<RawRecord>> {
        let Some(first) = self.next_file()? else {
            return Ok(None);
        };
        let mut range = first.range.clone();
        let mut total_len = first.data_len();
        let mut files = vec![first];
        while let Some(file) = self.next_file()? {
            if file.key != files[0].key {
                self.ahead = Some(file);
                break;
            }
            total_len += file.data_len();
            self.bytes
                .limit
                .check(total_len)
                .map_err(|error| at_offset(error, range.start))?;
            if files.len() == MOST_FILES_A_RECORD {
                return Err(at_offset(too_many_files(&file.key), range.start));
            }
            range.end = file.range.end;
            files.push(file);
        }
        Ok(Some(RawRecord {
            range: Some(range),
            body: body_of(files),
        }))
    }

    fn stray_image(&self) -> Option<&str> {
        self.stray_image.as_deref()
    }
}

impl WebDatasetReader {
    pub fn new(bytes: ShardReader) -> Self {
        Self {
            bytes,
            ahead: None,
            zeros: 0,
            stray_image: None,
        }
    }

    fn next_file(&mut self) -> Result<Option<RecordFile>> {
        if let Some(file) = self.ahead.take() {
            return Ok(Some(file));
        }
        loop {
            let start = self.bytes.position;
            match self.step() {
                Ok(TarStep::File(file)) => return Ok(Some(file)),
                // Reading on past the zeros finds archives that were joined, and reaches gzip's
                // checksum.
                Ok(TarStep::Skipped) => {}
                Ok(TarStep::End) => return Ok(None),
                Err(error) if error.record().is_some() => return Err(error),
                Err(error) => return Err(at_offset(error, start)),
            }
        }
    }

    fn step(&mut self) -> Result<TarStep> {
        let start = self.bytes.position;
        // Each entry gets an archive of its own, since the crate's iterator borrows that, and so
        // cannot be kept.
        let mut archive = tar::Archive::new((&mut self.bytes).take(MOST_HEADER_BYTES));
        let Some(entry) = archive.entries()?.next() else {
            return self.step_without_entry(start);
        };
        // A hole explains a bad header after it, so it is reported first.
        check_zeros(self.zeros, start)?;
        self.zeros = 0;

        let entry = entry.map_err(not_tar)?;
        let kind = entry.header().entry_type();
        let len = entry.size();
        let path = String::from_utf8_lossy(&entry.path_bytes()).into_owned();
        self.read_entry(path.trim_start_matches("./"), kind, len, start)
    }

    /// Goes on after the crate has found no entry at `start`. It has read a block of zeros, or
    /// nothing at all.
    fn step_without_entry(&mut self, start: u64) -> Result<TarStep> {
        let end = self.bytes.position;
        if end > start {
            self.zeros += end - start;
            // A sparse file may have terabytes more, which are not worth reading.
            if self.zeros > MOST_PADDING_BYTES {
                check_zeros(self.zeros, end)?;
            }
            return Ok(TarStep::Skipped);
        }
        if self.zeros == 0 && !self.bytes.is_excerpt {
            return Err(Error::data(
                "the file is truncated: the tar archive has no end marker",
            ));
        }
        check_zeros(self.zeros, end)?;
        Ok(TarStep::End)
    }

    /// Reads the data of the entry whose header began at `start`.
    fn read_entry(
        &mut self,
        path: &str,
        kind: tar::EntryType,
        len: u64,
        start: u64,
    ) -> Result<TarStep> {
        if kind.is_gnu_sparse() {
            return Err(Error::data(
                "it is a sparse file: pack without tar --sparse",
            ));
        }
        let is_hidden = has_hidden_part(path);
        let is_file = !is_hidden && (kind.is_file() || kind.is_contiguous());
        let is_link = !is_hidden && (kind.is_symlink() || kind.is_hard_link());
        let padding = (BLOCK_BYTES - len % BLOCK_BYTES) % BLOCK_BYTES;

        if let Some((key, field)) = split_at_first_dot(path)
            && (is_file || is_link)
        {
            let data = self.bytes.payload(len)?.unwrap_or_default();
            self.bytes.framing(padding)?;
            return Ok(TarStep::File(RecordFile {
                key: key.to_owned(),
                field: field.to_lowercase(),
                range: start..self.bytes.position,
                data: if is_file { Some(data) } else { None },
            }));
        }
        let first_bytes = self.bytes.start_of_payload(len, SIGNATURE_BYTES)?;
        self.bytes.framing(padding)?;
        if is_file
            && self.stray_image.is_none()
            && signature_of(&first_bytes) != FileSignature::Other
        {
            self.stray_image = Some(path.to_owned());
        }
        Ok(TarStep::Skipped)
    }
}

fn body_of(files: Vec<RecordFile>) -> Result<RecordBody> {
    let mut fields = Fields::default();
    fields.insert(
        KEY_FIELD.to_owned(),
        FieldValues::string(files[0].key.clone().into()),
    );
    for RecordFile {
        key, field, data, ..
    } in files
    {
        if fields.has(&field) {
            return Err(Error::data(format!(
                "{key}.{field} is in the archive twice"
            )));
        }
        let Some(data) = data else {
            return Err(Error::data(format!(
                "{key}.{field} is a link: pack with tar --dereference --hard-dereference"
            )));
        };
        fields.insert(field, FieldValues::string(data));
    }
    Ok(RecordBody::Fields {
        fields,
        nulls: Vec::new(),
    })
}

/// Splits a path at the first dot of its file's name. A dot in a folder's name does not count.
fn split_at_first_dot(path: &str) -> Option<(&str, &str)> {
    let name_start = path.rfind('/').map_or(0, |slash| slash + 1);
    let dot = name_start + path[name_start..].find('.')?;
    Some((&path[..dot], &path[dot + 1..]))
}

/// Refuses more zeros before the offset `end` than an archive's padding explains.
fn check_zeros(zeros: u64, end: u64) -> Result<()> {
    if is_padding(zeros, end) {
        return Ok(());
    }
    let reason = "the tar archive is unfinished, and has zeros in place of files: copy it again";
    Err(at_offset(Error::data(reason), end - zeros))
}

fn too_many_files(key: &str) -> Error {
    Error::data(format!(
        "more than {MOST_FILES_A_RECORD} files have the stem {key}, up to the first dot, \
         and would be one record: {NOT_FOR_LOOSE_IMAGES}"
    ))
}

fn not_tar(cause: io::Error) -> Error {
    // The tar crate reports a bad header as `Other`, and quotes its bytes. They are not shown,
    // since they may be a server's error page that repeats a secret.
    match cause.kind() {
        io::ErrorKind::Other | io::ErrorKind::UnexpectedEof => {
            Error::data("it is not a tar archive, or is damaged or truncated here")
        }
        _ => cause.into(),
    }
}
