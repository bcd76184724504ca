//! The operations of a recipe, in a file for each subject.
//!
//! An operation is a struct of its arguments that implements `Definition`: it checks those
//! arguments, and draws the steps for one sample. `operation.rs` lists them all. The method that
//! adds one to a recipe is in the file of the same name in `recipe`.
//!
//! Two things here can never change, since users depend on them: the names of the fields, which are
//! those of a stored recipe, and the order in which an operation takes its random numbers.

pub(super) mod affine;
pub(super) mod blur;
mod bounds;
pub(super) mod channels;
pub(super) mod choices;
pub(super) mod colour;
pub(super) mod crop;
mod definition;
pub(super) mod degrade;
pub(super) mod distortion;
mod draws;
pub(super) mod dropout;
pub(super) mod erasing;
pub(super) mod histogram;
pub(super) mod mixing;
mod operation;
pub(super) mod padding;
pub(super) mod policies;
pub(super) mod resize;
pub(super) mod tone;
pub(super) mod warp;

pub use affine::Affine;
pub(super) use bounds::{ArgumentCheck, SIDES, require};
pub use choices::Choosing;
pub(super) use definition::OperationKind;
pub use distortion::Elastic;
pub use erasing::Erasing;
pub use histogram::Equalization;
pub(super) use operation::Operation;
pub use policies::AugMix;
