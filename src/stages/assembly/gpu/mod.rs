//! One view of a batch on a GPU. Workers *lower* the rows' plans to jobs for the shaders and stage
//! what those read, and delivering the batch submits them.

mod fallback;
mod first_phase;
mod placer;
mod view;

use std::sync::atomic::AtomicUsize;
use std::sync::{Arc, OnceLock};
use std::time::Duration;

use self::fallback::Fallback;
pub(crate) use self::view::{GpuView, MakeExecutor};
use super::augmenter::Augmenter;
use super::backend::{Backend, BatchSetup};
use super::crop::{CropReader, RowPlan};
use super::rows::{self, RowRange};
use crate::augment::Plan;
use crate::decode::Placement;
use crate::error::{Error, Result};
use crate::gpu::{self, BatchStaging, LoweredRows, RowInput};
use crate::stages::Tensor;

/// The pixels that one batch waits to upload get one such share of the memory budget, and its large
/// JPEGs get another.
const SHARES_OF_THE_BUDGET: usize = 4;

const NO_ROOM: &str = "The GPU has no room for a batch, so the CPU makes the rest of this pass's, \
    on the host. To keep them on the GPU, leave it more free memory, \
    or use smaller batches or f16.";

pub(crate) struct GpuBackend {
    view: Arc<GpuView>,
    setup: Arc<BatchSetup>,
    /// The bytes of pixels that the batch may hold on the host.
    batch_share: usize,
    /// One row's part of that. A row with more is run on the CPU at once, if that makes it smaller
    /// and no shader could decode it.
    row_share: usize,
    /// What the cores have been asked to decode beyond the rows' shares.
    excess: AtomicUsize,
    /// Whether the GPU had no room for an earlier batch of this pass, so the cores make every row.
    is_left_to_the_cores: bool,
    staging: BatchStaging,
    /// What `decode` was told, if the batch has a JPEG that either side could decode.
    placement: OnceLock<Placement>,
    /// The number of rows, which is known once all the ranges are made.
    len: OnceLock<usize>,
}

/// A range's jobs for each phase.
pub(crate) struct RangeJobs {
    first_phase: LoweredRows,
    /// `None` is a phase with a row that is too large, and needs the phase before on the host.
    mixings: Vec<Option<LoweredRows>>,
    /// For each row that is left to the shaders, what the CPU could make it from.
    fallbacks: Vec<Option<Fallback>>,
}

type GpuRange = RowRange<RangeJobs>;

impl GpuBackend {
    pub fn new(view: Arc<GpuView>, setup: Arc<BatchSetup>) -> Self {
        let batch_share = setup.run.memory.limit / SHARES_OF_THE_BUDGET / view.views;
        Self {
            batch_share,
            row_share: batch_share / setup.capacity.max(1),
            excess: AtomicUsize::new(0),
            is_left_to_the_cores: view.ran_out_of_memory_in(&setup.run),
            staging: BatchStaging::default(),
            placement: OnceLock::new(),
            len: OnceLock::new(),
            view,
            setup,
        }
    }

    /// Lowers a range's rows in a phase that mixes. Returns `None` if a row is too large for the
    /// shaders, unless there is a copy of the phase `before` on the host for the CPU to read.
    fn lower_mixing(
        &self,
        range: &GpuRange,
        mixing: usize,
        before: Option<&Tensor>,
    ) -> Result<Option<LoweredRows>> {
        let GpuView {
            augmenter,
            executor,
            ..
        } = &*self.view;
        let len = *self.len.get().expect("the review has counted the rows");
        let mut jobs = LoweredRows::with_capacity(range.len);
        for (index, row) in (range.first..).zip(&range.rows) {
            let plan = &row.mixings[mixing].plan;
            let partner = augmenter.partner_of(index, len);
            let input = RowInput::Earlier {
                format: row.output(mixing),
                partner,
            };
            let output = augmenter.format_after(mixing + 1, row);
            let is_lowered = executor.try_lower(&mut jobs, plan, input, output);
            if is_lowered {
                continue;
            }
            let Some(before) = before else {
                return Ok(None);
            };
            check_that_the_cpu_can_run(plan)?;
            jobs.push_finished(augmenter.run_on_cpu(
                plan,
                before.row(index)?,
                before.row(partner)?,
                output,
            ));
        }
        Ok(Some(jobs))
    }

    fn submit_all_phases(&self, ranges: &mut [&mut GpuRange]) -> Result<Tensor> {
        let mut images = self.submit(ranges, 0, None)?;
        for mixing in 0..ranges[0].pixels.mixings.len() {
            if ranges
                .iter()
                .any(|range| range.pixels.mixings[mixing].is_none())
            {
                let on_host = images.to_host()?;
                for range in &mut *ranges {
                    range.pixels.mixings[mixing] =
                        self.lower_mixing(range, mixing, Some(&on_host))?;
                }
            }
            images = self.submit(ranges, mixing + 1, Some(&images))?;
        }
        images
            .gpu_buffer()
            .expect("it was submitted")
            .check_is_safe_to_queue_behind()?;
        Ok(images)
    }

    /// Submits one phase, which may read the tensor of the phase `before`.
    fn submit(
        &self,
        ranges: &[&mut GpuRange],
        phase: usize,
        before: Option<&Tensor>,
    ) -> Result<Tensor> {
        let GpuView {
            augmenter,
            executor,
            ..
        } = &*self.view;
        let BatchSetup {
            run, is_for_export, ..
        } = &*self.setup;
        let format = augmenter.format_after(phase, &ranges[0].rows[0]);
        let jobs: Vec<_> = ranges
            .iter()
            .filter_map(|range| range.pixels.phase(phase))
            .collect();
        let before = before.and_then(Tensor::gpu_buffer);
        let values = executor.submit(run, &jobs, &self.staging, before, format, *is_for_export)?;
        let pool = augmenter.engines.pool_for(*is_for_export).clone();
        Ok(Tensor::on_gpu(
            rows::count(ranges),
            format,
            values,
            pool,
            *is_for_export,
        ))
    }

    fn on_gpu_or_else_cpu(&self, ranges: &mut [&mut GpuRange]) -> Result<Tensor> {
        if self.is_left_to_the_cores {
            return self.all_phases_on_cpu(ranges);
        }
        match self.submit_all_phases(ranges) {
            Err(error) if gpu::is_out_of_memory(&error) && self.cpu_can_run_the_recipe() => {
                self.view.note_out_of_memory(&self.setup.run);
                self.setup
                    .run
                    .advise(self.view.augmenter.stage, "no room", NO_ROOM);
                self.all_phases_on_cpu(ranges)
            }
            outcome => outcome,
        }
    }

    /// Tells the placer which side this batch waited for, and the profiler what the placer makes of
    /// it.
    fn tune_placement(&self, waited_for_cores: Duration) {
        let Some(&placement) = self.placement.get() else {
            return;
        };
        let GpuView {
            executor,
            placer,
            is_first,
            ..
        } = &*self.view;
        if placement == Placement::Auto && *is_first {
            placer.saw_batch(waited_for_cores, executor.gpu.time_waited());
        }
        let Some(profiler) = self.setup.run.profiler() else {
            return;
        };
        let explanation = match placement {
            Placement::Auto => placer.explanation(),
            Placement::Cpu => "The cores decode every JPEG, because decode's place says so.".into(),
            Placement::Gpu => {
                "The GPU decodes every indexed JPEG, because decode's place says so.".into()
            }
        };
        profiler.note("placement", explanation);
    }
}

impl Backend for GpuBackend {
    type RangePixels = RangeJobs;

    fn augmenter(&self) -> &Augmenter {
        &self.view.augmenter
    }

    fn begin(&self, len: usize) -> RangeJobs {
        RangeJobs {
            first_phase: LoweredRows::with_capacity(len),
            mixings: Vec::new(),
            fallbacks: Vec::with_capacity(len),
        }
    }

    fn add(&self, range: &mut GpuRange, mut plan: RowPlan, reader: &mut CropReader) -> Result<()> {
        self.setup.run.check()?;
        let nth = range.rows.len() - 1;
        let index = range.first + nth;
        let row = &range.rows[nth];
        let output = self.view.augmenter.format_after(0, row);
        self.view
            .executor
            .gpu
            .check_buffer_holds((index + 1) * output.bytes())?;

        let RangeJobs {
            first_phase: jobs,
            fallbacks,
            ..
        } = &mut range.pixels;
        let blame = |error| row.origin.blame(error);
        if self.is_left_to_the_cores {
            jobs.push_finished(
                self.first_phase_on_cpu(&mut plan, reader, output)
                    .map_err(blame)?,
            );
        } else {
            self.lower_first_phase(jobs, index, &mut plan, reader, output)
                .map_err(blame)?;
        }
        if jobs.finished(nth).is_some() {
            fallbacks.push(None);
        } else {
            fallbacks.push(self.fallback_for(reader.image, plan).map_err(blame)?);
        }
        Ok(())
    }

    fn end(&self, range: &mut GpuRange) -> Result<()> {
        self.view.executor.stage(
            &self.setup.run,
            &mut range.pixels.first_phase,
            &self.staging,
        )
    }

    fn weigh(jobs: &RangeJobs) -> usize {
        let fallbacks: usize = jobs
            .fallbacks
            .iter()
            .flatten()
            .map(Fallback::heap_bytes)
            .sum();
        jobs.first_phase.heap_bytes() + fallbacks
    }

    /// One revision lowers all the phases that mix, so only the first review asks for one.
    fn review(&self, ranges: &mut [&mut GpuRange]) -> Result<bool> {
        if self.len.get().is_some() {
            return Ok(false);
        }
        self.len.get_or_init(|| rows::count(ranges));
        Ok(!rows::first_if_all_alike(ranges)?.mixings.is_empty())
    }

    /// Lowers the phases that mix, since a row's partner is known only now.
    fn revise(&self, range: &mut GpuRange) -> Result<()> {
        for mixing in 0..range.rows[0].mixings.len() {
            let jobs = self.lower_mixing(range, mixing, None)?;
            range.pixels.mixings.push(jobs);
        }
        Ok(())
    }

    fn finish(&self, ranges: &mut [&mut GpuRange], waited: Duration) -> Result<Tensor> {
        let images = self.on_gpu_or_else_cpu(ranges)?;
        self.tune_placement(waited);
        Ok(images)
    }
}

impl RangeJobs {
    fn phase(&self, phase: usize) -> Option<&LoweredRows> {
        match phase {
            0 => Some(&self.first_phase),
            _ => self.mixings[phase - 1].as_ref(),
        }
    }
}

/// Fails for a plan that is too large for the shaders, if it has the user's WGSL in it.
fn check_that_the_cpu_can_run(plan: &Plan) -> Result<()> {
    let Some([before_wgsl, _]) = plan.split_at_wgsl() else {
        return Ok(());
    };
    Err(Error::invalid(format!(
        "wgsl: an image {} is too large for the shaders, and the CPU cannot run it: resize earlier \
         in the recipe",
        before_wgsl.last().size()
    )))
}
