//! What a [`Decode`]'s options ask of a file and of the decoders.

use super::allocation::check_room;
use super::options::Decode;
use super::refusals::too_large;
use crate::error::{Error, Result};
use crate::image::{Depth, Format, Image, Size};
use crate::pipeline::random::{hash_bytes, mix};

/// The largest pixel that a decoder gives has four channels of 16 bits.
const MOST_PIXEL_BYTES: usize = 8;
/// Decoding a progressive JPEG takes three coefficients of 16 bits for each pixel, and its RGB. An
/// image and its turned copy take less.
const WORKING_BYTES_A_PIXEL: usize = 9;
/// A decoder may take this much for its own tables and a file's metadata, however low the limit on
/// pixels is.
const LEAST_ALLOWANCE: usize = 64 << 20;

impl Decode {
    /// Refuses options that no file could meet.
    pub(crate) fn check(&self) -> Result<()> {
        self.check_index_folder()?;
        if let Some(bands) = &self.bands
            && !matches!(bands.len(), 1 | 3)
        {
            return Err(Error::invalid(format!(
                "an image is grey or RGB, so bands takes one or three, not {bands:?}"
            )));
        }
        if let Some([black, white]) = self.range() {
            let is_valid = black < white && (white - black).is_finite();
            if !is_valid {
                return Err(Error::invalid(format!(
                    "value_range runs from black to white, which is greater and finite, not from \
                     {black} to {white}"
                )));
            }
        }
        Ok(())
    }

    /// Lists whatever changes the results, for a fingerprint.
    pub(crate) fn choices(&self) -> Vec<u64> {
        let mut choices = [self.grey, self.deep, self.upright, self.reduced]
            .map(u64::from)
            .to_vec();
        // The other options count only when they are set, so that stored fingerprints stay valid.
        if self.lenient {
            choices.push(named_choice("lenient", []));
        }
        if let Some(colour) = self.background {
            choices.push(named_choice("background", colour.map(u64::from)));
        }
        if let Some(bands) = &self.bands {
            choices.push(named_choice("bands", bands.iter().map(|&band| band as u64)));
        }
        if let Some(ends) = self.value_range {
            choices.push(named_choice("value_range", ends.map(u64::from)));
        }
        choices
    }

    /// Whether the JPEG decoder's shaders can give what these options ask for.
    pub(crate) fn suits_shaders(&self) -> bool {
        !self.deep && !self.reduced && self.bands.is_none()
    }

    /// The format that a file of this size decodes to. Fails if it is past the limit, or if there
    /// is no memory for it.
    pub(crate) fn format_for(&self, size: Size) -> Result<Format> {
        let most = self.pixel_limit;
        if size.area() > most {
            return Err(too_large(format_args!(
                "it is {size}, and the limit is {most} pixels"
            )));
        }
        let format = Image::checked_format(size, self.channels(), self.depth())?;
        check_room(size.area().saturating_mul(WORKING_BYTES_A_PIXEL))?;
        Ok(format)
    }

    /// How much memory a decoder may take for one file.
    pub(super) fn byte_allowance(&self) -> usize {
        self.pixel_limit
            .saturating_mul(MOST_PIXEL_BYTES)
            .max(LEAST_ALLOWANCE)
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
        let Some(missing) = self.bands.iter().flatten().find(|&&band| band >= count) else {
            return Ok(());
        };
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

    /// Whether an image is already what these options ask for.
    pub(crate) fn is_met_by(&self, image: &Image) -> bool {
        let depth = image.format().depth;
        let keeps_values =
            self.bands.is_none() && (self.value_range.is_none() || depth == Depth::U8);
        keeps_values && image.channels() == self.channels() && depth == self.depth()
    }

    fn channels(&self) -> usize {
        if self.grey { 1 } else { 3 }
    }

    fn depth(&self) -> Depth {
        if self.deep { Depth::U16 } else { Depth::U8 }
    }
}

fn named_choice(name: &str, values: impl IntoIterator<Item = u64>) -> u64 {
    mix([hash_bytes(name)].into_iter().chain(values))
}
