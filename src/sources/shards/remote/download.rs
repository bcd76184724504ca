//! An object as a `Read` that carries on after a failure from the byte at which it stopped.

use std::io::{self, Read};
use std::sync::Arc;

use futures_util::stream::BoxStream;
use futures_util::{StreamExt, TryStreamExt};
use object_store::path::Path;
use object_store::{GetOptions, GetRange, GetResult, ObjectMeta, ObjectStoreExt};

use super::client::Client;
use crate::error::{Error, ErrorKind, Result};

type Chunks = BoxStream<'static, object_store::Result<Vec<u8>>>;

pub(in crate::sources::shards) struct Download {
    client: Arc<Client>,
    path: Path,
    /// As the first reply described it.
    object: ObjectMeta,
    chunks: Option<Chunks>,
    chunk: io::Cursor<Vec<u8>>,
    received: u64,
}

impl Download {
    pub(super) fn start(client: Arc<Client>, path: Path) -> Result<Self> {
        let reply = client.with_retries(|| client.store.get(&path))?;
        let object = reply.meta.clone();
        Ok(Self {
            client,
            path,
            object,
            chunks: Some(chunks_of(reply)),
            chunk: io::Cursor::default(),
            received: 0,
        })
    }

    fn receive(&mut self) -> Result<()> {
        let mut failures = 0;
        while self.received < self.object.size {
            let failure = match &mut self.chunks {
                Some(chunks) => match self.client.wait(chunks.try_next())? {
                    Ok(Some(chunk)) if chunk.is_empty() => continue,
                    Ok(Some(chunk)) => {
                        self.received += chunk.len() as u64;
                        self.chunk = io::Cursor::new(chunk);
                        return Ok(());
                    }
                    Ok(None) => return Err(changed()),
                    Err(failure) => failure,
                },
                None => match self.client.wait(self.client.store.get_opts(&self.path, self.rest()))? {
                    Ok(reply) if self.is_another(&reply.meta) => return Err(changed()),
                    Ok(reply) => {
                        self.chunks = Some(chunks_of(reply));
                        continue;
                    }
                    Err(failure) => failure,
                },
            };
            self.chunks = None;
            self.client.pause_after(failure, &mut failures)?;
        }
        Ok(())
    }

    fn rest(&self) -> GetOptions {
        GetOptions {
            range: (self.received > 0).then_some(GetRange::Offset(self.received)),
            ..GetOptions::default()
        }
    }

    fn is_another(&self, now: &ObjectMeta) -> bool {
        (now.size, &now.e_tag, now.last_modified)
            != (self.object.size, &self.object.e_tag, self.object.last_modified)
    }
}

fn changed() -> Error {
    Error::new(ErrorKind::Io, "the object changed while it was being read")
}

fn chunks_of(reply: GetResult) -> Chunks {
    reply.into_stream().map_ok(Vec::from).boxed()
}

impl Read for Download {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        if self.chunk.position() == self.chunk.get_ref().len() as u64 {
            // Not `Other`, which the tar reader takes for a bad header.
            self.receive().map_err(|error| io::Error::new(io::ErrorKind::ConnectionAborted, error))?;
        }
        self.chunk.read(buffer)
    }
}
