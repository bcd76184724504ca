//! The reference's image, and its readers of a step's arguments.

use feedline::Image;
use serde_json::Value;

/// An image as floats, in the order channel, row, column.
#[derive(Clone)]
pub struct Picture {
    pub channels: usize,
    pub height: usize,
    pub width: usize,
    pub values: Vec<f32>,
}

impl Picture {
    pub fn of(image: &Image) -> Self {
        let interleaved: Vec<f32> = match image.as_u8() {
            Some(values) => values
                .iter()
                .map(|&value| f32::from(value) / 255.0)
                .collect(),
            None => image
                .as_u16()
                .unwrap()
                .iter()
                .map(|&value| f32::from(value) / 65535.0)
                .collect(),
        };
        let channels = image.channels();
        let width = image.width();
        Self::new(channels, image.height(), width, |c, y, x| {
            interleaved[(y * width + x) * channels + c]
        })
    }

    /// Makes a picture whose values are `value(channel, y, x)`.
    pub fn new(
        channels: usize,
        height: usize,
        width: usize,
        value: impl Fn(usize, usize, usize) -> f32,
    ) -> Self {
        let mut values = Vec::with_capacity(channels * height * width);
        for c in 0..channels {
            for y in 0..height {
                for x in 0..width {
                    values.push(value(c, y, x));
                }
            }
        }
        Self {
            channels,
            height,
            width,
            values,
        }
    }

    /// Makes another picture of the same shape.
    pub fn remade(&self, value: impl Fn(usize, usize, usize) -> f32) -> Self {
        Self::new(self.channels, self.height, self.width, value)
    }

    /// Makes a picture of `change(channel, value)` for each of this one's values.
    pub fn map(&self, change: impl Fn(usize, f32) -> f32) -> Self {
        self.remade(|c, y, x| change(c, self.at(c, y, x)))
    }

    pub fn clamped(&self) -> Self {
        self.map(|_, value| value.clamp(0.0, 1.0))
    }

    pub fn at(&self, c: usize, y: usize, x: usize) -> f32 {
        self.values[(c * self.height + y) * self.width + x]
    }

    /// Returns the value at a place that may be outside the picture.
    pub fn get(&self, c: usize, y: i64, x: i64) -> Option<f32> {
        if y < 0 || y >= self.height as i64 || x < 0 || x >= self.width as i64 {
            return None;
        }
        Some(self.at(c, y as usize, x as usize))
    }

    pub fn planes(&self) -> impl Iterator<Item = &[f32]> {
        self.values.chunks(self.height * self.width)
    }
}

pub fn number(value: &Value) -> f32 {
    value.as_f64().unwrap() as f32
}

pub fn whole(value: &Value) -> usize {
    value.as_u64().unwrap() as usize
}

/// Reads a list of one number or three as a number for each channel. Anything else is `None`.
pub fn per_channel(value: &Value) -> Option<[f32; 3]> {
    let list = value.as_array()?;
    Some([0, 1, 2].map(|c| number(&list[c % list.len()])))
}
