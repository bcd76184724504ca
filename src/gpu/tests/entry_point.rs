//! Translates one entry point with the options that wgpu gives naga.

use naga::back::{hlsl, msl, pipeline_constants, spv};
use naga::proc::{BoundsCheckPolicies, BoundsCheckPolicy};
use naga::valid::{Capabilities, ModuleInfo, ValidationFlags, Validator};

use crate::gpu::shaders::{ModuleSource, StoreFormat};

pub struct EntryPoint {
    /// The module's name, a dot, and the function's name.
    pub name: String,
    /// A module that has only this entry point.
    module: naga::Module,
    info: ModuleInfo,
    bounds_loops: bool,
}

impl EntryPoint {
    pub fn all_of(module_name: &str, source: &ModuleSource, store: StoreFormat) -> Vec<Self> {
        let functions = parse(source).entry_points;
        functions
            .iter()
            .map(|function| Self::new(module_name, source, &function.name, store))
            .collect()
    }

    pub fn new(
        module_name: &str,
        source: &ModuleSource,
        function: &str,
        store: StoreFormat,
    ) -> Self {
        let module = parse(source);
        // This allows packing two floats into halves and back, which every device can do.
        let mut validator = Validator::new(
            ValidationFlags::all(),
            Capabilities::SHADER_FLOAT16_IN_FLOAT32,
        );
        let info = validator.validate(&module).unwrap();
        let mut constants = naga::back::PipelineConstants::default();
        if !module.overrides.is_empty() {
            constants.extend(
                store
                    .constants()
                    .map(|(name, value)| (name.to_owned(), value)),
            );
        }
        let only = Some((naga::ShaderStage::Compute, function));
        let (module, info) =
            pipeline_constants::process_overrides(&module, &info, only, &constants).unwrap();
        Self {
            name: format!("{module_name}.{function}"),
            module: module.into_owned(),
            info: info.into_owned(),
            bounds_loops: source.checks().force_loop_bounding,
        }
    }

    pub fn hlsl(&self) -> String {
        let options = hlsl::Options {
            force_loop_bounding: self.bounds_loops,
            ..Default::default()
        };
        let pipeline = hlsl::PipelineOptions::default();
        let mut code = String::new();
        hlsl::Writer::new(&mut code, &options, &pipeline)
            .write(&self.module, &self.info, None)
            .unwrap();
        code
    }

    pub fn msl(&self) -> String {
        let options = msl::Options {
            lang_version: (2, 3),
            bounds_check_policies: checks(BoundsCheckPolicy::Restrict),
            force_loop_bounding: self.bounds_loops,
            ..Default::default()
        };
        msl::write_string(&self.module, &self.info, &options, &Default::default())
            .unwrap()
            .0
    }

    /// Translates for a card that checks the bounds of buffers itself, as AMD's and NVIDIA's do.
    pub fn spirv(&self) -> Vec<u32> {
        let options = spv::Options {
            lang_version: (1, 6),
            bounds_check_policies: checks(BoundsCheckPolicy::Unchecked),
            zero_initialize_workgroup_memory: spv::ZeroInitializeWorkgroupMemoryMode::Native,
            force_loop_bounding: self.bounds_loops,
            fake_missing_bindings: true,
            ..Default::default()
        };
        spv::write_vec(&self.module, &self.info, &options, None).unwrap()
    }
}

fn parse(source: &ModuleSource) -> naga::Module {
    let parsed = naga::front::wgsl::parse_str(&source.wgsl);
    parsed.unwrap_or_else(|error| panic!("{}", error.emit_to_string(&source.wgsl)))
}

fn checks(buffer: BoundsCheckPolicy) -> BoundsCheckPolicies {
    BoundsCheckPolicies {
        index: BoundsCheckPolicy::Restrict,
        buffer,
        ..Default::default()
    }
}
