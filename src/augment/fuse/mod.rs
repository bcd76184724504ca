//! Packs steps into as few sweeps as give the same pixels.
//!
//! Crops and flips cost nothing. Before a sampler they fold into the view, and after it into the
//! sampler's tables or matrix. A new sweep begins only when a step needs the neighbours, or a
//! statistic, of pixels that have already been sampled.

mod builder;
mod colour;
mod distortion;
mod elastic;
mod geometry;
mod limits;
mod steps;
mod tiles;
mod warps;

pub(super) use builder::Overshoot;
pub(super) use steps::fuse;
