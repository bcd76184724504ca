//! Binds buffers of images as a dispatch's source or destination.
//!
//! A tensor can be larger than a device can bind. So a dispatch binds a *window* on a buffer, and
//! its jobs count their places from the window's start.

use std::cmp::Ordering;
use std::ops::Range;
use std::ptr;
use std::sync::OnceLock;

use super::export::Export;
use crate::error::Result;
use crate::gpu::device::{BINDING_ALIGNMENT, GpuContext, bind_group};
use crate::pipeline::runtime::Attachment;

/// The numbers of the two bind groups in the shaders.
const SOURCE_GROUP: u32 = 1;
const DESTINATION_GROUP: u32 = 2;

/// A buffer of images. It owns its bind groups, so they are made once and are freed with it.
pub(crate) struct BindableBuffer {
    /// What an importer made of the memory. It comes first, so that it is dropped before the
    /// buffer.
    pub attachment: Attachment,
    /// Present if the buffer was made for another API, even if exporting it failed.
    pub export: Option<Result<Export>>,
    pub buffer: wgpu::Buffer,
    as_source: OnceLock<wgpu::BindGroup>,
    as_destination: OnceLock<wgpu::BindGroup>,
}

/// As much of a buffer as the device can bind, from the byte `start` on. Most buffers are one
/// window.
#[derive(Clone, Copy)]
pub(crate) struct BindingWindow<'a> {
    of: &'a BindableBuffer,
    start: usize,
}

/// Where an image is, for a job that has the window bound.
#[derive(Clone, Copy)]
pub(crate) struct ImageAddress<'a> {
    pub window: BindingWindow<'a>,
    pub word: u32,
}

impl BindableBuffer {
    pub fn new(buffer: wgpu::Buffer) -> Self {
        Self {
            attachment: Attachment::default(),
            export: None,
            buffer,
            as_source: OnceLock::new(),
            as_destination: OnceLock::new(),
        }
    }

    pub fn for_export(buffer: wgpu::Buffer, export: Result<Export>) -> Self {
        Self {
            export: Some(export),
            ..Self::new(buffer)
        }
    }

    /// Returns the address of a byte, in a buffer that the device can bind whole.
    pub fn at(&self, byte: usize) -> ImageAddress<'_> {
        ImageAddress {
            window: BindingWindow { of: self, start: 0 },
            word: (byte / 4) as u32,
        }
    }

    /// Returns the address of some bytes, in a buffer of any size. There must be at most
    /// [`MOST_ROW_BYTES`](super::limits::MOST_ROW_BYTES) of them.
    pub fn locate(&self, context: &GpuContext, bytes: Range<usize>) -> ImageAddress<'_> {
        // Windows lie end to end, so that neighbouring rows share one, and so a dispatch.
        let mut start = bytes.start - bytes.start % context.binding_bytes;
        // A row that lies across two of those gets a window of its own.
        if bytes.end > start + context.binding_bytes {
            start = bytes.start - bytes.start % BINDING_ALIGNMENT;
        }
        debug_assert!(bytes.end <= start + context.binding_bytes);
        ImageAddress {
            window: BindingWindow { of: self, start },
            word: ((bytes.start - start) / 4) as u32,
        }
    }
}

impl BindingWindow<'_> {
    /// Binds it as the source. `partners` must be a window on the same buffer.
    pub fn bind_as_source(
        self,
        context: &GpuContext,
        partners: Self,
        pass: &mut wgpu::ComputePass,
    ) {
        let make = || {
            let buffers = [self.binding(context), partners.binding(context)];
            bind_group(&context.device, &context.layouts.source, &buffers)
        };
        if self.is_whole_buffer(context) {
            pass.set_bind_group(SOURCE_GROUP, self.of.as_source.get_or_init(make), &[]);
        } else {
            pass.set_bind_group(SOURCE_GROUP, &make(), &[]);
        }
    }

    pub fn bind_as_destination(self, context: &GpuContext, pass: &mut wgpu::ComputePass) {
        let make = || {
            bind_group(
                &context.device,
                &context.layouts.destination,
                &[self.binding(context)],
            )
        };
        if self.is_whole_buffer(context) {
            pass.set_bind_group(
                DESTINATION_GROUP,
                self.of.as_destination.get_or_init(make),
                &[],
            );
        } else {
            pass.set_bind_group(DESTINATION_GROUP, &make(), &[]);
        }
    }

    fn is_whole_buffer(self, context: &GpuContext) -> bool {
        self.of.buffer.size() <= context.binding_bytes as u64
    }

    fn binding(&self, context: &GpuContext) -> wgpu::BufferBinding<'_> {
        let buffer = &self.of.buffer;
        let offset = self.start as u64;
        let size = (buffer.size() - offset).min(context.binding_bytes as u64);
        wgpu::BufferBinding {
            buffer,
            offset,
            size: wgpu::BufferSize::new(size),
        }
    }
}

/// The order means nothing. It lets a sort bring the jobs of one window together.
impl Ord for BindingWindow<'_> {
    fn cmp(&self, other: &Self) -> Ordering {
        (ptr::from_ref(self.of), self.start).cmp(&(ptr::from_ref(other.of), other.start))
    }
}

impl PartialOrd for BindingWindow<'_> {
    fn partial_cmp(&self, other: &Self) -> Option<Ordering> {
        Some(self.cmp(other))
    }
}

impl PartialEq for BindingWindow<'_> {
    fn eq(&self, other: &Self) -> bool {
        self.cmp(other).is_eq()
    }
}

impl Eq for BindingWindow<'_> {}
