//! Compiles the decoder's shaders.

use super::job::{DecodeJob, GatherJob, constants_in_wgsl};
use crate::gpu::device::BufferAccess::{Read, ReadWrite};
use crate::gpu::device::{MOST_BINDINGS, storage_layout};
use crate::gpu::shaders::ModuleSource;
use crate::pipeline::runtime::swept;

/// How many slabs `shaders/jpeg/gather.wgsl` binds, beside its jobs and its destination.
pub(super) const SLABS_A_DISPATCH: usize = MOST_BINDINGS - 2;

/// The choices that only a measurement on a card can settle. The pixels do not depend on them.
#[derive(Clone, Copy, Debug)]
pub(crate) struct DecoderTuning {
    /// How many bits one Huffman lookup sees.
    pub lookup_bits: usize,
    /// How many segments a workgroup decodes.
    pub threads: usize,
}

impl Default for DecoderTuning {
    /// Takes two warps, and the widest lookup that then fits in the 16 KiB of workgroup memory
    /// which every device has.
    fn default() -> Self {
        Self {
            lookup_bits: swept!("FEEDLINE_LOOKUP_BITS", 10),
            threads: swept!("FEEDLINE_DECODE_THREADS", 64),
        }
    }
}

#[derive(Clone)]
pub(crate) struct JpegKernels {
    pub(super) tuning: DecoderTuning,
    pub(super) gather_layout: wgpu::BindGroupLayout,
    pub(super) gather: wgpu::ComputePipeline,
    /// `paint` has this layout too.
    pub(super) decode_layout: wgpu::BindGroupLayout,
    pub(super) decode: wgpu::ComputePipeline,
    pub(super) paint: wgpu::ComputePipeline,
}

impl JpegKernels {
    pub const COUNT: u64 = 3;

    pub fn new(device: &wgpu::Device, tuning: DecoderTuning) -> Self {
        let decoding = decoding_source(tuning).parse(device);
        let gathering = gathering_source().parse(device);
        let decode_layout = storage_layout(device, &[Read, Read, ReadWrite, ReadWrite]);
        let mut gather_bindings = vec![Read, ReadWrite];
        gather_bindings.extend([Read; SLABS_A_DISPATCH]);
        let gather_layout = storage_layout(device, &gather_bindings);
        Self {
            tuning,
            gather: pipeline(device, &gather_layout, &gathering, "gather"),
            decode: pipeline(device, &decode_layout, &decoding, "decode"),
            paint: pipeline(device, &decode_layout, &decoding, "paint"),
            gather_layout,
            decode_layout,
        }
    }
}

/// Returns the module of `decode` and `paint`.
pub(crate) fn decoding_source(
    DecoderTuning {
        lookup_bits,
        threads,
    }: DecoderTuning,
) -> ModuleSource {
    source(&[
        &format!("const LOOKUP_BITS = {lookup_bits}u;\n"),
        &format!("const DECODE_THREADS = {threads}u;\n"),
        DecodeJob::WGSL,
        include_str!("../../../shaders/jpeg/job.wgsl"),
        include_str!("../../../shaders/jpeg/stream.wgsl"),
        include_str!("../../../shaders/jpeg/tables.wgsl"),
        include_str!("../../../shaders/jpeg/block.wgsl"),
        include_str!("../../../shaders/jpeg/transform.wgsl"),
        include_str!("../../../shaders/jpeg/decode.wgsl"),
        include_str!("../../../shaders/jpeg/colour.wgsl"),
        include_str!("../../../shaders/jpeg/paint.wgsl"),
    ])
}

/// Returns the module of `gather`.
pub(crate) fn gathering_source() -> ModuleSource {
    source(&[
        GatherJob::WGSL,
        include_str!("../../../shaders/grid.wgsl"),
        include_str!("../../../shaders/jpeg/gather.wgsl"),
    ])
}

fn source(parts: &[&str]) -> ModuleSource {
    ModuleSource::of_ours(constants_in_wgsl() + &parts.concat())
}

fn pipeline(
    device: &wgpu::Device,
    layout: &wgpu::BindGroupLayout,
    module: &wgpu::ShaderModule,
    name: &str,
) -> wgpu::ComputePipeline {
    let layout = device.create_pipeline_layout(&wgpu::PipelineLayoutDescriptor {
        label: None,
        bind_group_layouts: &[Some(layout)],
        immediate_size: 0,
    });
    device.create_compute_pipeline(&wgpu::ComputePipelineDescriptor {
        label: Some(name),
        layout: Some(&layout),
        module,
        entry_point: Some(name),
        // The kernels write all the workgroup memory that they read, so clearing it would be
        // wasted.
        compilation_options: wgpu::PipelineCompilationOptions {
            zero_initialize_workgroup_memory: false,
            ..Default::default()
        },
        cache: None,
    })
}
