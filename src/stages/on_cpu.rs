//! One batch on the CPU: a worker decodes a row's region, augments it and writes it into the tensor,
//! all within its core's cache.

use std::marker::PhantomData;
use std::ops::Range;
use std::sync::{Arc, Mutex};
use std::time::Duration;

use super::augmenter::{Augmenter, Planned};
use super::canvas::{Canvas, Patch};
use super::rows::{self, Row, RowByRow, Rows, partner_of};
use super::tensor::Storage;
use super::{Batch, Tensor};
use crate::augment::Plan;
use crate::cpu::Pixels;
use crate::error::Result;
use crate::image::{Format, Image};
use crate::pipeline::dataset::{Assembly, Pass, Request, Tag};
use crate::pipeline::random::Key;
use crate::pipeline::runtime::{Run, lock};
use crate::sample::Sample;

/// A tensor is reserved for a full batch if that takes no more than this, or than the memory budget.
const ALWAYS_RESERVED_BYTES: usize = 1 << 30;

pub(super) struct OnCpu<L> {
    augmenter: Arc<Augmenter>,
    run: Arc<Run>,
    request: Request,
    canvas: Canvas,
    /// The last phase that every row has finished, and its result.
    finished: Mutex<Option<(usize, Tensor)>>,
    label: PhantomData<fn(L)>,
}

pub(super) struct Unfinished<L> {
    indices: Range<usize>,
    rows: Vec<Row<L>>,
    /// Made for the first row's format.
    written: Option<(Format, Patch)>,
}

impl<L> OnCpu<L> {
    pub fn new(augmenter: Arc<Augmenter>, pass: &Pass, capacity: usize, is_counted: bool) -> Self {
        let (run, request) = (pass.run.clone(), pass.request);
        let canvas = Canvas::new(
            augmenter.engines.pool_for(request).clone(),
            capacity,
            is_counted,
            run.memory.limit.max(ALWAYS_RESERVED_BYTES),
        );
        Self { augmenter, run, request, canvas, finished: Mutex::default(), label: PhantomData }
    }

    fn write(
        &self,
        plan: &Plan,
        [own, partner]: [Pixels; 2],
        format: Format,
        patch: &mut Patch,
        nth: usize,
    ) -> Result<()> {
        let output = &mut patch.bytes_mut()[nth * format.bytes()..][..format.bytes()];
        self.run.check()?;
        self.run.work(self.augmenter.stage, || {
            self.augmenter.engines.cpu.run(plan, own, partner, format, output);
            Ok(())
        })
    }

    fn last_finished(&self) -> (usize, Tensor) {
        lock(&self.finished).clone().expect("a review has finished a phase")
    }
}

impl<L: Send + 'static> RowByRow for OnCpu<L> {
    type Label = L;
    type Unfinished = Unfinished<L>;

    fn begin(&self, first: usize, len: usize) -> Unfinished<L> {
        Unfinished { indices: first..first + len, rows: Vec::with_capacity(len), written: None }
    }

    fn add(
        &self,
        Unfinished { indices, rows, written }: &mut Unfinished<L>,
        row: Row<L>,
        planned: Planned,
        pull: impl FnOnce(Planned) -> Result<(Image, Plan)>,
    ) -> Result<()> {
        let format = self.augmenter.format_after(0, &row);
        let (common, patch) = match written {
            Some(written) => written,
            none => none.insert((format, self.canvas.patch(indices.clone(), format)?)),
        };
        // If not, the review refuses the batch.
        if format == *common {
            let (image, plan) = pull(planned).map_err(|error| row.origin.blame(error))?;
            self.write(&plan, [Pixels::from(&image); 2], format, patch, rows.len())?;
        }
        rows.push(row);
        Ok(())
    }

    fn end(&self, Unfinished { indices, rows, written }: Unfinished<L>) -> Result<Self::Rows> {
        Ok(Rows { first: indices.start, rows, pixels: written.map(|(_, patch)| patch) })
    }
}

impl<L: Send + 'static> Assembly for OnCpu<L> {
    type Member = Sample<L>;
    type Rows = Rows<L, Option<Patch>>;
    type Output = Batch<L>;

    fn make(&self, first: usize, keys: &[Key], samples: Vec<Sample<L>>) -> Result<Self::Rows> {
        let mut range = self.begin(first, keys.len());
        for (&key, sample) in keys.iter().zip(samples) {
            let (row, planned) = self.augmenter.plan(self.request, key, sample)?;
            self.add(&mut range, row, planned, |planned| planned.pull(&self.run))?;
        }
        self.end(range)
    }

    fn weigh(range: &Self::Rows) -> usize {
        range.pixels.as_ref().map_or(0, Patch::len)
    }

    fn review(&self, ranges: &mut [Self::Rows]) -> Result<bool> {
        let mut finished = lock(&self.finished);
        let phase = finished.as_ref().map_or(0, |(phase, _)| phase + 1);
        let (first, len) = (rows::first_if_all_alike(ranges)?, rows::count(ranges));
        let (format, is_last) = (self.augmenter.format_after(phase, first), phase == first.mixings.len());
        let patches = ranges.iter_mut().filter_map(|range| range.pixels.take());
        let storage = Arc::new(Storage::Host(self.canvas.finish(patches, len * format.bytes())?));
        *finished = Some((phase, Tensor { len, format, storage, is_for_export: self.request.exports }));
        Ok(!is_last)
    }

    fn revise(&self, Rows { first, rows, pixels }: &mut Self::Rows) -> Result<()> {
        let (mixing, before) = self.last_finished();
        let format = self.augmenter.format_after(mixing + 1, &rows[0]);
        let patch = pixels.insert(self.canvas.patch(*first..*first + rows.len(), format)?);
        for (nth, row) in rows.iter().enumerate() {
            let pair = [before.row(*first + nth)?, before.row(partner_of(*first + nth, before.len))?];
            self.write(&row.mixings[mixing].plan, pair, format, patch, nth)?;
        }
        Ok(())
    }

    fn deliver(&self, tag: &Tag, ranges: Vec<Self::Rows>, _: Duration) -> Result<Batch<L>> {
        // Taken, so that the batch is the only owner of its tensor, and can be changed in place.
        let (_, images) = lock(&self.finished).take().expect("a review has finished the last phase");
        Ok(rows::into_batch(images, tag, ranges.into_iter().flat_map(|range| range.rows)))
    }
}
