//! What the AVX2 and AVX-512 lanes share.

/// Defines methods whose bodies call intrinsics.
macro_rules! methods {
    ($(fn $name:ident($($parameters:tt)*) -> $result:ty $body:block)*) => {$(
        #[inline(always)]
        fn $name($($parameters)*) -> $result {
            // SAFETY: `self` exists, so the processor has the features.
            unsafe { $body }
        }
    )*};
}
pub(super) use methods;

macro_rules! operators {
    ($vector:ty, $($operator:ident::$method:ident = $intrinsic:ident),*) => {$(
        impl std::ops::$operator for $vector {
            type Output = Self;

            methods!(fn $method(self, other: Self) -> Self { Self($intrinsic(self.0, other.0)) });
        }
    )*};
}
pub(super) use operators;

/// The shuffles that spread grey and RGB pixels, as stored and mirrored.
pub(super) const fn spreadings<const LANES: usize>() -> [[[u32; LANES]; 4]; 4] {
    [
        spreading(1, false),
        spreading(1, true),
        spreading(3, false),
        spreading(3, true),
    ]
}

/// Bytes can be shuffled only within 128 bits. So the first indices bring each such part the words
/// of its four pixels, and the others pick each channel's bytes from those.
const fn spreading<const LANES: usize>(channels: usize, is_mirrored: bool) -> [[u32; LANES]; 4] {
    // An index with its top bit set picks a zero, which widens a byte to 32 bits.
    const ZEROS_ABOVE: u32 = 0x8080_8000;
    let mut indices = [[0; LANES]; 4];
    let mut lane = 0;
    while lane < LANES {
        let pixel = if is_mirrored { LANES - 1 - lane } else { lane };
        let red = ZEROS_ABOVE + (pixel % 4 * channels) as u32;
        // From one channel to the next. Grey has the same byte for all three.
        let step = channels as u32 / 3;
        indices[0][lane] = (pixel / 4 * channels + lane % 4) as u32;
        indices[1][lane] = red;
        indices[2][lane] = red + step;
        indices[3][lane] = red + 2 * step;
        lane += 1;
    }
    indices
}
