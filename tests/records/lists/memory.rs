//! Columns in memory.

use feedline::Manifest;

use super::photos;
use crate::common::{assert_refused, levels_and_labels};
use crate::harness::{Suite, tests};

pub fn add_to(suite: &mut Suite) {
    tests!(suite.plain:
        each_row_in_memory_is_a_sample,
        a_long_list_keeps_its_order_and_names_its_first_fault,
    );
}

fn each_row_in_memory_is_a_sample() {
    let root = photos();
    let folder = root.path().join("pets");
    let kinds = ["y", "x", "x"].map(String::from);
    let ids = ["c_3.png", "a_1.png", "c_3.png"];
    let paths = ids.map(|id| folder.join(id).display().to_string());
    for (ids, folder) in [(ids.map(String::from), &*folder), (paths, "".as_ref())] {
        let manifest =
            Manifest::from_columns([("id", &ids), ("kind", &kinds)], folder, "id").unwrap();
        assert!(manifest.names().eq(&ids));
        let labelled = manifest.labelled("kind").unwrap();
        // A cache that took the copies for one sample would give both the same label.
        let cached = labelled.cache();
        for _ in 0..2 {
            assert_eq!(levels_and_labels(&cached), [(3, 1), (1, 0), (3, 0)]);
        }
        assert_eq!(
            levels_and_labels(&labelled.select([2, 1])),
            [(3, 0), (1, 0)]
        );
    }
    let of =
        |ids: Vec<&str>| Manifest::from_columns([("id", ids), ("n", vec!["0", ""])], &folder, "id");
    assert_refused(of(vec!["a_1"]), &["\"id\" has 1 rows, and \"n\" 2"]);
    assert_refused(
        of(vec!["a_1", "c_3"]).unwrap().labelled("n"),
        &["row 1", "no label"],
    );
    assert_refused(
        Manifest::from_columns([("id", ["gone.png"])], "", "id"),
        &["none of its ids"],
    );
}

fn a_long_list_keeps_its_order_and_names_its_first_fault() {
    let root = photos();
    let name =
        |row: usize| ["a_1.png", "bare", "deep/b_2.png", "gone", "c_3.png"][row * row / 7 % 5];
    let mut ids: Vec<_> = (0..20_000).map(name).collect();
    let open = |ids: &[&str]| Manifest::from_columns([("id", ids)], root.path().join("pets"), "id");
    assert!(open(&ids).unwrap().names().eq(ids.iter().copied()));
    // These are in different threads' shares.
    ids[19_000] = "";
    ids[9000] = "";
    assert_refused(open(&ids), &["row 9000", "empty"]);
}
