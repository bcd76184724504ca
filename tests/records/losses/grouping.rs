//! Tars whose names do not group as a WebDataset's should. No image goes without a word.

use feedline::{Dataset, Fields, Sample, Shards};

use crate::builders::tar;
use crate::common::{all, assert_refused, assert_says, first_error, outcome, png, write};
use crate::harness::{Suite, tests};

type Files<'a> = &'a [(&'a str, &'a [u8])];
type Records = Dataset<Sample<Fields>>;

pub fn add_to(suite: &mut Suite) {
    tests!(suite.plain:
        numbers_after_a_dot_make_one_bad_record,
        thousands_of_such_files_end_the_pass,
        a_mask_beside_the_image_is_a_field,
        a_numbered_image_beside_another_needs_a_choice,
        an_image_that_no_record_has_is_an_error,
        litter_passes_in_silence,
        other_layouts_get_their_own_cures,
    );
}

fn with_shards(files: Files, check: impl FnOnce(Shards)) {
    let folder = tempfile::tempdir().unwrap();
    check(Shards::webdataset(write(folder.path().join("odd.tar"), tar(files))).unwrap());
}

/// Calls `check` with a stream of a tar of these files, and with its index.
fn read_both_ways(files: Files, check: impl Fn(Records)) {
    with_shards(files, |shards| {
        check(shards.stream());
        check(shards.indexed().unwrap());
    });
}

fn numbers_after_a_dot_make_one_bad_record() {
    let image = png(1);
    let files = ["cat.0.jpg", "cat.1.jpg", "cat.2.jpg", "dog.0.jpg"].map(|name| (name, &image[..]));
    read_both_ways(&files, |records| {
        let (good, errors) = outcome(&records);
        assert_eq!((good, errors.len()), (1, 1));
        assert_says(
            &errors[0],
            &[
                "odd.tar",
                "3 images",
                "cat.0.jpg and cat.1.jpg",
                "image_field",
                "Manifest",
            ],
        );
    });
}

fn thousands_of_such_files_end_the_pass() {
    let names: Vec<_> = (0..5000)
        .map(|number| format!("cat.{number}.jpg"))
        .collect();
    let files: Vec<_> = names
        .iter()
        .map(|name| (name.as_str(), &b"x"[..]))
        .collect();
    with_shards(&files, |shards| {
        let error = first_error(&shards.stream().skip_errors(9));
        assert_says(
            &error,
            &["odd.tar", "the stem cat", "first dot", "ImageFolder"],
        );
    });
}

fn a_mask_beside_the_image_is_a_field() {
    let image = png(1);
    let mask = png(2);
    for field in ["mask.png", "seg_0.png", "jpg.png"] {
        let name = format!("a.{field}");
        read_both_ways(&[(&name, &mask), ("a.jpg", &image)], |records| {
            let [sample] = &all(&records)[..] else {
                panic!("it is not one record")
            };
            assert_eq!(sample.encoded_bytes().unwrap(), image);
            assert_eq!(sample.label().bytes(field).unwrap(), mask);
            assert_eq!(records.warnings(), []);
        });
    }
}

fn a_numbered_image_beside_another_needs_a_choice() {
    let image = png(1);
    let other = png(2);
    for name in ["a.1.jpg", "a.png"] {
        let files = [(name, &other[..]), ("a.jpg", &image[..])];
        read_both_ways(&files, |records| {
            assert_says(
                &first_error(&records),
                &["odd.tar", name, "a.jpg", "image_field"],
            );
        });
        with_shards(&files, |shards| {
            let samples = all(&shards.image_field("jpg").stream());
            assert_eq!(samples[0].encoded_bytes().unwrap(), image);
        });
    }
}

fn an_image_that_no_record_has_is_an_error() {
    let image = png(1);
    for name in ["photo", "v1.2/photo"] {
        for place in 0..=2 {
            let mut files = vec![("a.png", &image[..]), ("a.cls", &b"1"[..])];
            files.insert(place, (name, &image));
            with_shards(&files, |shards| {
                let parts = ["odd.tar", name, "no extension", "allow_missing"];
                assert_says(&first_error(&shards.stream().skip_errors(9)), &parts);
                assert_refused(shards.indexed(), &parts);
                assert_eq!(all(&shards.allow_missing().stream().label("cls")).len(), 1);
            });
        }
    }
}

fn litter_passes_in_silence() {
    let image = png(1);
    // This is how macOS begins a file of attributes.
    let attributes = [0, 5, 0x16, 7, 0, 2, 0, 0];
    let files = [
        ("README", &b"Photographs of cats, one for each record."[..]),
        ("EMPTY", &[]),
        ("MODELS", b"BMW and Audi, from the side."),
        ("PRIORITY", b"P1 is the most urgent."),
        (".DS_Store", b"\0\0\0\x01Bud1"),
        ("._a.png", &attributes),
        ("a.png", &image),
        (".ipynb_checkpoints/a.png", &image),
        ("__MACOSX/._a.png", &attributes),
    ];
    read_both_ways(&files, |records| {
        assert_eq!((all(&records).len(), records.warnings()), (1, vec![]))
    });
}

fn other_layouts_get_their_own_cures() {
    let image = png(1);
    let inner = tar(&[("n01_1.JPEG", b"x")]);
    let cases: [(Files, _); 4] = [
        (
            &[("cat/1.png", &image), ("dog/1.png", &image)],
            "ImageFolder if its folders are the classes",
        ),
        (
            &[("n01.tar", &inner), ("n02.tar", &inner)],
            "is an archive within the archive",
        ),
        (
            &[
                ("a.png", &image),
                ("b.png", &image),
                ("a.cls", b"0"),
                ("b.cls", b"1"),
            ],
            "tar --sort=name",
        ),
        (
            &[("a.v2.png", &image), ("a.v2.cls", b"0")],
            "follows the first dot",
        ),
    ];
    for (files, cure) in cases {
        read_both_ways(files, |records| {
            let (good, errors) = outcome(&records.label("cls"));
            assert_eq!(good, 0);
            assert!(!errors.is_empty());
            for error in errors {
                assert_says(&error, &["odd.tar", cure]);
            }
        });
    }
}
