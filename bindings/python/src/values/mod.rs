//! Samples, labels and batches, which stay Rust values until Python asks for them.

mod batch;
mod fields;
mod label;
mod sample;

pub use batch::{AnyBatch, Batch, NumberType, class_indices, mark_names, tensor_bytes};
pub use fields::Fields;
pub use label::Label;
pub use sample::{AnySample, Sample};
