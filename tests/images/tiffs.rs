//! The TIFFs that the `image` crate writes and reads. Python's tests have Pillow's many more.

use feedline::Decode;
use image::{DynamicImage, ImageFormat};

use crate::files::{decode, encoded, gradient};
use crate::harness::{Suite, tests};

pub fn add_to(suite: &mut Suite) {
    tests!(suite.plain: each_type_gives_the_image_crates_pixels);
}

fn each_type_gives_the_image_crates_pixels() {
    let mut floats = DynamicImage::from(gradient(61, 47)).into_rgba32f();
    floats.iter_mut().for_each(|value| *value = (*value * 0.9).sqrt());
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
        let (shallow, deep) = (decode(&file, Decode::new()), decode(&file, Decode::new().sixteen_bits()));
        assert!(shallow.unwrap().as_u8().unwrap() == image.to_rgb8().as_raw(), "{:?}", image.color());
        assert!(deep.unwrap().as_u16().unwrap() == image.to_rgb16().as_raw(), "{:?}", image.color());
    }
}
