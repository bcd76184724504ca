//! Samples, labels and batches, which stay Rust values until Python asks for them.

mod batch;
mod field_value;
mod fields;
mod label;
mod packing;
mod sample;

pub use batch::{AnyBatch, Batch, NumberType, class_indices, mark_names, tensor_bytes};
pub use field_value::FieldValue;
pub use fields::Fields;
pub use label::{CLASS_KEY, Label};
pub use sample::{AnySample, Sample};
