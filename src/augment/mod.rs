//! Recipes, and the plans that they draw into. There are no pixel loops here.
//!
//! An [`Augment`] is a list of operations with ranges. A sample's key draws them into [`Step`]s
//! with numbers, and those fuse into a [`Plan`] of as few sweeps over the pixels as possible, which
//! the CPU and the GPU both execute.

mod arguments;
mod augmix;
mod auto_augment;
mod bounds;
mod colour;
mod describe;
mod draw;
mod extent;
mod fuse;
mod geometry;
mod operation;
mod options;
mod plan;
mod policies;
mod presets;
mod program;
mod recipe;
mod step;
mod taps;
mod timm;
mod validate;
mod view_presets;
mod warp;
mod wgsl;

pub use augmix::AugMix;
pub(crate) use colour::{Colour, Erasure, GREY_WEIGHTS, LEAST_RANGE, Statistic, TIE_BREAK};
pub use options::{Affine, AutoAugmentPolicy, CropMode, Erasing, Filter, Padding, Rounding};
pub(crate) use plan::{Plan, Sampler, Slot, Sweep, View};
pub(crate) use program::{Drawn, DrawnPhase, Program};
pub use recipe::Augment;
pub use step::Parameters;
pub(crate) use step::Step;
pub(crate) use taps::{Axis, Kernel, Taps};
pub(crate) use warp::{LEAST_DEPTH, Warp};
pub(crate) use wgsl::{wgsl_function, wgsl_id};
