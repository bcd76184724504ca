//! Turns one submission's decoding into dispatches.

use std::ops::Range;

use super::job::{DECODE, DecodeJob, GatherJob, PAINT, PAINT_THREADS, QUADS_A_WORKGROUP};
use super::kernels::{JpegKernels, SLABS_A_DISPATCH};
use crate::gpu::device::{BINDING_ALIGNMENT, bind_group};
use crate::gpu::shaders::grid::{self, GridEntry};

/// The buffers that decoding uses.
pub(crate) struct JpegBuffers<'a> {
    /// Has a copy of [`JpegDispatches::table`].
    pub table: &'a wgpu::Buffer,
    pub records: &'a wgpu::Buffer,
    pub samples: &'a wgpu::Buffer,
    pub pixels: &'a wgpu::Buffer,
}

/// A job for `gather`, and the slab that it reads.
pub(crate) struct SlabGather<'a> {
    pub slab: &'a wgpu::Buffer,
    pub job: GatherJob,
}

pub(crate) struct JpegDispatches<'a> {
    /// The decoding jobs, and then each dispatch's gathering jobs. The caller uploads it.
    pub table: Vec<u8>,
    /// The bytes of the table that have the decoding jobs.
    jobs: Range<usize>,
    /// The workgroups of the kernels `DECODE` and `PAINT`.
    workgroups: [u32; 2],
    gathers: Vec<GatherDispatch<'a>>,
}

struct GatherDispatch<'a> {
    slabs: Vec<&'a wgpu::Buffer>,
    /// The bytes of the table that have its jobs.
    jobs: Range<usize>,
    grid_width: u32,
}

impl<'a> JpegDispatches<'a> {
    /// Gives each job its workgroups. It sorts the gathers by their slabs.
    pub fn new(kernels: &JpegKernels, jobs: &[DecodeJob], gathers: &mut [SlabGather<'a>]) -> Self {
        let mut table = Vec::new();
        let mut workgroups = [0; 2];
        for job in jobs {
            table.extend_from_slice(bytemuck::bytes_of(&DecodeJob {
                first_workgroups: workgroups,
                ..*job
            }));
            // A thread decodes one segment, or paints one tile.
            let [_, mcu_rows] = job.mcus;
            let [tile_columns, tile_rows] = job.tiles;
            workgroups[DECODE] += (job.segments * mcu_rows).div_ceil(kernels.tuning.threads as u32);
            workgroups[PAINT] += (tile_columns * tile_rows).div_ceil(PAINT_THREADS as u32);
        }
        let jobs = 0..table.len();

        gathers.sort_unstable_by_key(|gather| gather.slab);
        let by_slab: Vec<_> = gathers.chunk_by(|a, b| a.slab == b.slab).collect();
        let mut dispatches = Vec::new();
        for few_slabs in by_slab.chunks(SLABS_A_DISPATCH) {
            dispatches.push(GatherDispatch::new(few_slabs, &mut table));
        }
        Self {
            table,
            jobs,
            workgroups,
            gathers: dispatches,
        }
    }

    /// Returns how many dispatches there are.
    pub fn count(&self) -> usize {
        self.gathers.len() + self.workgroups.len()
    }

    pub fn encode(
        &self,
        device: &wgpu::Device,
        kernels: &JpegKernels,
        buffers: &JpegBuffers,
        pass: &mut wgpu::ComputePass,
    ) {
        for gather in &self.gathers {
            gather.encode(device, kernels, buffers, pass);
        }
        let bindings = [
            part_of(buffers.table, &self.jobs),
            buffers.records.as_entire_buffer_binding(),
            buffers.samples.as_entire_buffer_binding(),
            buffers.pixels.as_entire_buffer_binding(),
        ];
        pass.set_pipeline(&kernels.decode);
        pass.set_bind_group(
            0,
            &bind_group(device, &kernels.decode_layout, &bindings),
            &[],
        );
        pass.dispatch_workgroups(self.workgroups[DECODE], 1, 1);
        pass.set_pipeline(&kernels.paint);
        pass.dispatch_workgroups(self.workgroups[PAINT], 1, 1);
    }
}

impl<'a> GatherDispatch<'a> {
    /// Takes the gathers of each of its slabs, and adds them to the table.
    fn new(by_slab: &[&[SlabGather<'a>]], table: &mut Vec<u8>) -> Self {
        let mut jobs = Vec::new();
        for (slab, gathers) in (0..).zip(by_slab) {
            jobs.extend(
                gathers
                    .iter()
                    .map(|gather| GatherJob { slab, ..gather.job }),
            );
        }
        let workgroups = jobs
            .iter()
            .map(|job| job.quads.div_ceil(QUADS_A_WORKGROUP as u32));
        let entries = grid::entries(workgroups.clone());

        let start = table.len().next_multiple_of(BINDING_ALIGNMENT);
        table.resize(start, 0);
        for (
            job,
            GridEntry {
                first_workgroup,
                row_start,
            },
        ) in jobs.iter().zip(entries)
        {
            table.extend_from_slice(bytemuck::bytes_of(&GatherJob {
                first_workgroup,
                row_start,
                ..*job
            }));
        }
        let slabs = by_slab.iter().map(|gathers| gathers[0].slab).collect();
        Self {
            slabs,
            jobs: start..table.len(),
            grid_width: grid::width(workgroups),
        }
    }

    fn encode(
        &self,
        device: &wgpu::Device,
        kernels: &JpegKernels,
        buffers: &JpegBuffers,
        pass: &mut wgpu::ComputePass,
    ) {
        let mut bindings = vec![
            part_of(buffers.table, &self.jobs),
            buffers.records.as_entire_buffer_binding(),
        ];
        // Every binding needs a buffer, so with too few slabs they are bound again.
        for slab in self.slabs.iter().cycle().take(SLABS_A_DISPATCH) {
            bindings.push(slab.as_entire_buffer_binding());
        }
        pass.set_pipeline(&kernels.gather);
        pass.set_bind_group(
            0,
            &bind_group(device, &kernels.gather_layout, &bindings),
            &[],
        );
        let grid_height = self.jobs.len() / size_of::<GatherJob>();
        pass.dispatch_workgroups(self.grid_width, grid_height as u32, 1);
    }
}

fn part_of<'a>(buffer: &'a wgpu::Buffer, bytes: &Range<usize>) -> wgpu::BufferBinding<'a> {
    wgpu::BufferBinding {
        buffer,
        offset: bytes.start as u64,
        size: wgpu::BufferSize::new(bytes.len() as u64),
    }
}
