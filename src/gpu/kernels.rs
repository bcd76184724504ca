//! Compiles the shaders, each once for a device.

use std::collections::{BTreeSet, HashMap};
use std::sync::Mutex;
use std::sync::atomic::Ordering::Relaxed;

use wgpu::ComputePipeline;

use super::job::{MEASURE_CHANNEL_CONTRAST, MEASURE_EQUALIZE};
use super::specialization::Specialization;
use super::{Gpu, shader};
use crate::error::Result;
use crate::image::{Depth, Layout};
use crate::pipeline::runtime::lock;

/// How a sweep stores its values.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub(super) struct Store {
    pub values_a_word: usize,
    pub is_planar: bool,
}

/// What runs a job, in the order in which they run within one step.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(super) enum Kernel {
    Weigh,
    Measure { is_usual: bool },
    Resolve,
    Sweep { is_usual: bool, stores_floats: bool },
    Pack,
}

/// All that one recipe can need, so that nothing is compiled after its first batch.
pub(super) struct Pipelines {
    weigh: ComputePipeline,
    resolve: ComputePipeline,
    pack: ComputePipeline,
    general: Readers,
    usual: Readers,
}

/// The kernels that read pixels.
struct Readers {
    measure: ComputePipeline,
    to_floats: ComputePipeline,
    to_output: ComputePipeline,
}

#[derive(Default)]
pub(super) struct Kernels(Mutex<HashMap<Module, Compiled>>);

#[derive(Clone, PartialEq, Eq, Hash)]
enum Module {
    /// With the user's functions.
    Reading(Option<Specialization>, BTreeSet<String>),
    Deriving,
    Packing,
}

struct Compiled {
    module: wgpu::ShaderModule,
    pipelines: HashMap<(&'static str, Store), ComputePipeline>,
}

impl Store {
    /// As between two passes, or two phases.
    pub const FLOATS: Self = Self { values_a_word: 1, is_planar: false };

    pub fn new(depth: Depth, layout: Layout) -> Self {
        Self { values_a_word: 4 / depth.bytes(), is_planar: layout == Layout::Nchw }
    }

    /// For the overrides of `shaders/store.wgsl`.
    pub fn constants(self) -> [(&'static str, f64); 2] {
        [("VALUES_A_WORD", self.values_a_word as f64), ("IS_PLANAR", f64::from(self.is_planar))]
    }
}

impl Kernel {
    /// Whether it reads no pixels, and writes the tables or the program for the kernels that do.
    pub fn derives(self) -> bool {
        matches!(self, Self::Weigh | Self::Resolve)
    }
}

impl Pipelines {
    pub fn new(gpu: &Gpu, usual: &Specialization, wgsl: &BTreeSet<String>, output: Store) -> Result<Self> {
        let (general, own) =
            (Module::Reading(None, wgsl.clone()), Module::Reading(Some(usual.clone()), wgsl.clone()));
        let readers = |measuring: &Module, sweeping: &Module| -> Result<Readers> {
            Ok(Readers {
                measure: gpu.pipeline(measuring, "measure", Store::FLOATS)?,
                to_floats: gpu.pipeline(sweeping, "sweep", Store::FLOATS)?,
                to_output: gpu.pipeline(sweeping, "sweep", output)?,
            })
        };
        let measures = (MEASURE_CHANNEL_CONTRAST..=MEASURE_EQUALIZE).any(|kind| usual.has(kind));
        Ok(Self {
            weigh: gpu.pipeline(&Module::Deriving, "weigh", Store::FLOATS)?,
            resolve: gpu.pipeline(&Module::Deriving, "resolve", Store::FLOATS)?,
            pack: gpu.pipeline(&Module::Packing, "pack", Store::FLOATS)?,
            general: readers(&general, &general)?,
            usual: readers(if measures { &own } else { &general }, &own)?,
        })
    }

    pub fn get(&self, kernel: Kernel) -> &ComputePipeline {
        let readers = |is_usual| if is_usual { &self.usual } else { &self.general };
        match kernel {
            Kernel::Weigh => &self.weigh,
            Kernel::Measure { is_usual } => &readers(is_usual).measure,
            Kernel::Resolve => &self.resolve,
            Kernel::Sweep { is_usual, stores_floats: true } => &readers(is_usual).to_floats,
            Kernel::Sweep { is_usual, stores_floats: false } => &readers(is_usual).to_output,
            Kernel::Pack => &self.pack,
        }
    }
}

impl Gpu {
    fn pipeline(&self, module: &Module, entry: &'static str, store: Store) -> Result<ComputePipeline> {
        let mut modules = lock(&self.kernels.0);
        if !modules.contains_key(module) {
            let parsed = self.guarded(|| Ok(self.parse(module)))?;
            modules.insert(module.clone(), Compiled { module: parsed, pipelines: HashMap::new() });
        }
        let Compiled { module: parsed, pipelines } = modules.get_mut(module).expect("it was just put in");
        if let Some(pipeline) = pipelines.get(&(entry, store)) {
            return Ok(pipeline.clone());
        }
        let pipeline = self.guarded(|| Ok(self.compile(module, parsed, entry, store)))?;
        self.shaders_compiled.fetch_add(1, Relaxed);
        pipelines.insert((entry, store), pipeline.clone());
        Ok(pipeline)
    }

    fn parse(&self, module: &Module) -> wgpu::ShaderModule {
        let source = match module {
            Module::Reading(usual, wgsl) => shader::reading(usual.as_ref(), wgsl),
            Module::Deriving => shader::deriving(),
            Module::Packing => shader::packing(),
        };
        source.parse(&self.device)
    }

    fn compile(
        &self,
        module: &Module,
        parsed: &wgpu::ShaderModule,
        entry: &str,
        store: Store,
    ) -> ComputePipeline {
        let layouts = &self.layouts;
        let groups = match (module, entry) {
            (Module::Deriving, _) => vec![&layouts.writable_lists],
            (Module::Reading(..), "measure") => vec![&layouts.lists, &layouts.source],
            (Module::Reading(..) | Module::Packing, _) => {
                vec![&layouts.lists, &layouts.source, &layouts.destination]
            }
        };
        let layout = self.device.create_pipeline_layout(&wgpu::PipelineLayoutDescriptor {
            label: None,
            bind_group_layouts: &groups.into_iter().map(Some).collect::<Vec<_>>(),
            immediate_size: 0,
        });
        let storing = store.constants();
        let constants = if matches!(module, Module::Reading(..)) { &storing[..] } else { &[] };
        self.device.create_compute_pipeline(&wgpu::ComputePipelineDescriptor {
            label: Some(entry),
            layout: Some(&layout),
            module: parsed,
            entry_point: Some(entry),
            compilation_options: wgpu::PipelineCompilationOptions { constants, ..Default::default() },
            cache: None,
        })
    }
}
