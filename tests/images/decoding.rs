//! What `decode` makes of a whole file, in each format.

use feedline::{Augment, Dataset, Decode, Image, Sample};
use image::ImageFormat::{self, Bmp, Gif, Jpeg, Png, Pnm, Tiff, WebP};
use image::{ImageBuffer, Luma, Rgb, RgbImage, Rgba, RgbaImage};

use crate::files::{
    CAT, assert_refused, closed, decode, encoded, first_item, gradient, mean_difference,
    with_orientation,
};
use crate::harness::{Suite, tests};

const FORMATS: [ImageFormat; 7] = [Jpeg, Png, Bmp, Gif, Pnm, Tiff, WebP];

pub fn add_to(suite: &mut Suite) {
    tests!(suite.plain:
        the_format_is_taken_from_the_content,
        grey_is_repeated_alpha_dropped_and_depth_scaled,
        sixteen_bit_grey_loses_nothing,
        colour_becomes_grey_with_rec_601_weights,
        exif_orientation_is_applied_unless_switched_off,
        a_jpeg_cut_anywhere_in_its_pixels_is_truncated,
        stray_bytes_between_headers_and_after_the_end_are_harmless,
        unreadable_kinds_are_named,
        a_header_past_the_pixel_limit_is_refused,
        mutated_files_never_end_the_pass,
        a_bad_sample_leaves_labels_aligned,
        images_survive_serialization,
    );
}

fn the_format_is_taken_from_the_content() {
    let original = gradient(13, 17);
    for format in FORMATS {
        let tolerance = if format == Jpeg { 3.0 } else { 0.0 };
        let image = decode(&encoded(original.clone(), format), Decode::new()).unwrap();
        assert!(
            mean_difference(&image, &original) <= tolerance,
            "{format:?}"
        );
    }
}

fn grey_is_repeated_alpha_dropped_and_depth_scaled() {
    let first_pixel =
        |file: Vec<u8>| decode(&file, Decode::new()).unwrap().as_u8().unwrap()[..3].to_vec();
    let grey = ImageBuffer::from_pixel(8, 8, Luma([77u8]));
    assert_eq!(first_pixel(encoded(grey, Jpeg)), [77; 3]);
    let clear = RgbaImage::from_pixel(1, 1, Rgba([1, 2, 3, 0]));
    assert_eq!(first_pixel(encoded(clear, Png)), [1, 2, 3]);
    let deep = ImageBuffer::from_pixel(1, 1, Luma([257u16 * 200]));
    assert_eq!(first_pixel(encoded(deep, Png)), [200; 3]);
}

fn sixteen_bit_grey_loses_nothing() {
    let x_ray = ImageBuffer::from_fn(3, 1, |x, _| Luma([[1u16, 30_001, 65_534][x as usize]]));
    let samples = Dataset::from_vec(vec![Sample::encoded("x-ray", encoded(x_ray, Png), ())]);
    let decoded = samples.decode_with(Decode::new().grayscale().sixteen_bits());
    let flipped = decoded.augment(&Augment::new().flip_horizontal(1.0));
    let sample = first_item(&flipped).unwrap();
    assert_eq!(
        sample.image().unwrap().as_u16().unwrap(),
        [65_534, 30_001, 1]
    );

    let batch = first_item(&flipped.batch(1).collate()).unwrap();
    assert_eq!(batch.images().shape(), [1, 1, 1, 3]);
    let values = batch.images().as_f32().unwrap();
    let levels: Vec<_> = values
        .iter()
        .map(|value| (value * 65_535.0).round())
        .collect();
    assert_eq!(levels, [65_534.0, 30_001.0, 1.0]);
}

fn colour_becomes_grey_with_rec_601_weights() {
    for format in [Png, Jpeg] {
        let red = encoded(RgbImage::from_pixel(8, 8, Rgb([255, 0, 0])), format);
        let grey = decode(&red, Decode::new().grayscale()).unwrap();
        assert_eq!(grey.channels(), 1, "{format:?}");
        assert_eq!(grey.as_u8().unwrap()[0], 76, "{format:?}");
    }
}

/// Follows the EXIF standard's table of where the stored first row and first column belong.
fn upright(stored: &RgbImage, orientation: u8) -> RgbImage {
    let is_transposed = orientation >= 5;
    let flips_x = matches!(orientation, 2 | 3 | 7 | 8);
    let flips_y = matches!(orientation, 3 | 4 | 6 | 7);
    let (width, height) = stored.dimensions();
    let flipped = |x: u32, y: u32| {
        let x = if flips_x { width - 1 - x } else { x };
        let y = if flips_y { height - 1 - y } else { y };
        stored[(x, y)]
    };
    if is_transposed {
        RgbImage::from_fn(height, width, |x, y| flipped(y, x))
    } else {
        RgbImage::from_fn(width, height, flipped)
    }
}

fn exif_orientation_is_applied_unless_switched_off() {
    let stored = gradient(24, 40);
    for orientation in 1..=8 {
        let file = with_orientation(&encoded(stored.clone(), Jpeg), orientation);
        let turned = decode(&file, Decode::new()).unwrap();
        assert!(
            mean_difference(&turned, &upright(&stored, orientation)) < 2.0,
            "orientation {orientation}"
        );
        let unturned = decode(&file, Decode::new().ignore_orientation()).unwrap();
        assert!(
            mean_difference(&unturned, &stored) < 2.0,
            "orientation {orientation}"
        );
    }
}

fn a_jpeg_cut_anywhere_in_its_pixels_is_truncated() {
    for len in (4..CAT.len() - 4).step_by(499).chain([CAT.len() - 8]) {
        assert_refused(&CAT[..len], "the JPEG is truncated");
        // An end marker does not bring the pixels back.
        assert_refused(&closed(&CAT[..len]), "JPEG");
    }
}

fn stray_bytes_between_headers_and_after_the_end_are_harmless() {
    let clean = decode(CAT, Decode::new()).unwrap();
    let with_bytes_at = |at: usize, stray: &[u8]| [&CAT[..at], stray, &CAT[at..]].concat();
    let after_jfif = 20;
    for odd in [
        with_bytes_at(after_jfif, b"stray bytes"),
        with_bytes_at(CAT.len() - 2, &[0; 12]),
        with_bytes_at(CAT.len(), b"a trailer \xff\xd8 of any bytes"),
    ] {
        assert_eq!(decode(&odd, Decode::new()).unwrap(), clean);
    }
}

/// The photo, with its frame header changed. `change` gets the file from that header's marker on.
fn with_frame_header(change: impl Fn(&mut [u8])) -> Vec<u8> {
    let mut file = CAT.to_vec();
    let frame = file
        .windows(2)
        .position(|marker| marker == b"\xff\xc0")
        .unwrap();
    change(&mut file[frame..]);
    file
}

fn unreadable_kinds_are_named() {
    assert_refused(b"", "the file is empty");
    assert_refused(b"<html>404</html>", "it begins \"<html>404</html>\"");
    assert_refused(b"\0\0\0\x18ftypheic\0\0\0\0", "HEIC");
    assert_refused(b"\0\0\0\x1cftypavif\0\0\0\0", "AVIF");
    assert_refused(b"8BPS\0\x01", "PSD");
    assert_refused(&with_frame_header(|frame| frame[1] = 0xc9), "arithmetic");
    let of_twelve_bits = with_frame_header(|frame| {
        frame[1] = 0xc1;
        frame[4] = 12;
    });
    assert_refused(&of_twelve_bits, "12-bit");
}

fn a_header_past_the_pixel_limit_is_refused() {
    let huge_jpeg = with_frame_header(|frame| frame[5..9].fill(0xf0));
    for file in [&huge_jpeg[..], b"P6 60000 60000 255 "] {
        assert_refused(file, "the limit is 268435456 pixels");
    }
}

fn mutated_files_never_end_the_pass() {
    let files = FORMATS.map(|format| encoded(gradient(19, 23), format));
    let mutated = Dataset::from_vec(files.to_vec())
        .repeat(100)
        .seed(5)
        .map_random(|mut file, rng| {
            let at = rng.below(file.len());
            file[at] ^= 1 << rng.below(8);
            Sample::encoded("mutant", file, ())
        });
    let outcomes: Vec<_> = mutated.decode().map(drop).epoch(0).collect();
    assert_eq!(outcomes.len(), 700);
    assert!(outcomes.iter().filter(|outcome| outcome.is_err()).count() > 100);
}

fn a_bad_sample_leaves_labels_aligned() {
    // Each image's level is its label, and the second file is cut short.
    let sample = |label: usize| {
        let mut file = encoded(RgbImage::from_pixel(2, 2, Rgb([label as u8; 3])), Png);
        if label == 1 {
            file.truncate(40);
        }
        Sample::encoded(format!("{label}.png"), file, label)
    };
    let mut pass = Dataset::range(0..4)
        .map(sample)
        .decode()
        .batch(3)
        .collate()
        .epoch(0);
    assert_eq!(pass.next().unwrap().unwrap_err().record(), Some("1.png"));
    let batch = pass.next().unwrap().unwrap();
    assert_eq!(batch.labels(), [0, 2, 3]);
    let images = batch.images().as_f32().unwrap().chunks(2 * 2 * 3);
    let levels: Vec<_> = images.map(|image| (image[0] * 255.0).round()).collect();
    assert_eq!(levels, [0.0, 2.0, 3.0]);
}

fn images_survive_serialization() {
    let sample = Sample::new(
        "a",
        Image::from_u16([1, 2], 1, &[0x0102, 0x0304]).unwrap(),
        7usize,
    );
    // Decoded, version 1, the size, channels, bits, 4 bytes; the name; no file; the label.
    let stored = [1, 0, 1, 2, 1, 16, 4, 2, 1, 4, 3, 1, b'a', 0, 7];
    assert_eq!(postcard::to_stdvec(&sample).unwrap(), stored);
    let read: Sample = postcard::from_bytes(&stored).unwrap();
    assert_eq!(read.name(), "a");
    assert_eq!(read.label(), &7);
    assert_eq!(read.image().unwrap(), sample.image().unwrap());

    let too_few_values = r#"{"V1":{"size":[2,2],"channels":3,"bits":8,"values":[1]}}"#;
    let error = serde_json::from_str::<Image>(too_few_values).unwrap_err();
    assert!(error.to_string().contains("12 values, not 1"), "{error}");
}
