//! Decoding only the region that a recipe reads, with and without an index, changes no pixel.

use std::fs;

use feedline::{Augment, Dataset, Decode, Device, Filter, ImageFolder, Padding, Profiler, Sample};

use crate::files::{values, with_orientation};
use crate::harness::{Suite, tests};

const CAT: &[u8] = include_bytes!("../../assets/pets/Cat/tabby.jpg");
const DOG: &[u8] = include_bytes!("../../assets/pets/Dog/tongue.jpg");

pub fn add_to(suite: &mut Suite) {
    tests!(suite.on_both: a_region_gives_the_pixels_of_the_whole_image);
    tests!(suite.plain:
        a_photo_waits_for_its_recipe_without_pixels,
        a_changed_file_is_indexed_anew,
        a_cut_is_an_error_wherever_the_crop_is,
    );
}

fn centre() -> Augment {
    Augment::new().center_crop([16, 16])
}

fn a_region_gives_the_pixels_of_the_whole_image(device: &Device) {
    let turned = |orientation: u8| {
        Sample::encoded(
            orientation.to_string(),
            with_orientation(CAT, orientation),
            0,
        )
    };
    let files = Dataset::from_vec((1..=8).map(turned).collect());
    let flipped = || Augment::new().flip_horizontal(0.5).flip_vertical(0.5);
    let recipes = [
        flipped().random_resized_crop([9, 11], 0.01..=0.2, 0.5..=2.0, Filter::BicubicAntialias),
        flipped()
            .resize_shorter_side(90, Filter::BilinearAntialias)
            .random_crop([9, 11], 0, Padding::ZERO),
        flipped()
            .contrast(0.5..=0.5)
            .random_crop([9, 11], 30, Padding::Reflect),
        centre().mixup(1.0),
    ];
    for options in [Decode::new(), Decode::new().grayscale().sixteen_bits()] {
        let regions = files.decode_with(options.clone());
        // A cache holds whole images.
        let wholes = files.decode_with(options).cache();
        for (epoch, recipe) in (0..).zip(&recipes) {
            for threads in [8, 1] {
                let augmented = |samples: &Dataset<Sample>| {
                    values(
                        &samples
                            .threads(threads)
                            .batch(16)
                            .augment_on(device, recipe),
                        epoch,
                    )
                };
                assert!(augmented(&regions) == augmented(&wholes), "{recipe}");
            }
        }
    }
}

fn a_photo_waits_for_its_recipe_without_pixels() {
    let file = Dataset::from_vec(vec![Sample::encoded("cat", CAT.to_vec(), 0)]);
    let profiler = Profiler::new();
    values(
        &file
            .decode()
            .batch(1)
            .augment_on(&Device::cpu(), &centre())
            .profile(&profiler),
        0,
    );
    let waiting = profiler.report().stage("decode").unwrap().buffered_bytes();
    let pixel_bytes = image::load_from_memory(CAT).unwrap().as_bytes().len();
    assert!(
        (CAT.len() / 2..pixel_bytes).contains(&waiting),
        "{waiting} bytes"
    );
}

fn a_changed_file_is_indexed_anew() {
    let root = tempfile::tempdir().unwrap();
    let path = root.path().join("pet/1.jpg");
    fs::create_dir(root.path().join("pet")).unwrap();
    fs::write(&path, CAT).unwrap();
    let open = || {
        let folder = ImageFolder::options()
            .classes(&["pet"])
            .open(&root)
            .unwrap();
        folder
            .dataset()
            .threads(1)
            .decode()
            .batch(16)
            .augment_on(&Device::cpu(), &centre())
    };
    let batches = open();
    let cat = values(&batches, 0);
    fs::write(&path, DOG).unwrap();
    let dog = values(&open(), 0);
    assert!(cat != dog);
    for epoch in [1, 2] {
        assert!(values(&batches, epoch) == dog);
    }

    fs::write(&path, &DOG[..DOG.len() / 2]).unwrap();
    let error = batches.epoch(3).next().unwrap().unwrap_err();
    assert!(!error.ends_pass(), "{error}");
}

fn a_cut_is_an_error_wherever_the_crop_is() {
    let cut = Dataset::from_vec(vec![Sample::encoded(
        "cut",
        CAT[..CAT.len() - 500].to_vec(),
        0,
    )]);
    let batches = cut.decode().batch(1).augment_on(&Device::cpu(), &centre());
    for epoch in 0..2 {
        let error = batches.epoch(epoch).next().unwrap().unwrap_err();
        assert!(error.to_string().contains("truncated"), "{error}");
    }
}
