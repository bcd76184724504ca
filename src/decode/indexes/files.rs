//! A folder's table and records, as they were opened at one time.
//!
//! A record is appended, and then a slot of the table is pointed at it. A reader trusts only a
//! record whose own hash and checksum hold, so whatever a race, a crash or a cut leaves is just a miss.

use std::collections::BTreeMap;
use std::fs::{self, File, OpenOptions};
use std::io;
use std::path::{Path, PathBuf};
use std::sync::{Mutex, OnceLock};

use super::ContentHash;
use super::eviction::{self, Limits};
use super::records;
use super::table::{self, Address, Table};
use crate::decode::baseline::Index;
use crate::disk;
use crate::pipeline::runtime::lock;

/// What a slot can add to the disk, where it is the first in a block of the sparse table.
const BLOCK_BYTES: u64 = 4096;

pub(super) struct Files {
    folder: PathBuf,
    /// `None` for an `index_folder`, which has one generation and no bound.
    limits: Option<Limits>,
    table: Table,
    /// The records of each generation, opened when they are first needed.
    generations: BTreeMap<u32, OnceLock<File>>,
    appender: Option<Mutex<Appender>>,
}

struct Appender {
    file: File,
    generation: u32,
    /// How much more may be written before the room is measured again.
    allowance: u64,
}

impl Files {
    pub fn for_reading(folder: &Path, limits: Option<Limits>) -> io::Result<Self> {
        let table = Table::new(File::open(folder.join(table::FILE_NAME))?)?;
        let mut generations = vec![0];
        if limits.is_some() {
            generations = generations_in(folder)?;
            generations.push(next_after(&generations));
        }
        Ok(Self::new(folder, limits, table, generations, None))
    }

    /// For an `index_folder`, which gets the usual permissions, since users may share it.
    pub fn for_writing_without_bound(folder: &Path) -> io::Result<Self> {
        fs::create_dir_all(folder)?;
        let mut options = OpenOptions::new();
        options.create(true);
        let appender = Appender::open(folder, &options, 0, u64::MAX)?;
        Ok(Self::new(folder, None, writable_table(folder, &options)?, vec![0], Some(appender)))
    }

    /// Allows one step of writing, for which the caller has made room.
    pub fn for_writing(folder: &Path, limits: Limits) -> io::Result<Self> {
        disk::private_folder(folder)?;
        let mut generations = generations_in(folder)?;
        let has_room = |&generation: &u32| {
            let file = folder.join(records::file_name(generation)).metadata();
            file.is_ok_and(|file| file.len() < limits.generation_bytes)
        };
        let newest = generations.iter().copied().max();
        let current = newest.filter(has_room).unwrap_or_else(|| next_after(&generations));
        let appender = Appender::open(folder, &disk::private_file(), current, limits.step_bytes)?;
        generations.push(current);
        generations.push(next_after(&generations));
        let table = writable_table(folder, &disk::private_file())?;
        Ok(Self::new(folder, Some(limits), table, generations, Some(appender)))
    }

    fn new(
        folder: &Path,
        limits: Option<Limits>,
        table: Table,
        generations: Vec<u32>,
        appender: Option<Appender>,
    ) -> Self {
        Self {
            folder: folder.to_owned(),
            limits,
            table,
            generations: generations.into_iter().map(|generation| (generation, OnceLock::new())).collect(),
            appender: appender.map(Mutex::new),
        }
    }

    pub fn get(&self, hash: ContentHash, index_bytes: usize) -> Option<Index> {
        self.table.find(hash, |address| {
            records::read(self.records_of(address.generation)?, address.offset, hash, index_bytes)
        })
    }

    fn records_of(&self, generation: u32) -> Option<&File> {
        let records = self.generations.get(&generation)?;
        if let Some(file) = records.get() {
            return Some(file);
        }
        let path = self.folder.join(records::file_name(generation));
        let file = File::open(&path).ok()?;
        if self.limits.is_some() {
            eviction::mark_as_used(&path);
            eviction::mark_as_used(&self.folder.join(table::FILE_NAME));
        }
        Some(records.get_or_init(|| file))
    }

    /// Returns `false`, and writes nothing, if the files are for reading or their allowance is spent.
    pub fn try_put(&self, hash: ContentHash, record: &[u8]) -> io::Result<bool> {
        let Some(appender) = &self.appender else { return Ok(false) };
        let Some(address) = lock(appender).try_append(record)? else { return Ok(false) };
        // A later generation than these files know of is another process's, and not a deleted one.
        let is_deleted =
            |generation| generation < address.generation && !self.generations.contains_key(&generation);
        self.table.insert(hash, address, is_deleted)?;
        Ok(true)
    }

    /// Gives the user back the room that the newest records take.
    pub fn delete_newest_records(&self) {
        if let Some(appender) = &self.appender {
            let _ = fs::remove_file(self.folder.join(records::file_name(lock(appender).generation)));
        }
    }
}

impl Appender {
    fn open(folder: &Path, options: &OpenOptions, generation: u32, allowance: u64) -> io::Result<Self> {
        let file = options.clone().append(true).open(folder.join(records::file_name(generation)))?;
        Ok(Self { file, generation, allowance })
    }

    fn try_append(&mut self, record: &[u8]) -> io::Result<Option<Address>> {
        if self.allowance == 0 {
            return Ok(None);
        }
        self.allowance = self.allowance.saturating_sub(record.len() as u64 + BLOCK_BYTES);
        let offset = records::append(&mut self.file, record)?;
        Ok(Some(Address { generation: self.generation, offset }))
    }
}

fn writable_table(folder: &Path, options: &OpenOptions) -> io::Result<Table> {
    Table::new(options.clone().read(true).write(true).open(folder.join(table::FILE_NAME))?)
}

fn generations_in(folder: &Path) -> io::Result<Vec<u32>> {
    let names = fs::read_dir(folder)?.flatten().map(|entry| entry.file_name());
    Ok(names.filter_map(|name| records::generation_of(name.to_str()?)).collect())
}

/// The generation that is made next. Readers look for it too, since another rank may make it at any time.
fn next_after(generations: &[u32]) -> u32 {
    generations.iter().max().map_or(1, |newest| newest.saturating_add(1))
}
