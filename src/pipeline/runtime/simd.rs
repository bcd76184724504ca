use fearless_simd::Level;

use crate::error::{Error, Result};

/// The widest SIMD that the processor has, or that `FEEDLINE_SIMD` allows.
#[derive(Clone, Copy, Debug)]
pub(crate) struct Simd {
    pub level: Level,
    /// Whether kernels may look for AVX-512 themselves. `level` has it only from Ice Lake on, which
    /// leaves out many servers.
    pub allows_avx512: bool,
}

impl Simd {
    pub fn new() -> Result<Self> {
        let wanted = std::env::var("FEEDLINE_SIMD").unwrap_or_default();
        let available = Self::available();
        available.iter().copied().find(|simd| wanted.is_empty() || simd.name() == wanted).ok_or_else(|| {
            let names: Vec<_> = available.into_iter().map(Self::name).collect();
            Error::device(format!(
                "FEEDLINE_SIMD is \"{wanted}\", and this processor has {}",
                names.join(", ")
            ))
        })
    }

    pub fn name(self) -> &'static str {
        match self.level {
            _ if self.allows_avx512 => "avx512",
            #[cfg(target_arch = "x86_64")]
            Level::Avx2(_) => "avx2",
            #[cfg(target_arch = "x86_64")]
            Level::Sse4_2(_) => "sse4.2",
            #[cfg(target_arch = "x86_64")]
            Level::Sse2(_) => "sse2",
            #[cfg(target_arch = "aarch64")]
            Level::Neon(_) => "neon",
            _ => "portable",
        }
    }

    /// The widest first.
    #[cfg(target_arch = "x86_64")]
    pub fn available() -> Vec<Self> {
        let level = Level::new();
        let widest = is_x86_feature_detected!("avx512bw").then_some(Self { level, allows_avx512: true });
        let others = [
            level.as_avx2().map(Level::Avx2),
            level.as_sse4_2().map(Level::Sse4_2),
            level.as_sse2().map(Level::Sse2),
        ];
        widest
            .into_iter()
            .chain(others.into_iter().flatten().map(|level| Self { level, allows_avx512: false }))
            .collect()
    }

    #[cfg(not(target_arch = "x86_64"))]
    pub fn available() -> Vec<Self> {
        vec![Self { level: Level::new(), allows_avx512: false }]
    }
}
