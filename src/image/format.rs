//! How pixels are laid out in a tensor.

use serde::{Deserialize, Serialize};

use super::{Depth, Size};

/// The type of a tensor's values.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
#[non_exhaustive]
pub enum DType {
    /// `f32`, from 0 to 1 unless normalized.
    #[default]
    F32,
    /// IEEE half precision, from 0 to 1 unless normalized.
    F16,
    /// `u8`, from 0 to 255.
    U8,
    /// bfloat16, which is the upper half of an `f32`, from 0 to 1 unless normalized.
    #[serde(rename = "bf16")]
    BF16,
}

/// The order of a tensor's dimensions.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
#[non_exhaustive]
pub enum Layout {
    /// Batch, channel, height, width: the order of PyTorch and burn.
    #[default]
    Nchw,
    /// Batch, height, width, channel: the order of TensorFlow and JAX.
    Nhwc,
}

impl From<DType> for Depth {
    fn from(dtype: DType) -> Self {
        match dtype {
            DType::F32 => Self::F32,
            DType::F16 => Self::F16,
            DType::BF16 => Self::BF16,
            DType::U8 => Self::U8,
        }
    }
}

/// How one image lies in memory.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) struct Format {
    pub size: Size,
    pub channels: usize,
    pub depth: Depth,
    pub layout: Layout,
}

impl Format {
    /// How many numbers the image has.
    pub fn values(self) -> usize {
        self.size.area() * self.channels
    }

    pub fn bytes(self) -> usize {
        self.values() * self.depth.bytes()
    }

    pub fn pixel_bytes(self) -> usize {
        self.channels * self.depth.bytes()
    }

    /// How many values apart neighbouring pixels are, and neighbouring channels.
    pub fn strides(self) -> (usize, usize) {
        match self.layout {
            Layout::Nchw => (1, self.size.area()),
            Layout::Nhwc => (self.channels, 1),
        }
    }

    /// The same picture between two phases of a recipe: interleaved, and not rounded.
    pub fn unrounded(self) -> Self {
        Self {
            depth: Depth::F32,
            layout: Layout::Nhwc,
            ..self
        }
    }
}
