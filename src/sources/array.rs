//! Images that lie one after another in an array.

use std::fmt;
use std::ops::Range;
use std::sync::Arc;

use bytemuck::Pod;

use crate::error::{Error, Result};
use crate::image::{Depth, Format, Image};
use crate::pipeline::dataset::{Dataset, InTags, Source};
use crate::pipeline::random::hash_bytes;
use crate::pipeline::runtime::Buffer;
use crate::sample::Sample;

/// Copies the image with this index out of the array.
type CopyImage = Arc<dyn Fn(usize) -> Buffer + Send + Sync>;

/// Images of one size in one array, such as CIFAR or a memory map. The array is not copied.
///
/// ```
/// let digits = feedline::ImageArray::from_u8(vec![0; 5 * 28 * 28], &[5, 28, 28])?;
/// let batch = digits.labelled(vec![3, 1, 4, 1, 5])?.batch(5).collate().epoch(0).next().unwrap()?;
/// assert_eq!((batch.images().shape(), batch.labels()[2]), ([5, 1, 28, 28], 4));
/// # Ok::<(), feedline::Error>(())
/// ```
#[derive(Clone)]
pub struct ImageArray {
    len: usize,
    format: Format,
    copy: CopyImage,
}

impl ImageArray {
    /// Takes 8-bit images. The shape is `[N, H, W]` for grey ones, or `[N, H, W, C]` with 1 or 3
    /// channels.
    pub fn from_u8(
        values: impl AsRef<[u8]> + Send + Sync + 'static,
        shape: &[usize],
    ) -> Result<Self> {
        Self::new(values, shape, Depth::U8)
    }

    /// Takes 16-bit images, in a shape as for [`from_u8`](Self::from_u8).
    pub fn from_u16(
        values: impl AsRef<[u16]> + Send + Sync + 'static,
        shape: &[usize],
    ) -> Result<Self> {
        Self::new(values, shape, Depth::U16)
    }

    fn new<T: Pod>(
        values: impl AsRef<[T]> + Send + Sync + 'static,
        shape: &[usize],
        depth: Depth,
    ) -> Result<Self> {
        let given = values.as_ref().len();
        Self::copied_by(given, shape, depth, move |range| {
            Buffer::copy_of(&values.as_ref()[range])
        })
    }

    /// Takes an array that others may write to meanwhile, so that no slice of it can be held.
    /// `read` gets an offset in bytes, and fills its buffer with the array's bytes from there on.
    pub(crate) fn from_reader(
        bytes: usize,
        shape: &[usize],
        depth: Depth,
        read: impl Fn(usize, &mut [u8]) + Send + Sync + 'static,
    ) -> Result<Self> {
        Self::copied_by(bytes / depth.bytes(), shape, depth, move |range| {
            let mut image = Buffer::zeroed(range.len() * depth.bytes());
            read(range.start * depth.bytes(), image.values_mut());
            image
        })
    }

    /// Checks the shape against the number of values that are `given`. `copy` gets a range of them.
    fn copied_by(
        given: usize,
        shape: &[usize],
        depth: Depth,
        copy: impl Fn(Range<usize>) -> Buffer + Send + Sync + 'static,
    ) -> Result<Self> {
        let [len, height, width, channels] = match *shape {
            [len, height, width] => [len, height, width, 1],
            [len, height, width, channels @ (1 | 3)] => [len, height, width, channels],
            _ => {
                return Err(Error::invalid(format!(
                    "the shape must be [N, H, W], or [N, H, W, C] with 1 or 3 channels last, \
                     not {shape:?}"
                )));
            }
        };
        let format = Image::checked_format([height, width].into(), channels, depth)?;
        let per_image = format.values();
        if len.checked_mul(per_image) != Some(given) {
            return Err(Error::invalid(format!(
                "{given} values do not make the shape {shape:?}"
            )));
        }
        let copy = Arc::new(move |index: usize| copy(index * per_image..(index + 1) * per_image));
        Ok(Self { len, format, copy })
    }

    /// Returns the images as decoded samples with these classes, named by their index.
    pub fn labelled(&self, labels: Vec<usize>) -> Result<Dataset<Sample>> {
        if labels.len() != self.len {
            let reason = format!("there are {} labels for {} images", labels.len(), self.len);
            return Err(Error::invalid(reason));
        }
        let source = ArraySource {
            array: self.clone(),
            labels: Some(labels),
        };
        Ok(source
            .into_dataset()
            .listed_as(InTags {
                names: false,
                labels: true,
            })
            .weighed_by(Sample::heap_bytes))
    }

    /// Returns the images as decoded samples, named by their index.
    pub fn unlabelled(&self) -> Dataset<Sample<()>> {
        let source = ArraySource {
            array: self.clone(),
            labels: None,
        };
        source
            .into_dataset()
            .relabelled("unlabelled", [], |_| Ok(()))
    }
}

struct ArraySource {
    array: ImageArray,
    labels: Option<Vec<usize>>,
}

impl ArraySource {
    fn into_dataset(self) -> Dataset<Sample> {
        Dataset::from_source(self).configured(|outline| outline.facts.values.are_decoded = true)
    }
}

impl Source for ArraySource {
    type Item = Sample;

    fn len(&self) -> usize {
        self.array.len
    }

    fn get(&self, index: usize) -> Result<Sample> {
        let image = Image::new(self.array.format, (self.array.copy)(index));
        Ok(Sample::new(
            index.to_string(),
            image,
            self.class(index).unwrap_or_default(),
        ))
    }

    fn class(&self, index: usize) -> Option<usize> {
        self.labels.as_ref().map(|labels| labels[index])
    }

    /// An array has no time of change, so a disk cache must go by the pixels.
    fn version(&self, index: usize) -> u64 {
        hash_bytes((self.array.copy)(index).values::<u8>())
    }
}

impl fmt::Debug for ImageArray {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "ImageArray({} images {})", self.len, self.format.size)
    }
}
