//! Indexes in files that processes share with no lock. `docs/formats.md` has the format.
//!
//! A record is appended, and then a slot of the table is pointed at it. A reader trusts only a
//! record whose own hash and checksum hold, so whatever a race or a crash leaves is just a miss.

use std::fs::{self, File, OpenOptions};
use std::io::{self, ErrorKind};
use std::path::{Path, PathBuf};
use std::sync::Mutex;

use super::ContentHash;
use super::records::{self, Records};
use super::table::{self, Table};
use crate::decode::baseline::Index;
use crate::error::{Error, Result};
use crate::runtime::{Run, Stage, lock};

/// A later version of the format takes other names.
const RECORDS_FILE: &str = "jpeg-v1.records";
const TABLE_FILE: &str = "jpeg-v1.table";

pub(super) struct IndexFolder {
    path: PathBuf,
    stage: Stage,
    table: Table,
    records: Records,
    /// `None` if the folder is read-only, or once a write has failed.
    writer: Mutex<Option<Writer>>,
}

struct Writer {
    table: File,
    records: File,
    process: u32,
}

impl IndexFolder {
    /// `None` if its files cannot be made, because the disk is full or the folder is read-only.
    pub fn open(run: &Run, stage: Stage, path: &Path) -> Result<Option<Self>> {
        let writer = Writer::open(path);
        let readers = File::open(path.join(TABLE_FILE))
            .and_then(|table| Ok((Table::new(table), Records::new(File::open(path.join(RECORDS_FILE))?))));
        match (readers, writer) {
            (Ok((table, records)), writer) => {
                let writer = Mutex::new(writer.inspect_err(|cause| warn(run, stage, path, cause)).ok());
                Ok(Some(Self { path: path.to_owned(), stage, table, records, writer }))
            }
            (Err(_), Err(cause)) if is_full(&cause) || (is_read_only(&cause) && path.is_dir()) => {
                warn(run, stage, path, &cause);
                Ok(None)
            }
            (Err(_), Err(cause)) | (Err(cause), Ok(_)) => {
                Err(Error::io(path, format!("cannot use it as the index_folder: {cause}")).ending_pass())
            }
        }
    }

    pub fn get(&self, hash: ContentHash, index_bytes: usize) -> Option<Index> {
        let offset = self.table.find(hash).ok()??.offset?;
        self.records.read(offset, hash, index_bytes)
    }

    /// Returns whether it was written.
    pub fn put(&self, run: &Run, hash: ContentHash, index: &Index) -> bool {
        let mut writer = lock(&self.writer);
        let Some(files) = &mut *writer else { return false };
        let written = self.write(files, hash, index);
        if let Err(cause) = &written {
            warn(run, self.stage, &self.path, cause);
            *writer = None;
        }
        written.is_ok()
    }

    fn write(&self, files: &mut Writer, hash: ContentHash, index: &Index) -> io::Result<()> {
        if files.process != std::process::id() {
            // A child of `fork` would share its parent's place in the files.
            *files = Writer::open(&self.path)?;
        }
        let offset = records::append(&files.records, hash, index)?;
        let slot = self.table.find(hash)?.ok_or_else(|| io::Error::other("its table is full"))?;
        table::point(&files.table, slot, hash, offset)
    }
}

impl Writer {
    fn open(path: &Path) -> io::Result<Self> {
        fs::create_dir_all(path)?;
        Ok(Self {
            records: OpenOptions::new().create(true).append(true).open(path.join(RECORDS_FILE))?,
            table: OpenOptions::new().create(true).write(true).truncate(false).open(path.join(TABLE_FILE))?,
            process: std::process::id(),
        })
    }
}

fn is_full(cause: &io::Error) -> bool {
    matches!(cause.kind(), ErrorKind::StorageFull | ErrorKind::QuotaExceeded)
}

fn is_read_only(cause: &io::Error) -> bool {
    matches!(cause.kind(), ErrorKind::PermissionDenied | ErrorKind::ReadOnlyFilesystem)
}

fn warn(run: &Run, stage: Stage, path: &Path, cause: &io::Error) {
    let text = format!("decode: {}: {cause}; new JPEG indexes are kept in memory", path.display());
    run.warnings.raise(stage, "index folder", &text);
}
