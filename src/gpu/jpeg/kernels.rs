//! Compiles the decoder's shaders.

use super::job::{Gather, Job, constants_in_wgsl};
use crate::gpu::shader::Source;
use crate::pipeline::runtime::swept;

/// How many slabs `shaders/jpeg/gather.wgsl` binds: all that wgpu's default limits leave room for.
pub(super) const SLABS_A_DISPATCH: usize = 6;

/// What only a measurement on a card can settle. Pixels do not depend on it.
#[derive(Clone, Copy, Debug)]
pub(in crate::gpu) struct Tuning {
    /// How many bits one Huffman lookup sees.
    pub lookup_bits: usize,
    /// How many segments a workgroup decodes.
    pub threads: usize,
}

impl Default for Tuning {
    /// As wide a lookup as fits, with two warps, in the 16 KiB of workgroup memory that every device has.
    fn default() -> Self {
        Self {
            lookup_bits: swept!("FEEDLINE_LOOKUP_BITS", 10),
            threads: swept!("FEEDLINE_DECODE_THREADS", 64),
        }
    }
}

#[derive(Clone)]
pub(in crate::gpu) struct Kernels {
    pub(super) tuning: Tuning,
    pub(super) gather_layout: wgpu::BindGroupLayout,
    pub(super) gather: wgpu::ComputePipeline,
    pub(super) layout: wgpu::BindGroupLayout,
    pub(super) decode: wgpu::ComputePipeline,
    pub(super) paint: wgpu::ComputePipeline,
}

impl Kernels {
    pub const COUNT: u64 = 3;

    pub fn new(device: &wgpu::Device, tuning: Tuning) -> Self {
        let decoding = decoding_source(tuning).parse(device);
        let gathering = gathering_source().parse(device);
        let layout = storage_layout(device, 4, &[2, 3]);
        let gather_layout = storage_layout(device, 2 + SLABS_A_DISPATCH as u32, &[1]);
        Self {
            tuning,
            gather: pipeline(device, &gather_layout, &gathering, "gather"),
            decode: pipeline(device, &layout, &decoding, "decode"),
            paint: pipeline(device, &layout, &decoding, "paint"),
            gather_layout,
            layout,
        }
    }
}

/// Has `decode` and `paint`.
pub(in crate::gpu) fn decoding_source(Tuning { lookup_bits, threads }: Tuning) -> Source {
    let tuned = format!("const LOOKUP_BITS = {lookup_bits}u;\nconst DECODE_THREADS = {threads}u;\n");
    source(&[
        &tuned,
        Job::WGSL,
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

pub(in crate::gpu) fn gathering_source() -> Source {
    source(&[
        Gather::WGSL,
        include_str!("../../../shaders/grid.wgsl"),
        include_str!("../../../shaders/jpeg/gather.wgsl"),
    ])
}

fn source(parts: &[&str]) -> Source {
    Source::of_ours(constants_in_wgsl() + &parts.concat())
}

fn storage_layout(device: &wgpu::Device, bindings: u32, written: &[u32]) -> wgpu::BindGroupLayout {
    let entry = |binding| wgpu::BindGroupLayoutEntry {
        binding,
        visibility: wgpu::ShaderStages::COMPUTE,
        ty: wgpu::BindingType::Buffer {
            ty: wgpu::BufferBindingType::Storage { read_only: !written.contains(&binding) },
            has_dynamic_offset: false,
            min_binding_size: None,
        },
        count: None,
    };
    let entries: Vec<_> = (0..bindings).map(entry).collect();
    device.create_bind_group_layout(&wgpu::BindGroupLayoutDescriptor { label: None, entries: &entries })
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
        // The kernels write all of it that they read.
        compilation_options: wgpu::PipelineCompilationOptions {
            zero_initialize_workgroup_memory: false,
            ..Default::default()
        },
        cache: None,
    })
}
