//! Lowers a row of a batch: turns its plan into jobs, and its input into an upload.
//!
//! Workers do this for a range of rows at a time, before it is known which submission a row will be
//! in. So every place in a row's jobs counts from zero, until `submit` moves it.

mod constants;
mod fields;
mod input;
mod rows;
mod sweeps;
mod uploads;
mod work;

pub(crate) use input::RowInput;
pub(super) use input::RowSource;
pub(super) use rows::LoweredRow;
pub(crate) use rows::LoweredRows;
#[cfg(test)]
pub(super) use sweeps::PlanLowering;
pub(super) use sweeps::{JobOrder, RowJob};
pub(crate) use uploads::BatchStaging;
pub(super) use uploads::{RowUpload, StagingChunk};
