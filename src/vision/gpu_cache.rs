use std::sync::Arc;

use super::Device;
use crate::dataset::{Call, Dataset, Request};
use crate::gpu::Residence;
use crate::profile::Role;
use crate::sample::{Picture, Sample};

impl<L: Clone + Send + Sync + 'static> Dataset<Sample<L>> {
    /// As [`cache`](Self::cache), and also keeps the first decoded images that fit in `bytes` in
    /// the GPU's memory. [`augment_on`](Dataset::augment_on) with the same device then uploads only
    /// their plans; the others come from the host. On the CPU it is a plain `cache`.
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
    pub fn cache_on(&self, device: &Device, bytes: usize) -> Self {
        let Some(gpu) = device.as_gpu() else { return self.cache() };
        let residence = Residence::new(gpu.clone(), bytes);
        let admit = move |_: Call, sample: Sample<L>| {
            let image = sample.image()?.clone();
            let Some(resident) = residence.admit(image.bytes())? else { return Ok(sample) };
            Ok(sample.with_picture(Picture::Resident(image, Arc::new(resident))))
        };
        self.defer(
            self.outline.with_neutral_stage("upload to cache", Role::Upload),
            None,
            Request::eager,
            admit,
        )
        .cache()
    }
}
