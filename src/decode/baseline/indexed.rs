//! A JPEG that is known to decode, and can be read by region.

use super::entropy::bands::Bands;
use super::stream::Stream;
use super::{Coding, Index, passes};
use crate::image::Rect;
use crate::simd::Simd;

/// All that decoding needs, on either device. It borrows nothing from the file.
pub(crate) struct IndexedJpeg {
    coding: Coding,
    stream: Stream,
    index: Index,
}

impl IndexedJpeg {
    pub(super) fn new(coding: Coding, stream: Stream, index: Index) -> Self {
        Self {
            coding,
            stream,
            index,
        }
    }

    pub fn index(&self) -> &Index {
        &self.index
    }

    /// Fills `output` with a region of the image shrunk by `factor`, which is 1, 2, 4 or 8. The
    /// pixels are interleaved RGB, or luma alone if `grey`.
    ///
    /// # Panics
    ///
    /// If the region reaches outside the shrunk image, or `output` is not exactly its size.
    pub fn read(&self, simd: Simd, region: Rect, factor: usize, grey: bool, output: &mut [u8]) {
        let window = self.coding.layout.window(region, factor, grey);
        let bands = Bands {
            coding: &self.coding,
            stream: &self.stream,
            index: &self.index,
            window: &window,
        };
        passes::read(simd, &bands, output);
    }

    #[cfg(test)]
    pub fn width(&self) -> usize {
        self.coding.layout.width
    }

    #[cfg(test)]
    pub fn height(&self) -> usize {
        self.coding.layout.height
    }

    /// The memory that it holds, with its index.
    pub fn heap_bytes(&self) -> usize {
        size_of_val(&*self.coding.components) + self.stream.heap_bytes() + self.index.heap_bytes()
    }

    pub fn coding(&self) -> &Coding {
        &self.coding
    }

    /// The scan without its stuffed bytes and restart markers, and then at least eight zeros.
    /// Each restart interval starts on a whole byte.
    pub fn scan(&self) -> &[u8] {
        self.stream.bytes()
    }
}
