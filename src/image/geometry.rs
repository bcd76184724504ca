//! Sizes and regions of images.

use std::fmt;
use std::ops::Range;

use serde::Serialize;

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize)]
pub(crate) struct Size {
    pub height: usize,
    pub width: usize,
}

impl Size {
    pub fn area(self) -> usize {
        self.height.saturating_mul(self.width)
    }

    pub fn as_rect(self) -> Rect {
        Rect {
            top: 0,
            left: 0,
            height: self.height,
            width: self.width,
        }
    }
}

impl From<[usize; 2]> for Size {
    fn from([height, width]: [usize; 2]) -> Self {
        Self { height, width }
    }
}

impl fmt::Display for Size {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{} high and {} wide", self.height, self.width)
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize)]
pub(crate) struct Rect {
    pub top: usize,
    pub left: usize,
    pub height: usize,
    pub width: usize,
}

impl Rect {
    pub fn spanning(rows: Range<usize>, columns: Range<usize>) -> Self {
        Self {
            top: rows.start,
            left: columns.start,
            height: rows.len(),
            width: columns.len(),
        }
    }

    /// The smallest rectangle that has both in it.
    pub fn covering(self, other: Self) -> Self {
        let rows = self.top.min(other.top)..self.rows().end.max(other.rows().end);
        let columns = self.left.min(other.left)..self.columns().end.max(other.columns().end);
        Self::spanning(rows, columns)
    }

    pub fn size(self) -> Size {
        Size {
            height: self.height,
            width: self.width,
        }
    }

    pub fn rows(self) -> Range<usize> {
        self.top..self.top + self.height
    }

    pub fn columns(self) -> Range<usize> {
        self.left..self.left + self.width
    }
}

/// How an image was shrunk: each of its pixels stands for a square of `factor` on a side.
#[derive(Clone, Copy, Debug)]
pub(crate) struct Reduction {
    pub factor: usize,
    /// How far the first square reaches above and to the left of the picture.
    pub lead: Size,
}
