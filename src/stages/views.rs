//! The stages that make and move several views of each sample.

use std::sync::Arc;

use super::augmenter::Augmenter;
use super::device::may_be_gpu;
use super::on_cpu::OnCpu;
use super::on_gpu::{Crowding, GpuStage, OnGpu};
use super::placer::Placer;
use super::stages::warn_of_mixing_copies;
use super::view_assembly::Views;
use super::{Batch, Device};
use crate::augment::{Augment, Program};
use crate::error::{Error, Result};
use crate::gpu::{Executor, Gpu};
use crate::pipeline::dataset::{Call, Dataset, Outline};
use crate::pipeline::profile::Role;
use crate::sample::Sample;

impl<L: Clone + Send + 'static> Dataset<Vec<Sample<L>>> {
    /// As [`augment_on`](Self::augment_on), with a batch for each recipe. Row `n` of them all is the
    /// same sample, which is read once, and decoded once as far as any recipe needs it.
    ///
    /// Each view has its own draws, even from equal recipes, and its own size, type and layout.
    ///
    /// ```
    /// use feedline::{Augment, Device, ImageFolder};
    ///
    /// let samples = ImageFolder::open("assets/pets")?.dataset().decode().batch(3);
    /// let batches = samples.augment_views_on(&Device::cpu(), &Augment::dino_views(64, 32, 1));
    /// let views = batches.epoch(0).next().unwrap()?;
    /// assert!(views.iter().map(|view| view.images().shape()[3]).eq([64, 64, 32]));
    /// # Ok::<(), feedline::Error>(())
    /// ```
    pub fn augment_views_on(&self, device: &Device, recipes: &[Augment]) -> Dataset<Vec<Batch<L>>> {
        let unextended = self.outline.with_neutral_stage("augment_views", Role::ParallelMap);
        let (outline, augmenters) = match augmenters_of(unextended.clone(), device, recipes) {
            Ok(made) => made,
            Err(reason) => return Dataset::refused(unextended, reason),
        };
        let (judges, is_counted) = (augmenters.clone(), self.len().is_some());
        let input = self.admitting(outline.stage(), move |request, key, sample| {
            judges.iter().try_for_each(|judge| judge.admits(request, key, sample))
        });
        let suits_cpu = augmenters.iter().try_for_each(|augmenter| augmenter.program.check_device(false));
        let on_cpu = {
            let augmenters = augmenters.clone();
            input.assemble(outline.clone(), None, move |pass, rows| {
                let view = |augmenter: &Arc<Augmenter>| {
                    (augmenter.clone(), OnCpu::<L>::new(augmenter.clone(), pass, rows, is_counted))
                };
                Views::new(pass, augmenters.iter().map(view))
            })
        };
        let recipes = recipes.to_vec();
        let on_gpu = move |gpu: &Arc<Gpu>| {
            let stages = gpu_stages(gpu, &augmenters, &recipes);
            input.assemble(outline.clone(), Some(gpu.id()), move |pass, rows| {
                let view = |stage: &Arc<GpuStage>| {
                    (stage.augmenter.clone(), OnGpu::<L>::new(stage.clone(), pass, rows))
                };
                Views::new(pass, stages.iter().map(view))
            })
        };
        device.stage(on_cpu, suits_cpu, on_gpu).weighed_by(|views| views.iter().map(Batch::heap_bytes).sum())
    }
}

impl<L: Send + 'static> Dataset<Vec<Batch<L>>> {
    /// As [`read_back`](Self::read_back), for every view.
    pub fn read_back_views(&self) -> Self {
        let outline = self.outline.with_neutral_stage("read_back", Role::ReadBack);
        let copy = |call: Call, mut views: Vec<Batch<L>>| {
            if !call.request.exports {
                for view in &mut views {
                    view.images = view.images.to_host()?;
                }
            }
            Ok(views)
        };
        self.defer(outline, None, |request| request, copy).prefetch(1)
    }
}

/// Each recipe's random operations take their places after the one before's.
fn augmenters_of(
    mut outline: Outline,
    device: &Device,
    recipes: &[Augment],
) -> Result<(Outline, Arc<[Arc<Augmenter>]>)> {
    if recipes.is_empty() {
        return Err(Error::invalid("it needs at least one recipe"));
    }
    let mut augmenters = Vec::new();
    for (nth, recipe) in recipes.iter().enumerate() {
        let program = Program::new(recipe)
            .and_then(|program| program.check_device(may_be_gpu(device)).map(|()| program))
            .map_err(|reason| Error::invalid(format!("view {nth}: {reason}")))?;
        warn_of_mixing_copies(&outline, &program);
        outline = outline.fingerprinting("view", [program.fingerprint]);
        let (stage, place) = (outline.stage(), outline.take_draws(program.random_operations));
        augmenters.push(Arc::new(Augmenter { program, engines: device.engines()?, stage, place }));
    }
    Ok((outline, augmenters.into()))
}

/// Equal recipes share their shaders. All share a placer, so that one side decodes all of a sample's views.
fn gpu_stages(gpu: &Arc<Gpu>, augmenters: &[Arc<Augmenter>], recipes: &[Augment]) -> Vec<Arc<GpuStage>> {
    let (mut stages, placer) = (Vec::<Arc<GpuStage>>::new(), Arc::<Placer>::default());
    for (view, augmenter) in augmenters.iter().enumerate() {
        let executor = match recipes[..view].iter().position(|earlier| *earlier == recipes[view]) {
            Some(earlier) => stages[earlier].executor.clone(),
            None => Arc::new(Executor::specialized(gpu.clone(), &augmenter.program)),
        };
        let (augmenter, placer) = (augmenter.clone(), placer.clone());
        stages.push(Arc::new(GpuStage {
            augmenter,
            executor,
            placer,
            view,
            views: recipes.len(),
            crowding: Crowding::default(),
        }));
    }
    stages
}
