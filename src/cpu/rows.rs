//! Rows of floats, aligned and padded for loads and stores of whole vectors.
//!
//! A row holds its channels one after another. The padding after each channel holds anything.

use bytemuck::{Pod, Zeroable};

use super::lanes::WIDEST;
use crate::image::Size;

/// A thread keeps no more than this in one buffer after a large image.
const MOST_KEPT_BYTES: usize = 8 << 20;

#[derive(Clone, Copy, Pod, Zeroable)]
#[repr(C, align(64))]
struct CacheLine([f32; WIDEST]);

/// A buffer for some rows of an image, or all of them.
#[derive(Default)]
pub(super) struct Rows {
    lines: Vec<CacheLine>,
    pub width: usize,
    pub channels: usize,
    /// The number of values from one channel of a row to the next.
    pub stride: usize,
}

/// One row's channels, one after another.
pub(super) struct Row<'a> {
    pub values: &'a mut [f32],
    pub width: usize,
    /// The number of values from one channel to the next.
    pub stride: usize,
}

impl Rows {
    /// Makes room for an image, and leaves the values as they happen to be.
    pub fn reshape(&mut self, size: Size, channels: usize) {
        self.width = size.width;
        self.channels = channels;
        self.stride = size.width.next_multiple_of(WIDEST);
        let lines = size.height * self.pitch() / WIDEST;
        if self.lines.len() < lines {
            self.lines.resize(lines, CacheLine::zeroed());
        }
    }

    /// Makes room for one row.
    pub fn reshape_to_row(&mut self, width: usize, channels: usize) {
        self.reshape(Size { height: 1, width }, channels);
    }

    pub fn values(&self) -> &[f32] {
        bytemuck::cast_slice(&self.lines)
    }

    pub fn values_mut(&mut self) -> &mut [f32] {
        bytemuck::cast_slice_mut(&mut self.lines)
    }

    /// The number of values from one row to the next.
    pub fn pitch(&self) -> usize {
        self.channels * self.stride
    }

    pub fn row(&self, y: usize) -> &[f32] {
        &self.values()[y * self.pitch()..][..self.pitch()]
    }

    /// One channel of a row, with its padding. A grey image has its one plane for every channel.
    pub fn plane(&self, y: usize, channel: usize) -> &[f32] {
        &self.row(y)[channel % self.channels * self.stride..][..self.stride]
    }

    pub fn row_mut(&mut self, y: usize) -> Row<'_> {
        let Self { width, stride, .. } = *self;
        let pitch = self.pitch();
        let values = &mut self.values_mut()[y * pitch..][..pitch];
        Row {
            values,
            width,
            stride,
        }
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

    /// One channel, without its padding.
    #[inline(always)]
    pub fn channel(&self, channel: usize) -> &[f32] {
        &self.values[channel * self.stride..][..self.width]
    }

    /// The red, green and blue planes. In a grey row the last two are empty.
    #[inline(always)]
    pub fn rgb(&mut self) -> [&mut [f32]; 3] {
        let (red, others) = self.values.split_at_mut(self.stride);
        let (green, blue) = others.split_at_mut(others.len() / 2);
        [red, green, blue]
    }

    pub fn is_grey(&self) -> bool {
        self.values.len() == self.stride
    }
}
