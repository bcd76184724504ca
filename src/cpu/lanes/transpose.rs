//! Transposes with nothing but interleaving, for vectors that do that in one or two instructions.

use super::{Floats, Lanes, WIDEST};

pub(super) trait Interleave: Sized {
    /// The lanes of both in turn: first those of their low halves, then those of the high ones.
    fn interleave(self, other: Self) -> (Self, Self);
}

#[inline(always)]
pub(super) fn by_interleaving<L: Lanes<Floats: Interleave>>(
    lanes: L,
    from: &[f32],
    from_pitch: usize,
    to: &mut [f32],
    to_pitch: usize,
) {
    let mut tile = [lanes.splat(0.0); WIDEST];
    for (y, row) in tile.iter_mut().enumerate().take(L::COUNT) {
        *row = lanes.load(&from[y * from_pitch..]);
    }
    // Written out, because the compiler would leave a loop as it is, and the tile in memory.
    tile = shuffled::<L>(shuffled::<L>(tile));
    if L::COUNT > 4 {
        tile = shuffled::<L>(tile);
    }
    if L::COUNT > 8 {
        tile = shuffled::<L>(tile);
    }
    for (y, row) in tile.iter().enumerate().take(L::COUNT) {
        row.store(&mut to[y * to_pitch..]);
    }
}

/// Interleaves each row of the upper half with its like in the lower half.
#[inline(always)]
fn shuffled<L: Lanes<Floats: Interleave>>(tile: [L::Floats; WIDEST]) -> [L::Floats; WIDEST] {
    let mut shuffled = tile;
    for index in 0..L::COUNT / 2 {
        let (low, high) = tile[index].interleave(tile[index + L::COUNT / 2]);
        shuffled[2 * index] = low;
        shuffled[2 * index + 1] = high;
    }
    shuffled
}
