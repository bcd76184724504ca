//! Lowers each row's first phase, and chooses whether the cores or the shaders decode and run it.

use std::sync::Arc;
use std::sync::atomic::Ordering::Relaxed;

use super::{GpuStage, Lowered, OnGpu};
use crate::augment::Plan;
use crate::decode::{Indexed, Placement};
use crate::error::Result;
use crate::gpu::{self, Executor, Input};
use crate::image::{Format, Image, Rect};
use crate::sample::Picture;
use crate::stages::augmenter::Planned;
use crate::stages::placer::without_decoder;
use crate::stages::rows::{Row, RowByRow, Rows};

/// Of a row's. It is bounded because with `Placement::Cpu` every such crop waits as pixels.
const MOST_SHARES_OF_A_JPEG: usize = 8;
const TOO_LARGE_FOR_THE_BUDGET: &str = "The cores decode and augment some crops that are too large for the shaders: \
    up to 40 MiB, a larger memory_budget or smaller batches let the GPU have them.";

impl<L: Send + 'static> RowByRow for OnGpu<L> {
    type Label = L;
    type Unfinished = Rows<L, gpu::Rows>;

    fn begin(&self, first: usize, len: usize) -> Self::Unfinished {
        Rows { first, rows: Vec::with_capacity(len), pixels: gpu::Rows::with_capacity(len) }
    }

    fn add(
        &self,
        Rows { first, rows, pixels: jobs }: &mut Self::Unfinished,
        mut row: Row<L>,
        planned: Planned,
        pull: impl FnOnce(Planned) -> Result<(Image, Plan)>,
    ) -> Result<()> {
        self.run.check()?;
        let (index, output) = (*first + rows.len(), self.stage.augmenter.format_after(0, &row));
        self.stage.executor.gpu.check_buffer_holds((index + 1) * output.bytes())?;
        let blame = |error| row.origin.blame(error);
        if self.is_crowded_out {
            jobs.push_finished(self.run_on_cpu(pull(planned).map_err(blame)?, output)?);
        } else {
            self.lower(jobs, index, planned.clone(), output, pull).map_err(blame)?;
            row.fallback = self.fallback_for(planned, jobs, rows.len()).map_err(blame)?;
        }
        rows.push(row);
        Ok(())
    }

    fn end(&self, Rows { first, rows, pixels: mut jobs }: Self::Unfinished) -> Result<Self::Rows> {
        self.stage.executor.stage(&self.run, &mut jobs, &self.shelf)?;
        Ok(Rows { first, rows, pixels: Lowered { first: jobs, mixings: Vec::new() } })
    }
}

impl<L> OnGpu<L> {
    /// Whether shaders or the CPU run the plan never depends on who decodes, so neither do the values.
    fn lower(
        &self,
        jobs: &mut gpu::Rows,
        index: usize,
        mut planned: Planned,
        output: Format,
        pull: impl FnOnce(Planned) -> Result<(Image, Plan)>,
    ) -> Result<()> {
        let GpuStage { augmenter, executor, .. } = &*self.stage;
        let share = self.row_share.max(output.unrounded().bytes());
        let mut most_bytes = share;
        if let Some(input) = self.input_without_pixels(&planned.picture) {
            let region = *planned.region.insert(planned.plan.narrow());
            let decoded_bytes = region.size().area() * planned.picture.format().pixel_bytes();
            most_bytes = match input {
                Input::Resident(..) => usize::MAX,
                _ => share.saturating_mul(MOST_SHARES_OF_A_JPEG).min(Executor::MOST_INPUT_BYTES),
            };
            let is_for_shaders = decoded_bytes <= most_bytes
                && self.skips_the_cores(&planned.picture, index, decoded_bytes.saturating_sub(share))?;
            let lower = || Ok(executor.try_lower(jobs, &planned.plan, input, output));
            if is_for_shaders && self.run.work(augmenter.stage, lower)? {
                return Ok(());
            }
            if decoded_bytes > most_bytes {
                self.note("large crops", || TOO_LARGE_FOR_THE_BUDGET.into());
            }
        }
        let region = planned.region;
        let (image, plan) = pull(planned)?;
        // The image may also have what other views read.
        let read = Format { size: region.map_or(image.format().size, Rect::size), ..image.format() };
        self.run.work(augmenter.stage, || {
            if read.bytes() > most_bytes || !executor.try_lower(jobs, &plan, Input::Pixels(&image), output) {
                augmenter.help_the_gpu(executor, jobs, &plan, &image, output)?;
            }
            Ok(())
        })
    }

    /// For a picture that is in the GPU's memory, or that it could decode.
    fn input_without_pixels<'a>(&self, picture: &'a Picture) -> Option<Input<'a>> {
        match picture {
            Picture::Resident(image, resident) if Arc::ptr_eq(&resident.gpu, &self.stage.executor.gpu) => {
                Some(Input::Resident(resident, image.format()))
            }
            Picture::Pixels(_) | Picture::Resident(..) => None,
            Picture::Lazy(image) => {
                let options = image.options();
                if !options.suits_shaders() {
                    return None;
                }
                let Indexed { jpeg, in_file, .. } = image.indexed();
                Some(Input::Jpeg { jpeg, turned: in_file.under(options), grey: options.grey })
            }
            Picture::ResidentFile(image) => Some(Input::ResidentJpeg {
                jpeg: &image.file.jpeg,
                turned: image.turned,
                grey: image.format.channels == 1,
            }),
        }
    }

    /// Whether such a picture is left to the GPU. If not, its pixels take `excess` beyond a row's share.
    fn skips_the_cores(&self, picture: &Picture, index: usize, excess: usize) -> Result<bool> {
        let Picture::Lazy(image) = picture else { return Ok(true) };
        let GpuStage { executor, placer, .. } = &*self.stage;
        let placement = image.options().placement;
        self.placement.get_or_init(|| placement);
        // The decoder is prepared even if it is not wanted yet, so that no later epoch has to.
        let is_wanted = match placement {
            Placement::Cpu => return Ok(false),
            Placement::Gpu => executor.prepare_to_decode().map(|()| true)?,
            Placement::Auto if placer.can_use_gpu(|| self.prepare_or_warn()) => placer.sends_to_gpu(index),
            Placement::Auto => return Ok(false),
        };
        if is_wanted {
            return Ok(true);
        }
        let has_room = self.try_reserve_host_bytes(excess);
        Ok(!has_room)
    }

    /// Counts pixels beyond a row's share against the batch's, and returns whether they fit.
    fn try_reserve_host_bytes(&self, excess: usize) -> bool {
        excess == 0 || self.excess.fetch_add(excess, Relaxed) + excess <= self.batch_share
    }

    fn prepare_or_warn(&self) -> Result<()> {
        let GpuStage { augmenter, executor, .. } = &*self.stage;
        let warn = |cause: &_| self.run.warnings.raise(augmenter.stage, "decoder", &without_decoder(cause));
        executor.prepare_to_decode().inspect_err(warn)
    }
}
