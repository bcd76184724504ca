use std::path::PathBuf;

use crate::error::{Error, Result};
use crate::image::{Depth, Format, Image, PIXEL_LIMIT, Size};
use crate::runtime::{Amount, Auto};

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
    pub(crate) deep: bool,
    pub(crate) upright: bool,
    pub(crate) reduced: bool,
    pub(crate) calls: Amount,
    pub(crate) pixel_limit: usize,
    pub(crate) index_folder: Option<PathBuf>,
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

impl Decode {
    /// The default options.
    pub fn new() -> Self {
        Self {
            grey: false,
            deep: false,
            upright: true,
            reduced: false,
            calls: Auto.into(),
            pixel_limit: PIXEL_LIMIT,
            index_folder: None,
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
        Self { upright: false, ..self }
    }

    /// Decodes a JPEG at a half, a quarter or an eighth of its size when the recipe begins by
    /// shrinking it at least that much. That is faster for large photos, and changes pixels a
    /// little. A cache, a map or a filter between `decode` and the recipe turns it off, with a
    /// [warning](crate::Dataset::warnings).
    pub fn reduced_scale(self) -> Self {
        Self { reduced: true, ..self }
    }

    /// Sets how many images are read and decoded at once. The default is [`Auto`].
    pub fn parallel(self, calls: impl Into<Amount>) -> Self {
        Self { calls: calls.into(), ..self }
    }

    /// Makes a file of more than `pixels` a bad sample that is not decoded. The default is 2²⁸, or
    /// 268 megapixels; no image can have more than 2³⁰.
    pub fn pixel_limit(self, pixels: usize) -> Self {
        Self { pixel_limit: pixels, ..self }
    }

    /// Keeps the indexes of JPEGs in files in this folder, which is made if need be, and not in the
    /// memory budget. Ranks and later runs share them, so that their first epochs are as fast as
    /// any. They take about 3% of the JPEGs' size.
    ///
    /// Indexes are found by the files' content, so any data sets may share a folder, and a changed
    /// file is indexed anew. A crash, a damaged entry or a full disk costs only indexing again.
    ///
    /// ```
    /// use feedline::{Decode, ImageFolder};
    ///
    /// # let folder = tempfile::tempdir()?;
    /// let photos = ImageFolder::open("assets/pets")?.dataset().decode_with(Decode::new().index_folder(folder.path()));
    /// assert_eq!(photos.epoch(0).flatten().count(), 3);
    /// # Ok::<(), feedline::Error>(())
    /// ```
    pub fn index_folder(self, path: impl Into<PathBuf>) -> Self {
        Self { index_folder: Some(path.into()), ..self }
    }

    /// Chooses where JPEGs are decoded when [`augment_on`](crate::Dataset::augment_on) runs on a GPU.
    /// The profiler's advice says what [`Placement::Auto`], the default, chose and why.
    ///
    /// Shaders decode baseline JPEGs that have an index. The cores decode a file when they first see it,
    /// every other format, and all files with [`sixteen_bits`](Self::sixteen_bits),
    /// [`reduced_scale`](Self::reduced_scale), or a cache or a function of your own before the recipe.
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

    pub(crate) fn suits_shaders(&self) -> bool {
        !self.deep && !self.reduced
    }

    /// The format that a file of this size decodes to, if it is within the limit.
    pub(crate) fn format_for(&self, size: Size) -> Result<Format> {
        let most = self.pixel_limit;
        if size.area() > most {
            return Err(Error::data(format!(
                "it is {size}, and the limit is {most} pixels: see pixel_limit"
            )));
        }
        Image::checked_format(size, self.channels(), self.depth())
    }

    /// The format of a JPEG's region as it is stored, before it is turned upright or deepened.
    pub(super) fn stored_format(&self, size: Size) -> Result<Format> {
        Image::checked_format(size, self.channels(), Depth::U8)
    }

    pub(crate) fn is_met_by(&self, image: &Image) -> bool {
        (image.channels(), image.format().depth) == (self.channels(), self.depth())
    }

    fn channels(&self) -> usize {
        if self.grey { 1 } else { 3 }
    }

    fn depth(&self) -> Depth {
        if self.deep { Depth::U16 } else { Depth::U8 }
    }
}

impl Default for Decode {
    fn default() -> Self {
        Self::new()
    }
}
