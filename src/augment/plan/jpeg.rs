//! The numbers with which a JPEG is made.

use std::f64::consts::PI;

/// The values of an 8×8 block, by rows.
pub(crate) type JpegBlock = [[f32; 8]; 8];

// The example tables in annex K of the JPEG standard, which libjpeg uses at quality 50.
const LUMA_STEPS: [[u8; 8]; 8] = [
    [16, 11, 10, 16, 24, 40, 51, 61],
    [12, 12, 14, 19, 26, 58, 60, 55],
    [14, 13, 16, 24, 40, 57, 69, 56],
    [14, 17, 22, 29, 51, 87, 80, 62],
    [18, 22, 37, 56, 68, 109, 103, 77],
    [24, 35, 55, 64, 81, 104, 113, 92],
    [49, 64, 78, 87, 103, 121, 120, 101],
    [72, 92, 95, 98, 112, 100, 103, 99],
];
const CHROMA_STEPS: [[u8; 8]; 8] = [
    [17, 18, 24, 47, 99, 99, 99, 99],
    [18, 21, 26, 66, 99, 99, 99, 99],
    [24, 26, 56, 99, 99, 99, 99, 99],
    [47, 66, 99, 99, 99, 99, 99, 99],
    [99; 8],
    [99; 8],
    [99; 8],
    [99; 8],
];

#[derive(Clone, Debug)]
pub(crate) struct JpegTables {
    /// The cosine transform's matrix. A row is a frequency, and its inverse is its transpose.
    pub cosines: JpegBlock,
    /// Each coefficient is rounded to a multiple of its entry in one of these.
    pub luma_steps: JpegBlock,
    pub chroma_steps: JpegBlock,
}

impl JpegTables {
    /// Scales the tables to a quality from 1 to 100, as libjpeg does.
    pub fn new(quality: usize) -> Self {
        let percent = if quality < 50 {
            5000 / quality
        } else {
            200 - 2 * quality
        };
        let scaled = |row: [u8; 8]| {
            row.map(|step| ((usize::from(step) * percent + 50) / 100).clamp(1, 255) as f32)
        };
        let cosine = |frequency: usize, x: usize| {
            let scale = if frequency == 0 { 0.125f64.sqrt() } else { 0.5 };
            (scale * (PI / 8.0 * (x as f64 + 0.5) * frequency as f64).cos()) as f32
        };
        Self {
            cosines: std::array::from_fn(|frequency| std::array::from_fn(|x| cosine(frequency, x))),
            luma_steps: LUMA_STEPS.map(scaled),
            chroma_steps: CHROMA_STEPS.map(scaled),
        }
    }
}
