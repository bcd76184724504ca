//! Label lists that are no CSV file with a header, and columns in memory.

mod cells;
mod ids;

use feedline::{Manifest, Result};
use tempfile::TempDir;
use zip::CompressionMethod;

use crate::archives::zip;
use crate::common::{all, assert_refused, assert_says, levels_and_labels, outcome, png, write};
use crate::harness::{Suite, tests};
use crate::tars::tar;

pub fn add_to(suite: &mut Suite) {
    tests!(suite.plain:
        every_way_of_saving_every_kind_of_list_gives_the_same_samples,
        a_first_row_whose_image_is_missing_is_no_header,
        a_hash_begins_a_comment_unless_it_begins_a_name,
        a_missing_cell_never_moves_its_neighbours,
        ids_and_labels_may_have_spaces,
        a_class_may_be_part_of_a_cell,
        names_match_in_either_unicode_form,
        the_list_and_the_images_may_be_in_archives,
        blank_cells_are_missing_values,
        decimal_commas_are_read_where_they_are_certain,
        json_arrays_are_several_labels_or_values,
        doubtful_labels_are_refused,
        a_list_that_is_cut_off_is_refused,
        an_integer_is_a_position,
        foreign_bytes_matter_only_where_they_are_read,
        each_row_in_memory_is_a_sample,
        a_long_list_keeps_its_order_and_names_its_first_fault,
    );
    cells::add_to(suite);
    ids::add_to(suite);
}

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

/// A number is a position.
fn open(root: &TempDir, list: impl AsRef<[u8]>, id: &str) -> Result<Manifest> {
    let (list, folder) = (write(root.path().join("list.txt"), list), root.path().join("pets"));
    match id.parse::<usize>() {
        Ok(position) => Manifest::open(list, folder, position),
        Err(_) => Manifest::open(list, folder, id),
    }
}

fn samples(manifest: Result<Manifest>, column: &str) -> Vec<(u8, usize)> {
    levels_and_labels(&manifest.unwrap().labelled(column).unwrap())
}

/// As text, since NaN equals nothing.
fn values(manifest: &Manifest, columns: &[&str]) -> String {
    format!(
        "{:?}",
        Vec::from_iter(all(&manifest.valued(columns).unwrap()).iter().map(|sample| sample.label()))
    )
}

fn every_way_of_saving_every_kind_of_list_gives_the_same_samples() {
    let root = photos();
    let json = "{\"file_name\": \"a_1.png\", \"label\": 1}\n{\"label\": 0, \"file_name\": \"deep/b_2.png\"}\n\
                {\"file_name\": \"c_3.png\", \"note\": {\"by\": \"x\"}, \"label\": 1}\n";
    let lists = [
        ("a_1.png 1\ndeep/b_2.png 0\nc_3.png 1\n", "0", "1"),
        ("/a_1.png 1\n/deep/b_2.png 0\n/c_3.png 1\n", "0", "1"),
        ("pets/a_1.png,1\npets\\deep\\b_2.png,0\npets/c_3.png,1\n", "0", "1"),
        ("a_1;1\nb_2;0\nc_3;1\n", "0", "1"),
        ("a_1.png\tn2\t0\t7\nb_2.png\tn1\t0\t7\nc_3.png\tn2\t0\t7\n", "0", "1"),
        ("  a_1.png \t 1\n  b_2.png   0\n  c_3.png\t1\n", "0", "1"),
        ("1 a_1.png 1\n2 deep/b_2.png 0\n3 c_3.png 1\n", "1", "2"),
        ("#Image CLASS-ID KIND\n#ID: 1:37 ids\na_1 1 1\n# b is a cat\nb_2 0 2\nc_3 1 1\n", "0", "1"),
        ("3\n5_Shadow Smiling \na_1.png -1  1\nb_2.png  1  0\nc_3.png -1  1\n", "0", "Smiling"),
        ("Pets of ours\nfile,label\na_1.png,1\nb_2.png,0\nc_3.png,1\n", "0", "label"),
        ("Each file and its label\nfile label\na_1.png 1\nb_2.png 0\nc_3.png 1\n", "file", "label"),
        ("\"file\" \"label\"\n\"a_1.png\" \"dog\"\n\"b_2.png\" \"cat\"\n\"c_3.png\" \"dog\"\n", "file", "1"),
        ("# file label\na_1.png 1\nb_2.png 0\nc_3.png 1\n", "file", "label"),
        (
            "# the \"good ones\n# file label\n# a file is one\na_1.png 1\nb_2.png 0\nc_3.png 1\n",
            "file",
            "label",
        ),
        ("id,label,note\na_1.png,1,\n\u{feff}id,label,note\nb_2.png,0,x\nPETS/c_3.png,1,\n", "0", "label"),
        ("# file,label\na_1.png,1\n# and, then\nb_2.png,0\n#note\nc_3.png,1\n", "file", "label"),
        (json, "file_name", "label"),
        (&format!("[\n{}]\n", json.replacen("}\n", "},\n", 2)), "file_name", "label"),
        ("0,1\na_1.png,1.0e+00\nb_2.png,0.000e+00\nc_3.png,1E+00\n", "0", "1"),
    ];
    for (list, id, label) in lists {
        let utf_16 = format!("\u{feff}{list}").encode_utf16().flat_map(u16::to_le_bytes).collect();
        let endings = ["\n", "\r\n", "\r", "\n\n", " \n"].map(|ending| list.replace('\n', ending));
        let others = [format!("\u{feff}{list}"), format!("\n{list}\n\n"), list.trim_end().to_owned()];
        for saved in endings.into_iter().chain(others).map(String::into_bytes).chain([utf_16]) {
            let shown = saved.escape_ascii();
            let labelled = open(&root, &saved, id).and_then(|manifest| manifest.labelled(label));
            let labelled = labelled.unwrap_or_else(|error| panic!("{shown}: {error}"));
            assert_eq!(levels_and_labels(&labelled), [(1, 1), (2, 0), (3, 1)], "{shown}");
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
    assert_eq!(outcome(&open(&root, "pets/b_2.png\n/b_2.png\na_1\n", "0").unwrap().unlabelled()).0, 1);
    assert_refused(open(&root, "gone,cat\nbare,dog\n", "0"), &["line 1", "a header or a row"]);
    assert_refused(open(&root, "a_1.png 1\n", "file"), &["no row is a header", "position as an integer"]);
    assert_refused(open(&root, "a_1.png 1\n", "7"), &["list.txt", "line 1"]);
    assert_refused(
        open(&root, "a_1.png,x\nb_2.png,c_3\n", "x"),
        &["line 1", "a_1.png", "position as an integer"],
    );
}

fn a_hash_begins_a_comment_unless_it_begins_a_name() {
    let root = photos();
    assert_eq!(samples(open(&root, "#5.png 0\n#c_3.png 0\na_1.png 1\n", "0"), "1"), [(5, 0), (1, 1)]);
    assert_eq!(samples(open(&root, "id,n\n#5.png,0\n# c_3.png,0\na_1,1\n", "id"), "n"), [(5, 0), (1, 1)]);
    assert_eq!(samples(open(&root, "#,id,n\n#1,c_3,0\n# 2,a_1,1\n", "id"), "n"), [(3, 0), (1, 1)]);
    let (_, errors) = outcome(&open(&root, "id,n\n#N/A,0\na_1,1\n", "id").unwrap().unlabelled());
    assert_says(&errors[0], &["line 2", "#N/A", "a space after the #"]);
    assert_eq!(samples(open(&root, "#f00 a_1\n# by c\n#0f0 c_3\n", "1"), "0"), [(1, 1), (3, 0)]);
    for lost in ["id,n\n#N/A,\na_1,1\n", "id,n\n#7.png\na_1,1\n", "n,id\n#f00,gone.png\n1,a_1\n"] {
        assert_eq!(open(&root, lost, "id").unwrap().names().len(), 2);
    }
    assert_refused(open(&root, "\"a_1\" 0\n# 5 \"wide\nb_2 1\n# by\" 7\nc_3 1\n", "0"), &["line 2", "quote"]);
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
    assert_eq!(values(&tabs.missing_value(f64::NAN), &["1", "2"]), "[[1.0, 2.0], [NaN, 3.0]]");
}

fn ids_and_labels_may_have_spaces() {
    let root = photos();
    assert_eq!(samples(open(&root, "my photo.png 1\na_1.png 0\n", "0"), "1"), [(4, 1), (1, 0)]);
    let planes = open(&root, "a_1 Cessna 172\nb_2 DC-8\nc_3 Global Express\n", "0").unwrap();
    assert_eq!(planes.classes("1").unwrap(), ["Cessna 172", "DC-8", "Global Express"]);
    let pairs = open(&root, "a_1 red sun\nb_2 red car\n", "0").unwrap();
    assert_refused(pairs.labelled(1), &["line 1", "first word", "with_classes"]);
    assert_eq!(pairs.clone().with_classes(&["red"]).labels(1).unwrap(), [[0], [0]]);
    assert_eq!(pairs.clone().with_classes(&["red car", "red sun"]).labels(1).unwrap(), [[1], [0]]);
    assert_eq!(pairs.label_separator(' ').labels(1).unwrap(), [[1, 2], [0, 1]]);
    let tags = open(&root, "a_1 1 5 7\nb_2 2\nc_3 0 2\nbare\n", "0").unwrap();
    assert_refused(tags.labelled("1"), &["label_separator"]);
    assert_eq!(tags.label_separator(' ').labels("1").unwrap(), [vec![1, 5, 7], vec![2], vec![0, 2], vec![]]);
}

fn a_class_may_be_part_of_a_cell() {
    let root = photos();
    let list = open(&root, "c_3\ndeep/b_2\na_1\n", "0").unwrap();
    assert_eq!(samples(Ok(list.clone().label_pattern("([a-z])_")), "0"), [(3, 2), (2, 1), (1, 0)]);
    assert_eq!(list.clone().label_pattern("[a-z]+").classes("0").unwrap(), ["a", "c", "deep"]);
    assert_refused(list.clone().label_pattern("(.*)/").labelled("0"), &["line 1", "finds no class", "c_3"]);
    assert_refused(list.label_pattern("(").labelled("0"), &["no regular expression"]);
}

fn names_match_in_either_unicode_form() {
    let root = photos();
    let list = open(&root, "id,kind\nCaf\u{e9},th\u{e9}\na_1,the\u{301}\nb_2,eau\n", "id").unwrap();
    assert_eq!(samples(Ok(list.clone()), "kind"), [(6, 1), (1, 1), (2, 0)]);
    for maple in ["\u{e9}rable", "e\u{301}rable"] {
        let trees = open(&root, format!("id,tree\na_1,{maple}\nb_2,orme\n"), "id").unwrap();
        assert_eq!(trees.classes("tree").unwrap(), ["orme", "\u{e9}rable"]);
    }
    assert_eq!(
        list.clone().with_classes(&["eau", "the\u{301}", "th\u{e9}"]).labels("kind").unwrap(),
        [[2], [1], [0]]
    );
    assert_eq!(samples(Ok(list.with_classes(&["eau", "the\u{301}"])), "kind"), [(6, 1), (1, 1), (2, 0)]);
}

fn the_list_and_the_images_may_be_in_archives() {
    let root = tempfile::tempdir().unwrap();
    let mut members = PHOTOS.map(|(name, level)| (name, png(level))).to_vec();
    members.push(("meta/list.txt", b"pets/deep/b_2.png 1\nc_3 0\npets/bare 1\n".to_vec()));
    for (name, bytes) in [("all.zip", zip(CompressionMethod::Deflated, &members)), ("all.tar", tar(&members))]
    {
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

fn blank_cells_are_missing_values() {
    let root = photos();
    let list = open(&root, "id,x,y\na_1,1.0,\nb_2,N/A,-1.0\nc_3,TRUE\na_1,1,\n", "id").unwrap();
    assert_refused(list.valued(&["x"]), &["list.txt", "line 3", "\"x\"", "blank", "missing_value"]);
    assert_refused(list.valued(&["y"]), &["line 2", "blank"]);
    assert_eq!(
        values(&list.clone().missing_value(f64::NAN), &["x", "y"]),
        "[[1.0, NaN], [NaN, -1.0], [1.0, NaN]]"
    );
    let filled = list.missing_value(0.5);
    assert_eq!(values(&filled, &["x", "y"]), "[[1.0, 0.5], [0.5, -1.0], [1.0, 0.5]]");
}

fn decimal_commas_are_read_where_they_are_certain() {
    let root = photos();
    for list in ["id;x\na_1;1,250\nb_2;-2\n", "id\tx\na_1\t1,25\nb_2\t-2,000\n"] {
        assert_eq!(values(&open(&root, list, "id").unwrap(), &["x"]), "[[1.25], [-2.0]]");
    }
    assert_eq!(values(&open(&root, "id;x\na_1;1.250\n", "id").unwrap(), &["x"]), "[[1.25]]");
    for (list, cause) in [
        ("id\tx\na_1\t1,250\n", "thousands"),
        ("id,x\na_1,\"1,5\"\n", "decimal point"),
        ("id;x\na_1;1.250\nb_2;0,5\n", "a point in a column with decimal commas"),
    ] {
        assert_refused(open(&root, list, "id").unwrap().valued(&["x"]), &["line 2", cause]);
    }
}

fn json_arrays_are_several_labels_or_values() {
    let root = photos();
    let rows = "{\"id\": \"a_1\", \"o\": {\"tags\": [\"sky\", \"sea\"]}, \"p\": [0.5, NaN, 2], \"q\": [1]}\n\n\
                {\"id\": \"b_2\", \"o\": {\"tags\": []}, \"p\": null, \"q\": [1, 2]}\n";
    let list = open(&root, rows, "id").unwrap().missing_value(f64::NAN);
    assert_eq!(list.labels("o.tags").unwrap(), [vec![0, 1], vec![]]);
    assert_eq!(values(&list, &["p"]), "[[0.5, NaN, 2.0], [NaN, NaN, NaN]]");
    assert_refused(list.valued(&["q"]), &["line 1", "has 1 numbers, and another 2"]);
    assert_refused(list.labelled("p"), &["line 1", "no class index"]);
    assert_refused(open(&root, "{\"id\": \"a_1\"}\n\n{\"n\": 1}\n", "id"), &["line 3", "id is empty"]);
    assert_refused(open(&root, "{\"id\": \"a_1\"}\n{\"id\": \n", "id"), &["list.txt", "no JSON object"]);
    assert_refused(open(&root, "[\n{\"id\": \"a_1\"},\n{\n\"n\": 1}]", "id"), &["line 3", "id is empty"]);
    assert_refused(
        open(&root, "[\n{\"id\": \"a_1\"},\n{\n\"n\": none}]", "id"),
        &["line 4", "no JSON object"],
    );
    // Each row has keys of its own.
    let sparse =
        String::from_iter((0..5000).map(|row| format!("{{\"k{row}\": {row}, \"id\": \"{row}/../a_1\"}}\n")));
    let sparse = open(&root, sparse + "{\"id\": \"c_3\"}", "id").unwrap().labels("k4500").unwrap();
    assert!(sparse[4500] == [4500] && sparse.concat().len() == 1);
    assert_refused(open(&root, rows, "0"), &["no order"]);
}

fn doubtful_labels_are_refused() {
    let root = photos();
    let list = open(&root, "id,same,zero,from_1\na_1,owl,0,1\nb_2,owl,0,2\n", "id").unwrap();
    assert_refused(list.labelled("same"), &["list.txt", "only one class", "with_classes"]);
    assert_eq!(samples(Ok(list.clone().with_classes(&["owl"])), "same"), [(1, 0), (2, 0)]);
    assert_eq!(samples(Ok(list.clone()), "zero"), [(1, 0), (2, 0)]);
    assert_eq!(samples(Ok(list), "from_1"), [(1, 1), (2, 2)]);
    for twin in ["cat.", "cat\0", "ｃａｔ", "Cat"] {
        let twins = open(&root, format!("a_1,cat\nb_2,{twin}\nc_3,cat\n"), "0").unwrap();
        assert_refused(twins.labelled(1), &["line 2", "with_classes"]);
        assert_eq!(twins.with_classes(&["cat", twin]).labels(1).unwrap(), [[0], [1], [0]]);
    }
}

fn a_list_that_is_cut_off_is_refused() {
    let root = photos();
    assert_refused(open(&root, "3\nBald\na_1.png 1\n", "0"), &["line 1", "count of 3", "has 1"]);
    assert_refused(open(&root, "id,x,tags\na_1,1,sky\nb_2,1", "id"), &["line 3", "cut off"]);
    assert_refused(open(&root, "[{\"id\": \"a_1\"},\n", "id"), &["line 2", "cut off"]);
    assert_refused(open(&root, "[{\"id\": \"a_1\"},\n{\"id", "id"), &["line 2", "cut off"]);
    assert_eq!(open(&root, "id,x,tags\na_1,1\nb_2,1", "id").unwrap().names().len(), 2);
}

fn an_integer_is_a_position() {
    let root = photos();
    let list = open(&root, "id,0,1,2\na_1,1,0,0\nb_2,0,1,0\n", "id").unwrap();
    let by_position = levels_and_labels(&list.valued(&[1, 2, 3]).unwrap());
    assert_eq!(by_position, [(1, vec![1.0, 0.0, 0.0]), (2, vec![0.0, 1.0, 0.0])]);
    assert_eq!(values(&list, &["0", "1", "2"]), "[[1.0, 0.0, 0.0], [0.0, 1.0, 0.0]]");
    assert_eq!(
        (list.labels(1).unwrap(), list.labels("1").unwrap()),
        (vec![vec![1], vec![0]], vec![vec![0], vec![1]])
    );
    assert_refused(list.valued(&["1", "2", "3"]), &["\"1\" is a column's name", "positions as integers"]);
    assert_refused(list.labelled(4), &["no column 4", "from 0 to 3"]);
}

fn foreign_bytes_matter_only_where_they_are_read() {
    let root = photos();
    let list = open(&root, b"id;n;note;Gr\xf6\xdfe\r\na_1;1;;\r\nb_2;0;gr\xfcn;\r\n", "id").unwrap();
    assert_eq!(samples(Ok(list.clone()), "n"), [(1, 1), (2, 0)]);
    assert_refused(list.multi_labelled("note"), &["line 3", "UTF-8"]);
    assert_refused(list.valued(&["Gr\u{f6}\u{df}e"]), &["line 1", "UTF-8"]);
    assert_refused(open(&root, b"id,n\na_1,1\ncaf\xe9,0\n", "id"), &["line 3", "UTF-8"]);
    assert_refused(open(&root, b"\x1f\x8b\x08\0", "id"), &["unpack it"]);
}

fn each_row_in_memory_is_a_sample() {
    let root = photos();
    let (folder, kinds) = (root.path().join("pets"), ["y", "x", "x"].map(String::from));
    let ids = ["c_3.png", "a_1.png", "c_3.png"];
    let paths = ids.map(|id| folder.join(id).display().to_string());
    for (ids, folder) in [(ids.map(String::from), &*folder), (paths, "".as_ref())] {
        let manifest = Manifest::from_columns([("id", &ids), ("kind", &kinds)], folder, "id").unwrap();
        assert!(manifest.names().eq(&ids));
        let labelled = manifest.labelled("kind").unwrap();
        // A cache that took the copies for one sample would give both the same label.
        let cached = labelled.cache();
        for _ in 0..2 {
            assert_eq!(levels_and_labels(&cached), [(3, 1), (1, 0), (3, 0)]);
        }
        assert_eq!(levels_and_labels(&labelled.select([2, 1])), [(3, 0), (1, 0)]);
    }
    let of = |ids: Vec<&str>| Manifest::from_columns([("id", ids), ("n", vec!["0", ""])], &folder, "id");
    assert_refused(of(vec!["a_1"]), &["\"id\" has 1 rows, and \"n\" 2"]);
    assert_refused(of(vec!["a_1", "c_3"]).unwrap().labelled("n"), &["row 1", "no label"]);
    assert_refused(Manifest::from_columns([("id", ["gone.png"])], "", "id"), &["none of its ids"]);
}

fn a_long_list_keeps_its_order_and_names_its_first_fault() {
    let root = photos();
    let name = |row: usize| ["a_1.png", "bare", "deep/b_2.png", "gone", "c_3.png"][row * row / 7 % 5];
    let mut ids: Vec<_> = (0..20_000).map(name).collect();
    let open = |ids: &[&str]| Manifest::from_columns([("id", ids)], root.path().join("pets"), "id");
    assert!(open(&ids).unwrap().names().eq(ids.iter().copied()));
    (ids[19_000], ids[9000]) = ("", "");
    assert_refused(open(&ids), &["row 9000", "empty"]);
}
