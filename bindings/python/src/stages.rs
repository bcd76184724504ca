//! Each stage by its name, with its arguments in the order in which `_dataset.py` passes them.

use std::path::PathBuf;

use feedline::{Amount, Augment, Auto, Dataset, Decode, DiskCache, Error, ShardPolicy};
use pyo3::prelude::*;
use pyo3::types::{PyList, PyTuple};

use crate::devices::Device;
use crate::errors::{Raising, invalid};
use crate::object::{Object, with_python};
use crate::pipeline::{Element, Elements, Pipeline, with_dataset};
use crate::profiler::Profiler;
use crate::sample::Label;

type Arguments<'py> = Bound<'py, PyTuple>;

/// Python passes None for `Auto`.
pub fn amount(count: Option<usize>) -> Amount {
    count.map_or(Auto.into(), Amount::from)
}

pub fn add(elements: &Elements, name: &str, arguments: &Arguments) -> PyResult<Elements> {
    let at = |index| arguments.get_item(index);
    let other = || Ok::<_, PyErr>(at(0)?.cast::<Pipeline>()?.get().usable()?.clone());
    Ok(match (name, elements) {
        ("decode" | "augment" | "augment_on" | "collate" | "cache_on", _) => {
            add_for_images(elements, name, arguments)?
        }
        ("map_label" | "label", _) => add_for_labels(elements, name, arguments)?,
        ("map" | "without" | "with_seeds" | "flatten" | "unbatch_lists", _) => {
            Object::wrap(add_for_python(elements, name, arguments)?)
        }
        ("batch" | "batch_drop_remainder", Elements::Samples(samples)) => {
            Elements::Groups(batch(samples, name, at(0)?.extract()?))
        }
        ("batch" | "batch_drop_remainder", _) => {
            let lists = batch(&elements.objects(), name, at(0)?.extract()?).try_map(|objects| {
                with_python(|py| {
                    Object::new(py, PyList::new(py, objects.iter().map(|object| object.bind(py)))?)
                })
            });
            Object::wrap(lists.named("to Python"))
        }
        ("unbatch", Elements::Groups(groups)) => Elements::Samples(groups.unbatch()),
        ("unbatch", _) => add(elements, "unbatch_lists", arguments)?,
        ("concat", _) => match (elements, &other()?) {
            (Elements::Samples(ours), Elements::Samples(theirs)) => Elements::Samples(ours.concat(theirs)),
            (ours, theirs) => Object::wrap(ours.objects().concat(&theirs.objects())),
        },
        ("zip", _) => {
            let pair = |(ours, theirs): (Object, Object)| {
                with_python(|py| Object::new(py, (ours.bind(py), theirs.bind(py))))
            };
            Object::wrap(elements.objects().zip(&other()?.objects()).try_map(pair).named("to Python"))
        }
        ("cache_on_disk", _) => {
            let (folder, tag, limit): (PathBuf, String, Option<u64>) = arguments.extract()?;
            let cache = limit.into_iter().fold(DiskCache::new(folder, &tag), DiskCache::up_to);
            match elements {
                Elements::Samples(samples) => Elements::Samples(samples.cache_on_disk(&cache)),
                Elements::Objects(objects) => Elements::Objects(objects.cache_on_disk(&cache)),
                _ => return Err(invalid("a disk cache keeps single samples: put it before batch")),
            }
        }
        _ => with_dataset!(elements, dataset => Element::wrap(add_for_any(dataset, name, arguments)?)),
    })
}

fn batch<T: Element>(dataset: &Dataset<T>, name: &str, size: usize) -> Dataset<Vec<T>> {
    if name == "batch" { dataset.batch(size) } else { dataset.batch_drop_remainder(size) }
}

/// The stages that keep the element type.
fn add_for_any<T: Element>(dataset: &Dataset<T>, name: &str, arguments: &Arguments) -> PyResult<Dataset<T>> {
    let at = |index| arguments.get_item(index);
    Ok(match name {
        "seed" => dataset.seed(at(0)?.extract()?),
        "threads" => dataset.threads(at(0)?.extract()?),
        "memory_budget" => dataset.memory_budget(at(0)?.extract()?),
        "profile" => dataset.profile(&at(0)?.cast::<Profiler>()?.get().0),
        "named" => dataset.named(&at(0)?.extract::<String>()?),
        "shuffle" => dataset.shuffle(),
        "shuffle_buffer" => dataset.shuffle_buffer(at(0)?.extract()?),
        "repeat" => dataset.repeat(at(0)?.extract()?),
        "repeat_forever" => dataset.repeat_forever(),
        "take" => dataset.take(at(0)?.extract()?),
        "skip" => dataset.skip(at(0)?.extract()?),
        "select" => dataset.select(at(0)?.extract::<Vec<usize>>()?),
        "sample_weighted" => dataset.sample_weighted(&at(0)?.extract::<Vec<f64>>()?, at(1)?.extract()?),
        "sample_balanced" => dataset.sample_balanced(at(0)?.extract()?),
        "assign_classes" => dataset.assign_classes(at(0)?.extract()?),
        "prefetch" => dataset.prefetch(amount(at(0)?.extract()?)),
        "skip_errors" => dataset.skip_errors(at(0)?.extract()?),
        "replace_errors" => dataset.replace_errors(at(0)?.extract()?),
        "cache" => dataset.cache(),
        "cache_up_to" => dataset.cache_up_to(at(0)?.extract()?),
        "shard" => {
            let policy = match &*at(2)?.extract::<String>()? {
                "pad" => ShardPolicy::Pad,
                "drop" => ShardPolicy::Drop,
                "uneven" => ShardPolicy::Uneven,
                other => {
                    return Err(invalid(format!("shard: the policy is pad, drop or uneven, not {other:?}")));
                }
            };
            dataset.shard(at(0)?.extract()?, at(1)?.extract()?, policy)
        }
        _ => return Err(invalid(format!("there is no stage {name}"))),
    })
}

pub fn split<T: Element>(
    dataset: &Dataset<T>,
    name: &str,
    arguments: &Arguments,
) -> PyResult<Vec<(Elements, Elements)>> {
    let (first, seed) = (arguments.get_item(0)?, arguments.get_item(1)?.extract()?);
    let pairs = match name {
        "split" => vec![dataset.split(first.extract()?, seed).raising()?],
        "stratified_split" => vec![dataset.stratified_split(first.extract()?, seed).raising()?],
        _ => dataset.k_folds(first.extract()?, seed).raising()?,
    };
    Ok(pairs.into_iter().map(|(kept, held_out)| (T::wrap(kept), T::wrap(held_out))).collect())
}

fn add_for_images(elements: &Elements, name: &str, arguments: &Arguments) -> PyResult<Elements> {
    let recipe = || Augment::from_json(&arguments.get_item(0)?.extract::<String>()?).raising();
    let device = || Ok::<_, PyErr>(arguments.get_item(1)?.cast::<Device>()?.get().0.clone());
    Ok(match name {
        "decode" => {
            let (switches, calls, pixel_limit): ([bool; 4], Option<usize>, Option<usize>) =
                arguments.extract()?;
            let settings =
                [Decode::grayscale, Decode::sixteen_bits, Decode::ignore_orientation, Decode::reduced_scale];
            let options =
                pixel_limit.into_iter().fold(Decode::new().parallel(amount(calls)), Decode::pixel_limit);
            let chosen = settings.into_iter().zip(switches).filter(|(_, is_on)| *is_on);
            Elements::Samples(
                elements.samples()?.decode_with(chosen.fold(options, |options, (set, _)| set(options))),
            )
        }
        "augment" => Elements::Samples(elements.samples()?.augment(&recipe()?)),
        "cache_on" => {
            Elements::Samples(elements.samples()?.cache_on(&device()?, arguments.get_item(0)?.extract()?))
        }
        "collate" => Elements::Batches(elements.groups()?.collate()),
        _ => {
            let (device, groups) = (device()?, elements.groups()?);
            let batches = groups.augment_on(&device, &recipe()?);
            // Python reads only host memory.
            Elements::Batches(if device.is_gpu() { batches.prefetch(1).read_back() } else { batches })
        }
    })
}

fn add_for_labels(elements: &Elements, name: &str, arguments: &Arguments) -> PyResult<Elements> {
    let samples = elements.samples()?;
    if name == "map_label" {
        let function = arguments.get_item(0)?.unbind();
        let relabel = move |label: Label| {
            with_python(|py| Label::of(&function.bind(py).call1((label.to_python(py)?,))?))
        };
        return Ok(Elements::Samples(samples.try_map_label(relabel)));
    }
    let records = samples.try_map_label(|label| match label {
        Label::Fields(fields) => Ok(fields),
        _ => Err(Error::other("its label is not a record's fields: label() follows a Shards source, once")),
    });
    let (field, classes): (String, Option<Vec<String>>) = arguments.extract()?;
    let classes =
        classes.map_or_else(|| records.label(&field), |classes| records.label_with_classes(&field, &classes));
    Ok(Elements::labelled(&classes, Label::Class))
}

/// The few stages from which `_dataset.py` builds all those that call a Python function.
fn add_for_python(elements: &Elements, name: &str, arguments: &Arguments) -> PyResult<Dataset<Object>> {
    let (py, at) = (arguments.py(), |index| arguments.get_item(index));
    Ok(match name {
        "map" => {
            let calls = at(1)?.extract::<bool>()?.then_some(amount(at(2)?.extract()?));
            with_dataset!(elements, dataset => map(dataset, at(0)?.unbind(), calls))
        }
        "without" => {
            let unwanted = Object::new(py, at(0)?)?;
            elements.objects().filter(move |object| !object.is(&unwanted))
        }
        "with_seeds" => {
            let seeded = elements.objects().map_random(|object, rng| (object, rng.next_u64())).named("draw");
            seeded
                .try_map(|(object, seed)| {
                    with_python(|py| Ok(Object::new(py, (object.bind(py), seed))?.named(object.name)))
                })
                .named("to Python")
        }
        "unbatch_lists" => {
            let items = |list: Object| {
                with_python(|py| {
                    list.bind(py).try_iter()?.map(|item| Object::new(py, item?)).collect::<PyResult<Vec<_>>>()
                })
            };
            elements.objects().try_map(items).named("from Python").unbatch()
        }
        _ => {
            let inner = |object: Object| {
                with_python(|py| Ok(object.bind(py).cast::<Pipeline>()?.get().elements.objects()))
            };
            let datasets = elements.objects().try_map(inner).named("from Python");
            match arguments.extract::<(Option<(usize, usize)>, bool, Option<usize>)>()? {
                (None, ..) => datasets.flat_map(|dataset| dataset),
                (Some((cycle, block)), false, _) => datasets.interleave(cycle, block, |dataset| dataset),
                (Some((cycle, block)), true, calls) => {
                    datasets.par_interleave(cycle, block, amount(calls), |dataset| dataset)
                }
            }
        }
    })
}

fn map<T: Element>(dataset: &Dataset<T>, function: Py<PyAny>, calls: Option<Amount>) -> Dataset<Object> {
    let call = move |element: T| {
        let name = element.name().map(str::to_owned);
        let result = with_python(|py| Object::new(py, function.bind(py).call1((element.into_python(py)?,))?));
        result
            .map(|object| object.named(name.clone()))
            .map_err(|error| name.into_iter().fold(error, Error::with_record))
    };
    match calls {
        Some(calls) => dataset.try_par_map(calls, call),
        None => dataset.try_map(call),
    }
}
