//! Decides what becomes of a JPEG that the ordinary decoders refuse, or cannot vouch for.

use std::sync::Arc;

use super::salvage::salvage;
use crate::decode::decoded::{Decoded, FileBytes};
use crate::decode::options::Decode;
use crate::error::{Error, ErrorKind, Result};

/// What one of the ordinary decoders made of a JPEG.
pub(in crate::decode) enum JpegReading<T> {
    /// The indexed decoder read it, and has accounted for every byte of the scan.
    Proven(T),
    /// The general decoder read it. That one passes over some damage, and not as libjpeg does.
    Plausible(T),
}

impl<T> JpegReading<T> {
    fn with_damage(self, damage: Option<Error>) -> Decoded<T> {
        let (Self::Proven(value) | Self::Plausible(value)) = self;
        Decoded { value, damage }
    }
}

/// Decodes a JPEG with `read`. If it is damaged and the options are lenient, repairs it and decodes
/// the repair.
///
/// A repair is a file of its own. So an index is never kept under the hash of a damaged file, and
/// finding an index proves a file good.
pub(in crate::decode) fn read_or_repair<T>(
    file: &FileBytes,
    options: &Decode,
    read: impl Fn(&FileBytes) -> Result<JpegReading<T>>,
) -> Result<Decoded<T>> {
    options.check_bands(3)?;
    // This is the result if salvaging can do no better.
    let fallback = match read(file) {
        // A lenient `decode` lists every damaged file, so it has these checked too.
        Ok(reading @ JpegReading::Plausible(_)) if options.lenient => {
            Some(reading.with_damage(None))
        }
        Ok(reading) => return Ok(reading.with_damage(None)),
        Err(refusal) if refusal.kind() == ErrorKind::Data => None,
        Err(error) => return Err(error),
    };
    let salvaged = match salvage(file, options) {
        Ok(salvaged) => salvaged,
        Err(refusal) => return fallback.ok_or(refusal),
    };
    let read_repair = |repair: Vec<u8>| read(&Arc::new(repair.into()));

    let Some(damage) = &salvaged.damage else {
        if let Some(decoded) = fallback {
            return Ok(decoded);
        }
        // Every pixel is there. If only the end marker is missing, adding it gives the very pixels
        // of a file that kept it.
        let reading = match read_repair(salvaged.with_end_marker()?) {
            Ok(reading) => reading,
            Err(_) => read_repair(salvaged.rewritten()?)?,
        };
        return Ok(reading.with_damage(None));
    };
    if !options.lenient {
        return Err(Error::data(format!(
            "{damage}: decode's `lenient` option loads what is left of it"
        )));
    }
    match read_repair(salvaged.rewritten()?) {
        Ok(reading) => Ok(reading.with_damage(Some(damage.clone()))),
        Err(refusal) => fallback.ok_or(refusal),
    }
}
