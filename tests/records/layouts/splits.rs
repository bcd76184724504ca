//! Splits keep one numbering of their classes, or are refused.

use feedline::{ImageFolder, Manifest};

use super::{assert_labels, in_each_form};
use crate::common::{assert_refused, png, write};
use crate::harness::{Suite, tests};

pub fn add_to(suite: &mut Suite) {
    tests!(suite.plain:
        splits_have_one_list_of_classes,
        a_held_out_split_may_have_no_labels,
        a_split_is_compared_with_the_training_folder_beside_it,
        only_the_training_folder_s_classes_are_compared,
        splits_are_found_among_many_files,
        a_lone_class_may_be_in_another_unicode_form,
        a_source_is_compared_with_those_that_are_open,
        a_list_is_compared_too,
    );
}

fn splits_have_one_list_of_classes() {
    let names = [
        "fruit/Test/fig/1.png",
        "fruit/Test/kiwi/1.png",
        "fruit/Train/date/1.png",
        "fruit/Train/fig/1.png",
        "fruit/Train/plum/1.png",
        "fruit/Train_extra/yam/1.png",
        "fruit/validation/plum/1.png",
    ];
    in_each_form(&names, |root| {
        let splits = ImageFolder::splits(root).unwrap();
        let folders = [splits.train, splits.val.unwrap(), splits.test.unwrap()];
        assert!(
            folders
                .iter()
                .all(|folder| folder.classes() == ["date", "fig", "kiwi", "plum"])
        );
        assert_eq!(
            folders.map(|folder| Vec::from_iter(folder.labels())),
            [vec![0, 1, 3], vec![3], vec![1, 2]]
        );
        assert_refused(
            ImageFolder::splits(root.join("fruit/Train")),
            &["no folder called train"],
        );
    });
    let names = [
        "seg_test/seg_test/12/1.png",
        "seg_train/seg_train/12/1.png",
        "seg_train/seg_train/3/1.png",
    ];
    in_each_form(&names, |root| {
        assert_refused(ImageFolder::splits(root), &["numeric"]);
        let splits = ImageFolder::options().numeric().splits(root).unwrap();
        assert!(splits.train.labels().eq([12, 3]));
        assert!(splits.test.unwrap().labels().eq([12]));
        assert!(splits.val.is_none());
    });
}

fn a_held_out_split_may_have_no_labels() {
    for test in [
        "test/1.png",
        "test/unknown/1.png",
        "test/.keep",
        "val/images/1.png",
    ] {
        in_each_form(&[test, "train/ash/1.png", "train/box/1.png"], |root| {
            let splits = ImageFolder::splits(root).unwrap();
            assert_eq!(splits.train.classes(), ["ash", "box"]);
            assert!(splits.val.is_none());
            assert!(splits.test.is_none());
        });
    }
    in_each_form(
        &[
            "test/1.png",
            "test/ash/1.png",
            "train/ash/1.png",
            "train/box/1.png",
        ],
        |root| {
            assert_refused(
                ImageFolder::splits(root),
                &["test", "1.png is in no class's subfolder"],
            );
        },
    );
}

fn a_split_is_compared_with_the_training_folder_beside_it() {
    let trained_on = ["cod", "dab", "gar"];
    let folders = [
        ("train", trained_on.as_slice()),
        ("val", &["cod", "gar"]),
        ("short", &["cod", "dab"]),
        ("test", &["bass", "cod", "dab", "gar"]),
        ("whole", &["cod", "dab", "gar"]),
        ("novel", &["koi", "ray"]),
    ];
    let mut names = Vec::new();
    for (folder, classes) in folders {
        names.extend(
            classes
                .iter()
                .map(|class| format!("{folder}/{class}/1.png")),
        );
    }
    in_each_form(&Vec::from_iter(names.iter().map(String::as_str)), |root| {
        let train = root.join("train").display().to_string();
        assert_refused(
            ImageFolder::open(root.join("val")),
            &["lacks \"dab\"", &train, "classes option"],
        );
        assert_refused(ImageFolder::open(root.join("short")), &["lacks \"gar\""]);
        assert_refused(ImageFolder::open(root.join("test")), &["has \"bass\""]);
        assert_labels(
            ImageFolder::options()
                .classes(&trained_on)
                .open(root.join("val")),
            &[0, 2],
        );
        assert_labels(ImageFolder::open(root.join("whole")), &[0, 1, 2]);
        assert_labels(ImageFolder::open(root.join("novel")), &[0, 1]);
    });
}

/// `logs` is a class if it has images, and `weights` is none if it has only a model.
fn only_the_training_folder_s_classes_are_compared() {
    let names = [
        "train/bark/1.png",
        "train/docs/notes.txt",
        "train/logs/1.png",
        "train/twigs/1.png",
        "train/weights/best.txt",
        "val/bark/1.png",
        "val/logs/1.png",
        "val/twigs/1.png",
        "test/bark/1.png",
        "test/twigs/1.png",
    ];
    in_each_form(&names, |root| {
        assert_labels(ImageFolder::open(root.join("train")), &[0, 1, 2]);
        assert_labels(ImageFolder::open(root.join("val")), &[0, 1, 2]);
        assert_refused(ImageFolder::open(root.join("test")), &["lacks \"logs\""]);
    });
}

/// A folder gives its entries in any order, so the splits may come after all the files.
fn splits_are_found_among_many_files() {
    let root = tempfile::tempdir().unwrap();
    for number in 0..5000 {
        write(root.path().join(format!("{number}.xml")), "");
    }
    for name in [
        "train/emu",
        "train/jay",
        "train/owl",
        "val/emu",
        "val/owl",
        "test/jay",
        "test/owl",
    ] {
        write(root.path().join(name).join("1.png"), png(1));
    }
    assert_refused(
        ImageFolder::open(root.path().join("val")),
        &["lacks \"jay\""],
    );
    let splits = ImageFolder::splits(&root).unwrap();
    assert!(splits.val.unwrap().labels().eq([0, 2]));
    assert!(splits.test.unwrap().labels().eq([1, 2]));
}

fn a_lone_class_may_be_in_another_unicode_form() {
    in_each_form(
        &[
            "train/cr\u{ea}pe/1.png",
            "train/tarte/1.png",
            "val/cre\u{302}pe/1.png",
        ],
        |root| {
            assert!(
                ImageFolder::splits(root)
                    .unwrap()
                    .val
                    .unwrap()
                    .labels()
                    .eq([0])
            );
        },
    );
}

fn a_source_is_compared_with_those_that_are_open() {
    let root = tempfile::tempdir().unwrap();
    let folder = |name: &str, classes: &[&str]| {
        for class in classes {
            write(root.path().join(format!("{name}/{class}/1.png")), png(1));
        }
        root.path().join(name)
    };
    let all = folder("all", &["iris", "lily", "rose"]);
    let some = folder("some", &["iris", "rose"]);

    // A dataset keeps its folder open.
    let samples = ImageFolder::open(&all).unwrap().dataset().shuffle();
    assert_refused(
        ImageFolder::open(&some),
        &["lacks \"lily\"", "has open", "classes option"],
    );
    assert_labels(
        ImageFolder::options()
            .classes(&["iris", "rose"])
            .open(&some),
        &[0, 1],
    );
    // The first shifts no label, and the other is another task.
    assert_labels(
        ImageFolder::open(folder("first", &["iris", "lily"])),
        &[0, 1],
    );
    assert_labels(
        ImageFolder::open(folder("other", &["rose", "tulip"])),
        &[0, 1],
    );
    drop(samples);

    let _open = ImageFolder::open(&some).unwrap();
    assert_refused(ImageFolder::open(&all), &["has \"lily\"", "has open"]);
    let _reversed = ImageFolder::options()
        .classes(&["rose", "iris"])
        .open(&some)
        .unwrap();
    assert_refused(
        ImageFolder::open(folder("same", &["iris", "rose"])),
        &["another order"],
    );
    // A notebook opens a folder again while its variable still holds the old listing.
    assert_labels(ImageFolder::open(folder("some", &["aster"])), &[0, 1, 2]);
}

fn a_list_is_compared_too() {
    let root = tempfile::tempdir().unwrap();
    for class in ["elk", "fox", "gnu"] {
        write(
            root.path().join(format!("train/{class}/{class}.png")),
            png(1),
        );
    }
    let list = |name: &str| {
        let path = write(root.path().join(name), "id,kind,n\nelk,elk,0\ngnu,gnu,2\n");
        Manifest::open(path, &root, "id").unwrap()
    };
    assert_refused(
        list("val.csv").labelled("kind"),
        &["val.csv", "lacks \"fox\"", "with_classes"],
    );
    assert_eq!(
        list("val.csv")
            .with_classes(&["elk", "fox", "gnu"])
            .labels("kind")
            .unwrap(),
        [[0], [2]]
    );
    assert_eq!(list("val.csv").labels("n").unwrap(), [[0], [2]]);
    assert_eq!(list("subset.csv").labels("kind").unwrap(), [[0], [1]]);

    let names = ["elk", "fox", "gnu"];
    let table = Manifest::from_columns(
        [("id", names), ("kind", names), ("prey", names)],
        &root,
        "id",
    )
    .unwrap();
    let _other_column = table.labelled("prey").unwrap();
    assert!(list("subset.csv").labelled("kind").is_ok());
    let _train = table.labelled("kind").unwrap();
    assert_refused(
        list("subset.csv").multi_labelled("kind"),
        &["lacks \"fox\"", "a table in memory"],
    );
}
