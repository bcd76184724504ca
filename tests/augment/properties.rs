//! Random recipes on random batches, on which the CPU, the GPU and the reference must agree.

use feedline::{Augment, Batch, DType, Device, Image, Result};
use serde_json::Value;

use crate::common::{Errors, in_a_pipeline, is_discontinuous, nchw, steps_of};
use crate::harness::Suite;
use crate::random_recipes::{Trial, trial};
use crate::reference;

/// `FEEDLINE_TRIALS` asks for a longer search.
const TRIALS: u64 = 400;
/// One trial in this many also runs in a pipeline, which compiles shaders for it.
const SHARE_IN_PIPELINES: u64 = 16;
const TRIALS_A_SIMD_LEVEL: &str = "60";
/// This is more than the rounding errors of a value or a coordinate.
const NUDGE: f32 = 5e-5;
/// The share of a batch's values that may differ after a discontinuous step.
const MOST_DIFFERING_SHARE: f32 = 0.01;

/// A way to make a batch with a seed.
type Runner = fn(&Augment, &Device, &[Image], u64) -> Result<Batch<()>>;

pub fn add_to(suite: &mut Suite) {
    suite.on_gpu("properties::specialized_shaders_match_them_too", |gpu| {
        check_all(
            &[gpu, &Device::cpu()],
            in_a_pipeline,
            trials().div_ceil(SHARE_IN_PIPELINES),
        );
    });
    suite.on_gpu(
        "properties::random_recipes_match_the_reference_and_the_cpu",
        |gpu| {
            check_all(&[gpu, &Device::cpu()], Augment::apply, trials());
        },
    );
    suite.on_cpu("properties::random_recipes_match_the_reference", |cpu| {
        check_all(&[cpu], Augment::apply, trials());
    });
    suite.at_each_simd_level(
        "properties::pixels_are_right",
        "random_recipes_match_the_reference",
        &["(cpu)", "--skip", "distributions::", "--skip", "recipes::"],
        &[("FEEDLINE_TRIALS", TRIALS_A_SIMD_LEVEL)],
    );
}

fn trials() -> u64 {
    std::env::var("FEEDLINE_TRIALS").map_or(TRIALS, |trials| trials.parse().unwrap())
}

/// Compares the first device with the others and with the reference, in each trial.
fn check_all(devices: &[&Device], run: Runner, trials: u64) {
    let mut failures = Vec::new();
    let mut judged_share = 0.0;
    let mut worst_in_floats = 0f32;
    for seed in 0..trials {
        let trial = trial(seed);
        let comparison = compare(devices, run, &trial, seed);
        if let Some(failure) = comparison.failure(trial.gain) {
            failures.push(format!(
                "trial {seed}: {failure}\n{:?}\n{}",
                trial.images, trial.recipe
            ));
        }
        judged_share += comparison.judged_share / trials as f32;
        if !comparison.is_discontinuous && comparison.dtype == DType::F32 {
            for errors in &comparison.errors {
                worst_in_floats = worst_in_floats.max(errors.worst() / trial.gain);
            }
        }
    }
    assert!(
        failures.is_empty(),
        "{} failed:\n{}",
        failures.len(),
        failures.join("\n\n")
    );
    assert!(
        judged_share > 0.97,
        "only {judged_share} of the values were judged"
    );
    if std::env::var_os("FEEDLINE_PRINT_ERRORS").is_some() {
        println!("{worst_in_floats} levels at worst in f32, with {judged_share} of values judged");
    }
}

struct Comparison {
    /// The first device's errors against each other device, and then against the reference.
    errors: Vec<Errors>,
    is_discontinuous: bool,
    /// The other values sit on the edge of a discontinuity, where either side is right.
    judged_share: f32,
    dtype: DType,
}

impl Comparison {
    /// Describes the first errors that are too large. A level counts `gain` times.
    fn failure(&self, gain: f32) -> Option<String> {
        // By rounding alone, bytes are half a level from the reference, and one from each other.
        let most = if self.dtype == DType::U8 {
            gain + 0.001
        } else {
            gain
        };
        let is_close = |errors: &Errors| {
            if self.is_discontinuous {
                errors.share_over(3.0 * most) <= MOST_DIFFERING_SHARE
            } else {
                errors.worst() <= most
            }
        };
        let errors = self.errors.iter().find(|errors| !is_close(errors))?;
        Some(format!(
            "{} levels, {} of values",
            errors.worst(),
            errors.share_over(most)
        ))
    }
}

fn compare(devices: &[&Device], run: Runner, trial: &Trial, seed: u64) -> Comparison {
    let mut batches = Vec::new();
    for device in devices {
        let batch = run(&trial.recipe, device, &trial.images, seed);
        batches.push(batch.unwrap_or_else(|error| panic!("{error}\n{}", trial.recipe)));
    }
    let first = &batches[0];
    assert!(
        batches
            .iter()
            .all(|batch| batch.parameters() == first.parameters())
    );
    let dtype = first.images().dtype();
    let steps = steps_of(first);
    let mixes = places_of_mixes(trial, seed);
    let expected = reference_values(trial, &steps, &mixes, dtype, 0.0);

    let is_discontinuous = steps.iter().flatten().any(is_discontinuous);
    let mut is_judged = vec![true; expected.len()];
    if is_discontinuous {
        for nudge in [-NUDGE, NUDGE] {
            let nudged = reference_values(trial, &steps, &mixes, dtype, nudge);
            for (is_judged, moved) in is_judged
                .iter_mut()
                .zip(Errors::between(&nudged, &expected).0)
            {
                *is_judged &= moved < 0.5 * trial.gain;
            }
        }
    }

    let actual = nchw(first);
    let others = batches[1..].iter().map(nchw).chain([expected]);
    let errors = others
        .map(|other| judged_errors(&actual, &other, &is_judged))
        .collect();
    let judged = is_judged.iter().filter(|&&is_judged| is_judged).count();
    Comparison {
        errors,
        is_discontinuous,
        judged_share: judged as f32 / is_judged.len() as f32,
        dtype,
    }
}

/// For each place where the recipe may mix, counts the steps that each row draws before it.
fn places_of_mixes(trial: &Trial, seed: u64) -> Vec<Vec<usize>> {
    // Draws do not depend on later operations, so a recipe's beginning draws the same first steps.
    let count_steps = |beginning: &Augment| {
        let batch = beginning
            .apply(&Device::cpu(), &trial.images, seed)
            .unwrap();
        steps_of(&batch).iter().map(Vec::len).collect()
    };
    trial.before_mixes.iter().map(count_steps).collect()
}

fn reference_values(
    trial: &Trial,
    steps: &[Vec<Value>],
    mixes: &[Vec<usize>],
    dtype: DType,
    nudge: f32,
) -> Vec<f32> {
    let mut values = Vec::new();
    for picture in reference::run(&trial.images, steps, mixes, nudge) {
        // Bytes cannot hold what erasing may leave.
        let picture = if dtype == DType::U8 {
            picture.clamped()
        } else {
            picture
        };
        values.extend(picture.values);
    }
    values
}

/// Returns the errors, with zero for each value that is not judged.
fn judged_errors(actual: &[f32], expected: &[f32], is_judged: &[bool]) -> Errors {
    let mut errors = Errors::between(actual, expected);
    for (error, &is_judged) in errors.0.iter_mut().zip(is_judged) {
        if !is_judged {
            *error = 0.0;
        }
    }
    errors
}
