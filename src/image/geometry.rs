use std::fmt;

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
        Rect { top: 0, left: 0, height: self.height, width: self.width }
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
    pub fn size(self) -> Size {
        Size { height: self.height, width: self.width }
    }

    pub fn rows(self) -> std::ops::Range<usize> {
        self.top..self.top + self.height
    }

    pub fn columns(self) -> std::ops::Range<usize> {
        self.left..self.left + self.width
    }
}
