//! Random recipes on random batches: the CPU, the GPU and the reference agree.

use feedline::{Augment, Batch, DType, Dataset, Device, Image, Result, Sample};

use crate::common::{Errors, is_stepped, nchw, steps_of};
use crate::harness::Suite;
use crate::random_recipes::{Trial, trial};
use crate::reference;

/// `FEEDLINE_TRIALS` asks for a longer search.
const TRIALS: u64 = 400;
/// Each of these compiles shaders of its own.
const SHARE_IN_PIPELINES: u64 = 10;
const TRIALS_A_LEVEL: &str = "60";
/// More than the rounding errors of a value or a coordinate.
const NUDGE: f32 = 5e-5;
/// The share of a batch's values that may differ after operations with steps.
const MOST_STEPPED_SHARE: f32 = 0.01;

type Run = fn(&Augment, &Device, &[Image], u64) -> Result<Batch<()>>;

pub fn add_to(suite: &mut Suite) {
    suite.on_cpu("properties::random_recipes_match_the_reference", |cpu| {
        check_all(&[cpu], Augment::apply, trials())
    });
    suite.on_gpu("properties::random_recipes_match_the_reference_and_the_cpu", |gpu| {
        check_all(&[gpu, &Device::cpu()], Augment::apply, trials())
    });
    suite.on_gpu("properties::specialized_shaders_match_them_too", |gpu| {
        check_all(&[gpu, &Device::cpu()], in_a_pipeline, trials().div_ceil(SHARE_IN_PIPELINES))
    });
    suite.at_each_simd_level(
        "properties::pixels_are_right",
        "random_recipes_match_the_reference",
        &["(cpu)", "--skip", "distributions::", "--skip", "recipes::"],
        &[("FEEDLINE_TRIALS", TRIALS_A_LEVEL)],
    );
}

fn trials() -> u64 {
    std::env::var("FEEDLINE_TRIALS").map_or(TRIALS, |trials| trials.parse().unwrap())
}

/// Draws as `Augment::apply` does.
fn in_a_pipeline(recipe: &Augment, device: &Device, images: &[Image], seed: u64) -> Result<Batch<()>> {
    let samples = Dataset::from_vec(images.iter().map(|image| Sample::new("", image.clone(), ())).collect());
    samples.seed(seed).batch(images.len()).augment_on(device, recipe).epoch(0).next().unwrap()
}

fn check_all(devices: &[&Device], run: Run, trials: u64) {
    let (mut failures, mut judged, mut worst) = (Vec::new(), 0.0, 0f32);
    for seed in 0..trials {
        let trial = trial(seed);
        let Comparison { errors, has_steps, judged_share, dtype } = compare(devices, run, &trial, seed);
        // Bytes are half a level from the reference, and a whole one from each other, by rounding alone.
        let most = trial.gain + if dtype == DType::U8 { 0.001 } else { 0.0 };
        let is_close = |errors: &Errors| match has_steps {
            true => errors.share_over(3.0 * most) <= MOST_STEPPED_SHARE,
            false => errors.worst() <= most,
        };
        if let Some(errors) = errors.iter().find(|errors| !is_close(errors)) {
            let (worst, share) = (errors.worst(), errors.share_over(most));
            failures.push(format!(
                "trial {seed}: {worst} levels, {share} of values\n{:?}\n{}",
                trial.images, trial.recipe
            ));
        }
        judged += judged_share;
        if !has_steps && dtype == DType::F32 {
            worst = errors.iter().map(|errors| errors.worst() / trial.gain).fold(worst, f32::max);
        }
    }
    assert!(failures.is_empty(), "{} failed:\n{}", failures.len(), failures.join("\n\n"));
    assert!(judged / trials as f32 > 0.97, "only {judged} of {trials} trials' values were judged");
    if std::env::var_os("FEEDLINE_PRINT_ERRORS").is_some() {
        println!("{worst} levels at worst in f32, with {} of values judged", judged / trials as f32);
    }
}

struct Comparison {
    /// Of the first device, against each other one and the reference.
    errors: Vec<Errors>,
    has_steps: bool,
    /// The rest of the values sit on the edge of a step, where either side is right.
    judged_share: f32,
    dtype: DType,
}

fn compare(
    devices: &[&Device],
    run: Run,
    Trial { recipe, images, before_mixes, gain }: &Trial,
    seed: u64,
) -> Comparison {
    let apply = |device: &&Device| {
        run(recipe, device, images, seed).unwrap_or_else(|error| panic!("{error}\n{recipe}"))
    };
    let batches: Vec<_> = devices.iter().map(apply).collect();
    assert!(batches.iter().all(|batch| batch.parameters() == batches[0].parameters()));
    let (steps, dtype) = (steps_of(&batches[0]), batches[0].images().dtype());
    // Draws do not depend on later operations, so a recipe's beginning draws the same first steps.
    let count_steps = |before: &feedline::Augment| {
        steps_of(&before.apply(&Device::cpu(), images, seed).unwrap()).iter().map(Vec::len).collect()
    };
    let mixes: Vec<Vec<usize>> = before_mixes.iter().map(count_steps).collect();
    let expect = |nudge: f32| -> Vec<f32> {
        let values =
            reference::run(images, &steps, &mixes, nudge).into_iter().flat_map(|picture| picture.values);
        values.map(|value| if dtype == DType::U8 { value.clamp(0.0, 1.0) } else { value }).collect()
    };

    let (expected, has_steps) = (expect(0.0), steps.iter().flatten().any(is_stepped));
    let mut is_judged = vec![true; expected.len()];
    for nudge in [-NUDGE, NUDGE].into_iter().filter(|_| has_steps) {
        let moved = Errors::between(&expect(nudge), &expected).0;
        is_judged.iter_mut().zip(moved).for_each(|(is_judged, moved)| *is_judged &= moved < 0.5 * gain);
    }
    let actual = nchw(&batches[0]);
    let errors = batches[1..].iter().map(nchw).chain([expected]).map(|other| {
        let errors = Errors::between(&actual, &other).0.into_iter().zip(&is_judged);
        Errors(errors.map(|(error, &is_judged)| if is_judged { error } else { 0.0 }).collect())
    });
    let judged_share =
        is_judged.iter().filter(|&&is_judged| is_judged).count() as f32 / is_judged.len() as f32;
    Comparison { errors: errors.collect(), has_steps, judged_share, dtype }
}
