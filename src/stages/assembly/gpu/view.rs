//! What one view keeps on a GPU from batch to batch.

use std::sync::{Arc, Mutex, Weak};

use super::placer::Placer;
use crate::augment::Program;
use crate::gpu::{Executor, Gpu};
use crate::pipeline::runtime::{Run, lock};
use crate::stages::assembly::augmenter::Augmenter;

/// Chooses between shaders of a recipe's own and those that all recipes share.
pub(crate) type MakeExecutor = fn(Arc<Gpu>, &Program) -> Executor;

pub(crate) struct GpuView {
    pub(super) augmenter: Arc<Augmenter>,
    pub(super) executor: Arc<Executor>,
    pub(super) placer: Arc<Placer>,
    /// Whether it is the view that tells the placer of each batch.
    pub(super) is_first: bool,
    /// How many views share the memory budget.
    pub(super) views: usize,
    /// The last pass in which the GPU had no room for one of its batches.
    out_of_memory_in: Mutex<Weak<Run>>,
}

impl GpuView {
    /// Makes a view for each augmenter.
    ///
    /// Equal recipes share their shaders. All share a placer, so that one side decodes all of a
    /// sample's views.
    pub fn for_each(
        gpu: &Arc<Gpu>,
        augmenters: &[Arc<Augmenter>],
        make_executor: MakeExecutor,
    ) -> Vec<Arc<Self>> {
        let placer = Arc::<Placer>::default();
        let mut views = Vec::<Arc<Self>>::new();
        for augmenter in augmenters {
            let executor = match views
                .iter()
                .find(|earlier| earlier.augmenter.recipe == augmenter.recipe)
            {
                Some(earlier) => earlier.executor.clone(),
                None => Arc::new(make_executor(gpu.clone(), &augmenter.program)),
            };
            views.push(Arc::new(Self {
                augmenter: augmenter.clone(),
                executor,
                placer: placer.clone(),
                is_first: views.is_empty(),
                views: augmenters.len(),
                out_of_memory_in: Mutex::default(),
            }));
        }
        views
    }

    pub(super) fn ran_out_of_memory_in(&self, run: &Arc<Run>) -> bool {
        lock(&self.out_of_memory_in).as_ptr() == Arc::as_ptr(run)
    }

    pub(super) fn note_out_of_memory(&self, run: &Arc<Run>) {
        *lock(&self.out_of_memory_in) = Arc::downgrade(run);
    }
}
