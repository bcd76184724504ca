//! Finds the widest instructions that the processor has.

use fearless_simd::Level;

use crate::error::{Error, Result};

/// The instructions that kernels may use.
#[derive(Clone, Copy, Debug)]
pub(crate) struct Simd {
    pub level: Level,
    /// `level` has AVX-512 only from Ice Lake on, which leaves out many servers.
    #[cfg(target_arch = "x86_64")]
    pub avx512: Option<Avx512>,
}

/// Proof that the processor has AVX-512 F and BW, and all of the AVX2 level.
#[cfg(target_arch = "x86_64")]
#[derive(Clone, Copy, Debug)]
pub(crate) struct Avx512(());

/// One of `fearless_simd`'s instruction sets, for which there are no vectors of our own.
#[derive(Clone, Copy)]
pub(crate) struct Portable<S>(pub S);

impl Simd {
    /// The widest that the processor has, or else the one that `FEEDLINE_SIMD` names.
    pub fn new() -> Result<Self> {
        let wanted = std::env::var("FEEDLINE_SIMD").unwrap_or_default();
        let available = Self::available();
        if let Some(&simd) = available
            .iter()
            .find(|simd| wanted.is_empty() || simd.name() == wanted)
        {
            return Ok(simd);
        }
        let names: Vec<_> = available.into_iter().map(Self::name).collect();
        let names = names.join(", ");
        Err(Error::device(format!(
            "FEEDLINE_SIMD is \"{wanted}\", and this processor has {names}"
        )))
    }

    pub fn name(self) -> &'static str {
        match self.level {
            #[cfg(target_arch = "x86_64")]
            _ if self.avx512.is_some() => "avx512",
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

    /// All that the processor has, the widest first.
    #[cfg(target_arch = "x86_64")]
    pub fn available() -> Vec<Self> {
        let best = Level::new();
        let mut available = Vec::new();
        let has_avx512 =
            is_x86_feature_detected!("avx512f") && is_x86_feature_detected!("avx512bw");
        if has_avx512 && best.as_avx2().is_some() {
            available.push(Self {
                level: best,
                avx512: Some(Avx512(())),
            });
        }
        let narrower = [
            best.as_avx2().map(Level::Avx2),
            best.as_sse4_2().map(Level::Sse4_2),
            best.as_sse2().map(Level::Sse2),
        ];
        for level in narrower.into_iter().flatten() {
            available.push(Self {
                level,
                avx512: None,
            });
        }
        available
    }

    #[cfg(not(target_arch = "x86_64"))]
    pub fn available() -> Vec<Self> {
        vec![Self {
            level: Level::new(),
        }]
    }
}
