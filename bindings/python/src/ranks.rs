//! This process's rank, as a launcher or a framework tells it.

use pyo3::prelude::*;

use crate::interpreter::errors::Raising;

/// What the launchers' variables say at the moment that this is made.
#[pyclass(frozen, module = "feedline._native")]
pub struct Launch(feedline::__python::Launch);

#[pymethods]
impl Launch {
    #[new]
    fn new() -> PyResult<Self> {
        feedline::__python::Launch::read().map(Self).raising()
    }

    /// `WORLD_SIZE`, which may be known when the rank is not.
    #[getter]
    fn world(&self) -> Option<usize> {
        self.0.world
    }

    /// The rank and the world that torchrun, accelerate or Lightning has given.
    #[getter]
    fn rank(&self) -> Option<(usize, usize)> {
        self.0.rank.map(|rank| (rank.index, rank.world))
    }

    /// For one of several tasks of a scheduler: its name, this task, and their number.
    #[getter]
    fn task(&self) -> Option<(&'static str, usize, usize)> {
        self.0
            .task
            .map(|task| (task.scheduler, task.rank.index, task.rank.world))
    }
}

/// Tells the division of cores and cards of a rank that no variable shows.
#[pyfunction]
pub fn set_world(rank: usize, size: usize) {
    feedline::__python::set_world(rank, size);
}
