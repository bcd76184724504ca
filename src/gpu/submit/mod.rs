//! Turns a batch's lowered rows into submissions to the queue.
//!
//! `batch` deals the rows out to as few submissions as hold them. `submission` gives each row its
//! places in the buffers, and sorts the jobs into dispatches. `encode` writes the commands.

mod batch;
mod encode;
mod packing;
mod submission;
mod timeline;

pub(super) use batch::fill_tensor;
pub(super) use encode::Submitter;
pub(super) use timeline::start_upload_span;
