//! Turns the bytes of an image file into pixels, at once or on demand. The format is taken from the content.

mod allocation;
pub(crate) mod baseline;
mod decoded;
mod demands;
mod formats;
mod indexes;
mod jpeg;
mod lazy;
mod metadata;
mod options;
mod raster;
mod refusals;
#[cfg(test)]
mod tests;

use std::convert::identity;
use std::sync::Arc;

pub(crate) use self::baseline::IndexedJpeg;
#[cfg(fuzzing)]
pub use self::baseline::exercise_jpeg;
use self::baseline::{Instructions, Jpeg};
pub(crate) use self::decoded::{Decoded, FileBytes};
use self::indexes::{IndexKey, Indexes};
use self::jpeg::JpegReading;
pub(crate) use self::lazy::{Indexed, LazyImage};
pub(crate) use self::metadata::orientation::Turned;
use self::metadata::sniff::{self, FileKind};
pub use self::options::{Decode, Placement};
pub(crate) use self::raster::conform;
pub(crate) use self::refusals::guarded;
use crate::error::{Result, quiet};
use crate::image::{Format, Image, PIXEL_LIMIT, Size};
use crate::pipeline::profile::Meter;
use crate::pipeline::runtime::{Kept, Pool, Run, Simd, Stage};

/// What is left of a file once it is known to be good.
pub(crate) enum Checked {
    Lazy(LazyImage),
    /// Only decoding all of it could tell.
    Pixels(Image),
}

/// One `decode` stage, and what it keeps from epoch to epoch.
pub(crate) struct Decoder {
    pub options: Decode,
    stage: Stage,
    instructions: Instructions,
    pool: Pool,
    indexes: Indexes,
}

/// A file that the indexed decoder may take.
struct Baseline<'a> {
    jpeg: Jpeg<'a>,
    key: IndexKey,
    in_file: Turned,
    stored: Size,
    format: Format,
}

impl Decoder {
    pub fn new(options: Decode, stage: Stage, simd: Simd) -> Self {
        quiet::wrap_hook();
        let indexes = Indexes::new(&options.index_storage, stage);
        Self { options, stage, instructions: simd.into(), pool: Pool::default(), indexes }
    }

    pub fn index_bytes(&self) -> Kept {
        self.indexes.bytes_in_memory.clone()
    }

    /// All the file's pixels.
    pub fn decode(&self, run: &Run, file: &FileBytes) -> Result<Decoded<Image>> {
        let read_jpeg = |file: &FileBytes| match self.decode_baseline(run, file)? {
            Some(image) => Ok(JpegReading::Proven(image)),
            None => self.decode_general(file).map(JpegReading::Plausible),
        };
        self.read(file, read_jpeg, identity)
    }

    /// Fails exactly when [`decode`](Self::decode) would, with as little work as can tell.
    pub fn check(self: &Arc<Self>, run: &Run, file: &FileBytes) -> Result<Decoded<Checked>> {
        let read_jpeg = |file: &FileBytes| match self.check_baseline(run, file)? {
            Some(image) => Ok(JpegReading::Proven(Checked::Lazy(image))),
            None => self.decode_general(file).map(Checked::Pixels).map(JpegReading::Plausible),
        };
        self.read(file, read_jpeg, Checked::Pixels)
    }

    fn read<T>(
        &self,
        file: &FileBytes,
        read_jpeg: impl Fn(&FileBytes) -> Result<JpegReading<T>>,
        from_pixels: impl FnOnce(Image) -> T,
    ) -> Result<Decoded<T>> {
        let options = &self.options;
        guarded(|| match sniff::kind_of(file)? {
            FileKind::Jpeg => jpeg::read_or_repair(file, options, |file| guarded(|| read_jpeg(file))),
            FileKind::Other(format) => {
                let image = formats::decode(file, format, options)?;
                Ok(Decoded { value: from_pixels(image), damage: None })
            }
        })
    }

    fn decode_general(&self, file: &[u8]) -> Result<Image> {
        jpeg::decode(file, &self.options, &self.pool)
    }

    /// `None`, here and in the next two, leaves the file to the general decoder.
    fn parse_baseline<'a>(&self, file: &'a [u8]) -> Result<Option<Baseline<'a>>> {
        let Some(jpeg) = Jpeg::parse(file) else { return Ok(None) };
        let stored = Size { height: jpeg.height(), width: jpeg.width() };
        let in_file = Turned::by(jpeg.exif());
        let format = self.options.format_for(in_file.under(&self.options).upright(stored))?;
        Ok(Some(Baseline { jpeg, key: IndexKey::of(file), in_file, stored, format }))
    }

    fn decode_baseline(&self, run: &Run, file: &[u8]) -> Result<Option<Image>> {
        let Some(Baseline { jpeg, key, in_file, stored, .. }) = self.parse_baseline(file)? else {
            return Ok(None);
        };
        let (format, grey) = (self.options.stored_format(stored)?, self.options.takes_luma());
        let Some(jpeg) = self.indexed(run, &jpeg, key)? else { return Ok(None) };
        let mut pixels = allocation::image_buffer(&self.pool, format)?;
        jpeg.read(self.instructions, stored.as_rect().into(), 1, grey, pixels.values_mut());
        raster::upright(Image::new(format, pixels), in_file.under(&self.options), &self.options).map(Some)
    }

    fn check_baseline(self: &Arc<Self>, run: &Run, file: &FileBytes) -> Result<Option<LazyImage>> {
        let Some(Baseline { jpeg, key, in_file, format, .. }) = self.parse_baseline(file)? else {
            return Ok(None);
        };
        let Some(jpeg) = self.indexed(run, &jpeg, key)? else { return Ok(None) };
        let indexed = Indexed { jpeg: Arc::new(jpeg), in_file };
        Ok(Some(LazyImage::new(self.clone(), format, indexed)))
    }

    /// Finds the file's index, or else checks the file and keeps a new one.
    fn indexed(&self, run: &Run, jpeg: &Jpeg, key: IndexKey) -> Result<Option<IndexedJpeg>> {
        allocation::check_room(jpeg.indexing_bytes())?;
        if let Some(index) = self.indexes.get(run, key, jpeg.index_bytes())
            && let Ok(indexed) = jpeg.with_index(self.instructions, index)
        {
            return Ok(Some(indexed));
        }
        let Ok(indexed) = jpeg.index(self.instructions) else {
            return Ok(None);
        };
        self.indexes.put(run, key, indexed.index())?;
        Ok(Some(indexed))
    }

    /// Does work that a later stage pulls as this stage's: within its limit of calls, and in its time.
    fn on_demand<T>(&self, run: &Run, work: impl FnOnce() -> Result<T>) -> Result<T> {
        run.limit_calls(self.stage, self.options.calls.0, || {
            let span = run.meter(self.stage).map(Meter::start);
            let result = run.attribute(self.stage, work);
            if let Some(span) = span {
                span.end_uncounted();
            }
            result
        })
    }
}

/// Checks and indexes a sound baseline JPEG, with no store of indexes. Any other file gives `None`.
pub(crate) fn index_baseline(file: &[u8], simd: Simd) -> Option<Indexed> {
    let index = || {
        let jpeg = Jpeg::parse(file)?;
        if jpeg.height() * jpeg.width() > PIXEL_LIMIT {
            return None;
        }
        allocation::check_room(jpeg.indexing_bytes()).ok()?;
        let indexed = jpeg.index(simd.into()).ok()?;
        Some(Indexed { jpeg: Arc::new(indexed), in_file: Turned::by(jpeg.exif()) })
    };
    guarded(|| Ok(index())).ok()?
}
