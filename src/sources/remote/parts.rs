//! Reads a large object through the mirror, in parts, of which several are fetched at once.
//!
//! Each part is a copy of its own. So a reader can begin after the first, a kill loses only those
//! that were on their way, processes share the work, and a mirror may be smaller than one object.

use std::collections::VecDeque;
use std::io::{self, Cursor, Read};
use std::ops::Range;
use std::panic::resume_unwind;
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, AtomicU64, Ordering::Relaxed};
use std::thread::{self, JoinHandle};

use object_store::ObjectMeta;
use object_store::path::Path;
use xxhash_rust::xxh3::Xxh3Default;

use super::client::StoreClient;
use super::download::{Download, changed, failed_read};
use super::file::{has_strong_etag, is_same_version};
use crate::disk::mirror::{Mirror, MirrorKey};
use crate::error::Result;

/// The parts double in size from this, so that a look at the first records fetches little.
const FIRST_PART_BYTES: u64 = 1 << 20;
/// How far a reader fetches ahead, once it has read as much.
const MOST_BYTES_AHEAD: u64 = 32 << 20;
/// How far all the process's readers together do.
const MOST_BYTES_AHEAD_IN_ALL: u64 = 512 << 20;
/// How much is compared at a time, of an object that is read again.
const STEP_BYTES: u64 = 1 << 20;

/// One version of an object, and where its parts are kept.
pub(super) struct PartSource {
    pub client: Arc<StoreClient>,
    pub path: Path,
    pub object: ObjectMeta,
    pub mirror: Arc<Mirror>,
    pub key: MirrorKey,
    /// Whether parts that had to be fetched are added to the mirror.
    pub keeps: bool,
    pub most_part_bytes: u64,
}

impl PartSource {
    fn part_len_at(&self, start: u64) -> u64 {
        start.clamp(FIRST_PART_BYTES, self.most_part_bytes)
    }

    fn part_at(&self, start: u64) -> Range<u64> {
        start..self.object.size.min(start + self.part_len_at(start))
    }

    fn key_of(&self, part: &Range<u64>) -> MirrorKey {
        self.key
            .and(part.start.to_le_bytes())
            .and(part.end.to_le_bytes())
    }

    /// Returns `None` if the mirror lacks the part, and the server cannot send it by itself.
    fn read(&self, part: Range<u64>, is_stopped: &dyn Fn() -> bool) -> Result<Option<Vec<u8>>> {
        let key = self.key_of(&part);
        let fetch = || self.fetch(part, is_stopped);
        if self.keeps {
            return self.mirror.read_or_fetch(key, is_stopped, fetch);
        }
        match self.mirror.read(key) {
            Some(bytes) => Ok(Some(bytes)),
            None => fetch(),
        }
    }

    fn fetch(&self, part: Range<u64>, is_stopped: &dyn Fn() -> bool) -> Result<Option<Vec<u8>>> {
        // Only a strong ETag shows that two ranges are of one version.
        if !has_strong_etag(&self.object) || is_stopped() {
            return Ok(None);
        }
        let len = part.end - part.start;
        let download = Download::of_range(self.client.clone(), self.path.clone(), part)?;
        let Some(mut download) = download else {
            return Ok(None);
        };
        if !is_same_version(download.object(), &self.object) {
            return Ok(None);
        }
        let mut bytes = Vec::with_capacity(len as usize);
        while (bytes.len() as u64) < len {
            let more = download.next_bytes()?;
            if more.is_empty() || is_stopped() {
                return Ok(None);
            }
            bytes.extend_from_slice(&more);
        }
        Ok(Some(bytes).filter(|bytes| bytes.len() as u64 == len))
    }
}

/// The bytes of all the parts that were requested, and that no reader has come to yet.
static BYTES_AHEAD: AtomicU64 = AtomicU64::new(0);

/// A part's share of [`BYTES_AHEAD`], until it is dropped.
struct AheadBytes(u64);

impl AheadBytes {
    fn new(bytes: u64) -> Self {
        BYTES_AHEAD.fetch_add(bytes, Relaxed);
        Self(bytes)
    }
}

impl Drop for AheadBytes {
    fn drop(&mut self) {
        BYTES_AHEAD.fetch_sub(self.0, Relaxed);
    }
}

struct RequestedPart {
    thread: JoinHandle<Result<Option<Vec<u8>>>>,
    _bytes: AheadBytes,
}

pub(super) struct PartReader {
    source: Arc<PartSource>,
    /// The part that the caller is reading.
    current: Cursor<Vec<u8>>,
    /// The length and the hash of the parts so far, with that one.
    position: u64,
    hash: Xxh3Default,
    /// The next parts, which end at `requested`.
    ahead: VecDeque<RequestedPart>,
    requested: u64,
    /// Tells their threads that they are not wanted any more.
    is_stopped: Arc<AtomicBool>,
    /// Once a part could not be had by itself, all the rest comes from this one reply.
    whole: Option<Download>,
}

impl PartReader {
    pub fn new(source: PartSource) -> Self {
        Self {
            source: Arc::new(source),
            current: Cursor::default(),
            position: 0,
            hash: Xxh3Default::new(),
            ahead: VecDeque::new(),
            requested: 0,
            is_stopped: Arc::default(),
            whole: None,
        }
    }

    /// Returns the next part, which is empty at the object's end.
    fn next_part(&mut self) -> Result<Vec<u8>> {
        if self.whole.is_none() {
            self.request_parts()?;
            let Some(next) = self.ahead.pop_front() else {
                return Ok(Vec::new());
            };
            let outcome = next
                .thread
                .join()
                .unwrap_or_else(|panic| resume_unwind(panic));
            if let Ok(Some(bytes)) = outcome {
                return Ok(bytes);
            }
            // The parts after this one must never be taken for it.
            self.is_stopped.store(true, Relaxed);
            self.ahead.clear();
            self.requested = self.position;
            outcome?;
            self.whole = Some(self.start_over()?);
        }
        self.next_part_of_whole()
    }

    /// Requests the next part, and as many bytes after it as have been read, up to the limits.
    fn request_parts(&mut self) -> Result<()> {
        let lead = self.position.min(MOST_BYTES_AHEAD);
        let next_end = self.source.part_at(self.position).end;
        let end = self.source.object.size.min(next_end + lead);
        while self.requested < end {
            if !self.ahead.is_empty() && BYTES_AHEAD.load(Relaxed) >= MOST_BYTES_AHEAD_IN_ALL {
                break;
            }
            let part = self.source.part_at(self.requested);
            let bytes = AheadBytes::new(part.end - part.start);
            self.requested = part.end;
            let source = self.source.clone();
            let is_stopped = self.is_stopped.clone();
            let thread = thread::Builder::new().name("feedline-download".to_owned());
            let read = move || source.read(part, &|| is_stopped.load(Relaxed));
            self.ahead.push_back(RequestedPart {
                thread: thread.spawn(read)?,
                _bytes: bytes,
            });
        }
        Ok(())
    }

    /// Asks for the whole object, and passes over the bytes that were read, if they are the same.
    fn start_over(&self) -> Result<Download> {
        let mut whole = Download::start(self.source.client.clone(), self.source.path.clone())?;
        let mut repeated = Xxh3Default::new();
        let mut known = whole.by_ref().take(self.position);
        let mut step = Vec::new();
        while known.by_ref().take(STEP_BYTES).read_to_end(&mut step)? > 0 {
            repeated.update(&step);
            step.clear();
        }
        if repeated.digest128() != self.hash.digest128() {
            return Err(changed());
        }
        Ok(whole)
    }

    fn next_part_of_whole(&mut self) -> Result<Vec<u8>> {
        let source = &self.source;
        let whole = self.whole.as_mut().expect("the caller has started it");
        let mut bytes = Vec::new();
        let len = source.part_len_at(self.position);
        whole.by_ref().take(len).read_to_end(&mut bytes)?;
        if source.keeps && !bytes.is_empty() && is_same_version(whole.object(), &source.object) {
            let part = self.position..self.position + bytes.len() as u64;
            source.mirror.keep(source.key_of(&part), &bytes);
        }
        Ok(bytes)
    }
}

impl Read for PartReader {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        if self.current.position() == self.current.get_ref().len() as u64 {
            self.current = Cursor::default();
            let part = self.next_part().map_err(failed_read)?;
            self.position += part.len() as u64;
            self.hash.update(&part);
            self.current = Cursor::new(part);
        }
        self.current.read(buffer)
    }
}

impl Drop for PartReader {
    /// The threads are not joined, since one may be waiting for a silent server.
    fn drop(&mut self) {
        self.is_stopped.store(true, Relaxed);
    }
}
