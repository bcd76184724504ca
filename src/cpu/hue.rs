//! Turns hues, and scales saturation on the way.

use super::lanes::{Floats, Lanes};
use crate::augment::Colour;

/// Keeps a grey pixel from dividing by zero.
pub(super) const LEAST_CHROMA: f32 = 1e-12;

/// Hues are in sixths of a turn from red, between -3 and 3.
#[derive(Clone, Copy)]
pub(super) struct Hue {
    /// The hues that become red, green and blue.
    primaries: [f32; 3],
    saturation: f32,
}

impl Hue {
    /// Takes off the first instruction if it turns hues, or the first two if the other scales saturation.
    #[inline(always)]
    pub fn pop(colours: &mut &[Colour]) -> Option<Self> {
        let (turns, saturation);
        (turns, saturation, *colours) = match **colours {
            [Colour::Saturation(factor), Colour::Hue(turns), ref rest @ ..]
            | [Colour::Hue(turns), Colour::Saturation(factor), ref rest @ ..] => (turns, factor, rest),
            [Colour::Hue(turns), ref rest @ ..] => (turns, 1.0, rest),
            _ => return None,
        };
        let sixths = 6.0 * (turns - (turns as i32) as f32);
        let wrapped = |hue: f32| hue - 6.0 * (f32::from(hue > 3.0) - f32::from(hue < -3.0));
        Some(Self { primaries: [0.0, 2.0, -2.0].map(|primary| wrapped(primary - sixths)), saturation })
    }

    /// Returns the pixels' old hue, their chroma with the new saturation, and their value.
    #[inline(always)]
    pub fn take_apart<L: Lanes>(&self, lanes: L, [r, g, b]: [L::Floats; 3]) -> [L::Floats; 3] {
        let (value, least) = (r.max(g).max(b), r.min(g).min(b));
        let chroma = value - least;
        // This one sum is the distance from red in all six sectors.
        let from_red = ((g - least) + (b - r)) / chroma.max(lanes.splat(LEAST_CHROMA)) + lanes.splat(1.0);
        let chroma = (chroma * lanes.splat(self.saturation)).min(value);
        [from_red.times_sign_of(g - b), chroma, value]
    }

    /// A channel rises by the chroma as the hue goes from one sixth away from its opposite to two.
    #[inline(always)]
    pub fn put_together<L: Lanes>(&self, lanes: L, [hue, chroma, value]: [L::Floats; 3]) -> [L::Floats; 3] {
        let bottom = chroma.mul_add(lanes.splat(-2.0), value);
        let mut channels = [bottom; 3];
        for (channel, primary) in channels.iter_mut().zip(self.primaries) {
            let from_opposite = ((hue - lanes.splat(primary)).abs() - lanes.splat(3.0)).abs();
            *channel = from_opposite.max(lanes.splat(1.0)).min(lanes.splat(2.0)).mul_add(chroma, bottom);
        }
        channels
    }
}
