//! [`Augment`], and the methods with which users build one.
//!
//! Each method only adds an operation. The file of the same name in `operations` has its checks
//! and its draws.

mod augment;
mod blur;
mod channels;
mod choices;
mod colour;
mod crop;
mod degrade;
mod distortion;
mod dropout;
mod erasing;
mod histogram;
mod mixing;
mod padding;
mod policies;
mod presets;
mod resize;
mod tone;
mod validate;
mod views;
mod warp;

pub use augment::Augment;
