//! The decoder's promises as one check, for the tests and the fuzzer.

use xxhash_rust::xxh3::xxh3_64;

use super::{Doubtful, Index, Instructions, Jpeg, Region};
use crate::random::Rng;
use crate::runtime::Simd;

/// Larger images would slow the fuzzer down, and take no other path.
const MOST_PIXELS: usize = 1 << 21;

/// Panics unless every SIMD level judges the file alike and gives the same pixels, for a region as
/// for the whole, with an index as without. Wrong indexes must do no harm. Returns whether it decodes.
pub fn exercise_jpeg(bytes: &[u8]) -> bool {
    let Some(jpeg) = Jpeg::parse(bytes).filter(|jpeg| jpeg.width() * jpeg.height() <= MOST_PIXELS) else {
        return false;
    };
    let mut rng = Rng::new(xxh3_64(bytes));
    let grey = rng.chance(0.2);
    let decode = |simd: Simd, index: Option<&Index>, region| pixels(&jpeg, simd.into(), index, region, grey);
    let levels = Simd::available();
    let first = decode(levels[0], None, whole(&jpeg));
    for simd in levels {
        let region = any_region(&jpeg, &mut rng);
        let Ok((all, Some(index))) = &first else {
            assert_eq!(decode(simd, None, region), Err(Doubtful), "the verdict depends on {region:?}");
            continue;
        };
        let expected = cropped(all, &jpeg, region);
        let stale = Index { hash: !index.hash, ..spoiled(index, bytes, &mut rng) };
        for (given, made) in [(None, Some(index)), (Some(index), None), (Some(&stale), Some(index))] {
            let is_same = decode(simd, given, region) == Ok((expected.clone(), made.cloned()));
            assert!(is_same, "{region:?} differs with {}", simd.name());
        }
        // What a collision of hashes would bring: any pixels or an error will do.
        let _ = decode(simd, Some(&spoiled(index, bytes, &mut rng)), region);
    }
    first.is_ok()
}

pub(super) fn pixels(
    jpeg: &Jpeg,
    instructions: Instructions,
    index: Option<&Index>,
    region: Region,
    grey: bool,
) -> Result<(Vec<u8>, Option<Index>), Doubtful> {
    let mut output = vec![0; region.height * region.width * if grey { 1 } else { 3 }];
    jpeg.decode(instructions, index, region, grey, &mut output).map(|index| (output, index))
}

pub(super) fn whole(jpeg: &Jpeg) -> Region {
    Region { top: 0, left: 0, height: jpeg.height(), width: jpeg.width() }
}

fn any_region(jpeg: &Jpeg, rng: &mut Rng) -> Region {
    let [(top, height), (left, width)] = [jpeg.height(), jpeg.width()].map(|side| {
        let length = if rng.chance(0.3) { side } else { 1 + rng.below(side) };
        (rng.below(side - length + 1), length)
    });
    Region { top, left, height, width }
}

fn cropped(all: &[u8], jpeg: &Jpeg, region: Region) -> Vec<u8> {
    let channels = all.len() / (jpeg.height() * jpeg.width());
    let rows = all.chunks(jpeg.width() * channels).skip(region.top).take(region.height);
    rows.map(|row| &row[region.left * channels..][..region.width * channels]).collect::<Vec<_>>().concat()
}

fn spoiled(index: &Index, bytes: &[u8], rng: &mut Rng) -> Index {
    let mut index = index.clone();
    for entry in &mut index.entries {
        entry.position = match rng.below(8) {
            0 => rng.next_u64() as u32,
            1 => u32::MAX - rng.below(64) as u32,
            2 | 3 => rng.below(8 * bytes.len()) as u32,
            _ => continue,
        };
        entry.predictors = [0; 3].map(|_| rng.next_u64() as i16);
    }
    index
}
