//! Decodes any region of a baseline JPEG, and with an index reads little else.
//!
//! `docs/jpeg.md` is the design note. Begin with `unchecked.rs` and `indexed.rs`, which are a file
//! before and after its first pass.

mod bands;
mod coding;
mod coefficients;
mod colour;
#[cfg(any(test, fuzzing))]
mod exercise;
mod headers;
mod huffman;
mod index;
mod indexed;
mod indexing;
mod jobs;
#[cfg(target_arch = "x86_64")]
mod lanes;
mod layout;
mod passes;
mod pixels;
mod shrink;
mod simd;
mod step;
mod stream;
mod table_slots;
mod tables;
#[cfg(test)]
mod tests;
mod transform;
mod unchecked;

pub(crate) use self::coding::{Coding, Component, Doubtful};
#[cfg(fuzzing)]
pub use self::exercise::exercise_jpeg;
pub(crate) use self::huffman::{Huffman, Search};
pub(crate) use self::index::{Entry, Index};
pub(crate) use self::indexed::IndexedJpeg;
pub(crate) use self::layout::{Layout, Region, Window};
pub(crate) use self::simd::Instructions;
pub(super) use self::stream::word_at;
pub(super) use self::table_slots::TableSlots;
pub(crate) use self::unchecked::Jpeg;
