//! Class folders on disk, from their listing to their pixels.

use std::fs;
use std::path::Path;

use feedline::{DiskCache, ErrorKind, ImageFolder, Sample};
use image::{ImageFormat, Rgb, RgbImage};
use tempfile::TempDir;

use crate::files::{encoded, first_item};
use crate::harness::{Suite, tests};

pub fn add_to(suite: &mut Suite) {
    tests!(suite.plain:
        images_are_found_at_any_depth_and_litter_is_not,
        a_wrong_folder_gets_a_message_that_names_it,
        a_class_list_keeps_labels_when_a_class_is_missing,
        a_file_deleted_after_listing_is_a_bad_sample,
        a_changed_image_is_not_served_from_a_disk_cache,
        unequal_sizes_are_refused_with_the_cure,
    );
    #[cfg(target_os = "linux")]
    tests!(suite.plain: links_and_names_that_are_not_utf_8_work);
}

/// A square BMP of one level.
fn dot(level: u8, side: u32) -> Vec<u8> {
    encoded(
        RgbImage::from_pixel(side, side, Rgb([level; 3])),
        ImageFormat::Bmp,
    )
}

/// Makes a folder that has a small image under each name.
fn folder_of(names: &[&str]) -> TempDir {
    let root = tempfile::tempdir().unwrap();
    for path in names.iter().map(|name| root.path().join(name)) {
        fs::create_dir_all(path.parent().unwrap()).unwrap();
        fs::write(path, dot(1, 1)).unwrap();
    }
    root
}

fn images_are_found_at_any_depth_and_litter_is_not() {
    let root = folder_of(&[
        "dog/b.JPG",
        "dog/deep/er/a.png",
        "cat/z.HEIC",
        "cat/.DS_Store",
        "cat/._z.jpg",
        "__MACOSX/cat/z.jpg",
        "cat/.ipynb_checkpoints/z-checkpoint.jpg",
    ]);
    for name in ["cat/Thumbs.db", "readme.txt"] {
        fs::write(root.path().join(name), "no image").unwrap();
    }
    let folder = ImageFolder::open(&root).unwrap();
    assert_eq!(folder.classes(), ["cat", "dog"]);
    assert!(
        folder
            .names()
            .eq(["cat/z.HEIC", "dog/b.JPG", "dog/deep/er/a.png"])
    );
    assert!(folder.labels().eq([0, 1, 1]));
}

fn a_wrong_folder_gets_a_message_that_names_it() {
    let root = folder_of(&["empty/.hidden.jpg", "flat/1.jpg"]);
    for (name, cause) in [
        ("missing", "cannot open the folder"),
        ("empty", "no images"),
        ("flat", "1.jpg is in no class's subfolder"),
    ] {
        let error = ImageFolder::open(root.path().join(name)).unwrap_err();
        assert_eq!(error.file(), Some(&*root.path().join(name)));
        assert!(error.to_string().contains(cause), "{error}");
    }
}

fn a_class_list_keeps_labels_when_a_class_is_missing() {
    let root = folder_of(&["ant/1.jpg", "cow/1.jpg"]);
    let folder = ImageFolder::options()
        .classes(&["cow", "bee", "ant"])
        .open(&root)
        .unwrap();
    assert!(folder.labels().eq([2, 0]));
    let error = ImageFolder::options()
        .classes(&["ant"])
        .open(&root)
        .unwrap_err();
    assert!(
        error.to_string().contains("\"cow\" is not in the list"),
        "{error}"
    );
}

fn a_file_deleted_after_listing_is_a_bad_sample() {
    let root = folder_of(&["a/1.jpg", "b/2.jpg"]);
    let samples = ImageFolder::open(&root)
        .unwrap()
        .dataset()
        .decode()
        .skip_errors(1);
    fs::remove_file(root.path().join("a/1.jpg")).unwrap();
    let names: Vec<_> = samples
        .epoch(0)
        .map(|sample| sample.unwrap().name().to_owned())
        .collect();
    assert_eq!(names, ["b/2.jpg"]);
    let [error] = &samples.bad_samples()[..] else {
        panic!("one file is bad")
    };
    assert_eq!(error.kind(), ErrorKind::Io);
    assert!(error.file().unwrap().ends_with("a/1.jpg"), "{error:?}");
}

fn a_changed_image_is_not_served_from_a_disk_cache() {
    let root = folder_of(&["a/1.bmp", "b/2.bmp"]);
    let cache = tempfile::tempdir().unwrap();
    let levels = |root: &Path| {
        let samples = ImageFolder::open(root)
            .unwrap()
            .dataset()
            .decode()
            .skip_errors(0);
        let level =
            |sample: feedline::Result<Sample>| sample.unwrap().image().unwrap().as_u8().unwrap()[0];
        samples
            .cache_on_disk(&DiskCache::new(cache.path(), ""))
            .epoch(0)
            .map(level)
            .collect::<Vec<_>>()
    };
    for _ in ["fills the cache", "reads it"] {
        assert_eq!(levels(root.path()), [1, 1]);
    }

    let file = root.path().join("b/2.bmp");
    fs::write(&file, dot(9, 1)).unwrap();
    // The same size, and a time that cannot equal the first write's on a coarse clock.
    fs::File::options()
        .write(true)
        .open(&file)
        .unwrap()
        .set_modified(std::time::UNIX_EPOCH)
        .unwrap();
    assert_eq!(levels(root.path()), [1, 9]);
}

fn unequal_sizes_are_refused_with_the_cure() {
    let root = folder_of(&["a/1.bmp", "b/2.bmp"]);
    fs::write(root.path().join("b/2.bmp"), dot(1, 2)).unwrap();
    let samples = ImageFolder::open(&root).unwrap().dataset();
    for (batches, cure) in [
        (
            samples.decode().batch(2),
            "give the recipe a resize or a crop",
        ),
        (samples.batch(2), "call decode()"),
    ] {
        let error = first_item(&batches.collate()).unwrap_err();
        assert!(error.ends_pass(), "{error}");
        assert!(error.file().is_some(), "{error}");
        assert!(error.to_string().contains(cure), "{error}");
    }
}

#[cfg(target_os = "linux")]
fn links_and_names_that_are_not_utf_8_work() {
    use std::ffi::OsStr;
    use std::os::unix::ffi::OsStrExt;
    use std::os::unix::fs::symlink;

    let root = folder_of(&["a/1.jpg"]);
    let elsewhere = folder_of(&["2.jpg"]);
    symlink(&root, root.path().join("a/loop")).unwrap();
    symlink(&elsewhere, root.path().join("b")).unwrap();
    symlink("nowhere", root.path().join("a/broken.jpg")).unwrap();
    for name in [b"a/\xe8.jpg", b"a/\xe9.jpg"] {
        fs::write(root.path().join(OsStr::from_bytes(name)), dot(1, 1)).unwrap();
    }
    let folder = ImageFolder::open(&root).unwrap();
    let names: Vec<_> = folder.names().collect();
    assert_eq!(
        names,
        [
            "a/1.jpg",
            r"a/\xe8.jpg",
            r"a/\xe9.jpg",
            "a/broken.jpg",
            "b/2.jpg"
        ]
    );
    let are_good: Vec<_> = folder
        .dataset()
        .decode()
        .epoch(0)
        .map(|sample| sample.is_ok())
        .collect();
    assert_eq!(are_good, [true, true, true, false, true]);
}
