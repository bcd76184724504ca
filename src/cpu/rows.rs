//! Float rows, aligned and padded for whole-vector loads and stores. The padding holds anything.

use bytemuck::{Pod, Zeroable};

use super::lanes::{Floats, Lanes, WIDEST};
use crate::image::Size;

/// A thread keeps no more than this in one buffer after a large image.
const MOST_KEPT_BYTES: usize = 8 << 20;

#[derive(Clone, Copy, Pod, Zeroable)]
#[repr(C, align(64))]
struct CacheLine([f32; WIDEST]);

#[derive(Default)]
pub(super) struct Rows {
    lines: Vec<CacheLine>,
    pub width: usize,
    pub channels: usize,
    /// The values from one channel of a row to the next.
    pub stride: usize,
}

/// One row's channels, one after another.
pub(super) struct Row<'a> {
    pub values: &'a mut [f32],
    pub width: usize,
    pub stride: usize,
}

impl Rows {
    /// Makes room for an image, leaving the values as they happen to be.
    pub fn reshape(&mut self, size: Size, channels: usize) {
        (self.width, self.channels, self.stride) =
            (size.width, channels, size.width.next_multiple_of(WIDEST));
        let lines = size.height * channels * self.stride / WIDEST;
        if self.lines.len() < lines {
            self.lines.resize(lines, CacheLine::zeroed());
        }
    }

    pub fn values(&self) -> &[f32] {
        bytemuck::cast_slice(&self.lines)
    }

    pub fn values_mut(&mut self) -> &mut [f32] {
        bytemuck::cast_slice_mut(&mut self.lines)
    }

    /// The values from one row to the next.
    pub fn pitch(&self) -> usize {
        self.channels * self.stride
    }

    pub fn row(&self, y: usize) -> &[f32] {
        &self.values()[y * self.pitch()..][..self.pitch()]
    }

    pub fn row_mut(&mut self, y: usize) -> Row<'_> {
        let (width, stride, pitch) = (self.width, self.stride, self.pitch());
        Row { values: &mut self.values_mut()[y * pitch..][..pitch], width, stride }
    }

    pub fn release_if_large(&mut self) {
        if size_of_val(&self.lines[..]) > MOST_KEPT_BYTES {
            *self = Self::default();
        }
    }
}

impl Row<'_> {
    /// Each channel, with its padding.
    pub fn planes(&mut self) -> std::slice::ChunksMut<'_, f32> {
        self.values.chunks_mut(self.stride)
    }

    /// The red, green and blue channels. In a grey row the last two are empty.
    pub fn rgb(&mut self) -> [&mut [f32]; 3] {
        let (red, others) = self.values.split_at_mut(self.stride);
        let (green, blue) = others.split_at_mut(others.len() / 2);
        [red, green, blue]
    }

    pub fn is_grey(&self) -> bool {
        self.values.len() == self.stride
    }

    /// Fills a row that is not grey with the pixels that `next` gives.
    #[inline(always)]
    pub fn fill_rgb<L: Lanes>(&mut self, _: L, mut next: impl FnMut() -> [L::Floats; 3]) {
        let [red, green, blue] = self.rgb().map(|plane| plane.chunks_exact_mut(L::COUNT));
        for ((red, green), blue) in red.zip(green).zip(blue) {
            let [r, g, b] = next();
            r.store(red);
            g.store(green);
            b.store(blue);
        }
    }
}
