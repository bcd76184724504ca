//! A file that is in a GPU's memory, on its way from `cache_on` to the shaders that decode it.
//!
//! Only a stage whose request names that GPU is given one, so no user ever sees it.

use std::sync::{Arc, Mutex};

use super::Picture;
use crate::decode::{Decoder, FileBytes, Turned};
use crate::error::{Error, Result};
use crate::gpu::ResidentJpeg;
use crate::image::Format;
use crate::pipeline::dataset::Value;
use crate::pipeline::runtime::{Run, lock};

#[derive(Clone)]
pub(crate) struct ResidentFile {
    pub jpeg: Arc<ResidentJpeg>,
    /// The work of reading it, which is done only if the shaders cannot take its row.
    bytes: Arc<Mutex<Value<FileBytes>>>,
}

/// A [`ResidentFile`] after `decode`.
#[derive(Clone)]
pub(crate) struct ResidentImage {
    pub file: ResidentFile,
    pub format: Format,
    pub turned: Turned,
    decoder: Arc<Decoder>,
}

impl ResidentFile {
    pub fn new(jpeg: Arc<ResidentJpeg>, bytes: Value<FileBytes>) -> Self {
        Self { jpeg, bytes: Arc::new(Mutex::new(bytes)) }
    }

    pub fn decoded_by(self, decoder: Arc<Decoder>) -> Result<ResidentImage> {
        let turned = self.jpeg.turned.under(&decoder.options);
        let format = decoder.options.format_for(turned.upright(self.jpeg.size()))?;
        Ok(ResidentImage { file: self, format, turned, decoder })
    }

    fn read(&self, run: &Run) -> Result<FileBytes> {
        let mut bytes = lock(&self.bytes);
        let read = std::mem::replace(&mut *bytes, Value::Ready(Ok(FileBytes::default()))).compute(run);
        *bytes = Value::Ready(read.clone());
        read
    }
}

impl ResidentImage {
    /// Reads the file again.
    pub fn on_host(&self, run: &Run) -> Result<Picture> {
        let picture = Picture::from(self.decoder.check(run, &self.file.read(run)?, false)?.value);
        if picture.format() != self.format {
            return Err(Error::data("the file has changed since cache_on kept it"));
        }
        Ok(picture)
    }
}
