//! An image that is known to be good, and is decoded a region at a time.

use std::sync::{Arc, OnceLock};

use super::baseline::IndexedJpeg;
use super::orientation::Turned;
use super::{Decode, Decoder, FileBytes, Shrunk, guarded, jpeg};
use crate::error::Result;
use crate::image::{Format, Image, Rect};
use crate::runtime::Run;

/// Nothing in its file can make a read fail.
pub(crate) struct LazyImage {
    decoder: Arc<Decoder>,
    format: Format,
    coded: Coded,
    /// All its pixels, once somebody has asked to borrow them.
    whole: OnceLock<Image>,
}

pub(super) enum Coded {
    Indexed {
        indexed: Indexed,
        /// Kept if it may be decoded at a reduced scale, which the general decoder does.
        file: Option<FileBytes>,
    },
    /// Any other JPEG that may be decoded at a reduced scale, and what checking it gave.
    General { file: FileBytes, checked: Shrunk },
}

pub(crate) struct Indexed {
    pub jpeg: Arc<IndexedJpeg>,
    /// Whatever the options are.
    pub in_file: Turned,
    /// Whether its index has only just been made.
    pub is_new: bool,
}

impl LazyImage {
    pub(super) fn new(decoder: Arc<Decoder>, format: Format, coded: Coded) -> Self {
        Self { decoder, format, coded, whole: OnceLock::new() }
    }

    /// Of the whole upright image.
    pub fn format(&self) -> Format {
        self.format
    }

    pub fn options(&self) -> &Decode {
        &self.decoder.options
    }

    pub fn indexed(&self) -> Option<&Indexed> {
        match &self.coded {
            Coded::Indexed { indexed, .. } => Some(indexed),
            Coded::General { .. } => None,
        }
    }

    pub fn heap_bytes(&self) -> usize {
        let coded = match &self.coded {
            Coded::Indexed { indexed, file } => {
                indexed.jpeg.heap_bytes() + file.as_ref().map_or(0, |file| file.capacity())
            }
            Coded::General { file, checked } => file.capacity() + checked.image.heap_bytes(),
        };
        coded + self.whole.get().map_or(0, Image::heap_bytes)
    }

    pub fn whole(&self) -> Result<&Image> {
        if let Some(image) = self.whole.get() {
            return Ok(image);
        }
        let (image, _) = self.read_at_least(self.format.size.as_rect())?;
        Ok(self.whole.get_or_init(|| image))
    }

    /// Pixels that cover `region`, and the part of the image that they are.
    pub fn read(&self, run: &Run, region: Rect) -> Result<(Image, Rect)> {
        self.decoder.on_demand(run, || self.read_at_least(region))
    }

    /// The whole image, shrunk by a power of two up to `most`, if the options allow that.
    pub fn read_shrunk(&self, run: &Run, most: usize) -> Option<Shrunk> {
        let file = match &self.coded {
            Coded::General { checked, .. } if jpeg::reduction_within(most) == checked.reduction.factor => {
                return Some(checked.clone());
            }
            Coded::General { file, .. } => file,
            Coded::Indexed { file, .. } => file.as_ref()?,
        };
        let Decoder { options, pool, .. } = &*self.decoder;
        let shrink = || guarded(|| jpeg::decode(file, options, pool, |_| most));
        // If the general decoder refuses a file that ours took, it is read at full scale.
        (most > 1).then(|| self.decoder.on_demand(run, shrink).ok())?
    }

    fn read_at_least(&self, region: Rect) -> Result<(Image, Rect)> {
        let Decoder { options, pool, instructions, .. } = &*self.decoder;
        match &self.coded {
            Coded::Indexed { indexed: Indexed { jpeg, in_file, .. }, .. } => {
                let orientation = in_file.under(options);
                let stored = orientation.stored(region, self.format.size);
                let format = options.stored_format(stored.size())?;
                let mut pixels = pool.take_for_batch(format.bytes());
                jpeg.read(*instructions, stored.into(), options.takes_luma(), pixels.values_mut());
                Ok((orientation.apply(Image::new(format, pixels), options)?, region))
            }
            Coded::General { file, .. } => {
                Ok((guarded(|| jpeg::decode(file, options, pool, |_| 1))?.image, self.format.size.as_rect()))
            }
        }
    }
}
