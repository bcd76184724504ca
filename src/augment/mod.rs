//! Recipes, and the plans that they are turned into. There are no pixel loops here.
//!
//! A recipe goes through four forms, each with a folder:
//!
//! 1. `recipe`: the user calls the methods of [`Augment`].
//! 2. `operations`: each call adds an operation, which has ranges for its random numbers.
//! 3. `steps`: for each sample, the operations draw their numbers and become [`Step`]s.
//! 4. `plan`: `fuse` packs the steps into a [`Plan`] of as few sweeps over the pixels as it can.
//!
//! [`Program`] takes a sample from the second form to the fourth. The CPU and the GPU execute the
//! same plan, so they cannot draw differently.

mod describe;
mod fuse;
mod operations;
mod options;
mod plan;
mod program;
mod recipe;
mod steps;
mod wgsl;

pub use operations::{Affine, AugMix, Erasing};
pub use options::{AutoAugmentPolicy, CropMode, Filter, Padding, Rounding};
pub(crate) use plan::{
    Axis, Colour, Erasure, GREY_WEIGHTS, Kernel, LEAST_DEPTH, LEAST_RANGE, Plan, Sampler, Slot,
    Statistic, Sweep, TIE_BREAK, Taps, View, Warp,
};
pub(crate) use program::{Drawn, DrawnPhase, Program};
pub use recipe::Augment;
pub use steps::Parameters;
pub(crate) use steps::Step;
pub(crate) use wgsl::{wgsl_function, wgsl_id};
