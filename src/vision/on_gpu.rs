//! One batch on a GPU: workers plan the rows, lower them and stage their pixels, and delivery submits them.

use std::marker::PhantomData;
use std::sync::atomic::{AtomicBool, AtomicUsize, Ordering::Relaxed};
use std::sync::{Arc, OnceLock};
use std::time::Duration;

use super::augmenter::{Augmenter, Planned};
use super::placer::{Placer, without_decoder};
use super::rows::{self, Rows, partner_of};
use super::tensor::Storage;
use super::{Batch, Tensor};
use crate::dataset::{Assembly, Pass, Request, Tag};
use crate::decode::{Indexed, Placement};
use crate::error::Result;
use crate::gpu::{self, Executor, Input, Shelf};
use crate::image::Format;
use crate::random::Key;
use crate::runtime::Run;
use crate::sample::{Picture, Sample};

/// The pixels that one batch waits to upload get one such share of the memory budget, and its large JPEGs another.
const SHARES_OF_THE_BUDGET: usize = 4;
/// Of a row's. It is bounded because with `Placement::Cpu` every such crop waits as pixels.
const MOST_SHARES_OF_A_JPEG: usize = 8;
const TOO_LARGE_FOR_THE_BUDGET: &str = "The cores decode and augment some crops that are too large for the shaders: \
    up to 40 MiB, a larger memory_budget or smaller batches let the GPU have them.";

/// An augmenting stage on a GPU.
pub(super) struct GpuStage {
    pub augmenter: Arc<Augmenter>,
    pub executor: Executor,
    pub placer: Placer,
}

pub(super) struct OnGpu<L> {
    stage: Arc<GpuStage>,
    run: Arc<Run>,
    request: Request,
    batch_share: usize,
    /// A row with more pixels is run on the CPU at once, if that makes it smaller and no shader could decode it.
    row_share: usize,
    /// What the cores have been asked to decode beyond the rows' shares.
    excess: AtomicUsize,
    /// Whether a JPEG had an index, so that the placer chose who decodes it.
    had_a_choice: AtomicBool,
    shelf: Shelf,
    /// What `decode` was told, if the batch has a JPEG that either side could decode.
    placement: OnceLock<Placement>,
    /// Known once all the ranges are made.
    len: OnceLock<usize>,
    label: PhantomData<fn(L)>,
}

/// A range's jobs for each phase.
pub(super) struct Lowered {
    first: gpu::Rows,
    /// `None` if a row is too large, and needs the phase before on the host.
    mixings: Vec<Option<gpu::Rows>>,
}

impl<L> OnGpu<L> {
    pub fn new(stage: Arc<GpuStage>, pass: &Pass, capacity: usize) -> Self {
        let batch_share = pass.run.memory.limit / SHARES_OF_THE_BUDGET;
        Self {
            stage,
            run: pass.run.clone(),
            request: pass.request,
            batch_share,
            row_share: batch_share / capacity.max(1),
            excess: AtomicUsize::new(0),
            had_a_choice: AtomicBool::new(false),
            shelf: Shelf::default(),
            placement: OnceLock::new(),
            len: OnceLock::new(),
            label: PhantomData,
        }
    }

    /// Whether shaders or the CPU run the plan never depends on who decodes, so neither do the values.
    fn lower(&self, jobs: &mut gpu::Rows, index: usize, mut planned: Planned, output: Format) -> Result<()> {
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
        let (image, plan) = planned.pull(&self.run)?;
        self.run.work(augmenter.stage, || {
            if image.format().bytes() > most_bytes
                || !executor.try_lower(jobs, &plan, Input::Pixels(&image), output)
            {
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
                let Indexed { jpeg, in_file, .. } = image.indexed().filter(|_| options.suits_shaders())?;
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
        let is_new = image.indexed().is_some_and(|indexed| indexed.is_new);
        // The decoder is prepared even if it is not wanted yet, so that no later epoch has to.
        let is_wanted = match placement {
            Placement::Cpu => return Ok(false),
            Placement::Gpu => executor.prepare_to_decode().map(|()| true)?,
            Placement::Auto if placer.can_use_gpu(|| self.prepare_or_warn()) => placer.sends_to_gpu(index),
            Placement::Auto => return Ok(false),
        };
        if !is_new {
            self.had_a_choice.store(true, Relaxed);
        }
        let has_no_room = || excess > 0 && self.excess.fetch_add(excess, Relaxed) + excess > self.batch_share;
        Ok((is_wanted && !is_new) || has_no_room())
    }

    fn prepare_or_warn(&self) -> Result<()> {
        let GpuStage { augmenter, executor, .. } = &*self.stage;
        let warn = |cause: &_| self.run.warnings.raise(augmenter.stage, "decoder", &without_decoder(cause));
        executor.prepare_to_decode().inspect_err(warn)
    }

    fn note(&self, topic: &'static str, text: impl FnOnce() -> String) {
        if let Some(profiler) = self.run.profiler() {
            profiler.note(topic, text());
        }
    }

    /// `None` if a row is too large for the shaders, and there is no copy of the phase `before` on the host.
    fn lower_mixing(
        &self,
        range: &Rows<L, Lowered>,
        mixing: usize,
        before: Option<&Tensor>,
    ) -> Result<Option<gpu::Rows>> {
        let (GpuStage { augmenter, executor, .. }, len) = (&*self.stage, self.len.get());
        let len = *len.expect("the review has counted the rows");
        let mut jobs = gpu::Rows::with_capacity(range.rows.len());
        for (index, row) in (range.first..).zip(&range.rows) {
            let (plan, partner) = (&row.mixings[mixing].plan, partner_of(index, len));
            let (format, output) = (row.output(mixing), augmenter.format_after(mixing + 1, row));
            if !executor.try_lower(&mut jobs, plan, Input::Earlier { format, partner }, output) {
                let Some(before) = before else { return Ok(None) };
                Augmenter::check_that_the_cpu_can_run(plan)?;
                jobs.push_finished(augmenter.run_on_cpu(
                    plan,
                    [before.row(index)?, before.row(partner)?],
                    output,
                ));
            }
        }
        Ok(Some(jobs))
    }

    fn submit(&self, ranges: &[Rows<L, Lowered>], phase: usize, before: Option<&Tensor>) -> Result<Tensor> {
        let GpuStage { augmenter, executor, .. } = &*self.stage;
        let format = augmenter.format_after(phase, &ranges[0].rows[0]);
        let jobs: Vec<_> = ranges.iter().filter_map(|range| range.pixels.phase(phase)).collect();
        let values = executor.submit(
            &self.run,
            &jobs,
            &self.shelf,
            before.and_then(Tensor::on_gpu),
            format,
            self.request.exports,
        )?;
        let storage = Arc::new(Storage::Gpu(values, augmenter.engines.pool.clone()));
        Ok(Tensor { len: rows::count(ranges), format, storage })
    }

    fn mix(&self, ranges: &mut [Rows<L, Lowered>], mixing: usize, before: &Tensor) -> Result<Tensor> {
        if ranges.iter().any(|range| range.pixels.mixings[mixing].is_none()) {
            let on_host = before.to_host()?;
            for range in &mut *ranges {
                range.pixels.mixings[mixing] = self.lower_mixing(range, mixing, Some(&on_host))?;
            }
        }
        self.submit(ranges, mixing + 1, Some(before))
    }

    fn tune_placement(&self, waited: Duration) {
        let (GpuStage { executor, placer, .. }, Some(&placement)) = (&*self.stage, self.placement.get())
        else {
            return;
        };
        if placement == Placement::Auto && self.had_a_choice.load(Relaxed) {
            placer.saw_batch(waited, executor.gpu.time_waited());
        }
        self.note("placement", || match placement {
            Placement::Auto => placer.explanation(),
            Placement::Cpu => "The cores decode every JPEG, because decode's place says so.".into(),
            Placement::Gpu => "The GPU decodes every indexed JPEG, because decode's place says so.".into(),
        });
    }
}

impl Lowered {
    fn phase(&self, phase: usize) -> Option<&gpu::Rows> {
        phase.checked_sub(1).map_or(Some(&self.first), |mixing| self.mixings[mixing].as_ref())
    }
}

impl<L: Send + 'static> Assembly for OnGpu<L> {
    type Member = Sample<L>;
    type Rows = Rows<L, Lowered>;
    type Output = Batch<L>;

    fn make(&self, first: usize, keys: &[Key], samples: Vec<Sample<L>>) -> Result<Self::Rows> {
        let GpuStage { augmenter, executor, .. } = &*self.stage;
        let (mut rows, mut jobs) = (Vec::with_capacity(keys.len()), gpu::Rows::with_capacity(keys.len()));
        for (&key, sample) in keys.iter().zip(samples) {
            self.run.check()?;
            let (row, planned) = augmenter.plan(self.request, key, sample)?;
            let (index, output) = (first + rows.len(), augmenter.format_after(0, &row));
            executor.gpu.check_buffer_holds((index + 1) * output.bytes())?;
            self.lower(&mut jobs, index, planned, output).map_err(|error| row.origin.blame(error))?;
            rows.push(row);
        }
        executor.stage(&self.run, &mut jobs, &self.shelf)?;
        Ok(Rows { first, rows, pixels: Lowered { first: jobs, mixings: Vec::new() } })
    }

    fn weigh(range: &Self::Rows) -> usize {
        range.pixels.first.heap_bytes()
    }

    fn review(&self, ranges: &mut [Self::Rows]) -> Result<bool> {
        if self.len.set(rows::count(ranges)).is_err() {
            return Ok(false);
        }
        Ok(!rows::first_if_all_alike(ranges)?.mixings.is_empty())
    }

    /// A row's partner is known only now.
    fn revise(&self, range: &mut Self::Rows) -> Result<()> {
        for mixing in 0..range.rows[0].mixings.len() {
            let jobs = self.lower_mixing(range, mixing, None)?;
            range.pixels.mixings.push(jobs);
        }
        Ok(())
    }

    fn deliver(&self, tag: &Tag, mut ranges: Vec<Self::Rows>, waited: Duration) -> Result<Batch<L>> {
        let mut images = self.submit(&ranges, 0, None)?;
        for mixing in 0..ranges[0].pixels.mixings.len() {
            images = self.mix(&mut ranges, mixing, &images)?;
        }
        self.tune_placement(waited);
        Ok(rows::into_batch(images, tag, ranges.into_iter().flat_map(|range| range.rows)))
    }
}
