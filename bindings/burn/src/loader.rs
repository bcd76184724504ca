//! A pipeline as burn's `DataLoader`, which its training loop and its evaluator take.

use std::fmt;
use std::iter::Peekable;
use std::sync::Arc;
use std::sync::atomic::{AtomicU64, Ordering::Relaxed};

use burn::data::dataloader::{DataLoader, DataLoaderIterator, Progress};
use burn::data::dataset::DatasetError;
use burn::tensor::{Device, Int, Tensor};
use feedline::{Batch, ClassLabel, Dataset, Error, Iter, Result, Sample};

use crate::Bridge;

type MakePipeline<L> = dyn Fn(&Dataset<Sample<L>>) -> Dataset<Batch<L>> + Send + Sync;
type MakeItem<L, O> = dyn Fn(&Bridge, &Batch<L>) -> Result<O> + Send + Sync;

/// What a [`Loader`] gives for each batch, unless it is told [otherwise](Bridge::loader_of).
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct LabelledImages {
    /// As [`Bridge::images`] makes them.
    pub images: Tensor<4>,
    /// Each row's class index.
    pub labels: Tensor<1, Int>,
}

/// burn's [`DataLoader`] over a pipeline. Each call of `iter` runs the next epoch.
///
/// A bad sample is an `Err`, at which burn's learner stops. To go on past it, allow it in the
/// pipeline.
pub struct Loader<L = usize, O = LabelledImages> {
    bridge: Bridge,
    samples: Dataset<Sample<L>>,
    make_pipeline: Arc<MakePipeline<L>>,
    batches: Dataset<Batch<L>>,
    make_item: Arc<MakeItem<L, O>>,
    /// It is shared with the loaders that `to_device` makes, since burn runs one of those.
    next_epoch: Arc<AtomicU64>,
}

impl Bridge {
    /// Makes a loader of the batches that `pipeline` makes of the samples, whose number must be
    /// known. To train on several devices, burn divides the samples, and `pipeline` is called
    /// again for each share.
    ///
    /// ```
    /// use burn::data::dataloader::DataLoader;
    /// use feedline::{Augment, Device, ImageFolder};
    /// use feedline_burn::Bridge;
    ///
    /// # let folder = concat!(env!("CARGO_MANIFEST_DIR"), "/../../assets/pets");
    /// let bridge = Bridge::new(Device::cpu(), burn::tensor::Device::flex());
    /// let options = bridge.feed_options().seed(42);
    /// let loader = bridge.loader(&ImageFolder::open(folder)?.dataset(), move |samples| {
    ///     samples.for_training_with(&Augment::imagenet_train(32), 64, &options)
    /// })?;
    /// assert_eq!(loader.num_items(), 3);
    /// assert_eq!(loader.iter().next().unwrap().unwrap().images.dims(), [3, 3, 32, 32]);
    /// # Ok::<(), feedline::Error>(())
    /// ```
    pub fn loader<L: ClassLabel + Send + 'static>(
        &self,
        samples: &Dataset<Sample<L>>,
        pipeline: impl Fn(&Dataset<Sample<L>>) -> Dataset<Batch<L>> + Send + Sync + 'static,
    ) -> Result<Loader<L>> {
        self.loader_of(samples, pipeline, labelled_images)
    }

    /// As [`loader`](Self::loader), for items of your own type. `item` makes one of each batch,
    /// through a bridge to the device that burn has chosen.
    pub fn loader_of<L: Send + 'static, O>(
        &self,
        samples: &Dataset<Sample<L>>,
        pipeline: impl Fn(&Dataset<Sample<L>>) -> Dataset<Batch<L>> + Send + Sync + 'static,
        item: impl Fn(&Bridge, &Batch<L>) -> Result<O> + Send + Sync + 'static,
    ) -> Result<Loader<L, O>> {
        let batches = self.deliver(&pipeline(samples));
        batches.check()?;
        if samples.len().is_none() {
            return Err(Error::other(
                "burn needs the number of samples, which a stream does not know: read shards with \
                 indexed(), and put any filter or skip_errors in the pipeline's function",
            ));
        }
        Ok(Loader {
            bridge: self.clone(),
            samples: samples.clone(),
            make_pipeline: Arc::new(pipeline),
            batches,
            make_item: Arc::new(item),
            next_epoch: Arc::default(),
        })
    }
}

fn labelled_images<L: ClassLabel>(bridge: &Bridge, batch: &Batch<L>) -> Result<LabelledImages> {
    if !batch.mixes().is_empty() {
        return Err(Error::other(
            "the recipe mixes images, so their labels must be mixed too: use loader_of, with the \
             bridge's soft_targets",
        ));
    }
    Ok(LabelledImages {
        images: bridge.images(batch)?,
        labels: bridge.labels(batch),
    })
}

impl<L, O> Loader<L, O> {
    /// The pipeline, to ask for its `bad_samples` or to preview a batch. The shares of several
    /// devices have pipelines of their own.
    pub fn batches(&self) -> &Dataset<Batch<L>> {
        &self.batches
    }

    /// Chooses the next pass's epoch, which counts from 0. A learner that resumes from the
    /// checkpoint `n` goes on with this loader's epoch `n`.
    pub fn set_epoch(&self, epoch: u64) {
        self.next_epoch.store(epoch, Relaxed);
    }
}

impl<L: Send + 'static, O: 'static> DataLoader<O> for Loader<L, O> {
    fn iter<'a>(&'a self) -> Box<dyn DataLoaderIterator<O> + 'a> {
        let epoch = self.next_epoch.fetch_add(1, Relaxed);
        let batches = self.batches.epoch(epoch).peekable();
        Box::new(LoaderPass {
            loader: self,
            batches,
            rows_given: 0,
            is_over: false,
        })
    }

    fn num_items(&self) -> usize {
        // Only a share of samples without random access has no length, and its pass says why.
        self.samples.len().unwrap_or(0)
    }

    fn to_device(&self, device: &Device) -> Arc<dyn DataLoader<O>> {
        let bridge = self.bridge.with_training_device(device);
        let batches = if bridge.is_shared() == self.bridge.is_shared() {
            self.batches.clone()
        } else {
            bridge.deliver(&self.batches)
        };
        Arc::new(Self {
            bridge,
            batches,
            ..self.clone()
        })
    }

    /// The range is of each epoch's shuffled samples. Of a folder's own order, each device would
    /// get only some of the classes.
    fn slice(&self, start: usize, end: usize) -> Arc<dyn DataLoader<O>> {
        let samples = self
            .samples
            .shuffle()
            .skip(start)
            .intended()
            .take(end.saturating_sub(start));
        Arc::new(Self {
            batches: self.bridge.deliver(&(self.make_pipeline)(&samples)),
            samples,
            // Every share runs each epoch, so each counts for itself.
            next_epoch: Arc::new(self.next_epoch.load(Relaxed).into()),
            ..self.clone()
        })
    }
}

/// A clone shares the count of epochs.
impl<L, O> Clone for Loader<L, O> {
    fn clone(&self) -> Self {
        Self {
            bridge: self.bridge.clone(),
            samples: self.samples.clone(),
            make_pipeline: self.make_pipeline.clone(),
            batches: self.batches.clone(),
            make_item: self.make_item.clone(),
            next_epoch: self.next_epoch.clone(),
        }
    }
}

impl<L, O> fmt::Debug for Loader<L, O> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Loader")
            .field("batches", &self.batches)
            .field("next_epoch", &self.next_epoch)
            .finish()
    }
}

/// One epoch of a loader.
struct LoaderPass<'a, L: Send + 'static, O> {
    loader: &'a Loader<L, O>,
    batches: Peekable<Iter<Batch<L>>>,
    rows_given: usize,
    is_over: bool,
}

impl<L: Send + 'static, O> Iterator for LoaderPass<'_, L, O> {
    type Item = Result<O, DatasetError>;

    fn next(&mut self) -> Option<Self::Item> {
        let batch = self.batches.next();
        // burn applies accumulated gradients at the batch that completes the progress. Counting
        // rows would miss that one wherever the pipeline drops samples, or adds some.
        self.is_over = self.batches.peek().is_none();
        let item = batch?.and_then(|batch| {
            self.rows_given += batch.len();
            (self.loader.make_item)(&self.loader.bridge, &batch)
        });
        Some(item.map_err(DatasetError::new))
    }
}

impl<L: Send + 'static, O: 'static> DataLoaderIterator<O> for LoaderPass<'_, L, O> {
    fn progress(&self) -> Progress {
        let total = self.loader.num_items();
        let processed = if self.is_over {
            total
        } else {
            self.rows_given.min(total.saturating_sub(1))
        };
        Progress::new(processed, total, Some("images".to_owned()))
    }
}
