//! Every stage, with its meaning written out on vectors.

use feedline::{Auto, Dataset, DiskCache, ShardPolicy};

use crate::cases::{Case, EPOCH, Item, SEED};

/// Gives `None` where the model cannot follow.
pub type Stage = (&'static str, fn(&Case) -> Option<Case>);

pub const STAGES: &[Stage] = &[
    ("map", |c| {
        c.mapped(c.dataset.map(|x| x + 3), |x| Some(x + 3))
    }),
    ("try_map", |c| {
        c.mapped(c.dataset.try_map(|x| picky(x).ok_or("picky")), picky)
    }),
    ("map_random", |c| {
        c.mapped(c.dataset.map_random(|x, rng| x + rng.below(1) as u64), Some)
    }),
    ("par_map(3)", |c| {
        c.mapped(c.dataset.par_map(3, |x| x * 3), |x| Some(x * 3))
    }),
    ("par_map(Auto)", |c| {
        c.mapped(c.dataset.par_map(Auto, |x| x + 1), |x| Some(x + 1))
    }),
    ("try_par_map", |c| {
        c.mapped(c.dataset.try_par_map(2, |x| picky(x).ok_or("picky")), picky)
    }),
    ("filter", |c| {
        c.with(
            c.dataset.filter(|x| x % 3 != 0),
            c.items().filter(|x| x.is_none_or(|x| x % 3 != 0)),
        )
    }),
    ("flat_map", |c| {
        c.with(c.dataset.flat_map(inner), c.items().flat_map(inner_model))
    }),
    ("flat_map(repeat)", |c| {
        let twice = c
            .items()
            .flat_map(|x| vec![x; 1 + usize::from(x.is_some())]);
        c.with(
            c.dataset.flat_map(|x| Dataset::from_vec(vec![x]).repeat(2)),
            twice,
        )
    }),
    ("interleave", |c| {
        c.with(
            c.dataset.interleave(2, 2, inner),
            interleaved(&c.model, 2, 2),
        )
    }),
    ("par_interleave(2)", |c| {
        c.with(
            c.dataset.par_interleave(3, 1, 2, inner),
            interleaved(&c.model, 3, 1),
        )
    }),
    ("par_interleave(Auto)", |c| {
        c.with(
            c.dataset.par_interleave(2, 2, Auto, inner),
            interleaved(&c.model, 2, 2),
        )
    }),
    ("batch", |c| {
        c.with(
            c.dataset.batch(2).map(digest),
            batched(&c.model, 2, 1, |xs| vec![digest(xs)]),
        )
    }),
    ("batch_drop_remainder", |c| {
        c.with(
            c.dataset.batch_drop_remainder(3).map(digest),
            batched(&c.model, 3, 3, |xs| vec![digest(xs)]),
        )
    }),
    ("unbatch", |c| {
        c.with(
            c.dataset.batch(3).unbatch(),
            batched(&c.model, 3, 1, |xs| xs),
        )
    }),
    ("unbatch(vectors)", |c| {
        c.with(
            c.dataset.map(run_of).unbatch(),
            c.items().flat_map(inner_model),
        )
    }),
    ("map_batched", |c| {
        let double = |xs: Vec<u64>| xs.iter().map(|x| 2 * x).collect();
        c.with(
            c.dataset.map_batched(3, double),
            batched(&c.model, 3, 1, double),
        )
    }),
    ("shuffle", |c| {
        c.ordered(c.dataset.shuffle(), c.bare().shuffle())
    }),
    ("shuffle_buffer", |c| {
        c.ordered(
            c.dataset.shuffle_buffer(3).intended(),
            c.bare().shuffle_buffer(3),
        )
    }),
    ("shuffle.repeat", |c| {
        let c = Some(c).filter(|c| !c.has_repeats)?;
        c.ordered(c.dataset.shuffle().repeat(2), c.bare().shuffle().repeat(2))?
            .repeating(c)
    }),
    ("repeat", |c| {
        c.with(c.dataset.repeat(2), c.model.repeat(2))?.repeating(c)
    }),
    ("repeat_forever.take", |c| {
        c.with(
            c.dataset.repeat_forever().take(10),
            c.items().cycle().take(10),
        )?
        .repeating(c)
    }),
    ("repeat_each", |c| {
        c.with(c.dataset.repeat_each(2), c.items().flat_map(|x| [x; 2]))
            .map(|c| Case {
                has_repeats: true,
                ..c
            })
    }),
    ("switch_at_epoch", |c| {
        c.mapped(c.dataset.take(1).switch_at_epoch(0, &c.dataset), Some)
    }),
    ("take", |c| c.with(c.dataset.take(5), c.items().take(5))),
    ("skip", |c| {
        c.with(c.dataset.skip(2).intended(), c.items().skip(2))
    }),
    ("concat", |c| {
        c.with(
            c.dataset.concat(&hundreds(3)),
            c.items().chain([100, 101, 102].map(Some)),
        )
    }),
    ("concat(second)", |c| {
        let c = Some(c).filter(|c| c.orders == 0 && !c.is_keyed)?;
        let first = Dataset::from_generator(|| [50, 51]).seed(SEED);
        c.with(
            first.concat(&c.dataset),
            [Some(50), Some(51)].into_iter().chain(c.items()),
        )
    }),
    ("mix", |c| {
        let len = c.model.len();
        let weights = [1.0, 2.0];
        let mixed = Dataset::mix(&[c.dataset.clone(), hundreds(3)], &weights);
        let bare = Dataset::mix(&[c.bare(), Dataset::range(len..len + 3)], &weights);
        let joined = c.with(mixed.clone(), c.items().chain([100, 101, 102].map(Some)))?;
        joined.ordered(mixed, bare)?.repeating(c)
    }),
    ("zip", |c| {
        let pairs = c
            .items()
            .zip(100..106)
            .map(|(x, y)| Some(digest(vec![x?, y])));
        c.with(
            c.dataset
                .zip(&hundreds(6))
                .intended()
                .map(|(x, y)| digest(vec![x, y])),
            pairs,
        )
    }),
    ("select", |c| {
        let indices = (0..c.model.len()).rev().step_by(2);
        c.with(
            c.dataset.select(indices.clone()).intended(),
            indices.map(|index| c.model[index]),
        )
    }),
    ("select(repeats)", |c| {
        let picked = [1, 1, 0, 1].map(|index| c.model.get(index).copied().flatten());
        c.with(c.dataset.select([1, 1, 0, 1]), picked)?.repeating(c)
    }),
    ("sample_weighted", |c| {
        let weights: Vec<_> = (0..c.model.len()).map(|index| index as f64).collect();
        c.ordered(
            c.dataset.sample_weighted(&weights, 9),
            c.bare().sample_weighted(&weights, 9),
        )?
        .repeating(c)
    }),
    ("sample_balanced", |c| {
        let (dataset, bare) = c.classified()?;
        c.ordered(dataset.sample_balanced(9), bare.sample_balanced(9))?
            .repeating(c)
    }),
    ("split", |c| {
        c.picked(
            c.dataset.split(0.4, 5).ok()?.0,
            c.pristine()?.split(0.4, 5).ok()?.0,
        )
    }),
    ("stratified_split", |c| {
        let (dataset, bare) = c.classified()?;
        c.picked(
            dataset.stratified_split(0.5, 5).ok()?.1,
            bare.stratified_split(0.5, 5).ok()?.1,
        )
    }),
    ("k_folds", |c| {
        c.picked(
            c.dataset.k_folds(3, 5).ok()?.remove(1).0,
            c.pristine()?.k_folds(3, 5).ok()?.remove(1).0,
        )
    }),
    ("assign_classes", |c| {
        c.mapped(c.dataset.assign_classes(vec![0; c.model.len()]), Some)
    }),
    ("prefetch(2)", |c| c.mapped(c.dataset.prefetch(2), Some)),
    ("prefetch(Auto)", |c| {
        c.mapped(c.dataset.prefetch(Auto), Some)
    }),
    ("skip_errors", |c| {
        c.with(
            c.dataset.skip_errors(1000),
            c.items().filter(Option::is_some),
        )
    }),
    ("replace_errors", replace_errors),
    ("cache", |c| c.mapped(c.dataset.cache(), Some)),
    ("cache_up_to", |c| {
        c.mapped(c.dataset.cache_up_to(700), Some)
    }),
    ("cache_on_disk", |c| {
        c.mapped(
            c.dataset
                .cache_on_disk(&DiskCache::new(c.folder.path(), "")),
            Some,
        )
    }),
    ("shard(Pad)", |c| c.sharded(2, 3, ShardPolicy::Pad)),
    ("shard(Drop)", |c| c.sharded(0, 2, ShardPolicy::Drop)),
    ("shard(Uneven)", |c| c.sharded(1, 2, ShardPolicy::Uneven)),
];

impl Case {
    fn items(&self) -> impl Iterator<Item = Item> + Clone {
        self.model.iter().copied()
    }

    fn with(&self, dataset: Dataset<u64>, model: impl IntoIterator<Item = Item>) -> Option<Self> {
        let model: Vec<_> = model.into_iter().collect();
        let had_bad_samples = self.had_bad_samples || model.contains(&None);
        Some(Self {
            dataset,
            model,
            had_bad_samples,
            is_pristine: false,
            ..self.clone()
        })
    }

    fn mapped(&self, dataset: Dataset<u64>, f: fn(u64) -> Item) -> Option<Self> {
        Some(Self {
            is_pristine: self.is_pristine,
            ..self.with(dataset, self.items().map(|x| f(x?)))?
        })
    }

    /// The model takes the elements at the indices that `bare` gives.
    fn picked(&self, dataset: Dataset<u64>, bare: Dataset<usize>) -> Option<Self> {
        let indices: Vec<_> = bare
            .seed(SEED)
            .epoch(EPOCH)
            .collect::<Result<_, _>>()
            .ok()?;
        self.with(dataset, indices.into_iter().map(|index| self.model[index]))
    }

    fn ordered(&self, dataset: Dataset<u64>, bare: Dataset<usize>) -> Option<Self> {
        Some(Self {
            orders: self.orders + 1,
            ..self.picked(dataset, bare)?
        })
    }

    /// Each round would reorder the input anew, which a vector cannot show.
    fn repeating(self, input: &Self) -> Option<Self> {
        (input.orders == 0 && !input.is_keyed).then_some(Self {
            has_repeats: true,
            ..self
        })
    }

    /// The indices, after as many random orders as this case has had.
    fn bare(&self) -> Dataset<usize> {
        let nothing = (0..self.orders).fold(Dataset::range(0..0), |nothing, _| nothing.shuffle());
        nothing.concat(&Dataset::range(0..self.model.len()))
    }

    fn pristine(&self) -> Option<Dataset<usize>> {
        self.is_pristine
            .then(|| Dataset::range(0..self.model.len()))
    }

    fn classified(&self) -> Option<(Dataset<u64>, Dataset<usize>)> {
        let classes: Vec<_> = (0..self.model.len()).map(|index| index % 3 / 2).collect();
        Some((
            self.dataset.assign_classes(classes.clone()),
            self.pristine()?.assign_classes(classes),
        ))
    }

    fn sharded(&self, rank: usize, world: usize, policy: ShardPolicy) -> Option<Self> {
        let share = share_of(&self.model, rank, world, policy);
        Some(Self {
            has_shard: true,
            ..self.with(self.dataset.shard(rank, world, policy), share)?
        })
    }
}

fn picky(x: u64) -> Item {
    (x % 5 != 3).then_some(x)
}

fn digest(values: Vec<u64>) -> u64 {
    values
        .iter()
        .fold(7, |digest, value| (digest * 31 + value) % 1_000_003)
}

fn hundreds(count: usize) -> Dataset<u64> {
    Dataset::range(0..count).map(|index| 100 + index as u64)
}

fn run_of(x: u64) -> Vec<u64> {
    (0..x % 4).map(|index| 10 * x + index).collect()
}

fn inner(x: u64) -> Dataset<u64> {
    if x % 4 == 3 {
        Dataset::from_vec(run_of(x)).par_map(2, |x| x)
    } else {
        Dataset::from_generator(move || run_of(x))
    }
}

fn inner_model(item: Item) -> Vec<Item> {
    item.map_or(vec![None], |x| run_of(x).into_iter().map(Some).collect())
}

/// tf.data's rule: an input that is found to have ended loses its turn.
fn interleaved(items: &[Item], cycle: usize, block: usize) -> Vec<Item> {
    let mut waiting = items.iter().map(|&item| inner_model(item).into_iter());
    let mut open = vec![None; cycle];
    let mut output = Vec::new();
    while waiting.len() > 0 || open.iter().any(Option::is_some) {
        for slot in &mut open {
            let Some(mut input) = slot.take().or_else(|| waiting.next()) else {
                continue;
            };
            let taken: Vec<_> = input.by_ref().take(block).collect();
            *slot = (taken.len() == block).then_some(input);
            output.extend(taken);
        }
    }
    output
}

fn batched(items: &[Item], size: usize, least: usize, f: fn(Vec<u64>) -> Vec<u64>) -> Vec<Item> {
    let mut output = Vec::new();
    let mut batch = Vec::new();
    for item in items {
        match item {
            None => output.push(None),
            Some(value) => batch.push(*value),
        }
        if batch.len() == size {
            output.extend(f(std::mem::take(&mut batch)).into_iter().map(Some));
        }
    }
    if batch.len() >= least {
        output.extend(f(batch).into_iter().map(Some));
    }
    output
}

pub fn share_of<T: Clone>(items: &[T], rank: usize, world: usize, policy: ShardPolicy) -> Vec<T> {
    let dealt = match policy {
        ShardPolicy::Pad => items.len().next_multiple_of(world),
        ShardPolicy::Drop => items.len() / world * world,
        _ => items.len(),
    };
    items
        .iter()
        .cycle()
        .take(dealt)
        .skip(rank)
        .step_by(world)
        .cloned()
        .collect()
}

fn replace_errors(case: &Case) -> Option<Case> {
    let dataset = case.dataset.replace_errors(1000);
    let model = case.model.clone();
    let first_good = case.items().flatten().next()?;
    if case.dataset.select([]).check().is_ok() {
        let bare = case
            .pristine()?
            .try_map(move |index| model[index].map(|_| index).ok_or("bad"));
        return Some(Case {
            is_keyed: true,
            ..case.picked(dataset, bare.replace_errors(1000))?
        });
    }
    let next_good = |index: usize| {
        model[index..]
            .iter()
            .flatten()
            .next()
            .copied()
            .or(Some(first_good))
    };
    case.with(dataset, (0..model.len()).map(next_good))
}
