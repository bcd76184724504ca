//! The decoder's promises as one check, for the tests and the fuzzer.

use std::ops::Range;

use xxhash_rust::xxh3::xxh3_64;

use super::{Index, IndexEntry, IndexedJpeg, Jpeg};
use crate::image::{Rect, Size};
use crate::pipeline::random::Rng;
use crate::simd::Simd;

/// Larger images would slow the fuzzer down, and take no other path.
const MOST_PIXELS: usize = 1 << 21;

/// Checks the indexed decoder on any bytes, and returns whether they decode.
///
/// # Panics
///
/// Unless every SIMD level judges the file alike and gives the same pixels, for a region as for the
/// whole, and with a stored index as with a new one. A wrong index must do no harm.
pub fn exercise_jpeg(file: &[u8]) -> bool {
    let Some(jpeg) = Jpeg::parse(file) else {
        return false;
    };
    if jpeg.width() * jpeg.height() > MOST_PIXELS {
        return false;
    }
    let levels = Simd::available();
    let widest = levels[0];
    let Ok(reference) = jpeg.index(widest) else {
        for &simd in &levels {
            assert!(
                jpeg.index(simd).is_err(),
                "the verdicts differ with {}",
                simd.name()
            );
        }
        return false;
    };

    let mut rng = Rng::new(xxh3_64(file));
    let grey = rng.chance(0.2);
    let full = WholeImage::read(&reference, widest, 1, grey);
    let index = reference.index();
    for &simd in &levels {
        let fresh = jpeg.index(simd).expect("the verdicts differ");
        assert_eq!(
            fresh.index(),
            index,
            "the indexes differ with {}",
            simd.name()
        );
        full.check_region(&fresh, simd, fresh.coding().layout.whole());

        let stored = Index::from_bytes(index.as_bytes()).expect("an index loads");
        let known = jpeg
            .with_index(simd, stored)
            .expect("a file takes its own index");
        for indexed in [&fresh, &known, &fresh] {
            full.check_region(indexed, simd, any_region(full.size, &mut rng));
        }

        let shrunk = WholeImage::read(&reference, widest, 2 << rng.below(3), grey);
        shrunk.check_region(&fresh, simd, any_region(shrunk.size, &mut rng));

        // This is what a collision of hashes would bring. Any pixels will do.
        let wrong_index = spoiled(index, file.len(), &mut rng);
        let wrong = jpeg.with_index(simd, wrong_index).expect("the count fits");
        read(&wrong, simd, any_region(full.size, &mut rng), 1, grey);

        let longer: Vec<_> = index.entries().chain([IndexEntry::default()]).collect();
        assert!(
            jpeg.with_index(simd, Index::new(&longer)).is_err(),
            "an entry too many is taken"
        );
    }
    true
}

/// All the pixels of a file, which its regions are compared with.
pub(super) struct WholeImage {
    pub pixels: Vec<u8>,
    pub size: Size,
    factor: usize,
    grey: bool,
}

impl WholeImage {
    pub fn read(jpeg: &IndexedJpeg, simd: Simd, factor: usize, grey: bool) -> Self {
        let layout = jpeg.coding().layout;
        let size = Size {
            height: layout.height.div_ceil(factor),
            width: layout.width.div_ceil(factor),
        };
        let pixels = read(jpeg, simd, size.as_rect(), factor, grey);
        Self {
            pixels,
            size,
            factor,
            grey,
        }
    }

    fn check_region(&self, jpeg: &IndexedJpeg, simd: Simd, region: Rect) {
        let found = read(jpeg, simd, region, self.factor, self.grey);
        let is_same = found == self.cropped(region);
        assert!(
            is_same,
            "{region:?} differs with {}, shrunk by {}",
            simd.name(),
            self.factor
        );
    }

    fn cropped(&self, region: Rect) -> Vec<u8> {
        let channels = channels(self.grey);
        let mut cropped = Vec::new();
        for y in region.top..region.top + region.height {
            let start = (y * self.size.width + region.left) * channels;
            cropped.extend_from_slice(&self.pixels[start..][..region.width * channels]);
        }
        cropped
    }
}

fn channels(grey: bool) -> usize {
    if grey { 1 } else { 3 }
}

fn read(jpeg: &IndexedJpeg, simd: Simd, region: Rect, factor: usize, grey: bool) -> Vec<u8> {
    let mut output = vec![0; region.height * region.width * channels(grey)];
    jpeg.read(simd, region, factor, grey, &mut output);
    output
}

fn any_region(size: Size, rng: &mut Rng) -> Rect {
    let rows = any_span(size.height, rng);
    let columns = any_span(size.width, rng);
    Rect {
        top: rows.start,
        left: columns.start,
        height: rows.len(),
        width: columns.len(),
    }
}

/// Draws a part of a side, which is often all of it.
fn any_span(side: usize, rng: &mut Rng) -> Range<usize> {
    let length = if rng.chance(0.3) {
        side
    } else {
        1 + rng.below(side)
    };
    let start = rng.below(side - length + 1);
    start..start + length
}

/// Points half of the entries somewhere else: anywhere, to the last positions, or into the file.
fn spoiled(index: &Index, file_bytes: usize, rng: &mut Rng) -> Index {
    let mut entries: Vec<_> = index.entries().collect();
    for entry in &mut entries {
        entry.position = match rng.below(8) {
            0 => rng.next_u64() as u32,
            1 => u32::MAX - rng.below(64) as u32,
            2 | 3 => rng.below(8 * file_bytes) as u32,
            _ => continue,
        };
        entry.predictors = std::array::from_fn(|_| rng.next_u64() as i16);
    }
    Index::new(&entries)
}
