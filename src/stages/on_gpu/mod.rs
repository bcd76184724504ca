//! One batch on a GPU: workers plan the rows, lower them and stage their pixels, and delivery submits them.

mod fallback;
mod first_phase;

use std::marker::PhantomData;
use std::sync::atomic::AtomicUsize;
use std::sync::{Arc, OnceLock};
use std::time::Duration;

pub(super) use self::fallback::Crowding;
use super::augmenter::{Augmenter, Planned};
use super::placer::Placer;
use super::rows::{self, RowByRow, Rows, partner_of};
use super::tensor::Storage;
use super::{Batch, Tensor};
use crate::decode::Placement;
use crate::error::Result;
use crate::gpu::{self, Executor, Input, Shelf};
use crate::pipeline::dataset::{Assembly, Pass, Request, Tag};
use crate::pipeline::random::Key;
use crate::pipeline::runtime::Run;
use crate::sample::Sample;

/// The pixels that one batch waits to upload get one such share of the memory budget, and its large JPEGs another.
const SHARES_OF_THE_BUDGET: usize = 4;

/// An augmenting stage on a GPU, or one view of it.
pub(super) struct GpuStage {
    pub augmenter: Arc<Augmenter>,
    pub executor: Arc<Executor>,
    pub placer: Arc<Placer>,
    pub view: usize,
    pub views: usize,
    pub crowding: Crowding,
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
    /// Whether the GPU had no room for an earlier batch of this pass, so that the cores make every row.
    is_crowded_out: bool,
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
        let batch_share = pass.run.memory.limit / SHARES_OF_THE_BUDGET / stage.views;
        Self {
            is_crowded_out: stage.crowding.has_hit(&pass.run),
            stage,
            run: pass.run.clone(),
            request: pass.request,
            batch_share,
            row_share: batch_share / capacity.max(1),
            excess: AtomicUsize::new(0),
            shelf: Shelf::default(),
            placement: OnceLock::new(),
            len: OnceLock::new(),
            label: PhantomData,
        }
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
        let storage = Arc::new(Storage::Gpu(values, augmenter.engines.pool_for(self.request).clone()));
        Ok(Tensor { len: rows::count(ranges), format, storage, is_for_export: self.request.exports })
    }

    fn submit_all_phases(&self, ranges: &mut [Rows<L, Lowered>]) -> Result<Tensor> {
        let mut images = self.submit(ranges, 0, None)?;
        for mixing in 0..ranges[0].pixels.mixings.len() {
            images = self.mix(ranges, mixing, &images)?;
        }
        images.on_gpu().expect("it was submitted").check_is_safe_to_queue_behind()?;
        Ok(images)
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
        if placement == Placement::Auto && self.stage.view == 0 {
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
        let mut range = self.begin(first, keys.len());
        for (&key, sample) in keys.iter().zip(samples) {
            let (row, planned) = self.stage.augmenter.plan(self.request, key, sample)?;
            self.add(&mut range, row, planned, |planned| planned.pull(&self.run))?;
        }
        self.end(range)
    }

    fn weigh(range: &Self::Rows) -> usize {
        let fallbacks = range.rows.iter().filter_map(|row| row.fallback.as_ref());
        range.pixels.first.heap_bytes() + fallbacks.map(Planned::heap_bytes).sum::<usize>()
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
        let images = self.on_gpu_or_else_cpu(&mut ranges)?;
        self.tune_placement(waited);
        Ok(rows::into_batch(images, tag, ranges.into_iter().flat_map(|range| range.rows)))
    }
}
