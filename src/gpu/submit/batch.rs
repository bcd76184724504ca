//! Fills one tensor, by dealing a batch's rows out to as few submissions as hold them.

use super::encode::Submitter;
use super::packing::RowPadding;
use super::submission::{RowAddresses, Submission};
use crate::error::Result;
use crate::gpu::lower::{LoweredRow, LoweredRows, RowSource};
use crate::gpu::memory::limits::Needs;
use crate::gpu::memory::{BindableBuffer, BufferPurpose, ImageAddress};
use crate::gpu::tensor::GpuBuffer;
use crate::image::Format;

/// Submits the work that makes a tensor of rows in `format`, and does not wait for it.
///
/// `earlier` is the tensor of the phase before, if there is one.
pub(crate) fn fill_tensor(
    submitter: &Submitter,
    ranges: &[&LoweredRows],
    earlier: Option<&GpuBuffer>,
    format: Format,
    purpose: BufferPurpose,
) -> Result<GpuBuffer> {
    let len: usize = ranges.iter().map(|range| range.rows.len()).sum();
    let padding = RowPadding::of(format);
    // The tensor is as large as its padded form, so that either can be used again as the other.
    let new_buffer = || {
        GpuBuffer::new(
            submitter.gpu,
            len * format.bytes(),
            len * padding.row_bytes(),
            purpose,
        )
    };
    let mut tensor = new_buffer()?;
    let padded = if padding.has_gaps() {
        Some(new_buffer()?)
    } else {
        None
    };

    let mut batch = OpenBatch {
        submitter,
        submission: Submission::new(submitter.workspace, len),
        earlier,
        padding,
        output: padded.as_ref().unwrap_or(&tensor).bindable(),
    };
    let mut index = 0;
    for range in ranges {
        for row in &range.rows {
            batch.add_row(range, row, index)?;
            index += 1;
        }
    }
    if padding.has_gaps() {
        batch.pack_into(&tensor)?;
    }
    submitter.submit(batch.submission)?;
    tensor.set_ready_after_submitted()?;
    Ok(tensor)
}

/// A batch of which some rows may have been submitted.
struct OpenBatch<'a> {
    submitter: &'a Submitter<'a>,
    /// The submission that rows are being added to.
    submission: Submission<'a>,
    earlier: Option<&'a GpuBuffer>,
    padding: RowPadding,
    /// What the sweeps write. It is the tensor, unless the rows have gaps.
    output: &'a BindableBuffer,
}

impl<'a> OpenBatch<'a> {
    /// Adds the batch's row at `index`, which is one of `range`.
    fn add_row(&mut self, range: &LoweredRows, row: &'a LoweredRow, index: usize) -> Result<()> {
        self.make_room(row.needs)?;
        let mut partner = None;
        let input = match &row.source {
            RowSource::Pixels(upload) => self.submission.add_upload(upload),
            RowSource::Resident(image) => image.slab.at(image.offset),
            RowSource::Segments { upload, decode } => self.submission.add_jpeg(upload, decode),
            RowSource::ResidentJpeg {
                file,
                gather,
                decode,
            } => self
                .submission
                .add_resident_jpeg(&file.at.slab.buffer, gather, decode),
            RowSource::Earlier {
                row_bytes,
                partner: partners_index,
            } => {
                let earlier = self.earlier.expect("mixing follows a phase").bindable();
                partner = Some(self.locate_row(earlier, *partners_index, *row_bytes));
                self.locate_row(earlier, index, *row_bytes)
            }
            RowSource::Finished(values) => {
                self.write_finished_row(values.values(), index);
                return Ok(());
            }
        };
        let output = self.locate_row(self.output, index, self.padding.row_bytes());
        // A row without a partner never reads one, but something must be bound.
        let addresses = RowAddresses {
            input,
            partner: partner.unwrap_or(input),
            output,
        };
        self.submission.add_row(range, row, &addresses);
        Ok(())
    }

    /// Queues the write of a row that the CPU made. It takes effect before the next submission.
    fn write_finished_row(&self, values: &[u8], index: usize) {
        let gpu = self.submitter.gpu;
        let padded = self.padding.pad(values);
        gpu.queue
            .write_buffer(&self.output.buffer, (index * padded.len()) as u64, &padded);
        gpu.counts.pixel_bytes_uploaded.add(padded.len() as u64);
    }

    /// Adds the jobs that copy the padded rows to the tensor, without their gaps.
    fn pack_into(&mut self, tensor: &'a GpuBuffer) -> Result<()> {
        let gpu = self.submitter.gpu;
        for piece in self.padding.pieces(tensor.bytes) {
            self.make_room(Needs {
                jobs: 1,
                ..Needs::default()
            })?;
            let padded = self.output.locate(gpu, piece.padded);
            let packed = tensor.bindable().locate(gpu, piece.packed);
            self.submission.add_packing(piece.packing, padded, packed);
        }
        Ok(())
    }

    /// Submits what has been added so far, if that leaves too little room for `needs`.
    fn make_room(&mut self, needs: Needs) -> Result<()> {
        if self.submission.has_room_for(needs) {
            return Ok(());
        }
        let next = Submission::new(self.submitter.workspace, self.submission.jobs.len());
        let full = std::mem::replace(&mut self.submission, next);
        self.submitter.submit(full)
    }

    fn locate_row(
        &self,
        buffer: &'a BindableBuffer,
        index: usize,
        row_bytes: usize,
    ) -> ImageAddress<'a> {
        buffer.locate(
            self.submitter.gpu,
            index * row_bytes..(index + 1) * row_bytes,
        )
    }
}
