//! Makes image files, and decodes them as a user would.

use std::io::Cursor;

use feedline::{Dataset, Decode, Image, Result, Sample};
use image::{DynamicImage, ImageFormat, Rgb, RgbImage};

/// Smooth, so that JPEG keeps it closely, and different in every corner and channel.
pub fn gradient(height: u32, width: u32) -> RgbImage {
    RgbImage::from_fn(width, height, |x, y| {
        Rgb([(255 * x / width) as u8, (255 * y / height) as u8, (40 + 90 * x / width) as u8])
    })
}

pub fn encoded(image: impl Into<DynamicImage>, format: ImageFormat) -> Vec<u8> {
    let mut bytes = Cursor::new(Vec::new());
    image.into().write_to(&mut bytes, format).unwrap();
    bytes.into_inner()
}

pub fn decode(bytes: &[u8], options: Decode) -> Result<Image> {
    let samples = Dataset::from_vec(vec![Sample::encoded("photo.jpg", bytes.to_vec(), ())]);
    samples.decode_with(options).epoch(0).next().unwrap()?.image().cloned()
}

pub fn mean_difference(image: &Image, expected: &RgbImage) -> f64 {
    assert_eq!((image.height(), image.width()), (expected.height() as usize, expected.width() as usize));
    let differences =
        image.as_u8().unwrap().iter().zip(expected.as_raw()).map(|(a, b)| f64::from(a.abs_diff(*b)));
    differences.sum::<f64>() / expected.len() as f64
}

/// The message of a bad sample, which must name its file and let the pass go on.
pub fn refusal(bytes: &[u8]) -> String {
    let error = decode(bytes, Decode::new()).unwrap_err();
    assert_eq!(
        (error.record(), error.stage(), error.ends_pass()),
        (Some("photo.jpg"), Some("decode"), false),
        "{error}"
    );
    error.to_string()
}
