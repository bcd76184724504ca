//! The decoder's promises as one check, for the tests and the fuzzer.

use xxhash_rust::xxh3::xxh3_64;

use super::{Doubtful, Entry, Index, IndexedJpeg, Instructions, Jpeg, Region};
use crate::pipeline::random::Rng;
use crate::pipeline::runtime::Simd;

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
    let levels = Simd::available();
    let first = index_and_read(&jpeg, levels[0].into(), grey);
    for &simd in &levels {
        let (instructions, name) = (simd.into(), simd.name());
        assert!(index_and_read(&jpeg, instructions, grey) == first, "the whole differs with {name}");
        let Ok((all, index)) = &first else {
            assert!(jpeg.index(instructions).is_err(), "the verdicts differ with {name}");
            continue;
        };
        let fresh = jpeg.index(instructions).expect("the verdicts differ");
        assert_eq!(fresh.index(), index, "the indexes differ with {name}");
        let stored = Index::from_bytes(index.as_bytes()).expect("an index loads");
        let known = jpeg.with_index(instructions, stored).expect("a file takes its own index");
        for indexed in [&fresh, &known, &fresh] {
            let region = any_region([jpeg.height(), jpeg.width()], &mut rng);
            let is_same = read(indexed, instructions, region, grey)
                == cropped(all, [jpeg.height(), jpeg.width()], region);
            assert!(is_same, "{region:?} differs with {name}");
        }
        check_shrinking(&fresh, levels[0].into(), instructions, grey, &mut rng);
        // What a collision of hashes would bring: any pixels will do.
        let wrong = jpeg.with_index(instructions, spoiled(index, bytes, &mut rng)).expect("the count fits");
        read(&wrong, instructions, any_region([jpeg.height(), jpeg.width()], &mut rng), grey);
        let longer: Vec<_> = index.entries().chain([Entry::default()]).collect();
        assert!(jpeg.with_index(instructions, Index::new(&longer)).is_err(), "an entry too many is taken");
    }
    first.is_ok()
}

pub(super) fn index_and_read(
    jpeg: &Jpeg,
    instructions: Instructions,
    grey: bool,
) -> Result<(Vec<u8>, Index), Doubtful> {
    let mut output = vec![0; jpeg.height() * jpeg.width() * if grey { 1 } else { 3 }];
    jpeg.index_and_read(instructions, grey, &mut output).map(|index| (output, index))
}

fn read(jpeg: &IndexedJpeg, instructions: Instructions, region: Region, grey: bool) -> Vec<u8> {
    let mut output = vec![0; region.height * region.width * if grey { 1 } else { 3 }];
    jpeg.read(instructions, region, grey, &mut output);
    output
}

/// A shrunk region must be that part of the whole shrunk image, which `widest` makes.
fn check_shrinking(
    jpeg: &IndexedJpeg,
    widest: Instructions,
    instructions: Instructions,
    grey: bool,
    rng: &mut Rng,
) {
    let factor = 2 << rng.below(3);
    let layout = jpeg.coding().layout;
    let size = [layout.height.div_ceil(factor), layout.width.div_ceil(factor)];
    let read = |instructions, region: Region| {
        let mut output = vec![0; region.height * region.width * if grey { 1 } else { 3 }];
        jpeg.read_shrunk(instructions, region, factor, grey, &mut output);
        output
    };
    let all = read(widest, Region { top: 0, left: 0, height: size[0], width: size[1] });
    let region = any_region(size, rng);
    assert!(
        read(instructions, region) == cropped(&all, size, region),
        "{region:?} differs, shrunk by {factor}"
    );
}

fn any_region(size: [usize; 2], rng: &mut Rng) -> Region {
    let [(top, height), (left, width)] = size.map(|side| {
        let length = if rng.chance(0.3) { side } else { 1 + rng.below(side) };
        (rng.below(side - length + 1), length)
    });
    Region { top, left, height, width }
}

fn cropped(all: &[u8], [height, width]: [usize; 2], region: Region) -> Vec<u8> {
    let channels = all.len() / (height * width);
    let rows = all.chunks(width * channels).skip(region.top).take(region.height);
    rows.map(|row| &row[region.left * channels..][..region.width * channels]).collect::<Vec<_>>().concat()
}

fn spoiled(index: &Index, bytes: &[u8], rng: &mut Rng) -> Index {
    let mut entries: Vec<_> = index.entries().collect();
    for entry in &mut entries {
        entry.position = match rng.below(8) {
            0 => rng.next_u64() as u32,
            1 => u32::MAX - rng.below(64) as u32,
            2 | 3 => rng.below(8 * bytes.len()) as u32,
            _ => continue,
        };
        entry.predictors = [0; 3].map(|_| rng.next_u64() as i16);
    }
    Index::new(&entries)
}
