//! A folder's table and records, as they were opened at one time.
//!
//! A writer appends a record, and then points a slot of the table at it. A reader trusts only a
//! record whose own hash and checksum hold, so whatever a race, a crash or a cut leaves is a miss.
//!
//! A generation is one file of records. The cache folder has several, so that old indexes can be
//! deleted a file at a time.

use std::collections::BTreeMap;
use std::fs::{self, File, OpenOptions};
use std::io;
use std::path::{Path, PathBuf};
use std::sync::{Mutex, OnceLock};

use super::eviction::CacheBounds;
use super::key::ContentHash;
use super::records::{self, UNNUMBERED};
use super::table::{self, IndexTable, RecordAddress};
use crate::decode::baseline::Index;
use crate::disk;
use crate::pipeline::runtime::lock;

/// What a slot can add to the disk, where it is the first in a block of the sparse table.
const BLOCK_BYTES: u64 = 4096;

pub(super) struct IndexFiles {
    folder: PathBuf,
    table: IndexTable,
    /// The records of each generation, which are opened when they are first needed.
    generations: BTreeMap<u32, OnceLock<File>>,
    /// It is `None` if the files are open only for reading.
    appender: Option<Mutex<RecordAppender>>,
}

struct RecordAppender {
    file: File,
    generation: u32,
    /// How many more bytes may be written before the room is measured again.
    allowance: u64,
}

impl IndexFiles {
    /// Opens an `index_folder` for reading.
    pub fn read_given(folder: &Path) -> io::Result<Self> {
        Ok(Self::new(
            folder,
            readable_table(folder)?,
            vec![UNNUMBERED],
            None,
        ))
    }

    /// Opens an `index_folder` for writing. It has no bound, and gets the usual permissions, since
    /// users may share it.
    pub fn write_given(folder: &Path) -> io::Result<Self> {
        fs::create_dir_all(folder)?;
        let mut options = OpenOptions::new();
        options.create(true);
        let appender = RecordAppender::open(folder, &options, UNNUMBERED, u64::MAX)?;
        let table = writable_table(folder, &options)?;
        Ok(Self::new(folder, table, vec![UNNUMBERED], Some(appender)))
    }

    /// Opens this host's part of the cache folder for reading.
    pub fn read_cached(folder: &Path) -> io::Result<Self> {
        let table = readable_table(folder)?;
        let mut generations = generations_in(folder)?;
        // Another rank may make the next generation at any time.
        generations.push(next_after(&generations));
        Ok(Self::new(folder, table, generations, None))
    }

    /// Opens this host's part of the cache folder for one step of writing, for which the caller has
    /// made room.
    pub fn write_cached(folder: &Path, bounds: CacheBounds) -> io::Result<Self> {
        disk::private_folder(folder)?;
        let mut generations = generations_in(folder)?;
        let has_room = |generation: u32| {
            let found = folder.join(records::file_name(generation)).metadata();
            found.is_ok_and(|file| file.len() < bounds.generation_bytes)
        };
        let current = match generations.iter().max() {
            Some(&newest) if has_room(newest) => newest,
            _ => next_after(&generations),
        };
        generations.push(current);
        generations.push(next_after(&generations));

        let options = disk::private_file();
        let appender = RecordAppender::open(folder, &options, current, bounds.step_bytes)?;
        let table = writable_table(folder, &options)?;
        Ok(Self::new(folder, table, generations, Some(appender)))
    }

    fn new(
        folder: &Path,
        table: IndexTable,
        generations: Vec<u32>,
        appender: Option<RecordAppender>,
    ) -> Self {
        let unopened = generations
            .into_iter()
            .map(|generation| (generation, OnceLock::new()));
        Self {
            folder: folder.to_owned(),
            table,
            generations: unopened.collect(),
            appender: appender.map(Mutex::new),
        }
    }

    pub fn get(&self, hash: ContentHash, index_bytes: usize) -> Option<Index> {
        self.table.find(hash, |address| {
            let records = self.records_of(address.generation)?;
            records::read(records, address.offset, hash, index_bytes)
        })
    }

    fn records_of(&self, generation: u32) -> Option<&File> {
        let records = self.generations.get(&generation)?;
        if let Some(file) = records.get() {
            return Some(file);
        }
        let path = self.folder.join(records::file_name(generation));
        let file = File::open(&path).ok()?;
        // Only the cache folder has numbered generations, and only its files are evicted.
        if generation != UNNUMBERED {
            disk::mark_as_used(&path);
            disk::mark_as_used(&self.folder.join(table::FILE_NAME));
        }
        Some(records.get_or_init(|| file))
    }

    /// Returns `false`, and writes nothing, if the files are only for reading or their allowance is
    /// spent.
    pub fn try_put(&self, hash: ContentHash, index: &Index) -> io::Result<bool> {
        let Some(appender) = &self.appender else {
            return Ok(false);
        };
        let record = records::encode(hash, index);
        let Some(address) = lock(appender).try_append(&record)? else {
            return Ok(false);
        };
        // A later generation than these files know of is another process's, and not a deleted one.
        let is_deleted = |generation| {
            generation < address.generation && !self.generations.contains_key(&generation)
        };
        self.table.insert(hash, address, is_deleted)?;
        Ok(true)
    }

    /// Gives the user back the room that the newest records take.
    pub fn delete_newest_records(&self) {
        let Some(appender) = &self.appender else {
            return;
        };
        let name = records::file_name(lock(appender).generation);
        // Another rank may have deleted it already.
        let _ = fs::remove_file(self.folder.join(name));
    }
}

impl RecordAppender {
    fn open(
        folder: &Path,
        options: &OpenOptions,
        generation: u32,
        allowance: u64,
    ) -> io::Result<Self> {
        let path = folder.join(records::file_name(generation));
        let file = options.clone().append(true).open(path)?;
        Ok(Self {
            file,
            generation,
            allowance,
        })
    }

    /// Gives `None` if the allowance is spent. The record that spends it may be of any size.
    fn try_append(&mut self, record: &[u8]) -> io::Result<Option<RecordAddress>> {
        if self.allowance == 0 {
            return Ok(None);
        }
        self.allowance = self
            .allowance
            .saturating_sub(record.len() as u64 + BLOCK_BYTES);
        let offset = records::append(&mut self.file, record)?;
        Ok(Some(RecordAddress {
            generation: self.generation,
            offset,
        }))
    }
}

fn readable_table(folder: &Path) -> io::Result<IndexTable> {
    IndexTable::new(File::open(folder.join(table::FILE_NAME))?)
}

fn writable_table(folder: &Path, options: &OpenOptions) -> io::Result<IndexTable> {
    let path = folder.join(table::FILE_NAME);
    IndexTable::new(options.clone().read(true).write(true).open(path)?)
}

fn generations_in(folder: &Path) -> io::Result<Vec<u32>> {
    let names = fs::read_dir(folder)?
        .flatten()
        .map(|entry| entry.file_name());
    Ok(names
        .filter_map(|name| records::generation_of(name.to_str()?))
        .collect())
}

/// The generation that is made after these. The first is 1.
fn next_after(generations: &[u32]) -> u32 {
    generations
        .iter()
        .max()
        .map_or(1, |newest| newest.saturating_add(1))
}
