//! Files that decode, though something is wrong with them.

use std::sync::Arc;

use super::salvage::salvage;
use super::{Decode, FileBytes};
use crate::error::{Error, ErrorKind, Result};

pub(crate) struct Decoded<T> {
    pub value: T,
    /// What is wrong with a JPEG that a lenient `decode` has salvaged.
    pub damage: Option<Error>,
}

impl<T> Decoded<T> {
    pub fn map<U>(self, f: impl FnOnce(T) -> U) -> Decoded<U> {
        Decoded { value: f(self.value), damage: self.damage }
    }
}

/// What one of the ordinary decoders made of a JPEG.
pub(super) enum Reading<T> {
    /// By the indexed decoder, which accounts for every byte of the scan.
    Proven(T),
    /// By the general one, which passes over some damage, and not as libjpeg does.
    Plausible(T),
}

impl<T> Reading<T> {
    fn with(self, damage: Option<Error>) -> Decoded<T> {
        let (Self::Proven(value) | Self::Plausible(value)) = self;
        Decoded { value, damage }
    }
}

/// What `read` makes of the file, or of a sound one that is made from it. So an index is never kept under the hash of
/// a damaged file, and finding one still proves a file good.
pub(super) fn read_jpeg<T>(
    file: &FileBytes,
    options: &Decode,
    read: impl Fn(&FileBytes) -> Result<Reading<T>>,
) -> Result<Decoded<T>> {
    options.check_bands(3)?;
    let plausible = match read(file) {
        Ok(reading @ Reading::Plausible(_)) if options.lenient => Some(reading.with(None)),
        Ok(reading) => return Ok(reading.with(None)),
        Err(refusal) if refusal.kind() == ErrorKind::Data => None,
        Err(error) => return Err(error),
    };
    let salvaged = match salvage(file, options) {
        Ok(salvaged) => salvaged,
        Err(refusal) => return plausible.ok_or(refusal),
    };
    let read = |bytes: Vec<u8>| read(&Arc::new(bytes.into()));
    match (&salvaged.damage, plausible) {
        (None, Some(decoded)) => Ok(decoded),
        // Closed, it has the very pixels of a file that kept its end marker.
        (None, None) => Ok(read(salvaged.closed()).or_else(|_| read(salvaged.rewritten()))?.with(None)),
        (Some(damage), plausible) if options.lenient => match read(salvaged.rewritten()) {
            Ok(reading) => Ok(reading.with(Some(damage.clone()))),
            Err(refusal) => plausible.ok_or(refusal),
        },
        (Some(damage), _) => {
            Err(Error::data(format!("{damage}: decode's `lenient` option loads what is left of it")))
        }
    }
}
