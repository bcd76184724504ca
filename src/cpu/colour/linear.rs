//! The linear instruction. It is so cheap that loads and stores do it on their way.

use crate::cpu::lanes::{Cpu, Floats, Lanes, saturate, update, with_lanes};
use crate::cpu::rows::Row;

/// `x * scale + bias`, for each channel.
#[derive(Clone, Copy)]
pub(in crate::cpu) struct Linear {
    pub scale: [f32; 3],
    pub bias: [f32; 3],
    /// Whether the result is clamped to between 0 and 1.
    pub clamp: bool,
}

impl Linear {
    pub const IDENTITY: Self = Self {
        scale: [1.0; 3],
        bias: [0.0; 3],
        clamp: false,
    };

    /// Changes a row in a pass of its own.
    pub fn apply(&self, cpu: Cpu, row: &mut Row) {
        with_lanes!(cpu, lanes => apply_linear(lanes, row, *self));
    }

    /// Changes one vector of a channel.
    #[inline(always)]
    pub fn of<L: Lanes>(&self, lanes: L, channel: usize, value: L::Floats) -> L::Floats {
        let changed = value.mul_add(
            lanes.splat(self.scale[channel]),
            lanes.splat(self.bias[channel]),
        );
        if self.clamp {
            saturate(lanes, changed)
        } else {
            changed
        }
    }
}

#[inline(always)]
fn apply_linear<L: Lanes>(lanes: L, row: &mut Row, linear: Linear) {
    for (channel, plane) in row.rgb().into_iter().enumerate() {
        update(
            lanes,
            plane,
            #[inline(always)]
            |x| linear.of(lanes, channel, x),
        );
    }
}
