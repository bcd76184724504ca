//! Turns rows of MCUs, in order, into the region's pixels.

use fearless_simd::Level;

use super::coefficients::{Coefficients, Pair};
use super::colour::{Chroma, RUN, Rows, convert};
use super::layout::{Layout, Window};
use super::transform::transform;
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
    quantization: [Pair; 3],
    planes: &'a mut [Plane; 3],
    /// The region's rows that are yet to be written, and the number in the image of the first.
    output: &'a mut [u8],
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
        let mut quantization: [Pair; 3] = bytemuck::Zeroable::zeroed();
        for component in 0..window.components {
            let (across, down) = jpeg.layout.sampling(component);
            planes[component].reshape(8 * across * window.columns.len(), 16 * down);
            quantization[component] = Pair::of(&jpeg.components[component].quantization);
        }
        Self { level, layout: jpeg.layout, window, region, grey, quantization, planes, output, y: region.top }
    }

    /// Transforms a row of the window, and writes the pixels that it completes.
    pub fn paint(&mut self, row: usize, coefficients: &mut Coefficients) {
        let Layout { across, down, .. } = self.layout;
        for strip in 0..down + self.window.components - 1 {
            let component = (strip + 1).saturating_sub(down);
            let plane = &mut self.planes[component];
            let start = plane.start(8 * if component == 0 { row * down + strip } else { row });
            let steps = &self.quantization[component];
            transform(
                self.level,
                coefficients.strip(strip),
                steps,
                &mut plane.samples[start..],
                plane.stride,
            );
            if component > 0 && across == 2 {
                self.repeat_edges(component, start);
            }
        }
        // The last row of pixels may have to wait for the chroma below it.
        let waiting = usize::from(down == 2 && row + 1 < self.window.rows.end);
        let complete = (8 * down * (row + 1) - waiting).min(self.region.top + self.region.height);
        while self.y < complete {
            self.write_row();
            self.y += 1;
        }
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

    fn write_row(&mut self) {
        let length = self.region.width * if self.grey { 1 } else { 3 };
        let mut output = self.output.split_off_mut(..length).expect("the output holds the region");
        let mut x = self.region.left - 8 * self.layout.across * self.window.columns.start;
        let luma = &self.planes[0].samples[self.planes[0].start(self.y)..];
        if self.grey {
            return output.copy_from_slice(&luma[x..][..length]);
        }
        if self.layout.across == 2 && x % 2 == 1 {
            // Upsampling makes pixels in twos.
            let mut two = [0; 6];
            convert(self.level, &luma[x - 1..], self.chroma(x - 1), &mut two);
            output[..3].copy_from_slice(&two[3..]);
            (x, output) = (x + 1, &mut output[3..]);
        }
        convert(self.level, &luma[x..], self.chroma(x), output);
    }

    /// The current row's chroma, from the window's pixel `x` on.
    #[inline(always)]
    fn chroma(&self, x: usize) -> Chroma<'_> {
        let Layout { height, across, down, .. } = self.layout;
        if self.window.components == 1 {
            return Chroma::Grey;
        }
        let is_upper = self.y.is_multiple_of(2);
        let (near, far) = match down {
            1 => (self.y, self.y),
            _ if is_upper => (self.y / 2, self.y.saturating_sub(1) / 2),
            _ => (self.y / 2, (self.y + 1).min(height - 1) / 2),
        };
        let x = if across == 2 { x / 2 } else { x };
        let rows = [&self.planes[1], &self.planes[2]].map(|plane| Rows {
            near: &plane.samples[plane.start(near) + x - 1..],
            far: &plane.samples[plane.start(far) + x - 1..],
        });
        // libjpeg rounds halves up and down in turn, so as not to shift the colours.
        match (across, down) {
            (1, 1) => Chroma::Full(rows),
            (1, _) => Chroma::HalfHeight(rows, if is_upper { 4 } else { 8 }),
            (_, 1) => Chroma::HalfWidth(rows, [4, 8]),
            _ => Chroma::HalfWidth(rows, [8, 7]),
        }
    }
}
