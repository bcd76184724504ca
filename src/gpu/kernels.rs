//! Compiles the shaders.

use super::job::{Job, PIXELS_A_THREAD, WORKGROUP_SIZE, constants_in_wgsl};

/// The storage buffers that `shaders/job.wgsl` declares. Only the first is read-only.
pub(super) const BINDINGS: u32 = 5;

/// The kernels, in the order in which they run within one step of a sweep.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(super) enum Kernel {
    Measure,
    Resolve,
    Sweep,
}

impl Kernel {
    /// The workgroups that a job needs.
    pub fn workgroups(self, job: &Job) -> u32 {
        match self {
            Self::Measure => (job.view_size[0] * job.view_size[1]).div_ceil(WORKGROUP_SIZE * PIXELS_A_THREAD),
            Self::Resolve => 1,
            Self::Sweep => (job.size[0] * job.size[1]).div_ceil(WORKGROUP_SIZE),
        }
    }
}

#[derive(Clone)]
pub(super) struct Kernels {
    pub layout: wgpu::BindGroupLayout,
    pipelines: [wgpu::ComputePipeline; 3],
}

pub(super) fn source() -> String {
    [
        &constants_in_wgsl(),
        include_str!("../../shaders/job.wgsl"),
        include_str!("../../shaders/fetch.wgsl"),
        include_str!("../../shaders/colour.wgsl"),
        include_str!("../../shaders/measure.wgsl"),
        include_str!("../../shaders/separable.wgsl"),
        include_str!("../../shaders/warp.wgsl"),
        include_str!("../../shaders/sharpen.wgsl"),
        include_str!("../../shaders/mix.wgsl"),
        include_str!("../../shaders/store.wgsl"),
        include_str!("../../shaders/sweep.wgsl"),
    ]
    .concat()
}

impl Kernels {
    pub fn new(device: &wgpu::Device) -> Self {
        let label = Some("feedline");
        let storage = |binding| wgpu::BindGroupLayoutEntry {
            binding,
            visibility: wgpu::ShaderStages::COMPUTE,
            ty: wgpu::BindingType::Buffer {
                ty: wgpu::BufferBindingType::Storage { read_only: binding == 0 },
                has_dynamic_offset: false,
                min_binding_size: None,
            },
            count: None,
        };
        let entries: Vec<_> = (0..BINDINGS).map(storage).collect();
        let layout =
            device.create_bind_group_layout(&wgpu::BindGroupLayoutDescriptor { label, entries: &entries });
        let pipeline_layout = device.create_pipeline_layout(&wgpu::PipelineLayoutDescriptor {
            label,
            bind_group_layouts: &[Some(&layout)],
            immediate_size: 0,
        });
        let module = device.create_shader_module(wgpu::ShaderModuleDescriptor {
            label,
            source: wgpu::ShaderSource::Wgsl(source().into()),
        });
        let pipelines = ["measure", "resolve", "sweep"].map(|name| {
            device.create_compute_pipeline(&wgpu::ComputePipelineDescriptor {
                label: Some(name),
                layout: Some(&pipeline_layout),
                module: &module,
                entry_point: Some(name),
                compilation_options: wgpu::PipelineCompilationOptions::default(),
                cache: None,
            })
        });
        Self { layout, pipelines }
    }

    pub fn pipeline(&self, kernel: Kernel) -> &wgpu::ComputePipeline {
        &self.pipelines[kernel as usize]
    }
}
