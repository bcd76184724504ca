//! `feedline._native`: pipelines whose element types are chosen at run time. The package's Python
//! modules give it its names, signatures and documentation.

mod arguments;
mod arrays;
mod batch;
mod caches;
mod check;
mod cuda;
mod devices;
mod elements;
mod errors;
mod folders;
mod functions;
mod gil;
mod object;
mod pass;
mod pipeline;
mod profiler;
mod recipes;
mod reshaping;
mod rows;
mod sample;
mod shards;
mod sources;
mod view_presets;
mod warnings;
mod weight;

use std::sync::{Mutex, MutexGuard, PoisonError};

/// Locks a mutex that stays consistent even if a holder panics.
fn lock<T>(mutex: &Mutex<T>) -> MutexGuard<'_, T> {
    mutex.lock().unwrap_or_else(PoisonError::into_inner)
}

#[pyo3::pymodule]
mod _native {
    #[pymodule_export]
    use crate::{
        arguments::DecodeOptions,
        arrays::from_array,
        batch::Batch,
        check::check,
        cuda::{CudaArray, CudaBatch, cuda_devices},
        devices::{Device, gpus, set_world},
        folders::{FolderOptions, ImageFolder, Manifest},
        gil::shut_down,
        pass::Pass,
        pipeline::Pipeline,
        profiler::{Profiler, Span},
        recipes::{
            cifar_eval, cifar_train, deit_train, describe_recipe, evaluation, imagenet_eval, imagenet_train,
        },
        rows::ImageRows,
        sample::{Fields, Sample},
        shards::{Shard, Shards, write_tfrecords},
        sources::{from_generator, from_sequence},
        view_presets::{dino_views, five_crop_views, flip_views, simclr_views, ten_crop_views},
    };

    #[pymodule_init]
    fn init(_module: &pyo3::Bound<'_, pyo3::types::PyModule>) -> pyo3::PyResult<()> {
        Ok(())
    }
}
