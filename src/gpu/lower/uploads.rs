//! Where workers put what a batch uploads, until the batch is delivered.
//!
//! A staging buffer is unmapped whole for a submission, so batches cannot share one. Each batch
//! takes chunks from the device's ring as it needs them. When there is none, an upload waits on the
//! host, and the submission copies it into its own staging buffer. That is so for a device's first
//! batches, from which it learns how large the chunks must be.

use std::sync::{Arc, Mutex};

use crate::decode::IndexedJpeg;
use crate::error::Result;
use crate::gpu::jpeg::{JpegRecord, RecordLayout};
use crate::gpu::memory::{StagingBuffer, StagingRing, StagingWriter, aligned};
use crate::gpu::state::Gpu;
use crate::image::{Image, Rect};
use crate::pipeline::runtime::lock;

/// What one row sends to the GPU.
pub(crate) enum RowUpload {
    /// It is still on the host.
    Waiting(UploadData),
    /// It has been copied to one of the batch's chunks.
    Staged {
        chunk: usize,
        offset: usize,
        bytes: usize,
    },
}

pub(crate) enum UploadData {
    /// A region of an image.
    Pixels(Image, Rect),
    /// Some segments of a JPEG, as a record with this layout.
    Segments(Arc<IndexedJpeg>, RecordLayout),
}

impl RowUpload {
    /// Returns the room that it takes in a staging buffer, and in the workspace.
    pub fn bytes(&self) -> usize {
        match self {
            Self::Waiting(UploadData::Pixels(image, rect)) => {
                aligned(rect.size().area() * image.format().pixel_bytes())
            }
            Self::Waiting(UploadData::Segments(_, layout)) => layout.bytes,
            Self::Staged { bytes, .. } => *bytes,
        }
    }

    /// Returns how much of the host's memory it keeps in use.
    pub fn heap_bytes(&self) -> usize {
        match self {
            Self::Waiting(UploadData::Pixels(image, _)) => image.heap_bytes(),
            Self::Waiting(UploadData::Segments(jpeg, _)) => jpeg.heap_bytes(),
            Self::Staged { bytes, .. } => *bytes,
        }
    }
}

impl UploadData {
    pub fn write(&self, writer: &mut StagingWriter) {
        match self {
            Self::Pixels(image, rect) => write_pixels(image, *rect, writer),
            Self::Segments(jpeg, layout) => {
                JpegRecord::new(jpeg, layout.clone()).write(writer.next(layout.bytes));
            }
        }
    }
}

fn write_pixels(image: &Image, rect: Rect, writer: &mut StagingWriter) {
    let pixel_bytes = image.format().pixel_bytes();
    let pitch = image.width() * pixel_bytes;
    let rows = &image.bytes()[rect.top * pitch..][..rect.height * pitch];
    if rect.width == image.width() {
        writer.put(rows);
    } else {
        for row in rows.chunks_exact(pitch) {
            writer.put(&row[rect.left * pixel_bytes..][..rect.width * pixel_bytes]);
        }
    }
    writer.align();
}

/// The staging memory of one batch, which all of its ranges share.
#[derive(Default)]
pub(crate) struct BatchStaging {
    /// Only the last is still being filled.
    chunks: Mutex<Vec<StagingChunk>>,
}

pub(crate) struct StagingChunk {
    pub staging: StagingBuffer,
    used: usize,
}

impl StagingChunk {
    fn has_room_for(&self, upload: &RowUpload) -> bool {
        self.used + upload.bytes() <= self.staging.buffer.size() as usize
    }
}

/// A part of a chunk that one worker may fill, without holding a lock.
struct ChunkReservation {
    buffer: wgpu::Buffer,
    chunk: usize,
    offset: usize,
    bytes: usize,
    /// How many of the waiting uploads it is for, from the first on.
    uploads: usize,
}

impl BatchStaging {
    /// Stages as many uploads as there is room for at this moment, and lets go of their images.
    pub fn stage<'a>(
        &self,
        gpu: &Gpu,
        uploads: impl Iterator<Item = &'a mut RowUpload>,
    ) -> Result<()> {
        gpu.check_not_forked()?;
        let Some(ring) = gpu.resources.chunks.get() else {
            return Ok(());
        };
        let mut waiting: Vec<_> = uploads
            .filter(|upload| upload.bytes() <= ring.bytes)
            .collect();
        while !waiting.is_empty() {
            let mut reservation = self.reserve(&ring, &waiting);
            if reservation.is_none() {
                // Only a poll maps the chunks of submissions that have ended.
                gpu.poll()?;
                reservation = self.reserve(&ring, &waiting);
            }
            let Some(reservation) = reservation else {
                break;
            };
            reservation.fill(waiting.drain(..reservation.uploads))?;
        }
        Ok(())
    }

    /// Takes room in one chunk for as many of the uploads as fit, which is at least the first.
    /// Returns `None` if that needs another chunk, and none is free.
    fn reserve(&self, ring: &StagingRing, uploads: &[&mut RowUpload]) -> Option<ChunkReservation> {
        let mut chunks = lock(&self.chunks);
        if !chunks
            .last()
            .is_some_and(|chunk| chunk.has_room_for(uploads[0]))
        {
            chunks.push(StagingChunk {
                staging: ring.try_take()?,
                used: 0,
            });
        }
        let index = chunks.len() - 1;
        let chunk = &mut chunks[index];
        let offset = chunk.used;
        let mut count = 0;
        while count < uploads.len() && chunk.has_room_for(uploads[count]) {
            chunk.used += uploads[count].bytes();
            count += 1;
        }
        let buffer = chunk.staging.buffer.clone();
        Some(ChunkReservation {
            buffer,
            chunk: index,
            offset,
            bytes: chunk.used - offset,
            uploads: count,
        })
    }

    /// Takes the chunks, ready to be submitted. Every range must have been staged by then.
    pub fn close(&self) -> Vec<StagingChunk> {
        let mut chunks = std::mem::take(&mut *lock(&self.chunks));
        for chunk in &mut chunks {
            chunk.staging.unmap();
        }
        chunks
    }
}

impl ChunkReservation {
    fn fill<'a>(&self, uploads: impl Iterator<Item = &'a mut RowUpload>) -> Result<()> {
        let mut writer = StagingWriter::new(&self.buffer, self.offset, self.bytes)?;
        let mut offset = self.offset;
        for upload in uploads {
            if let RowUpload::Waiting(data) = upload {
                data.write(&mut writer);
            }
            let bytes = upload.bytes();
            *upload = RowUpload::Staged {
                chunk: self.chunk,
                offset,
                bytes,
            };
            offset += bytes;
        }
        Ok(())
    }
}
