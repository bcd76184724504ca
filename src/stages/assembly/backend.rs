//! What a device must do to make one view of one batch.

use std::sync::Arc;
use std::time::Duration;

use super::augmenter::Augmenter;
use super::crop::{CropReader, RowPlan};
use super::rows::RowRange;
use crate::error::Result;
use crate::pipeline::dataset::Request;
use crate::pipeline::runtime::Run;
use crate::stages::Tensor;

/// What is known of a batch when it is begun.
pub(crate) struct BatchSetup {
    pub run: Arc<Run>,
    /// Has the seed and the epoch that the rows draw with.
    pub request: Request,
    /// The most rows that it can have.
    pub capacity: usize,
    /// Whether batches are known to have that many, but for the last and for bad samples.
    pub is_counted: bool,
    /// Whether its tensors go on to another API.
    pub is_for_export: bool,
    /// What the labels stand for, if the source said so.
    pub class_names: Option<Arc<[String]>>,
}

/// Makes one tensor.
///
/// A recipe runs in *phases*, each of which but the first begins by mixing rows, and so needs the
/// whole batch. Workers take ranges of rows through the first phase with `begin`, `add` and `end`.
/// The later ones go through `review` and `revise`.
pub(crate) trait Backend: Send + Sync + 'static {
    /// A range's pixels, or the work that will make them.
    type RangePixels: Send + 'static;

    fn augmenter(&self) -> &Augmenter;

    /// Begins a range of `len` rows.
    fn begin(&self, len: usize) -> Self::RangePixels;

    /// Takes the range's last row through the first phase. `reader` gives it pixels on the host, if
    /// it needs them.
    fn add(
        &self,
        range: &mut RowRange<Self::RangePixels>,
        plan: RowPlan,
        reader: &mut CropReader,
    ) -> Result<()>;

    /// Is called once a range has all its rows.
    fn end(&self, range: &mut RowRange<Self::RangePixels>) -> Result<()>;

    /// The bytes that a range holds on the host until the batch is delivered.
    fn weigh(pixels: &Self::RangePixels) -> usize;

    /// Is called with all the ranges, in order. Returns whether each is to be revised, after which
    /// this is called again.
    fn review(&self, ranges: &mut [&mut RowRange<Self::RangePixels>]) -> Result<bool>;

    /// Works on a range again, on any worker.
    fn revise(&self, range: &mut RowRange<Self::RangePixels>) -> Result<()>;

    /// Gives the tensor, on the thread of a consumer that has `waited` for the workers.
    fn finish(
        &self,
        ranges: &mut [&mut RowRange<Self::RangePixels>],
        waited: Duration,
    ) -> Result<Tensor>;
}
