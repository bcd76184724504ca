//! The cache in a GPU's memory: of pixels after `decode`, and of files before it.

use std::sync::{Arc, OnceLock};

use dashmap::DashMap;

use super::Device;
use crate::error::{Error, Result};
use crate::gpu::{FileSlot, Residence};
use crate::pipeline::dataset::{Call, Dataset, Value};
use crate::pipeline::profile::Role;
use crate::pipeline::runtime::{Run, Stage};
use crate::sample::{Content, Picture, ResidentFile, Sample};

const NOT_FOR_SHADERS: &str = "cache_on serves no file, since the cores decode them all: follow it with decode, batch and \
    augment_on on the same device, with no stage between that looks at the images.";

impl<L: Clone + Send + Sync + 'static> Dataset<Sample<L>> {
    /// Keeps the first samples that fit in `bytes` in the GPU's memory.
    /// [`augment_on`](Dataset::augment_on) with the same device then uploads only their plans. If the
    /// card fills up first, the cache stops growing and says so. On the CPU it is
    /// [`cache_up_to`](Self::cache_up_to).
    ///
    /// **After `decode`** it keeps pixels, and all of them on the host too, as `cache` does.
    ///
    /// ```
    /// use feedline::{Augment, Device, Filter, ImageFolder};
    ///
    /// let device = Device::auto();
    /// let photos = ImageFolder::open("assets/pets")?.dataset().shuffle().decode();
    /// let small = photos.augment(&Augment::new().resize([64, 64], Filter::BilinearAntialias));
    /// let batches = small.cache_on(&device, 1 << 30).batch(64).augment_on(&device, &Augment::new().flip_horizontal(0.5));
    /// assert_eq!(batches.epoch(0).next().unwrap()?.images().shape(), [3, 3, 64, 64]);
    /// # Ok::<(), feedline::Error>(())
    /// ```
    ///
    /// **Before `decode`** it keeps JPEGs as they are compressed, and nothing of them on the host. Later
    /// epochs do not open them, and shaders decode a fresh crop of the full-size photo each time. Other
    /// files are read in every epoch, and so is any whose bytes or pixels a stage of your own looks at.
    ///
    /// ```
    /// use feedline::{Augment, Device, ImageFolder};
    ///
    /// let device = Device::auto();
    /// let photos = ImageFolder::open("assets/pets")?.dataset().shuffle().cache_on(&device, 40 << 30).decode();
    /// let batches = photos.batch(256).augment_on(&device, &Augment::imagenet_train(224));
    /// assert_eq!(batches.epoch(0).next().unwrap()?.images().shape(), [3, 3, 224, 224]);
    /// # Ok::<(), feedline::Error>(())
    /// ```
    pub fn cache_on(&self, device: &Device, bytes: usize) -> Self {
        if !device.is_gpu() {
            return self.cache_up_to(bytes);
        }
        let outline = self.outline.with_neutral_stage("upload to cache", Role::Upload);
        let cache = GpuCache {
            stage: outline.stage(),
            device: device.clone(),
            bytes,
            residence: OnceLock::new(),
            files: DashMap::new(),
        };
        self.intercept(outline, move |call, fresh| cache.serve(call, fresh))
            .weighed_by(Sample::heap_bytes)
            .cache_only(|sample| matches!(sample.content, Content::Decoded(_)))
    }
}

struct GpuCache<L> {
    stage: Stage,
    device: Device,
    bytes: usize,
    /// Made at the first pass, when the GPU is chosen.
    residence: OnceLock<Arc<Residence>>,
    /// By id.
    files: DashMap<u64, Kept<L>>,
}

struct Kept<L> {
    slot: Arc<FileSlot>,
    /// Without its content.
    sample: Sample<L>,
}

impl<L: Clone + Send + 'static> GpuCache<L> {
    fn serve(&self, Call { run, request, key }: Call, fresh: Value<Sample<L>>) -> Result<Sample<L>> {
        let Some(gpu) = self.device.settle() else { return fresh.compute(run) };
        let residence = self.residence.get_or_init(|| Residence::new(gpu.clone(), self.stage, self.bytes));
        let is_for_shaders = request.takes_files_on(gpu.id());
        if is_for_shaders
            && let Some(kept) = self.files.get(&key.id)
            && let Some(jpeg) = kept.slot.jpeg.get()
        {
            let bytes = Value::deferred(|run| match fresh.compute(run)?.content {
                Content::Encoded(file) => Ok(file),
                _ => Err(Error::data("the sample has changed since cache_on kept it")),
            });
            let file = ResidentFile::new(jpeg.clone(), bytes);
            return run.attribute(self.stage, || Ok(kept.sample.copy_with(Content::Resident(file))));
        }
        let sample = fresh.compute(run)?;
        run.work(self.stage, || match &sample.content {
            Content::Decoded(_) => keep_pixels(residence, run, sample),
            Content::Encoded(file) if is_for_shaders => {
                Ok(sample
                    .copy_with(Content::Offered(file.clone(), self.slot_for(residence, key.id, &sample))))
            }
            Content::Encoded(_) => {
                run.advise(self.stage, "unused cache_on", NOT_FOR_SHADERS);
                Ok(sample)
            }
            Content::Offered(..) | Content::Resident(_) => Ok(sample),
        })
    }

    fn slot_for(&self, residence: &Arc<Residence>, id: u64, sample: &Sample<L>) -> Arc<FileSlot> {
        let kept = self.files.entry(id).or_insert_with(|| Kept {
            slot: Arc::new(FileSlot::new(residence.clone())),
            sample: sample.copy_with(Content::Encoded(Arc::default())),
        });
        kept.slot.clone()
    }
}

fn keep_pixels<L>(residence: &Residence, run: &Run, sample: Sample<L>) -> Result<Sample<L>> {
    let image = sample.image()?.clone();
    let Some(resident) = residence.admit(run, image.bytes())? else { return Ok(sample) };
    Ok(sample.with_picture(Picture::Resident(image, Arc::new(resident))))
}
