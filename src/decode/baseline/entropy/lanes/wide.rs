//! 32 lanes of 32 bits, in two AVX-512 vectors.
//!
//! Decoding a symbol is one long chain of dependent instructions. Issuing each of them for both
//! vectors in turn gives the processor two chains to overlap.

use std::arch::x86_64::*;

use bytemuck::cast;

const VECTORS: usize = 2;
pub(super) const LANES: usize = 16 * VECTORS;

#[derive(Clone, Copy)]
pub(super) struct Wide([__m512i; VECTORS]);

#[derive(Clone, Copy)]
pub(super) struct Mask([__mmask16; VECTORS]);

/// 32 words that lanes can look up without touching memory.
#[derive(Clone, Copy)]
pub(super) struct Registers([__m512i; 2]);

/// Defines methods that apply an expression to each vector, which it calls number `$i`.
macro_rules! for_each_vector {
    ($i:ident; $($(#[$doc:meta])* fn $name:ident($($parameters:tt)*) -> $result:ident { $body:expr })*) => {$(
        $(#[$doc])*
        #[inline]
        #[target_feature(enable = "avx512bw,popcnt")]
        pub fn $name($($parameters)*) -> $result {
            $result([{ let $i = 0; $body }, { let $i = 1; $body }])
        }
    )*};
}

impl Wide {
    for_each_vector! { i;
        fn add(self, other: Wide) -> Wide { _mm512_add_epi32(self.0[i], other.0[i]) }
        fn sub(self, other: Wide) -> Wide { _mm512_sub_epi32(self.0[i], other.0[i]) }
        fn min(self, other: Wide) -> Wide { _mm512_min_epu32(self.0[i], other.0[i]) }
        fn and(self, other: Wide) -> Wide { _mm512_and_si512(self.0[i], other.0[i]) }
        fn and_not(self, other: Wide) -> Wide { _mm512_andnot_si512(other.0[i], self.0[i]) }
        fn or(self, other: Wide) -> Wide { _mm512_or_si512(self.0[i], other.0[i]) }
        fn xor(self, other: Wide) -> Wide { _mm512_xor_si512(self.0[i], other.0[i]) }
        fn shl(self, count: Wide) -> Wide { _mm512_sllv_epi32(self.0[i], count.0[i]) }
        fn shr(self, count: Wide) -> Wide { _mm512_srlv_epi32(self.0[i], count.0[i]) }
        fn shr_signed(self, count: Wide) -> Wide { _mm512_srav_epi32(self.0[i], count.0[i]) }
        fn rotate_left(self, count: Wide) -> Wide { _mm512_rolv_epi32(self.0[i], count.0[i]) }
        fn rotate_right(self, count: Wide) -> Wide { _mm512_rorv_epi32(self.0[i], count.0[i]) }
        /// The bits of `a` where `self` has ones, and those of `b` elsewhere.
        fn pick_bits(self, a: Wide, b: Wide) -> Wide {
            _mm512_ternarylogic_epi32::<0xca>(self.0[i], a.0[i], b.0[i])
        }
        fn below(self, other: Wide) -> Mask { _mm512_cmplt_epu32_mask(self.0[i], other.0[i]) }
        fn at_least(self, other: Wide) -> Mask { _mm512_cmpge_epu32_mask(self.0[i], other.0[i]) }
        fn has_any(self, bits: Wide) -> Mask { _mm512_test_epi32_mask(self.0[i], bits.0[i]) }
        /// Gives the lanes in `mask` the first of `values`, in order.
        fn deal(self, mask: Mask, values: &[u32; LANES]) -> Wide {{
            let dealt: u32 = mask.0[..i].iter().map(|mask| mask.count_ones()).sum();
            let values = *values[dealt as usize..]
                .first_chunk::<16>()
                .expect("a vector takes at most 16");
            _mm512_mask_expand_epi32(self.0[i], mask.0[i], join(cast(values)))
        }}
    }

    #[inline]
    #[target_feature(enable = "avx512bw,popcnt")]
    pub fn to_array(self) -> [u32; LANES] {
        cast([split(self.0[0]), split(self.0[1])])
    }

    /// The two big-endian words at each lane's byte of `bytes`, or else the last two.
    #[inline]
    #[target_feature(enable = "avx512bw,popcnt")]
    #[expect(unsafe_code, reason = "a gather takes a pointer")]
    pub fn gather_words(self, bytes: &[u8]) -> (Wide, Wide) {
        let last = bytes.len().checked_sub(8).expect("a stream is padded");
        // A gather's offsets are signed.
        let last = i32::try_from(last).expect("a stream is not huge");
        let offsets = self.min(splat(last as u32));
        let big_endian = _mm512_set4_epi32(0x0c0d0e0f, 0x08090a0b, 0x04050607, 0x00010203);
        let even = _mm512_setr_epi32(0, 2, 4, 6, 8, 10, 12, 14, 16, 18, 20, 22, 24, 26, 28, 30);
        let odd = _mm512_add_epi32(even, _mm512_set1_epi32(1));
        let mut first = self;
        let mut second = self;
        for i in 0..VECTORS {
            // SAFETY: no offset is negative or beyond `last`, so each eight bytes lie within
            // `bytes`.
            let gather =
                |offsets| unsafe { _mm512_i32gather_epi64::<1>(offsets, bytes.as_ptr().cast()) };
            let [low, high] = split(offsets.0[i]);
            let low = gather(low);
            let high = gather(high);
            first.0[i] =
                _mm512_shuffle_epi8(_mm512_permutex2var_epi32(low, even, high), big_endian);
            second.0[i] =
                _mm512_shuffle_epi8(_mm512_permutex2var_epi32(low, odd, high), big_endian);
        }
        (first, second)
    }
}

impl Mask {
    for_each_vector! { i;
        fn and_below(self, a: Wide, b: Wide) -> Mask {
            _mm512_mask_cmplt_epu32_mask(self.0[i], a.0[i], b.0[i])
        }
        fn and_at_least(self, a: Wide, b: Wide) -> Mask {
            _mm512_mask_cmpge_epu32_mask(self.0[i], a.0[i], b.0[i])
        }
        /// `a` in the lanes of the mask, and `b` in the others.
        fn pick(self, a: Wide, b: Wide) -> Wide { _mm512_mask_mov_epi32(b.0[i], self.0[i], a.0[i]) }
    }

    pub fn count(self) -> usize {
        self.0.iter().map(|mask| mask.count_ones() as usize).sum()
    }
}

impl Registers {
    #[inline]
    #[target_feature(enable = "avx512bw,popcnt")]
    pub fn new(words: [u32; 32]) -> Self {
        let [low, high] = cast(words);
        Self([join(low), join(high)])
    }

    // Each takes as many of an index's low bits as it needs, and ignores the others.
    for_each_vector! { i;
        fn among_16(self, index: Wide) -> Wide { _mm512_permutexvar_epi32(index.0[i], self.0[0]) }
        fn among_32(self, index: Wide) -> Wide {
            _mm512_permutex2var_epi32(self.0[0], index.0[i], self.0[1])
        }
        /// Reads the table as 16-bit values. Only the low half of each lane is of use.
        fn among_64(self, index: Wide) -> Wide {
            _mm512_permutex2var_epi16(self.0[0], index.0[i], self.0[1])
        }
    }
}

#[inline]
#[target_feature(enable = "avx512bw,popcnt")]
pub(super) fn splat(value: u32) -> Wide {
    Wide([_mm512_set1_epi32(value as i32); VECTORS])
}

// `bytemuck` casts vectors of up to 256 bits. These two compile to nothing beside a load or a
// store.

#[inline]
#[target_feature(enable = "avx512bw,popcnt")]
fn join([low, high]: [__m256i; 2]) -> __m512i {
    _mm512_inserti64x4::<1>(_mm512_castsi256_si512(low), high)
}

#[inline]
#[target_feature(enable = "avx512bw,popcnt")]
fn split(vector: __m512i) -> [__m256i; 2] {
    [
        _mm512_castsi512_si256(vector),
        _mm512_extracti64x4_epi64::<1>(vector),
    ]
}
