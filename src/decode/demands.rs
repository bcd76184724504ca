//! What a [`Decode`]'s options ask of a file and of the decoders.

use super::Decode;
use super::allocation::check_room;
use super::refusals::too_large;
use crate::error::{Error, Result};
use crate::image::{Depth, Format, Image, Size};
use crate::pipeline::random::{hash_bytes, mix};

/// Four channels of 16 bits.
const MOST_PIXEL_BYTES: usize = 8;
/// A progressive JPEG's three coefficients of 16 bits, and its RGB. An image and its turned copy take less.
const WORKING_BYTES_A_PIXEL: usize = 9;
/// For a decoder's own tables and a file's metadata, however low the limit on pixels.
const LEAST_ALLOWANCE: usize = 64 << 20;

impl Decode {
    pub(crate) fn check(&self) -> Result<()> {
        self.check_index_folder()?;
        if let Some(bands) = self.bands.as_ref().filter(|bands| !matches!(bands.len(), 1 | 3)) {
            return Err(Error::invalid(format!(
                "an image is grey or RGB, so bands takes one or three, not {bands:?}"
            )));
        }
        match self.range() {
            Some([black, white]) if !(black < white && (white - black).is_finite()) => {
                Err(Error::invalid(format!(
                    "value_range runs from black to white, which is greater and finite, not from {black} to {white}"
                )))
            }
            _ => Ok(()),
        }
    }

    /// Whatever changes the results, for a fingerprint. Options that came later count only when they are set.
    pub(crate) fn choices(&self) -> Vec<u64> {
        let later: [(&str, Option<Vec<u64>>); 4] = [
            ("lenient", self.lenient.then(Vec::new)),
            ("background", self.background.map(|colour| colour.map(u64::from).into())),
            ("bands", self.bands.as_ref().map(|bands| bands.iter().map(|&band| band as u64).collect())),
            ("value_range", self.value_range.map(|ends| ends.map(u64::from).into())),
        ];
        let mut choices = [self.grey, self.deep, self.upright, self.reduced].map(u64::from).to_vec();
        for (name, values) in later {
            if let Some(values) = values {
                choices.push(mix([hash_bytes(name)].into_iter().chain(values)));
            }
        }
        choices
    }

    pub(crate) fn suits_shaders(&self) -> bool {
        !self.deep && !self.reduced && self.bands.is_none()
    }

    /// The format that a file of this size decodes to, if it is within the limit and there is memory for it.
    pub(crate) fn format_for(&self, size: Size) -> Result<Format> {
        let most = self.pixel_limit;
        if size.area() > most {
            return Err(too_large(format_args!("it is {size}, and the limit is {most} pixels")));
        }
        let format = Image::checked_format(size, self.channels(), self.depth())?;
        check_room(size.area().saturating_mul(WORKING_BYTES_A_PIXEL))?;
        Ok(format)
    }

    /// How much memory a decoder may take for one file.
    pub(super) fn byte_allowance(&self) -> usize {
        self.pixel_limit.saturating_mul(MOST_PIXEL_BYTES).max(LEAST_ALLOWANCE)
    }

    /// Whether a JPEG's luma is all that is needed of it.
    pub(super) fn takes_luma(&self) -> bool {
        self.grey && self.bands.is_none()
    }

    /// The format of a JPEG's region as it is stored, before it is turned upright or deepened.
    pub(super) fn stored_format(&self, size: Size) -> Result<Format> {
        Image::checked_format(size, if self.takes_luma() { 1 } else { 3 }, Depth::U8)
    }

    /// Fails unless a file of `count` bands has the chosen ones.
    pub(super) fn check_bands(&self, count: usize) -> Result<()> {
        let Some(missing) = self.bands.iter().flatten().find(|&&band| band >= count) else { return Ok(()) };
        let plural = if count == 1 { "" } else { "s" };
        Err(Error::data(format!(
            "it has {count} band{plural}, and decode's `bands` option asks for band {missing}: \
             they count from 0"
        )))
    }

    /// The values of black and white, if they were given.
    pub(super) fn range(&self) -> Option<[f32; 2]> {
        self.value_range.map(|ends| ends.map(f32::from_bits))
    }

    pub(crate) fn is_met_by(&self, image: &Image) -> bool {
        let depth = image.format().depth;
        let keeps_values = self.bands.is_none() && (self.value_range.is_none() || depth == Depth::U8);
        keeps_values && (image.channels(), depth) == (self.channels(), self.depth())
    }

    fn channels(&self) -> usize {
        if self.grey { 1 } else { 3 }
    }

    fn depth(&self) -> Depth {
        if self.deep { Depth::U16 } else { Depth::U8 }
    }
}
