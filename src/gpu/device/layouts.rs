//! Bind groups of storage buffers, which are all that our shaders bind.

/// The most storage buffers that a kernel binds. It is wgpu's default limit.
pub(crate) const MOST_BINDINGS: usize = 8;

/// What a shader may do with a buffer.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum BufferAccess {
    Read,
    /// Reads from an offset that is given with each dispatch.
    ReadAtOffset,
    ReadWrite,
}

/// The layouts of the augmenting kernels' three bind groups: the lists, a source and a destination.
#[derive(Clone)]
pub(crate) struct BindLayouts {
    /// The jobs, the program, the tables and the totals, for the kernels that read pixels.
    pub lists: wgpu::BindGroupLayout,
    /// The same four, for the kernels that write the program and the tables.
    pub writable_lists: wgpu::BindGroupLayout,
    /// The images, and their partners in mixing.
    pub source: wgpu::BindGroupLayout,
    pub destination: wgpu::BindGroupLayout,
}

impl BindLayouts {
    pub fn new(device: &wgpu::Device) -> Self {
        use BufferAccess::*;
        // The offset selects a dispatch's jobs from the submission's.
        Self {
            lists: storage_layout(device, &[ReadAtOffset, Read, Read, ReadWrite]),
            writable_lists: storage_layout(
                device,
                &[ReadAtOffset, ReadWrite, ReadWrite, ReadWrite],
            ),
            source: storage_layout(device, &[Read, Read]),
            destination: storage_layout(device, &[ReadWrite]),
        }
    }
}

/// Makes the layout of a group whose bindings are numbered from 0.
pub(crate) fn storage_layout(
    device: &wgpu::Device,
    bindings: &[BufferAccess],
) -> wgpu::BindGroupLayout {
    let mut entries = Vec::new();
    for (binding, &access) in (0..).zip(bindings) {
        entries.push(wgpu::BindGroupLayoutEntry {
            binding,
            visibility: wgpu::ShaderStages::COMPUTE,
            ty: wgpu::BindingType::Buffer {
                ty: wgpu::BufferBindingType::Storage {
                    read_only: access != BufferAccess::ReadWrite,
                },
                has_dynamic_offset: access == BufferAccess::ReadAtOffset,
                min_binding_size: None,
            },
            count: None,
        });
    }
    device.create_bind_group_layout(&wgpu::BindGroupLayoutDescriptor {
        label: None,
        entries: &entries,
    })
}

/// Makes a group whose bindings are numbered from 0.
pub(crate) fn bind_group(
    device: &wgpu::Device,
    layout: &wgpu::BindGroupLayout,
    buffers: &[wgpu::BufferBinding],
) -> wgpu::BindGroup {
    let mut entries = Vec::with_capacity(buffers.len());
    for (binding, buffer) in (0..).zip(buffers) {
        entries.push(wgpu::BindGroupEntry {
            binding,
            resource: wgpu::BindingResource::Buffer(buffer.clone()),
        });
    }
    device.create_bind_group(&wgpu::BindGroupDescriptor {
        label: None,
        layout,
        entries: &entries,
    })
}
