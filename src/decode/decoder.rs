//! Chooses the decoder for a file, and keeps the indexes of JPEGs from epoch to epoch.

use std::convert::identity;
use std::sync::Arc;

use super::baseline::{IndexedJpeg, Jpeg};
use super::decoded::{Decoded, FileBytes};
use super::indexes::{IndexKey, Indexes};
use super::jpeg::{self, JpegReading};
use super::metadata::orientation::Turned;
use super::metadata::sniff::{self, FileKind};
use super::options::Decode;
use super::refusals::guarded;
use super::{allocation, formats, raster};
use crate::error::{Result, quiet};
use crate::image::{Format, Image, PIXEL_LIMIT, Size};
use crate::pipeline::profile::Meter;
use crate::pipeline::runtime::{Kept, Pool, Run, Stage};
use crate::simd::Simd;

/// One `decode` stage.
pub(crate) struct Decoder {
    pub options: Decode,
    pub(super) simd: Simd,
    pub(super) pool: Pool,
    stage: Stage,
    indexes: Indexes,
}

/// A baseline JPEG that is known to decode.
pub(crate) struct Indexed {
    pub jpeg: Arc<IndexedJpeg>,
    /// The orientation that the file states, whatever the options make of it.
    pub in_file: Turned,
}

/// A file that the indexed decoder has taken.
pub(super) struct Baseline {
    pub jpeg: IndexedJpeg,
    pub in_file: Turned,
    /// The size before any turning.
    stored: Size,
    /// The format of the whole upright image.
    pub format: Format,
}

impl Decoder {
    pub fn new(options: Decode, stage: Stage, simd: Simd) -> Self {
        quiet::wrap_hook();
        let indexes = Indexes::new(&options.index_storage, stage);
        Self {
            options,
            simd,
            pool: Pool::default(),
            stage,
            indexes,
        }
    }

    /// The bytes of the indexes that are in memory.
    pub fn index_bytes(&self) -> Kept {
        self.indexes.bytes_in_memory.clone()
    }

    /// Decodes all of a file's pixels.
    pub fn decode(&self, run: &Run, file: &FileBytes) -> Result<Decoded<Image>> {
        self.read(
            run,
            file,
            |baseline| self.decode_baseline(baseline),
            identity,
        )
    }

    /// Makes a result of a file: from its index if it is a sound baseline JPEG, and otherwise from
    /// all its pixels.
    pub(super) fn read<T>(
        &self,
        run: &Run,
        file: &FileBytes,
        from_baseline: impl Fn(Baseline) -> Result<T>,
        from_pixels: impl Fn(Image) -> T,
    ) -> Result<Decoded<T>> {
        let options = &self.options;
        // This may be called again, with a repair of the file.
        let read_jpeg = |file: &FileBytes| {
            if let Some(baseline) = self.baseline(run, file)? {
                return Ok(JpegReading::Proven(from_baseline(baseline)?));
            }
            let image = jpeg::decode(file, options, &self.pool)?;
            Ok(JpegReading::Plausible(from_pixels(image)))
        };
        guarded(|| match sniff::kind_of(file)? {
            FileKind::Jpeg => {
                jpeg::read_or_repair(file, options, |file| guarded(|| read_jpeg(file)))
            }
            FileKind::Other(format) => {
                let image = formats::decode(file, format, options)?;
                Ok(Decoded {
                    value: from_pixels(image),
                    damage: None,
                })
            }
        })
    }

    /// `None`, here and in the next function, leaves the file to the general decoder.
    fn baseline(&self, run: &Run, file: &[u8]) -> Result<Option<Baseline>> {
        let Some(jpeg) = Jpeg::parse(file) else {
            return Ok(None);
        };
        let stored = Size {
            height: jpeg.height(),
            width: jpeg.width(),
        };
        let in_file = Turned::by(jpeg.exif());
        let format = self
            .options
            .format_for(in_file.under(&self.options).upright(stored))?;
        let Some(jpeg) = self.indexed(run, &jpeg, IndexKey::of(file))? else {
            return Ok(None);
        };
        Ok(Some(Baseline {
            jpeg,
            in_file,
            stored,
            format,
        }))
    }

    /// Finds the file's index, or else checks the file and keeps a new one.
    fn indexed(&self, run: &Run, jpeg: &Jpeg, key: IndexKey) -> Result<Option<IndexedJpeg>> {
        allocation::check_room(jpeg.indexing_bytes())?;
        if let Some(index) = self.indexes.get(run, key, jpeg.index_bytes())
            && let Ok(indexed) = jpeg.with_index(self.simd, index)
        {
            return Ok(Some(indexed));
        }
        let Ok(indexed) = jpeg.index(self.simd) else {
            return Ok(None);
        };
        self.indexes.put(run, key, indexed.index())?;
        Ok(Some(indexed))
    }

    fn decode_baseline(
        &self,
        Baseline {
            jpeg,
            in_file,
            stored,
            ..
        }: Baseline,
    ) -> Result<Image> {
        let options = &self.options;
        let format = options.stored_format(stored)?;
        let mut pixels = allocation::image_buffer(&self.pool, format)?;
        jpeg.read(
            self.simd,
            stored.as_rect(),
            1,
            options.takes_luma(),
            pixels.values_mut(),
        );
        raster::upright(Image::new(format, pixels), in_file.under(options), options)
    }

    /// Does work that a later stage pulls as this stage's: within its limit of calls, and in its
    /// time.
    pub(super) fn on_demand<T>(&self, run: &Run, work: impl FnOnce() -> Result<T>) -> Result<T> {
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
        let indexed = jpeg.index(simd).ok()?;
        Some(Indexed {
            jpeg: Arc::new(indexed),
            in_file: Turned::by(jpeg.exif()),
        })
    };
    guarded(|| Ok(index())).ok()?
}
