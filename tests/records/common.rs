//! What most of these tests need: fixtures, small images, and ways to run a pass.

use std::fmt::Debug;
use std::fs;
use std::io::Cursor;
use std::path::{Path, PathBuf};

use feedline::{Dataset, Error, Result, Sample};
use image::{ImageFormat, Rgb, RgbImage};

/// Returns the path of a file that `scripts/fixtures/records.py` wrote with its format's library.
pub fn fixture(name: &str) -> PathBuf {
    Path::new(env!("CARGO_MANIFEST_DIR"))
        .join("tests/records/fixtures")
        .join(name)
}

/// Returns the level and the class of each fixture's seven samples.
pub fn stored() -> Vec<(u8, usize)> {
    (0..7)
        .map(|number| (10 * number, usize::from(number % 3)))
        .collect()
}

/// Encodes a small grey image. The tests tell samples apart by its level.
pub fn png(level: u8) -> Vec<u8> {
    let mut bytes = Cursor::new(Vec::new());
    RgbImage::from_pixel(3, 2, Rgb([level; 3]))
        .write_to(&mut bytes, ImageFormat::Png)
        .unwrap();
    bytes.into_inner()
}

/// Writes a file, with any folders above it, and returns its path.
pub fn write(path: impl AsRef<Path>, bytes: impl AsRef<[u8]>) -> PathBuf {
    fs::create_dir_all(path.as_ref().parent().unwrap()).unwrap();
    fs::write(&path, bytes).unwrap();
    path.as_ref().to_owned()
}

/// Runs a pass that must have no error.
pub fn all<T: Send + 'static>(dataset: &Dataset<T>) -> Vec<T> {
    dataset.epoch(0).map(Result::unwrap).collect()
}

/// Decodes the samples, and returns each one's grey level and label.
pub fn levels_and_labels<L: Clone + Send + 'static>(samples: &Dataset<Sample<L>>) -> Vec<(u8, L)> {
    let level = |sample: &Sample<L>| sample.image().unwrap().as_u8().unwrap()[0];
    all(&samples.decode())
        .iter()
        .map(|sample| (level(sample), sample.label().clone()))
        .collect()
}

/// Runs a pass, and returns how many elements are good, and the errors.
pub fn outcome<T: Send + 'static>(dataset: &Dataset<T>) -> (usize, Vec<Error>) {
    let (good, bad): (Vec<_>, Vec<_>) = dataset.epoch(0).partition(Result::is_ok);
    (
        good.len(),
        bad.into_iter().filter_map(Result::err).collect(),
    )
}

pub fn count_good<T: Send + 'static>(dataset: &Dataset<T>) -> usize {
    dataset.epoch(0).flatten().count()
}

#[track_caller]
pub fn assert_says(error: &Error, parts: &[&str]) {
    let message = error.to_string();
    for part in parts {
        assert!(message.contains(part), "\"{message}\" lacks {part:?}");
    }
}

#[track_caller]
pub fn assert_refused<T: Debug>(result: Result<T>, parts: &[&str]) {
    assert_says(&result.unwrap_err(), parts);
}

/// Returns the first error of a pass, which must have one.
#[track_caller]
pub fn first_error<T: Send + 'static>(dataset: &Dataset<T>) -> Error {
    dataset
        .epoch(0)
        .find_map(Result::err)
        .expect("the pass has no error")
}
