//! The shaders against the CPU decoder, which is itself held to libjpeg-turbo's bytes.

mod generate;
mod harness;

use std::path::{Path, PathBuf};

use image::metadata::Orientation;

use self::generate::any_jpeg;
use self::harness::{CropRequest, DecoderHarness};
use super::kernels::DecoderTuning;
use crate::decode::Turned;
use crate::decode::baseline::{Index, IndexedJpeg, Jpeg};
use crate::image::{Rect, Size};
use crate::pipeline::random::Rng;
use crate::simd::Simd;

fn indexed(bytes: &[u8]) -> Option<IndexedJpeg> {
    Jpeg::parse(bytes)?.index(Simd::available()[0]).ok()
}

fn files_under(folder: impl AsRef<Path>) -> impl Iterator<Item = (PathBuf, Vec<u8>)> {
    let entries = walkdir::WalkDir::new(folder)
        .sort_by_file_name()
        .into_iter();
    let paths = entries
        .map(|entry| entry.unwrap().into_path())
        .filter(|path| path.is_file());
    paths.map(|path| (path.clone(), std::fs::read(path).unwrap()))
}

/// Returns a file in each layout.
fn fixtures() -> Vec<Vec<u8>> {
    let files =
        files_under("tests/images/jpegs").filter(|(path, _)| path.extension().unwrap() == "jpg");
    let files: Vec<_> = files.map(|(_, bytes)| bytes).collect();
    assert_eq!(files.len(), 7);
    files
}

fn any_request<'a>(jpeg: &'a IndexedJpeg, is_whole: bool, rng: &mut Rng) -> CropRequest<'a> {
    let orientation = Orientation::from_exif(1 + rng.below(8) as u8).unwrap();
    let picture = Turned(orientation).upright(Size {
        height: jpeg.height(),
        width: jpeg.width(),
    });
    let [rows, columns] = [picture.height, picture.width].map(|side| {
        let length = if is_whole { side } else { 1 + rng.below(side) };
        let start = rng.below(side - length + 1);
        start..start + length
    });
    let rect = Rect::spanning(rows, columns);
    CropRequest {
        jpeg,
        orientation,
        rect,
        grey: rng.chance(0.2),
        is_resident: rng.chance(0.5),
    }
}

/// Decodes each file whole and in `regions` random regions, all in one submission.
#[track_caller]
fn assert_as_on_the_cpu(
    harness: &DecoderHarness,
    jpegs: &[IndexedJpeg],
    regions: usize,
    rng: &mut Rng,
) {
    let mut requests = Vec::new();
    for jpeg in jpegs {
        requests.extend((0..=regions).map(|region| any_request(jpeg, region == 0, rng)));
    }
    for (number, (request, pixels)) in requests.iter().zip(harness.decode(&requests)).enumerate() {
        let CropRequest {
            orientation,
            rect,
            grey,
            is_resident,
            ..
        } = request;
        assert!(
            pixels == request.expected(),
            "file {} differs in {rect:?}: {orientation:?}, grey: {grey}, resident: {is_resident}",
            number / (1 + regions)
        );
    }
}

#[test]
fn each_layout_decodes_as_on_the_cpu() {
    let Some(harness) = DecoderHarness::new(DecoderTuning::default()) else {
        return;
    };
    let jpegs: Vec<_> = fixtures()
        .iter()
        .map(|bytes| indexed(bytes).unwrap())
        .collect();
    assert_as_on_the_cpu(&harness, &jpegs, 40, &mut Rng::new(1));
    let photos: Vec<_> = files_under("assets/pets")
        .filter_map(|(_, bytes)| indexed(&bytes))
        .collect();
    assert_as_on_the_cpu(&harness, &photos, 2, &mut Rng::new(2));
}

#[test]
fn generated_files_decode_as_on_the_cpu_however_the_kernels_are_tuned() {
    let mut rng = Rng::new(3);
    let narrow = DecoderTuning {
        lookup_bits: 7,
        threads: 32,
    };
    for (tuning, files) in [(DecoderTuning::default(), 200), (narrow, 40)] {
        let Some(harness) = DecoderHarness::new(tuning) else {
            return;
        };
        let jpegs: Vec<_> = (0..files)
            .map(|_| indexed(&any_jpeg(&mut rng)).unwrap())
            .collect();
        assert_as_on_the_cpu(&harness, &jpegs, 3, &mut rng);
    }
}

#[test]
fn mutated_files_that_are_taken_decode_as_on_the_cpu() {
    let Some(harness) = DecoderHarness::new(DecoderTuning::default()) else {
        return;
    };
    let mut rng = Rng::new(4);
    let mut jpegs = Vec::new();
    for original in fixtures() {
        for _ in 0..100 {
            let mut bytes = original.clone();
            for _ in 0..=rng.below(3) {
                bytes[rng.below(original.len())] ^= 1 << rng.below(8);
            }
            jpegs.extend(indexed(&bytes));
        }
    }
    assert!(jpegs.len() > 70, "only {} are taken", jpegs.len());
    assert_as_on_the_cpu(&harness, &jpegs, 1, &mut rng);
}

/// Returns the file with some bytes of its scan or tables changed, and wrong entries in its index.
fn spoiled(bytes: &[u8], index: &Index, rng: &mut Rng) -> Option<IndexedJpeg> {
    let mut bytes = bytes.to_vec();
    let mut entries = index.as_bytes().to_vec();
    for _ in 0..rng.below(4) {
        let place = rng.below(bytes.len());
        bytes[place] = rng.next_u64() as u8;
    }
    // A stored entry is a position of 4 bytes, and then 6 bytes of predictors.
    for entry in entries.chunks_mut(10) {
        let position = match rng.below(8) {
            0 => rng.next_u64() as u32,
            1 => u32::MAX - rng.below(64) as u32,
            2 | 3 => rng.below(8 * bytes.len()) as u32,
            _ => continue,
        };
        entry.fill_with(|| rng.next_u64() as u8);
        entry[..4].copy_from_slice(&position.to_le_bytes());
    }
    Jpeg::parse(&bytes)?
        .with_index(Simd::available()[0], Index::from_bytes(&entries)?)
        .ok()
}

#[test]
fn a_wrong_index_spoils_no_other_image() {
    let Some(harness) = DecoderHarness::new(DecoderTuning::default()) else {
        return;
    };
    let mut rng = Rng::new(5);
    let mut pairs = Vec::new();
    for _ in 0..150 {
        let bytes = any_jpeg(&mut rng);
        let sound = indexed(&bytes).unwrap();
        if let Some(spoiled) = spoiled(&bytes, sound.index(), &mut rng) {
            pairs.push([spoiled, sound]);
        }
    }
    assert!(
        pairs.len() > 75,
        "only {} spoiled files are taken",
        pairs.len()
    );
    let requests: Vec<_> = pairs
        .as_flattened()
        .iter()
        .map(|jpeg| any_request(jpeg, rng.chance(0.5), &mut rng))
        .collect();
    for (number, (request, pixels)) in requests.iter().zip(harness.decode(&requests)).enumerate() {
        let is_spoiled = number % 2 == 0;
        assert!(
            is_spoiled || pixels == request.expected(),
            "image {number} differs"
        );
    }
}

#[test]
#[ignore = "needs FEEDLINE_TEST_DATA"]
fn published_photos_decode_as_on_the_cpu() {
    let harness = DecoderHarness::new(DecoderTuning::default()).expect("there is no GPU adapter");
    let mut rng = Rng::new(6);
    let mut count = 0;
    let stride = std::env::var("FEEDLINE_TEST_STRIDE").map_or(1, |stride| stride.parse().unwrap());
    let files = files_under(std::env::var_os("FEEDLINE_TEST_DATA").unwrap());
    let jpegs = files.filter_map(|(path, bytes)| Some((path, indexed(&bytes)?)));
    for (path, jpeg) in jpegs.step_by(stride) {
        // The runner shows this only after a failure, when the last line names the file.
        println!("{path:?}");
        assert_as_on_the_cpu(&harness, &[jpeg], 2, &mut rng);
        count += 1;
    }
    println!("{count} files");
    assert!(count >= 2190 / stride);
}
