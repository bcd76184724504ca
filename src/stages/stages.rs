//! The stages that augment samples and batches.

use std::sync::Arc;

use super::augmenter::Augmenter;
use super::device::may_be_gpu;
use super::on_cpu::OnCpu;
use super::on_gpu::{Crowding, GpuStage, OnGpu};
use super::{Batch, Device};
use crate::augment::{Augment, Program};
use crate::error::{Error, Result};
use crate::gpu::{Executor, Gpu};
use crate::image::Image;
use crate::pipeline::dataset::{Call, Dataset, Outline};
use crate::pipeline::profile::Role;
use crate::pipeline::runtime::Auto;
use crate::sample::Sample;

pub(super) fn warn_of_mixing_copies(outline: &Outline, program: &Program) {
    if program.mixes() && outline.adjacent_copies > 1 {
        let text = "MixUp and CutMix mix each row with the one before, which after repeat_each is often a copy of the \
            same sample: part the copies with a shuffle_buffer of a few batches before batch";
        outline.warnings.raise(outline.stage(), "mixed copies", text);
    }
}

/// Adds an augmenting stage to an outline.
fn augmenting(upstream: &Outline, device: &Device, recipe: &Augment) -> (Outline, Result<Arc<Augmenter>>) {
    let outline = upstream.with_neutral_stage("augment", Role::ParallelMap);
    let program = match Program::new(recipe)
        .and_then(|program| program.check_device(may_be_gpu(device)).map(|()| program))
    {
        Ok(program) => program,
        Err(reason) => return (outline, Err(reason)),
    };
    warn_of_mixing_copies(&outline, &program);
    let mut outline = outline.fingerprinting("augment", [program.fingerprint]);
    let (stage, place) = (outline.stage(), outline.take_draws(program.random_operations));
    (outline, device.engines().map(|engines| Arc::new(Augmenter { program, engines, stage, place })))
}

impl<L: Send + 'static> Dataset<Sample<L>> {
    /// Runs a recipe on each sample by itself, in parallel on the CPU: say, a resize before a cache.
    ///
    /// The pictures are those of [`augment_on`](Self::augment_on), rounded to the image's own
    /// depth. So the recipe cannot normalize or mix, and its type and layout are not used.
    pub fn augment(&self, recipe: &Augment) -> Self {
        let (outline, augmenter) = augmenting(&self.outline, &Device::cpu(), recipe);
        let augmenter = match augmenter {
            Ok(augmenter) => augmenter,
            Err(reason) => return Self::refused(outline, reason),
        };
        let needs_batch = augmenter.program.normalizes || augmenter.program.mixes();
        let outline = outline
            .require(!needs_batch, "normalize, MixUp and CutMix need a batch: use batch and augment_on");
        let work =
            move |call: Call, sample| call.run.attribute(augmenter.stage, || augmenter.sample(call, sample));
        self.admitting_all()
            .defer_untimed(outline.in_parallel(Auto.into()), |request| request.lazy(None), work)
            .weighed_by(Sample::heap_bytes)
    }
}

impl<L: Send + 'static> Dataset<Vec<Sample<L>>> {
    /// Runs a recipe on each batch, and makes one tensor of it. The images may have any sizes, as
    /// long as the recipe makes them equal.
    ///
    /// On a GPU the batch stays in GPU memory. Follow this with [`prefetch`](Self::prefetch), so
    /// that the next batch is uploaded and augmented while the trainer works on this one. If the GPU has no
    /// room for a batch, the CPU makes the rest of the pass's on the host, with a [warning](Self::warnings).
    ///
    /// Workers take rows as they come, from several batches at once, so the stages before run ahead,
    /// as before a `par_map`. Only a generator with no parallel stage after it is read on the
    /// caller's thread, a batch at a time.
    pub fn augment_on(&self, device: &Device, recipe: &Augment) -> Dataset<Batch<L>> {
        self.augment_with(device, recipe, Executor::specialized)
    }

    fn augment_with(
        &self,
        device: &Device,
        recipe: &Augment,
        executor: fn(Arc<Gpu>, &Program) -> Executor,
    ) -> Dataset<Batch<L>> {
        let (outline, augmenter) = augmenting(&self.outline, device, recipe);
        let augmenter = match augmenter {
            Ok(augmenter) => augmenter,
            Err(reason) => return Dataset::refused(outline, reason),
        };
        let (judge, is_counted) = (augmenter.clone(), self.len().is_some());
        let input =
            self.admitting(augmenter.stage, move |request, key, sample| judge.admits(request, key, sample));
        let suits_cpu = augmenter.program.check_device(false);
        let on_cpu = {
            let augmenter = augmenter.clone();
            input.assemble(outline.clone(), None, move |pass, rows| {
                OnCpu::new(augmenter.clone(), pass, rows, is_counted)
            })
        };
        let on_gpu = move |gpu: &Arc<Gpu>| {
            let stage = Arc::new(GpuStage {
                augmenter: augmenter.clone(),
                executor: Arc::new(executor(gpu.clone(), &augmenter.program)),
                placer: Arc::default(),
                view: 0,
                views: 1,
                crowding: Crowding::default(),
            });
            input.assemble(outline.clone(), Some(gpu.id()), move |pass, rows| {
                OnGpu::new(stage.clone(), pass, rows)
            })
        };
        device.stage(on_cpu, suits_cpu, on_gpu).weighed_by(Batch::heap_bytes)
    }

    /// Stacks each batch's images, which must have one size, as `f32` in NCHW order on the host.
    pub fn collate(&self) -> Dataset<Batch<L>> {
        self.augment_on(&Device::cpu(), &Augment::new()).named("collate")
    }
}

impl<L: Send + 'static> Dataset<Batch<L>> {
    /// Copies each batch from the GPU to the host, one batch ahead of the consumer, on a thread of
    /// its own. Batches that are on the host already pass through.
    pub fn read_back(&self) -> Self {
        let outline = self.outline.with_neutral_stage("read_back", Role::ReadBack);
        let copy = |call: Call, batch: Batch<L>| {
            let images = if call.request.exports { batch.images } else { batch.images.to_host()? };
            Ok(Batch { images, ..batch })
        };
        self.defer(outline, None, |request| request, copy).prefetch(1)
    }
}

impl Augment {
    /// Runs the recipe on a slice of images, for users who bring their own loader. The draws
    /// depend on `seed` and on each image's index, so give each call another seed.
    ///
    /// All calls share one set of worker threads, which end when they have been idle for a while.
    pub fn apply(&self, device: &Device, images: &[Image], seed: u64) -> Result<Batch<()>> {
        let samples = images
            .iter()
            .enumerate()
            .map(|(index, image)| Sample::new(format!("image {index}"), image.clone(), ()));
        let batches = Dataset::from_vec(samples.collect())
            .seed(seed)
            .on_borrowed_workers()
            .batch(images.len().max(1))
            .augment_with(device, self, Executor::general);
        batches.epoch(0).next().unwrap_or_else(|| Err(Error::invalid("there are no images to augment")))
    }
}
