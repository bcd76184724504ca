//! Compiles the augmenting shaders, each once for a device.

use std::collections::hash_map::Entry;
use std::collections::{BTreeSet, HashMap};
use std::sync::Mutex;

use wgpu::ComputePipeline;

use super::job::{MEASURE_CHANNEL_CONTRAST, MEASURE_EQUALIZE};
use super::modules;
use super::source::ModuleSource;
use super::specialization::Specialization;
use crate::error::Result;
use crate::gpu::device::GpuContext;
use crate::image::{Depth, Layout};
use crate::pipeline::runtime::lock;

/// How a sweep stores its values.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub(crate) struct StoreFormat {
    pub values_a_word: usize,
    pub is_planar: bool,
    pub is_bfloat: bool,
}

impl StoreFormat {
    /// The format between two passes, or two phases.
    pub const FLOATS: Self = Self {
        values_a_word: 1,
        is_planar: false,
        is_bfloat: false,
    };

    pub fn new(depth: Depth, layout: Layout) -> Self {
        Self {
            values_a_word: 4 / depth.bytes(),
            is_planar: layout == Layout::Nchw,
            is_bfloat: depth == Depth::BF16,
        }
    }

    /// Returns the values of the overrides in `shaders/store.wgsl`.
    pub fn constants(self) -> [(&'static str, f64); 3] {
        [
            ("VALUES_A_WORD", self.values_a_word as f64),
            ("IS_PLANAR", f64::from(self.is_planar)),
            ("IS_BFLOAT", f64::from(self.is_bfloat)),
        ]
    }
}

/// The shader that runs a job. Where one needs another's result, it comes later in this list.
///
/// `is_usual` says whether it is the recipe's own version, or the general one.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) enum ShaderKernel {
    Weigh,
    Measure { is_usual: bool },
    Resolve,
    Sweep { is_usual: bool, stores_floats: bool },
    Pack,
}

impl ShaderKernel {
    /// Whether it reads no pixels, and writes the tables or the program for the kernels that do.
    pub fn derives(self) -> bool {
        matches!(self, Self::Weigh | Self::Resolve)
    }
}

/// All that one recipe can need, so that nothing is compiled after its first batch.
pub(crate) struct RecipePipelines {
    weigh: ComputePipeline,
    resolve: ComputePipeline,
    pack: ComputePipeline,
    general: ReadingPipelines,
    usual: ReadingPipelines,
}

/// The kernels that read pixels.
struct ReadingPipelines {
    measure: ComputePipeline,
    sweep_to_floats: ComputePipeline,
    sweep_to_output: ComputePipeline,
}

impl RecipePipelines {
    pub fn new(
        context: &GpuContext,
        cache: &PipelineCache,
        usual: &Specialization,
        wgsl: &BTreeSet<String>,
        output: StoreFormat,
    ) -> Result<Self> {
        let compile =
            |module: &ModuleKey, name| cache.get(context, module, name, StoreFormat::FLOATS);
        let reading = |measuring: &ModuleKey, sweeping: &ModuleKey| -> Result<ReadingPipelines> {
            Ok(ReadingPipelines {
                measure: compile(measuring, "measure")?,
                sweep_to_floats: compile(sweeping, "sweep")?,
                sweep_to_output: cache.get(context, sweeping, "sweep", output)?,
            })
        };
        let general = ModuleKey::Reading {
            usual: None,
            wgsl: wgsl.clone(),
        };
        let own = ModuleKey::Reading {
            usual: Some(usual.clone()),
            wgsl: wgsl.clone(),
        };
        // A recipe that takes no statistic would never run a `measure` of its own.
        let measures = (MEASURE_CHANNEL_CONTRAST..=MEASURE_EQUALIZE).any(|kind| usual.has(kind));
        Ok(Self {
            weigh: compile(&ModuleKey::Deriving, "weigh")?,
            resolve: compile(&ModuleKey::Deriving, "resolve")?,
            pack: compile(&ModuleKey::Packing, "pack")?,
            general: reading(&general, &general)?,
            usual: reading(if measures { &own } else { &general }, &own)?,
        })
    }

    pub fn get(&self, kernel: ShaderKernel) -> &ComputePipeline {
        let reading = |is_usual| if is_usual { &self.usual } else { &self.general };
        match kernel {
            ShaderKernel::Weigh => &self.weigh,
            ShaderKernel::Measure { is_usual } => &reading(is_usual).measure,
            ShaderKernel::Resolve => &self.resolve,
            ShaderKernel::Sweep {
                is_usual,
                stores_floats: true,
            } => &reading(is_usual).sweep_to_floats,
            ShaderKernel::Sweep {
                is_usual,
                stores_floats: false,
            } => &reading(is_usual).sweep_to_output,
            ShaderKernel::Pack => &self.pack,
        }
    }
}

/// All that decides a module's WGSL.
#[derive(Clone, PartialEq, Eq, Hash)]
enum ModuleKey {
    Reading {
        usual: Option<Specialization>,
        wgsl: BTreeSet<String>,
    },
    Deriving,
    Packing,
}

impl ModuleKey {
    fn source(&self) -> ModuleSource {
        match self {
            Self::Reading { usual, wgsl } => modules::reading(usual.as_ref(), wgsl),
            Self::Deriving => modules::deriving(),
            Self::Packing => modules::packing(),
        }
    }
}

/// The pipelines that a device has compiled, which its recipes share.
#[derive(Default)]
pub(crate) struct PipelineCache {
    modules: Mutex<HashMap<ModuleKey, CachedModule>>,
}

struct CachedModule {
    module: wgpu::ShaderModule,
    /// The key is an entry point's name, and how it stores.
    pipelines: HashMap<(&'static str, StoreFormat), ComputePipeline>,
}

impl PipelineCache {
    /// Returns the pipeline of an entry point, and compiles it if that is still to do.
    fn get(
        &self,
        context: &GpuContext,
        key: &ModuleKey,
        name: &'static str,
        store: StoreFormat,
    ) -> Result<ComputePipeline> {
        let mut modules = lock(&self.modules);
        let cached = match modules.entry(key.clone()) {
            Entry::Occupied(entry) => entry.into_mut(),
            Entry::Vacant(entry) => {
                let module = context.guarded(|| Ok(key.source().parse(&context.device)))?;
                entry.insert(CachedModule {
                    module,
                    pipelines: HashMap::new(),
                })
            }
        };
        if let Some(pipeline) = cached.pipelines.get(&(name, store)) {
            return Ok(pipeline.clone());
        }
        let pipeline =
            context.guarded(|| Ok(compile(context, key, &cached.module, name, store)))?;
        context.counts.shaders_compiled.add(1);
        cached.pipelines.insert((name, store), pipeline.clone());
        Ok(pipeline)
    }
}

fn compile(
    context: &GpuContext,
    key: &ModuleKey,
    module: &wgpu::ShaderModule,
    name: &str,
    store: StoreFormat,
) -> ComputePipeline {
    let layouts = &context.layouts;
    let groups: &[_] = match key {
        ModuleKey::Deriving => &[Some(&layouts.writable_lists)],
        ModuleKey::Reading { .. } if name == "measure" => {
            &[Some(&layouts.lists), Some(&layouts.source)]
        }
        ModuleKey::Reading { .. } | ModuleKey::Packing => &[
            Some(&layouts.lists),
            Some(&layouts.source),
            Some(&layouts.destination),
        ],
    };
    let layout = context
        .device
        .create_pipeline_layout(&wgpu::PipelineLayoutDescriptor {
            label: None,
            bind_group_layouts: groups,
            immediate_size: 0,
        });
    // wgpu refuses a constant that the module does not declare.
    let store_constants = store.constants();
    let constants = if matches!(key, ModuleKey::Reading { .. }) {
        &store_constants[..]
    } else {
        &[]
    };
    context
        .device
        .create_compute_pipeline(&wgpu::ComputePipelineDescriptor {
            label: Some(name),
            layout: Some(&layout),
            module,
            entry_point: Some(name),
            compilation_options: wgpu::PipelineCompilationOptions {
                constants,
                ..Default::default()
            },
            cache: None,
        })
}
