//! The stages that copy batches from a GPU to the host.

use super::Batch;
use crate::error::Result;
use crate::pipeline::dataset::Dataset;
use crate::pipeline::profile::Role;

const READ_BACK: Role = Role::Transfer {
    remedy: "train on the GPU that augments, ask for u8 or f16 batches, or augment on the CPU",
};

impl<L: Send + 'static> Dataset<Batch<L>> {
    /// Copies each batch from the GPU to the host, one batch ahead of the consumer, on a thread of
    /// its own. Batches that are on the host already pass through.
    pub fn read_back(&self) -> Self {
        reading_back(self, on_host)
    }
}

impl<L: Send + 'static> Dataset<Vec<Batch<L>>> {
    /// As [`read_back`](Self::read_back), for every view.
    pub fn read_back_views(&self) -> Self {
        reading_back(self, |views| views.into_iter().map(on_host).collect())
    }
}

fn reading_back<B: Send + 'static>(batches: &Dataset<B>, copy: fn(B) -> Result<B>) -> Dataset<B> {
    let outline = batches.outline.with_neutral_stage("read_back", READ_BACK);
    let copied = batches.defer(outline, None, move |_, batch| copy(batch));
    // A hand-off to another API takes the offer, and so gets the batches where they are.
    let input = batches.clone();
    copied.offering(move || input.unfinished()).prefetch(1)
}

fn on_host<L>(mut batch: Batch<L>) -> Result<Batch<L>> {
    batch.images = batch.images.to_host()?;
    Ok(batch)
}
