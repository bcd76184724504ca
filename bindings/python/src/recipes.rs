use feedline::Augment;
use pyo3::prelude::*;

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
pub fn cifar_train() -> String {
    Augment::cifar_train().to_json()
}

#[pyfunction]
pub fn cifar_eval() -> String {
    Augment::cifar_eval().to_json()
}
