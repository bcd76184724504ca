//! The stages that augment samples and batches.

use std::sync::{Arc, OnceLock};

use super::assembly::{
    Augmenter, BatchAssembly, BatchSetup, CpuBackend, GpuBackend, GpuView, MakeExecutor, Views,
};
use super::device::{may_be_gpu, warning_of_cpu};
use super::{Batch, Device};
use crate::augment::{Augment, Program};
use crate::error::{Error, Result};
use crate::gpu::Executor;
use crate::image::Image;
use crate::pipeline::dataset::{Dataset, Outline, Pass, ValueCheck};
use crate::pipeline::profile::Role;
use crate::pipeline::runtime::Auto;
use crate::sample::Sample;

impl<L: Send + 'static> Dataset<Sample<L>> {
    /// Runs a recipe on each sample by itself, in parallel on the CPU: say, a resize before a
    /// cache.
    ///
    /// The pictures are those of [`augment_on`](Self::augment_on), rounded to the image's own
    /// depth. So the recipe cannot normalize or mix, and its type and layout are not used.
    pub fn augment(&self, recipe: &Augment) -> Self {
        let mut outline = self
            .outline
            .with_neutral_stage("augment", Role::ParallelMap);
        let augmenter = match add_recipe(&mut outline, "augment", &Device::cpu(), recipe) {
            Ok(augmenter) => augmenter,
            Err(reason) => return Self::refused(outline, reason),
        };
        let needs_batch = augmenter.program.normalizes || augmenter.program.mixes();
        let outline = outline
            .require(
                !needs_batch,
                "normalize, MixUp and CutMix need a batch: use batch and augment_on",
            )
            .in_parallel(Auto.into());
        let augmented = self.unfinished().intercept(outline, move |call, value| {
            let sample = value.compute(call.run)?;
            call.run
                .attribute(augmenter.stage, || augmenter.augment_sample(call, sample))
        });
        augmented.weighed_by(Sample::heap_bytes)
    }
}

impl<L: Send + 'static> Dataset<Vec<Sample<L>>> {
    /// Runs a recipe on each batch, and makes one tensor of it. The images may have any sizes, as
    /// long as the recipe makes them equal.
    ///
    /// On a GPU the batch stays in GPU memory. Follow this with [`prefetch`](Self::prefetch), so
    /// that the next batch is uploaded and augmented while the trainer works on this one. If the
    /// GPU has no room for a batch, the CPU makes the rest of the pass's on the host, with a
    /// [warning](Self::warnings).
    ///
    /// Workers take rows as they come, from several batches at once, so the stages before run
    /// ahead, as before a `par_map`. Only a generator with no parallel stage after it is read on
    /// the caller's thread, a batch at a time.
    pub fn augment_on(&self, device: &Device, recipe: &Augment) -> Dataset<Batch<L>> {
        self.augment_one_view(device, recipe, Executor::specialized)
    }

    /// As [`augment_on`](Self::augment_on), with a batch for each recipe. Row `n` of them all is
    /// the same sample, which is read once, and decoded once as far as any recipe needs it.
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
    pub fn augment_views_on(&self, device: &Device, recipes: &[Augment]) -> Dataset<Vec<Batch<L>>>
    where
        L: Clone,
    {
        let mut outline = self
            .outline
            .with_neutral_stage("augment_views", Role::ParallelMap);
        if recipes.is_empty() {
            return Dataset::refused(outline, Error::invalid("it needs at least one recipe"));
        }
        if let Err(reason) = device.check() {
            return Dataset::refused(outline, reason);
        }
        let mut augmenters = Vec::new();
        for (nth, recipe) in recipes.iter().enumerate() {
            match add_recipe(&mut outline, "view", device, recipe) {
                Ok(augmenter) => augmenters.push(augmenter),
                Err(reason) => {
                    return Dataset::refused(
                        outline,
                        Error::invalid(format!("view {nth}: {reason}")),
                    );
                }
            }
        }
        let stage = AugmentStage::new(outline, device, augmenters, Executor::specialized);
        stage
            .over(self, Views::into_batches)
            .weighed_by(|views| views.iter().map(Batch::heap_bytes).sum())
    }

    /// Stacks each batch's images, which must have one size, as `f32` in NCHW order on the host.
    pub fn collate(&self) -> Dataset<Batch<L>> {
        self.augment_on(&Device::cpu(), &Augment::new())
            .named("collate")
    }

    fn augment_one_view(
        &self,
        device: &Device,
        recipe: &Augment,
        executor: MakeExecutor,
    ) -> Dataset<Batch<L>> {
        let mut outline = self
            .outline
            .with_neutral_stage("augment", Role::ParallelMap);
        let augmenter = match add_recipe(&mut outline, "augment", device, recipe) {
            Ok(augmenter) => augmenter,
            Err(reason) => return Dataset::refused(outline, reason),
        };
        let stage = AugmentStage::new(outline, device, vec![augmenter], executor);
        stage
            .over(self, Views::into_only_batch)
            .weighed_by(Batch::heap_bytes)
    }
}

impl Augment {
    /// Runs the recipe on a slice of images, for users who bring their own loader. The draws
    /// depend on `seed` and on each image's index, so give each call another seed.
    ///
    /// All calls share one set of worker threads, which end when they have been idle for a while.
    pub fn apply(&self, device: &Device, images: &[Image], seed: u64) -> Result<Batch<()>> {
        let sample = |(index, image): (usize, &Image)| {
            Sample::new(format!("image {index}"), image.clone(), ())
        };
        let batches = Dataset::from_vec(images.iter().enumerate().map(sample).collect())
            .seed(seed)
            .on_borrowed_workers()
            .batch(images.len().max(1))
            // A single batch does not repay compiling shaders for the recipe.
            .augment_one_view(device, self, Executor::general);
        batches
            .epoch(0)
            .next()
            .unwrap_or_else(|| Err(Error::invalid("there are no images to augment")))
    }
}

/// Adds a recipe to the outline's last stage, under the name `what` in the fingerprint. Its random
/// operations take their places after those of any recipe before it.
fn add_recipe(
    outline: &mut Outline,
    what: &str,
    device: &Device,
    recipe: &Augment,
) -> Result<Arc<Augmenter>> {
    let program = Program::new(recipe)?;
    program.check_device(may_be_gpu(device))?;
    *outline = outline.clone().fingerprinting(what, [program.fingerprint]);
    Ok(Arc::new(Augmenter {
        engines: device.engines()?,
        stage: outline.stage(),
        place: outline.take_draws(program.random_operations),
        adjacent_copies: outline.facts.adjacent_copies,
        recipe: recipe.clone(),
        program,
    }))
}

/// `augment_on` or `augment_views_on`: an augmenter for each view, on a device that the first pass
/// may still have to choose.
struct AugmentStage {
    outline: Outline,
    device: Device,
    augmenters: Vec<Arc<Augmenter>>,
    make_executor: MakeExecutor,
    /// Made by the first pass that runs on a GPU.
    gpu_views: OnceLock<Vec<Arc<GpuView>>>,
}

impl AugmentStage {
    fn new(
        outline: Outline,
        device: &Device,
        augmenters: Vec<Arc<Augmenter>>,
        make_executor: MakeExecutor,
    ) -> Arc<Self> {
        Arc::new(Self {
            outline,
            device: device.clone(),
            augmenters,
            make_executor,
            gpu_views: OnceLock::new(),
        })
    }

    /// Builds the stage. `output` gives a batch's views the shape that the user gets.
    fn over<L: Send + 'static, O: Send + 'static>(
        self: Arc<Self>,
        batches: &Dataset<Vec<Sample<L>>>,
        output: fn(Views<L>) -> O,
    ) -> Dataset<O> {
        // Unfinished images let each row decode only its crop. An image that a recipe would make
        // too large becomes a bad sample before it gets a row.
        let augmenters = self.augmenters.clone();
        let input = batches.unfinished_checking_members(ValueCheck::new(move |call, sample| {
            augmenters
                .iter()
                .try_for_each(|augmenter| augmenter.check_fits(call, sample))
        }));
        // The stage's own offer is of batches in memory that another API can import.
        let plain = self.assemble(&input, output, false);
        plain.offering(move || self.assemble(&input, output, true))
    }

    fn assemble<L: Send + 'static, O: Send + 'static>(
        self: &Arc<Self>,
        input: &Dataset<Vec<Sample<L>>>,
        output: fn(Views<L>) -> O,
        is_for_export: bool,
    ) -> Dataset<O> {
        let is_counted = input.len().is_some();
        let class_names = input.outline.facts.classes.names();
        let setup = move |pass: &Pass, capacity| BatchSetup {
            run: pass.run.clone(),
            request: pass.request,
            capacity,
            is_counted,
            is_for_export,
            class_names: class_names.clone(),
        };
        let setup_for_gpu = setup.clone();
        let this = self.clone();
        let on_cpu = input.assemble(self.outline.clone(), move |pass, capacity| {
            BatchAssembly::new(
                setup(pass, capacity),
                &this.augmenters,
                CpuBackend::new,
                output,
            )
        });
        let this = self.clone();
        let on_gpu = input.assemble(self.outline.clone(), move |pass, capacity| {
            let views = this.gpu_views.get().expect("the pass has prepared them");
            BatchAssembly::new(
                setup_for_gpu(pass, capacity),
                views,
                GpuBackend::new,
                output,
            )
        });
        let this = self.clone();
        let input = input.clone();
        Dataset::stream(Outline::clone(&on_cpu.outline), move |pass, from| {
            // This comes first, since a process that only distributes the work needs no device.
            if pass.is_forecast() {
                return input.open_without_values(pass, from);
            }
            match this.device.settle() {
                Some(gpu) => {
                    this.gpu_views.get_or_init(|| {
                        GpuView::for_each(gpu, &this.augmenters, this.make_executor)
                    });
                    on_gpu.open(pass, from)
                }
                None => {
                    this.check_cpu(pass)?;
                    on_cpu.open(pass, from)
                }
            }
        })
    }

    /// Warns if the CPU stands in for a card, and fails if a recipe needs one.
    fn check_cpu(&self, pass: &Pass) -> Result<()> {
        let stage = self.outline.stage();
        if let Some(warning) = warning_of_cpu(&self.device) {
            pass.run.warnings.adopt(stage, &warning);
        }
        let mut programs = self.augmenters.iter().map(|augmenter| &augmenter.program);
        pass.run.attribute(stage, || {
            programs.try_for_each(|program| program.check_device(false))
        })
    }
}
