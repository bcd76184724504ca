//! Decodes any region of a baseline JPEG, and with an index reads little else.
//!
//! `README.md` here is the design note. Begin with `unchecked.rs` and `indexed.rs`, which are a
//! file before and after its first pass.

mod coefficients;
mod entropy;
#[cfg(any(test, fuzzing))]
mod exercise;
mod headers;
mod index;
mod indexed;
mod indexing;
mod paint;
mod passes;
mod stream;
#[cfg(test)]
mod tests;
mod unchecked;

#[cfg(fuzzing)]
pub use self::exercise::exercise_jpeg;
pub(crate) use self::headers::coding::{Coding, Component, InvalidScan};
pub(crate) use self::headers::huffman::{CodeSearch, Huffman};
pub(crate) use self::headers::layout::{McuLayout, Window};
pub(super) use self::headers::table_slots::TableSlots;
pub(crate) use self::index::{Index, IndexEntry};
pub(crate) use self::indexed::IndexedJpeg;
pub(super) use self::stream::word_at;
pub(crate) use self::unchecked::Jpeg;
