//! The operations that follow Albumentations and OpenCV.
//!
//! The Python package's tests compare them with those libraries. These need neither.

mod agreement;
mod arguments;
mod catalogue;
mod definitions;
mod draws;

use crate::harness::Suite;

pub fn add_to(suite: &mut Suite) {
    agreement::add_to(suite);
    arguments::add_to(suite);
    definitions::add_to(suite);
    draws::add_to(suite);
}
