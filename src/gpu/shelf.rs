//! Where workers put what a batch uploads until it is delivered.
//!
//! A buffer is unmapped whole for a submission, so batches cannot share one. Each takes chunks from
//! the device's ring as it needs them. When there is none, the cargo waits on the host, and the
//! submission copies it into its own staging buffer.

use std::sync::{Arc, Mutex};

use super::Gpu;
use super::jpeg::{Contents, Record};
use super::limits::bump;
use super::staging::{Staging, Writer, aligned};
use crate::decode::IndexedJpeg;
use crate::error::Result;
use crate::image::{Image, Rect};
use crate::runtime::lock;

/// Together they hold two batches of 256 ImageNet crops.
pub(super) const CHUNKS: usize = 16;
pub(super) const CHUNK_BYTES: usize = 8 << 20;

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

impl Shelf {
    /// Stages as many as there is room for at this moment, and lets go of their images.
    pub(super) fn stage<'a>(&self, gpu: &Gpu, uploads: impl Iterator<Item = &'a mut Upload>) -> Result<()> {
        let mut uploads: Vec<_> = uploads.filter(|upload| upload.bytes() <= CHUNK_BYTES).collect();
        while !uploads.is_empty() {
            let mut room = self.reserve(gpu, &uploads)?;
            if room.is_none() {
                gpu.poll()?;
                room = self.reserve(gpu, &uploads)?;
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

    fn reserve(&self, gpu: &Gpu, uploads: &[&mut Upload]) -> Result<Option<Room>> {
        let ring = gpu.chunks()?;
        let mut chunks = lock(&self.0);
        if chunks.last().is_none_or(|chunk| chunk.used + uploads[0].bytes() > CHUNK_BYTES) {
            let Some(staging) = ring.try_take() else { return Ok(None) };
            chunks.push(Chunk { staging, used: 0 });
        }
        let chunk = chunks.len() - 1;
        let Chunk { staging, used } = &mut chunks[chunk];
        let mut room = Room { buffer: staging.buffer.clone(), chunk, offset: *used, bytes: 0, uploads: 0 };
        for upload in uploads {
            if *used + upload.bytes() > CHUNK_BYTES {
                break;
            }
            *used += upload.bytes();
            room.bytes += upload.bytes();
            room.uploads += 1;
        }
        Ok(Some(room))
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
