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
mod varying;
mod wgsl;

pub use operations::{Affine, AugMix, Choosing, Elastic, Equalization, Erasing};
pub(crate) use options::EqualizeTable;
pub use options::{
    AffineExtent, AutoAugmentPolicy, BrightnessMode, CropMode, Filter, GrayMethod, GridCells,
    HoleFill, Lens, PadPosition, Padding, Rounding,
};
pub(crate) use plan::{
    Axis, Border, ClaheTiles, Colour, ColourSpace, Displacement, Erasure, GREY_CHROMA,
    GREY_WEIGHTS, Holes, JpegBlock, JpegTables, Kernel, LEAST_DEPTH, LEAST_RANGE, LUMA_WEIGHTS,
    Plan, Sampler, Slot, Spline, Statistic, Stencil, Sweep, TIE_BREAK, Taps, View, Warp, WarpEdge,
};
pub(crate) use program::{Drawn, DrawnPhase, Program};
pub use recipe::Augment;
pub use steps::Parameters;
pub use varying::Varying;
pub(crate) use wgsl::{wgsl_function, wgsl_id};
