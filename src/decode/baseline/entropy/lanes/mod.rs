//! Huffman-decodes 32 segments at once, one in each lane of two AVX-512 vectors.
//!
//! It trusts the first pass, and checks nothing. A wrong index gives wrong pixels and no worse.

mod codebook;
mod kernel;
mod wide;

use self::codebook::Codebook;
use super::bands::Job;
use crate::decode::baseline::Coding;
use crate::decode::baseline::coefficients::Block;
use crate::decode::baseline::headers::layout::McuLayout;
use crate::simd::Avx512;

/// The most blocks to decode before transforming them. More keep the lanes busier, but outgrow L2.
pub(crate) const BAND_BLOCKS: usize = 3072;

pub(crate) struct WideDecoder {
    avx512: Avx512,
    layout: McuLayout,
    codebook: Codebook,
}

impl WideDecoder {
    /// `None` if the file has restart markers within rows, or its tables do not fit in registers.
    pub fn new(avx512: Avx512, coding: &Coding) -> Option<Self> {
        let layout = coding.layout;
        let codebook = Codebook::new(&coding.components)?;
        if !coding.restart_interval.is_multiple_of(layout.columns()) {
            return None;
        }
        Some(Self {
            avx512,
            layout,
            codebook,
        })
    }

    /// Runs the jobs into `band`, which must be zeroed and end with a spare block.
    pub fn decode(&self, jobs: &[Job], stream: &[u8], band: &mut [Block]) {
        let components = self.layout.components_of_blocks().cycle();
        // A bit for each of a job's blocks that is chroma.
        let mut chroma = 0;
        for (block, component) in components.take(32).enumerate() {
            chroma |= u32::from(component > 0) << block;
        }
        kernel::decode(self.avx512, jobs, chroma, &self.codebook, stream, band);
    }
}
