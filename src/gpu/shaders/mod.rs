//! The host's side of the augmenting shaders: what they are sent, and how they are compiled.
//!
//! The WGSL is in the repository's `shaders` folder.

pub(super) mod colour;
pub(super) mod grid;
pub(super) mod job;
pub(super) mod modules;
mod pipelines;
mod source;
mod specialization;

pub(super) use pipelines::{PipelineCache, RecipePipelines, ShaderKernel, StoreFormat};
pub(super) use source::ModuleSource;
pub(super) use specialization::Specialization;
