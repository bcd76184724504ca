//! [`Augment`], and the methods with which users build one.
//!
//! Each method only adds an operation. The file of the same name in `operations` has its checks
//! and its draws.

mod augment;
mod blur;
mod choices;
mod colour;
mod crop;
mod erasing;
mod mixing;
mod policies;
mod presets;
mod resize;
mod validate;
mod views;
mod warp;

pub use augment::Augment;
