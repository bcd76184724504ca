//! Turns the bytes of an image file into pixels. The format is taken from the content.

pub(crate) mod baseline;
mod indexes;
mod jpeg;
mod options;
mod orientation;
mod others;
mod sniff;

use image::DynamicImage;
use image::metadata::Orientation;
use xxhash_rust::xxh3::xxh3_64;

#[cfg(fuzzing)]
pub use self::baseline::exercise_jpeg;
use self::baseline::{Doubtful, IndexedJpeg, Instructions, Jpeg, Region};
use self::indexes::Indexes;
pub use self::options::Decode;
use self::orientation::Turned;
use self::sniff::Kind;
use crate::error::{ErrorKind, Result, catch_panic};
use crate::image::{Depth, Format, Image, Rect, Reduction, Size};
use crate::runtime::{Pool, Simd};

/// How little of an image will do.
#[derive(Clone, Copy)]
pub(crate) enum Needed {
    All,
    Region(Rect),
    /// All of it, shrunk by at most this factor.
    Shrunk(usize),
}

/// What a decoder gave, which is more than was needed where less would save nothing.
pub(crate) struct Decoded {
    pub image: Image,
    pub part: Part,
}

pub(crate) enum Part {
    All,
    /// The needed region of an image of this size.
    Region(Size),
    /// An image of this size, shrunk.
    Shrunk(Size, Reduction),
}

/// One `decode` stage, and what it keeps from epoch to epoch.
pub(crate) struct Decoder {
    pub options: Decode,
    instructions: Instructions,
    pool: Pool,
    indexes: Indexes,
}

/// The bytes of an image file, and where its index may be kept.
#[derive(Clone, Copy)]
pub(crate) struct File<'a> {
    pub bytes: &'a [u8],
    pub id: u64,
    /// The most bytes that all indexes may take.
    pub index_limit: usize,
}

impl Decoder {
    pub fn new(options: Decode, simd: Simd) -> Self {
        Self { options, instructions: simd.into(), pool: Pool::default(), indexes: Indexes::default() }
    }

    pub fn index_bytes(&self) -> usize {
        self.indexes.bytes()
    }

    /// `needed` says how little of an image of the given format will do.
    pub fn decode(&self, file: File, needed: impl Fn(Format) -> Needed) -> Result<Decoded> {
        // A decoder's panic is the file's fault, and must not end the run.
        catch_panic(ErrorKind::Data, || match sniff::kind_of(file.bytes)? {
            Kind::Jpeg => match self.decode_baseline(file, &needed)? {
                Some(decoded) => Ok(decoded),
                None => jpeg::decode(file.bytes, &self.options, &self.pool, needed),
            },
            Kind::Other(format) => {
                Ok(Decoded { image: others::decode(file.bytes, format, &self.options)?, part: Part::All })
            }
        })
    }

    /// The format of a file that an earlier pass has indexed, and that therefore cannot fail to decode.
    pub fn format_if_indexed(&self, file: File) -> Option<Format> {
        self.indexes.get(file.id, xxh3_64(file.bytes))?;
        let jpeg = Jpeg::parse(file.bytes)?;
        let size = Turned::by(jpeg.exif(), &self.options)
            .upright(Size { height: jpeg.height(), width: jpeg.width() });
        self.options.format_for(size).ok()
    }

    /// `None` leaves the file to the general decoder.
    fn decode_baseline(&self, file: File, needed: impl Fn(Format) -> Needed) -> Result<Option<Decoded>> {
        let (options, Some(jpeg)) = (&self.options, Jpeg::parse(file.bytes)) else { return Ok(None) };
        let (stored, orientation) =
            (Size { height: jpeg.height(), width: jpeg.width() }, Turned::by(jpeg.exif(), options));
        let size = orientation.upright(stored);
        let (rect, part) = match needed(options.format_for(size)?) {
            Needed::Shrunk(_) => return Ok(None),
            Needed::Region(rect) if rect.size() != size => {
                (orientation.stored(rect, size), Part::Region(size))
            }
            _ => (stored.as_rect(), Part::All),
        };
        let format = Image::checked_format(rect.size(), options.channels(), Depth::U8)?;
        let (mut pixels, Rect { top, left, height, width }) = (self.pool.take(format.bytes()), rect);
        let (region, hash) = (Region { top, left, height, width }, xxh3_64(file.bytes));
        let mut read = |jpeg: IndexedJpeg| {
            jpeg.read(self.instructions, region, options.grey, pixels.values_mut());
            jpeg.index().clone()
        };
        let index = match (self.indexes.get(file.id, hash), &part) {
            (Some(index), _) => jpeg.with_index(self.instructions, index).map(&mut read),
            (None, Part::All) => jpeg.index_and_read(self.instructions, options.grey, pixels.values_mut()),
            (None, _) => jpeg.index(self.instructions).map(&mut read),
        };
        match index {
            Ok(index) => self.indexes.put(file.id, hash, index, file.index_limit),
            Err(Doubtful) => return Ok(None),
        }
        Ok(Some(Decoded { image: orientation.apply(Image::new(format, pixels), options)?, part }))
    }
}

/// Gives an image the channels and depth that the options ask for.
pub(crate) fn conform(image: Image, options: &Decode) -> Result<Image> {
    if (image.channels(), image.format().depth) == (options.channels(), options.depth()) {
        return Ok(image);
    }
    finish(DynamicImage::from(&image), Orientation::NoTransforms, options)
}

fn finish(mut image: DynamicImage, orientation: Orientation, options: &Decode) -> Result<Image> {
    image.apply_orientation(orientation);
    Image::converted(image, options.grey, options.deep)
}
