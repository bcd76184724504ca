use std::fs;
use std::path::{Path, PathBuf};

use image::{GenericImageView, RgbImage};
use walkdir::WalkDir;

use super::Jpeg;
use super::exercise::{WholeImage, exercise_jpeg};
use crate::pipeline::random::Rng;
use crate::simd::Simd;

/// The path and the bytes of each JPEG under a folder.
fn jpegs_under(folder: impl AsRef<Path>) -> Vec<(PathBuf, Vec<u8>)> {
    let mut jpegs = Vec::new();
    for entry in WalkDir::new(folder).sort_by_file_name() {
        let path = entry.unwrap().into_path();
        if !path.is_file() {
            continue;
        }
        let bytes = fs::read(&path).unwrap();
        if bytes.starts_with(&[0xff, 0xd8]) {
            jpegs.push((path, bytes));
        }
    }
    jpegs
}

/// One file in each layout, from `scripts/fixtures/jpegs.sh`. Beside each is a PNG of the pixels
/// that libjpeg-turbo gives.
fn fixtures() -> Vec<(PathBuf, Vec<u8>)> {
    let files = jpegs_under("tests/images/jpegs");
    assert_eq!(files.len(), 7);
    files
}

fn decode(file: &[u8], simd: Simd, factor: usize) -> RgbImage {
    let jpeg = Jpeg::parse(file).unwrap().index(simd).unwrap();
    let WholeImage { pixels, size, .. } = WholeImage::read(&jpeg, simd, factor, false);
    RgbImage::from_raw(size.width as u32, size.height as u32, pixels).unwrap()
}

#[test]
fn each_layout_gives_libjpeg_turbos_pixels() {
    for (path, bytes) in fixtures() {
        let expected = image::open(path.with_extension("png")).unwrap();
        for simd in Simd::available() {
            let ours = decode(&bytes, simd, 1);
            assert!(
                ours.as_raw() == expected.as_bytes(),
                "{path:?} differs with {}",
                simd.name()
            );
        }
    }
}

#[test]
fn pixels_depend_on_no_index_region_or_simd_level() {
    for (path, mut bytes) in fixtures().into_iter().chain(jpegs_under("assets/pets")) {
        for _ in 0..2 + 100_000 / bytes.len() {
            assert!(exercise_jpeg(&bytes), "{path:?}");
            // Bytes after the image's end change nothing but the regions drawn.
            bytes.push(0);
        }
    }
}

/// The reference averages libjpeg-turbo's pixels, which were upsampled and clamped first, so it is
/// not exact.
#[test]
fn shrunk_pixels_are_the_means_of_their_squares() {
    for (path, bytes) in fixtures() {
        let full = image::open(path.with_extension("png")).unwrap().to_rgb8();
        for factor in [2, 4, 8] {
            let shrunk = decode(&bytes, Simd::new().unwrap(), factor as usize);
            let whole_squares = shrunk.view(0, 0, full.width() / factor, full.height() / factor);
            let mut errors = Vec::new();
            for (x, y, ours) in whole_squares.pixels() {
                let square = full.view(x * factor, y * factor, factor, factor);
                for channel in 0..3 {
                    let sum: f64 = square
                        .pixels()
                        .map(|(_, _, pixel)| f64::from(pixel[channel]))
                        .sum();
                    let mean = sum / f64::from(factor * factor);
                    errors.push((mean - f64::from(ours[channel])).abs());
                }
            }
            let error = errors.iter().sum::<f64>() / errors.len() as f64;
            assert!(
                error < 1.5,
                "{path:?} shrunk by {factor} is off by {error} levels"
            );
        }
    }
}

#[test]
fn mutated_files_do_no_harm() {
    let mut rng = Rng::new(1);
    let mut decoded = 0;
    for (_, original) in fixtures() {
        for _ in 0..400 {
            let mut bytes = original.clone();
            for _ in 0..=rng.below(3) {
                bytes[rng.below(original.len())] ^= 1 << rng.below(8);
            }
            decoded += usize::from(exercise_jpeg(&bytes));
        }
    }
    assert!(
        (280..2520).contains(&decoded),
        "{decoded} of 2,800 decoded: both verdicts must be common"
    );
}

#[test]
fn no_truncated_file_decodes() {
    for (path, bytes) in fixtures() {
        for length in (0..bytes.len() - 2).step_by(7) {
            let cut = &bytes[..length];
            let closed = [cut, &[0xff, 0xd9]].concat();
            assert!(!exercise_jpeg(cut), "{path:?} cut at {length}");
            assert!(
                !exercise_jpeg(&closed),
                "{path:?} cut and closed at {length}"
            );
        }
    }
}

#[test]
fn a_file_needs_no_end_marker() {
    for (path, bytes) in fixtures() {
        for missing in [1, 2] {
            assert!(exercise_jpeg(&bytes[..bytes.len() - missing]), "{path:?}");
        }
    }
}

#[test]
#[ignore = "needs FEEDLINE_TEST_DATA"]
fn published_photos_are_taken() {
    let data = PathBuf::from(std::env::var_os("FEEDLINE_TEST_DATA").unwrap());
    let stride = std::env::var("FEEDLINE_TEST_STRIDE").map_or(1, |stride| stride.parse().unwrap());
    let taken = |folder| {
        let files = jpegs_under(data.join(folder));
        let verdicts = files
            .iter()
            .step_by(stride)
            .map(|(_, bytes)| exercise_jpeg(bytes));
        verdicts.map(usize::from).sum::<usize>()
    };
    let imagenet = taken("imagenet");
    let pets = taken("pets");
    let formats = taken("formats");
    println!("taken: {imagenet} of imagenet, {pets} of pets, {formats} of formats");
    // A part of the files may hold more than its share of those that are not baseline.
    let least = |of_all: usize| (of_all / stride).saturating_sub(stride - 1).max(1);
    assert!(imagenet >= least(250));
    assert!(pets >= least(1940));
}
