//! A recipe at its place in a pipeline. It draws each sample's plan.

use std::sync::Arc;

use super::crop::{CropReader, RowPlan};
use super::rows::DrawnRow;
use crate::augment::{Augment, Drawn, Plan, Program};
use crate::cpu::Pixels;
use crate::error::Result;
use crate::image::{Format, Image};
use crate::pipeline::dataset::{Call, Request};
use crate::pipeline::random::Key;
use crate::pipeline::runtime::{Buffer, Stage};
use crate::sample::{Sample, SampleOrigin};
use crate::stages::device::HostEngines;

pub(crate) struct Augmenter {
    pub recipe: Augment,
    pub program: Program,
    pub engines: HostEngines,
    pub stage: Stage,
    /// The place of the recipe's first random operation among the pipeline's.
    pub place: u64,
    /// The most copies of one sample in a row that a `repeat_each` puts in a batch.
    pub adjacent_copies: usize,
}

impl Augmenter {
    /// This is the only place that draws for a sample.
    fn draw(&self, request: Request, key: Key, format: Format) -> Result<Drawn> {
        let draws = request.draws(key);
        self.program.draw(format, |nth| draws(self.place + nth))
    }

    /// Fails if the recipe would make too much of a sample's shape. It costs nothing for a usual
    /// one.
    pub fn check_fits<L>(&self, call: Call, sample: &Sample<L>) -> Result<()> {
        let Ok(format) = sample.image.format() else {
            return Ok(());
        };
        if !self.program.may_refuse(format.size) {
            return Ok(());
        }
        match self.draw(call.request, call.key, format) {
            Err(error) if !error.ends_pass() => {
                Err(sample.blame(error).in_stage(call.run.name_of(self.stage)))
            }
            // An error that ends the pass comes in its row's turn.
            _ => Ok(()),
        }
    }

    /// Draws for an image of this format. Returns what the batch keeps, and the first phase's plan.
    pub(super) fn draw_row(
        &self,
        request: Request,
        key: Key,
        format: Format,
        origin: &Arc<SampleOrigin>,
    ) -> Result<(DrawnRow, RowPlan)> {
        let Drawn { phases, parameters } = self
            .draw(request, key, format)
            .map_err(|error| origin.blame(error))?;
        let mut phases = phases.into_iter();
        let first = phases.next().expect("a program has a phase");
        let row = DrawnRow {
            origin: origin.clone(),
            parameters,
            unmixed: first.output,
            mixings: phases.collect(),
        };
        Ok((row, RowPlan::new(first.plan)))
    }

    /// The format in which a phase's result is kept. The last phase's is the tensor's.
    pub(super) fn format_after(&self, phase: usize, row: &DrawnRow) -> Format {
        if phase < row.mixings.len() {
            return row.output(phase);
        }
        Format {
            depth: self.program.dtype.into(),
            layout: self.program.layout,
            ..row.output(phase)
        }
    }

    /// The row that MixUp and CutMix mix into the one at `index`, in a batch of `len`.
    ///
    /// It is the row before, as in torchvision. After `repeat_each` that is often a copy of the
    /// same sample, so the partner then lies as many rows back as there are copies.
    pub(super) fn partner_of(&self, index: usize, len: usize) -> usize {
        // From more than half a batch back, the first rows would wrap around to their own copies.
        let distance = self.adjacent_copies.min(len / 2).max(1);
        (index + len - distance) % len
    }

    /// Runs a plan on this thread, into a buffer of its own.
    pub(super) fn run_on_cpu(
        &self,
        plan: &Plan,
        image: Pixels,
        partner: Pixels,
        format: Format,
    ) -> Buffer {
        let mut output = self.engines.pool.take(format.bytes());
        self.engines
            .cpu
            .run(plan, image, partner, format, output.values_mut());
        output
    }

    /// Augments one sample by itself, rounded to the depth that it came with.
    pub fn augment_sample<L>(&self, call: Call, sample: Sample<L>) -> Result<Sample<L>> {
        let input = sample.image.format().map_err(|error| sample.blame(error))?;
        let (row, mut plan) = self.draw_row(call.request, call.key, input, &sample.origin)?;
        let mut reader = CropReader::for_one_view(call.run, &sample.image);
        reader.report_unused_device();
        let crop = reader
            .read(&mut plan)
            .map_err(|error| sample.blame(error))?;
        let pixels = Pixels::from(&*crop);
        let format = Format {
            depth: input.depth,
            ..row.unmixed
        };
        let values = call.run.work(self.stage, || {
            Ok(self.run_on_cpu(&plan.plan, pixels, pixels, format))
        })?;
        Ok(sample.with_image(Image::new(format, values)))
    }
}
