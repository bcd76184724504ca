//! The presets for several views. Recipes come and go as JSON.

use feedline::Augment;
use pyo3::prelude::*;

use crate::errors::Raising;

fn as_json(views: Vec<Augment>) -> Vec<String> {
    views.iter().map(Augment::to_json).collect()
}

#[pyfunction]
pub fn simclr_views(size: usize) -> Vec<String> {
    as_json(Augment::simclr_views(size))
}

#[pyfunction]
pub fn dino_views(global_size: usize, local_size: usize, local_views: u16) -> Vec<String> {
    as_json(Augment::dino_views(global_size, local_size, local_views.into()))
}

#[pyfunction]
pub fn flip_views(json: &str) -> PyResult<Vec<String>> {
    Augment::from_json(json).map(|recipe| as_json(recipe.flip_views())).raising()
}

#[pyfunction]
pub fn five_crop_views(json: &str) -> PyResult<Vec<String>> {
    Augment::from_json(json).and_then(|recipe| recipe.five_crop_views()).map(as_json).raising()
}

#[pyfunction]
pub fn ten_crop_views(json: &str) -> PyResult<Vec<String>> {
    Augment::from_json(json).and_then(|recipe| recipe.ten_crop_views()).map(as_json).raising()
}
