//! Checks both devices, and the reference, against what TensorFlow, torchvision and timm made of
//! the same steps.

use std::collections::BTreeMap;

use feedline::{Batch, Device, Image};
use serde_json::{Value, json};

use crate::common::{Errors, is_discontinuous, nchw, reference_for, steps_of};
use crate::golden_cases::{self, Case};
use crate::golden_timm_cases;
use crate::harness::Suite;
use crate::reference::Picture;

/// The share of values that may differ after a discontinuous step.
const MOST_DIFFERING_SHARE: f32 = 0.005;
/// This is far below the half level that a detour through 8 bits would cost.
const MOST_16_BIT_ERROR: f32 = 0.05;
/// Pillow rounds within an operation, and mostly cuts off its result's fraction.
const MOST_PILLOW_ERROR: f32 = 2.0;
/// Its blur rounds after each of six passes.
const MOST_PILLOW_BLUR_ERROR: f32 = 3.0;

#[derive(Clone, Copy)]
struct Library {
    name: &'static str,
    cases: fn() -> Vec<Case>,
    /// A line of versions, then a line for each case.
    index: &'static str,
    /// All cases' values, each in 16 bits that span its case's range.
    values: &'static [u8],
}

const LIBRARIES: [Library; 3] = [
    Library {
        name: "tensorflow",
        cases: golden_cases::tensorflow,
        index: include_str!("golden/tensorflow.jsonl"),
        values: include_bytes!("golden/tensorflow.bin"),
    },
    Library {
        name: "torchvision",
        cases: golden_cases::torchvision,
        index: include_str!("golden/torchvision.jsonl"),
        values: include_bytes!("golden/torchvision.bin"),
    },
    Library {
        name: "timm",
        cases: golden_timm_cases::all,
        index: include_str!("golden/timm.jsonl"),
        values: include_bytes!("golden/timm.bin"),
    },
];

pub fn add_to(suite: &mut Suite) {
    for library in LIBRARIES {
        let name = library.name;
        suite.on_both(&format!("golden::matches_{name}"), move |device| {
            check(library, device, |batch, _| nchw(batch));
        });
        suite.plain(
            &format!("golden::the_reference_matches_{name}"),
            move || {
                check(library, &Device::cpu(), reference_for);
            },
        );
    }
}

/// Prints what `scripts/golden/pixels.py` reads: a line for each case, with its pixels and its
/// steps.
pub fn print_cases(name: &str) {
    let library = LIBRARIES
        .iter()
        .find(|library| library.name == name)
        .expect("no such library");
    let pixels = |image: &Image| {
        let Picture {
            channels,
            height,
            width,
            values,
        } = Picture::of(image);
        json!({"shape": [channels, height, width], "values": values})
    };
    for (seed, case) in (0..).zip((library.cases)()) {
        let batch = case
            .recipe
            .apply(&Device::cpu(), &case.images, seed)
            .unwrap();
        let images: Vec<_> = case.images.iter().map(pixels).collect();
        println!(
            "{}",
            json!({"images": images, "steps": steps_of(&batch), "transform": case.transform})
        );
    }
}

/// Draws each case on the device, and compares what `values_of` makes of it with the library's.
fn check(library: Library, device: &Device, values_of: fn(&Batch<()>, &[Image]) -> Vec<f32>) {
    let cases = (library.cases)();
    let lines: Vec<_> = library.index.lines().skip(1).collect();
    assert_eq!(cases.len(), lines.len(), "the goldens are of other cases");
    let (pairs, _) = library.values.as_chunks();
    let mut levels = pairs
        .iter()
        .map(|&bytes| f32::from(u16::from_le_bytes(bytes)));
    let mut worst = BTreeMap::new();
    let mut failures = Vec::new();
    for (seed, (case, line)) in (0..).zip(cases.iter().zip(lines)) {
        let what = format!("case {seed}, {:?}: {}", case.images[0], case.recipe);
        let golden: Value = serde_json::from_str(line).unwrap();
        let batch = case.recipe.apply(device, &case.images, seed).unwrap();
        let steps = steps_of(&batch);
        assert!(
            is_same(&json!(steps), &golden["steps"]),
            "the draws have changed in {what}"
        );
        assert_eq!(json!(batch.images().shape()), golden["shape"], "{what}");

        let actual = values_of(&batch, &case.images);
        let [least, most] = [0, 1].map(|end| golden["range"][end].as_f64().unwrap() as f32);
        let own_levels = levels.by_ref().take(actual.len());
        let expected: Vec<_> = own_levels
            .map(|level| least + (most - least) * level / 65535.0)
            .collect();
        let errors = Errors::between(&actual, &expected);
        let differing = errors.share_over(0.5);

        // Pillow is given whole levels, so no rounding error decides on which side of a jump one
        // is.
        let may_jump =
            !case.group.starts_with("pillow") && steps.iter().flatten().any(is_discontinuous);
        let is_close = if may_jump {
            differing <= MOST_DIFFERING_SHARE
        } else {
            is_within_tolerance(case, &errors)
        };
        if !is_close {
            failures.push(format!(
                "{} levels at worst, {differing} of values, in {what}",
                errors.worst()
            ));
        }
        let (measure, error) = if may_jump {
            ("share that differs", differing)
        } else {
            ("levels", errors.worst())
        };
        let worst_in_group = worst.entry((case.group, measure)).or_insert(0.0);
        *worst_in_group = error.max(*worst_in_group);
    }
    assert_eq!(levels.count(), 0, "values are left over");
    assert!(failures.is_empty(), "{}", failures.join("\n"));
    if std::env::var_os("FEEDLINE_PRINT_ERRORS").is_some() {
        println!("{worst:?}");
    }
}

/// These are the tolerances of `docs/augmentations.md`.
fn is_within_tolerance(case: &Case, errors: &Errors) -> bool {
    let worst = errors.worst();
    let mean = errors.mean();
    match case.group {
        // timm cuts off a fraction twice more.
        "pillow augmix" => worst <= MOST_PILLOW_ERROR + 2.0 && mean <= 1.5,
        "pillow 3-augment" => worst <= MOST_PILLOW_BLUR_ERROR && mean <= 0.5,
        group if group.starts_with("pillow") => worst <= MOST_PILLOW_ERROR && mean <= 0.75,
        _ if case.images[0].bits() == 16 => worst <= MOST_16_BIT_ERROR,
        "recipe" => worst <= 3.0 && mean <= 0.5,
        _ => worst <= 1.0,
    }
}

/// Whether two values are equal, but for the last digits, which depend on the platform's
/// mathematical functions.
fn is_same(a: &Value, b: &Value) -> bool {
    match (a, b) {
        (Value::Array(a), Value::Array(b)) => {
            a.len() == b.len() && a.iter().zip(b).all(|(a, b)| is_same(a, b))
        }
        (Value::Object(a), Value::Object(b)) => {
            a.keys().eq(b.keys()) && a.values().zip(b.values()).all(|(a, b)| is_same(a, b))
        }
        (Value::Number(a), Value::Number(b)) => {
            (a.as_f64().unwrap() - b.as_f64().unwrap()).abs() < 1e-6
        }
        _ => a == b,
    }
}
