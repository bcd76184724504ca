//! Turns hues, and scales saturation on the way.
//!
//! Hues are in sixths of a turn from red, between -3 and 3.

use super::pointwise::{LEAST_CHROMA, update_rgb};
use crate::augment::GREY_CHROMA;
use crate::cpu::lanes::{Floats, Lanes, saturate};
use crate::cpu::memory::prefetch;
use crate::cpu::rows::Row;

#[derive(Clone, Copy)]
pub(in crate::cpu) struct HueTurn {
    /// The hues that become red, green and blue.
    primaries: [f32; 3],
    /// The factor for the saturation.
    pub saturation: f32,
}

impl HueTurn {
    pub fn new(turns: f32, saturation: f32) -> Self {
        // A cast, because `f32::fract` is a library call on plain x86-64.
        let whole_turns = (turns as i32) as f32;
        let sixths = 6.0 * (turns - whole_turns);
        let primaries = [0.0, 2.0, -2.0].map(|primary| wrapped(primary - sixths));
        Self {
            primaries,
            saturation,
        }
    }

    /// Returns the pixels' old hue, their chroma with the new saturation, and their value.
    #[inline(always)]
    fn take_apart<L: Lanes>(&self, lanes: L, [r, g, b]: [L::Floats; 3]) -> [L::Floats; 3] {
        let value = r.max(g).max(b);
        let least = r.min(g).min(b);
        let chroma = value - least;
        // The usual formula has a case for each largest channel. This one sum is the distance
        // from red in all of them, and green against blue tells on which side of red the hue is.
        let rise = (g - least) + (b - r);
        let from_red = rise / chroma.max(lanes.splat(LEAST_CHROMA)) + lanes.splat(1.0);
        let hue = from_red.times_sign_of(g - b);
        // The least channel may not fall below zero.
        let new_chroma = (chroma * lanes.splat(self.saturation)).min(value);
        [hue, new_chroma, value]
    }

    /// A channel rises by the chroma as the hue goes from one sixth away from the opposite of
    /// its primary to two sixths away.
    #[inline(always)]
    fn put_together<L: Lanes>(
        &self,
        lanes: L,
        [hue, chroma, value]: [L::Floats; 3],
    ) -> [L::Floats; 3] {
        // One chroma below the least channel, because the distance is clamped to 1..=2.
        let bottom = chroma.mul_add(lanes.splat(-2.0), value);
        let mut channels = [bottom; 3];
        for (channel, primary) in channels.iter_mut().zip(self.primaries) {
            let from_primary = (hue - lanes.splat(primary)).abs();
            // This is right on whichever side of the circle the difference was taken.
            let from_opposite = (from_primary - lanes.splat(3.0)).abs();
            let clamped = from_opposite.max(lanes.splat(1.0)).min(lanes.splat(2.0));
            *channel = clamped.mul_add(chroma, bottom);
        }
        channels
    }
}

/// Brings a hue that is less than a turn out of range back into it.
fn wrapped(hue: f32) -> f32 {
    if hue > 3.0 {
        hue - 6.0
    } else if hue < -3.0 {
        hue + 6.0
    } else {
        hue
    }
}

/// This takes two passes, because a pixel is one long chain of dependent instructions. The
/// processor overlaps more of the shorter chains, and each pass's constants fit in the registers.
#[inline(always)]
pub(super) fn turn_hues<L: Lanes>(lanes: L, row: &mut Row, hue: HueTurn) {
    // Before a statistic, an image is kept from its last row to its first, and outgrows the L2
    // cache. These long passes have time to fetch the next row: half of it each.
    let start = row.values.as_ptr();
    let mut ahead = -(size_of_val(row.values) as isize);
    let mut fetch_row_above = || {
        prefetch(start, ahead);
        ahead += (3 * L::COUNT * size_of::<f32>() / 2) as isize;
    };
    update_rgb(
        lanes,
        row,
        #[inline(always)]
        |rgb| {
            fetch_row_above();
            hue.take_apart(lanes, rgb)
        },
    );
    update_rgb(
        lanes,
        row,
        #[inline(always)]
        |parts| {
            fetch_row_above();
            hue.put_together(lanes, parts)
        },
    );
}

/// Turns the hues, and adds to the saturation and the value.
#[inline(always)]
pub(super) fn shift_hsv<L: Lanes>(
    lanes: L,
    row: &mut Row,
    hue: HueTurn,
    saturation: f32,
    value: f32,
) {
    update_rgb(
        lanes,
        row,
        #[inline(always)]
        |rgb| {
            let [old_hue, chroma, old_value] = hue.take_apart(lanes, rgb);
            let old_saturation = chroma / old_value.max(lanes.splat(LEAST_CHROMA));
            let shifted = saturate(lanes, old_saturation + lanes.splat(saturation));
            let new_saturation =
                chroma.if_at_least(lanes.splat(GREY_CHROMA), shifted, lanes.splat(0.0));
            let new_value = saturate(lanes, old_value + lanes.splat(value));
            [old_hue, new_saturation * new_value, new_value]
        },
    );
    update_rgb(
        lanes,
        row,
        #[inline(always)]
        |parts| hue.put_together(lanes, parts),
    );
}
