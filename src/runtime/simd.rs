use fearless_simd::Level;

use crate::error::{Error, Result};

/// The widest SIMD that the processor has, or that `FEEDLINE_SIMD` allows.
#[derive(Clone, Copy, Debug)]
pub(crate) struct Simd {
    pub level: Level,
    /// Whether the level was asked for, so that no kernel may look for more.
    pub is_capped: bool,
}

impl Simd {
    pub fn new() -> Result<Self> {
        match std::env::var("FEEDLINE_SIMD").unwrap_or_default().as_str() {
            "" => Ok(Self { level: Level::new(), is_capped: false }),
            name => Self::available().find(|simd| simd.name() == name).ok_or_else(|| {
                let names: Vec<_> = Self::available().map(Self::name).collect();
                Error::device(format!(
                    "FEEDLINE_SIMD is \"{name}\", and this processor has {}",
                    names.join(", ")
                ))
            }),
        }
    }

    fn available() -> impl Iterator<Item = Self> {
        let best = Level::new();
        #[cfg(any(target_arch = "x86", target_arch = "x86_64"))]
        let levels = [
            best.as_avx512().map(Level::Avx512),
            best.as_avx2().map(Level::Avx2),
            best.as_sse4_2().map(Level::Sse4_2),
            best.as_sse2().map(Level::Sse2),
        ];
        #[cfg(not(any(target_arch = "x86", target_arch = "x86_64")))]
        let levels = [Some(best)];
        levels.into_iter().flatten().map(|level| Self { level, is_capped: true })
    }

    pub fn name(self) -> &'static str {
        match self.level {
            #[cfg(any(target_arch = "x86", target_arch = "x86_64"))]
            Level::Avx512(_) => "avx512",
            #[cfg(any(target_arch = "x86", target_arch = "x86_64"))]
            Level::Avx2(_) => "avx2",
            #[cfg(any(target_arch = "x86", target_arch = "x86_64"))]
            Level::Sse4_2(_) => "sse4.2",
            #[cfg(any(target_arch = "x86", target_arch = "x86_64"))]
            Level::Sse2(_) => "sse2",
            #[cfg(target_arch = "aarch64")]
            Level::Neon(_) => "neon",
            _ => "portable",
        }
    }
}
