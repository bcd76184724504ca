use std::num::NonZeroUsize;

use crate::pipeline::random::{Key, Rng, mix};

/// Keeps the draws for values and for orders apart.
const VALUE_DRAWS: u64 = 1;
const ORDER_DRAWS: u64 = 2;

/// What the stages after one ask of its elements. It is plain numbers, so that passing it on for
/// each element costs nothing.
#[derive(Clone, Copy, Debug, Default)]
pub(crate) struct Request {
    pub(super) seed: u64,
    pub(super) epoch: u64,
    /// The occurrence that sources give their elements.
    pub(super) occurrence: u64,
    /// The part of `occurrence` that changes no order.
    pub(super) copies: u64,
    /// Sets apart the repeats inside each `flat_map` or interleave, whose places all count from zero.
    pub(super) scope: u64,
    pub(super) wants_stamps: bool,
    pub(super) wants_names: bool,
    pub(super) wants_origins: bool,
    /// Whether ids leave out the folders that all of a source's names begin with, as a split needs.
    pub omits_common_folder: bool,
    /// Whether the values' consumer runs on the workers and pulls just the part of each that it
    /// needs. If not, a stage finishes its values, so that the work is not left to one thread.
    pub accepts_lazy: bool,
    /// Whether `reduced_scale` applies. Which stages end that is part of released programs' pixels.
    pub may_reduce: bool,
    /// The GPU whose shaders will decode the values, if nothing on the way looks at them.
    pub(super) gpu: Option<NonZeroUsize>,
    /// Whether batches go on to another API, and so stay on their GPU, in memory that it can import.
    pub exports: bool,
}

impl Request {
    /// The draws of one sample at the pipeline's `place`th random operation.
    pub fn draws(self, key: Key) -> impl Fn(u64) -> Rng + Send + Sync {
        let sample = mix([VALUE_DRAWS, self.seed, self.epoch, key.id, key.occurrence]);
        move |place| Rng::new(mix([sample, place]))
    }

    /// The key of the pipeline's `place`th random order.
    pub(super) fn order_key(self, place: u64) -> u64 {
        mix([ORDER_DRAWS, self.seed, self.epoch, self.occurrence.wrapping_sub(self.copies), place])
    }

    /// For the `nth` copy that the pipeline's `place`th repeating stage makes.
    pub(super) fn repetition(self, place: u64, nth: u64) -> Self {
        // A sum, so that a cache can take the occurrence off a key and put another on.
        let step = if nth == 0 { 0 } else { mix([place ^ self.scope, nth]) };
        Self { occurrence: self.occurrence.wrapping_add(step), ..self }
    }

    /// As [`repetition`](Self::repetition), for a copy that must find the same element at the same index.
    pub(super) fn copy(self, place: u64, nth: u64) -> Self {
        let copy = self.repetition(place, nth);
        Self { copies: self.copies.wrapping_add(copy.occurrence.wrapping_sub(self.occurrence)), ..copy }
    }

    /// For an input whose draws must differ from its sibling's.
    pub(super) fn branch(self, salt: u64) -> Self {
        Self { seed: mix([self.seed, salt]), ..self.at_full_scale() }
    }

    /// For the dataset that the pipeline's `place`th nesting stage makes of `origin`.
    pub(super) fn nested(self, place: u64, origin: Key) -> Self {
        Self { occurrence: origin.occurrence, scope: mix([self.scope, place]), ..self.branch(origin.id) }
    }

    /// For the input of a stage that keeps values, or shows them to the user.
    pub fn eager(self) -> Self {
        Self { accepts_lazy: false, gpu: None, exports: false, ..self }
    }

    /// For the input of an augmenter, on the CPU or on a GPU.
    pub fn lazy(self, gpu: Option<NonZeroUsize>) -> Self {
        Self { accepts_lazy: true, may_reduce: true, gpu, ..self }
    }

    pub fn exporting(self) -> Self {
        Self { exports: true, ..self }
    }

    pub(super) fn at_full_scale(self) -> Self {
        Self { may_reduce: false, ..self }
    }

    pub(super) fn on_host(self) -> Self {
        Self { gpu: None, ..self }
    }

    /// For the input of a `decode` that may leave its files to shaders.
    pub fn for_files(self) -> Self {
        Self { accepts_lazy: false, gpu: self.gpu.filter(|_| self.accepts_lazy), ..self }
    }

    pub fn takes_files_on(self, gpu: NonZeroUsize) -> bool {
        self.gpu == Some(gpu) && !self.accepts_lazy
    }
}
