//! An image that is known to be good, and is decoded a region at a time.

use std::sync::{Arc, OnceLock};

use super::decoded::{Decoded, FileBytes};
use super::decoder::{Baseline, Decoder, Indexed};
use super::options::Decode;
use super::{allocation, raster};
use crate::error::Result;
use crate::image::{Format, Image, Rect, Reduction, Size};
use crate::pipeline::runtime::Run;

/// What is left of a file once it is known to be good.
pub(crate) enum Checked {
    Lazy(LazyImage),
    /// Only decoding all of it could tell.
    Pixels(Image),
}

/// A baseline JPEG with its index. Nothing in its file can make a read fail.
pub(crate) struct LazyImage {
    decoder: Arc<Decoder>,
    format: Format,
    indexed: Indexed,
    /// All its pixels, once somebody has asked to borrow them.
    whole: OnceLock<Image>,
}

impl Decoder {
    /// Fails exactly when [`decode`](Self::decode) would, with as little work as can tell.
    pub fn check(self: &Arc<Self>, run: &Run, file: &FileBytes) -> Result<Decoded<Checked>> {
        let lazily = |Baseline {
                          jpeg,
                          in_file,
                          format,
                          ..
                      }| {
            let indexed = Indexed {
                jpeg: Arc::new(jpeg),
                in_file,
            };
            let image = LazyImage {
                decoder: self.clone(),
                format,
                indexed,
                whole: OnceLock::new(),
            };
            Ok(Checked::Lazy(image))
        };
        self.read(run, file, lazily, Checked::Pixels)
    }
}

impl LazyImage {
    /// The format of the whole upright image.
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

    /// All its pixels, which are decoded once and then kept.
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
        Some(
            self.indexed
                .in_file
                .under(self.options())
                .reduction(self.format.size, factor),
        )
    }

    /// Decodes a region of the image, as that is after `reduction`. This is where a crop is
    /// decoded.
    pub fn read(&self, run: &Run, region: Rect, reduction: Option<Reduction>) -> Result<Image> {
        let factor = reduction.map_or(1, |reduction| reduction.factor);
        self.decoder.on_demand(run, || self.decode(region, factor))
    }

    fn decode(&self, region: Rect, factor: usize) -> Result<Image> {
        let Decoder {
            options,
            pool,
            simd,
            ..
        } = &*self.decoder;
        let Indexed { jpeg, in_file } = &self.indexed;
        let orientation = in_file.under(options);
        let Size { height, width } = self.format.size;
        let shrunk = Size {
            height: height.div_ceil(factor),
            width: width.div_ceil(factor),
        };
        let stored = orientation.stored(region, shrunk);
        let format = options.stored_format(stored.size())?;
        let mut pixels = allocation::crop_buffer(pool, format)?;
        jpeg.read(
            *simd,
            stored,
            factor,
            options.takes_luma(),
            pixels.values_mut(),
        );
        raster::upright(Image::new(format, pixels), orientation, options)
    }
}
