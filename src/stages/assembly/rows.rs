//! What a view keeps of each sample besides its pixels, on either device.

use std::sync::Arc;

use crate::augment::{DrawnPhase, Parameters};
use crate::error::{Error, Result};
use crate::image::Format;
use crate::sample::SampleOrigin;

/// What was drawn for one sample.
pub(crate) struct DrawnRow {
    pub origin: Arc<SampleOrigin>,
    pub parameters: Parameters,
    /// The format of the first phase's result.
    pub unmixed: Format,
    /// The later phases, each of which begins by mixing.
    pub mixings: Vec<DrawnPhase>,
}

impl DrawnRow {
    /// The format of a phase's result, before any rounding.
    pub fn output(&self, phase: usize) -> Format {
        match phase {
            0 => self.unmixed,
            _ => self.mixings[phase - 1].output,
        }
    }
}

/// Consecutive rows of a batch, and their pixels in a device's own form.
pub(crate) struct RowRange<P> {
    /// The index of its first row in the batch.
    pub first: usize,
    /// How many rows it has once they are all added.
    pub len: usize,
    pub rows: Vec<DrawnRow>,
    pub pixels: P,
}

impl<P> RowRange<P> {
    pub fn new(first: usize, len: usize, pixels: P) -> Self {
        Self {
            first,
            len,
            rows: Vec::with_capacity(len),
            pixels,
        }
    }
}

/// How many rows a batch's ranges have.
pub(super) fn count<P>(ranges: &[&mut RowRange<P>]) -> usize {
    ranges.last().map_or(0, |last| last.first + last.len)
}

/// Returns the batch's first row, or an error if any other has another format after any phase.
pub(super) fn first_if_all_alike<'a, P>(ranges: &'a [&mut RowRange<P>]) -> Result<&'a DrawnRow> {
    let rows = || ranges.iter().flat_map(|range| &range.rows);
    let first = rows()
        .next()
        .ok_or_else(|| Error::invalid("a batch needs at least one sample"))?;
    for phase in 0..=first.mixings.len() {
        let format = first.output(phase);
        if let Some(odd) = rows().find(|row| row.output(phase) != format) {
            return Err(odd
                .origin
                .blame(Error::invalid(difference(odd, first, phase))));
        }
    }
    Ok(first)
}

fn difference(odd: &DrawnRow, first: &DrawnRow, phase: usize) -> String {
    let ours = odd.output(phase);
    let theirs = first.output(phase);
    let name = &first.origin.name;
    if ours.size == theirs.size {
        return format!(
            "it has {} channels, and {name} in the same batch has {}: decode() makes them equal, \
             and a grayscale that is not always applied must keep 3",
            ours.channels, theirs.channels
        );
    }
    let place = if phase < first.mixings.len() {
        " before the mixing"
    } else {
        ""
    };
    format!(
        "it is {}, and {name} in the same batch is {}: give the recipe a resize or a crop{place}, \
         to one size (collate has no recipe, and augment_on has)",
        ours.size, theirs.size
    )
}
