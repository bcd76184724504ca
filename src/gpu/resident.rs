//! Images that stay in GPU memory.

use std::sync::atomic::Ordering::Relaxed;
use std::sync::{Arc, Mutex};

use wgpu::BufferUsages;

use super::Gpu;
use crate::error::Result;
use crate::runtime::lock;

/// Images share buffers of this size, since a device allows only some thousands of allocations.
const SLAB_BYTES: usize = 64 << 20;
const WORD: usize = wgpu::COPY_BUFFER_ALIGNMENT as usize;

/// Takes images until a limit is reached, and never evicts one.
pub(crate) struct Residence {
    gpu: Arc<Gpu>,
    state: Mutex<State>,
}

struct State {
    /// The newest buffer, and how much of it is used.
    slab: Option<(wgpu::Buffer, usize)>,
    room: usize,
}

/// Where one image is. Its buffer is freed with the last image in it.
pub(crate) struct Resident {
    pub gpu: Arc<Gpu>,
    pub buffer: wgpu::Buffer,
    pub offset: usize,
}

impl Residence {
    pub fn new(gpu: Arc<Gpu>, limit: usize) -> Self {
        Self { gpu, state: Mutex::new(State { slab: None, room: limit - limit % WORD }) }
    }

    /// Uploads an image's bytes, if there is room.
    pub fn admit(&self, bytes: &[u8]) -> Result<Option<Resident>> {
        let gpu = &self.gpu;
        let Some((buffer, offset)) = self.reserve(bytes.len().next_multiple_of(WORD))? else {
            return Ok(None);
        };
        let (words, rest) = bytes.split_at(bytes.len() - bytes.len() % WORD);
        gpu.guarded(|| {
            gpu.queue.write_buffer(&buffer, offset as u64, words);
            if !rest.is_empty() {
                let last: [u8; WORD] = std::array::from_fn(|at| rest.get(at).copied().unwrap_or(0));
                gpu.queue.write_buffer(&buffer, (offset + words.len()) as u64, &last);
            }
            // Until something is submitted, wgpu keeps its copies of what was written.
            gpu.queue.submit([]);
            Ok(())
        })?;
        gpu.pixel_bytes_uploaded.fetch_add(bytes.len() as u64, Relaxed);
        Ok(Some(Resident { gpu: gpu.clone(), buffer, offset }))
    }

    fn reserve(&self, bytes: usize) -> Result<Option<(wgpu::Buffer, usize)>> {
        let State { slab, room } = &mut *lock(&self.state);
        if slab.as_ref().is_none_or(|(buffer, used)| used + bytes > buffer.size() as usize) {
            let size = SLAB_BYTES.min(*room);
            if bytes > size {
                return Ok(None);
            }
            let usage = BufferUsages::COPY_SRC | BufferUsages::COPY_DST;
            *slab = Some((self.gpu.create_buffer("feedline cache", size, usage)?, 0));
            *room -= size;
        }
        Ok(slab.as_mut().map(|(buffer, used)| (buffer.clone(), std::mem::replace(used, *used + bytes))))
    }
}
