use feedline::Augment;
use pyo3::prelude::*;

use crate::errors::Raising;

/// Checks a recipe's JSON, and gives its text.
#[pyfunction]
pub fn describe_recipe(json: &str) -> PyResult<String> {
    Augment::from_json(json).map(|recipe| recipe.to_string()).raising()
}

/// A preset's JSON.
#[pyfunction]
pub fn preset(name: &str, size: usize) -> String {
    let recipe = match name {
        "imagenet_train" => Augment::imagenet_train(size),
        "imagenet_eval" => Augment::imagenet_eval(size),
        "cifar_train" => Augment::cifar_train(),
        _ => Augment::cifar_eval(),
    };
    recipe.to_json()
}
