//! Compiles a kernel for an instruction set, under a name of its own.
//!
//! `fearless_simd` gives every kernel the same symbol, so a profile could not tell them apart.

/// Evaluates `$kernel` in a function whose symbol ends in `$name::$set`. All that the kernel calls
/// must be `#[inline(always)]`, or be compiled without those instructions.
#[cfg(target_arch = "x86_64")]
macro_rules! named {
    ($name:ident::avx2, $proof:expr, $kernel:expr) => {
        $crate::simd::dispatch::named!(
            @ $name, avx2, fearless_simd::x86::Avx2,
            "avx2,bmi1,bmi2,cmpxchg16b,f16c,fma,fxsr,lzcnt,movbe,popcnt,xsave", $proof, $kernel
        )
    };
    ($name:ident::avx512, $proof:expr, $kernel:expr) => {
        $crate::simd::dispatch::named!(
            @ $name, avx512, $crate::simd::Avx512, "avx512f,avx512bw,bmi1,bmi2", $proof, $kernel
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

/// Evaluates `$kernel` with the widest instruction set: AVX-512, AVX2, or a `Portable` one.
macro_rules! with_widest {
    ($name:ident, $simd:expr, $set:ident => $kernel:expr) => {
        match $simd {
            #[cfg(target_arch = "x86_64")]
            $crate::simd::Simd { avx512: Some($set), .. } => {
                $crate::simd::dispatch::named!($name::avx512, $set, $kernel)
            }
            #[cfg(target_arch = "x86_64")]
            simd if let Some($set) = simd.level.as_avx2() => {
                $crate::simd::dispatch::named!($name::avx2, $set, $kernel)
            }
            simd => fearless_simd::dispatch!(simd.level, portable => {
                let $set = $crate::simd::Portable(portable);
                $kernel
            }),
        }
    };
}
pub(crate) use with_widest;

/// As `fearless_simd::dispatch`, but with a name on AVX2.
macro_rules! with_simd {
    ($name:ident, $level:expr, $simd:ident => $kernel:expr) => {
        match $level {
            #[cfg(target_arch = "x86_64")]
            fearless_simd::Level::Avx2($simd) => $crate::simd::dispatch::named!($name::avx2, $simd, $kernel),
            level => fearless_simd::dispatch!(level, $simd => $kernel),
        }
    };
}
pub(crate) use with_simd;

/// Evaluates scalar code with the bit instructions that come with AVX2, where the processor has
/// them.
macro_rules! with_bit_instructions {
    ($name:ident, $level:expr, $kernel:expr) => {
        match $level {
            #[cfg(target_arch = "x86_64")]
            level if let Some(avx2) = level.as_avx2() => {
                $crate::simd::dispatch::named!($name::avx2, avx2, $kernel)
            }
            _ => $kernel,
        }
    };
}
pub(crate) use with_bit_instructions;
