//! `feedline._native`: pipelines whose element types are chosen at run time. The package's Python
//! modules give it its names, signatures and documentation.

mod arguments;
mod batch;
mod check;
mod cuda;
mod devices;
mod elements;
mod errors;
mod functions;
mod gil;
mod object;
mod pass;
mod pipeline;
mod profiler;
mod recipes;
mod reshaping;
mod sample;
mod shards;
mod sources;

#[pyo3::pymodule]
mod _native {
    #[pymodule_export]
    use crate::{
        arguments::DecodeOptions,
        batch::Batch,
        check::check,
        cuda::{CudaArray, CudaBatch, cuda_devices},
        devices::{Device, gpus, set_world_size},
        gil::shut_down,
        pass::Pass,
        pipeline::Pipeline,
        profiler::{Profiler, Span},
        recipes::{cifar_eval, cifar_train, describe_recipe, evaluation, imagenet_eval, imagenet_train},
        sample::{Fields, Sample},
        shards::{Shard, Shards, write_tfrecords},
        sources::{ImageFolder, Manifest, from_array, from_generator, from_sequence, unlabelled_folder},
    };
}
