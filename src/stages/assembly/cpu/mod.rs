//! One view of a batch on the CPU. A worker decodes a row's crop, augments it and writes it into
//! the tensor, all within its core's cache.

mod canvas;

use std::sync::{Arc, Mutex};
use std::time::Duration;

use self::canvas::{Patch, TensorCanvas};
use super::augmenter::Augmenter;
use super::backend::{Backend, BatchSetup};
use super::crop::{CropReader, RowPlan};
use super::rows::{self, RowRange};
use crate::augment::Plan;
use crate::cpu::Pixels;
use crate::error::Result;
use crate::image::Format;
use crate::pipeline::runtime::lock;
use crate::stages::Tensor;

/// A tensor is reserved for a full batch if that takes no more than this, or than the memory
/// budget.
const ALWAYS_RESERVED_BYTES: usize = 1 << 30;

pub(crate) struct CpuBackend {
    augmenter: Arc<Augmenter>,
    setup: Arc<BatchSetup>,
    canvas: TensorCanvas,
    /// The last phase that every row has finished.
    finished: Mutex<Option<FinishedPhase>>,
}

#[derive(Clone)]
struct FinishedPhase {
    phase: usize,
    images: Tensor,
}

/// A range's part of the tensor of the current phase.
pub(crate) struct WrittenRows {
    /// The format of the range's first row, which the others must have too.
    format: Format,
    patch: Patch,
}

impl CpuBackend {
    pub fn new(augmenter: Arc<Augmenter>, setup: Arc<BatchSetup>) -> Self {
        let pool = augmenter.engines.pool_for(setup.is_for_export).clone();
        let most_reserved = setup.run.memory.limit.max(ALWAYS_RESERVED_BYTES);
        let canvas = TensorCanvas::new(pool, setup.capacity, setup.is_counted, most_reserved);
        Self {
            augmenter,
            setup,
            canvas,
            finished: Mutex::default(),
        }
    }

    fn reserve(&self, first: usize, len: usize, format: Format) -> Result<WrittenRows> {
        Ok(WrittenRows {
            format,
            patch: self.canvas.patch(first..first + len, format)?,
        })
    }

    /// Runs a plan into the `nth` row of a range.
    fn write(
        &self,
        plan: &Plan,
        own: Pixels,
        partner: Pixels,
        written: &mut WrittenRows,
        nth: usize,
    ) -> Result<()> {
        let format = written.format;
        let output = &mut written.patch.bytes_mut()[nth * format.bytes()..][..format.bytes()];
        self.setup.run.check()?;
        self.setup.run.work(self.augmenter.stage, || {
            self.augmenter
                .engines
                .cpu
                .run(plan, own, partner, format, output);
            Ok(())
        })
    }
}

impl Backend for CpuBackend {
    /// `None` until the range's first row tells its format, and after each review.
    type RangePixels = Option<WrittenRows>;

    fn augmenter(&self) -> &Augmenter {
        &self.augmenter
    }

    fn begin(&self, _: usize) -> Self::RangePixels {
        None
    }

    fn add(
        &self,
        range: &mut RowRange<Self::RangePixels>,
        mut plan: RowPlan,
        reader: &mut CropReader,
    ) -> Result<()> {
        let nth = range.rows.len() - 1;
        let row = &range.rows[nth];
        let format = self.augmenter.format_after(0, row);
        let written = match &mut range.pixels {
            Some(written) => written,
            none => none.insert(self.reserve(range.first, range.len, format)?),
        };
        if format != written.format {
            // The review will refuse the batch.
            return Ok(());
        }
        reader.report_unused_device();
        let crop = reader
            .read(&mut plan)
            .map_err(|error| row.origin.blame(error))?;
        let pixels = Pixels::from(&*crop);
        self.write(&plan.plan, pixels, pixels, written, nth)
    }

    fn end(&self, _: &mut RowRange<Self::RangePixels>) -> Result<()> {
        Ok(())
    }

    fn weigh(pixels: &Self::RangePixels) -> usize {
        pixels.as_ref().map_or(0, |written| written.patch.len())
    }

    /// Joins the ranges' patches into the phase's tensor.
    fn review(&self, ranges: &mut [&mut RowRange<Self::RangePixels>]) -> Result<bool> {
        let mut finished = lock(&self.finished);
        let phase = finished.as_ref().map_or(0, |before| before.phase + 1);
        let first = rows::first_if_all_alike(ranges)?;
        let format = self.augmenter.format_after(phase, first);
        let has_more_phases = phase < first.mixings.len();
        let len = rows::count(ranges);
        let patches = ranges
            .iter_mut()
            .filter_map(|range| range.pixels.take())
            .map(|written| written.patch);
        let values = self.canvas.finish(patches, len * format.bytes())?;
        let images = Tensor::on_host(len, format, values, self.setup.is_for_export);
        *finished = Some(FinishedPhase { phase, images });
        Ok(has_more_phases)
    }

    /// Runs the next phase, which mixes rows of the one before.
    fn revise(&self, range: &mut RowRange<Self::RangePixels>) -> Result<()> {
        let before = lock(&self.finished)
            .clone()
            .expect("a review has finished a phase");
        let format = self
            .augmenter
            .format_after(before.phase + 1, &range.rows[0]);
        let written = range
            .pixels
            .insert(self.reserve(range.first, range.len, format)?);
        for (nth, row) in range.rows.iter().enumerate() {
            let index = range.first + nth;
            let own = before.images.row(index)?;
            let partner = before
                .images
                .row(self.augmenter.partner_of(index, before.images.len))?;
            self.write(&row.mixings[before.phase].plan, own, partner, written, nth)?;
        }
        Ok(())
    }

    fn finish(&self, _: &mut [&mut RowRange<Self::RangePixels>], _: Duration) -> Result<Tensor> {
        // It is taken, so that the batch is its only owner, and can be changed in place.
        let last = lock(&self.finished)
            .take()
            .expect("a review has finished the last phase");
        Ok(last.images)
    }
}
