//! Previews, statistics, and what a split knows of its samples.

use std::fs;

use feedline::{Augment, Dataset, Device, Image, ImageFolder, Sample};
use image::GrayImage;
use image::ImageFormat::{Bmp, Gif, Jpeg, Png, Pnm, Tiff, WebP};
use noto_sans_mono_bitmap::{FontWeight, RasterHeight, get_raster};

use crate::files::CAT;
use crate::harness::{Suite, tests};

pub fn add_to(suite: &mut Suite) {
    tests!(suite.plain:
        a_preview_has_the_format_of_its_name,
        a_preview_has_each_image_s_class_and_name_under_it,
        statistics_count_every_pixel_once,
        statistics_refuse_what_has_none,
        a_split_lists_its_samples_without_reading_them,
    );
}

fn a_preview_has_the_format_of_its_name() {
    let folder = tempfile::tempdir().unwrap();
    let red = Image::from_u8([32, 32], 3, &[200, 0, 0].repeat(1024)).unwrap();
    let batch = Augment::cifar_eval()
        .apply(&Device::cpu(), &[red], 0)
        .unwrap();
    for (name, format) in [
        ("a.png", Png),
        ("a.JPG", Jpeg),
        ("a.jpeg", Jpeg),
        ("a.webp", WebP),
        ("a.gif", Gif),
        ("a.bmp", Bmp),
        ("a.ppm", Pnm),
        ("a.tiff", Tiff),
        ("a", Png),
        ("a.0", Png),
    ] {
        batch.save_preview(folder.path().join(name)).unwrap();
        let file = fs::read(folder.path().join(name)).unwrap();
        assert_eq!(image::guess_format(&file).unwrap(), format, "{name}");
        let [red, green, _] = image::load_from_memory(&file).unwrap().to_rgb8()[(18, 18)].0;
        assert!(red.abs_diff(200) < 8 && green < 8, "{name}");
    }
    let error = batch
        .save_preview(folder.path().join("a.avif"))
        .unwrap_err()
        .to_string();
    assert!(
        error.contains("a.avif") && error.contains(".png"),
        "{error}"
    );
    assert!(!folder.path().join("a.avif").exists());
}

fn a_preview_has_each_image_s_class_and_name_under_it() {
    let root = tempfile::tempdir().unwrap();
    let long_name = format!("dog/{}猫.jpg", "long ".repeat(30));
    for name in ["cat/a.jpg", &long_name] {
        let path = root.path().join(name);
        fs::create_dir_all(path.parent().unwrap()).unwrap();
        fs::write(path, CAT).unwrap();
    }
    let samples = ImageFolder::open(root.path()).unwrap().dataset();
    let batches = samples.for_evaluation(&Augment::new().center_crop([4, 4]), 2);
    let path = root.path().join("preview.png");
    batches
        .epoch(0)
        .next()
        .unwrap()
        .unwrap()
        .save_preview(&path)
        .unwrap();

    let sheet = image::open(path).unwrap().into_luma8();
    let second = sheet.width() / 2 + 1;
    assert_reads(&sheet, [2, 6], "0 cat ");
    assert_reads(&sheet, [2, 22], "cat/a.jpg ");
    assert_reads(&sheet, [second, 6], "1 dog ");
    assert_reads(&sheet, [second, 22], ".. long long ?.jpg");
}

/// Compares the sheet, from a corner on, with the font's own letters.
fn assert_reads(sheet: &GrayImage, [mut left, top]: [u32; 2], text: &str) {
    for letter in text.chars() {
        let glyph = get_raster(letter, FontWeight::Regular, RasterHeight::Size16).unwrap();
        for (y, row) in (top..).zip(glyph.rows()) {
            for (x, &ink) in (left..).zip(row) {
                assert_eq!(sheet[(x, y)].0, [255 - ink], "{letter:?} of {text:?}");
            }
        }
        left += glyph.width() as u32;
    }
}

fn of_images<const N: usize>(images: [feedline::Result<Image>; N]) -> Dataset<Sample> {
    let mut samples = Vec::new();
    for (index, image) in images.into_iter().enumerate() {
        samples.push(Sample::new(format!("#{index}"), image.unwrap(), 0));
    }
    Dataset::from_vec(samples)
}

fn statistics_count_every_pixel_once() {
    // One pixel in four is red, all have 0.2 of green, and half are blue.
    let shallow = Image::from_u8([1, 3], 3, &[0, 51, 0, 0, 51, 0, 0, 51, 255]);
    let deep = Image::from_u16([1, 1], 3, &[65535, 13107, 65535]);
    let (mean, std) = of_images([shallow, deep]).mean_and_std().unwrap();
    let expected_mean = [0.25, 0.2, 0.5];
    let expected_std = [0.75_f32.sqrt() / 2.0, 0.0, 0.5];
    for channel in 0..3 {
        assert!(
            (mean[channel] - expected_mean[channel]).abs() < 1e-6,
            "{mean:?}"
        );
        assert!(
            (std[channel] - expected_std[channel]).abs() < 1e-6,
            "{std:?}"
        );
    }
}

fn statistics_refuse_what_has_none() {
    let refusal = |samples: Dataset<Sample>| samples.mean_and_std().unwrap_err().to_string();
    let mixed = of_images([
        Image::from_u8([1, 1], 3, &[0; 3]),
        Image::from_u8([1, 1], 1, &[0]),
    ]);
    assert!(refusal(mixed.clone()).contains("#1"));
    assert!(refusal(mixed.take(0)).contains("no samples"));
    assert!(refusal(mixed.repeat_forever()).contains("endless"));
    let undecoded = Dataset::from_vec(vec![Sample::encoded("cat", CAT.to_vec(), 0)]);
    assert!(refusal(undecoded).contains("decode()"));
}

fn a_split_lists_its_samples_without_reading_them() {
    let root = tempfile::tempdir().unwrap();
    for index in 0..12 {
        fs::create_dir_all(root.path().join((index % 3).to_string())).unwrap();
        fs::write(
            root.path().join(format!("{}/{index}.jpg", index % 3)),
            [index],
        )
        .unwrap();
    }
    let (kept, held_out) = ImageFolder::open(&root)
        .unwrap()
        .dataset()
        .stratified_split(0.25, 1)
        .unwrap();
    let seen = |samples: &Dataset<Sample>| -> (Vec<_>, Vec<_>) {
        samples
            .epoch(0)
            .map(Result::unwrap)
            .map(|sample| (sample.name().to_owned(), *sample.label()))
            .unzip()
    };
    let listed = |samples: &Dataset<Sample>| (samples.names().unwrap(), samples.labels().unwrap());
    let renamed = kept.map(|sample| Sample::encoded("other", Vec::new(), sample.label() + 1));
    for changed in [
        kept.map_label(|label| 9 - label),
        kept.assign_classes(vec![7; 9]),
        kept.concat(&renamed),
    ] {
        assert_eq!(listed(&changed), seen(&changed));
    }

    let arranged = held_out.concat(&kept).seed(5).shuffle().skip(1).intended();
    let (names, labels) = seen(&arranged);
    assert_eq!(arranged.get(4).unwrap().name(), names[4]);
    assert!(
        arranged
            .get(11)
            .unwrap_err()
            .to_string()
            .contains("out of range")
    );
    assert!(
        arranged
            .prefetch(1)
            .get(0)
            .unwrap_err()
            .to_string()
            .contains("random access")
    );

    // With the files gone, the listing still works, and reading does not.
    drop(root);
    assert_eq!(listed(&arranged.decode()), (names.clone(), labels));
    assert_eq!(held_out.labels().unwrap(), [0, 1, 2]);
    assert!(arranged.get(4).unwrap_err().to_string().contains(&names[4]));
}
