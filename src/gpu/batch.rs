//! Fills one tensor: deals a batch's rows out to as few submissions as hold them.

use std::ops::Range;
use std::sync::Arc;

use super::bindings::{Bindable, Place};
use super::buffers::Purpose;
use super::encode::Submitter;
use super::limits::Needs;
use super::padding::{Padding, Piece};
use super::rows::{Row, Rows, Supply};
use super::submission::{Ends, Submission};
use super::{Gpu, GpuBuffer};
use crate::error::Result;
use crate::image::Format;

/// A batch that is being submitted.
struct Filler<'a> {
    submitter: &'a Submitter<'a>,
    open: Submission<'a>,
    earlier: Option<&'a GpuBuffer>,
    padding: Padding,
    /// What the sweeps write: the tensor, unless it has gaps.
    output: &'a Bindable,
}

/// Submits the work that makes a tensor of rows in `format`, and does not wait for it.
pub(super) fn fill(
    gpu: &Arc<Gpu>,
    submitter: &Submitter,
    ranges: &[&Rows],
    earlier: Option<&GpuBuffer>,
    format: Format,
    purpose: Purpose,
) -> Result<GpuBuffer> {
    let (len, padding) = (ranges.iter().map(|range| range.rows.len()).sum::<usize>(), Padding::of(format));
    // Both are as large, so that either can be used again as the other.
    let take = || gpu.recycled(len * format.bytes(), len * padding.row_bytes(), purpose);
    let (mut tensor, padded) = (take()?, padding.has_gaps().then(take).transpose()?);
    let output = padded.as_ref().unwrap_or(&tensor).bindable();
    let mut filler =
        Filler { submitter, open: Submission::new(submitter.workspace, len), earlier, padding, output };
    let rows = ranges.iter().flat_map(|range| range.rows.iter().map(move |row| (range, row)));
    for (index, (range, row)) in rows.enumerate() {
        filler.add(range, row, index)?;
    }
    if padding.has_gaps() {
        filler.pack_into(&tensor)?;
    }
    submitter.submit(filler.open)?;
    tensor.becomes_ready_after_submitted()?;
    Ok(tensor)
}

impl<'a> Filler<'a> {
    fn make_room(&mut self, needs: Needs) -> Result<()> {
        if self.open.has_room_for(needs) && self.submitter.workspace.holds(self.open.used + needs) {
            return Ok(());
        }
        let next = Submission::new(self.submitter.workspace, self.open.jobs.len());
        self.submitter.submit(std::mem::replace(&mut self.open, next))
    }

    fn locate(&self, buffer: &'a Bindable, bytes: Range<usize>) -> Place<'a> {
        buffer.locate(self.submitter.gpu, bytes)
    }

    fn row_of(&self, buffer: &'a Bindable, index: usize, row_bytes: usize) -> Place<'a> {
        self.locate(buffer, index * row_bytes..(index + 1) * row_bytes)
    }

    fn add(&mut self, range: &Rows, row: &'a Row, index: usize) -> Result<()> {
        self.make_room(row.needs)?;
        let (gpu, row_bytes) = (self.submitter.gpu, self.padding.row_bytes());
        let decoded = &self.submitter.workspace.decoded;
        let [input, partner] = match &row.supply {
            Supply::Pixels(upload) => [self.open.upload(upload); 2],
            Supply::Resident(image) => [image.slab.at(image.offset); 2],
            Supply::Segments(upload, job) => {
                self.open.upload(upload);
                [self.open.decode(&row.supply, job, decoded); 2]
            }
            Supply::ResidentJpeg(_, _, job) => [self.open.decode(&row.supply, job, decoded); 2],
            Supply::Earlier { bytes, partner } => {
                let earlier = self.earlier.expect("mixing follows a phase").bindable();
                [index, *partner].map(|index| self.row_of(earlier, index, *bytes))
            }
            Supply::Finished(values) => {
                gpu.write(&self.output.buffer, index * row_bytes, &self.padding.pad(values.values()));
                return Ok(());
            }
        };
        let output = self.row_of(self.output, index, row_bytes);
        self.open.add(range, row, &Ends { input, partner, output });
        Ok(())
    }

    fn pack_into(&mut self, tensor: &'a GpuBuffer) -> Result<()> {
        for Piece { packing, padded, packed } in self.padding.pieces(tensor.bytes) {
            self.make_room(Needs { jobs: 1, ..Needs::default() })?;
            let (padded, packed) = (self.locate(self.output, padded), self.locate(tensor.bindable(), packed));
            self.open.add_packing(packing, padded, packed);
        }
        Ok(())
    }
}
