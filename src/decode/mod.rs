//! Turns the bytes of an image file into pixels, at once or on demand. The format is taken from the content.

mod allocation;
pub(crate) mod baseline;
mod demands;
mod flaws;
mod indexes;
mod jpeg;
mod lazy;
mod losses;
mod options;
mod orientation;
mod others;
mod png_chunks;
mod raster;
mod refusals;
mod salvage;
mod scan_ends;
mod sniff;
#[cfg(test)]
mod tests;
mod tiff;

use std::convert::identity;
use std::sync::Arc;

use image::DynamicImage;
use image::metadata::Orientation;

pub(crate) use self::baseline::IndexedJpeg;
#[cfg(fuzzing)]
pub use self::baseline::exercise_jpeg;
use self::baseline::{Instructions, Jpeg, Region};
pub(crate) use self::flaws::Decoded;
use self::flaws::Reading;
use self::indexes::{IndexKey, Indexes};
pub(crate) use self::lazy::{Indexed, LazyImage};
pub use self::options::{Decode, Placement};
pub(crate) use self::orientation::Turned;
use self::raster::Raster;
use self::sniff::Kind;
use crate::error::{Error, ErrorKind, Result, catch_panic, quiet};
use crate::image::{Format, Image, Rect, Size};
use crate::pipeline::profile::Meter;
use crate::pipeline::runtime::{Kept, Pool, Run, Simd, Stage};

pub(crate) type FileBytes = Arc<serde_bytes::ByteBuf>;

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
            Some(image) => Ok(Reading::Proven(image)),
            None => self.decode_general(file).map(Reading::Plausible),
        };
        self.read(file, read_jpeg, identity)
    }

    /// Fails exactly when [`decode`](Self::decode) would, with as little work as can tell.
    pub fn check(
        self: &Arc<Self>,
        run: &Run,
        file: &FileBytes,
        may_reduce: bool,
    ) -> Result<Decoded<Checked>> {
        let may_reduce = may_reduce && self.options.reduced;
        let read_jpeg = |file: &FileBytes| match self.check_baseline(run, file, may_reduce)? {
            Some(image) => Ok(Reading::Proven(Checked::Lazy(image))),
            None => self.decode_general(file).map(Checked::Pixels).map(Reading::Plausible),
        };
        self.read(file, read_jpeg, Checked::Pixels)
    }

    fn read<T>(
        &self,
        file: &FileBytes,
        read_jpeg: impl Fn(&FileBytes) -> Result<Reading<T>>,
        from_pixels: impl FnOnce(Image) -> T,
    ) -> Result<Decoded<T>> {
        let options = &self.options;
        guarded(|| {
            let (raster, turned) = match sniff::kind_of(file)? {
                Kind::Jpeg => return flaws::read_jpeg(file, options, |file| guarded(|| read_jpeg(file))),
                Kind::Tiff => tiff::decode(file, options)?,
                Kind::Other(format) => others::decode(file, format, options)?,
            };
            Ok(Decoded { value: from_pixels(finish(raster, turned, options)?), damage: None })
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
        let mut pixels = self.pool.take(format.bytes());
        match self.with_known_index(run, &jpeg, key) {
            Some(known) => known.read(self.instructions, stored.as_rect().into(), grey, pixels.values_mut()),
            None => {
                let Ok(index) = jpeg.index_and_read(self.instructions, grey, pixels.values_mut()) else {
                    return Ok(None);
                };
                self.indexes.put(run, key, &index)?;
            }
        }
        in_file.under(&self.options).apply(Image::new(format, pixels), &self.options).map(Some)
    }

    fn check_baseline(
        self: &Arc<Self>,
        run: &Run,
        file: &FileBytes,
        may_reduce: bool,
    ) -> Result<Option<LazyImage>> {
        let Some(Baseline { jpeg, key, in_file, format, .. }) = self.parse_baseline(file)? else {
            return Ok(None);
        };
        let known = self.with_known_index(run, &jpeg, key);
        let is_new = known.is_none();
        let Some(jpeg) = known.or_else(|| jpeg.index(self.instructions).ok()) else { return Ok(None) };
        if is_new {
            self.indexes.put(run, key, jpeg.index())?;
        }
        let indexed = Indexed { jpeg: Arc::new(jpeg), in_file };
        Ok(Some(LazyImage::new(self.clone(), format, indexed, may_reduce)))
    }

    fn with_known_index(&self, run: &Run, jpeg: &Jpeg, key: IndexKey) -> Option<IndexedJpeg> {
        let index = self.indexes.get(run, key, jpeg.index_bytes())?;
        jpeg.with_index(self.instructions, index).ok()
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

impl From<Rect> for Region {
    fn from(Rect { top, left, height, width }: Rect) -> Self {
        Self { top, left, height, width }
    }
}

/// A decoder's panic is the file's fault, and must not end the run.
pub(crate) fn guarded<T>(decode: impl FnOnce() -> Result<T>) -> Result<T> {
    // Only a panic gives the outer error.
    quiet::quietly(|| catch_panic(ErrorKind::Data, || Ok(decode()))).map_err(|panic| {
        Error::data(format!("it is damaged in a way that its decoder does not expect ({panic})"))
    })?
}

/// Gives an image the bands, channels and depth that the options ask for.
pub(crate) fn conform(image: Image, options: &Decode) -> Result<Image> {
    if options.is_met_by(&image) {
        return Ok(image);
    }
    finish(DynamicImage::from(&image).into(), Turned(Orientation::NoTransforms), options)
}

fn finish(raster: Raster, turned: Turned, options: &Decode) -> Result<Image> {
    let mut image = raster.render(options)?;
    image.apply_orientation(turned.0);
    Image::converted(image, options.grey, options.deep)
}
