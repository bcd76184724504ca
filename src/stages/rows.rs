//! What a batch keeps of each sample besides its pixels, on either device.

use super::augmenter::Planned;
use super::{Batch, Mix, Tensor};
use crate::augment::{DrawnPhase, Parameters, Plan};
use crate::error::{Error, Result};
use crate::image::{Format, Image};
use crate::pipeline::dataset::{Assembly, Tag};
use crate::sample::Origin;

pub(super) struct Row<L> {
    pub origin: Origin,
    pub label: L,
    pub parameters: Parameters,
    /// The format of the first phase's result.
    pub unmixed: Format,
    /// The later phases, each of which begins by mixing.
    pub mixings: Vec<DrawnPhase>,
    /// Of a row that is left to the shaders: what the CPU makes it from, should the GPU have no room for the batch.
    pub fallback: Option<Planned>,
}

/// Consecutive rows of a batch, and their pixels in a device's own form.
pub(super) struct Rows<L, P> {
    pub first: usize,
    pub rows: Vec<Row<L>>,
    pub pixels: P,
}

/// A device's assembly that takes a range's rows one at a time, so that several can share a sample's pixels.
pub(super) trait RowByRow: Assembly {
    type Label: Send + 'static;
    /// A range that is still being filled.
    type Unfinished;

    fn begin(&self, first: usize, len: usize) -> Self::Unfinished;

    /// Calls `pull` if it needs the row's pixels on the host.
    fn add(
        &self,
        range: &mut Self::Unfinished,
        row: Row<Self::Label>,
        planned: Planned,
        pull: impl FnOnce(Planned) -> Result<(Image, Plan)>,
    ) -> Result<()>;

    fn end(&self, range: Self::Unfinished) -> Result<Self::Rows>;
}

impl<L> Row<L> {
    /// The format of a phase's result, before any rounding.
    pub fn output(&self, phase: usize) -> Format {
        phase.checked_sub(1).map_or(self.unmixed, |mixing| self.mixings[mixing].output)
    }
}

/// The row before, as in torchvision.
pub(super) fn partner_of(index: usize, len: usize) -> usize {
    (index + len - 1) % len
}

pub(super) fn count<L, P>(ranges: &[Rows<L, P>]) -> usize {
    ranges.last().map_or(0, |last| last.first + last.rows.len())
}

/// The batch's first row, if every other has its format after every phase.
pub(super) fn first_if_all_alike<L, P>(ranges: &[Rows<L, P>]) -> Result<&Row<L>> {
    let rows = || ranges.iter().flat_map(|range| &range.rows);
    let first = rows().next().ok_or_else(|| Error::invalid("a batch needs at least one sample"))?;
    for phase in 0..=first.mixings.len() {
        if let Some(odd) = rows().find(|row| row.output(phase) != first.output(phase)) {
            return Err(odd.origin.blame(Error::invalid(difference(odd, first, phase))));
        }
    }
    Ok(first)
}

fn difference<L>(odd: &Row<L>, first: &Row<L>, phase: usize) -> String {
    let (ours, theirs, name) = (odd.output(phase), first.output(phase), &first.origin.name);
    if ours.size == theirs.size {
        return format!(
            "it has {} channels, and {name} in the same batch has {}: decode() makes them equal, and a \
             grayscale that is not always applied must keep 3",
            ours.channels, theirs.channels
        );
    }
    let place = if phase < first.mixings.len() { " before the mixing" } else { "" };
    format!(
        "it is {}, and {name} in the same batch is {}: give the recipe a resize or a crop{place}, to \
         one size (collate has no recipe, and augment_on has)",
        ours.size, theirs.size
    )
}

pub(super) fn into_batch<L>(images: Tensor, tag: &Tag, rows: impl Iterator<Item = Row<L>>) -> Batch<L> {
    let len = images.len;
    let mut batch = Batch {
        images,
        labels: Vec::with_capacity(len),
        names: Vec::with_capacity(len),
        marks: tag.marks_of_members(len),
        parameters: Vec::with_capacity(len),
        mixes: Vec::new(),
    };
    for (index, row) in rows.enumerate() {
        batch.labels.push(row.label);
        batch.names.push(row.origin.name);
        batch.parameters.push(row.parameters);
        batch.mixes.resize(row.mixings.len(), Vec::new());
        for (mixes, mixing) in batch.mixes.iter_mut().zip(&row.mixings) {
            mixes.push(Mix { partner: partner_of(index, len), weight: mixing.weight });
        }
    }
    batch
}
