//! Turns rows of MCUs, in order, into the region's pixels.

use fearless_simd::{Level, Simd, dispatch};

use super::coefficients::Block;
use super::colour::{Chroma, RUN, Rows, convert};
use super::layout::{Layout, Window};
use super::transform::{Strip, transform};
use super::{Jpeg, Region};

/// Room before each row, for the sample that stands in for the one left of the image.
const MARGIN: usize = 16;

/// A component's samples in the last two rows of MCUs: upsampling looks across their border.
#[derive(Default)]
pub(super) struct Plane {
    samples: Vec<u8>,
    stride: usize,
    /// A power of two.
    rows: usize,
}

impl Plane {
    fn reshape(&mut self, width: usize, rows: usize) {
        (self.stride, self.rows) = (MARGIN + width.next_multiple_of(16) + RUN, rows);
        self.samples.resize(self.stride * rows, 0);
    }

    /// Where a row of the image's component starts.
    fn start(&self, y: usize) -> usize {
        (y & (self.rows - 1)) * self.stride + MARGIN
    }

    pub fn heap_bytes(&self) -> usize {
        self.samples.capacity()
    }
}

pub(super) struct Painter<'a> {
    level: Level,
    layout: Layout,
    window: &'a Window,
    region: Region,
    grey: bool,
    quantization: [Block; 3],
    planes: &'a mut [Plane; 3],
    output: &'a mut [u8],
    /// The next row of the image to write.
    y: usize,
}

impl<'a> Painter<'a> {
    pub fn new(
        level: Level,
        jpeg: &Jpeg,
        window: &'a Window,
        region: Region,
        grey: bool,
        planes: &'a mut [Plane; 3],
        output: &'a mut [u8],
    ) -> Self {
        let mut quantization: [Block; 3] = bytemuck::Zeroable::zeroed();
        for component in 0..window.components {
            let (across, down) = jpeg.layout.sampling(component);
            planes[component].reshape(8 * across * window.columns.len(), 16 * down);
            quantization[component] = Block::from_zigzag(&jpeg.components[component].quantization);
        }
        Self { level, layout: jpeg.layout, window, region, grey, quantization, planes, output, y: region.top }
    }

    /// Transforms a row of the window, and writes the pixels that it completes.
    pub fn paint(&mut self, row: usize, blocks: &[Block]) {
        let (layout, mcus) = (self.layout, self.window.columns.len());
        let mut first = 0;
        for component in 0..self.window.components {
            let (across, down) = layout.sampling(component);
            let to_second = if across == 2 { 1 } else { layout.mcu_blocks() };
            let (pairs, to_next) = ((across * mcus).div_ceil(2), 2 / across * layout.mcu_blocks());
            for y in row * down..(row + 1) * down {
                let plane = &mut self.planes[component];
                let (strip, start) =
                    (Strip { blocks: &blocks[first..], pairs, to_second, to_next }, plane.start(8 * y));
                transform(
                    self.level,
                    strip,
                    &self.quantization[component],
                    &mut plane.samples[start..],
                    plane.stride,
                );
                if across < layout.across {
                    self.repeat_edges(component, start);
                }
                first += across;
            }
        }
        let down = layout.down;
        // The last row of pixels may have to wait for the chroma below it.
        let waiting = usize::from(down == 2 && row + 1 < self.window.rows.end);
        let complete = (8 * down * (row + 1) - waiting).min(self.region.top + self.region.height);
        dispatch!(self.level, simd => while self.y < complete {
            self.write_row(simd);
            self.y += 1;
        });
    }

    /// At the image's sides, a chroma sample is its own neighbour.
    fn repeat_edges(&mut self, component: usize, start: usize) {
        let columns = &self.window.columns;
        let width = self.layout.width.div_ceil(2).min(8 * columns.end) - 8 * columns.start;
        let Plane { samples, stride, .. } = &mut self.planes[component];
        for row in samples[start - 1..].chunks_mut(*stride).take(8) {
            (row[0], row[width + 1]) = (row[1], row[width]);
        }
    }

    #[inline(always)]
    fn write_row<S: Simd>(&mut self, simd: S) {
        let Region { top, left, width, .. } = self.region;
        let x = left - 8 * self.layout.across * self.window.columns.start;
        let luma = &self.planes[0].samples[self.planes[0].start(self.y)..];
        if self.grey {
            return self.output[(self.y - top) * width..][..width].copy_from_slice(&luma[x..x + width]);
        }
        // Conversion makes whole runs, from an even pixel on. What spills into the rows below will be
        // overwritten, and what spills into the row above is put back.
        let early = x & (self.layout.across - 1);
        let (start, bytes) = (3 * (self.y - top) * width, 3 * (early + width).next_multiple_of(RUN));
        let in_place =
            start.checked_sub(3 * early).and_then(|start| self.output.get_mut(start..start + bytes));
        let (fits, mut aside) = (in_place.is_some(), Vec::new());
        let target = in_place.unwrap_or_else(|| {
            aside = vec![0; bytes];
            &mut aside
        });
        let above = [target[0], target[1], target[2]];
        let chroma = chroma(self.layout, self.window, self.planes, self.y, x - early);
        convert(simd, &luma[x - early..], chroma, target.as_chunks_mut().0);
        if !fits {
            self.output[start..][..3 * width].copy_from_slice(&aside[3 * early..][..3 * width]);
        } else if early == 1 {
            target[..3].copy_from_slice(&above);
        }
    }
}

/// The chroma of the image's row `y`, from the window's pixel `x` on.
#[inline(always)]
fn chroma<'a>(
    layout: Layout,
    window: &Window,
    [_, cb, cr]: &'a [Plane; 3],
    y: usize,
    x: usize,
) -> Chroma<'a> {
    if window.components == 1 {
        return Chroma::Grey;
    }
    let is_upper = y.is_multiple_of(2);
    let (near, far) = match layout.down {
        1 => (y, y),
        _ if is_upper => (y / 2, y.saturating_sub(1) / 2),
        _ => (y / 2, (y + 1).min(layout.height - 1) / 2),
    };
    let x = if layout.across == 2 { x / 2 } else { x };
    let (near, far) = (cb.start(near) + x - 1, cb.start(far) + x - 1);
    let rows = |plane: &'a Plane| Rows { near: &plane.samples[near..], far: &plane.samples[far..] };
    let rows = [rows(cb), rows(cr)];
    // libjpeg rounds halves up and down in turn, so as not to shift the colours.
    match (layout.across, layout.down) {
        (1, 1) => Chroma::Full(rows),
        (1, _) => Chroma::HalfHeight(rows, if is_upper { 4 } else { 8 }),
        (_, 1) => Chroma::HalfWidth(rows, [4, 8]),
        _ => Chroma::HalfWidth(rows, [8, 7]),
    }
}
