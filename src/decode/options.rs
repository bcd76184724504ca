//! The options of `decode`, as users give them. `demands.rs` has what they ask of a file.

use std::ops::RangeInclusive;
use std::path::PathBuf;

use crate::disk;
use crate::error::Result;
use crate::image::PIXEL_LIMIT;
use crate::pipeline::runtime::{Amount, Auto};

/// Options for [`decode_with`](crate::Dataset::decode_with). The default is upright 8-bit RGB at
/// full scale.
///
/// ```
/// let x_rays = feedline::Decode::new().grayscale().sixteen_bits();
/// # let _ = x_rays;
/// ```
#[derive(Clone, Debug, PartialEq, Eq)]
#[must_use]
pub struct Decode {
    pub(crate) grey: bool,
    /// Whether a value has 16 bits.
    pub(crate) deep: bool,
    /// Whether the file's orientation is applied.
    pub(crate) upright: bool,
    pub(crate) reduced: bool,
    pub(crate) lenient: bool,
    pub(crate) background: Option<[u8; 3]>,
    pub(crate) bands: Option<Vec<usize>>,
    /// Black and white, as the bits of two `f32`s. Floats would not let this type be `Eq`.
    pub(super) value_range: Option<[u32; 2]>,
    /// How many images are decoded at once.
    pub(crate) calls: Amount,
    pub(crate) pixel_limit: usize,
    pub(super) index_storage: IndexStorage,
    pub(crate) placement: Placement,
}

/// Where JPEGs are decoded, for [`Decode::place`]. The pixels are the same.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
#[non_exhaustive]
pub enum Placement {
    /// On the cores while they keep up or the GPU is slower, and otherwise on the GPU.
    #[default]
    Auto,
    /// On the cores.
    Cpu,
    /// On the GPU, where that can be.
    Gpu,
}

/// Where the user wants the indexes of JPEGs.
#[derive(Clone, Debug, PartialEq, Eq)]
pub(super) enum IndexStorage {
    CacheFolder,
    /// The cache folder, for the files that come a second time. A generator's may never.
    CacheFolderIfRepeated,
    Folder(PathBuf),
    Memory,
}

impl Decode {
    /// The default options.
    pub fn new() -> Self {
        Self {
            grey: false,
            deep: false,
            upright: true,
            reduced: false,
            lenient: false,
            background: None,
            bands: None,
            value_range: None,
            calls: Auto.into(),
            pixel_limit: PIXEL_LIMIT,
            index_storage: IndexStorage::CacheFolder,
            placement: Placement::Auto,
        }
    }

    /// Gives one channel. Colour is converted with Rec. 601's weights.
    pub fn grayscale(self) -> Self {
        Self { grey: true, ..self }
    }

    /// Gives 16 bits a value, so that deep files lose nothing. 8-bit files are scaled up.
    pub fn sixteen_bits(self) -> Self {
        Self { deep: true, ..self }
    }

    /// Leaves the pixels as they are stored, as Pillow and TensorFlow do.
    pub fn ignore_orientation(self) -> Self {
        Self {
            upright: false,
            ..self
        }
    }

    /// Decodes a baseline JPEG at a half, a quarter or an eighth of its size when the recipe begins
    /// by shrinking it at least that much. That is faster for large photos, and changes pixels a
    /// little. A cache, a map or a filter between `decode` and the recipe turns it off, with a
    /// [warning](crate::Dataset::warnings).
    pub fn reduced_scale(self) -> Self {
        Self {
            reduced: true,
            ..self
        }
    }

    /// Loads a damaged JPEG as libjpeg does, and not as a bad sample: what is missing is grey or
    /// blurred, and corrupt data is decoded as it stands. The first gets a
    /// [warning](crate::Dataset::warnings), and
    /// [`damaged_samples`](crate::Dataset::damaged_samples) lists them. Sound files decode as
    /// before.
    ///
    /// ```
    /// use feedline::{Dataset, Decode, Sample};
    ///
    /// let photo = std::fs::read("assets/pets/Cat/chelsea.jpg")?;
    /// let half = photo[..photo.len() / 2].to_vec();
    /// let files = Dataset::from_vec(vec![Sample::encoded("half.jpg", half, 0)]);
    /// assert!(files.decode().get(0).is_err());
    /// assert!(files.decode_with(Decode::new().lenient()).get(0).is_ok());
    /// # Ok::<(), feedline::Error>(())
    /// ```
    pub fn lenient(self) -> Self {
        Self {
            lenient: true,
            ..self
        }
    }

    /// Lays an image that has transparency over this red, green and blue. By default alpha is
    /// dropped, and an image that is drawn in alpha alone is a bad sample, unless its file names a
    /// background.
    ///
    /// ```
    /// let drawings = feedline::Decode::new().background([255, 255, 255]);
    /// # let _ = drawings;
    /// ```
    pub fn background(self, colour: [u8; 3]) -> Self {
        Self {
            background: Some(colour),
            ..self
        }
    }

    /// Takes three of a file's bands as red, green and blue, or one as grey. They count from 0, and
    /// alpha is one of them. A JPEG has RGB's three. A file that lacks one is a bad sample.
    ///
    /// ```
    /// let sentinel_2 = feedline::Decode::new().bands(&[3, 2, 1]);
    /// # let _ = sentinel_2;
    /// ```
    pub fn bands(self, bands: &[usize]) -> Self {
        Self {
            bands: Some(bands.to_vec()),
            ..self
        }
    }

    /// Says which values are black and white in every image that is signed or has more than 8 bits.
    /// Values past them are clipped, and NaN is black.
    ///
    /// By default floats run from 0 to 1, and signed and 32-bit integers from 0 to 255. Other
    /// integers fill the range of their bits, or of as many as the file says it uses. A file with a
    /// value outside that is a bad sample, though RGB floats may overshoot by a quarter. So is one
    /// that uses only 12 of its 16 bits and does not say so.
    ///
    /// ```
    /// let reflectances = feedline::Decode::new().value_range(0.0..=3000.0);
    /// # let _ = reflectances;
    /// ```
    pub fn value_range(self, range: RangeInclusive<f32>) -> Self {
        Self {
            value_range: Some([range.start().to_bits(), range.end().to_bits()]),
            ..self
        }
    }

    /// Sets how many images are read and decoded at once. The default is [`Auto`].
    pub fn parallel(self, calls: impl Into<Amount>) -> Self {
        Self {
            calls: calls.into(),
            ..self
        }
    }

    /// Makes a file of more than `pixels` a bad sample that is not decoded. The default is 2²⁸, or
    /// 268 megapixels; no image can have more than 2³⁰.
    pub fn pixel_limit(self, pixels: usize) -> Self {
        Self {
            pixel_limit: pixels,
            ..self
        }
    }

    /// Keeps the indexes of JPEGs in files in this folder, which is made if need be, and not in the
    /// user's cache folder. It has no bound, and nothing in it is ever deleted. Indexes take about
    /// 3% of the JPEGs' size.
    ///
    /// Indexes are found by the files' content, so any data sets may share a folder, and a changed
    /// file is indexed anew. A crash, a damaged entry or a full disk costs only indexing again.
    ///
    /// ```
    /// use feedline::{Decode, ImageFolder};
    ///
    /// # let folder = tempfile::tempdir()?;
    /// let options = Decode::new().index_folder(folder.path());
    /// let photos = ImageFolder::open("assets/pets")?.dataset().decode_with(options);
    /// assert_eq!(photos.epoch(0).flatten().count(), 3);
    /// # Ok::<(), feedline::Error>(())
    /// ```
    pub fn index_folder(self, path: impl Into<PathBuf>) -> Self {
        Self {
            index_storage: IndexStorage::Folder(path.into()),
            ..self
        }
    }

    /// Keeps the indexes of JPEGs in at most half of the memory budget, and neither reads nor
    /// writes a folder. An index holds a coarse trace of its picture, so this suits images that
    /// must leave none.
    ///
    /// ```
    /// let patients = feedline::Decode::new().indexes_in_memory();
    /// # let _ = patients;
    /// ```
    pub fn indexes_in_memory(self) -> Self {
        Self {
            index_storage: IndexStorage::Memory,
            ..self
        }
    }

    pub(super) fn check_index_folder(&self) -> Result<()> {
        match &self.index_storage {
            IndexStorage::Folder(path) => disk::output_path(path).map(drop),
            _ => Ok(()),
        }
    }

    /// Suits the options to files that may never come again, such as a server's requests.
    pub(crate) fn for_a_generator(self) -> Self {
        if self.index_storage != IndexStorage::CacheFolder {
            return self;
        }
        Self {
            index_storage: IndexStorage::CacheFolderIfRepeated,
            ..self
        }
    }

    /// Chooses where JPEGs are decoded when [`augment_on`](crate::Dataset::augment_on) runs on a
    /// GPU. The profiler's advice says what [`Placement::Auto`], the default, chose and why.
    ///
    /// Shaders decode baseline JPEGs, which the cores check and index when they first see them. The
    /// cores decode every other format, and all files with [`sixteen_bits`](Self::sixteen_bits),
    /// [`reduced_scale`](Self::reduced_scale), [`bands`](Self::bands), or a cache or a function of
    /// your own before the recipe.
    ///
    /// ```
    /// use feedline::{Decode, Placement};
    ///
    /// let leaving_the_gpu_to_the_trainer = Decode::new().place(Placement::Cpu);
    /// # let _ = leaving_the_gpu_to_the_trainer;
    /// ```
    pub fn place(self, placement: Placement) -> Self {
        Self { placement, ..self }
    }
}

impl Default for Decode {
    fn default() -> Self {
        Self::new()
    }
}
