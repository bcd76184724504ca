//! Cells that hold several labels.

use feedline::Manifest;
use tempfile::TempDir;

use super::{open, photos, values};
use crate::common::assert_refused;
use crate::harness::{Suite, tests};

pub fn add_to(suite: &mut Suite) {
    tests!(suite.plain:
        a_printed_list_is_its_items,
        a_printed_list_of_numbers_is_values,
        a_class_may_have_brackets,
        one_hot_cells_are_refused_as_classes,
        joined_labels_need_their_separator,
    );
}

/// Opens a list whose column `y` has these cells.
fn list_of(root: &TempDir, cells: [&str; 3]) -> Manifest {
    let [a, b, c] = cells.map(|cell| cell.replace('"', "\"\""));
    open(
        root,
        format!("id,y\na_1,\"{a}\"\nb_2,\"{b}\"\nc_3,\"{c}\"\n"),
        "id",
    )
    .unwrap()
}

fn a_printed_list_is_its_items() {
    let root = photos();
    for cells in [
        ["['oak']", "['oak', 'pine']", "[]"],
        [r#"["oak"]"#, r#"["pine","oak"]"#, "[null]"],
        ["('oak',)", "('oak', 'pine')", "()"],
        ["{'oak'}", "{'pine', 'oak'}", ""],
        ["['oak']", "['oak'\n 'pine']", "[]"],
        [
            "[np.str_('oak')]",
            "[np.str_('oak'), np.str_('pine')]",
            "[None]",
        ],
        ["[oak]", "[oak, pine]", "[]"],
        ["oak", r#"{"choices":["oak","pine"]}"#, ""],
    ] {
        for list in [
            list_of(&root, cells),
            list_of(&root, cells).label_separator(','),
        ] {
            assert_eq!(list.classes("y").unwrap(), ["oak", "pine"], "{cells:?}");
            assert_eq!(
                list.labels("y").unwrap(),
                [vec![0], vec![0, 1], vec![]],
                "{cells:?}"
            );
        }
    }
    let odd = list_of(
        &root,
        [r#"["cat's eye", 'a, b']"#, r#"['5" \'nail\'']"#, "['a, b']"],
    );
    assert_eq!(
        odd.classes("y").unwrap(),
        ["5\" 'nail'", "a, b", "cat's eye"]
    );
    assert_eq!(
        list_of(&root, ["[3]", "[1, 10]", "[2 3]"])
            .labels("y")
            .unwrap(),
        [vec![3], vec![1, 10], vec![2, 3]]
    );
    assert_refused(
        list_of(&root, ["['oak']", "['oak', 'pi", "[]"]).labels("y"),
        &["line 3", "no whole list"],
    );
    assert_refused(
        list_of(&root, ["[1]", "[1 2 ... 9]", "[]"]).labels("y"),
        &["line 3", "no whole list"],
    );

    let json = r#"[{"id": "a_1", "y": "oak"}, {"id": "b_2", "y": {"choices": ["oak", "pine"]}}]"#;
    assert_eq!(
        open(&root, json, "id").unwrap().labels("y").unwrap(),
        [vec![0], vec![0, 1]]
    );
}

fn a_printed_list_of_numbers_is_values() {
    let root = photos();
    let list = list_of(&root, ["[0.25, 0.75]", "[1.e+00 0.e+00]", "(True, nan)"]);
    assert_refused(list.valued(&["y"]), &["line 4", "blank"]);
    assert_eq!(
        values(&list.missing_value(-1.0), &["y"]),
        "[[0.25, 0.75], [1.0, 0.0], [1.0, -1.0]]"
    );
}

fn a_class_may_have_brackets() {
    let root = photos();
    assert_eq!(
        list_of(&root, ["[unknown]", "(none)", "ivy"])
            .classes("y")
            .unwrap(),
        ["(none)", "[unknown]", "ivy"]
    );
    let names = ["[old] ivy, dry", "ivy", "moss"];
    assert_refused(
        list_of(&root, names).labels("y"),
        &["no whole list", "classes option"],
    );
    assert_eq!(
        list_of(&root, names)
            .with_classes(&names)
            .labels("y")
            .unwrap(),
        [[0], [1], [2]]
    );
    let cells = ["['ivy']", "['ivy', 'moss']", "['moss']"];
    assert_eq!(
        list_of(&root, cells)
            .with_classes(&cells)
            .labels("y")
            .unwrap(),
        [[0], [1], [2]]
    );
    assert_eq!(
        list_of(&root, cells)
            .label_pattern(r"\['(\w+)")
            .labels("y")
            .unwrap(),
        [[0], [0], [1]]
    );
}

fn one_hot_cells_are_refused_as_classes() {
    let root = photos();
    let spaced = list_of(&root, ["1 0 0", "0 1 0", "0 0 1"]);
    let printed = list_of(&root, ["[1, 0, 0]", "[0, 1, 0]", "[0, 0, 1]"]);
    assert_refused(spaced.labelled("y"), &["line 4", "one-hot", "valued"]);
    assert_refused(
        list_of(&root, ["100", "010", "001"]).labelled("y"),
        &["line 4", "one-hot"],
    );
    for list in [spaced.label_separator(' '), printed] {
        assert_refused(list.multi_labelled("y"), &["line 2", "one-hot", "valued"]);
        assert_eq!(
            values(&list, &["y"]),
            "[[1.0, 0.0, 0.0], [0.0, 1.0, 0.0], [0.0, 0.0, 1.0]]"
        );
        assert_eq!(
            list.with_classes(&["0", "1"]).labels("y").unwrap(),
            [[0, 1]; 3]
        );
    }
}

fn joined_labels_need_their_separator() {
    let root = photos();
    for sign in ['|', ';', ',', ' '] {
        let list = list_of(&root, ["mould", &format!("mould{sign}spots"), "spots"]);
        assert_refused(
            list.labels("y"),
            &["line 3", "label_separator", &format!("{sign:?}")],
        );
        // If each image is to have one class, a combination may be one.
        assert_eq!(list.labelled("y").unwrap().labels().unwrap(), [0, 1, 2]);
        assert_eq!(
            list.label_separator(sign).labels("y").unwrap(),
            [vec![0], vec![0, 1], vec![1]]
        );
    }
    assert_refused(
        list_of(&root, ["1", "1,2", "2"]).multi_labelled("y"),
        &["line 3", "label_separator"],
    );
    let cells = ["clear primary", "cloudy", "haze primary"];
    assert_refused(
        list_of(&root, cells).multi_labelled("y"),
        &["line 2", "label_separator"],
    );
    assert!(
        list_of(&root, cells)
            .with_classes(&cells)
            .multi_labelled("y")
            .is_ok()
    );
    assert!(
        list_of(&root, ["no finding", "hernia", "pleural fluid"])
            .multi_labelled("y")
            .is_ok()
    );
}
