//! TIFFs that the `image` crate writes, and a few made by hand. Python's tests have Pillow's many
//! more.

use feedline::Decode;
use image::{DynamicImage, ImageFormat};

use crate::files::{assert_refused, decode, encoded, gradient};
use crate::harness::{Suite, tests};

pub fn add_to(suite: &mut Suite) {
    tests!(suite.plain:
        each_type_gives_the_image_crates_pixels,
        twelve_bits_fill_the_range_though_their_low_bits_are_zero,
        alpha_may_have_the_colours_twelve_bits_or_all_sixteen,
        a_drawing_is_told_from_a_picture_on_the_scale_of_its_colours,
    );
}

fn each_type_gives_the_image_crates_pixels() {
    let mut floats = DynamicImage::from(gradient(61, 47)).into_rgba32f();
    // These values lie between the levels of 8 bits.
    for value in floats.iter_mut() {
        *value = (*value * 0.9).sqrt();
    }
    let image = DynamicImage::from(floats);
    let types: [DynamicImage; 8] = [
        image.to_luma8().into(),
        image.to_luma16().into(),
        image.to_rgb8().into(),
        image.to_rgb16().into(),
        image.to_rgba8().into(),
        image.to_rgba16().into(),
        image.to_rgb32f().into(),
        image,
    ];
    for image in types {
        let file = encoded(image.clone(), ImageFormat::Tiff);
        let shallow = decode(&file, Decode::new()).unwrap();
        assert!(
            shallow.as_u8().unwrap() == image.to_rgb8().as_raw(),
            "{:?}",
            image.color()
        );
        let deep = decode(&file, Decode::new().sixteen_bits()).unwrap();
        assert!(
            deep.as_u16().unwrap() == image.to_rgb16().as_raw(),
            "{:?}",
            image.color()
        );
    }
}

/// A TIFF of one row of grey and alpha, in 16 bits, which says that its white is 4,095.
fn of_twelve_bits(pixels: &[[u16; 2]]) -> Vec<u8> {
    const HEADER_BYTES: u16 = 8;
    const SHORT: u16 = 3;
    let width = pixels.len() as u16;
    let tags = [
        (256, width),
        (257, 1),            // ImageLength
        (258, 16),           // BitsPerSample
        (262, 1),            // PhotometricInterpretation: black is zero
        (273, HEADER_BYTES), // StripOffsets
        (277, 2),            // SamplesPerPixel
        (281, 4095),         // MaxSampleValue
        (338, 2),            // ExtraSamples: straight alpha
    ];
    // Everything is written as words of 16 bits. A number of 32 is its value and a zero.
    let mut words = vec![u16::from_le_bytes(*b"II"), 42, HEADER_BYTES + 4 * width, 0];
    words.extend(pixels.as_flattened());
    words.push(tags.len() as u16);
    for (tag, value) in tags {
        words.extend([tag, SHORT, 1, 0, value, 0]);
    }
    words.extend([0, 0]);
    words.into_iter().flat_map(u16::to_le_bytes).collect()
}

fn greys(file: &[u8], options: Decode) -> Vec<u8> {
    decode(file, options.grayscale())
        .unwrap()
        .as_u8()
        .unwrap()
        .to_vec()
}

/// In a PNG such values would count as scaled up to 16 bits already.
fn twelve_bits_fill_the_range_though_their_low_bits_are_zero() {
    let file = of_twelve_bits(&[[0, 4095], [1024, 4095], [4080, 4095]]);
    assert_eq!(greys(&file, Decode::new()), [0, 64, 254]);
}

fn alpha_may_have_the_colours_twelve_bits_or_all_sixteen() {
    for opaque in [4095, 65535] {
        let file = of_twelve_bits(&[[819, opaque], [0, opaque / 5], [819, 0]]);
        assert_eq!(
            greys(&file, Decode::new().background([255; 3])),
            [51, 204, 255],
            "{opaque}"
        );
    }
}

fn a_drawing_is_told_from_a_picture_on_the_scale_of_its_colours() {
    let cut_out = of_twelve_bits(&[[0, 0], [0, 0], [819, 65535], [1638, 65535]]);
    assert_eq!(greys(&cut_out, Decode::new()), [0, 0, 51, 102]);
    let drawing = of_twelve_bits(&[[0, 0], [0, 0], [0, 4095], [0, 4095]]);
    assert_refused(&drawing, "drawn in its alpha");
}
