//! `feedline._native`: pipelines whose element types are chosen at run time.
//!
//! The package's Python modules give users the names, defaults and documentation. After changing
//! a signature here, run `scripts/native_stub.py`, which writes `_native.pyi`.
//!
//! Each folder imports only those before it: `interpreter`, `values`, `cuda`, `pipeline` and
//! `sources`.

mod check;
mod cuda;
mod devices;
mod interpreter;
mod pipeline;
mod profiler;
mod ranks;
mod recipes;
mod sources;
mod values;

use std::sync::{Mutex, MutexGuard, PoisonError};

/// Locks a mutex that stays consistent even if a holder panics.
fn lock<T>(mutex: &Mutex<T>) -> MutexGuard<'_, T> {
    mutex.lock().unwrap_or_else(PoisonError::into_inner)
}

#[pyo3::pymodule]
mod _native {
    #[pymodule_export]
    use crate::{
        check::check,
        cuda::{CudaArray, CudaBatch, cuda_devices},
        devices::{Device, gpus},
        interpreter::{errors::printable, gil::shut_down},
        pipeline::{
            BatchMaker, DecodeOptions, Pass, PendingBatch, Pipeline, check_mixes_nothing, version,
        },
        profiler::{Profiler, Span},
        ranks::{Launch, set_world},
        recipes::{
            cifar_eval, cifar_train, deit_train, describe_recipe, dino_views, evaluation,
            five_crop_views, flip_views, imagenet_eval, imagenet_train, simclr_views,
            ten_crop_views,
        },
        sources::{
            array::from_array,
            folder::{FolderOptions, ImageFolder},
            manifest::Manifest,
            rows::ImageRows,
            sequence::{from_generator, from_reshuffled_generator, from_sequence},
            shards::{Shard, Shards, write_tfrecords},
        },
        values::{Batch, Fields, Sample},
    };
}
