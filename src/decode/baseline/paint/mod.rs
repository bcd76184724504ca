//! Turns blocks of coefficients into pixels: the inverse DCT, upsampling and colour.

mod colour;
pub(super) mod pixels;
mod shrink;
mod transform;
