//! Makes image files, and decodes them as a user would.

use std::fs;
use std::io::Cursor;

use feedline::{Batch, Dataset, Decode, Image, Result, Sample};
use image::{DynamicImage, ImageFormat, Rgb, RgbImage};

/// A baseline JPEG, 300 high and 451 wide.
pub const CAT: &[u8] = include_bytes!("../../assets/pets/Cat/chelsea.jpg");
/// The names of the JPEGs in `jpegs`: one in each layout that the indexed decoder takes.
pub const LAYOUTS: [&str; 7] = [
    "420",
    "422",
    "440",
    "444",
    "grey",
    "restart-rows",
    "restart-within-rows",
];
/// The names of the JPEGs in `progressive`, which have several scans each.
pub const SEVERAL_SCANS: [&str; 4] = ["420", "grey", "restarts", "three-scans"];

/// Reads a JPEG of the folder `jpegs` or `progressive`.
pub fn fixture(folder: &str, name: &str) -> Vec<u8> {
    fs::read(format!("tests/images/{folder}/{name}.jpg")).unwrap()
}

/// Reads the pixels that libjpeg-turbo gives for a fixture.
pub fn libjpegs_pixels(folder: &str, name: &str) -> RgbImage {
    image::open(format!("tests/images/{folder}/{name}.png"))
        .unwrap()
        .to_rgb8()
}

/// A picture that is smooth, so that JPEG keeps it closely, and differs in every corner and
/// channel.
pub fn gradient(height: u32, width: u32) -> RgbImage {
    RgbImage::from_fn(width, height, |x, y| {
        Rgb([
            (255 * x / width) as u8,
            (255 * y / height) as u8,
            (40 + 90 * x / width) as u8,
        ])
    })
}

pub fn encoded(image: impl Into<DynamicImage>, format: ImageFormat) -> Vec<u8> {
    let mut bytes = Cursor::new(Vec::new());
    image.into().write_to(&mut bytes, format).unwrap();
    bytes.into_inner()
}

/// Gives a JPEG an APP1 segment whose only EXIF field is the orientation.
pub fn with_orientation(jpeg: &[u8], orientation: u8) -> Vec<u8> {
    let (start_marker, rest) = jpeg.split_at(2);
    let up_to_value = b"\xff\xe1\0\x22Exif\0\0MM\0\x2a\0\0\0\x08\0\x01\x01\x12\0\x03\0\0\0\x01\0";
    [start_marker, up_to_value, &[orientation], &[0; 6], rest].concat()
}

/// Adds a JPEG's end marker, as repair tools do.
pub fn closed(jpeg: &[u8]) -> Vec<u8> {
    [jpeg, b"\xff\xd9"].concat()
}

/// The first item of epoch 0, which may be an error.
pub fn first_item<T: Send + 'static>(dataset: &Dataset<T>) -> Result<T> {
    dataset.epoch(0).next().unwrap()
}

/// The values of all an epoch's batches, one after another.
pub fn values(batches: &Dataset<Batch>, epoch: u64) -> Vec<f32> {
    let values_of = |batch: Result<Batch>| batch.unwrap().images().to_f32_vec().unwrap();
    batches.epoch(epoch).flat_map(values_of).collect()
}

pub fn decode(bytes: &[u8], options: Decode) -> Result<Image> {
    let samples = Dataset::from_vec(vec![Sample::encoded("photo.jpg", bytes.to_vec(), ())]);
    first_item(&samples.decode_with(options))?.image().cloned()
}

/// How many levels two images of one size differ by, on average.
pub fn mean_difference(image: &Image, expected: &RgbImage) -> f64 {
    assert_eq!(image.height(), expected.height() as usize);
    assert_eq!(image.width(), expected.width() as usize);
    let pairs = image.as_u8().unwrap().iter().zip(expected.as_raw());
    let sum: f64 = pairs
        .map(|(ours, theirs)| f64::from(ours.abs_diff(*theirs)))
        .sum();
    sum / expected.len() as f64
}

/// The message of a bad sample, which must name its file and let the pass go on.
pub fn refusal(bytes: &[u8]) -> String {
    let error = decode(bytes, Decode::new()).unwrap_err();
    assert_eq!(error.record(), Some("photo.jpg"), "{error}");
    assert_eq!(error.stage(), Some("decode"), "{error}");
    assert!(!error.ends_pass(), "{error}");
    error.to_string()
}

#[track_caller]
pub fn assert_refused(bytes: &[u8], cause: &str) {
    let message = refusal(bytes);
    assert!(
        message.contains(cause),
        "a file of {} bytes: {message}",
        bytes.len()
    );
}
