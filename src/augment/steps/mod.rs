//! What is drawn for one sample: operations whose numbers are all fixed.

mod affine;
mod distortion;
mod list;
mod per_channel;
mod step;

pub(super) use affine::AffineStep;
pub(super) use distortion::{Distortion, ElasticField};
pub use list::Parameters;
pub(super) use list::StepList;
pub(super) use per_channel::PerChannel;
pub(super) use step::Step;
pub(super) use step::{Adjustment, AugMixChain};
