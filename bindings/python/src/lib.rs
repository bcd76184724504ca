//! `feedline._native`: pipelines whose element types are chosen at run time. The package's Python
//! modules give it its names, signatures and documentation.

mod batch;
mod devices;
mod errors;
mod object;
mod pass;
mod pipeline;
mod profiler;
mod recipes;
mod sample;
mod shards;
mod sources;
mod stages;

#[pyo3::pymodule]
mod _native {
    #[pymodule_export]
    use crate::{
        batch::Batch,
        devices::{Device, gpus},
        object::shut_down,
        pass::Pass,
        pipeline::Pipeline,
        profiler::{Profiler, Span},
        recipes::{describe_recipe, preset},
        sample::{Fields, Sample},
        shards::{Shard, Shards, write_tfrecords},
        sources::{ImageFolder, Manifest, from_array, from_generator, from_sequence, unlabelled_folder},
    };
}
