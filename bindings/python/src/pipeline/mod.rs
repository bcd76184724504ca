//! A dataset as Python holds it.
//!
//! `stages.rs` has a method for each stage. Most only pass their arguments on. Those that depend on
//! the type of the elements call the other files.

mod augmented;
mod batch_maker;
mod caches;
mod cluster;
mod elements;
mod functions;
mod images;
mod options;
mod pass;
mod reshaping;
mod stages;

pub use batch_maker::{BatchMaker, PendingBatch, check_mixes_nothing};
pub use cluster::version;
pub use elements::{Elements, LabelOwner};
pub use options::{DecodeOptions, amount};
pub use pass::Pass;
pub use stages::Pipeline;
