use std::fs;
use std::path::{Path, PathBuf};

use image::GenericImageView;

use super::exercise::{exercise_jpeg, index_and_read};
use super::{Jpeg, Region};
use crate::pipeline::random::Rng;
use crate::pipeline::runtime::Simd;

fn jpegs_under(folder: impl AsRef<Path>) -> Vec<(PathBuf, Vec<u8>)> {
    let paths =
        walkdir::WalkDir::new(folder).sort_by_file_name().into_iter().map(|entry| entry.unwrap().into_path());
    let files = paths.filter(|path| path.is_file()).map(|path| (path.clone(), fs::read(path).unwrap()));
    files.filter(|(_, bytes)| bytes.starts_with(&[0xff, 0xd8])).collect()
}

/// One in each layout, from `scripts/fixtures/jpegs.sh`.
fn fixtures() -> Vec<(PathBuf, Vec<u8>)> {
    let files = jpegs_under("tests/images/jpegs");
    assert_eq!(files.len(), 7);
    files
}

#[test]
fn each_layout_gives_libjpeg_turbos_pixels() {
    for (path, bytes) in fixtures() {
        let (jpeg, expected) =
            (Jpeg::parse(&bytes).unwrap(), image::open(path.with_extension("png")).unwrap());
        for simd in Simd::available() {
            let (ours, _) = index_and_read(&jpeg, simd.into(), false).unwrap();
            assert!(ours == expected.as_bytes(), "{path:?} differs with {}", simd.name());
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

/// The reference averages libjpeg-turbo's pixels, which were upsampled and clamped first, so it is not exact.
#[test]
fn shrunk_pixels_are_the_means_of_their_squares() {
    for (path, bytes) in fixtures() {
        let full = image::open(path.with_extension("png")).unwrap().to_rgb8();
        let instructions = Simd::new().unwrap().into();
        let jpeg = Jpeg::parse(&bytes).unwrap().index(instructions).unwrap();
        for factor in [2, 4, 8] {
            let region =
                Region { top: 0, left: 0, height: jpeg.height() / factor, width: jpeg.width() / factor };
            let mut shrunk = vec![0; 3 * region.height * region.width];
            jpeg.read_shrunk(instructions, region, factor, false, &mut shrunk);
            let mut error = 0.0;
            for (at, &level) in shrunk.iter().enumerate() {
                let top = at / 3 / region.width * factor;
                let left = at / 3 % region.width * factor;
                let square = full.view(left as u32, top as u32, factor as u32, factor as u32);
                let sum: f64 = square.pixels().map(|(_, _, pixel)| f64::from(pixel[at % 3])).sum();
                error += (sum / (factor * factor) as f64 - f64::from(level)).abs() / shrunk.len() as f64;
            }
            assert!(error < 1.5, "{path:?} shrunk by {factor} is off by {error} levels");
        }
    }
}

#[test]
fn mutated_files_do_no_harm() {
    let (mut rng, mut decoded) = (Rng::new(1), 0);
    for (_, original) in fixtures() {
        for _ in 0..400 {
            let mut bytes = original.clone();
            for _ in 0..=rng.below(3) {
                bytes[rng.below(original.len())] ^= 1 << rng.below(8);
            }
            decoded += usize::from(exercise_jpeg(&bytes));
        }
    }
    assert!((280..2520).contains(&decoded), "{decoded} of 2,800 decoded: both verdicts must be common");
}

#[test]
fn no_truncated_file_decodes() {
    for (path, bytes) in fixtures() {
        for length in (0..bytes.len() - 2).step_by(7) {
            let closed = [&bytes[..length], &[0xff, 0xd9]].concat();
            assert!(!exercise_jpeg(&bytes[..length]) && !exercise_jpeg(&closed), "{path:?} cut at {length}");
        }
    }
}

#[test]
fn a_file_needs_no_end_marker() {
    for (path, bytes) in fixtures() {
        assert!(
            exercise_jpeg(&bytes[..bytes.len() - 1]) && exercise_jpeg(&bytes[..bytes.len() - 2]),
            "{path:?}"
        );
    }
}

#[test]
#[ignore = "needs FEEDLINE_TEST_DATA"]
fn published_photos_are_taken() {
    let data = PathBuf::from(std::env::var_os("FEEDLINE_TEST_DATA").unwrap());
    let stride = std::env::var("FEEDLINE_TEST_STRIDE").map_or(1, |stride| stride.parse().unwrap());
    let taken = |folder| {
        jpegs_under(data.join(folder))
            .iter()
            .step_by(stride)
            .filter(|(_, bytes)| exercise_jpeg(bytes))
            .count()
    };
    let (imagenet, pets) = (taken("imagenet"), taken("pets"));
    println!("taken: {imagenet} of imagenet, {pets} of pets, {} of formats", taken("formats"));
    // A part of the files may hold more than its share of those that are not baseline.
    let least = |of_all: usize| (of_all / stride).saturating_sub(stride - 1).max(1);
    assert!(imagenet >= least(250) && pets >= least(1940));
}
