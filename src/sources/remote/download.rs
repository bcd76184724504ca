//! Reads a remote object. It carries on after a failure, and never joins parts of two versions.
//!
//! A strong ETag shows that two replies are of one version. Without one, the bytes that were
//! delivered are read again, and their hash shows it.
//!
//! `object_store`'s own resuming is turned off. It takes a weak ETag for proof, does nothing
//! without an ETag, and counts a long download's failures in all and not in a row.

use std::io::{self, Read};
use std::ops::Range;
use std::sync::Arc;

use bytes::{Buf, Bytes};
use futures_util::TryStreamExt;
use futures_util::stream::BoxStream;
use object_store::path::Path;
use object_store::{GetResult, ObjectMeta};
use xxhash_rust::xxh3::Xxh3Default;

use super::client::{Attempt, StoreClient};
use super::failure::RequestFailure;
use super::file::has_strong_etag;
use super::transport::{OpenEnded, UNKNOWN_SIZE};
use crate::error::{Error, ErrorKind, Result};

pub struct Download {
    client: Arc<StoreClient>,
    path: Path,
    /// The object as the first reply described it.
    object: ObjectMeta,
    /// The offset at which it stops, which is the object's size unless it reads a range.
    end: u64,
    reply: ObjectReply,
    /// Whether the server can begin a reply in the middle, as far as is known.
    sends_ranges: bool,
    /// The new bytes of the last chunk that the reader has yet to take.
    unread: Bytes,
    /// All the bytes that were accepted as new.
    delivered: HashedBytes,
    /// While a reply that began at the start is catching up, the bytes that it has repeated.
    repeated: Option<HashedBytes>,
    has_ended: bool,
}

struct ObjectReply {
    chunks: BoxStream<'static, object_store::Result<Bytes>>,
    /// Whether it ends when its connection does, so that a cut one looks whole.
    is_open_ended: bool,
    /// Whether it began in the middle of the object.
    is_range: bool,
}

#[derive(Default)]
struct HashedBytes {
    len: u64,
    hash: Xxh3Default,
}

impl HashedBytes {
    fn add(&mut self, bytes: &[u8]) {
        self.len += bytes.len() as u64;
        self.hash.update(bytes);
    }
}

impl From<GetResult> for ObjectReply {
    fn from(reply: GetResult) -> Self {
        Self {
            is_open_ended: reply.extensions.get::<OpenEnded>().is_some(),
            is_range: reply.range.start > 0,
            chunks: reply.into_stream(),
        }
    }
}

impl Download {
    pub(super) fn start(client: Arc<StoreClient>, path: Path) -> Result<Self> {
        let reply = client.with_retries(async |store| store.get(&path, 0).await)?;
        Ok(Self::of_reply(client, path, reply))
    }

    /// Reads a range of an object that has a strong ETag. Returns `None` if the server sends no
    /// ranges.
    pub(super) fn of_range(
        client: Arc<StoreClient>,
        path: Path,
        range: Range<u64>,
    ) -> Result<Option<Self>> {
        let mut failures = 0;
        loop {
            match client.try_once(async |store| store.get_range(&path, range.clone()).await)? {
                Ok(reply) => return Ok(Some(Self::of_reply(client, path, reply))),
                Err(RequestFailure::RangeIgnored) => return Ok(None),
                Err(failure) => client.pause_after(failure, &mut failures)?,
            }
        }
    }

    fn of_reply(client: Arc<StoreClient>, path: Path, reply: GetResult) -> Self {
        Self {
            client,
            path,
            object: reply.meta.clone(),
            end: reply.range.end,
            sends_ranges: reply.meta.size != UNKNOWN_SIZE,
            unread: Bytes::new(),
            delivered: HashedBytes {
                len: reply.range.start,
                ..HashedBytes::default()
            },
            reply: reply.into(),
            repeated: None,
            has_ended: false,
        }
    }

    /// Returns the object as the first reply described it.
    pub(super) fn object(&self) -> &ObjectMeta {
        &self.object
    }

    /// Returns the next bytes as they came, which are none at the end. Unlike `read`, this needs no
    /// cleared buffer.
    pub(super) fn next_bytes(&mut self) -> Result<Bytes> {
        self.receive()?;
        Ok(std::mem::take(&mut self.unread))
    }

    /// Goes on until there are new bytes, or the object has ended.
    fn receive(&mut self) -> Result<()> {
        // Whether a reply has begun at the start since the last new byte.
        let mut has_restarted = false;
        // Failures count as being in a row until a reply gets further than any before it.
        let mut failures = 0;
        let mut furthest = 0;
        while self.unread.is_empty() && !self.has_ended {
            match self.next_chunk()? {
                Ok(Some(chunk)) => {
                    self.accept(chunk)?;
                    if self.position() > furthest {
                        failures = 0;
                        furthest = self.position();
                    }
                }
                Ok(None) if self.needs_second_reading() && !has_restarted => {
                    has_restarted = true;
                    self.ask_from(0, &mut failures)?;
                }
                Ok(None) => self.has_ended = true,
                Err(failure) => {
                    self.client.pause_after(failure, &mut failures)?;
                    let can_carry_on = has_strong_etag(&self.object) || has_restarted;
                    let start = if can_carry_on { self.position() } else { 0 };
                    self.ask_from(start, &mut failures)?;
                    has_restarted |= !self.reply.is_range;
                }
            }
        }
        Ok(())
    }

    /// Returns the offset in the object of the reply's next byte.
    fn position(&self) -> u64 {
        self.repeated.as_ref().unwrap_or(&self.delivered).len
    }

    /// Whether only one more reading can show that what was delivered is one version, and is whole.
    fn needs_second_reading(&self) -> bool {
        let may_be_cut = self.reply.is_open_ended && self.object.size == UNKNOWN_SIZE;
        let may_be_spliced = self.reply.is_range && !has_strong_etag(&self.object);
        may_be_cut || may_be_spliced
    }

    /// Waits for the reply's next chunk, which is `None` at the object's end.
    fn next_chunk(&mut self) -> Result<Attempt<Option<Bytes>>> {
        if self.position() == self.end {
            return Ok(Ok(None));
        }
        let attempt = self.client.wait(self.reply.chunks.try_next())?;
        let is_more_due = self.object.size != UNKNOWN_SIZE || self.repeated.is_some();
        let has_ended_early = is_more_due && matches!(attempt, Ok(None));
        if !has_ended_early {
            return Ok(attempt);
        }
        if self.reply.is_open_ended {
            return Ok(Err(RequestFailure::Interrupted(
                "the reply was cut short".to_owned(),
            )));
        }
        // The server has said that this is all, so the object has become shorter.
        Err(changed())
    }

    /// Compares the part of a chunk that was delivered before, and keeps the rest for the reader.
    fn accept(&mut self, mut chunk: Bytes) -> Result<()> {
        if let Some(repeated) = &mut self.repeated {
            let known = (self.delivered.len - repeated.len).min(chunk.len() as u64);
            repeated.add(&chunk.split_to(known as usize));
            if repeated.len < self.delivered.len {
                return Ok(());
            }
            if repeated.hash.digest128() != self.delivered.hash.digest128() {
                return Err(changed());
            }
            self.repeated = None;
        }
        // After a failure, a reply goes on to the object's end.
        if self.end < self.object.size {
            chunk.truncate((self.end - self.delivered.len).min(chunk.len() as u64) as usize);
        }
        self.delivered.add(&chunk);
        self.unread = chunk;
        if self.delivered.len > self.object.size {
            return Err(changed());
        }
        Ok(())
    }

    /// Gets a reply that begins at `start` or, if the server sends no ranges, at 0.
    fn ask_from(&mut self, start: u64, failures: &mut usize) -> Result<()> {
        let reply = loop {
            let start = if self.sends_ranges { start } else { 0 };
            match self
                .client
                .try_once(async |store| store.get(&self.path, start).await)?
            {
                Ok(reply) => break reply,
                Err(RequestFailure::RangeIgnored) => self.sends_ranges = false,
                Err(RequestFailure::Refused {
                    status: http::StatusCode::RANGE_NOT_SATISFIABLE,
                    ..
                }) => {
                    return Err(changed());
                }
                Err(failure) => self.client.pause_after(failure, failures)?,
            }
        };
        if self.is_another_version(&reply.meta) {
            return Err(changed());
        }
        self.reply = reply.into();
        if !self.reply.is_range && self.delivered.len > 0 {
            self.repeated = Some(HashedBytes::default());
        }
        Ok(())
    }

    fn is_another_version(&self, latest: &ObjectMeta) -> bool {
        let first = &self.object;
        let are_sizes_known = latest.size != UNKNOWN_SIZE && first.size != UNKNOWN_SIZE;
        latest.e_tag != first.e_tag
            || latest.last_modified != first.last_modified
            || (are_sizes_known && latest.size != first.size)
    }
}

pub(super) fn changed() -> Error {
    Error::new(ErrorKind::Io, "the object changed while it was being read")
}

/// The kind must not be `Other`, which the tar reader takes for a bad header.
pub(super) fn failed_read(error: Error) -> io::Error {
    io::Error::new(io::ErrorKind::ConnectionAborted, error)
}

impl Read for Download {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        self.receive().map_err(failed_read)?;
        let count = buffer.len().min(self.unread.len());
        self.unread.copy_to_slice(&mut buffer[..count]);
        Ok(count)
    }
}
