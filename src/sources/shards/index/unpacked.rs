//! A shard's records as a copy in the mirror, in which each can be read by itself.
//!
//! The copy is a series of blocks: one for each record, and then the table of contents. A block is
//! `postcard` bytes and their checksum. The last 8 bytes are the table's length.

use std::fs::File;
use std::io::{self, Read, Seek, SeekFrom, Write};
use std::ops::Range;
use std::sync::{Arc, Mutex};
use std::time::{Duration, Instant};

use serde::de::DeserializeOwned;
use serde::{Deserialize, Serialize};

use super::changed;
use crate::disk::mirror::{Draft, Mirror, MirrorKey, checksum};
use crate::error::{Error, ErrorKind, Result};
use crate::pipeline::runtime::lock;
use crate::sources::files::ByteLimit;
use crate::sources::shards::content_hashes::{ShardSummary, with_hash_of_start};
use crate::sources::shards::formats::{RawRecord, RecordBody, RecordReader, ShardFormat};
use crate::sources::shards::location::{Shard, ShardVersion};

/// Change this with the layout, or with what a format's reader makes of a shard. Older copies are
/// then never found, and go when their room is needed.
const LAYOUT: &str = "records 1";
const LENGTH_BYTES: usize = 8;
/// A copy that is lost more often than this shares the mirror with more than fits. Each record
/// would then cost a whole shard's download.
const MOST_RESTORATIONS: usize = 2;
const THRASHING_TIME: Duration = Duration::from_secs(10 * 60);

/// How to make one copy.
#[derive(Clone)]
pub struct UnpackJob {
    pub version: ShardVersion,
    shard: Shard,
    format: ShardFormat,
    /// A record past the user's limit is a bad sample when it is read. This only guards memory.
    limit: ByteLimit,
    mirror: Arc<Mirror>,
    key: MirrorKey,
}

/// Hears how a job is getting on, and can end it.
pub trait UnpackWatcher {
    fn is_stopped(&self) -> bool;
    /// Notes that the copy has this many bytes so far. An error ends the job.
    fn has_written(&mut self, bytes: u64) -> Result<()>;
}

pub struct UnpackedShard {
    job: UnpackJob,
    contents: Contents,
    /// When the copy was made again, within the last [`THRASHING_TIME`].
    restored_at: Mutex<Vec<Instant>>,
}

#[derive(PartialEq, Serialize, Deserialize)]
struct Contents {
    /// Where each record's block begins, and then where the last ends.
    offsets: Vec<u64>,
    stray_image: Option<String>,
    summary: ShardSummary,
}

#[derive(Serialize, Deserialize)]
struct StoredRecord {
    range: Option<Range<u64>>,
    /// An error says what is wrong with the record in the shard.
    body: Result<RecordBody, String>,
}

impl UnpackJob {
    pub fn new(
        shard: &Shard,
        format: ShardFormat,
        limit: ByteLimit,
        mirror: &Arc<Mirror>,
    ) -> Result<Self> {
        let version = shard.present_version()?;
        let limit = ByteLimit(limit.0.max(ByteLimit::default().0));
        let key = version.key.and(LAYOUT).and(format!("{format:?}"));
        Ok(Self {
            version,
            shard: shard.clone(),
            format,
            limit,
            mirror: mirror.clone(),
            key,
        })
    }

    /// Returns the copy's length if the mirror has it, which also counts as a use.
    pub fn stored_bytes(&self) -> Option<u64> {
        self.mirror.find(self.key).map(|(_, len)| len)
    }

    /// Returns how many more bytes than the copy's it takes while it runs.
    pub fn spool_bytes(&self) -> u64 {
        if self.format.is_sequential() || self.shard.local_path().is_some() {
            return 0;
        }
        self.version.size.unwrap_or(0)
    }

    /// Finds the copy, or waits for whoever is making it, or makes it.
    pub fn run(&self, watcher: &mut dyn UnpackWatcher) -> Result<UnpackedShard> {
        let contents = self.find_or_make(watcher);
        Ok(UnpackedShard {
            job: self.clone(),
            contents: contents.map_err(|error| self.shard.blame(error))?,
            restored_at: Mutex::default(),
        })
    }

    fn find_or_make(&self, watcher: &mut dyn UnpackWatcher) -> Result<Contents> {
        if let Some(contents) = self.find() {
            return Ok(contents);
        }
        let mut claim = self.mirror.claim(self.key, &|| watcher.is_stopped());
        if let Some(contents) = self.find() {
            return Ok(contents);
        }
        self.make(&mut |bytes| {
            claim.renew();
            watcher.has_written(bytes)
        })
    }

    fn find(&self) -> Option<Contents> {
        let (file, len) = self.mirror.find(self.key)?;
        let end = len.checked_sub(LENGTH_BYTES as u64)?;
        let mut table_len = [0; LENGTH_BYTES];
        read_exact_at(&file, &mut table_len, end).ok()?;
        read_block(&file, end.checked_sub(u64::from_le_bytes(table_len))?..end)
    }

    fn make(&self, progress: &mut dyn FnMut(u64) -> Result<()>) -> Result<Contents> {
        progress(0)?;
        let size = self.version.size.unwrap_or(0);
        let (bytes, start_hash) = with_hash_of_start(self.shard.open_at(&self.version)?)?;
        let mut spool = None;
        let mut reader = if self.format.is_sequential() {
            self.format.records_of_bytes(bytes, self.limit)?
        } else if let Some(path) = self.shard.local_path() {
            self.format.records_of_file(File::open(path)?, self.limit)?
        } else {
            // Such a format is read from its end, and then in many small pieces.
            let spool = spool.insert(self.mirror.draft(size).map_err(not_stored)?);
            copy_in_steps(bytes, spool, &mut || progress(0))?;
            self.format.records_of_file(spool.contents()?, self.limit)?
        };

        let mut draft = self.mirror.draft(size).map_err(not_stored)?;
        let contents = Contents {
            offsets: write_records(&mut *reader, &mut draft, progress)?,
            stray_image: reader.stray_image().map(str::to_owned),
            summary: ShardSummary {
                size: self.version.size,
                start_hash,
            },
        };
        // Otherwise the new bytes would be kept under the old version's key.
        if self.shard.has_changed_since(&self.version)? {
            return Err(Error::data("it changed while it was being read").ending_pass());
        }
        let table_offset = draft.len();
        write_block(&mut draft, &contents)?;
        let table_len = draft.len() - table_offset;
        draft
            .write_all(&table_len.to_le_bytes())
            .and_then(|()| draft.finish(self.key))
            .map_err(not_stored)?;
        Ok(contents)
    }
}

impl UnpackedShard {
    pub fn shard(&self) -> &Shard {
        &self.job.shard
    }

    pub fn version(&self) -> u64 {
        self.job.version.number
    }

    pub fn len(&self) -> usize {
        self.contents.offsets.len() - 1
    }

    /// Returns about how many bytes the copy has.
    pub fn bytes(&self) -> u64 {
        self.contents.offsets[self.len()]
    }

    pub fn stray_image(&self) -> Option<&str> {
        self.contents.stray_image.as_deref()
    }

    pub fn summary(&self) -> ShardSummary {
        self.contents.summary
    }

    pub fn read(&self, number: usize, limit: ByteLimit) -> Result<RawRecord> {
        let stored = match self.read_stored(number) {
            Some(stored) => stored,
            None => self.restore(number).map_err(Error::ending_pass)?,
        };
        let body = stored.body.map_err(Error::data).and_then(|body| {
            limit.check(body.len() as u64)?;
            Ok(body)
        });
        Ok(RawRecord {
            range: stored.range,
            body,
        })
    }

    fn read_stored(&self, number: usize) -> Option<StoredRecord> {
        let (file, _) = self.job.mirror.find(self.job.key)?;
        let offsets = &self.contents.offsets;
        read_block(&file, offsets[number]..offsets[number + 1])
    }

    /// Makes the copy again, after it was deleted or damaged, and reads a record from it.
    fn restore(&self, number: usize) -> Result<StoredRecord> {
        let job = &self.job;
        let mut claim = job.mirror.claim(job.key, &|| false);
        if let Some(stored) = self.read_stored(number) {
            return Ok(stored);
        }
        self.note_restoration()?;
        if job.shard.has_changed_since(&job.version)? {
            return Err(changed());
        }
        let contents = job.make(&mut |_| {
            claim.renew();
            Ok(())
        })?;
        if contents != self.contents {
            return Err(changed());
        }
        self.read_stored(number).ok_or_else(crowded_out)
    }

    fn note_restoration(&self) -> Result<()> {
        let mut restored_at = lock(&self.restored_at);
        restored_at.retain(|time| time.elapsed() < THRASHING_TIME);
        if restored_at.len() >= MOST_RESTORATIONS {
            return Err(crowded_out());
        }
        restored_at.push(Instant::now());
        Ok(())
    }
}

fn crowded_out() -> Error {
    not_stored(
        "this one is deleted again and again, since all the data that is in use does not fit: \
         raise FEEDLINE_MIRROR_GIB, or set FEEDLINE_CACHE_DIR to a larger disk",
    )
}

/// Returns the offsets of the records' blocks, and of their end.
fn write_records(
    reader: &mut dyn RecordReader,
    draft: &mut Draft,
    progress: &mut dyn FnMut(u64) -> Result<()>,
) -> Result<Vec<u64>> {
    let mut offsets = vec![0];
    while let Some(RawRecord { range, body }) = reader.next_record()? {
        let body = body.map_err(|error| error.to_string());
        write_block(draft, &StoredRecord { range, body })?;
        offsets.push(draft.len());
        progress(draft.len())?;
    }
    Ok(offsets)
}

fn copy_in_steps(
    mut bytes: impl Read,
    draft: &mut Draft,
    after_each: &mut dyn FnMut() -> Result<()>,
) -> Result<()> {
    let mut buffer = vec![0; 1 << 20];
    loop {
        let count = bytes.read(&mut buffer)?;
        if count == 0 {
            return Ok(());
        }
        draft.write_all(&buffer[..count]).map_err(not_stored)?;
        after_each()?;
    }
}

fn write_block(draft: &mut Draft, value: &impl Serialize) -> Result<()> {
    let mut block = postcard::to_stdvec(value).map_err(Error::other)?;
    block.extend(checksum(&block));
    draft.write_all(&block).map_err(not_stored)
}

/// Returns `None` if the block is not whole.
fn read_block<T: DeserializeOwned>(file: &File, range: Range<u64>) -> Option<T> {
    let mut block = vec![0; range.end.checked_sub(range.start)?.try_into().ok()?];
    read_exact_at(file, &mut block, range.start).ok()?;
    let (bytes, sum) = block.split_last_chunk()?;
    if checksum(bytes) != *sum {
        return None;
    }
    postcard::from_bytes(bytes).ok()
}

fn read_exact_at(mut file: &File, buffer: &mut [u8], offset: u64) -> io::Result<()> {
    file.seek(SeekFrom::Start(offset))?;
    file.read_exact(buffer)
}

/// Makes the error for a mirror that is missing, or is too small.
pub fn not_stored(cause: impl std::fmt::Display) -> Error {
    let reason = format!(
        "indexed() keeps a copy of remote, compressed and Parquet shards, and {cause}. \
         Or use stream(), which needs none"
    );
    Error::new(ErrorKind::Io, reason).ending_pass()
}
