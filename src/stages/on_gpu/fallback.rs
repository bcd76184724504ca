//! Makes a batch on the CPU when the GPU has no room for it.
//!
//! Only the submission finds that out, so each row keeps its picture until then. The batches that were begun by
//! that time are made on the consumer's thread. For the rest of the pass the workers make the rows, and the next
//! pass tries the GPU again.

use std::sync::{Arc, Mutex, Weak};

use super::{Lowered, OnGpu};
use crate::augment::Plan;
use crate::error::Result;
use crate::gpu;
use crate::image::{Format, Image};
use crate::pipeline::runtime::{Buffer, Run, lock};
use crate::sample::Picture;
use crate::stages::Tensor;
use crate::stages::augmenter::Planned;
use crate::stages::rows::{self, Rows, partner_of};
use crate::stages::tensor::Storage;

const NO_ROOM: &str = "The GPU has no room for a batch, so the CPU makes the rest of this pass's, on the host. To keep them \
    on the GPU, leave it more free memory, or use smaller batches or f16.";

/// The last pass in which the GPU had no room for one of a stage's batches.
#[derive(Default)]
pub(in crate::stages) struct Crowding(Mutex<Weak<Run>>);

impl Crowding {
    pub fn has_hit(&self, run: &Arc<Run>) -> bool {
        lock(&self.0).as_ptr() == Arc::as_ptr(run)
    }

    fn hit(&self, run: &Arc<Run>) {
        *lock(&self.0) = Arc::downgrade(run);
    }
}

impl<L> OnGpu<L> {
    /// What to keep for the `nth` row of `jobs`, which was lowered from `planned`.
    pub(super) fn fallback_for(
        &self,
        planned: Planned,
        jobs: &gpu::Rows,
        nth: usize,
    ) -> Result<Option<Planned>> {
        if jobs.finished(nth).is_some() || !self.cpu_can_run_the_recipe() {
            return Ok(None);
        }
        let is_large_file =
            matches!(planned.picture, Picture::Lazy(_)) && planned.heap_bytes() > self.row_share;
        if !is_large_file {
            return Ok(Some(planned));
        }
        // A crop that is smaller than its file is kept in the file's place. Decoding it costs little beside reading that.
        let region = planned.plan.clone().narrow();
        if region.size().area() * planned.picture.format().pixel_bytes() >= planned.heap_bytes() {
            return Ok(Some(planned));
        }
        let (image, plan) = planned.pull(&self.run)?;
        Ok(Some(Planned { picture: Picture::Pixels(image), plan, region: Some(region) }))
    }

    fn cpu_can_run_the_recipe(&self) -> bool {
        self.stage.augmenter.program.wgsl.is_empty()
    }

    pub(super) fn run_on_cpu(&self, (image, plan): (Image, Plan), output: Format) -> Result<Buffer> {
        let augmenter = &self.stage.augmenter;
        self.run.work(augmenter.stage, || Ok(augmenter.run_on_cpu(&plan, [(&image).into(); 2], output)))
    }

    pub(super) fn on_gpu_or_else_cpu(&self, ranges: &mut [Rows<L, Lowered>]) -> Result<Tensor> {
        if self.is_crowded_out {
            return self.all_phases_on_cpu(ranges);
        }
        match self.submit_all_phases(ranges) {
            Err(error) if gpu::is_for_want_of_room(&error) && self.cpu_can_run_the_recipe() => {
                self.stage.crowding.hit(&self.run);
                self.run.advise(self.stage.augmenter.stage, "no room", NO_ROOM);
                self.all_phases_on_cpu(ranges)
            }
            outcome => outcome,
        }
    }

    fn all_phases_on_cpu(&self, ranges: &[Rows<L, Lowered>]) -> Result<Tensor> {
        let cpu = &self.stage.augmenter.engines.cpu;
        let mut images = self.phase_on_cpu(ranges, 0, |range, nth, format, output| {
            let row = &range.rows[nth];
            let Some(planned) = row.fallback.clone() else {
                output
                    .copy_from_slice(range.pixels.first.finished(nth).expect("any other row has a fallback"));
                return Ok(());
            };
            let (image, plan) = planned.pull(&self.run).map_err(|error| row.origin.blame(error))?;
            cpu.run(&plan, (&image).into(), (&image).into(), format, output);
            Ok(())
        })?;
        for mixing in 0..ranges[0].rows[0].mixings.len() {
            let before = images;
            images = self.phase_on_cpu(ranges, mixing + 1, |range, nth, format, output| {
                let index = range.first + nth;
                let partner = before.row(partner_of(index, before.len))?;
                cpu.run(&range.rows[nth].mixings[mixing].plan, before.row(index)?, partner, format, output);
                Ok(())
            })?;
        }
        Ok(images)
    }

    /// `write` fills in the values of a range's `nth` row.
    fn phase_on_cpu(
        &self,
        ranges: &[Rows<L, Lowered>],
        phase: usize,
        write: impl Fn(&Rows<L, Lowered>, usize, Format, &mut [u8]) -> Result<()>,
    ) -> Result<Tensor> {
        let augmenter = &self.stage.augmenter;
        let format = augmenter.format_after(phase, &ranges[0].rows[0]);
        let len = rows::count(ranges);
        let mut values = augmenter.engines.pool_for(self.request).take_for_batch(len * format.bytes());
        let rows = ranges.iter().flat_map(|range| (0..range.rows.len()).map(move |nth| (range, nth)));
        for ((range, nth), output) in rows.zip(values.values_mut().chunks_exact_mut(format.bytes())) {
            self.run.check()?;
            write(range, nth, format, output)?;
        }
        Ok(Tensor {
            len,
            format,
            storage: Arc::new(Storage::Host(values)),
            is_for_export: self.request.exports,
        })
    }
}
