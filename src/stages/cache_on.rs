//! The `cache_on` stage, which keeps pixels or files in a GPU's memory.
//!
//! Pixels are finished values, since the host keeps them too. A file that is only on the GPU is an
//! unfinished one, so files are kept and served only to a stage that takes the offer.

use std::sync::atomic::{AtomicUsize, Ordering::Relaxed};
use std::sync::{Arc, OnceLock};

use dashmap::DashMap;

use super::Device;
use super::resident::{ResidentFile, ResidentPixels, report_unused_cache};
use crate::decode::{self, FileBytes};
use crate::error::{Error, Result};
use crate::gpu::{ResidentJpeg, ResidentStore};
use crate::pipeline::dataset::{Call, Dataset, Value};
use crate::pipeline::profile::Role;
use crate::pipeline::random::IdHashing;
use crate::pipeline::runtime::{Run, Stage};
use crate::sample::{Sample, SampleImage, SampleOrigin};
use crate::simd::Simd;

const UPLOAD: Role = Role::Transfer {
    remedy: "shrink the images before the upload, with a resize and a cache",
};

impl<L: Clone + Send + Sync + 'static> Dataset<Sample<L>> {
    /// Keeps the first samples that fit in `bytes` in the GPU's memory.
    /// [`augment_on`](Dataset::augment_on) with the same device then uploads only their plans. If
    /// the card fills up first, the cache stops growing and says so. On the CPU it is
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
    /// let resident = small.cache_on(&device, 1 << 30);
    /// let batches = resident.batch(64).augment_on(&device, &Augment::new().flip_horizontal(0.5));
    /// assert_eq!(batches.epoch(0).next().unwrap()?.images().shape(), [3, 3, 64, 64]);
    /// # Ok::<(), feedline::Error>(())
    /// ```
    ///
    /// **Before `decode`** it keeps JPEGs as they are compressed, and nothing of them on the host.
    /// Later epochs do not open them, and shaders decode a fresh crop of the full-size photo each
    /// time. Other files are read in every epoch, and so is any whose bytes or pixels a stage of
    /// your own looks at.
    ///
    /// ```
    /// use feedline::{Augment, Device, ImageFolder};
    ///
    /// let device = Device::auto();
    /// let files = ImageFolder::open("assets/pets")?.dataset().shuffle();
    /// let photos = files.cache_on(&device, 40 << 30).decode();
    /// let batches = photos.batch(256).augment_on(&device, &Augment::imagenet_train(224));
    /// assert_eq!(batches.epoch(0).next().unwrap()?.images().shape(), [3, 3, 224, 224]);
    /// # Ok::<(), feedline::Error>(())
    /// ```
    pub fn cache_on(&self, device: &Device, bytes: usize) -> Self {
        if !device.is_gpu() {
            return self.cache_up_to(bytes);
        }
        let outline = self.outline.with_neutral_stage("upload to cache", UPLOAD);
        let simd = match device.engines() {
            Ok(engines) => engines.cpu.simd,
            Err(reason) => return Self::refused(outline, reason),
        };
        let cache = Arc::new(GpuCache {
            stage: outline.stage(),
            device: device.clone(),
            simd,
            limit: bytes,
            store: OnceLock::new(),
            files: DashMap::default(),
            file_bytes: AtomicUsize::new(0),
        });
        let finished = {
            let cache = cache.clone();
            self.intercept(outline.clone(), move |call, fresh| {
                cache.serve_finished(call.run, fresh)
            })
        };
        let input = self.clone();
        let uploaded = finished.offering(move || {
            let cache = cache.clone();
            input.intercept(outline.clone(), move |call, fresh| {
                cache.serve_unfinished(call, fresh)
            })
        });
        // An ordinary cache keeps the samples that have pixels, with their places on the GPU.
        uploaded
            .weighed_by(Sample::heap_bytes)
            .cache_only(|sample| sample.image.pixels().is_some())
    }
}

struct GpuCache<L> {
    stage: Stage,
    device: Device,
    simd: Simd,
    limit: usize,
    /// Made at the first pass, when the GPU is chosen.
    store: OnceLock<Arc<ResidentStore>>,
    /// Each file that it has seen, by id. `None` is one that it could not keep.
    files: DashMap<u64, Option<KeptFile<L>>, IdHashing>,
    /// The sizes of the scans that it keeps, which are a little less than they take on the GPU.
    file_bytes: AtomicUsize,
}

/// All that the host keeps of a sample whose file is on the GPU.
struct KeptFile<L> {
    jpeg: Arc<ResidentJpeg>,
    origin: Arc<SampleOrigin>,
    label: L,
}

impl<L: Clone + Send + 'static> GpuCache<L> {
    /// `None` if the device has turned out to be the CPU.
    fn store(&self) -> Option<&ResidentStore> {
        let gpu = self.device.settle()?;
        Some(
            self.store
                .get_or_init(|| ResidentStore::new(gpu.clone(), self.stage, self.limit)),
        )
    }

    /// Uploads a sample's pixels. A file passes as it is.
    fn serve_finished(&self, run: &Run, fresh: Value<Sample<L>>) -> Result<Sample<L>> {
        let sample = fresh.compute(run)?;
        let Some(store) = self.store() else {
            return Ok(sample);
        };
        let Some(pixels) = sample.image.pixels().cloned() else {
            report_unused_cache(run, self.stage);
            return Ok(sample);
        };
        let Some(resident) = run.work(self.stage, || store.admit(run, pixels.bytes()))? else {
            return Ok(sample);
        };
        let image = ResidentPixels {
            on_host: pixels,
            on_gpu: Arc::new(resident),
        };
        Ok(Sample {
            image: SampleImage::OnDevice(Arc::new(image)),
            ..sample
        })
    }

    /// Gives a file that is on the GPU without reading it, and uploads one that it has not seen.
    fn serve_unfinished(&self, call: Call, fresh: Value<Sample<L>>) -> Result<Sample<L>> {
        let Call { run, key, .. } = call;
        if let Some(seen) = self.files.get(&key.id) {
            let Some(kept) = &*seen else {
                // The table must not stay locked during a read.
                drop(seen);
                return fresh.compute(run);
            };
            let read = Value::deferred(|run| file_of(fresh.compute(run)?));
            return run.attribute(self.stage, || Ok(self.sample_of(kept, read)));
        }
        let sample = fresh.compute(run)?;
        let (SampleImage::File(file), Some(store)) = (&sample.image, self.store()) else {
            return self.serve_finished(run, Value::Ready(Ok(sample)));
        };
        run.work(self.stage, || {
            let Some(jpeg) = self.upload(run, store, &file[..])? else {
                self.files.entry(key.id).or_insert(None);
                return Ok(sample.clone());
            };
            let kept = KeptFile {
                jpeg: Arc::new(jpeg),
                origin: sample.origin.clone(),
                label: sample.label.clone(),
            };
            let resident = self.sample_of(&kept, Value::Ready(Ok(file.clone())));
            self.files.insert(key.id, Some(kept));
            Ok(resident)
        })
    }

    /// Indexes a file and uploads it, if it is a sound baseline JPEG and there is room.
    fn upload(
        &self,
        run: &Run,
        store: &ResidentStore,
        file: &[u8],
    ) -> Result<Option<ResidentJpeg>> {
        // Indexing would be wasted on a file that cannot fit.
        if self.file_bytes.load(Relaxed).saturating_add(file.len()) > self.limit {
            return Ok(None);
        }
        let Some(indexed) = decode::index_baseline(file, self.simd) else {
            return Ok(None);
        };
        let jpeg = store.admit_jpeg(run, &indexed.jpeg, indexed.in_file)?;
        if jpeg.is_some() {
            self.file_bytes
                .fetch_add(indexed.jpeg.scan().len(), Relaxed);
        }
        Ok(jpeg)
    }

    fn sample_of(&self, kept: &KeptFile<L>, read: Value<FileBytes>) -> Sample<L> {
        let file = ResidentFile::new(kept.jpeg.clone(), self.stage, read);
        Sample {
            image: SampleImage::OnDevice(Arc::new(file)),
            origin: kept.origin.clone(),
            label: kept.label.clone(),
        }
    }
}

fn file_of<L>(sample: Sample<L>) -> Result<FileBytes> {
    match sample.image {
        SampleImage::File(file) => Ok(file),
        _ => Err(Error::data("the sample has changed since cache_on kept it")),
    }
}
