//! Ids that another program has changed.

use std::path::Path;

use feedline::{Manifest, Result};

use crate::builders::tar;
use crate::common::{assert_refused, count_good, png, write};
use crate::harness::{Suite, tests};

pub fn add_to(suite: &mut Suite) {
    tests!(suite.plain:
        an_id_may_have_lost_its_zeros,
        an_id_may_begin_with_another_machine_s_folders,
        an_id_of_another_folder_names_no_file_in_this_one,
        files_of_one_name_are_told_apart_by_their_folders,
        a_count_of_rows_may_be_an_image_s_name_too,
    );
}

fn with_files(names: &[&str]) -> tempfile::TempDir {
    let root = tempfile::tempdir().unwrap();
    for name in names {
        write(root.path().join(name), png(1));
    }
    root
}

fn open(folder: &Path, ids: &[&str]) -> Result<Manifest> {
    Manifest::from_columns([("id", ids)], folder, 0)
}

#[track_caller]
fn assert_names(manifest: Result<Manifest>, names: &[&str]) {
    assert_eq!(Vec::from_iter(manifest.unwrap().names()), names);
}

fn an_id_may_have_lost_its_zeros() {
    let root = with_files(&[
        "0000.png",
        "a/0007.png",
        "0120.png",
        "1000.png",
        "05.png",
        "005.png",
    ]);
    let names = ["0000.png", "a/0007.png", "0120.png", "1000.png"];
    for ids in [
        ["0", "7", "120", "1000"],
        ["0.0", "7.0", "120.0", "1000.0"],
        ["0.0e+00", "7.0e+00", "1.2e+02", "1e+03"],
        ["0.png", "7.png", "120.png", "1000.png"],
    ] {
        assert_names(open(root.path(), &ids), &names);
    }
    assert_refused(
        open(root.path(), &["1000", "5"]),
        &["row 1", "05.png", "005.png"],
    );
    assert_names(
        open(root.path(), &["1000", "7.000", "7.jpg", "8"]),
        &["1000.png", "7.000", "7.jpg", "8"],
    );

    let exact = open(root.path(), &["7", "1000"]).unwrap().exact_ids();
    assert_eq!(count_good(&exact.unlabelled()), 1);
    assert_names(Ok(exact), &["7", "1000.png"]);
}

fn an_id_may_begin_with_another_machine_s_folders() {
    let names = ["1.png", "deep/1.png", "\u{e9} b.png"];
    let root = with_files(&["photos/1.png", "photos/deep/1.png", "photos/\u{e9} b.png"]);
    for prefix in [
        "/data/local-files/?d=photos/",
        "../input/garden/photos/",
        "input/Photos/",
        r"C:\Users\someone\photos\",
        "s3://bucket/photos/",
        "/content/renamed/",
        "",
    ] {
        for last in ["\u{e9} b.png", "%C3%A9%20b.png"] {
            let ids = ["1.png", "deep/1", last].map(|id| format!("{prefix}{id}"));
            assert_names(
                open(
                    &root.path().join("photos"),
                    &ids.each_ref().map(String::as_str),
                ),
                &names,
            );
        }
    }
}

fn an_id_of_another_folder_names_no_file_in_this_one() {
    let root = with_files(&[
        "val/images/1.png",
        "val/images/2.png",
        "val/masks/1.png",
        "site2/images/1.png",
    ]);
    let folder = root.path().join("val/images");
    for id in [
        "/old/train/images/1.png",
        "/old/test/1.png",
        "/old/masks/1.png",
        "/old/site2/images/1.png",
        "x/1.png",
    ] {
        assert_refused(open(&folder, &[id]), &["none of its ids"]);
    }
    assert_refused(
        open(&folder, &["/one/images/1.png", "/other/images/1.png"]),
        &["none of its ids"],
    );
    let ids = [
        "/old/val/images/1.png",
        "/old/train/images/2.png",
        "/old/val/images/gone/2.png",
    ];
    assert_names(open(&folder, &ids), &["1.png", ids[1], ids[2]]);
}

/// Each row that is missing ends in the name that all the files have. Comparing it with each of
/// them would take minutes.
fn files_of_one_name_are_told_apart_by_their_folders() {
    const FILES: usize = 10_000;
    let names: Vec<_> = (0..2 * FILES)
        .map(|number| format!("case{number}/scan.png"))
        .collect();
    let members: Vec<_> = names[..FILES]
        .iter()
        .map(|name| (&**name, Vec::new()))
        .collect();
    let root = tempfile::tempdir().unwrap();
    let folder = write(root.path().join("cases.tar"), tar(&members));

    let ids: Vec<_> = names.iter().map(|name| format!("/old/{name}")).collect();
    let ids: Vec<_> = ids.iter().map(String::as_str).collect();
    let manifest = open(&folder, &ids).unwrap();
    assert!(manifest.names().take(FILES).eq(&names[..FILES]));
    assert!(
        manifest
            .names()
            .skip(FILES)
            .eq(ids[FILES..].iter().copied())
    );
    assert_refused(
        open(&folder, &["scan.png"]),
        &["could be case0/scan.png or case1/scan.png"],
    );
}

/// CelebA's list begins with 202599, and ends with 202599.jpg.
fn a_count_of_rows_may_be_an_image_s_name_too() {
    let root = with_files(&["1.png", "2.png"]);
    let list = write(
        root.path().join("list.txt"),
        "2\nBald Young\n1.png 0 1\n2.png 1 0\n",
    );
    assert_eq!(
        Manifest::open(list, &root, 0)
            .unwrap()
            .labels("Young")
            .unwrap(),
        [[1], [0]]
    );
}
