//! Files as they were published, from the folder that `FEEDLINE_TEST_DATA` names.

use std::fs;
use std::path::PathBuf;

use feedline::{Decode, ImageFolder};

use crate::files::{decode, mean_difference, refusal};
use crate::harness::{Suite, tests};

pub fn add_to(suite: &mut Suite) {
    tests!(suite.on_real_data: every_pet_but_the_empty_file_is_read, awkward_files_give_the_expected_pixels, invalid_files_are_bad_samples);
}

fn every_pet_but_the_empty_file_is_read(data: PathBuf) {
    let pets = ImageFolder::open(data.join("pets")).unwrap().dataset().decode().skip_errors(1);
    assert_eq!(pets.epoch(0).map(Result::unwrap).count(), 2000);
    assert!(pets.bad_samples()[0].to_string().ends_with("Cat/666.jpg: the file is empty"));
}

fn awkward_files_give_the_expected_pixels(data: PathBuf) {
    let folder = data.join("formats/made-here");
    for (stem, extension) in [("stray-bytes", "jpg"), ("turned-with-exif-prefix", "webp")] {
        let image =
            decode(&fs::read(folder.join(format!("{stem}.{extension}"))).unwrap(), Decode::new()).unwrap();
        let expected = image::open(folder.join(format!("{stem}.expected.png"))).unwrap().to_rgb8();
        assert!(mean_difference(&image, &expected) < 1.0, "{stem}");
    }
}

fn invalid_files_are_bad_samples(data: PathBuf) {
    let message = |name| refusal(&fs::read(data.join("formats").join(name)).unwrap());
    assert!(message("made-here/truncated.must-fail.jpg").contains("truncated"));
    assert!(message("libjpeg-turbo/testimgari.jpg").contains("arithmetic"));
    assert!(message("libjpeg-turbo/monkey12.jpg").contains("12-bit"));
    let corrupt = fs::read_dir(data.join("formats/pngsuite-corrupt")).unwrap();
    let messages: Vec<_> = corrupt.map(|file| refusal(&fs::read(file.unwrap().path()).unwrap())).collect();
    assert_eq!(messages.len(), 14);
}
