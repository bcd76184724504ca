//! Label lists of every kind, and columns in memory. This file tests how their rows are found.

mod cells;
mod columns;
mod fields;
mod ids;
mod memory;
mod spreadsheets;

use feedline::{Manifest, Result};
use tempfile::TempDir;
use zip::CompressionMethod;

use crate::builders::{tar, zip};
use crate::common::{
    all, assert_refused, assert_says, count_good, levels_and_labels, outcome, png, write,
};
use crate::harness::{Suite, tests};

pub fn add_to(suite: &mut Suite) {
    tests!(suite.plain:
        every_way_of_saving_every_kind_of_list_gives_the_same_samples,
        a_first_row_whose_image_is_missing_is_no_header,
        a_hash_begins_a_comment_unless_it_begins_a_name,
        a_missing_cell_never_moves_its_neighbours,
        ids_and_labels_may_have_spaces,
        the_list_and_the_images_may_be_in_archives,
        a_list_that_is_cut_off_is_refused,
    );
    cells::add_to(suite);
    columns::add_to(suite);
    fields::add_to(suite);
    ids::add_to(suite);
    memory::add_to(suite);
    spreadsheets::add_to(suite);
}

/// Each image's path, and its grey level.
const PHOTOS: [(&str, u8); 7] = [
    ("pets/a_1.png", 1),
    ("pets/deep/b_2.png", 2),
    ("pets/c_3.png", 3),
    ("pets/my photo.png", 4),
    ("pets/#5.png", 5),
    ("pets/cafe\u{301}.png", 6),
    ("pets/bare", 7),
];

fn photos() -> TempDir {
    let root = tempfile::tempdir().unwrap();
    for (name, level) in PHOTOS {
        write(root.path().join(name), png(level));
    }
    root
}

/// Writes a list beside the photos, and opens it. An `id` that is a number is a position.
fn open(root: &TempDir, list: impl AsRef<[u8]>, id: &str) -> Result<Manifest> {
    let list = write(root.path().join("list.txt"), list);
    let folder = root.path().join("pets");
    match id.parse::<usize>() {
        Ok(position) => Manifest::open(list, folder, position),
        Err(_) => Manifest::open(list, folder, id),
    }
}

/// Returns each sample's grey level and class.
fn samples(manifest: Result<Manifest>, column: &str) -> Vec<(u8, usize)> {
    levels_and_labels(&manifest.unwrap().labelled(column).unwrap())
}

/// Returns the samples' values as text, since NaN equals nothing.
fn values(manifest: &Manifest, columns: &[&str]) -> String {
    let samples = all(&manifest.valued(columns).unwrap());
    let values: Vec<_> = samples.iter().map(|sample| sample.label()).collect();
    format!("{values:?}")
}

fn every_way_of_saving_every_kind_of_list_gives_the_same_samples() {
    let root = photos();
    let json = "{\"file_name\": \"a_1.png\", \"label\": 1}\n\
                {\"label\": 0, \"file_name\": \"deep/b_2.png\"}\n\
                {\"file_name\": \"c_3.png\", \"note\": {\"by\": \"x\"}, \"label\": 1}\n";
    // Each is a list, its column of ids, and its column of labels.
    let lists = [
        ("a_1.png 1\ndeep/b_2.png 0\nc_3.png 1\n", "0", "1"),
        ("/a_1.png 1\n/deep/b_2.png 0\n/c_3.png 1\n", "0", "1"),
        (
            "pets/a_1.png,1\npets\\deep\\b_2.png,0\npets/c_3.png,1\n",
            "0",
            "1",
        ),
        ("a_1;1\nb_2;0\nc_3;1\n", "0", "1"),
        (
            "a_1.png\tn2\t0\t7\nb_2.png\tn1\t0\t7\nc_3.png\tn2\t0\t7\n",
            "0",
            "1",
        ),
        ("  a_1.png \t 1\n  b_2.png   0\n  c_3.png\t1\n", "0", "1"),
        ("1 a_1.png 1\n2 deep/b_2.png 0\n3 c_3.png 1\n", "1", "2"),
        (
            "#Image CLASS-ID KIND\n#ID: 1:37 ids\na_1 1 1\n# b is a cat\nb_2 0 2\nc_3 1 1\n",
            "0",
            "1",
        ),
        (
            "3\n5_Shadow Smiling \na_1.png -1  1\nb_2.png  1  0\nc_3.png -1  1\n",
            "0",
            "Smiling",
        ),
        (
            "Pets of ours\nfile,label\na_1.png,1\nb_2.png,0\nc_3.png,1\n",
            "0",
            "label",
        ),
        (
            "Each file and its label\nfile label\na_1.png 1\nb_2.png 0\nc_3.png 1\n",
            "file",
            "label",
        ),
        (
            "\"file\" \"label\"\n\"a_1.png\" \"dog\"\n\"b_2.png\" \"cat\"\n\"c_3.png\" \"dog\"\n",
            "file",
            "1",
        ),
        (
            "# file label\na_1.png 1\nb_2.png 0\nc_3.png 1\n",
            "file",
            "label",
        ),
        (
            "# the \"good ones\n# file label\n# a file is one\na_1.png 1\nb_2.png 0\nc_3.png 1\n",
            "file",
            "label",
        ),
        (
            "id,label,note\na_1.png,1,\n\u{feff}id,label,note\nb_2.png,0,x\nPETS/c_3.png,1,\n",
            "0",
            "label",
        ),
        (
            "# file,label\na_1.png,1\n# and, then\nb_2.png,0\n#note\nc_3.png,1\n",
            "file",
            "label",
        ),
        (json, "file_name", "label"),
        (
            &format!("[\n{}]\n", json.replacen("}\n", "},\n", 2)),
            "file_name",
            "label",
        ),
        (
            "0,1\na_1.png,1.0e+00\nb_2.png,0.000e+00\nc_3.png,1E+00\n",
            "0",
            "1",
        ),
    ];
    for (list, id, label) in lists {
        let utf_16 = format!("\u{feff}{list}")
            .encode_utf16()
            .flat_map(u16::to_le_bytes)
            .collect();
        let endings = ["\n", "\r\n", "\r", "\n\n", " \n"].map(|ending| list.replace('\n', ending));
        let others = [
            format!("\u{feff}{list}"),
            format!("\n{list}\n\n"),
            list.trim_end().to_owned(),
        ];
        for saved in endings
            .into_iter()
            .chain(others)
            .map(String::into_bytes)
            .chain([utf_16])
        {
            let shown = saved.escape_ascii();
            let labelled = open(&root, &saved, id).and_then(|manifest| manifest.labelled(label));
            let labelled = labelled.unwrap_or_else(|error| panic!("{shown}: {error}"));
            assert_eq!(
                levels_and_labels(&labelled),
                [(1, 1), (2, 0), (3, 1)],
                "{shown}"
            );
            assert_eq!(labelled.warnings(), [], "{shown}");
        }
    }
}

fn a_first_row_whose_image_is_missing_is_no_header() {
    let root = photos();
    for list in [
        "gone.png 0\na_1.png 1\n",
        "gone_7,cat\na_1,dog\n",
        "x/gone\ndeep/b_2\n",
        "gone 0\na_1 1\n",
        "gone_7,\na_1,1\n",
    ] {
        let (good, errors) = outcome(&open(&root, list, "0").unwrap().unlabelled());
        assert_eq!(good, 1);
        assert_says(&errors[0], &["list.txt", "line 1", "gone"]);
    }
    // The folder has deep/b_2.png, which is another file.
    let list = open(&root, "pets/b_2.png\n/b_2.png\na_1\n", "0").unwrap();
    assert_eq!(count_good(&list.unlabelled()), 1);
    assert_refused(
        open(&root, "gone,cat\nbare,dog\n", "0"),
        &["line 1", "a header or a row"],
    );
    assert_refused(
        open(&root, "a_1.png 1\n", "file"),
        &["no row is a header", "position as an integer"],
    );
    assert_refused(open(&root, "a_1.png 1\n", "7"), &["list.txt", "line 1"]);
    assert_refused(
        open(&root, "a_1.png,x\nb_2.png,c_3\n", "x"),
        &["line 1", "a_1.png", "position as an integer"],
    );
}

fn a_hash_begins_a_comment_unless_it_begins_a_name() {
    let root = photos();
    assert_eq!(
        samples(open(&root, "#5.png 0\n#c_3.png 0\na_1.png 1\n", "0"), "1"),
        [(5, 0), (1, 1)]
    );
    assert_eq!(
        samples(
            open(&root, "id,n\n#5.png,0\n# c_3.png,0\na_1,1\n", "id"),
            "n"
        ),
        [(5, 0), (1, 1)]
    );
    assert_eq!(
        samples(open(&root, "#,id,n\n#1,c_3,0\n# 2,a_1,1\n", "id"), "n"),
        [(3, 0), (1, 1)]
    );
    let (_, errors) = outcome(
        &open(&root, "id,n\n#N/A,0\na_1,1\n", "id")
            .unwrap()
            .unlabelled(),
    );
    assert_says(&errors[0], &["line 2", "#N/A", "a space after the #"]);
    assert_eq!(
        samples(open(&root, "#f00 a_1\n# by c\n#0f0 c_3\n", "1"), "0"),
        [(1, 1), (3, 0)]
    );
    for lost in [
        "id,n\n#N/A,\na_1,1\n",
        "id,n\n#7.png\na_1,1\n",
        "n,id\n#f00,gone.png\n1,a_1\n",
    ] {
        assert_eq!(open(&root, lost, "id").unwrap().names().len(), 2);
    }
    assert_refused(
        open(
            &root,
            "\"a_1\" 0\n# 5 \"wide\nb_2 1\n# by\" 7\nc_3 1\n",
            "0",
        ),
        &["line 2", "quote"],
    );
}

fn a_missing_cell_never_moves_its_neighbours() {
    let root = photos();
    for (list, id, line) in [
        ("a_1.png 1 0 1\nb_2.png 1 1\nc_3.png 0 0 1\n", "0", "line 2"),
        ("a_1.png cat\nb_2.png dog 7\nc_3.png cat 7\n", "0", "line 1"),
        ("id kind\nc_3 a_1 cat\nc_3 b_2 dog\n", "id", "line 2"),
        ("id x y\na_1.png 1 0\nb_2.png 1\n", "id", "line 3"),
    ] {
        assert_refused(open(&root, list, id), &[line, "cells between spaces"]);
    }
    let tabs = open(&root, "a_1.png\t1\t2\nb_2.png\t\t3\n", "0").unwrap();
    assert_eq!(
        values(&tabs.missing_value(f64::NAN), &["1", "2"]),
        "[[1.0, 2.0], [NaN, 3.0]]"
    );
}

fn ids_and_labels_may_have_spaces() {
    let root = photos();
    assert_eq!(
        samples(open(&root, "my photo.png 1\na_1.png 0\n", "0"), "1"),
        [(4, 1), (1, 0)]
    );
    let planes = open(&root, "a_1 Cessna 172\nb_2 DC-8\nc_3 Global Express\n", "0").unwrap();
    assert_eq!(
        planes.classes("1").unwrap(),
        ["Cessna 172", "DC-8", "Global Express"]
    );
    let pairs = open(&root, "a_1 red sun\nb_2 red car\n", "0").unwrap();
    assert_refused(pairs.labelled(1), &["line 1", "first word", "with_classes"]);
    assert_eq!(
        pairs.clone().with_classes(&["red"]).labels(1).unwrap(),
        [[0], [0]]
    );
    assert_eq!(
        pairs
            .clone()
            .with_classes(&["red car", "red sun"])
            .labels(1)
            .unwrap(),
        [[1], [0]]
    );
    assert_eq!(
        pairs.label_separator(' ').labels(1).unwrap(),
        [[1, 2], [0, 1]]
    );
    let tags = open(&root, "a_1 1 5 7\nb_2 2\nc_3 0 2\nbare\n", "0").unwrap();
    assert_refused(tags.labelled("1"), &["label_separator"]);
    assert_eq!(
        tags.label_separator(' ').labels("1").unwrap(),
        [vec![1, 5, 7], vec![2], vec![0, 2], vec![]]
    );
}

fn the_list_and_the_images_may_be_in_archives() {
    let root = tempfile::tempdir().unwrap();
    let mut members = PHOTOS.map(|(name, level)| (name, png(level))).to_vec();
    members.push((
        "meta/list.txt",
        b"pets/deep/b_2.png 1\nc_3 0\npets/bare 1\n".to_vec(),
    ));
    for (name, bytes) in [
        ("all.zip", zip(CompressionMethod::Deflated, &members)),
        ("all.tar", tar(&members)),
    ] {
        let archive = write(root.path().join(name), bytes);
        for folder in [archive.clone(), archive.join("pets")] {
            let manifest = Manifest::open(archive.join("meta/list.txt"), folder, 0);
            assert_eq!(samples(manifest, "1"), [(2, 1), (3, 0), (7, 1)]);
        }
        assert_refused(
            Manifest::open(archive.join("gone.csv"), &archive, "id"),
            &["gone.csv", "no such file"],
        );
    }
}

fn a_list_that_is_cut_off_is_refused() {
    let root = photos();
    assert_refused(
        open(&root, "3\nBald\na_1.png 1\n", "0"),
        &["line 1", "count of 3", "has 1"],
    );
    assert_refused(
        open(&root, "id,x,tags\na_1,1,sky\nb_2,1", "id"),
        &["line 3", "cut off"],
    );
    assert_refused(
        open(&root, "[{\"id\": \"a_1\"},\n", "id"),
        &["line 2", "cut off"],
    );
    assert_refused(
        open(&root, "[{\"id\": \"a_1\"},\n{\"id", "id"),
        &["line 2", "cut off"],
    );
    assert_eq!(
        open(&root, "id,x,tags\na_1,1\nb_2,1", "id")
            .unwrap()
            .names()
            .len(),
        2
    );
}
