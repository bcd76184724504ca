//! Folders that look like a mistake, and the options that mend them: on disk, in a zip and in a tar.

use std::path::Path;

use feedline::ImageFolder;
use zip::CompressionMethod;

use crate::archives::zip;
use crate::common::{assert_refused, assert_warns, png, write};
use crate::harness::{Suite, tests};
use crate::tars::tar;

pub fn add_to(suite: &mut Suite) {
    tests!(suite.plain:
        sound_layouts_get_no_warning,
        one_class_is_doubted,
        splits_and_parts_are_not_taken_for_classes_silently,
        an_empty_class_folder_is_named,
        numbered_folders_can_be_numbered_by_value,
        images_with_other_extensions_can_be_taken,
        visible_litter_stays_unless_it_is_skipped,
        a_list_of_classes_may_name_nested_folders,
        a_class_may_be_in_a_file_s_name,
        a_folder_without_images_says_what_it_has,
    );
}

/// Calls `check` with a folder, a zip and a tar of these files. A `.txt` is no image.
fn in_each_form(names: &[&str], check: impl Fn(&Path)) {
    let content = |name: &str| if name.ends_with(".txt") { b"BM P1 notes".to_vec() } else { png(1) };
    let members: Vec<_> = names.iter().map(|&name| (name, content(name))).collect();
    let root = tempfile::tempdir().unwrap();
    for (name, bytes) in &members {
        write(root.path().join("data").join(name), bytes);
    }
    check(&root.path().join("data"));
    check(&write(root.path().join("data.zip"), zip(CompressionMethod::Deflated, &members)));
    check(&write(root.path().join("data.tar"), tar(&members)));
}

#[track_caller]
fn assert_quiet(folder: feedline::Result<ImageFolder>, labels: &[usize]) {
    let folder = folder.unwrap();
    assert_eq!((Vec::from_iter(folder.labels()), folder.dataset().warnings()), (labels.to_vec(), Vec::new()));
}

fn warns(root: &Path, parts: &[&str]) -> ImageFolder {
    let folder = ImageFolder::open(root).unwrap();
    assert_warns(&folder.dataset().shuffle(), parts);
    folder
}

fn sound_layouts_get_no_warning() {
    let layouts: [&[&str]; 3] = [
        &["car/1.png", "car/1.txt", "train/1.png", "readme.txt", "__pycache__/x.txt"],
        &["00/1.png", "10/1.png"],
        &["1/images/1.png", "2/images/1.png"],
    ];
    for names in layouts {
        in_each_form(names, |root| assert_quiet(ImageFolder::open(root), &[0, 1]));
    }
    let names = ["bullet train/1.png", "cat/1.png", "dog/1.png", "eel/1.png", "test tube/1.png"];
    in_each_form(&names, |root| assert_quiet(ImageFolder::open(root), &[0, 1, 2, 3, 4]));
}

fn one_class_is_doubted() {
    in_each_form(&["images/1.png", "images/2.png"], |root| {
        assert!(warns(root, &["only one class", "Manifest", "unlabelled"]).labels().eq([0, 0]));
        assert_quiet(ImageFolder::open_with_classes(root, &["images"]), &[0, 0]);
    });
    let root = tempfile::tempdir().unwrap();
    write(root.path().join("images/gull/1.png"), png(1));
    let _ = warns(root.path(), &[&format!("open {}", root.path().join("images").display())]);
}

fn splits_and_parts_are_not_taken_for_classes_silently() {
    let layouts = [
        (["test/a/1.png", "train/a/1.png", "valid/a/1.png"], "train"),
        (["seg_pred/1.png", "seg_test/a/1.png", "seg_train/a/1.png"], "seg_train"),
        (["annotations/1.png", "images/1.png", "masks/1.png"], "images"),
    ];
    for (names, inner) in layouts {
        in_each_form(&names, |root| {
            let cure = format!("such as {}", root.join(inner).display());
            assert!(warns(root, &[&cure]).labels().eq([0, 1, 2]));
        });
    }
}

fn an_empty_class_folder_is_named() {
    in_each_form(&["ant/1.png", "bee/notes.txt", "cow/1.png"], |root| {
        assert!(warns(root, &["\"bee\"", "open_with_classes"]).labels().eq([0, 1]));
        assert_quiet(ImageFolder::open_with_classes(root, &["ant", "bee", "cow"]), &[0, 2]);
    });
}

fn numbered_folders_can_be_numbered_by_value() {
    in_each_form(&["0/1.png", "10/1.png", "2/1.png"], |root| {
        assert!(warns(root, &["10 is before 2", "numeric"]).labels().eq([0, 1, 2]));
        assert_quiet(ImageFolder::options().numeric().open(root), &[0, 10, 2]);
        assert_eq!(ImageFolder::options().numeric().open(root).unwrap().classes().len(), 11);
    });
    in_each_form(&["0/1.png", "cat/1.png"], |root| {
        assert_refused(ImageFolder::options().numeric().open(root), &["\"cat\" is no class index"]);
    });
}

fn images_with_other_extensions_can_be_taken() {
    in_each_form(&["a/1.png", "a/2.jpg_large", "a/3", "a/4.txt", "b/1.png"], |root| {
        assert_eq!(warns(root, &["a/3", "any_extension"]).names().len(), 2);
        assert_warns(&ImageFolder::unlabelled(root).unwrap(), &["any_extension"]);
        assert_quiet(ImageFolder::options().any_extension().open(root), &[0, 0, 0, 1]);
    });
}

fn visible_litter_stays_unless_it_is_skipped() {
    let names = [
        "#recycle/1.png",
        "a/1.png",
        "a/@eaDir/1.png/SYNOPHOTO_THUMB_M.jpg",
        "b/1-checkpoint.png",
        "b/1.png",
    ];
    in_each_form(&names, |root| {
        assert!(warns(root, &["3 in all", "#recycle/1.png", "skip_litter"]).names().eq(names));
        assert_quiet(ImageFolder::options().skip_litter().open(root), &[0, 1]);
    });
}

fn a_list_of_classes_may_name_nested_folders() {
    in_each_form(&["a/airfield/1.png", "a/arena/hockey/1.png", "b/bar/deep/1.png"], |root| {
        assert_quiet(
            ImageFolder::open_with_classes(root, &["b", "/a/arena/hockey", "a/airfield"]),
            &[2, 1, 0],
        );
        assert_refused(
            ImageFolder::open_with_classes(root, &["a/airfield"]),
            &["\"a/arena/hockey\" is not in"],
        );
    });
}

fn a_class_may_be_in_a_file_s_name() {
    in_each_form(&["cat.0.jpg", "cat.1.jpg", "dog.0.jpg"], |root| {
        assert_refused(ImageFolder::open(root), &["Manifest", "label_pattern", "unlabelled"]);
        let by_name = ImageFolder::options().label_pattern(r"(\w+)\.\d");
        assert_quiet(by_name.open(root), &[0, 0, 1]);
        assert_quiet(by_name.classes(&["dog", "cat"]).open(root), &[1, 1, 0]);
        assert_refused(
            ImageFolder::options().label_pattern("cat").open(root),
            &["no class in \"dog.0.jpg\""],
        );
    });
}

fn a_folder_without_images_says_what_it_has() {
    in_each_form(&["a/1.mpo"], |root| assert_refused(ImageFolder::open(root), &["a/1.mpo", "any_extension"]));
    let root = tempfile::tempdir().unwrap();
    let outer = write(root.path().join("all.zip"), zip(CompressionMethod::Stored, &[("train.zip", vec![0])]));
    assert_refused(ImageFolder::open(outer), &["holds train.zip", "unpack"]);
    assert_refused(ImageFolder::open(&root), &["holds all.zip"]);
}
