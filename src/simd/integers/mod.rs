//! Integer vectors made of one, two or four parts of 128 bits.
//!
//! Nearly every operation keeps the parts apart, as x86 does, so a kernel is written once for one
//! part: a block of a JPEG, or 16 pixels.

mod operations;
#[cfg(target_arch = "x86_64")]
mod x86;

use std::ops::{Add, Mul, Shr, Sub};

pub(crate) use self::operations::Isa;

/// Eight lanes of 16 bits in each part.
#[derive(Clone, Copy)]
pub(crate) struct I16<I: Isa>(I, I::Vector);

/// Four lanes of 32 bits in each part.
#[derive(Clone, Copy)]
pub(crate) struct I32<I: Isa>(I, I::Vector);

/// Sixteen bytes in each part.
#[derive(Clone, Copy)]
pub(crate) struct U8<I: Isa>(I, I::Vector);

macro_rules! operators {
    ($($lanes:ident: $trait:ident $method:ident $operation:ident,)*) => {$(
        impl<I: Isa> $trait for $lanes<I> {
            type Output = Self;
            #[inline(always)]
            fn $method(self, other: Self) -> Self {
                Self(self.0, self.0.$operation(self.1, other.1))
            }
        }
    )*};
}

operators! {
    I16: Add add add_16,
    I16: Sub sub subtract_16,
    I16: Mul mul multiply_16,
    I32: Add add add_32,
    I32: Sub sub subtract_32,
}

impl<I: Isa> Shr<u32> for I16<I> {
    type Output = Self;
    #[inline(always)]
    fn shr(self, count: u32) -> Self {
        Self(self.0, self.0.shift_right_16(self.1, count))
    }
}

impl<I: Isa> Shr<u32> for I32<I> {
    type Output = Self;
    #[inline(always)]
    fn shr(self, count: u32) -> Self {
        Self(self.0, self.0.shift_right_32(self.1, count))
    }
}

impl<I: Isa> U8<I> {
    /// Reads 16 bytes for each part.
    #[inline(always)]
    pub fn load(isa: I, bytes: &[u8]) -> Self {
        Self(isa, isa.load(bytes))
    }

    /// Reads as many bytes as `load`, but starts each part 8 bytes after the one before.
    #[inline(always)]
    pub fn load_overlapping(isa: I, bytes: &[u8]) -> Self {
        Self(isa, isa.overlap_parts(isa.load(bytes)))
    }

    /// The same bytes in every part.
    #[inline(always)]
    pub fn repeat(isa: I, part: [u8; 16]) -> Self {
        Self(isa, isa.join([part; 4]))
    }

    /// Only as many are of use as the vector has.
    #[inline(always)]
    pub fn parts(self) -> [[u8; 16]; 4] {
        self.0.split(self.1)
    }

    /// Writes the first 8 bytes of every part to one slice, and the last 8 to the other.
    #[inline(always)]
    pub fn store_halves(self, first: &mut [u8], last: &mut [u8]) {
        self.0.store_halves(self.1, first, last);
    }

    /// Picks bytes from the same part. Each index must be below 16.
    #[inline(always)]
    pub fn shuffle(self, indexes: [u8; 16]) -> Self {
        Self(
            self.0,
            self.0.shuffle(self.1, Self::repeat(self.0, indexes).1),
        )
    }

    /// The bytes of `a` where `self` is 255, and those of `b` where it is 0.
    #[inline(always)]
    pub fn select(self, a: Self, b: Self) -> Self {
        Self(self.0, self.0.select(self.1, a.1, b.1))
    }

    /// Widens the even bytes, and the odd ones.
    #[inline(always)]
    pub fn even_and_odd(self) -> [I16<I>; 2] {
        let Self(isa, bytes) = self;
        let low_bytes = I16::splat(isa, 0xff).1;
        let even = isa.and(bytes, low_bytes);
        let odd = isa.and(isa.shift_right_16(bytes, 8), low_bytes);
        [I16(isa, even), I16(isa, odd)]
    }

    /// The weighted sum of each two neighbours. The weights must add up to less than 128.
    #[inline(always)]
    pub fn weigh(self, weights: [u8; 2]) -> I16<I> {
        I16(
            self.0,
            self.0
                .weigh_8(self.1, I16::splat(self.0, i16::from_ne_bytes(weights)).1),
        )
    }

    /// Interleaves groups of four bytes.
    #[inline(always)]
    pub fn zip_fours(self, other: Self) -> [Self; 2] {
        let Self(isa, a) = self;
        let Self(_, b) = other;
        [
            Self(isa, isa.zip_low_32(a, b)),
            Self(isa, isa.zip_high_32(a, b)),
        ]
    }
}

impl<I: Isa> I16<I> {
    #[inline(always)]
    pub fn splat(isa: I, value: i16) -> Self {
        Self::from_parts(isa, [[value; 8]; 4])
    }

    /// Takes as many parts as the vector has.
    #[inline(always)]
    pub fn from_parts(isa: I, parts: [[i16; 8]; 4]) -> Self {
        Self(isa, isa.join(bytemuck::cast(parts)))
    }

    /// Times `fraction` / 2¹⁵, rounded.
    #[inline(always)]
    pub fn scale(self, fraction: i16) -> Self {
        Self(
            self.0,
            self.0.scale_16(self.1, Self::splat(self.0, fraction).1),
        )
    }

    /// The weighted sum of each two neighbours.
    #[inline(always)]
    pub fn weigh(self, weights: [i16; 2]) -> I32<I> {
        I32(
            self.0,
            self.0
                .weigh_16(self.1, I32::splat(self.0, bytemuck::cast(weights)).1),
        )
    }

    /// Interleaves lanes.
    #[inline(always)]
    pub fn zip(self, other: Self) -> [Self; 2] {
        let Self(isa, a) = self;
        let Self(_, b) = other;
        [
            Self(isa, isa.zip_low_16(a, b)),
            Self(isa, isa.zip_high_16(a, b)),
        ]
    }

    /// Interleaves lanes in twos.
    #[inline(always)]
    pub fn zip_twos(self, other: Self) -> [Self; 2] {
        let Self(isa, a) = self;
        let Self(_, b) = other;
        [
            Self(isa, isa.zip_low_32(a, b)),
            Self(isa, isa.zip_high_32(a, b)),
        ]
    }

    /// These lanes and then the other's, clamped to between 0 and 255.
    #[inline(always)]
    pub fn narrow(self, other: Self) -> U8<I> {
        U8(self.0, self.0.narrow_16(self.1, other.1))
    }
}

impl<I: Isa> I32<I> {
    #[inline(always)]
    pub fn splat(isa: I, value: i32) -> Self {
        Self(isa, isa.join(bytemuck::cast([value; 16])))
    }

    /// These lanes and then the other's, clamped to 16 bits.
    #[inline(always)]
    pub fn narrow(self, other: Self) -> I16<I> {
        I16(self.0, self.0.narrow_32(self.1, other.1))
    }
}
