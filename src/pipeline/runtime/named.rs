//! Compiles a kernel for an instruction set, under a name of its own.
//!
//! `fearless_simd` gives every kernel the same symbol, so a profile could not tell them apart.

/// Proof that the processor has AVX-512 F and BW, and all of the AVX2 level.
#[cfg(target_arch = "x86_64")]
#[derive(Clone, Copy, Debug)]
pub(crate) struct Avx512(());

#[cfg(target_arch = "x86_64")]
impl Avx512 {
    /// `None` also if `simd` forbids it.
    pub fn detect(simd: crate::pipeline::runtime::Simd) -> Option<Self> {
        let is_present = is_x86_feature_detected!("avx512f") && is_x86_feature_detected!("avx512bw");
        (is_present && simd.allows_avx512 && simd.level.as_avx2().is_some()).then_some(Self(()))
    }
}

/// Evaluates `$kernel` in a function whose symbol ends in `$name::$set`. All that the kernel calls must be
/// `#[inline(always)]`, or be compiled without those instructions.
#[cfg(target_arch = "x86_64")]
macro_rules! named {
    ($name:ident::avx2, $proof:expr, $kernel:expr) => {
        $crate::pipeline::runtime::named::named!(
            @ $name, avx2, fearless_simd::x86::Avx2,
            "avx2,bmi1,bmi2,cmpxchg16b,f16c,fma,fxsr,lzcnt,movbe,popcnt,xsave", $proof, $kernel
        )
    };
    ($name:ident::avx512, $proof:expr, $kernel:expr) => {
        $crate::pipeline::runtime::named::named!(
            @ $name, avx512, $crate::pipeline::runtime::named::Avx512, "avx512f,avx512bw,bmi1,bmi2", $proof, $kernel
        )
    };
    (@ $name:ident, $set:ident, $Proof:ty, $features:literal, $proof:expr, $kernel:expr) => {{
        #[allow(unsafe_code, reason = "only a function can name target features")]
        mod $name {
            #[inline(always)]
            pub fn run<T>(_: $Proof, kernel: impl FnOnce() -> T) -> T {
                // SAFETY: the first argument exists only if the processor has these features.
                unsafe { $set(kernel) }
            }

            #[target_feature(enable = $features)]
            fn $set<T>(kernel: impl FnOnce() -> T) -> T {
                kernel()
            }
        }
        $name::run($proof, #[inline(always)] || $kernel)
    }};
}
#[cfg(target_arch = "x86_64")]
pub(crate) use named;

/// As `fearless_simd::dispatch`, but with a name on AVX2.
macro_rules! with_simd {
    ($name:ident, $level:expr, $simd:ident => $kernel:expr) => {
        match $level {
            #[cfg(target_arch = "x86_64")]
            fearless_simd::Level::Avx2($simd) => $crate::pipeline::runtime::named::named!($name::avx2, $simd, $kernel),
            level => fearless_simd::dispatch!(level, $simd => $kernel),
        }
    };
}
pub(crate) use with_simd;

/// Evaluates scalar code with the bit instructions that come with AVX2, where the processor has them.
macro_rules! with_bit_instructions {
    ($name:ident, $level:expr, $kernel:expr) => {
        match $level {
            #[cfg(target_arch = "x86_64")]
            level if let Some(avx2) = level.as_avx2() => {
                $crate::pipeline::runtime::named::named!($name::avx2, avx2, $kernel)
            }
            _ => $kernel,
        }
    };
}
pub(crate) use with_bit_instructions;
