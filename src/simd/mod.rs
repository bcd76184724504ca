//! Which vector instructions the processor has, and how a kernel is written once for all of them.
//!
//! `fearless_simd` supplies the vectors of every processor. AVX2 and AVX-512 have ours besides,
//! because that crate's shuffles cross the whole vector, which costs several instructions, and
//! because it uses AVX-512 only from Ice Lake on.

pub(crate) mod dispatch;
pub(crate) mod integers;
mod level;

#[cfg(target_arch = "x86_64")]
pub(crate) use self::level::Avx512;
pub(crate) use self::level::{Portable, Simd};
