//! Pipelines, each beside the plain vector that it must give.

use std::sync::{Arc, LazyLock};

use feedline::{Dataset, Error, Result, Source};
use tempfile::TempDir;

use crate::stages::{STAGES, Stage};

pub const SEED: u64 = 11;
pub const EPOCH: u64 = 3;
pub const SOURCE_LEN: usize = 7;
const LONGEST: usize = 30;

/// `None` is a bad sample.
pub type Item = Option<u64>;

#[derive(Clone)]
pub struct Case {
    pub dataset: Dataset<u64>,
    pub model: Vec<Item>,
    /// How many random orders it has. Each one's place selects its permutation.
    pub orders: usize,
    /// Whether it draws substitutes.
    pub is_keyed: bool,
    pub has_repeats: bool,
    pub has_shard: bool,
    pub had_bad_samples: bool,
    /// Whether its samples are still the source's, so that a bare range is treated alike.
    pub is_pristine: bool,
    pub folder: Arc<LazyLock<TempDir>>,
}

/// What is wrong with one element of the source.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Fault {
    None,
    BadAt(usize),
    PanicAt(usize),
    OtherValueAt(usize),
}

impl Fault {
    fn model(self, index: usize) -> Item {
        let shift = if self == Self::OtherValueAt(index) {
            1001
        } else {
            1
        };
        (self != Self::BadAt(index)).then_some(index as u64 + shift)
    }

    fn read(self, index: usize) -> Result<u64> {
        if self == Self::PanicAt(index) {
            // Unlike `panic!`, this prints nothing.
            std::panic::resume_unwind(Box::new("planted"));
        }
        self.model(index).ok_or_else(|| Error::other("planted"))
    }
}

impl Source for Fault {
    type Item = u64;

    fn len(&self) -> usize {
        SOURCE_LEN
    }

    fn get(&self, index: usize) -> Result<u64> {
        self.read(index)
    }
}

type Origin = (&'static str, fn(Fault) -> Dataset<u64>);

const ORIGINS: [Origin; 5] = [
    ("from_source", Dataset::from_source),
    ("try_from_generator", |fault| {
        Dataset::try_from_generator(move || {
            Ok::<_, Error>((0..SOURCE_LEN).map(move |i| fault.read(i)))
        })
    }),
    ("range", |fault| {
        Dataset::range(0..SOURCE_LEN).try_map(move |i| fault.read(i))
    }),
    ("from_vec", |fault| {
        Dataset::from_vec((0..SOURCE_LEN).collect()).try_map(move |i| fault.read(i))
    }),
    ("from_generator", |fault| {
        Dataset::from_generator(|| 0..SOURCE_LEN).try_map(move |i| fault.read(i))
    }),
];

/// Compositions in which keys could collide, too rare to leave to chance.
const DELICATE: [&[&str]; 4] = [
    &["flat_map(repeat)", "flat_map(repeat)"],
    &["flat_map", "concat"],
    &["zip", "concat"],
    &["select(repeats)", "prefetch(2)", "replace_errors"],
];

#[derive(Clone)]
pub struct Recipe {
    origin: Origin,
    stages: Vec<Stage>,
}

impl std::fmt::Display for Recipe {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        f.write_str(self.origin.0)?;
        self.stages
            .iter()
            .try_for_each(|stage| write!(f, " > {}", stage.0))
    }
}

impl Recipe {
    /// A new pipeline, with cold caches.
    pub fn build(&self) -> Case {
        self.try_build(Fault::None)
            .unwrap_or_else(|| panic!("{self} is refused"))
    }

    /// Gives `None` if the fault leaves a stage nothing to work on.
    pub fn try_build(&self, fault: Fault) -> Option<Case> {
        let source = Case {
            dataset: self.origin.1(fault).seed(SEED),
            model: (0..SOURCE_LEN).map(|index| fault.model(index)).collect(),
            orders: 0,
            is_keyed: false,
            has_repeats: false,
            has_shard: false,
            had_bad_samples: matches!(fault, Fault::BadAt(_)),
            is_pristine: true,
            folder: Arc::new(LazyLock::new(|| tempfile::tempdir().unwrap())),
        };
        self.stages.iter().try_fold(source, |case, stage| {
            stage.1(&case).filter(|next| next.dataset.check().is_ok())
        })
    }

    fn then(&self, stage: Stage) -> Option<Self> {
        let longer = Self {
            origin: self.origin,
            stages: [&self.stages[..], &[stage]].concat(),
        };
        longer
            .try_build(Fault::None)
            .filter(|case| (2..=LONGEST).contains(&case.model.len()))
            .map(|_| longer)
    }
}

/// Each origin, each stage over a source and over a stream, and `compositions` seeded mixtures.
pub fn recipes(compositions: usize) -> Vec<Recipe> {
    let origins = ORIGINS.map(|origin| Recipe {
        origin,
        stages: Vec::new(),
    });
    let mut recipes = origins.to_vec();
    for &stage in STAGES {
        recipes.push(
            origins[0]
                .then(stage)
                .unwrap_or_else(|| panic!("{} cannot follow a source", stage.0)),
        );
        recipes.extend(origins[1].then(stage));
    }
    for names in DELICATE {
        let named = |name: &&str| *STAGES.iter().find(|stage| stage.0 == *name).unwrap();
        recipes.push(Recipe {
            origin: ORIGINS[0],
            stages: names.iter().map(named).collect(),
        });
    }
    let mut state = 1u64;
    let mut below = |bound: usize| {
        state = state
            .wrapping_mul(6364136223846793005)
            .wrapping_add(1442695040888963407);
        (state >> 33) as usize % bound
    };
    for _ in 0..compositions {
        let mut recipe = origins[below(origins.len())].clone();
        let depth = 2 + below(5);
        while recipe.stages.len() < depth {
            recipe = recipe.then(STAGES[below(STAGES.len())]).unwrap_or(recipe);
        }
        recipes.push(recipe);
    }
    recipes
}
