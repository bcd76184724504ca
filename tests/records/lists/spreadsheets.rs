//! CSV files with a header, as spreadsheets save them.

use feedline::{Manifest, Result};
use tempfile::TempDir;

use crate::common::{assert_refused, assert_says, levels_and_labels, outcome, png, write};
use crate::harness::{Suite, tests};

pub fn add_to(suite: &mut Suite) {
    tests!(suite.plain:
        files_as_spreadsheets_save_them_give_the_same_samples,
        labels_may_be_numbers_several_or_none,
        an_unclear_file_gets_the_line_and_the_cause,
        a_missing_image_is_one_bad_sample,
    );
}

/// Writes a folder in which `a`, `b` and `c` have the levels 1, 2 and 3.
fn photos() -> TempDir {
    let root = tempfile::tempdir().unwrap();
    for (name, level) in [
        ("a.png", 1),
        ("deep/b.PNG", 2),
        ("c.png", 3),
        ("x/twin.png", 4),
        ("y/twin.png", 5),
    ] {
        write(root.path().join(name), png(level));
    }
    root
}

fn open(root: &TempDir, csv: impl AsRef<[u8]>) -> Result<Manifest> {
    Manifest::open(write(root.path().join("labels.csv"), csv), root, "id")
}

fn files_as_spreadsheets_save_them_give_the_same_samples() {
    let root = photos();
    let utf_16: Vec<u8> = "\u{feff}id\tlabel\r\na\tdog\r\nb\tcat\r\nc\tdog\r\n"
        .encode_utf16()
        .flat_map(u16::to_le_bytes)
        .collect();
    let texts = [
        "id,label\na,dog\nb,cat\nc,dog\n",
        "id,label\na.png,dog\ndeep\\b.PNG,cat\n./c,dog",
        "\u{feff}id;label\r\na;dog\r\nb;cat\r\nc;dog\r\n",
        "id\tlabel\ra\tdog\rb\tcat\rc\tdog\r",
        "Pets, by kind;;\n;;\n ID ; Label ;\na ; dog;\n;;\n\nB;cat;\nc;dog;\n;;\n",
        "sep=;\nlabel;note;id\ndog;\"one; \"\"two\"\"\nthree\";a\ncat;1,5;b\ndog;;c\n",
        "\"id\", \"label\"\n\"a\", \"dog\"\nid,label\nb,cat\nc,dog\nc,dog\n",
    ];
    for csv in texts.map(Vec::from).into_iter().chain([utf_16]) {
        let manifest = open(&root, &csv).unwrap();
        assert!(
            manifest.names().eq(["a.png", "deep/b.PNG", "c.png"]),
            "{}",
            csv.escape_ascii()
        );
        assert_eq!(manifest.classes("label").unwrap(), ["cat", "dog"]);
        assert_eq!(
            levels_and_labels(&manifest.labelled("label").unwrap()),
            [(1, 1), (2, 0), (3, 1)]
        );
    }
}

fn labels_may_be_numbers_several_or_none() {
    let root = photos();
    let manifest = open(
        &root,
        "id,n,tags,age\na,10,sea sky,0.5\nb,2.0,,3\nc,0,sky,-1e1\n",
    )
    .unwrap()
    .label_separator(' ');
    assert_eq!(
        levels_and_labels(&manifest.labelled("n").unwrap()),
        [(1, 10), (2, 2), (3, 0)]
    );
    assert_eq!(
        levels_and_labels(&manifest.multi_labelled("tags").unwrap()),
        [(1, vec![0, 1]), (2, vec![]), (3, vec![1])]
    );
    assert_eq!(
        levels_and_labels(&manifest.valued(&["age", "n"]).unwrap())[2],
        (3, vec![-10.0, 0.0])
    );
    assert_eq!(
        levels_and_labels(&manifest.unlabelled()),
        [(1, ()), (2, ()), (3, ())]
    );
    assert_eq!(
        manifest
            .with_classes(&["sky", "land", "sea"])
            .labels("tags")
            .unwrap(),
        [vec![0, 2], vec![], vec![0]]
    );
}

fn an_unclear_file_gets_the_line_and_the_cause() {
    let root = photos();
    let cases: [(&[u8], [&str; 2]); 13] = [
        (b"", ["no row is a header", "empty"]),
        (b"a,dog\nb,cat\n", ["no row is a header", "a,dog"]),
        (b"id,label\n", ["no rows", "header"]),
        (b"id,kind\na,dog\n", ["no column \"label\"", "kind"]),
        (
            b"id,label,Label \na,dog,cat\nb,caf\xe9,cat\n",
            ["line 3", "UTF-8"],
        ),
        (b"id,label\na,\"dog\nb,cat\n", ["line 2", "never closed"]),
        (b"id,label\n\n\na,dog, large\n", ["line 4", "3 cells"]),
        (b"id,label\na,dog\nb,Dog\n", ["line 3", "letter case"]),
        (b"id,label\na,ape\nb,\n", ["line 3", "no label"]),
        (b"id,label\na,1\nb,N/A\n", ["line 3", "text among numbers"]),
        (b"id;label\na;1.000\n", ["line 2", "thousands"]),
        (b"id,label\na,dog\na,cat\n", ["line 2", "multi_labelled"]),
        (
            b"id,label\ntwin,dog\n",
            ["line 2", "x/twin.png or y/twin.png"],
        ),
    ];
    for (csv, [place, cause]) in cases {
        assert_refused(
            open(&root, csv).and_then(|manifest| manifest.labelled("label")),
            &["labels.csv", place, cause],
        );
    }
}

fn a_missing_image_is_one_bad_sample() {
    let root = photos();
    let (good, errors) = outcome(&open(&root, "id\na\ngone\nc\n").unwrap().unlabelled());
    assert_eq!(good, 2);
    assert_says(&errors[0], &["labels.csv", "line 3", "\"gone\""]);
    assert_refused(open(&root, "id\ngone\n"), &["none of its ids", "gone"]);
}
