//! Turns rows of MCUs, in order, into the region's pixels.

use super::colour::{Chroma, ChromaRows, LONGEST_RUN, convert, run};
use super::shrink::average;
use super::transform::{Strip, transform};
use crate::decode::baseline::Coding;
use crate::decode::baseline::coefficients::Block;
use crate::decode::baseline::headers::layout::{McuLayout, Window};
use crate::image::Rect;
use crate::simd::Simd;
use crate::simd::dispatch::with_widest;
use crate::simd::integers::Isa;

/// Room before each row, for the sample that stands in for the one left of the image.
const MARGIN: usize = 32;

/// A component's samples in the last two rows of MCUs, since upsampling looks across their border.
#[derive(Default)]
struct Plane {
    samples: Vec<u8>,
    /// Where the first row starts: on a cache line, and after its margin.
    origin: usize,
    stride: usize,
    /// A power of two.
    rows: usize,
}

impl Plane {
    fn reshape(&mut self, width: usize, rows: usize) {
        self.stride = width.next_multiple_of(32) + MARGIN;
        self.rows = rows;
        let length = self.stride * rows + 64 + 2 * LONGEST_RUN;
        self.samples.resize(length.max(self.samples.len()), 0);
        self.origin = 64 - self.samples.as_ptr().addr() % 64;
    }

    /// Where a row of the image's component starts.
    #[inline(always)]
    fn start(&self, y: usize) -> usize {
        self.origin + (y & (self.rows - 1)) * self.stride
    }

    /// At the image's sides, a chroma sample is its own neighbour.
    fn repeat_edges(&mut self, top: usize, width: usize) {
        for y in top..top + 8 {
            let start = self.start(y);
            let row = &mut self.samples[start - 1..=start + width];
            row[0] = row[1];
            row[width + 1] = row[width];
        }
    }
}

/// The memory that painting reuses.
#[derive(Default)]
pub(crate) struct PaintBuffers {
    planes: [Plane; 3],
    /// For a row of pixels that cannot be converted in place.
    spare_row: Vec<u8>,
    /// For shrinking: a row's sums, and then each component's means, from the second byte on.
    sums: Vec<u16>,
    means: [Vec<u8>; 3],
}

impl PaintBuffers {
    pub fn heap_bytes(&self) -> usize {
        self.planes
            .iter()
            .map(|plane| plane.samples.capacity())
            .sum::<usize>()
            + self.spare_row.capacity()
    }
}

pub(crate) struct Painter<'a> {
    simd: Simd,
    layout: McuLayout,
    window: &'a Window,
    quantization: [Block; 3],
    buffers: &'a mut PaintBuffers,
    output: &'a mut [u8],
    /// The next row to write, of the image as it is after any shrinking.
    y: usize,
}

impl<'a> Painter<'a> {
    pub fn new(
        simd: Simd,
        coding: &Coding,
        window: &'a Window,
        buffers: &'a mut PaintBuffers,
        output: &'a mut [u8],
    ) -> Self {
        let pixels = window.region.height * window.region.width;
        let channels = if window.grey { 1 } else { 3 };
        assert_eq!(
            output.len(),
            pixels * channels,
            "the output does not fit the region"
        );
        let mut quantization: [Block; 3] = bytemuck::Zeroable::zeroed();
        for (component, steps) in quantization.iter_mut().enumerate().take(window.components) {
            let (across, down) = coding.layout.sampling(component);
            buffers.planes[component].reshape(8 * across * window.columns.len(), 16 * down);
            *steps = Block::from_zigzag(&coding.components[component].quantization);
        }
        buffers
            .spare_row
            .resize(3 * (window.region.width + LONGEST_RUN), 0);
        Self {
            simd,
            layout: coding.layout,
            window,
            quantization,
            buffers,
            output,
            y: window.region.top,
        }
    }

    /// Transforms a row of the window, given from its first block on, and writes the pixels that it
    /// completes.
    pub fn paint(&mut self, row: usize, blocks: &[Block]) {
        with_widest!(inverse_dct, self.simd, isa => self.transform_row(isa, row, blocks));
        if self.window.factor == 1 {
            with_widest!(to_rgb, self.simd, isa => self.write_rows(isa, row));
        } else {
            with_widest!(shrink, self.simd, isa => self.write_shrunk_rows(isa, row));
        }
    }

    #[inline(always)]
    fn write_shrunk_rows(&mut self, isa: impl Isa, row: usize) {
        let Window { region, factor, .. } = *self.window;
        let end = (8 * self.layout.down * (row + 1) / factor).min(region.top + region.height);
        while self.y < end {
            self.average_row();
            self.write_means(isa);
            self.y += 1;
        }
    }

    #[inline(always)]
    fn average_row(&mut self) {
        let Window {
            region,
            factor,
            ref columns,
            components,
            ..
        } = *self.window;
        let PaintBuffers {
            planes,
            sums,
            means,
            ..
        } = &mut *self.buffers;
        for (component, (plane, means)) in planes.iter().zip(means).enumerate().take(components) {
            // Subsampled chroma has had part of its shrinking already.
            let (blocks_across, blocks_down) = self.layout.sampling(component);
            let across = factor * blocks_across / self.layout.across;
            let down = factor * blocks_down / self.layout.down;
            let left = across * region.left - 8 * blocks_across * columns.start;
            let rows = (down * self.y..down * (self.y + 1))
                .map(|y| &plane.samples[plane.start(y) + left..]);
            means.resize(1 + region.width + LONGEST_RUN, 0);
            average(rows, across, sums, &mut means[1..=region.width]);
        }
    }

    #[inline(always)]
    fn write_means<I: Isa>(&mut self, isa: I) {
        let Window {
            region: Rect { top, width, .. },
            grey,
            components,
            ..
        } = *self.window;
        let PaintBuffers {
            means: [luma, cb, cr],
            spare_row,
            ..
        } = &mut *self.buffers;
        let pixels_above = (self.y - top) * width;
        if grey {
            self.output[pixels_above..][..width].copy_from_slice(&luma[1..=width]);
            return;
        }
        let rows = [
            ChromaRows { near: cb, far: cb },
            ChromaRows { near: cr, far: cr },
        ];
        let chroma = if components == 1 {
            Chroma::Grey
        } else {
            Chroma::Full(rows)
        };
        convert(
            isa,
            &luma[1..],
            chroma,
            &mut spare_row[..3 * width.next_multiple_of(run::<I>())],
        );
        self.output[3 * pixels_above..][..3 * width].copy_from_slice(&spare_row[..3 * width]);
    }

    #[inline(always)]
    fn write_rows(&mut self, isa: impl Isa, row: usize) {
        let Window { region, rows, .. } = self.window;
        let down = self.layout.down;
        // The last row of pixels may have to wait for the chroma below it.
        let waiting = usize::from(down == 2 && row + 1 < rows.end);
        let end = (8 * down * (row + 1) - waiting).min(region.top + region.height);
        while self.y < end {
            self.write_row(isa);
            self.y += 1;
        }
    }

    #[inline(always)]
    fn transform_row(&mut self, isa: impl Isa, row: usize, mut blocks: &[Block]) {
        let layout = self.layout;
        let columns = &self.window.columns;
        for (component, plane) in self.buffers.planes[..self.window.components]
            .iter_mut()
            .enumerate()
        {
            let (across, down) = layout.sampling(component);
            for y in row * down..(row + 1) * down {
                let strip = Strip {
                    blocks,
                    mcus: columns.len(),
                    across,
                    mcu_blocks: layout.mcu_blocks(),
                };
                let start = plane.start(8 * y);
                transform(
                    isa,
                    strip,
                    &self.quantization[component],
                    &mut plane.samples[start..],
                    plane.stride,
                );
                blocks = &blocks[across..];
            }
            if across < layout.across {
                let right = layout.width.div_ceil(2).min(8 * columns.end);
                plane.repeat_edges(8 * row, right - 8 * columns.start);
            }
        }
    }

    #[inline(always)]
    fn write_row<I: Isa>(&mut self, isa: I) {
        let PaintBuffers {
            planes, spare_row, ..
        } = &mut *self.buffers;
        let region = self.window.region;
        let width = region.width;
        let pixels_above = (self.y - region.top) * width;
        let x = region.left - 8 * self.layout.across * self.window.columns.start;
        let luma = &planes[0].samples[planes[0].start(self.y)..];
        if self.window.grey {
            self.output[pixels_above..][..width].copy_from_slice(&luma[x..x + width]);
            return;
        }
        // Conversion makes whole runs, and upsampling starts on an even pixel. What spills into the
        // rows below will be overwritten, and what spills into the row above is put back.
        let early = x & (self.layout.across - 1);
        let bytes = 3 * (early + width).next_multiple_of(run::<I>());
        let fits = pixels_above >= early && 3 * (pixels_above - early) + bytes <= self.output.len();
        let target = match fits {
            true => &mut self.output[3 * (pixels_above - early)..][..bytes],
            false => &mut spare_row[..bytes],
        };
        let mut above = [0; 3];
        if early == 1 {
            above.copy_from_slice(&target[..3]);
        }
        convert(
            isa,
            &luma[x - early..],
            chroma(self.layout, planes, self.y, x - early),
            target,
        );
        if !fits {
            let pixels = &spare_row[3 * early..][..3 * width];
            self.output[3 * pixels_above..][..3 * width].copy_from_slice(pixels);
        } else if early == 1 {
            target[..3].copy_from_slice(&above);
        }
    }
}

/// The chroma of the image's row `y`, from the window's pixel `x` on.
#[inline(always)]
fn chroma<'a>(layout: McuLayout, [_, cb, cr]: &'a [Plane; 3], y: usize, x: usize) -> Chroma<'a> {
    if layout.components == 1 {
        return Chroma::Grey;
    }
    let is_upper = y.is_multiple_of(2);
    // The rows of samples that are nearest to the row of pixels, and next nearest.
    let (near, far) = match layout.down {
        1 => (y, y),
        _ if is_upper => (y / 2, y.saturating_sub(1) / 2),
        _ => (y / 2, (y + 1).min(layout.height - 1) / 2),
    };
    let x = if layout.across == 2 { x / 2 } else { x };
    let from = |plane: &'a Plane, y| &plane.samples[plane.start(y) + x - 1..];
    let rows = [
        ChromaRows {
            near: from(cb, near),
            far: from(cb, far),
        },
        ChromaRows {
            near: from(cr, near),
            far: from(cr, far),
        },
    ];
    // libjpeg rounds halves up and down in turn, so as not to shift the colours.
    match (layout.across, layout.down) {
        (1, 1) => Chroma::Full(rows),
        (1, _) => Chroma::HalfHeight(rows, if is_upper { 4 } else { 8 }),
        (_, 1) => Chroma::HalfWidth(rows, [4, 8]),
        _ => Chroma::HalfWidth(rows, [8, 7]),
    }
}
