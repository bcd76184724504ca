//! Where workers put what a batch uploads until it is delivered.
//!
//! A buffer is unmapped whole for a submission, so batches cannot share one. Each takes chunks from
//! the device's ring as it needs them. When there is none, the cargo waits on the host, and the
//! submission copies it into its own staging buffer. That is so for a device's first batches, from which
//! it learns how large the chunks must be.

use std::sync::{Arc, Mutex};

use super::Gpu;
use super::jpeg::{Contents, Record};
use super::limits::bump;
use super::room::is_for_want_of_room;
use super::staging::{Ring, Staging, Writer, aligned};
use crate::decode::IndexedJpeg;
use crate::error::Result;
use crate::image::{Image, Rect};
use crate::pipeline::runtime::lock;

const CHUNKS: usize = 16;
/// So that the ring holds four batches, and the largest ring two of 256 ImageNet crops.
const CHUNKS_A_BATCH: usize = 4;
const LEAST_CHUNK_BYTES: usize = 256 << 10;
const MOST_CHUNK_BYTES: usize = 8 << 20;

/// The staging memory of one batch, which all of its ranges share.
#[derive(Default)]
pub(crate) struct Shelf(Mutex<Vec<Chunk>>);

pub(super) struct Chunk {
    pub staging: Staging,
    pub used: usize,
}

/// A row's cargo on its way to the GPU.
pub(super) enum Upload {
    Waiting(Cargo),
    Staged { chunk: usize, offset: usize, bytes: usize },
}

pub(super) enum Cargo {
    Pixels(Image, Rect),
    Segments(Arc<IndexedJpeg>, Contents),
}

/// Room for the first `uploads` of some that are waiting.
struct Room {
    buffer: wgpu::Buffer,
    chunk: usize,
    offset: usize,
    bytes: usize,
    uploads: usize,
}

impl Gpu {
    /// Makes the chunks large enough for batches that upload this much, if the card has room.
    pub(super) fn size_chunks_for(&self, batch_bytes: usize) -> Result<()> {
        let bytes =
            (batch_bytes / CHUNKS_A_BATCH).next_power_of_two().clamp(LEAST_CHUNK_BYTES, MOST_CHUNK_BYTES);
        if batch_bytes == 0 || lock(&self.chunks).as_ref().is_some_and(|ring| ring.bytes >= bytes) {
            return Ok(());
        }
        // wgpu puts them on the card where the host can reach all of that.
        match self.check_has_room(CHUNKS * bytes).and_then(|()| Ring::new(self, CHUNKS, bytes)) {
            Ok(ring) => *lock(&self.chunks) = Some(Arc::new(ring)),
            Err(error) if is_for_want_of_room(&error) => {}
            Err(error) => return Err(error),
        }
        Ok(())
    }
}

impl Chunk {
    fn has_room_for(&self, upload: &Upload) -> bool {
        self.used + upload.bytes() <= self.staging.buffer.size() as usize
    }
}

impl Shelf {
    /// Stages as many as there is room for at this moment, and lets go of their images.
    pub(super) fn stage<'a>(&self, gpu: &Gpu, uploads: impl Iterator<Item = &'a mut Upload>) -> Result<()> {
        gpu.check_not_forked()?;
        let Some(ring) = lock(&gpu.chunks).clone() else { return Ok(()) };
        let mut uploads: Vec<_> = uploads.filter(|upload| upload.bytes() <= ring.bytes).collect();
        while !uploads.is_empty() {
            let mut room = self.reserve(&ring, &uploads);
            if room.is_none() {
                gpu.poll()?;
                room = self.reserve(&ring, &uploads);
            }
            let Some(Room { buffer, chunk, mut offset, bytes, uploads: count }) = room else { break };
            let mut writer = Writer::new(&buffer, offset, bytes)?;
            for upload in uploads.drain(..count) {
                if let Upload::Waiting(cargo) = upload {
                    cargo.write(&mut writer);
                }
                let bytes = upload.bytes();
                *upload = Upload::Staged { chunk, offset: bump(&mut offset, bytes), bytes };
            }
        }
        Ok(())
    }

    fn reserve(&self, ring: &Ring, uploads: &[&mut Upload]) -> Option<Room> {
        let mut chunks = lock(&self.0);
        if !chunks.last().is_some_and(|chunk| chunk.has_room_for(uploads[0])) {
            chunks.push(Chunk { staging: ring.try_take()?, used: 0 });
        }
        let index = chunks.len() - 1;
        let chunk = &mut chunks[index];
        let buffer = chunk.staging.buffer.clone();
        let mut room = Room { buffer, chunk: index, offset: chunk.used, bytes: 0, uploads: 0 };
        for upload in uploads {
            if !chunk.has_room_for(upload) {
                break;
            }
            chunk.used += upload.bytes();
            room.bytes += upload.bytes();
            room.uploads += 1;
        }
        Some(room)
    }

    /// Takes the chunks, ready to be submitted. Every range must have been staged by now.
    pub(super) fn close(&self) -> Vec<Chunk> {
        let mut chunks = std::mem::take(&mut *lock(&self.0));
        for chunk in &mut chunks {
            chunk.staging.unmap();
        }
        chunks
    }
}

impl Upload {
    /// The room that it takes in a staging buffer, and in the workspace.
    pub fn bytes(&self) -> usize {
        match self {
            Self::Waiting(Cargo::Pixels(image, rect)) => {
                aligned(rect.size().area() * image.format().pixel_bytes())
            }
            Self::Waiting(Cargo::Segments(_, contents)) => contents.bytes,
            Self::Staged { bytes, .. } => *bytes,
        }
    }

    pub fn heap_bytes(&self) -> usize {
        match self {
            Self::Waiting(Cargo::Pixels(image, _)) => image.heap_bytes(),
            Self::Waiting(Cargo::Segments(jpeg, _)) => jpeg.heap_bytes(),
            Self::Staged { bytes, .. } => *bytes,
        }
    }
}

impl Cargo {
    pub fn write(&self, writer: &mut Writer) {
        match self {
            Self::Pixels(image, rect) => write_pixels(image, *rect, writer),
            Self::Segments(jpeg, contents) => {
                Record::new(jpeg, contents.clone()).write(writer.next(contents.bytes))
            }
        }
    }
}

fn write_pixels(image: &Image, rect: Rect, writer: &mut Writer) {
    let pixel = image.format().pixel_bytes();
    let pitch = image.width() * pixel;
    let rows = &image.bytes()[rect.top * pitch..][..rect.height * pitch];
    if rect.width == image.width() {
        writer.put(rows);
    } else {
        for row in rows.chunks_exact(pitch) {
            writer.put(&row[rect.left * pixel..][..rect.width * pixel]);
        }
    }
    writer.align();
}
