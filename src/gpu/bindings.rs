//! Bind groups. A dispatch has up to three: the workspace's lists, a source and a destination.

use std::cmp::Ordering;
use std::ops::Range;
use std::ptr;
use std::sync::OnceLock;

use super::limits::BINDING_ALIGNMENT;
use super::{Export, Gpu};
use crate::error::Result;
use crate::pipeline::runtime::Attachment;

/// The most storage buffers that a kernel binds. It is wgpu's default limit.
pub(super) const BINDINGS: u32 = 8;

#[derive(Clone)]
pub(super) struct Layouts {
    /// Jobs, program, tables and totals, for the kernels that read pixels.
    pub lists: wgpu::BindGroupLayout,
    /// The same, for the kernels that write the program and the tables.
    pub writable_lists: wgpu::BindGroupLayout,
    /// The images, and their partners in mixing.
    pub source: wgpu::BindGroupLayout,
    pub destination: wgpu::BindGroupLayout,
}

/// A buffer of images. It owns its bind groups, so they are made once and are freed with it.
pub(super) struct Bindable {
    pub attachment: Attachment,
    /// Present if it was made for another API, even if that failed.
    pub export: Option<Result<Export>>,
    pub buffer: wgpu::Buffer,
    as_source: OnceLock<wgpu::BindGroup>,
    as_destination: OnceLock<wgpu::BindGroup>,
}

/// As much of a buffer as the device can bind, from `start` on. Most buffers are one window.
#[derive(Clone, Copy)]
pub(super) struct Window<'a> {
    of: &'a Bindable,
    start: usize,
}

/// Where an image is, for a job that has the window bound.
#[derive(Clone, Copy)]
pub(super) struct Place<'a> {
    pub window: Window<'a>,
    pub word: u32,
}

impl Layouts {
    pub fn new(device: &wgpu::Device) -> Self {
        let layout = |are_read_only: &[bool], begins_with_jobs: bool| {
            let entry = |(binding, &read_only)| wgpu::BindGroupLayoutEntry {
                binding,
                visibility: wgpu::ShaderStages::COMPUTE,
                ty: wgpu::BindingType::Buffer {
                    ty: wgpu::BufferBindingType::Storage { read_only },
                    // The offset selects a dispatch's jobs.
                    has_dynamic_offset: begins_with_jobs && binding == 0,
                    min_binding_size: None,
                },
                count: None,
            };
            let entries: Vec<_> = (0..).zip(are_read_only).map(entry).collect();
            device
                .create_bind_group_layout(&wgpu::BindGroupLayoutDescriptor { label: None, entries: &entries })
        };
        Self {
            lists: layout(&[true, true, true, false], true),
            writable_lists: layout(&[true, false, false, false], true),
            source: layout(&[true, true], false),
            destination: layout(&[false], false),
        }
    }
}

impl Gpu {
    pub(super) fn bind_group<const N: usize>(
        &self,
        layout: &wgpu::BindGroupLayout,
        buffers: [wgpu::BufferBinding; N],
    ) -> wgpu::BindGroup {
        let entry = |(binding, buffer)| wgpu::BindGroupEntry {
            binding,
            resource: wgpu::BindingResource::Buffer(buffer),
        };
        let entries: Vec<_> = (0..).zip(buffers).map(entry).collect();
        self.device.create_bind_group(&wgpu::BindGroupDescriptor { label: None, layout, entries: &entries })
    }
}

impl Bindable {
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
        Self { export: Some(export), ..Self::new(buffer) }
    }

    /// For a buffer that the device can bind whole.
    pub fn at(&self, byte: usize) -> Place<'_> {
        Place { window: Window { of: self, start: 0 }, word: (byte / 4) as u32 }
    }

    /// Finds a window that holds `bytes`, and that their neighbours are likely to share.
    pub fn locate(&self, gpu: &Gpu, bytes: Range<usize>) -> Place<'_> {
        let mut start = bytes.start - bytes.start % gpu.binding_bytes;
        if bytes.end > start + gpu.binding_bytes {
            start = bytes.start - bytes.start % BINDING_ALIGNMENT;
        }
        Place { window: Window { of: self, start }, word: ((bytes.start - start) / 4) as u32 }
    }
}

impl Window<'_> {
    /// Binds it as the source. `partners` is a window of the same buffer.
    pub fn bind_as_source(self, gpu: &Gpu, partners: Self, pass: &mut wgpu::ComputePass) {
        let make = || gpu.bind_group(&gpu.layouts.source, [self.binding(gpu), partners.binding(gpu)]);
        if self.is_whole(gpu) {
            pass.set_bind_group(1, self.of.as_source.get_or_init(make), &[]);
        } else {
            pass.set_bind_group(1, &make(), &[]);
        }
    }

    pub fn bind_as_destination(self, gpu: &Gpu, pass: &mut wgpu::ComputePass) {
        let make = || gpu.bind_group(&gpu.layouts.destination, [self.binding(gpu)]);
        if self.is_whole(gpu) {
            pass.set_bind_group(2, self.of.as_destination.get_or_init(make), &[]);
        } else {
            pass.set_bind_group(2, &make(), &[]);
        }
    }

    fn is_whole(self, gpu: &Gpu) -> bool {
        self.of.buffer.size() <= gpu.binding_bytes as u64
    }

    fn binding(&self, gpu: &Gpu) -> wgpu::BufferBinding<'_> {
        let (buffer, offset) = (&self.of.buffer, self.start as u64);
        let size = wgpu::BufferSize::new((buffer.size() - offset).min(gpu.binding_bytes as u64));
        wgpu::BufferBinding { buffer, offset, size }
    }
}

impl Ord for Window<'_> {
    fn cmp(&self, other: &Self) -> Ordering {
        (ptr::from_ref(self.of), self.start).cmp(&(ptr::from_ref(other.of), other.start))
    }
}

impl PartialOrd for Window<'_> {
    fn partial_cmp(&self, other: &Self) -> Option<Ordering> {
        Some(self.cmp(other))
    }
}

impl PartialEq for Window<'_> {
    fn eq(&self, other: &Self) -> bool {
        self.cmp(other).is_eq()
    }
}

impl Eq for Window<'_> {}
