//! An object as a `Read` that carries on after a failure, and never joins the parts of two versions.
//!
//! A strong ETag shows that two replies are of one version. Without one, the bytes that were delivered are read
//! again, and their hash shows it.

use std::io::{self, Read};
use std::sync::Arc;

use bytes::{Buf, Bytes};
use futures_util::TryStreamExt;
use futures_util::stream::BoxStream;
use object_store::path::Path;
use object_store::{GetResult, ObjectMeta};
use xxhash_rust::xxh3::Xxh3Default;

use super::client::Client;
use super::failure::Failure;
use super::transport::{OpenEnded, UNKNOWN_SIZE};
use crate::error::{Error, ErrorKind, Result};

pub(in crate::sources::shards) struct Download {
    client: Arc<Client>,
    path: Path,
    /// As the first reply described it.
    object: ObjectMeta,
    reply: Reply,
    sends_ranges: bool,
    /// What is new of the last chunk.
    unread: Bytes,
    /// All the bytes that were new.
    delivered: Tally,
    /// Those of them that have come again, since the last reply that began at the start.
    repeated: Option<Tally>,
    has_ended: bool,
}

struct Reply {
    chunks: BoxStream<'static, object_store::Result<Bytes>>,
    is_open_ended: bool,
    is_range: bool,
}

#[derive(Default)]
struct Tally {
    len: u64,
    hash: Xxh3Default,
}

impl Tally {
    fn add(&mut self, bytes: &[u8]) {
        self.len += bytes.len() as u64;
        self.hash.update(bytes);
    }
}

impl From<GetResult> for Reply {
    fn from(reply: GetResult) -> Self {
        Self {
            is_open_ended: reply.extensions.get::<OpenEnded>().is_some(),
            is_range: reply.range.start > 0,
            chunks: reply.into_stream(),
        }
    }
}

impl Download {
    pub(super) fn start(client: Arc<Client>, path: Path) -> Result<Self> {
        let reply = client.with_retries(async |store| store.get(&path, 0).await)?;
        Ok(Self {
            client,
            path,
            object: reply.meta.clone(),
            sends_ranges: reply.meta.size != UNKNOWN_SIZE,
            reply: reply.into(),
            unread: Bytes::new(),
            delivered: Tally::default(),
            repeated: None,
            has_ended: false,
        })
    }

    /// Goes on until there are new bytes, or the object has ended.
    fn receive(&mut self) -> Result<()> {
        // Whether a reply has begun at the start since the last new byte.
        let mut has_restarted = false;
        let (mut failures, mut furthest) = (0, 0);
        while self.unread.is_empty() && !self.has_ended {
            match self.next_chunk()? {
                Ok(Some(chunk)) => {
                    self.accept(chunk)?;
                    if self.position() > furthest {
                        (failures, furthest) = (0, self.position());
                    }
                }
                Ok(None) if self.is_in_doubt() && !has_restarted => {
                    has_restarted = true;
                    self.ask_from(0, &mut failures)?;
                }
                Ok(None) => self.has_ended = true,
                Err(failure) => {
                    self.client.pause_after(failure, &mut failures)?;
                    let can_carry_on = self.has_validator() || has_restarted;
                    self.ask_from(if can_carry_on { self.position() } else { 0 }, &mut failures)?;
                    has_restarted |= !self.reply.is_range;
                }
            }
        }
        Ok(())
    }

    /// Of the reply's next byte.
    fn position(&self) -> u64 {
        self.repeated.as_ref().unwrap_or(&self.delivered).len
    }

    fn has_validator(&self) -> bool {
        self.object.e_tag.as_ref().is_some_and(|tag| !tag.starts_with("W/"))
    }

    /// Whether only one more reading can show that what was delivered is one version, and all of it.
    fn is_in_doubt(&self) -> bool {
        let may_be_cut = self.reply.is_open_ended && self.object.size == UNKNOWN_SIZE;
        may_be_cut || self.reply.is_range && !self.has_validator()
    }

    fn next_chunk(&mut self) -> Result<Result<Option<Bytes>, Failure>> {
        if self.position() == self.object.size {
            return Ok(Ok(None));
        }
        let is_more_known = self.object.size != UNKNOWN_SIZE || self.repeated.is_some();
        match self.client.wait(self.reply.chunks.try_next())? {
            Ok(None) if is_more_known && self.reply.is_open_ended => {
                Ok(Err(Failure::Interrupted("the reply was cut short".to_owned())))
            }
            Ok(None) if is_more_known => Err(changed()),
            outcome => Ok(outcome),
        }
    }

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
        self.delivered.add(&chunk);
        self.unread = chunk;
        if self.delivered.len > self.object.size { Err(changed()) } else { Ok(()) }
    }

    /// Gets a reply that begins at `start` or, if the server sends no ranges, at 0.
    fn ask_from(&mut self, start: u64, failures: &mut usize) -> Result<()> {
        let reply = loop {
            let start = if self.sends_ranges { start } else { 0 };
            match self.client.try_once(async |store| store.get(&self.path, start).await)? {
                Ok(reply) => break reply,
                Err(Failure::RangeIgnored) => self.sends_ranges = false,
                Err(Failure::Refused { status: http::StatusCode::RANGE_NOT_SATISFIABLE, .. }) => {
                    return Err(changed());
                }
                Err(failure) => self.client.pause_after(failure, failures)?,
            }
        };
        if self.is_another(&reply.meta) {
            return Err(changed());
        }
        self.reply = reply.into();
        if !self.reply.is_range && self.delivered.len > 0 {
            self.repeated = Some(Tally::default());
        }
        Ok(())
    }

    fn is_another(&self, now: &ObjectMeta) -> bool {
        let sizes = [now.size, self.object.size];
        (&now.e_tag, now.last_modified) != (&self.object.e_tag, self.object.last_modified)
            || sizes[0] != sizes[1] && !sizes.contains(&UNKNOWN_SIZE)
    }
}

fn changed() -> Error {
    Error::new(ErrorKind::Io, "the object changed while it was being read")
}

impl Read for Download {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        // Not `Other`, which the tar reader takes for a bad header.
        self.receive().map_err(|error| io::Error::new(io::ErrorKind::ConnectionAborted, error))?;
        let count = buffer.len().min(self.unread.len());
        self.unread.copy_to_slice(&mut buffer[..count]);
        Ok(count)
    }
}
