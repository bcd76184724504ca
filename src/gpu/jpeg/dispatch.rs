//! Turns one submission's decoding into dispatches.

use std::ops::Range;

use super::job::{DECODE, Gather, Job, PAINT, PAINT_THREADS, QUADS_A_WORKGROUP};
use super::kernels::{Kernels, SLABS_A_DISPATCH};
use crate::gpu::limits::BINDING_ALIGNMENT;
use crate::gpu::shader::grid;

/// The buffers that decoding uses.
pub(in crate::gpu) struct Buffers<'a> {
    /// Has the `table` of the dispatches.
    pub table: &'a wgpu::Buffer,
    pub records: &'a wgpu::Buffer,
    pub samples: &'a wgpu::Buffer,
    pub pixels: &'a wgpu::Buffer,
}

pub(in crate::gpu) struct Dispatches<'a> {
    /// The jobs and then the gathers, to be uploaded.
    pub table: Vec<u8>,
    jobs: Range<usize>,
    workgroups: [u32; 2],
    gatherings: Vec<Gathering<'a>>,
}

/// One dispatch of `gather`.
struct Gathering<'a> {
    slabs: Vec<&'a wgpu::Buffer>,
    /// Bytes of the table.
    gathers: Range<usize>,
    grid_width: u32,
}

impl<'a> Dispatches<'a> {
    /// Each gather comes with its slab.
    pub fn new(kernels: &Kernels, jobs: &[Job], gathers: &mut [(&'a wgpu::Buffer, Gather)]) -> Self {
        let (mut table, mut workgroups) = (Vec::new(), [0; 2]);
        for job in jobs {
            table.extend_from_slice(bytemuck::bytes_of(&Job { first_workgroups: workgroups, ..*job }));
            workgroups[DECODE] += (job.segments * job.mcus[1]).div_ceil(kernels.tuning.threads as u32);
            workgroups[PAINT] += (job.tiles[0] * job.tiles[1]).div_ceil(PAINT_THREADS as u32);
        }
        let jobs = 0..table.len();
        gathers.sort_unstable_by_key(|&(slab, _)| slab);
        let by_slab: Vec<_> = gathers.chunk_by(|a, b| a.0 == b.0).collect();
        let gatherings =
            by_slab.chunks(SLABS_A_DISPATCH).map(|slabs| Gathering::new(slabs, &mut table)).collect();
        Self { table, jobs, workgroups, gatherings }
    }

    pub fn count(&self) -> usize {
        self.gatherings.len() + 2
    }

    pub fn encode(
        &self,
        device: &wgpu::Device,
        kernels: &Kernels,
        buffers: &Buffers,
        pass: &mut wgpu::ComputePass,
    ) {
        let part_of_table = |bytes: &Range<usize>| {
            wgpu::BindingResource::Buffer(wgpu::BufferBinding {
                buffer: buffers.table,
                offset: bytes.start as u64,
                size: wgpu::BufferSize::new(bytes.len() as u64),
            })
        };
        for Gathering { slabs, gathers, grid_width } in &self.gatherings {
            let mut bindings = vec![part_of_table(gathers), buffers.records.as_entire_binding()];
            bindings.extend(slabs.iter().cycle().take(SLABS_A_DISPATCH).map(|slab| slab.as_entire_binding()));
            pass.set_pipeline(&kernels.gather);
            pass.set_bind_group(0, &bind_group(device, &kernels.gather_layout, bindings), &[]);
            pass.dispatch_workgroups(*grid_width, (gathers.len() / size_of::<Gather>()) as u32, 1);
        }
        let mut bindings = vec![part_of_table(&self.jobs)];
        bindings
            .extend([buffers.records, buffers.samples, buffers.pixels].map(wgpu::Buffer::as_entire_binding));
        pass.set_pipeline(&kernels.decode);
        pass.set_bind_group(0, &bind_group(device, &kernels.layout, bindings), &[]);
        pass.dispatch_workgroups(self.workgroups[DECODE], 1, 1);
        pass.set_pipeline(&kernels.paint);
        pass.dispatch_workgroups(self.workgroups[PAINT], 1, 1);
    }
}

impl<'a> Gathering<'a> {
    fn new(by_slab: &[&[(&'a wgpu::Buffer, Gather)]], table: &mut Vec<u8>) -> Self {
        let mut jobs = Vec::new();
        for (slab, gathers) in (0..).zip(by_slab) {
            jobs.extend(gathers.iter().map(|(_, gather)| Gather { slab, ..*gather }));
        }
        let workgroups = jobs.iter().map(|job| job.quads.div_ceil(QUADS_A_WORKGROUP as u32));
        let start = table.len().next_multiple_of(BINDING_ALIGNMENT);
        table.resize(start, 0);
        for (job, grid::Entry { first_workgroup, row_start }) in
            jobs.iter().zip(grid::entries(workgroups.clone()))
        {
            table.extend_from_slice(bytemuck::bytes_of(&Gather { first_workgroup, row_start, ..*job }));
        }
        let slabs = by_slab.iter().map(|gathers| gathers[0].0).collect();
        Self { slabs, gathers: start..table.len(), grid_width: grid::width(workgroups) }
    }
}

fn bind_group(
    device: &wgpu::Device,
    layout: &wgpu::BindGroupLayout,
    bindings: Vec<wgpu::BindingResource>,
) -> wgpu::BindGroup {
    let entries: Vec<_> =
        (0..).zip(bindings).map(|(binding, resource)| wgpu::BindGroupEntry { binding, resource }).collect();
    device.create_bind_group(&wgpu::BindGroupDescriptor { label: None, layout, entries: &entries })
}
