//! The stages that augment samples and batches.

use std::sync::Arc;

use super::augmenter::{Augmenter, Threads};
use super::{Batch, Device};
use crate::augment::{Augment, Program};
use crate::dataset::{Dataset, Element, Outline, Pass, Tag, Value};
use crate::error::{Error, Result};
use crate::image::{Image, Sample};
use crate::profile::Role;
use crate::runtime::Auto;

/// Adds an augmenting stage to an outline.
fn augmenting(
    upstream: &Outline,
    device: &Device,
    recipe: &Augment,
    batch_size: usize,
) -> (Outline, Result<Arc<Augmenter>>) {
    let mut outline = upstream.listing("augment", Role::ParallelMap);
    let augmenter = Program::new(recipe).and_then(|program| {
        outline = outline.clone().fingerprinting("augment", [program.fingerprint]);
        let place = outline.take_draws(program.random_operations);
        Ok(Arc::new(Augmenter {
            program,
            engines: device.engines()?,
            stage: outline.stage(),
            place,
            batch_size,
        }))
    });
    (outline, augmenter)
}

fn hinting(augmenter: &Arc<Augmenter>, pass: &Pass) -> Pass {
    pass.with_hint(augmenter.clone())
}

impl<L: Send + 'static> Dataset<Sample<L>> {
    /// Runs a recipe on each sample by itself, in parallel on the CPU: say, a resize before a cache.
    ///
    /// The pictures are those of [`augment_on`](Self::augment_on), rounded to the image's own
    /// depth. So the recipe cannot normalize or mix, and its type and layout are not used.
    pub fn augment(&self, recipe: &Augment) -> Self {
        let (outline, augmenter) = augmenting(&self.outline, &Device::cpu(), recipe, 0);
        let augmenter = match augmenter {
            Ok(augmenter) => augmenter,
            Err(reason) => return Self::refused(outline, reason),
        };
        let needs_batch = augmenter.program.normalizes || augmenter.program.mixes();
        let outline = outline
            .require(!needs_batch, "normalize, MixUp and CutMix need a batch: use batch and augment_on");
        let hint = augmenter.clone();
        let work = move |pass: &Pass, tag: &Tag, sample| augmenter.sample(pass, tag, sample);
        self.defer(outline.in_parallel(Auto.into()), None, move |pass| hinting(&hint, pass), work)
            .weigh_with(Sample::heap_bytes)
    }
}

impl<L: Send + 'static> Dataset<Vec<Sample<L>>> {
    /// Runs a recipe on each batch, and makes one tensor of it. The images may have any sizes, as
    /// long as the recipe makes them equal.
    ///
    /// On a GPU the batch stays in GPU memory. Follow this with [`prefetch`](Self::prefetch), so
    /// that the next batch is uploaded and augmented while the trainer works on this one.
    ///
    /// On the CPU, each thread makes a batch of its own if the images are at most 64×64 and have
    /// random access, as an array's do. The stages before then run ahead, as before a `par_map`.
    pub fn augment_on(&self, device: &Device, recipe: &Augment) -> Dataset<Batch<L>> {
        let (outline, augmenter) = augmenting(&self.outline, device, recipe, self.outline.batch_size);
        let augmenter = match augmenter {
            Ok(augmenter) => augmenter,
            Err(reason) => return Dataset::refused(outline, reason),
        };
        let (upstream, is_indexed) = (self.clone(), self.outline.batches_are_indexed);
        // Not left to a later stage's workers, because most batches are parallel within themselves.
        Dataset::stream(outline.computing(), move |pass, from| {
            let cursor = upstream.open_parallel(&hinting(&augmenter, pass), from)?;
            let (pass, augmenter) = (pass.clone(), augmenter.clone());
            Ok(cursor.map(move |Element { tag, position, value }| {
                let samples = match value.outcome()? {
                    Ok(samples) => samples,
                    Err(bad_sample) => {
                        return Ok(Element { tag, position, value: Value::Ready(Err(bad_sample)) });
                    }
                };
                // Workers would take turns to read a stream, and a generator may be tied to its thread.
                let threads =
                    if is_indexed { augmenter.threads_for(&pass, &tag, &samples) } else { Threads::All };
                let inputs = pass.run.memory.lease(samples.iter().map(Sample::heap_bytes).sum());
                let (pass, augmenter, batch_tag) = (pass.clone(), augmenter.clone(), tag.clone());
                let augment = move || {
                    let _inputs = inputs;
                    let batch = || augmenter.batch(&pass, &batch_tag, samples, threads);
                    pass.run.attribute(augmenter.stage, batch).map_err(Error::ending_pass)
                };
                let value = match threads {
                    Threads::All => Value::Ready(Ok(augment()?)),
                    Threads::One => Value::deferred(augment),
                };
                Ok(Element { tag, position, value })
            }))
        })
        .weigh_with(Batch::heap_bytes)
        .parallel_once_it_defers()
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
        let outline = self.outline.listing("read_back", Role::ReadBack);
        let copy =
            |_: &Pass, _: &Tag, batch: Batch<L>| Ok(Batch { images: batch.images.to_host()?, ..batch });
        self.defer(outline, None, Pass::clone, copy).prefetch(1)
    }
}

impl Augment {
    /// Runs the recipe on a slice of images, for users who bring their own loader. The draws
    /// depend on `seed` and on each image's index, so give each call another seed.
    pub fn apply(&self, device: &Device, images: &[Image], seed: u64) -> Result<Batch<()>> {
        let samples = images
            .iter()
            .enumerate()
            .map(|(index, image)| Sample::new(format!("image {index}"), image.clone(), ()));
        let batches = Dataset::from_vec(samples.collect())
            .seed(seed)
            .batch(images.len().max(1))
            .augment_on(device, self);
        batches.epoch(0).next().unwrap_or_else(|| Err(Error::invalid("there are no images to augment")))
    }
}
