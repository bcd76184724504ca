//! What a sampler finds past an image's edge.

use crate::augment::options::Padding;

/// A [`Padding`] without its colour.
#[derive(Clone, Copy, Debug, PartialEq)]
pub(crate) enum Border {
    Fill,
    Reflect,
    Symmetric,
    Edge,
    Wrap,
}

impl From<Padding> for Border {
    fn from(padding: Padding) -> Self {
        match padding {
            Padding::Constant(_) => Self::Fill,
            Padding::Reflect => Self::Reflect,
            Padding::Symmetric => Self::Symmetric,
            Padding::Edge => Self::Edge,
            Padding::Wrap => Self::Wrap,
        }
    }
}

impl Border {
    /// Returns the pixel in `0..len` that stands for any index. For the fill it is the nearest one.
    pub fn fold(self, index: isize, len: usize) -> usize {
        if (0..len as isize).contains(&index) {
            return index as usize;
        }
        let within = |period: usize| index.rem_euclid(period as isize) as usize;
        match self {
            Self::Fill | Self::Edge => index.clamp(0, len as isize - 1) as usize,
            Self::Reflect => {
                let period = (2 * (len - 1)).max(1);
                within(period).min(period - within(period))
            }
            Self::Symmetric => within(2 * len).min(2 * len - 1 - within(2 * len)),
            Self::Wrap => within(len),
        }
    }
}
