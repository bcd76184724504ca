//! Which blocks make up the image, and which of them a region needs.

use std::ops::Range;

use crate::image::Rect;

/// The image as a grid of minimum coded units (MCUs).
#[derive(Clone, Copy)]
pub(crate) struct McuLayout {
    pub width: usize,
    pub height: usize,
    pub components: usize,
    /// Luma blocks across an MCU: 1 or 2. Each chroma component has one block in it.
    pub across: usize,
    /// Luma blocks down an MCU: 1 or 2.
    pub down: usize,
}

/// A region, with the MCUs and components that its pixels depend on.
pub(crate) struct Window {
    /// It is in the image as that is after shrinking by `factor`.
    pub region: Rect,
    /// How many times the image is shrunk: 1, 2, 4 or 8.
    pub factor: usize,
    /// Whether the output is luma alone.
    pub grey: bool,
    /// The rows of MCUs to decode.
    pub rows: Range<usize>,
    /// The columns of MCUs to decode.
    pub columns: Range<usize>,
    /// How many components, from the first, are needed.
    pub components: usize,
}

impl McuLayout {
    /// How many rows of MCUs there are.
    pub fn rows(self) -> usize {
        self.height.div_ceil(8 * self.down)
    }

    /// How many columns of MCUs there are.
    pub fn columns(self) -> usize {
        self.width.div_ceil(8 * self.across)
    }

    pub fn mcus(self) -> usize {
        self.rows() * self.columns()
    }

    /// How many blocks an MCU has, of all components.
    pub fn mcu_blocks(self) -> usize {
        self.across * self.down + self.components - 1
    }

    /// The component of each block in an MCU.
    pub fn components_of_blocks(self) -> impl Iterator<Item = usize> + Clone {
        std::iter::repeat_n(0, self.across * self.down).chain(1..self.components)
    }

    /// How many of a component's blocks lie across and down an MCU.
    pub fn sampling(self, component: usize) -> (usize, usize) {
        if component == 0 {
            (self.across, self.down)
        } else {
            (1, 1)
        }
    }

    #[cfg(any(test, fuzzing))]
    pub fn whole(self) -> Rect {
        Rect {
            top: 0,
            left: 0,
            height: self.height,
            width: self.width,
        }
    }

    /// Finds the MCUs that a region depends on. The region is of the image shrunk by `factor`,
    /// which is 1, 2, 4 or 8, with its sides rounded up.
    ///
    /// # Panics
    ///
    /// If the region reaches outside that image.
    #[inline]
    pub fn window(self, region: Rect, factor: usize, grey: bool) -> Window {
        let components = if grey { 1 } else { self.components };
        let mcus_along = |start: usize, length: usize, side: usize, luma_blocks: usize| {
            assert!(
                factor * (start + length) < side + factor,
                "the region is outside the image"
            );
            // Upsampling blends in the chroma of the next pixel. A shrunk image is never upsampled.
            let is_upsampled = factor == 1 && components > 1 && luma_blocks > 1;
            let margin = usize::from(is_upsampled);
            let first_pixel = (factor * start).saturating_sub(margin);
            let end_pixel = (factor * (start + length) + margin).min(side);
            let mcu_pixels = 8 * luma_blocks;
            first_pixel / mcu_pixels..end_pixel.div_ceil(mcu_pixels)
        };
        Window {
            region,
            factor,
            grey,
            rows: mcus_along(region.top, region.height, self.height, self.down),
            columns: mcus_along(region.left, region.width, self.width, self.across),
            components,
        }
    }
}
