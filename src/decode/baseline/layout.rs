//! Which blocks make up the image, and which of them a region needs.

use std::ops::Range;

use super::Region;

/// The image as a grid of minimum coded units (MCUs).
#[derive(Clone, Copy)]
pub(crate) struct Layout {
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
    /// In the image as it is after shrinking by `factor`.
    pub region: Region,
    /// 1, 2, 4 or 8.
    pub factor: usize,
    /// Whether the output is luma alone.
    pub grey: bool,
    pub rows: Range<usize>,
    pub columns: Range<usize>,
    pub components: usize,
}

impl Layout {
    pub fn rows(self) -> usize {
        self.height.div_ceil(8 * self.down)
    }

    pub fn columns(self) -> usize {
        self.width.div_ceil(8 * self.across)
    }

    pub fn mcus(self) -> usize {
        self.rows() * self.columns()
    }

    pub fn mcu_blocks(self) -> usize {
        self.across * self.down + self.components - 1
    }

    /// The component of each block in an MCU.
    pub fn components_of_blocks(self) -> impl Iterator<Item = usize> + Clone {
        std::iter::repeat_n(0, self.across * self.down).chain(1..self.components)
    }

    /// How many of a component's blocks lie across and down an MCU.
    pub fn sampling(self, component: usize) -> (usize, usize) {
        if component == 0 { (self.across, self.down) } else { (1, 1) }
    }

    pub fn whole(self) -> Region {
        Region { top: 0, left: 0, height: self.height, width: self.width }
    }

    /// # Panics
    ///
    /// If the region reaches outside the image.
    pub fn window(self, region: Region, grey: bool) -> Window {
        assert!(
            region.top + region.height <= self.height && region.left + region.width <= self.width,
            "the region is outside the image"
        );
        let components = if grey { 1 } else { self.components };
        let span = |start: usize, length: usize, limit: usize, blocks: usize| {
            // Upsampling blends in the chroma of the next pixel.
            let margin = usize::from(components > 1 && blocks > 1);
            start.saturating_sub(margin) / (8 * blocks)
                ..(start + length + margin).min(limit).div_ceil(8 * blocks)
        };
        Window {
            region,
            factor: 1,
            grey,
            rows: span(region.top, region.height, self.height, self.down),
            columns: span(region.left, region.width, self.width, self.across),
            components,
        }
    }

    /// As [`window`](Self::window), for a region of the image shrunk by 2, 4 or 8, with its sides rounded up.
    pub fn shrunk_window(self, region: Region, factor: usize, grey: bool) -> Window {
        let Region { top, left, height, width } = region;
        assert!(
            top + height <= self.height.div_ceil(factor) && left + width <= self.width.div_ceil(factor),
            "the region is outside the image"
        );
        // Chroma is never upsampled here, so there is no margin.
        let span = |start: usize, length: usize, blocks: usize| {
            factor * start / (8 * blocks)..(factor * (start + length)).div_ceil(8 * blocks)
        };
        Window {
            region,
            factor,
            grey,
            rows: span(top, height, self.down),
            columns: span(left, width, self.across),
            components: if grey { 1 } else { self.components },
        }
    }
}
