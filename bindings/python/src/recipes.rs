use feedline::Augment;
use pyo3::exceptions::PyValueError;
use pyo3::prelude::*;
use serde::de::DeserializeOwned;
use serde::de::value::{self, StrDeserializer};

use crate::errors::Raising;

/// Checks a recipe's JSON, and gives its text.
#[pyfunction]
pub fn describe_recipe(json: &str) -> PyResult<String> {
    Augment::from_json(json).map(|recipe| recipe.to_string()).raising()
}

// The presets, as JSON.

#[pyfunction]
pub fn imagenet_train(size: usize) -> String {
    Augment::imagenet_train(size).to_json()
}

#[pyfunction]
pub fn imagenet_eval(size: usize) -> String {
    Augment::imagenet_eval(size).to_json()
}

#[pyfunction]
pub fn evaluation(
    size: [usize; 2],
    crop_ratio: f64,
    mode: &str,
    filter: &str,
    mean: Vec<f32>,
    std: Vec<f32>,
) -> PyResult<String> {
    Ok(Augment::evaluation(size, crop_ratio, named(mode)?, named(filter)?, &mean, &std).to_json())
}

fn named<T: DeserializeOwned>(name: &str) -> PyResult<T> {
    T::deserialize(StrDeserializer::<value::Error>::new(name))
        .map_err(|cause| PyValueError::new_err(cause.to_string()))
}

#[pyfunction]
pub fn deit_train(size: usize) -> String {
    Augment::deit_train(size).to_json()
}

#[pyfunction]
pub fn cifar_train() -> String {
    Augment::cifar_train().to_json()
}

#[pyfunction]
pub fn cifar_eval() -> String {
    Augment::cifar_eval().to_json()
}
