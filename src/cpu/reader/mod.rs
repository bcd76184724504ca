//! Gives a sampler the rows of a view as floats, with a colour program applied.

mod bytes;
mod fetch;

use self::bytes::ByteReader;
pub(super) use self::bytes::padded;
pub(super) use self::fetch::Input;
pub(crate) use self::fetch::Pixels;
use super::colour::{Instructions, Linear};
use super::lanes::Cpu;
use super::rows::{Row, Rows};
use crate::augment::View;
use crate::image::{Depth, Size};

pub(super) struct RowReader<'a> {
    pub cpu: Cpu,
    pub channels: usize,
    input: Input<'a>,
    view: View,
    /// The program's first instruction, if it is linear. It is done while loading, which saves a
    /// pass over the row.
    first: Option<&'a Linear>,
    rest: Instructions<'a>,
    /// For the usual input, which has 8 bits.
    bytes: Option<ByteReader<'a>>,
}

/// Rows of floats that need nothing but a linear instruction.
#[derive(Clone, Copy)]
pub(super) struct PlainRows<'a> {
    pub rows: &'a Rows,
    pub view: View,
    pub linear: Linear,
}

impl<'a> RowReader<'a> {
    /// With 3 `channels`, a grey input is repeated.
    pub fn new(
        cpu: Cpu,
        channels: usize,
        input: Input<'a>,
        view: View,
        program: Instructions<'a>,
    ) -> Self {
        let mut rest = program;
        let first = rest.take_first_linear();
        let bytes = match input {
            Input::Pixels(pixels) if pixels.format.depth == Depth::U8 => Some(ByteReader::new(
                pixels,
                view,
                first.unwrap_or(&Linear::IDENTITY),
            )),
            _ => None,
        };
        Self {
            cpu,
            channels,
            input,
            view,
            first,
            rest,
            bytes,
        }
    }

    pub fn size(&self) -> Size {
        self.view.rect.size()
    }

    /// Shapes `rows` to hold `height` of this reader's.
    pub fn shape(&self, rows: &mut Rows, height: usize) {
        rows.reshape(
            Size {
                height,
                ..self.size()
            },
            self.channels,
        );
    }

    #[inline]
    pub fn read(&self, y: usize, row: &mut Row) {
        match &self.bytes {
            Some(bytes) => bytes.read(self.cpu, y, row),
            None => self.input.fetch(self.cpu, self.view, y, self.first, row),
        }
        self.rest.apply(self.cpu, y, row);
    }

    /// Reads the whole view into `rows`.
    pub fn read_all(&self, rows: &mut Rows) {
        let height = self.size().height;
        self.shape(rows, height);
        for y in 0..height {
            self.read(y, &mut rows.row_mut(y));
        }
    }

    /// The input and its view, if reading would only scale its bytes.
    pub fn plain_bytes(&self) -> Option<(Pixels<'a>, View)> {
        let Input::Pixels(pixels) = self.input else {
            return None;
        };
        let needs_converting =
            pixels.format.depth != Depth::U8 || pixels.format.channels != self.channels;
        if needs_converting || self.first.is_some() || !self.rest.is_empty() {
            return None;
        }
        Some((pixels, self.view))
    }

    /// The input, if reading would only copy its rows through a linear instruction.
    pub fn plain_rows(&self) -> Option<PlainRows<'a>> {
        let Input::Rows(rows) = self.input else {
            return None;
        };
        let is_whole = rows.width == self.view.rect.width && rows.channels == self.channels;
        if !is_whole || self.view.flip_x || !self.rest.is_empty() {
            return None;
        }
        let linear = *self.first.unwrap_or(&Linear::IDENTITY);
        Some(PlainRows {
            rows,
            view: self.view,
            linear,
        })
    }
}
