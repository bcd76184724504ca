//! JPEGs of several scans, whole and cut short.

use std::fs;

use feedline::{Augment, Dataset, Decode, Filter, Sample};

use crate::files::{decode, mean_difference, refusal};
use crate::harness::{Suite, tests};

const FILES: [&str; 3] = ["420", "grey", "restarts"];

pub fn add_to(suite: &mut Suite) {
    tests!(suite.plain:
        whole_progressive_files_give_libjpegs_pixels,
        a_scan_cut_short_and_closed_is_truncated,
        a_file_without_one_of_its_components_is_truncated,
        mutated_headers_and_scans_cause_no_panic,
        reduced_scale_says_when_it_is_off,
    );
}

fn file(name: &str) -> Vec<u8> {
    fs::read(format!("tests/images/progressive/{name}.jpg")).unwrap()
}

fn whole_progressive_files_give_libjpegs_pixels() {
    for name in FILES.into_iter().chain(["three-scans"]) {
        let expected = image::open(format!("tests/images/progressive/{name}.png"))
            .unwrap()
            .to_rgb8();
        assert!(
            mean_difference(&decode(&file(name), Decode::new()).unwrap(), &expected) < 0.5,
            "{name}"
        );
    }
}

fn a_scan_cut_short_and_closed_is_truncated() {
    for name in FILES {
        let whole = file(name);
        let closed = |len: usize| [&whole[..len], b"\xff\xd9"].concat();
        let is_marker = |at: usize| whole[at] == 0xff && !matches!(whole[at + 1], 0 | 0xd0..=0xd7);
        let scans = (0..whole.len() - 1).filter(|&at| whole[at..].starts_with(b"\xff\xda"));
        for (nth, scan) in scans.enumerate() {
            let start = scan + 2 + usize::from(whole[scan + 3]);
            let end = (start..).find(|&at| is_marker(at)).unwrap();
            // Nothing can tell that a last byte or two held only raw bits.
            for len in start..end - 2 {
                let message = decode(&closed(len), Decode::new())
                    .err()
                    .map(|_| refusal(&closed(len)));
                let is_named = message
                    .as_ref()
                    .is_some_and(|text| text.contains("the JPEG is truncated"));
                assert!(
                    is_named,
                    "{name}, scan {nth} in {start}..{end}, cut at {len}: {message:?}"
                );
            }
            // With whole scans it is a valid file of a lower quality.
            assert!(
                decode(&closed(end), Decode::new()).is_ok(),
                "{name}, after scan {nth}"
            );
        }
    }
}

fn a_file_without_one_of_its_components_is_truncated() {
    let whole = file("three-scans");
    let last_scan = whole
        .windows(2)
        .rposition(|marker| marker == b"\xff\xda")
        .unwrap();
    assert!(
        refusal(&[&whole[..last_scan], b"\xff\xd9"].concat()).contains("the JPEG is truncated")
    );
}

fn mutated_headers_and_scans_cause_no_panic() {
    let files = Dataset::from_vec(FILES.map(file).into())
        .repeat(300)
        .map_random(|mut bytes, rng| {
            for _ in 0..2 {
                // Mostly just after a marker, where the lengths and the sampling factors are.
                let markers: Vec<_> = (0..bytes.len() - 20)
                    .filter(|&at| bytes[at] == 0xff)
                    .collect();
                bytes[markers[rng.below(markers.len())] + rng.below(18)] =
                    [0, 1, 0xff, rng.below(256) as u8][rng.below(4)];
            }
            Sample::encoded("mutant", bytes, ())
        });
    let decoded = files.decode_with(Decode::new().pixel_limit(1 << 16));
    let errors: Vec<_> = decoded.epoch(0).filter_map(Result::err).collect();
    assert!(errors.len() > 300, "only {} errors", errors.len());
    for error in errors {
        assert!(
            !error.ends_pass() && !error.to_string().contains("panicked"),
            "{error}"
        );
    }
}

fn reduced_scale_says_when_it_is_off() {
    type Stage = fn(Dataset<Sample>) -> Dataset<Sample>;
    let stages: [(Stage, bool); 6] = [
        (
            |photos| photos.map_label(|label| label).skip_errors(1).prefetch(1),
            false,
        ),
        (
            |photos| {
                photos
                    .augment(&Augment::new().resize([8, 8], Filter::Bilinear))
                    .cache()
            },
            false,
        ),
        (|photos| photos.cache(), true),
        (|photos| photos.map(|photo| photo), true),
        (|photos| photos.filter(|_| true), true),
        (|photos| photos.batch(1).unbatch(), false),
    ];
    for (stage, is_off) in stages {
        let files = Dataset::from_vec(
            ["420", "grey"]
                .map(|name| Sample::encoded(name, file(name), 0))
                .into(),
        );
        let photos = stage(files.decode_with(Decode::new().reduced_scale()));
        let small = photos.augment(&Augment::new().resize([4, 4], Filter::Bilinear));
        assert_eq!(small.epoch(0).flatten().count(), 2);
        let named = small
            .warnings()
            .iter()
            .map(|it| it.to_string().contains("reduced_scale"))
            .collect::<Vec<_>>();
        assert_eq!(named, vec![true; is_off.into()], "{small:?}");
    }
}
