//! Folders as people and tools leave them, and the options that choose a reading. Most are tried on
//! disk, in a zip and in a tar.
//!
//! Sources that are open at once are compared, and the tests share a process. So each test has
//! classes of its own.

mod files;
mod splits;

use std::path::Path;

use feedline::ImageFolder;
use zip::CompressionMethod;

use crate::builders::{tar, zip};
use crate::common::{assert_refused, levels_and_labels, png, write};
use crate::harness::{Suite, tests};

pub fn add_to(suite: &mut Suite) {
    tests!(suite.plain:
        sound_layouts_open,
        one_class_is_refused,
        a_wrapper_is_looked_into,
        splits_and_parts_are_no_classes,
        an_empty_class_keeps_its_number,
        numbered_folders_need_an_order,
        unicode_twins_are_one_class_and_look_alikes_are_refused,
        a_list_of_classes_may_name_nested_folders,
        a_class_may_be_in_a_file_s_name,
    );
    files::add_to(suite);
    splits::add_to(suite);
}

/// Calls `check` with a folder, a zip and a tar of these files. A `.txt` is no image.
fn in_each_form(names: &[&str], check: impl Fn(&Path)) {
    let content = |name: &str| {
        if name.ends_with(".txt") {
            b"BM P1 notes".to_vec()
        } else {
            png(1)
        }
    };
    with_members(
        &Vec::from_iter(names.iter().map(|&name| (name, content(name)))),
        check,
    );
}

/// Does the same for files with given contents.
fn with_members(members: &[(&str, Vec<u8>)], check: impl Fn(&Path)) {
    let root = tempfile::tempdir().unwrap();
    for (name, bytes) in members {
        write(root.path().join("data").join(name), bytes);
    }
    check(&root.path().join("data"));
    check(&write(
        root.path().join("data.zip"),
        zip(CompressionMethod::Deflated, members),
    ));
    check(&write(root.path().join("data.tar"), tar(members)));
}

#[track_caller]
fn assert_labels(folder: feedline::Result<ImageFolder>, labels: &[usize]) {
    assert_eq!(Vec::from_iter(folder.unwrap().labels()), labels);
}

#[track_caller]
fn assert_names(folder: feedline::Result<ImageFolder>, names: &[&str]) {
    assert_eq!(Vec::from_iter(folder.unwrap().names()), names);
}

fn sound_layouts_open() {
    let layouts: [&[&str]; 4] = [
        &[
            "car/1.png",
            "car/1.txt",
            "train/1.png",
            "readme.txt",
            "__pycache__/x.txt",
        ],
        &["00/1.png", "11/1.png"],
        &["n1/images/1.png", "n2/images/1.png"],
        &[
            "Annotations/1.txt",
            "bus/1.png",
            "van/1.png",
            "weights/best.txt",
        ],
    ];
    for names in layouts {
        in_each_form(names, |root| {
            assert_eq!(ImageFolder::open(root).unwrap().classes().len(), 2);
            assert_labels(ImageFolder::open(root), &[0, 1]);
        });
    }
    // A split's word within a class's name means nothing.
    let names = [
        "bullet train/1.png",
        "cup/1.png",
        "dam/1.png",
        "eel/1.png",
        "test tube/1.png",
    ];
    in_each_form(&names, |root| {
        assert_labels(ImageFolder::open(root), &[0, 1, 2, 3, 4])
    });
}

fn one_class_is_refused() {
    in_each_form(&["images/1.png", "images/2.png"], |root| {
        assert_refused(
            ImageFolder::open(root),
            &["only one class", "Manifest", "unlabelled", "classes option"],
        );
        assert_refused(
            ImageFolder::options().label_pattern("png").open(root),
            &["label_pattern finds only one"],
        );
        assert_labels(
            ImageFolder::options().classes(&["images"]).open(root),
            &[0, 0],
        );
    });
}

fn a_wrapper_is_looked_into() {
    let members = [
        ("birds/all/gull/1.png", png(1)),
        ("birds/all/tern/1", png(2)),
        ("birds/all/swan/.keep", Vec::new()),
        ("birds/meta/list.txt", Vec::new()),
    ];
    with_members(&members, |root| {
        let folder = ImageFolder::open(root).unwrap();
        assert!(folder.names().eq(["gull/1.png", "tern/1"]));
        assert_eq!(levels_and_labels(&folder.dataset()), [(1, 0), (2, 2)]);
        assert_labels(
            ImageFolder::options().classes(&["tern", "gull"]).open(root),
            &[1, 0],
        );
        // On disk, the wrapper can be kept.
        if root.is_dir() {
            let names = ["birds/all/gull/1.png", "birds/all/tern/1"];
            assert_names(
                ImageFolder::options().classes(&["birds"]).open(root),
                &names,
            );
            assert_eq!(
                ImageFolder::unlabelled(root).unwrap().names().unwrap(),
                names
            );
        }
    });
}

fn splits_and_parts_are_no_classes() {
    let layouts = [
        (["test/a/1.png", "train/a/1.png", "valid/a/1.png"], "train"),
        (
            ["seg_pred/1.png", "seg_test/a/1.png", "seg_train/a/1.png"],
            "seg_train",
        ),
        (
            ["annotations/1.png", "images/1.png", "masks/1.png"],
            "images",
        ),
    ];
    for (names, inner) in layouts {
        in_each_form(&names, |root| {
            assert_refused(
                ImageFolder::open(root),
                &[&format!("such as {}", root.join(inner).display())],
            );
            let classes = names.map(|name| name.split('/').next().unwrap());
            assert_labels(
                ImageFolder::options().classes(&classes).open(root),
                &[0, 1, 2],
            );
        });
    }
    // A pair of splits shows the layout, however many other folders have images.
    let names = [
        "extra/1.png",
        "plots/1.png",
        "samples/1.png",
        "train/a/1.png",
        "val/a/1.png",
    ];
    in_each_form(&names, |root| {
        assert_refused(ImageFolder::open(root), &["look like splits"])
    });
}

fn an_empty_class_keeps_its_number() {
    let members = [
        ("ant/1.png", png(1)),
        ("bee/Thumbs.db", vec![0]),
        ("cow/1.png", png(1)),
        ("doe/.keep", vec![]),
    ];
    with_members(&members, |root| {
        assert_eq!(
            ImageFolder::open(root).unwrap().classes(),
            ["ant", "bee", "cow", "doe"]
        );
        assert_labels(ImageFolder::open(root), &[0, 2]);
        assert_labels(
            ImageFolder::options().classes(&["ant", "cow"]).open(root),
            &[0, 1],
        );
    });
    in_each_form(&["ant/1.png", "best/notes.txt", "cow/1.png"], |root| {
        assert_refused(
            ImageFolder::open(root),
            &["\"best\" has files but no images", "classes option"],
        );
    });
}

fn numbered_folders_need_an_order() {
    in_each_form(&["0/1.png", "10/1.png", "2/1.png"], |root| {
        assert_refused(
            ImageFolder::open(root),
            &["10 is before 2", "numeric", "text_order"],
        );
        assert_labels(ImageFolder::options().text_order().open(root), &[0, 1, 2]);
        assert_labels(ImageFolder::options().numeric().open(root), &[0, 10, 2]);
        assert_eq!(
            ImageFolder::options()
                .numeric()
                .open(root)
                .unwrap()
                .classes()
                .len(),
            11
        );
    });
    in_each_form(&["0/1.png", "cat/1.png"], |root| {
        assert_refused(
            ImageFolder::options().numeric().open(root),
            &["\"cat\" is no class index"],
        );
    });
}

/// These are only in a zip, since macOS and Windows would merge such folders.
fn unicode_twins_are_one_class_and_look_alikes_are_refused() {
    let root = tempfile::tempdir().unwrap();
    let zipped = |classes: [&str; 3]| {
        let names = classes.map(|class| format!("{class}/1.png"));
        let members = names.each_ref().map(|name| (&**name, png(1)));
        write(
            root.path().join("trees.zip"),
            zip(CompressionMethod::Stored, &members),
        )
    };
    let twins = ["e\u{301}rable", "fir", "\u{e9}rable"];
    assert_eq!(
        ImageFolder::open(zipped(twins)).unwrap().classes(),
        ["fir", "\u{e9}rable"]
    );
    assert_labels(ImageFolder::open(zipped(twins)), &[1, 0, 1]);
    assert_labels(
        ImageFolder::options().classes(&twins).open(zipped(twins)),
        &[0, 1, 2],
    );
    for twin in ["Elm", "elm ", "elm.", "elm\u{200b}"] {
        let classes = [twin, "elm", "yew"];
        assert_refused(
            ImageFolder::open(zipped(classes)),
            &["\"elm\"", "look alike", "classes option"],
        );
        assert_eq!(
            ImageFolder::options()
                .classes(&classes)
                .open(zipped(classes))
                .unwrap()
                .classes()
                .len(),
            3
        );
    }
}

fn a_list_of_classes_may_name_nested_folders() {
    in_each_form(
        &[
            "a/airfield/1.png",
            "a/arena/hockey/1.png",
            "b/bar/deep/1.png",
        ],
        |root| {
            assert_labels(
                ImageFolder::options()
                    .classes(&["b", "/a/arena/hockey", "a/airfield"])
                    .open(root),
                &[2, 1, 0],
            );
            assert_refused(
                ImageFolder::options().classes(&["a/airfield"]).open(root),
                &["\"a/arena/hockey\" is not in"],
            );
        },
    );
}

fn a_class_may_be_in_a_file_s_name() {
    in_each_form(&["hen.0.jpg", "hen.1.jpg", "pig.0.jpg"], |root| {
        assert_refused(
            ImageFolder::open(root),
            &["Manifest", "label_pattern", "unlabelled"],
        );
        let by_name = ImageFolder::options().label_pattern(r"(\w+)\.\d");
        assert_labels(by_name.open(root), &[0, 0, 1]);
        assert_labels(by_name.classes(&["pig", "hen"]).open(root), &[1, 1, 0]);
        assert_refused(
            ImageFolder::options().label_pattern("hen").open(root),
            &["no class in \"pig.0.jpg\""],
        );
    });
}
