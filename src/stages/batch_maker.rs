//! The way in for a caller that chooses each batch's images itself, as PyTorch's loader does.
//!
//! It is an ordinary pipeline of `decode` and `augment_views_on`, which runs once for each batch.

use std::path::PathBuf;
use std::sync::Arc;

use super::{Batch, Device};
use crate::augment::{Augment, Program};
use crate::decode::{Decode, check_agrees_with_pillow};
use crate::error::{Error, Result};
use crate::image::Image;
use crate::pipeline::dataset::{Dataset, Inbox, PushedBatch};
use crate::pipeline::profile::Role;
use crate::pipeline::runtime::Warning;
use crate::sample::{CropBox, Sample};
use crate::sources::files::{self, ByteLimit};

/// An image as a caller has it.
pub enum GivenImage {
    /// A file that the workers read.
    Path(PathBuf),
    /// The bytes of a file.
    File(Vec<u8>),
    /// An image that is decoded already.
    Pixels(Image),
}

/// One row of a batch that is to be made.
pub struct GivenRow {
    /// Its image.
    pub image: GivenImage,
    /// The part of the image that the recipes get, if that is not all of it.
    pub crop: Option<CropBox>,
}

/// How a [`BatchMaker`] reads files.
pub struct FileReading {
    /// The options of `decode`.
    pub options: Decode,
    /// Whether a file is bad if Pillow may make other pixels of it, so that the caller asks Pillow.
    pub agrees_with_pillow: bool,
    /// Whether files may never come again, as a server's requests. Their indexes are not stored.
    pub sees_files_once: bool,
}

/// Makes an `O` of each list of rows that is pushed. Threads may share it.
pub struct BatchMaker<O> {
    inbox: Arc<Inbox<GivenRow>>,
    pipeline: Dataset<O>,
}

impl<L: Clone + Send + Sync + 'static> BatchMaker<Vec<Batch<L>>> {
    /// Makes a batch for each recipe, from one decoding. Every row gets a copy of `label`.
    pub fn new(
        reading: FileReading,
        device: &Device,
        recipes: &[Augment],
        label: L,
    ) -> Result<Self> {
        for recipe in recipes {
            check_mixes_nothing(recipe)?;
        }
        let FileReading {
            mut options,
            agrees_with_pillow,
            sees_files_once,
        } = reading;
        if sees_files_once {
            options = options.for_a_generator();
        }
        let inbox = Inbox::new();
        let rows = inbox.members();
        let outline = rows.outline.with_transform("read", Role::Read, []);
        let files = rows.defer(outline, None, move |call, row: GivenRow| {
            let sample = read(row, call.key.occurrence)?;
            if let Some(file) = sample.encoded_bytes()
                && agrees_with_pillow
            {
                check_agrees_with_pillow(file).map_err(|error| sample.blame(error))?;
            }
            Ok(sample)
        });

        // Only the augmenters see these samples, so their images may stay unfinished.
        let checked = files.decode_with(options).unfinished();
        let outline = checked
            .outline
            .with_transform("crop", Role::ParallelMap, []);
        let cropped = checked.defer(
            outline,
            None,
            move |call, mut sample: Sample<Option<CropBox>>| {
                if let Some(crop) = sample.label {
                    let pixels = crop
                        .cut_from(call.run, &sample.image)
                        .map_err(|error| sample.blame(error))?;
                    sample = sample.with_image(pixels);
                }
                Ok(sample.map_label(|_| label.clone()))
            },
        );

        let samples = cropped.weighed_by(Sample::heap_bytes);
        let pipeline = inbox.batched(&samples).augment_views_on(device, recipes);
        pipeline.check()?;
        Ok(Self { inbox, pipeline })
    }
}

impl<O: Send + 'static> BatchMaker<O> {
    /// Adds stages that follow the recipes, such as a hand-off to CUDA.
    pub fn then<U>(self, extend: impl FnOnce(&Dataset<O>) -> Dataset<U>) -> BatchMaker<U> {
        BatchMaker {
            pipeline: extend(&self.pipeline),
            inbox: self.inbox,
        }
    }

    /// Sets the workers going on a batch. A row's draws depend only on `seed` and on its number,
    /// which counts from `first_row`.
    pub fn push(&self, rows: Vec<GivenRow>, seed: u64, first_row: usize) -> PushedBatch<O> {
        self.inbox.push(&self.pipeline, rows, seed, first_row)
    }

    /// As [`Dataset::warnings`].
    pub fn warnings(&self) -> Vec<Warning> {
        self.pipeline.warnings()
    }
}

/// Fails if the recipe has a MixUp or a CutMix, since the labels stay with the caller.
pub fn check_mixes_nothing(recipe: &Augment) -> Result<()> {
    if !Program::new(recipe)?.mixes() {
        return Ok(());
    }
    Err(Error::invalid(
        "the recipe mixes images, and their labels would not be mixed: take mixup and cutmix out \
         of it and mix the batches yourself, or use it in a pipeline",
    ))
}

/// Makes the sample of a row. Its label carries the box past `decode`.
fn read(row: GivenRow, number: u64) -> Result<Sample<Option<CropBox>>> {
    let GivenRow { image, crop } = row;
    Ok(match image {
        GivenImage::Path(path) => {
            let file = files::read(&path, ByteLimit::default())?;
            Sample::encoded(path.to_string_lossy(), file, crop).read_from(&path)
        }
        GivenImage::File(file) => Sample::encoded(format!("image {number}"), file, crop),
        GivenImage::Pixels(pixels) => Sample::new(format!("image {number}"), pixels, crop),
    })
}
