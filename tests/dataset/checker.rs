//! The checks that every pipeline must pass.

use std::collections::HashSet;
use std::sync::LazyLock;

use feedline::{Checkpoint, Dataset, ErrorKind, Iter, ShardPolicy};

use crate::cases::{Case, EPOCH, Fault, Item, Recipe, SOURCE_LEN, recipes};
use crate::stages::share_of;
use crate::support::{checkpoint_after, values};

const POLICIES: [ShardPolicy; 3] = [ShardPolicy::Pad, ShardPolicy::Drop, ShardPolicy::Uneven];

static RECIPES: LazyLock<Vec<Recipe>> = LazyLock::new(|| {
    // Set the variable for a longer hunt.
    recipes(std::env::var("FEEDLINE_TEST_COMPOSITIONS").map_or(150, |count| count.parse().unwrap()))
});

fn items<T: Send + 'static>(pass: Iter<T>) -> Vec<Option<T>> {
    pass.map(|item| {
        item.inspect_err(|error| assert!(!error.ends_pass(), "{error}"))
            .ok()
    })
    .collect()
}

/// Pairs each value with a draw, which shows whether the element has kept its key.
fn with_draws(case: &Case) -> Dataset<(u64, u64)> {
    case.dataset
        .map_random(|value, rng| (value, rng.next_u64()))
}

#[test]
fn interleave_gives_tf_datas_example() {
    let mixed = Dataset::range(1..6).interleave(2, 2, |n| Dataset::from_vec(vec![n; n]));
    assert_eq!(
        values(&mixed, 0),
        [1, 2, 2, 3, 3, 3, 4, 4, 5, 5, 4, 4, 5, 5, 5]
    );
}

#[test]
fn output_is_the_models_on_any_number_of_threads() {
    for recipe in &*RECIPES {
        for threads in [1, 2, 8] {
            let case = recipe.build();
            let dataset = case.dataset.threads(threads);
            assert_eq!(
                items(dataset.epoch(EPOCH)),
                case.model,
                "{recipe}, {threads} threads"
            );
            assert_eq!(
                items(dataset.memory_budget(1).epoch(EPOCH)),
                case.model,
                "{recipe}, warm, no memory"
            );
            if let Some(len) = dataset.len().filter(|_| !case.had_bad_samples) {
                assert_eq!(len, case.model.len(), "{recipe}");
            }
        }
    }
}

#[test]
fn a_cache_at_the_end_changes_no_value_and_no_draw() {
    for recipe in &*RECIPES {
        let case = recipe.build();
        let cached = Case {
            dataset: case.dataset.cache(),
            ..case.clone()
        };
        if cached.dataset.check().is_ok() {
            for epoch in [0, EPOCH] {
                let [plain, cached] =
                    [&case, &cached].map(|case| items(with_draws(case).epoch(epoch)));
                assert_eq!(cached, plain, "{recipe}, epoch {epoch}");
            }
        }
    }
}

#[test]
fn no_two_elements_share_their_draws() {
    for recipe in &*RECIPES {
        let cases = [Fault::None, Fault::BadAt(1)].map(|fault| recipe.try_build(fault));
        // Padding is an exact copy.
        for case in cases.into_iter().flatten().filter(|case| !case.has_shard) {
            let twice = Case {
                dataset: case.dataset.repeat(2),
                ..case
            };
            let mut seen = HashSet::new();
            assert!(
                with_draws(&twice)
                    .epoch(EPOCH)
                    .flatten()
                    .all(|(_, draw)| seen.insert(draw)),
                "{recipe}"
            );
        }
    }
}

#[test]
fn every_position_resumes_with_cold_and_warm_caches() {
    for (number, recipe) in RECIPES.iter().enumerate() {
        for fault in [Fault::None, Fault::BadAt(number % SOURCE_LEN)] {
            let Some(warm) = recipe.try_build(fault) else {
                continue;
            };
            let dataset = with_draws(&warm);
            let mut whole = Vec::new();
            let mut pass = dataset.epoch(EPOCH);
            let mut saved = vec![pass.checkpoint().to_json()];
            while let Some(item) = pass.next() {
                whole.push(item.ok());
                saved.push(pass.checkpoint().to_json());
            }
            for (done, json) in saved.iter().enumerate() {
                let checkpoint = Checkpoint::from_json(json).unwrap();
                let context = format!("{recipe}, {fault:?}, after {done}");
                let cold = recipe.try_build(fault).unwrap();
                let resumed = with_draws(&cold).resume(&checkpoint).unwrap();
                assert_eq!(items(resumed), whole[done..], "{context}, cold");
                if let Some(next) = saved.get(done + 1) {
                    let again = checkpoint_after(dataset.resume(&checkpoint).unwrap(), 1);
                    assert_eq!(&again.to_json(), next, "{context}, the next checkpoint");
                }
                assert_eq!(
                    items(dataset.resume(&checkpoint).unwrap()),
                    whole[done..],
                    "{context}, warm"
                );
            }
        }
    }
}

#[test]
fn ranks_deal_each_element_once() {
    for recipe in &*RECIPES {
        let case = recipe.build();
        for (policy, rank) in POLICIES
            .into_iter()
            .flat_map(|policy| (0..3).map(move |rank| (policy, rank)))
        {
            let share = items(case.dataset.shard(rank, 3, policy).epoch(EPOCH));
            assert_eq!(
                share,
                share_of(&case.model, rank, 3, policy),
                "{recipe}, {policy:?}, rank {rank}"
            );
        }
    }
}

#[test]
fn another_world_goes_on_with_exactly_the_rest() {
    for (number, recipe) in RECIPES.iter().enumerate() {
        let case = recipe.build();
        let policy = POLICIES[number % 3];
        if case.has_shard || case.model.contains(&None) {
            continue;
        }
        for steps in 0..=case.model.len() / 3 {
            let checkpoint =
                checkpoint_after(case.dataset.shard(steps % 3, 3, policy).epoch(EPOCH), steps);
            let rest = &case.model[3 * steps..];
            for rank in 0..2 {
                let mut expected = share_of(rest, rank, 2, policy);
                if policy == ShardPolicy::Pad && rank == 1 && rest.len() % 2 == 1 {
                    *expected.last_mut().unwrap() = case.model[0];
                }
                let resumed = case
                    .dataset
                    .shard(rank, 2, policy)
                    .resume(&checkpoint)
                    .unwrap();
                assert_eq!(
                    items(resumed),
                    expected,
                    "{recipe}, {policy:?}, {steps} steps, rank {rank}"
                );
            }
        }
    }
}

#[test]
fn a_bad_sample_anywhere_is_an_error_in_its_place() {
    for recipe in &*RECIPES {
        for fault in (0..SOURCE_LEN).map(Fault::BadAt) {
            let Some(case) = recipe.try_build(fault) else {
                continue;
            };
            assert_eq!(
                items(case.dataset.epoch(EPOCH)),
                case.model,
                "{recipe}, {fault:?}"
            );
        }
    }
}

#[test]
fn a_panic_anywhere_ends_the_pass_with_an_error() {
    for recipe in &*RECIPES {
        for index in 0..SOURCE_LEN {
            let case = recipe.try_build(Fault::PanicAt(index)).unwrap();
            let mut output: Vec<_> = case.dataset.epoch(EPOCH).collect();
            let panic = output.pop_if(|last| last.as_ref().is_err_and(|error| error.ends_pass()));
            let before: Vec<Item> = output.into_iter().map(Result::ok).collect();
            let context = format!("{recipe}, panic at {index}");
            if let Some(Err(panic)) = panic {
                assert_eq!(panic.kind(), ErrorKind::Panic, "{context}");
                assert!(panic.to_string().contains("planted"), "{context}: {panic}");
                assert!(case.model.starts_with(&before), "{context}: {before:?}");
            } else {
                assert_eq!(before, case.model, "{context}");
                let changed = recipe
                    .try_build(Fault::OtherValueAt(index))
                    .map(|changed| changed.model);
                assert_eq!(changed, Some(before), "{context}: the element was needed");
            }
        }
    }
}

#[test]
fn a_garbage_position_gives_elements_or_nothing() {
    const MOST: usize = usize::MAX;
    let positions: [&[usize]; 6] = [
        &[MOST],
        &[MOST; 9],
        &[0; 9],
        &[3, 1, 4, 1, 5, 9, 2],
        &[MOST, 0],
        &[MOST, MOST, 1, 0],
    ];
    for recipe in &*RECIPES {
        let case = recipe.build();
        let mut json: serde_json::Value =
            serde_json::from_str(&case.dataset.epoch(EPOCH).checkpoint().to_json()).unwrap();
        for position in positions {
            json["position"] = position.into();
            let pass = case
                .dataset
                .resume(&Checkpoint::from_json(&json.to_string()).unwrap())
                .unwrap();
            let errors = pass.filter_map(Result::err);
            let panics: Vec<_> = errors
                .filter(|error| error.kind() == ErrorKind::Panic)
                .collect();
            assert!(panics.is_empty(), "{recipe}, {position:?}: {panics:?}");
        }
    }
}
