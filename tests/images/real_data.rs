//! Files as they were published, from the folder that `FEEDLINE_TEST_DATA` names.

use std::fs;
use std::path::PathBuf;

use feedline::{Decode, ImageFolder};

use crate::files::{assert_refused, decode, mean_difference, refusal};
use crate::harness::{Suite, tests};

pub fn add_to(suite: &mut Suite) {
    tests!(suite.on_real_data:
        every_pet_but_the_empty_file_is_read,
        awkward_files_give_the_expected_pixels,
        invalid_files_are_bad_samples,
    );
}

fn every_pet_but_the_empty_file_is_read(data: PathBuf) {
    let pets = ImageFolder::open(data.join("pets"))
        .unwrap()
        .dataset()
        .decode()
        .skip_errors(1);
    assert_eq!(pets.epoch(0).map(Result::unwrap).count(), 2000);
    assert!(
        pets.bad_samples()[0]
            .to_string()
            .ends_with("Cat/666.jpg: the file is empty")
    );
}

fn awkward_files_give_the_expected_pixels(data: PathBuf) {
    for name in ["stray-bytes.jpg", "turned-with-exif-prefix.webp"] {
        let path = data.join("formats/made-here").join(name);
        let image = decode(&fs::read(&path).unwrap(), Decode::new()).unwrap();
        let expected = image::open(path.with_extension("expected.png"))
            .unwrap()
            .to_rgb8();
        assert!(mean_difference(&image, &expected) < 1.0, "{name}");
    }
}

fn invalid_files_are_bad_samples(data: PathBuf) {
    let read = |name| fs::read(data.join("formats").join(name)).unwrap();
    assert_refused(&read("made-here/truncated.must-fail.jpg"), "truncated");
    assert_refused(&read("libjpeg-turbo/testimgari.jpg"), "arithmetic");
    assert_refused(&read("libjpeg-turbo/monkey12.jpg"), "12-bit");

    let mut refused = 0;
    for entry in fs::read_dir(data.join("formats/pngsuite-corrupt")).unwrap() {
        refusal(&fs::read(entry.unwrap().path()).unwrap());
        refused += 1;
    }
    assert_eq!(refused, 14);
}
