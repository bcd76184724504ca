//! feedline feeds image-classification trainers. CPU threads read and decode; whole batches are
//! augmented by compute shaders on any GPU that wgpu drives, or by SIMD code where there is none;
//! and the next batch is prepared while the trainer works on this one.
//!
//! ```
//! use feedline::{Augment, Auto, Device, Filter, ImageFolder};
//! # fn step(images: &feedline::Tensor, labels: &[usize]) {
//! #     assert_eq!(images.shape(), [labels.len(), 3, 224, 224]);
//! # }
//!
//! let pets = ImageFolder::open("assets/pets")?; // Cat/*.jpg, Dog/*.jpg
//! let (train, valid) = pets.dataset().split(0.2, 4)?;
//! let device = Device::auto(); // the best real GPU, else the CPU
//!
//! let recipe = Augment::new()
//!     .flip_horizontal(0.5)
//!     .flip_vertical(0.5)
//!     .brightness(-0.1..=0.1)
//!     .saturation(0.75..=1.5)
//!     .hue(-0.15..=0.15)
//!     .contrast(0.75..=1.5)
//!     .resize([224, 224], Filter::Bilinear);
//!
//! let train = train
//!     .seed(42)
//!     .shuffle()
//!     .decode()
//!     .skip_errors(100)
//!     .batch(64)
//!     .augment_on(&device, &recipe)
//!     .prefetch(Auto);
//!
//! for epoch in 0..10 {
//!     for batch in train.epoch(epoch) {
//!         let batch = batch?;
//!         step(batch.images(), batch.labels()); // f32 in 0..=1, NCHW, still on the GPU
//!     }
//! }
//! # Ok::<(), feedline::Error>(())
//! ```
//!
//! Start at [`Dataset`] for the stages and [`Augment`] for the operations.

// Modules import one way only: `tests/imports.rs` has the order.
#[doc(hidden)]
#[path = "python.rs"]
pub mod __python;
mod augment;
mod cpu;
mod decode;
mod disk;
mod error;
mod gpu;
mod image;
mod pipeline;
mod sample;
mod simd;
mod sources;
mod stages;

pub use crate::augment::{
    Affine, AffineExtent, AugMix, Augment, AutoAugmentPolicy, BrightnessMode, Choosing, CropMode,
    Elastic, Equalization, Erasing, Filter, GrayMethod, GridCells, HoleFill, Lens, PadPosition,
    Padding, Parameters, Rounding, Varying,
};
#[cfg(fuzzing)]
pub use crate::decode::exercise_jpeg;
pub use crate::decode::{Decode, Placement};
pub use crate::error::{Error, ErrorKind, Result};
pub use crate::gpu::{GpuCounters, GpuInfo};
pub use crate::image::{DType, Image, Layout};
pub use crate::pipeline::dataset::{
    Checkpoint, Dataset, DiskCache, Iter, Mark, ShardPolicy, Source, Splitter, Stopper,
};
pub use crate::pipeline::profile::{Profiler, Report, Span, StageReport};
pub use crate::pipeline::random::Rng;
pub use crate::pipeline::runtime::{Amount, Auto, Warning};
pub use crate::sample::Sample;
#[cfg(feature = "remote")]
pub use crate::sources::Remote;
pub use crate::sources::{
    BoxFormat, Column, FieldType, Fields, FolderOptions, ImageArray, ImageFolder, Location,
    Manifest, ManifestWithFields, Shard, Shards, Splits, TfRecordWriter,
};
pub use crate::stages::{Batch, ClassLabel, Device, FeedOptions, Mix, Tensor, wgpu30};

/// Runs the manual's snippets as tests.
#[cfg(doctest)]
mod manual {
    #[doc = include_str!("../README.md")]
    mod readme {}
    #[doc = include_str!("../docs/rust.md")]
    mod rust {}
    #[doc = include_str!("../docs/shards.md")]
    mod shards {}
    #[doc = include_str!("../docs/augmentations.md")]
    mod augmentations {}
    #[doc = include_str!("augment/README.md")]
    mod operations {}
    #[doc = include_str!("sources/manifest/README.md")]
    mod lists {}
}
