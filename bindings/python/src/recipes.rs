//! The ready-made recipes. Recipes go to Python and come back as JSON.

use feedline::Augment;
use pyo3::exceptions::PyValueError;
use pyo3::prelude::*;
use serde::de::DeserializeOwned;
use serde::de::value::{self, StrDeserializer};

use crate::interpreter::errors::Raising;

pub fn recipe_of(json: &str) -> PyResult<Augment> {
    Augment::from_json(json).raising()
}

/// Checks a recipe's JSON, and returns the recipe as text.
#[pyfunction]
pub fn describe_recipe(json: &str) -> PyResult<String> {
    Ok(recipe_of(json)?.to_string())
}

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
    let mode = variant_named(mode)?;
    let filter = variant_named(filter)?;
    Ok(Augment::evaluation(size, crop_ratio, mode, filter, &mean, &std).to_json())
}

/// Python spells an enum's variants as stored recipes do.
fn variant_named<T: DeserializeOwned>(name: &str) -> PyResult<T> {
    let variant = T::deserialize(StrDeserializer::<value::Error>::new(name));
    variant.map_err(|cause| PyValueError::new_err(cause.to_string()))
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

// Several views

#[pyfunction]
pub fn simclr_views(size: usize) -> Vec<String> {
    as_json(&Augment::simclr_views(size))
}

/// `local_views` is a small type, so that a huge number is refused before any is made.
#[pyfunction]
pub fn dino_views(global_size: usize, local_size: usize, local_views: u16) -> Vec<String> {
    as_json(&Augment::dino_views(
        global_size,
        local_size,
        local_views.into(),
    ))
}

#[pyfunction]
pub fn flip_views(json: &str) -> PyResult<Vec<String>> {
    Ok(as_json(&recipe_of(json)?.flip_views()))
}

#[pyfunction]
pub fn five_crop_views(json: &str) -> PyResult<Vec<String>> {
    Ok(as_json(&recipe_of(json)?.five_crop_views().raising()?))
}

#[pyfunction]
pub fn ten_crop_views(json: &str) -> PyResult<Vec<String>> {
    Ok(as_json(&recipe_of(json)?.ten_crop_views().raising()?))
}

fn as_json(views: &[Augment]) -> Vec<String> {
    views.iter().map(Augment::to_json).collect()
}
