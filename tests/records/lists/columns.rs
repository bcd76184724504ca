//! How a column is chosen, and read as classes or as numbers.

use super::{open, photos, samples, values};
use crate::common::{assert_refused, levels_and_labels};
use crate::harness::{Suite, tests};

pub fn add_to(suite: &mut Suite) {
    tests!(suite.plain:
        a_class_may_be_part_of_a_cell,
        names_match_in_either_unicode_form,
        blank_cells_are_missing_values,
        decimal_commas_are_read_where_they_are_certain,
        json_arrays_are_several_labels_or_values,
        doubtful_labels_are_refused,
        an_integer_is_a_position,
        foreign_bytes_matter_only_where_they_are_read,
    );
}

fn a_class_may_be_part_of_a_cell() {
    let root = photos();
    let list = open(&root, "c_3\ndeep/b_2\na_1\n", "0").unwrap();
    assert_eq!(
        samples(Ok(list.clone().label_pattern("([a-z])_")), "0"),
        [(3, 2), (2, 1), (1, 0)]
    );
    assert_eq!(
        list.clone().label_pattern("[a-z]+").classes("0").unwrap(),
        ["a", "c", "deep"]
    );
    assert_refused(
        list.clone().label_pattern("(.*)/").labelled("0"),
        &["line 1", "finds no class", "c_3"],
    );
    assert_refused(
        list.label_pattern("(").labelled("0"),
        &["no regular expression"],
    );
}

fn names_match_in_either_unicode_form() {
    let root = photos();
    let list = open(
        &root,
        "id,kind\nCaf\u{e9},th\u{e9}\na_1,the\u{301}\nb_2,eau\n",
        "id",
    )
    .unwrap();
    assert_eq!(samples(Ok(list.clone()), "kind"), [(6, 1), (1, 1), (2, 0)]);
    for maple in ["\u{e9}rable", "e\u{301}rable"] {
        let trees = open(&root, format!("id,tree\na_1,{maple}\nb_2,orme\n"), "id").unwrap();
        assert_eq!(trees.classes("tree").unwrap(), ["orme", "\u{e9}rable"]);
    }
    assert_eq!(
        list.clone()
            .with_classes(&["eau", "the\u{301}", "th\u{e9}"])
            .labels("kind")
            .unwrap(),
        [[2], [1], [0]]
    );
    assert_eq!(
        samples(Ok(list.with_classes(&["eau", "the\u{301}"])), "kind"),
        [(6, 1), (1, 1), (2, 0)]
    );
}

fn blank_cells_are_missing_values() {
    let root = photos();
    let list = open(
        &root,
        "id,x,y\na_1,1.0,\nb_2,N/A,-1.0\nc_3,TRUE\na_1,1,\n",
        "id",
    )
    .unwrap();
    assert_refused(
        list.valued(&["x"]),
        &["list.txt", "line 3", "\"x\"", "blank", "missing_value"],
    );
    assert_refused(list.valued(&["y"]), &["line 2", "blank"]);
    assert_eq!(
        values(&list.clone().missing_value(f64::NAN), &["x", "y"]),
        "[[1.0, NaN], [NaN, -1.0], [1.0, NaN]]"
    );
    let filled = list.missing_value(0.5);
    assert_eq!(
        values(&filled, &["x", "y"]),
        "[[1.0, 0.5], [0.5, -1.0], [1.0, 0.5]]"
    );
}

fn decimal_commas_are_read_where_they_are_certain() {
    let root = photos();
    for list in [
        "id;x\na_1;1,250\nb_2;-2\n",
        "id\tx\na_1\t1,25\nb_2\t-2,000\n",
    ] {
        assert_eq!(
            values(&open(&root, list, "id").unwrap(), &["x"]),
            "[[1.25], [-2.0]]"
        );
    }
    assert_eq!(
        values(&open(&root, "id;x\na_1;1.250\n", "id").unwrap(), &["x"]),
        "[[1.25]]"
    );
    for (list, cause) in [
        ("id\tx\na_1\t1,250\n", "thousands"),
        ("id,x\na_1,\"1,5\"\n", "decimal point"),
        (
            "id;x\na_1;1.250\nb_2;0,5\n",
            "a point in a column with decimal commas",
        ),
    ] {
        assert_refused(
            open(&root, list, "id").unwrap().valued(&["x"]),
            &["line 2", cause],
        );
    }
}

fn json_arrays_are_several_labels_or_values() {
    let root = photos();
    let rows = "{\"id\": \"a_1\", \"o\": {\"tags\": [\"sky\", \"sea\"]}, \
                \"p\": [0.5, NaN, 2], \"q\": [1]}\n\n\
                {\"id\": \"b_2\", \"o\": {\"tags\": []}, \"p\": null, \"q\": [1, 2]}\n";
    let list = open(&root, rows, "id").unwrap().missing_value(f64::NAN);
    assert_eq!(list.labels("o.tags").unwrap(), [vec![0, 1], vec![]]);
    assert_eq!(values(&list, &["p"]), "[[0.5, NaN, 2.0], [NaN, NaN, NaN]]");
    assert_refused(
        list.valued(&["q"]),
        &["line 1", "has 1 numbers, and another 2"],
    );
    assert_refused(list.labelled("p"), &["line 1", "no class index"]);
    assert_refused(
        open(&root, "{\"id\": \"a_1\"}\n\n{\"n\": 1}\n", "id"),
        &["line 3", "id is empty"],
    );
    assert_refused(
        open(&root, "{\"id\": \"a_1\"}\n{\"id\": \n", "id"),
        &["list.txt", "no JSON object"],
    );
    assert_refused(
        open(&root, "[\n{\"id\": \"a_1\"},\n{\n\"n\": 1}]", "id"),
        &["line 3", "id is empty"],
    );
    assert_refused(
        open(&root, "[\n{\"id\": \"a_1\"},\n{\n\"n\": none}]", "id"),
        &["line 4", "no JSON object"],
    );
    // Each row has keys of its own.
    let sparse = String::from_iter(
        (0..5000).map(|row| format!("{{\"k{row}\": {row}, \"id\": \"{row}/../a_1\"}}\n")),
    );
    let sparse = open(&root, sparse + "{\"id\": \"c_3\"}", "id")
        .unwrap()
        .labels("k4500")
        .unwrap();
    assert_eq!(sparse[4500], [4500]);
    assert_eq!(sparse.concat().len(), 1);
    assert_refused(open(&root, rows, "0"), &["no order"]);
}

fn doubtful_labels_are_refused() {
    let root = photos();
    let list = open(
        &root,
        "id,same,zero,from_1\na_1,owl,0,1\nb_2,owl,0,2\n",
        "id",
    )
    .unwrap();
    assert_refused(
        list.labelled("same"),
        &["list.txt", "only one class", "with_classes"],
    );
    assert_eq!(
        samples(Ok(list.clone().with_classes(&["owl"])), "same"),
        [(1, 0), (2, 0)]
    );
    assert_eq!(samples(Ok(list.clone()), "zero"), [(1, 0), (2, 0)]);
    assert_eq!(samples(Ok(list), "from_1"), [(1, 1), (2, 2)]);
    for twin in ["cat.", "cat\0", "ｃａｔ", "Cat"] {
        let twins = open(&root, format!("a_1,cat\nb_2,{twin}\nc_3,cat\n"), "0").unwrap();
        assert_refused(twins.labelled(1), &["line 2", "with_classes"]);
        assert_eq!(
            twins.with_classes(&["cat", twin]).labels(1).unwrap(),
            [[0], [1], [0]]
        );
    }
}

fn an_integer_is_a_position() {
    let root = photos();
    let list = open(&root, "id,0,1,2\na_1,1,0,0\nb_2,0,1,0\n", "id").unwrap();
    let by_position = levels_and_labels(&list.valued(&[1, 2, 3]).unwrap());
    assert_eq!(
        by_position,
        [(1, vec![1.0, 0.0, 0.0]), (2, vec![0.0, 1.0, 0.0])]
    );
    assert_eq!(
        values(&list, &["0", "1", "2"]),
        "[[1.0, 0.0, 0.0], [0.0, 1.0, 0.0]]"
    );
    assert_eq!(list.labels(1).unwrap(), [[1], [0]]);
    assert_eq!(list.labels("1").unwrap(), [[0], [1]]);
    assert_refused(
        list.valued(&["1", "2", "3"]),
        &["\"1\" is a column's name", "positions as integers"],
    );
    assert_refused(list.labelled(4), &["no column 4", "from 0 to 3"]);
}

fn foreign_bytes_matter_only_where_they_are_read() {
    let root = photos();
    let list = open(
        &root,
        b"id;n;note;Gr\xf6\xdfe\r\na_1;1;;\r\nb_2;0;gr\xfcn;\r\n",
        "id",
    )
    .unwrap();
    assert_eq!(samples(Ok(list.clone()), "n"), [(1, 1), (2, 0)]);
    assert_refused(list.multi_labelled("note"), &["line 3", "UTF-8"]);
    assert_refused(list.valued(&["Gr\u{f6}\u{df}e"]), &["line 1", "UTF-8"]);
    assert_refused(
        open(&root, b"id,n\na_1,1\ncaf\xe9,0\n", "id"),
        &["line 3", "UTF-8"],
    );
    assert_refused(open(&root, b"\x1f\x8b\x08\0", "id"), &["unpack it"]);
}
