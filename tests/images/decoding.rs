use feedline::{Augment, Dataset, Decode, Image, Sample};
use image::{ImageBuffer, ImageFormat, Luma, Rgb, RgbImage, Rgba, RgbaImage};

use crate::files::{decode, encoded, gradient, mean_difference, refusal};
use crate::harness::{Suite, tests};

const PHOTO: &[u8] = include_bytes!("../../assets/pets/Cat/chelsea.jpg");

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
    use ImageFormat::{Bmp, Gif, Jpeg, Png, Pnm, Tiff, WebP};
    let original = gradient(13, 17);
    for (format, tolerance) in
        [(Png, 0.0), (Bmp, 0.0), (Pnm, 0.0), (Tiff, 0.0), (WebP, 0.0), (Gif, 0.0), (Jpeg, 3.0)]
    {
        let image = decode(&encoded(original.clone(), format), Decode::new()).unwrap();
        assert!(mean_difference(&image, &original) <= tolerance, "{format:?}");
    }
}

fn grey_is_repeated_alpha_dropped_and_depth_scaled() {
    let pixel = |bytes: Vec<u8>| decode(&bytes, Decode::new()).unwrap().as_u8().unwrap()[..3].to_vec();
    assert_eq!(pixel(encoded(ImageBuffer::from_pixel(8, 8, Luma([77u8])), ImageFormat::Jpeg)), [77; 3]);
    assert_eq!(pixel(encoded(RgbaImage::from_pixel(1, 1, Rgba([1, 2, 3, 0])), ImageFormat::Png)), [1, 2, 3]);
    assert_eq!(
        pixel(encoded(ImageBuffer::from_pixel(1, 1, Luma([257u16 * 200])), ImageFormat::Png)),
        [200; 3]
    );
}

fn sixteen_bit_grey_loses_nothing() {
    let x_ray = ImageBuffer::from_fn(3, 1, |x, _| Luma([[1u16, 30_001, 65_534][x as usize]]));
    let samples = Dataset::from_vec(vec![Sample::encoded("x-ray", encoded(x_ray, ImageFormat::Png), ())]);
    let flipped = samples
        .decode_with(Decode::new().grayscale().sixteen_bits())
        .augment(&Augment::new().flip_horizontal(1.0));
    assert_eq!(
        flipped.epoch(0).next().unwrap().unwrap().image().unwrap().as_u16().unwrap(),
        [65_534, 30_001, 1]
    );
    let batch = flipped.batch(1).collate().epoch(0).next().unwrap().unwrap();
    assert_eq!(batch.images().shape(), [1, 1, 1, 3]);
    assert!(
        batch
            .images()
            .as_f32()
            .unwrap()
            .iter()
            .map(|value| (value * 65_535.0).round())
            .eq([65_534.0, 30_001.0, 1.0])
    );
}

fn colour_becomes_grey_with_rec_601_weights() {
    for format in [ImageFormat::Png, ImageFormat::Jpeg] {
        let grey =
            decode(&encoded(RgbImage::from_pixel(8, 8, Rgb([255, 0, 0])), format), Decode::new().grayscale())
                .unwrap();
        assert_eq!((grey.channels(), grey.as_u8().unwrap()[0]), (1, 76), "{format:?}");
    }
}

/// A JPEG with an APP1 segment whose only EXIF field is the orientation.
pub fn with_orientation(jpeg: &[u8], orientation: u8) -> Vec<u8> {
    let exif = [
        b"\xff\xe1\0\x22Exif\0\0MM\0\x2a\0\0\0\x08\0\x01\x01\x12\0\x03\0\0\0\x01\0".as_slice(),
        &[orientation],
        &[0; 6],
    ];
    [&jpeg[..2], &exif.concat(), &jpeg[2..]].concat()
}

fn exif_orientation_is_applied_unless_switched_off() {
    let (height, width) = (24, 40);
    let stored = gradient(height, width);
    for orientation in 1..=8 {
        // From the EXIF standard's table of where the stored first row and first column belong.
        let (transposed, flip_x, flip_y) =
            (orientation >= 5, matches!(orientation, 2 | 3 | 7 | 8), matches!(orientation, 3 | 4 | 6 | 7));
        let (upright_width, upright_height) = if transposed { (height, width) } else { (width, height) };
        let upright = RgbImage::from_fn(upright_width, upright_height, |x, y| {
            let (x, y) = if transposed { (y, x) } else { (x, y) };
            stored[(if flip_x { width - 1 - x } else { x }, if flip_y { height - 1 - y } else { y })]
        });
        let file = with_orientation(&encoded(stored.clone(), ImageFormat::Jpeg), orientation);
        assert!(
            mean_difference(&decode(&file, Decode::new()).unwrap(), &upright) < 2.0,
            "orientation {orientation}"
        );
        assert!(mean_difference(&decode(&file, Decode::new().ignore_orientation()).unwrap(), &stored) < 2.0);
    }
}

fn a_jpeg_cut_anywhere_in_its_pixels_is_truncated() {
    for len in (4..PHOTO.len() - 4).step_by(499).chain([PHOTO.len() - 8]) {
        assert!(
            refusal(&PHOTO[..len]).contains("the JPEG is truncated"),
            "cut at {len}: {}",
            refusal(&PHOTO[..len])
        );
        // Repair tools add an end marker, which does not bring the pixels back.
        assert!(refusal(&[&PHOTO[..len], b"\xff\xd9"].concat()).contains("JPEG"), "cut and closed at {len}");
    }
}

fn stray_bytes_between_headers_and_after_the_end_are_harmless() {
    let clean = decode(PHOTO, Decode::new()).unwrap();
    let (after_jfif, end) = (20, PHOTO.len() - 2);
    for odd in [
        [&PHOTO[..after_jfif], b"stray bytes", &PHOTO[after_jfif..]].concat(),
        [&PHOTO[..end], b"\0\0\0\0\0\0\0\0\0\0\0\0", &PHOTO[end..]].concat(),
        [PHOTO, b"a trailer \xff\xd8 of any bytes"].concat(),
    ] {
        assert_eq!(decode(&odd, Decode::new()).unwrap(), clean);
    }
}

/// The photo with its baseline frame header changed.
fn with_frame_header(change: impl Fn(&mut [u8])) -> Vec<u8> {
    let mut file = PHOTO.to_vec();
    let frame = file.windows(2).position(|marker| marker == b"\xff\xc0").unwrap();
    change(&mut file[frame..]);
    file
}

fn unreadable_kinds_are_named() {
    let cases: [(&[u8], &str); 7] = [
        (b"", "the file is empty"),
        (b"<html>404</html>", "it begins \"<html>404</html>\""),
        (b"\0\0\0\x18ftypheic\0\0\0\0", "HEIC"),
        (b"\0\0\0\x1cftypavif\0\0\0\0", "AVIF"),
        (b"8BPS\0\x01", "PSD"),
        (&with_frame_header(|frame| frame[1] = 0xc9), "arithmetic"),
        (&with_frame_header(|frame| (frame[1], frame[4]) = (0xc1, 12)), "12-bit"),
    ];
    for (bytes, cause) in cases {
        assert!(refusal(bytes).contains(cause), "{}", refusal(bytes));
    }
}

fn a_header_past_the_pixel_limit_is_refused() {
    for file in [with_frame_header(|frame| frame[5..9].fill(0xf0)), b"P6 60000 60000 255 ".to_vec()] {
        assert!(refusal(&file).contains("the limit is 268435456 pixels"), "{}", refusal(&file));
    }
}

fn mutated_files_never_end_the_pass() {
    use ImageFormat::{Bmp, Gif, Jpeg, Png, Pnm, Tiff, WebP};
    let files = [Jpeg, Png, Bmp, Gif, Pnm, Tiff, WebP].map(|format| encoded(gradient(19, 23), format));
    let mutated = Dataset::from_vec(files.to_vec()).repeat(100).seed(5).map_random(|mut file, rng| {
        let at = rng.below(file.len());
        file[at] ^= 1 << rng.below(8);
        Sample::encoded("mutant", file, ())
    });
    let outcomes: Vec<_> = mutated.decode().map(drop).epoch(0).collect();
    assert_eq!(outcomes.len(), 700);
    assert!(outcomes.iter().filter(|outcome| outcome.is_err()).count() > 100);
}

fn a_bad_sample_leaves_labels_aligned() {
    let sample = |label: usize| {
        let file = encoded(RgbImage::from_pixel(2, 2, Rgb([label as u8; 3])), ImageFormat::Png);
        Sample::encoded(format!("{label}.png"), if label == 1 { file[..40].to_vec() } else { file }, label)
    };
    let mut pass = Dataset::range(0..4).map(sample).decode().batch(3).collate().epoch(0);
    assert_eq!(pass.next().unwrap().unwrap_err().record(), Some("1.png"));
    let batch = pass.next().unwrap().unwrap();
    assert_eq!(batch.labels(), [0, 2, 3]);
    assert!(
        batch
            .images()
            .as_f32()
            .unwrap()
            .iter()
            .step_by(12)
            .map(|value| (value * 255.0).round())
            .eq([0.0, 2.0, 3.0])
    );
}

fn images_survive_serialization() {
    let sample = Sample::new("a", Image::from_u16([1, 2], 1, &[0x0102, 0x0304]).unwrap(), 7usize);
    // Decoded, version 1, the size, channels, bits, 4 bytes; the name; no file; the label.
    let stored = [1, 0, 1, 2, 1, 16, 4, 2, 1, 4, 3, 1, b'a', 0, 7];
    assert_eq!(postcard::to_stdvec(&sample).unwrap(), stored);
    let read: Sample = postcard::from_bytes(&stored).unwrap();
    assert_eq!((read.name(), read.label(), read.image().unwrap()), ("a", &7, sample.image().unwrap()));
    let too_few_values = r#"{"V1":{"size":[2,2],"channels":3,"bits":8,"values":[1]}}"#;
    assert!(
        serde_json::from_str::<Image>(too_few_values).unwrap_err().to_string().contains("12 values, not 1")
    );
}
