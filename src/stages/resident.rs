//! The two kinds of image that `cache_on` keeps in a GPU's memory.

use std::sync::{Arc, Mutex, OnceLock};

use crate::decode::{Decoder, FileBytes, Turned};
use crate::error::{Error, Result};
use crate::gpu::{Resident, ResidentJpeg};
use crate::image::{Format, Image};
use crate::pipeline::dataset::Value;
use crate::pipeline::runtime::{Run, Stage, lock};
use crate::sample::{DeviceImage, SampleImage};

const NOT_FOR_SHADERS: &str = "cache_on serves no file, since the cores decode them all: follow \
    it with decode, batch and augment_on on the same device, with no stage between that looks at \
    the images.";

/// Warns that the `cache_on` stage saves nothing.
pub(super) fn report_unused_cache(run: &Run, stage: Stage) {
    run.advise(stage, "unused cache_on", NOT_FOR_SHADERS);
}

/// Pixels, which the host has too.
pub(super) struct ResidentPixels {
    pub on_host: Image,
    pub on_gpu: Arc<Resident>,
}

impl DeviceImage for ResidentPixels {
    fn format(&self) -> Option<Format> {
        Some(self.on_host.format())
    }

    fn pixels(&self) -> Option<&Image> {
        Some(&self.on_host)
    }

    fn to_host(&self, _: &Run) -> Result<SampleImage> {
        Ok(SampleImage::Pixels(self.on_host.clone()))
    }

    // The copy on the host still saves decoding.
    fn report_unused(&self, _: &Run) {}

    fn heap_bytes(&self) -> usize {
        self.on_host.heap_bytes()
    }
}

/// An indexed JPEG, on its way from `cache_on` to the shaders that decode it. Each element gets a
/// new one.
pub(super) struct ResidentFile {
    pub jpeg: Arc<ResidentJpeg>,
    /// The `cache_on` that keeps it.
    stage: Stage,
    /// The work of reading the file, which is done only if the shaders cannot take its row.
    file: Mutex<Value<FileBytes>>,
    /// The file's bytes, if it has just been read to be uploaded.
    heap_bytes: usize,
    decoding: OnceLock<ResidentDecoding>,
}

/// What `decode` has asked of a [`ResidentFile`].
pub(super) struct ResidentDecoding {
    pub format: Format,
    pub turned: Turned,
    decoder: Arc<Decoder>,
}

impl ResidentFile {
    pub fn new(jpeg: Arc<ResidentJpeg>, stage: Stage, file: Value<FileBytes>) -> Self {
        let heap_bytes = match &file {
            Value::Ready(Ok(bytes)) => bytes.capacity(),
            _ => 0,
        };
        Self {
            jpeg,
            stage,
            file: Mutex::new(file),
            heap_bytes,
            decoding: OnceLock::new(),
        }
    }

    /// Notes the options that it is to be decoded with, and fails if they refuse it.
    pub fn decode_with(&self, decoder: &Arc<Decoder>) -> Result<()> {
        let turned = self.jpeg.turned.under(&decoder.options);
        let format = decoder
            .options
            .format_for(turned.upright(self.jpeg.size()))?;
        self.decoding.get_or_init(|| ResidentDecoding {
            format,
            turned,
            decoder: decoder.clone(),
        });
        Ok(())
    }

    /// `None` before `decode`.
    pub fn decoding(&self) -> Option<&ResidentDecoding> {
        self.decoding.get()
    }

    /// Reads the file, at most once.
    fn read(&self, run: &Run) -> Result<FileBytes> {
        let mut file = lock(&self.file);
        let unread = std::mem::replace(&mut *file, Value::Ready(Ok(FileBytes::default())));
        let bytes = unread.compute(run);
        *file = Value::Ready(bytes.clone());
        bytes
    }
}

impl DeviceImage for ResidentFile {
    fn format(&self) -> Option<Format> {
        Some(self.decoding()?.format)
    }

    fn pixels(&self) -> Option<&Image> {
        None
    }

    fn to_host(&self, run: &Run) -> Result<SampleImage> {
        let file = self.read(run)?;
        let Some(decoding) = self.decoding() else {
            return Ok(SampleImage::File(file));
        };
        let image = SampleImage::from(decoding.decoder.check(run, &file)?.value);
        if image.format()? != decoding.format {
            return Err(Error::data("the file has changed since cache_on kept it"));
        }
        Ok(image)
    }

    fn report_unused(&self, run: &Run) {
        report_unused_cache(run, self.stage);
    }

    fn heap_bytes(&self) -> usize {
        self.heap_bytes
    }
}
