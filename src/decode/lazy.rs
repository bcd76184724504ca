//! An image that is known to be good, and is decoded a region at a time.

use std::sync::{Arc, OnceLock};

use super::baseline::IndexedJpeg;
use super::metadata::orientation::Turned;
use super::{Decode, Decoder, allocation, raster};
use crate::error::Result;
use crate::image::{Format, Image, Rect, Reduction, Size};
use crate::pipeline::runtime::Run;

/// Nothing in its file can make a read fail.
pub(crate) struct LazyImage {
    decoder: Arc<Decoder>,
    format: Format,
    indexed: Indexed,
    /// All its pixels, once somebody has asked to borrow them.
    whole: OnceLock<Image>,
}

pub(crate) struct Indexed {
    pub jpeg: Arc<IndexedJpeg>,
    /// Whatever the options are.
    pub in_file: Turned,
}

impl LazyImage {
    pub(super) fn new(decoder: Arc<Decoder>, format: Format, indexed: Indexed) -> Self {
        Self { decoder, format, indexed, whole: OnceLock::new() }
    }

    /// Of the whole upright image.
    pub fn format(&self) -> Format {
        self.format
    }

    pub fn options(&self) -> &Decode {
        &self.decoder.options
    }

    pub fn indexed(&self) -> &Indexed {
        &self.indexed
    }

    pub fn heap_bytes(&self) -> usize {
        self.indexed.jpeg.heap_bytes() + self.whole.get().map_or(0, Image::heap_bytes)
    }

    pub fn whole(&self) -> Result<&Image> {
        if let Some(image) = self.whole.get() {
            return Ok(image);
        }
        let image = self.decode(self.format.size.as_rect(), 1)?;
        Ok(self.whole.get_or_init(|| image))
    }

    /// Shrinking by the largest of 2, 4 and 8 that is at most `most`, if the options allow that.
    pub fn reduction(&self, most: usize) -> Option<Reduction> {
        if !self.options().reduced || most < 2 {
            return None;
        }
        let factor = 1 << most.min(8).ilog2();
        Some(self.indexed.in_file.under(self.options()).reduction(self.format.size, factor))
    }

    /// The pixels of a region of the image, as that is after `reduction`.
    pub fn read(&self, run: &Run, region: Rect, reduction: Option<Reduction>) -> Result<Image> {
        let factor = reduction.map_or(1, |reduction| reduction.factor);
        self.decoder.on_demand(run, || self.decode(region, factor))
    }

    fn decode(&self, region: Rect, factor: usize) -> Result<Image> {
        let Decoder { options, pool, instructions, .. } = &*self.decoder;
        let Indexed { jpeg, in_file } = &self.indexed;
        let orientation = in_file.under(options);
        let Size { height, width } = self.format.size;
        let shrunk = Size { height: height.div_ceil(factor), width: width.div_ceil(factor) };
        let stored = orientation.stored(region, shrunk);
        let format = options.stored_format(stored.size())?;
        let mut pixels = allocation::crop_buffer(pool, format)?;
        jpeg.read(*instructions, stored.into(), factor, options.takes_luma(), pixels.values_mut());
        raster::upright(Image::new(format, pixels), orientation, options)
    }
}
