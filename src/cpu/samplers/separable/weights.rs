//! What a separable sampling is given, and what its first half provides.

use crate::augment::Taps;
use crate::cpu::rows::Rows;

/// The weights of both axes.
pub(in crate::cpu) struct Weights {
    pub(super) down: Taps,
    pub(super) along: Taps,
    pub(super) fill: [f32; 3],
    pub(super) clamp: bool,
}

impl Weights {
    pub fn new(down: Taps, along: Taps, mut fill: [f32; 3], clamp: bool) -> Self {
        if clamp {
            fill = fill.map(|value| value.clamp(0.0, 1.0));
        }
        Self {
            down,
            along,
            fill,
            clamp,
        }
    }

    /// Adapts the weights to an input of `width` pixels whose rows run the other way.
    pub(super) fn mirror(&mut self, width: usize) {
        let Taps {
            count,
            starts,
            weights,
        } = &mut self.along;
        for (start, weights) in starts.iter_mut().zip(weights.chunks_mut(*count)) {
            if *start != Taps::OUTSIDE {
                *start = (width - *count) as u32 - *start;
                weights.reverse();
            }
        }
    }
}

/// Filters down the columns, into a band with as many rows as a vector has lanes.
pub(super) trait ColumnFilter {
    /// Makes the band's row `y` from the input's rows from `start` on.
    fn filter_down(&mut self, start: usize, weights: &[f32], y: usize);
    /// Writes a vector for each channel of the band's first pixel, then of the second, and so on.
    fn transpose(&self, columns: &mut Rows);
}
