//! One batch on a GPU: workers plan the rows, lower them and stage their pixels, and delivery submits them.

use std::marker::PhantomData;
use std::sync::{Arc, OnceLock};
use std::time::Duration;

use super::augmenter::{Augmenter, Planned};
use super::placer::Placer;
use super::rows::{self, Rows, partner_of};
use super::tensor::Storage;
use super::{Batch, Tensor};
use crate::dataset::{Assembly, Pass, Request, Tag};
use crate::decode::{LazyImage, Placement};
use crate::error::Result;
use crate::gpu::{self, Executor, Input, Shelf};
use crate::image::Format;
use crate::random::Key;
use crate::runtime::Run;
use crate::sample::{Picture, Sample};

/// The pixels that one batch waits to upload take at most one such share of the memory budget.
const SHARES_OF_THE_BUDGET: usize = 4;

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
    /// A row with more is run on the CPU at once, if that makes it smaller.
    most_row_bytes: usize,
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
        Self {
            stage,
            run: pass.run.clone(),
            request: pass.request,
            most_row_bytes: pass.run.memory.limit / SHARES_OF_THE_BUDGET / capacity.max(1),
            shelf: Shelf::default(),
            placement: OnceLock::new(),
            len: OnceLock::new(),
            label: PhantomData,
        }
    }

    /// Whether shaders or the CPU run the plan never depends on who decodes, so neither do the values.
    fn lower(&self, jobs: &mut gpu::Rows, index: usize, mut planned: Planned, output: Format) -> Result<()> {
        let GpuStage { augmenter, executor, .. } = &*self.stage;
        let most_bytes = self.most_row_bytes.max(output.unrounded().bytes());
        if self.lower_without_pixels(jobs, index, &mut planned, output, most_bytes)? {
            return Ok(());
        }
        let (image, plan) = planned.pull(&self.run)?;
        self.run.work(augmenter.stage, || {
            if image.format().bytes() > most_bytes
                || !executor.try_lower(jobs, &plan, Input::Pixels(&image), output)
            {
                jobs.push_finished(augmenter.run_on_cpu(&plan, [(&image).into(); 2], output));
            }
            Ok(())
        })
    }

    /// Adds a row that is in the GPU's memory, or that it is to decode. False for any other.
    fn lower_without_pixels(
        &self,
        jobs: &mut gpu::Rows,
        index: usize,
        planned: &mut Planned,
        output: Format,
        most_bytes: usize,
    ) -> Result<bool> {
        let Planned { picture, plan, region } = planned;
        let Some(input) = self.input_without_pixels(picture, index)? else { return Ok(false) };
        let region = *region.insert(plan.narrow());
        let decoded_bytes = region.size().area() * picture.format().pixel_bytes();
        if !matches!(input, Input::Resident(..)) && decoded_bytes > most_bytes.min(Executor::MOST_INPUT_BYTES)
        {
            return Ok(false);
        }
        self.run
            .work(self.stage.augmenter.stage, || Ok(self.stage.executor.try_lower(jobs, plan, input, output)))
    }

    fn input_without_pixels<'a>(&self, picture: &'a Picture, index: usize) -> Result<Option<Input<'a>>> {
        Ok(match picture {
            Picture::Resident(image, resident) if Arc::ptr_eq(&resident.gpu, &self.stage.executor.gpu) => {
                Some(Input::Resident(resident, image.format()))
            }
            Picture::Pixels(_) | Picture::Resident(..) => None,
            Picture::Lazy(image) => self.jpeg_for_shaders(image, index)?,
            Picture::ResidentFile(image) => Some(Input::ResidentJpeg {
                jpeg: &image.file.jpeg,
                turned: image.turned,
                grey: image.format.channels == 1,
            }),
        })
    }

    fn jpeg_for_shaders<'a>(&self, image: &'a LazyImage, index: usize) -> Result<Option<Input<'a>>> {
        let options = image.options();
        let Some(indexed) = image.indexed().filter(|_| options.suits_shaders()) else { return Ok(None) };
        self.placement.get_or_init(|| options.placement);
        let is_wanted = match options.placement {
            Placement::Cpu => return Ok(None),
            Placement::Gpu => true,
            Placement::Auto => self.stage.placer.sends_to_gpu(index),
        };
        // Now, so that no later epoch has to.
        self.stage.executor.prepare_to_decode()?;
        let input =
            Input::Jpeg { jpeg: &indexed.jpeg, turned: indexed.in_file.under(options), grey: options.grey };
        Ok((is_wanted && !indexed.is_new).then_some(input))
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
        let values =
            executor.submit(&self.run, &jobs, &self.shelf, before.and_then(Tensor::on_gpu), format)?;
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
        if placement == Placement::Auto {
            placer.saw_batch(waited, executor.gpu.time_waited());
        }
        let Some(profiler) = self.run.profiler() else { return };
        let explanation = match placement {
            Placement::Auto => placer.explanation(),
            Placement::Cpu => "The cores decode every JPEG, because decode's place says so.".into(),
            Placement::Gpu => "The GPU decodes every indexed JPEG, because decode's place says so.".into(),
        };
        profiler.note("placement", explanation);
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
