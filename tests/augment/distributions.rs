//! Our draws against those of torchvision's and timm's transforms, which `scripts/golden` records.

use std::collections::{BTreeMap, BTreeSet};
use std::sync::LazyLock;

use feedline::{
    Affine, AugMix, Augment, AutoAugmentPolicy, Device, Erasing, Filter, Image, Padding,
};
use serde_json::{Value, json};

use crate::common::{idle_gpu, steps_of, texture, values_on};
use crate::harness::Suite;

const RECORDS: &str = concat!(
    include_str!("golden/distributions.jsonl"),
    include_str!("golden/timm_distributions.jsonl")
);
const DRAWS: usize = 10_000;
/// So many of the draws are also made on the CPU, with their pixels.
const DRAWS_WITH_PIXELS: usize = 200;
/// Kolmogorov and Smirnov's bound at a significance of 0.0001.
const KS_BOUND: f64 = 2.23;
/// How far the share of a sequence of steps may be from the recorded one.
const MOST_STANDARD_ERRORS: f64 = 4.5;
/// A value this close above a point counts as equal to it, here and in the script.
const TIE: f64 = 1e-4;
const USUAL: [usize; 2] = [30, 41];
/// Most random rectangles do not fit in this, so the fallbacks are taken.
const WIDE: [usize; 2] = [5, 90];

/// Only the draws matter here, and making their pixels would take most of the time.
static IDLE_GPU: LazyLock<Device> = LazyLock::new(idle_gpu);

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
    for (name, size, recipe) in cases() {
        suite.plain(&format!("distributions::{name}"), move || {
            let departures = departures(name, size, &recipe);
            assert!(departures.is_empty(), "{departures:#?}");
        });
    }
    suite.plain(
        "distributions::slightly_wrong_ones_are_noticed",
        slightly_wrong_ones_are_noticed,
    );
    suite.on_both(
        "distributions::noise_is_standard_normal",
        noise_is_standard_normal,
    );
}

/// Returns each record's name, the size of its image, and the recipe that should draw as it did.
fn cases() -> Vec<(&'static str, [usize; 2], Augment)> {
    let new = Augment::new;
    let wobble = Affine::new()
        .degrees(-10.0..=30.0)
        .translate([0.1, 0.3])
        .scale(0.8..=1.3);
    let mut cases = vec![
        ("resized_crop", USUAL, resized_crop(0.75)),
        ("resized_crop_wide", WIDE, resized_crop(0.75)),
        ("resized_crop_tall", [90, 5], resized_crop(0.75)),
        ("crop", USUAL, new().random_crop([28, 36], 3, Padding::ZERO)),
        (
            "crop_wide",
            WIDE,
            new().random_crop([12, 8], 1, Padding::ZERO),
        ),
        (
            "rotation",
            USUAL,
            new().random_rotation(-10.0..=50.0, Filter::Nearest, [0.0; 3]),
        ),
        (
            "affine",
            USUAL,
            new().random_affine(
                wobble.shear_x(-5.0..=15.0).shear_y(-20.0..=10.0),
                Filter::Nearest,
            ),
        ),
        (
            "jitter",
            USUAL,
            new().color_jitter(0.6..=1.4, 0.7..=1.3, 0.8..=1.2, -0.1..=0.1),
        ),
        ("blur", USUAL, new().gaussian_blur(3, 0.1..=2.0)),
        ("erasing", USUAL, new().random_erasing(1.0, Erasing::new())),
        (
            "erasing_wide",
            WIDE,
            new().random_erasing(1.0, Erasing::new()),
        ),
        (
            "trivial_augment_wide",
            USUAL,
            new().trivial_augment_wide(Filter::Nearest),
        ),
        (
            "rand_augment",
            USUAL,
            new().rand_augment(2, 9, Filter::Nearest),
        ),
        (
            "rand_augment_strong",
            USUAL,
            new().rand_augment(1, 23, Filter::Nearest),
        ),
        ("mixup", USUAL, new().mixup(0.2)),
        ("mixup_central", USUAL, new().mixup(4.0)),
        ("cutmix", USUAL, new().cutmix(1.0)),
        (
            "apply",
            USUAL,
            new().random_apply(0.3, new().invert().equalize()),
        ),
        (
            "choice",
            USUAL,
            new().random_choice([new().invert(), new().equalize(), new().autocontrast()]),
        ),
        (
            "augmix",
            USUAL,
            new().augmix(AugMix::new(), Filter::Bilinear),
        ),
        (
            "augmix_severe",
            USUAL,
            new().augmix(
                AugMix::new()
                    .severity(10)
                    .width(2)
                    .depth(2..=2)
                    .alpha(0.4)
                    .all_ops(false),
                Filter::Bilinear,
            ),
        ),
        (
            "perspective",
            USUAL,
            new().random_perspective(0.6, Filter::Nearest, [0.0; 3]),
        ),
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
        (
            "auto_augment_svhn",
            USUAL,
            new().auto_augment(AutoAugmentPolicy::Svhn, Filter::Nearest, None),
        ),
        (
            "timm_erasing",
            USUAL,
            new().random_erasing(
                0.7,
                Erasing::new()
                    .scale(0.02..=1.0 / 3.0)
                    .ratio(0.3..=1.0 / 0.3)
                    .random_color()
                    .count(1..=3),
            ),
        ),
        (
            "random_interpolation",
            USUAL,
            new().random_choice([Filter::BilinearAntialias, Filter::BicubicAntialias].map(
                |filter| new().random_resized_crop([2, 2], 0.08..=1.0, 0.75..=4.0 / 3.0, filter),
            )),
        ),
    ];
    cases.extend(TIMM_CONFIGS.map(|config| (config, USUAL, timm(config))));
    cases
}

fn slightly_wrong_ones_are_noticed() {
    let new = Augment::new;
    let wrong = [
        ("resized_crop", resized_crop(0.65)),
        ("mixup", new().mixup(0.25)),
        ("rand-m9-mstd0.5-inc1", timm("rand-m9-mstd0.8-inc1")),
        ("apply", new().random_apply(0.35, new().invert().equalize())),
    ];
    for (name, recipe) in wrong {
        assert!(!departures(name, USUAL, &recipe).is_empty(), "{name}");
    }
}

/// What a recipe drew, in the form in which the scripts record it.
#[derive(Default)]
struct Tally {
    /// How often each sequence of steps was drawn. The key is their names, with spaces between.
    sequences: BTreeMap<String, f64>,
    /// All the values of each number. The key is the step's name, a dot, and the field's name.
    numbers: BTreeMap<String, Vec<f64>>,
}

impl Tally {
    fn of(recipe: &Augment, size: [usize; 2]) -> Self {
        let images = vec![texture(size, 1, 8, 0); DRAWS];
        let batch = recipe.apply(&IDLE_GPU, &images, 1).unwrap();
        let on_cpu = recipe
            .apply(&Device::cpu(), &images[..DRAWS_WITH_PIXELS], 1)
            .unwrap();
        assert!(on_cpu.parameters() == &batch.parameters()[..DRAWS_WITH_PIXELS]);

        let mut tally = Self::default();
        for steps in steps_of(&batch) {
            tally.add(&unnested(steps));
        }
        tally
    }

    fn add(&mut self, steps: &[Value]) {
        let names: Vec<_> = steps
            .iter()
            .map(|step| step["op"].as_str().unwrap())
            .collect();
        *self.sequences.entry(names.join(" ")).or_default() += 1.0;
        for (name, step) in names.iter().zip(steps) {
            for (field, value) in numbers_in(step) {
                self.numbers
                    .entry(format!("{name}.{field}"))
                    .or_default()
                    .push(value);
            }
        }
    }
}

/// Says where the recipe's draws depart from the record of this name.
fn departures(name: &str, size: [usize; 2], recipe: &Augment) -> Vec<String> {
    let start = format!(r#"{{"name":"{name}","#);
    let line = RECORDS
        .lines()
        .find(|line| line.starts_with(&start))
        .unwrap();
    let record: Value = serde_json::from_str(line).unwrap();
    let their_draws = number(&record["draws"]);
    let their_sequences = record["sequences"].as_object().unwrap();
    let ours = Tally::of(recipe, size);

    let mut found = Vec::new();
    let sequences: BTreeSet<_> = their_sequences
        .keys()
        .chain(ours.sequences.keys())
        .collect();
    for sequence in sequences {
        let our_count = ours.sequences.get(sequence).copied().unwrap_or(0.0);
        let their_count = their_sequences.get(sequence).map_or(0.0, number);
        found.extend(compare_shares(
            sequence,
            [our_count, DRAWS as f64],
            [their_count, their_draws],
        ));
    }
    // A number can be drawn once for each step, so its share is taken of that many chances.
    let most_steps = their_sequences
        .keys()
        .map(|sequence| sequence.split(' ').count())
        .max()
        .unwrap() as f64;
    for (field, theirs) in record["numbers"].as_object().unwrap() {
        let values = &ours.numbers[field];
        let our_share = [values.len() as f64, DRAWS as f64 * most_steps];
        let their_share = [number(&theirs["count"]), their_draws * most_steps];
        found.extend(compare_shares(field, our_share, their_share));
        found.extend(compare_distributions(field, values, theirs));
    }
    found
}

/// Describes the difference between two shares, if chance cannot explain it. Each is a count and
/// what it is a count out of.
fn compare_shares(what: &str, [ours, n]: [f64; 2], [theirs, m]: [f64; 2]) -> Option<String> {
    let pooled = (ours + theirs) / (n + m);
    let standard_error = (pooled * (1.0 - pooled) * (1.0 / n + 1.0 / m)).sqrt();
    if (ours / n - theirs / m).abs() > MOST_STANDARD_ERRORS * standard_error {
        return Some(format!(
            "the share of [{what}] is {}, not {}",
            ours / n,
            theirs / m
        ));
    }
    None
}

/// Describes the difference between our values and a recorded distribution, if chance cannot
/// explain it.
fn compare_distributions(what: &str, ours: &[f64], theirs: &Value) -> Option<String> {
    let their_count = number(&theirs["count"]);
    let points = theirs["points"].as_array().unwrap().iter().map(number);
    let shares = theirs["below"]
        .as_array()
        .unwrap()
        .iter()
        .map(|below| number(below) / their_count);
    let distance = ks_distance(ours, points.zip(shares));
    if distance > KS_BOUND * (1.0 / ours.len() as f64 + 1.0 / their_count).sqrt() {
        return Some(format!("the distribution of {what} is off by {distance}"));
    }
    None
}

fn number(value: &Value) -> f64 {
    value.as_f64().unwrap()
}

/// Of an AugMix, the scripts list the weights and the depths, and then the first chain's first
/// step.
fn unnested(steps: Vec<Value>) -> Vec<Value> {
    let Some(chains) = steps.first().and_then(|step| step["chains"].as_array()) else {
        return steps;
    };
    let weights: Vec<_> = chains.iter().map(|chain| &chain["weight"]).collect();
    let depths: Vec<_> = chains
        .iter()
        .map(|chain| chain["steps"].as_array().unwrap().len())
        .collect();
    let summary =
        json!({"op": "augmix", "weight": steps[0]["weight"], "weights": weights, "depths": depths});
    vec![summary, chains[0]["steps"][0].clone()]
}

/// Lists a step's numbers as the scripts do: with a rectangle's area, and without a warp's zeros.
fn numbers_in(step: &Value) -> Vec<(String, f64)> {
    let mut numbers = Vec::new();
    for part in [step, &step["rect"]] {
        for (name, value) in part.as_object().into_iter().flatten() {
            add_numbers(name, value, &mut numbers);
        }
    }
    if step["op"] == "affine" || step["op"] == "pillow_affine" {
        numbers
            .retain(|(name, value)| *value != 0.0 || name == "about_corner" || name == "bicubic");
    }
    let rect = step.get("rect").unwrap_or(step);
    if let Some(height) = rect["height"].as_f64()
        && let Some(width) = rect["width"].as_f64()
    {
        numbers.push(("area".to_owned(), height * width));
    }
    numbers
}

fn add_numbers(name: &str, value: &Value, numbers: &mut Vec<(String, f64)>) {
    match value {
        Value::Bool(flag) => numbers.push((name.to_owned(), f64::from(*flag))),
        Value::Number(_) => numbers.push((name.to_owned(), number(value))),
        Value::String(filter) if name == "filter" => {
            numbers.push((
                "bicubic".to_owned(),
                f64::from(filter.starts_with("bicubic")),
            ));
        }
        Value::Array(items) => {
            for (index, item) in items.iter().enumerate() {
                add_numbers(&format!("{name}.{index}"), item, numbers);
            }
        }
        _ => {}
    }
}

/// Returns the largest gap between the samples' distribution function and another, which is given
/// as points with the share that lies at or below each.
fn ks_distance(samples: &[f64], distribution: impl Iterator<Item = (f64, f64)>) -> f64 {
    let share_below = |point: f64| {
        let below = samples.iter().filter(|&&sample| sample < point + TIE);
        below.count() as f64 / samples.len() as f64
    };
    distribution
        .map(|(point, share)| (share_below(point) - share).abs())
        .fold(0.0, f64::max)
}

fn noise_is_standard_normal(device: &Device) {
    let a_quarter = Erasing::new().scale(0.25..=0.25).ratio(1.0..=1.0).noise();
    let white = Image::from_u8([200, 200], 3, &[255; 120_000]).unwrap();
    let values = values_on(
        device,
        &Augment::new().random_erasing(1.0, a_quarter),
        &[white],
    );
    let erased = values
        .into_iter()
        .map(f64::from)
        .filter(|&value| value != 1.0);
    assert_standard_normal(erased.collect());

    // The grey is 0.4, so with the noise's mean the values are about 0.5.
    let grey = Image::from_u8([100, 100], 3, &[102; 30_000]).unwrap();
    let values = values_on(
        device,
        &Augment::new().gaussian_noise(0.1, 0.05..=0.05),
        &[grey],
    );
    let added = values
        .into_iter()
        .map(|value| (f64::from(value) - 0.5) / 0.05);
    assert_standard_normal(added.collect());
}

#[track_caller]
fn assert_standard_normal(values: Vec<f64>) {
    let table = [
        (-2.0, 0.02275),
        (-1.0, 0.15866),
        (-0.5, 0.30854),
        (0.0, 0.5),
        (1.0, 0.84134),
        (2.0, 0.97725),
    ];
    assert_eq!(values.len(), 30_000);
    assert!(ks_distance(&values, table.into_iter()) < KS_BOUND / 30_000f64.sqrt());
}
