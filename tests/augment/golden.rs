//! Both devices, and the reference, against what TensorFlow, torchvision and timm made of the same steps.

use std::collections::BTreeMap;

use feedline::{Device, Image};
use serde_json::{Value, json};

use crate::common::{Errors, is_stepped, nchw, reference_for, steps_of};
use crate::golden_cases::{self, Case};
use crate::golden_timm_cases;
use crate::harness::Suite;
use crate::reference::Picture;

/// The share of values that may differ after an operation with steps.
const MOST_STEPPED_SHARE: f32 = 0.005;
/// Far below the half level that a detour through 8 bits would cost.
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
        suite.on_both(&format!("golden::matches_{name}"), move |device| check(library, device, false));
        suite.add(format!("golden::the_reference_matches_{name}"), false, move || {
            check(library, &Device::cpu(), true)
        });
    }
}

/// What `scripts/golden/pixels.py` reads: a line for each case, with its pixels and drawn steps.
pub fn print_cases(name: &str) {
    let library = LIBRARIES.iter().find(|library| library.name == name).expect("no such library");
    let pixels = |image: &Image| {
        let Picture { channels, height, width, values } = Picture::of(image);
        json!({"shape": [channels, height, width], "values": values})
    };
    for (seed, case) in (0..).zip((library.cases)()) {
        let batch = case.recipe.apply(&Device::cpu(), &case.images, seed).unwrap();
        let images: Vec<_> = case.images.iter().map(pixels).collect();
        println!("{}", json!({"images": images, "steps": steps_of(&batch), "transform": case.transform}));
    }
}

fn check(library: Library, device: &Device, uses_reference: bool) {
    let cases = (library.cases)();
    assert_eq!(cases.len() + 1, library.index.lines().count(), "the goldens are of other cases");
    let mut levels = library.values.as_chunks().0.iter().map(|&bytes| f32::from(u16::from_le_bytes(bytes)));
    let (mut worst, mut failures) = (BTreeMap::new(), Vec::new());
    for ((seed, case), line) in (0..).zip(cases).zip(library.index.lines().skip(1)) {
        let golden: Value = serde_json::from_str(line).unwrap();
        let batch = case.recipe.apply(device, &case.images, seed).unwrap();
        let (steps, what) = (steps_of(&batch), format!("case {seed}, {:?}: {}", case.images[0], case.recipe));
        assert!(is_same(&json!(steps), &golden["steps"]), "the draws have changed in {what}");
        assert_eq!(json!(batch.images().shape()), golden["shape"], "{what}");

        let actual = if uses_reference { reference_for(&batch, &case.images) } else { nchw(&batch) };
        let [least, most] = [0, 1].map(|end| golden["range"][end].as_f64().unwrap() as f32);
        let expected: Vec<_> = levels
            .by_ref()
            .take(actual.len())
            .map(|level| least + (most - least) * level / 65535.0)
            .collect();
        let errors = Errors::between(&actual, &expected);
        // Pillow's operations are given whole levels, so their steps decide nothing by a rounding error.
        let is_in_bytes = case.group.starts_with("pillow");
        let has_steps = !is_in_bytes && steps.iter().flatten().any(is_stepped);
        let is_close = match case.group {
            // timm cuts off a fraction twice more.
            "pillow augmix" => errors.worst() <= MOST_PILLOW_ERROR + 2.0 && errors.mean() <= 1.5,
            "pillow 3-augment" => errors.worst() <= MOST_PILLOW_BLUR_ERROR && errors.mean() <= 0.5,
            _ if is_in_bytes => errors.worst() <= MOST_PILLOW_ERROR && errors.mean() <= 0.75,
            _ if has_steps => errors.share_over(0.5) <= MOST_STEPPED_SHARE,
            _ if case.images[0].bits() == 16 => errors.worst() <= MOST_16_BIT_ERROR,
            "recipe" => errors.worst() <= 3.0 && errors.mean() <= 0.5,
            _ => errors.worst() <= 1.0,
        };
        if !is_close {
            failures.push(format!(
                "{} levels at worst, {} of values, in {what}",
                errors.worst(),
                errors.share_over(0.5)
            ));
        }
        let (measure, error) = if has_steps {
            ("share that differs", errors.share_over(0.5))
        } else {
            ("levels", errors.worst())
        };
        let entry = worst.entry((case.group, measure)).or_insert(0.0);
        *entry = error.max(*entry);
    }
    assert_eq!(levels.count(), 0, "values are left over");
    assert!(failures.is_empty(), "{}", failures.join("\n"));
    if std::env::var_os("FEEDLINE_PRINT_ERRORS").is_some() {
        println!("{worst:?}");
    }
}

/// Equal, but for the last digits that depend on the platform's mathematical functions.
fn is_same(a: &Value, b: &Value) -> bool {
    match (a, b) {
        (Value::Array(a), Value::Array(b)) => {
            a.len() == b.len() && a.iter().zip(b).all(|(a, b)| is_same(a, b))
        }
        (Value::Object(a), Value::Object(b)) => {
            a.keys().eq(b.keys()) && a.values().zip(b.values()).all(|(a, b)| is_same(a, b))
        }
        _ => a.as_f64().zip(b.as_f64()).map_or(a == b, |(a, b)| (a - b).abs() < 1e-6),
    }
}
