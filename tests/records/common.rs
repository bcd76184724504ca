//! The fixtures, which `scripts/fixtures/records.py` writes with the formats' own libraries.

use std::fmt::Debug;
use std::fs;
use std::io::Cursor;
use std::path::{Path, PathBuf};

use feedline::{Dataset, Error, Result, Sample};
use image::{ImageFormat, Rgb, RgbImage};

pub fn fixture(name: &str) -> PathBuf {
    Path::new(env!("CARGO_MANIFEST_DIR")).join("tests/records/fixtures").join(name)
}

/// The level and the class of each fixture's seven samples.
pub fn stored() -> Vec<(u8, usize)> {
    (0..7).map(|number| (10 * number, usize::from(number % 3))).collect()
}

pub fn png(level: u8) -> Vec<u8> {
    let mut bytes = Cursor::new(Vec::new());
    RgbImage::from_pixel(3, 2, Rgb([level; 3])).write_to(&mut bytes, ImageFormat::Png).unwrap();
    bytes.into_inner()
}

pub fn write(path: impl AsRef<Path>, bytes: impl AsRef<[u8]>) -> PathBuf {
    fs::create_dir_all(path.as_ref().parent().unwrap()).unwrap();
    fs::write(&path, bytes).unwrap();
    path.as_ref().to_owned()
}

pub fn all<T: Send + 'static>(dataset: &Dataset<T>) -> Vec<T> {
    dataset.epoch(0).map(Result::unwrap).collect()
}

pub fn levels_and_labels<L: Clone + Send + 'static>(samples: &Dataset<Sample<L>>) -> Vec<(u8, L)> {
    let level = |sample: &Sample<L>| sample.image().unwrap().as_u8().unwrap()[0];
    all(&samples.decode()).iter().map(|sample| (level(sample), sample.label().clone())).collect()
}

/// How many elements are good, and the errors.
pub fn outcome<T: Send + 'static>(dataset: &Dataset<T>) -> (usize, Vec<Error>) {
    let (good, bad): (Vec<_>, Vec<_>) = dataset.epoch(0).partition(Result::is_ok);
    (good.len(), bad.into_iter().filter_map(Result::err).collect())
}

#[track_caller]
pub fn assert_says(error: &Error, parts: &[&str]) {
    assert!(parts.iter().all(|part| error.to_string().contains(part)), "\"{error}\" lacks one of {parts:?}");
}

#[track_caller]
pub fn assert_refused<T: Debug>(result: Result<T>, parts: &[&str]) {
    assert_says(&result.unwrap_err(), parts);
}

/// Returns the first error of a pass, which must have one.
#[track_caller]
pub fn first_error<T: Send + 'static>(dataset: &Dataset<T>) -> Error {
    dataset.epoch(0).find_map(Result::err).expect("the pass has no error")
}
