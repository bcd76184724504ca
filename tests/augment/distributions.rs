//! Our draws against those of torchvision's and timm's transforms, which `scripts/golden` records.

use std::collections::{BTreeMap, BTreeSet};

use feedline::{Affine, AugMix, Augment, AutoAugmentPolicy, Device, Erasing, Filter, Padding};
use serde_json::{Value, json};

use crate::common::{steps_of, texture, values_on};
use crate::harness::Suite;

const RECORDS: &str =
    concat!(include_str!("golden/distributions.jsonl"), include_str!("golden/timm_distributions.jsonl"));
const DRAWS: usize = 10_000;
/// Kolmogorov and Smirnov's bound at a significance of 0.0001.
const KS_BOUND: f64 = 2.23;
const MOST_STANDARD_ERRORS: f64 = 4.5;
/// A value this close above a point counts as equal to it, here and in the script.
const TIE: f64 = 1e-4;
const USUAL: [usize; 2] = [30, 41];
/// Most random rectangles do not fit in this, so the fallbacks are taken.
const WIDE: [usize; 2] = [5, 90];

const TIMM_CONFIGS: [&str; 13] = [
    "rand-m9-mstd0.5-inc1",
    "rand-n1-m7-p0.8-mstd101",
    "rand-n1-m14-mstd3-mmax16-inc1",
    "rand-n1-p1-m6-mstd1-t3a",
    "rand-p1-m5-tweights",
    "rand-n1-p1-m3-t3aw",
    "original",
    "originalr-mstd0.5",
    "v0",
    "v0r",
    "3a",
    "augmix-m8",
    "augmix-m5-w2-d2-a0.4-mstd1",
];

fn timm(config: &str) -> Augment {
    Augment::new().timm_auto_augment(config, &[Filter::Bilinear, Filter::Bicubic], [0.5; 3])
}

fn resized_crop(least_ratio: f64) -> Augment {
    Augment::new().random_resized_crop([2, 2], 0.08..=1.0, least_ratio..=4.0 / 3.0, Filter::Nearest)
}

pub fn add_to(suite: &mut Suite) {
    let new = Augment::new;
    let wobble = Affine::new().degrees(-10.0..=30.0).translate([0.1, 0.3]).scale(0.8..=1.3);
    let cases = [
        ("resized_crop", USUAL, resized_crop(0.75)),
        ("resized_crop_wide", WIDE, resized_crop(0.75)),
        ("resized_crop_tall", [90, 5], resized_crop(0.75)),
        ("crop", USUAL, new().random_crop([28, 36], 3, Padding::ZERO)),
        ("crop_wide", WIDE, new().random_crop([12, 8], 1, Padding::ZERO)),
        ("rotation", USUAL, new().random_rotation(-10.0..=50.0, Filter::Nearest, [0.0; 3])),
        (
            "affine",
            USUAL,
            new().random_affine(wobble.shear_x(-5.0..=15.0).shear_y(-20.0..=10.0), Filter::Nearest),
        ),
        ("jitter", USUAL, new().color_jitter(0.6..=1.4, 0.7..=1.3, 0.8..=1.2, -0.1..=0.1)),
        ("blur", USUAL, new().gaussian_blur(3, 0.1..=2.0)),
        ("erasing", USUAL, new().random_erasing(1.0, Erasing::new())),
        ("erasing_wide", WIDE, new().random_erasing(1.0, Erasing::new())),
        ("trivial_augment_wide", USUAL, new().trivial_augment_wide(Filter::Nearest)),
        ("rand_augment", USUAL, new().rand_augment(2, 9, Filter::Nearest)),
        ("rand_augment_strong", USUAL, new().rand_augment(1, 23, Filter::Nearest)),
        ("mixup", USUAL, new().mixup(0.2)),
        ("mixup_central", USUAL, new().mixup(4.0)),
        ("cutmix", USUAL, new().cutmix(1.0)),
        ("apply", USUAL, new().random_apply(0.3, new().invert().equalize())),
        ("choice", USUAL, new().random_choice([new().invert(), new().equalize(), new().autocontrast()])),
        ("augmix", USUAL, new().augmix(AugMix::new(), Filter::Bilinear)),
        (
            "augmix_severe",
            USUAL,
            new().augmix(
                AugMix::new().severity(10).width(2).depth(2..=2).alpha(0.4).all_ops(false),
                Filter::Bilinear,
            ),
        ),
        ("perspective", USUAL, new().random_perspective(0.6, Filter::Nearest, [0.0; 3])),
        (
            "auto_augment_imagenet",
            USUAL,
            new().auto_augment(AutoAugmentPolicy::ImageNet, Filter::Nearest, None),
        ),
        (
            "auto_augment_cifar10",
            USUAL,
            new().auto_augment(AutoAugmentPolicy::Cifar10, Filter::Nearest, None),
        ),
        ("auto_augment_svhn", USUAL, new().auto_augment(AutoAugmentPolicy::Svhn, Filter::Nearest, None)),
        (
            "timm_erasing",
            USUAL,
            new().random_erasing(
                0.7,
                Erasing::new().scale(0.02..=1.0 / 3.0).ratio(0.3..=1.0 / 0.3).random_color().count(1..=3),
            ),
        ),
        (
            "random_interpolation",
            USUAL,
            new().random_choice(
                [Filter::BilinearAntialias, Filter::BicubicAntialias]
                    .map(|filter| new().random_resized_crop([2, 2], 0.08..=1.0, 0.75..=4.0 / 3.0, filter)),
            ),
        ),
    ];
    for (name, size, recipe) in
        cases.into_iter().chain(TIMM_CONFIGS.map(|config| (config, USUAL, timm(config))))
    {
        suite.on_cpu(&format!("distributions::{name}"), move |device| {
            assert_eq!(departures(device, name, size, &recipe), [""; 0]);
        });
    }
    suite.on_cpu("distributions::slightly_wrong_ones_are_noticed", move |device| {
        let wrong = [
            ("resized_crop", resized_crop(0.65)),
            ("mixup", new().mixup(0.25)),
            ("rand-m9-mstd0.5-inc1", timm("rand-m9-mstd0.8-inc1")),
            ("apply", new().random_apply(0.35, new().invert().equalize())),
        ];
        for (name, recipe) in wrong {
            assert!(!departures(device, name, USUAL, &recipe).is_empty(), "{name}");
        }
    });
    suite.on_both("distributions::noise_is_standard_normal", noise_is_standard_normal);
}

/// Where the recipe's draws depart from the record of this name.
fn departures(device: &Device, name: &str, size: [usize; 2], recipe: &Augment) -> Vec<String> {
    let mut records = RECORDS.lines().map(|line| serde_json::from_str::<Value>(line).unwrap());
    let record = records.find(|record| record["name"] == name).unwrap();
    let batch = recipe.apply(device, &vec![texture(size, 1, 8, 0); DRAWS], 1).unwrap();
    let (mut sequences, mut numbers) = (BTreeMap::new(), BTreeMap::<_, Vec<f64>>::new());
    for steps in steps_of(&batch).into_iter().map(unnested) {
        let ops: Vec<_> = steps.iter().map(|step| step["op"].as_str().unwrap()).collect();
        *sequences.entry(ops.join(" ")).or_insert(0.0) += 1.0;
        for (op, step) in ops.iter().zip(&steps) {
            numbers_in(step)
                .into_iter()
                .for_each(|(field, value)| numbers.entry(format!("{op}.{field}")).or_default().push(value));
        }
    }

    let mut found = Vec::new();
    let number = |value: &Value| value.as_f64().unwrap_or(0.0);
    let mut compare_counts = |what: &str, ours: f64, theirs: f64, most_a_draw: f64| {
        let (n, m) = (DRAWS as f64 * most_a_draw, number(&record["draws"]) * most_a_draw);
        let pooled = (ours + theirs) / (n + m);
        let standard_error = (pooled * (1.0 - pooled) * (1.0 / n + 1.0 / m)).sqrt();
        if (ours / n - theirs / m).abs() > MOST_STANDARD_ERRORS * standard_error {
            found.push(format!("the share of [{what}] is {}, not {}", ours / n, theirs / m));
        }
    };
    let recorded = record["sequences"].as_object().unwrap();
    for sequence in recorded.keys().chain(sequences.keys()).collect::<BTreeSet<_>>() {
        let ours = sequences.get(sequence).copied().unwrap_or(0.0);
        compare_counts(sequence, ours, number(&record["sequences"][sequence]), 1.0);
    }
    let fields = record["numbers"].as_object().unwrap();
    let most_steps = recorded.keys().map(|sequence| sequence.split(' ').count()).max().unwrap();
    for (field, theirs) in fields {
        compare_counts(field, numbers[field].len() as f64, number(&theirs["count"]), most_steps as f64);
    }
    for (field, theirs) in fields {
        let list = |key: &str| theirs[key].as_array().unwrap().iter().map(number);
        let count = number(&theirs["count"]);
        let distance =
            ks_distance(&numbers[field], list("points").zip(list("below").map(|below| below / count)));
        if distance > KS_BOUND * (1.0 / numbers[field].len() as f64 + 1.0 / count).sqrt() {
            found.push(format!("the distribution of {field} is off by {distance}"));
        }
    }
    found
}

/// Of an AugMix, the scripts list the weights and the depths, and then the first chain's first step.
fn unnested(steps: Vec<Value>) -> Vec<Value> {
    let Some(chains) = steps.first().and_then(|step| step["chains"].as_array()) else { return steps };
    let weights: Vec<_> = chains.iter().map(|chain| &chain["weight"]).collect();
    let depths: Vec<_> = chains.iter().map(|chain| chain["steps"].as_array().unwrap().len()).collect();
    let summary = json!({"op": "augmix", "weight": steps[0]["weight"], "weights": weights, "depths": depths});
    vec![summary, chains[0]["steps"][0].clone()]
}

/// A step's numbers as the script lists them: with a rectangle's area, and without a warp's zeros.
fn numbers_in(step: &Value) -> Vec<(String, f64)> {
    let rect = step.get("rect").unwrap_or(step);
    let fields =
        [Some(step), step.get("rect")].into_iter().flatten().flat_map(|part| part.as_object().unwrap());
    let mut numbers: Vec<_> = fields.flat_map(|(name, value)| flattened(name, value)).collect();
    if step["op"] == "affine" || step["op"] == "pillow_affine" {
        numbers.retain(|(name, value)| *value != 0.0 || name == "about_corner" || name == "bicubic");
    }
    let area = rect["height"].as_f64().zip(rect["width"].as_f64()).map(|(height, width)| height * width);
    numbers.extend(area.map(|area| ("area".to_owned(), area)));
    numbers
}

fn flattened(name: &str, value: &Value) -> Vec<(String, f64)> {
    match value {
        Value::Bool(flag) => vec![(name.to_owned(), f64::from(*flag))],
        Value::Number(number) => vec![(name.to_owned(), number.as_f64().unwrap())],
        Value::String(filter) if name == "filter" => {
            vec![("bicubic".to_owned(), f64::from(filter.starts_with("bicubic")))]
        }
        Value::Array(items) => {
            items.iter().enumerate().flat_map(|(at, item)| flattened(&format!("{name}.{at}"), item)).collect()
        }
        _ => Vec::new(),
    }
}

fn ks_distance(samples: &[f64], distribution: impl Iterator<Item = (f64, f64)>) -> f64 {
    let share_below =
        |point: f64| samples.iter().filter(|&&x| x < point + TIE).count() as f64 / samples.len() as f64;
    distribution.map(|(point, share)| (share_below(point) - share).abs()).fold(0.0, f64::max)
}

fn noise_is_standard_normal(device: &Device) {
    let recipe =
        Augment::new().random_erasing(1.0, Erasing::new().scale(0.25..=0.25).ratio(1.0..=1.0).noise());
    let white = feedline::Image::from_u8([200, 200], 3, &[255; 120_000]).unwrap();
    let noise: Vec<_> = values_on(device, &recipe, &[white])
        .into_iter()
        .map(f64::from)
        .filter(|&value| value != 1.0)
        .collect();
    assert_eq!(noise.len(), 30_000);
    let grey = feedline::Image::from_u8([100, 100], 3, &[102; 30_000]).unwrap();
    let added = values_on(device, &Augment::new().gaussian_noise(0.1, 0.05..=0.05), &[grey]);
    let added: Vec<_> = added.into_iter().map(|value| (f64::from(value) - 0.5) / 0.05).collect();
    let table =
        [(-2.0, 0.02275), (-1.0, 0.15866), (-0.5, 0.30854), (0.0, 0.5), (1.0, 0.84134), (2.0, 0.97725)];
    assert!(ks_distance(&noise, table.into_iter()) < KS_BOUND / 30_000f64.sqrt());
    assert!(ks_distance(&added, table.into_iter()) < KS_BOUND / 30_000f64.sqrt());
}
