//! Makes a batch of samples into a tensor for each recipe. One recipe is a list of one *view*.
//!
//! [`BatchAssembly`] draws each row's plans, and hands them to a [`Backend`] for each view, which
//! runs them on its device. It needs only a run, and the samples with their keys, so anything that
//! has those can drive it.

mod augmenter;
mod backend;
mod cpu;
mod crop;
mod gpu;
mod rows;

use std::sync::atomic::{AtomicBool, Ordering::Relaxed};
use std::sync::{Arc, OnceLock};
use std::time::Duration;

pub(super) use self::augmenter::Augmenter;
use self::backend::Backend;
pub(super) use self::backend::BatchSetup;
pub(super) use self::cpu::CpuBackend;
use self::crop::CropReader;
pub(super) use self::gpu::{GpuBackend, GpuView, MakeExecutor};
use self::rows::RowRange;
use super::batch::captions::classes_in_usual_label;
use super::{Batch, Mix, Tensor};
use crate::error::Result;
use crate::pipeline::dataset::{Assembly, Tag};
use crate::pipeline::random::Key;
use crate::sample::Sample;

/// The work on one batch.
pub(super) struct BatchAssembly<L, B, O> {
    setup: Arc<BatchSetup>,
    views: Vec<AssembledView<B>>,
    output: fn(Views<L>) -> O,
}

struct AssembledView<B> {
    backend: B,
    /// Recipes mix different numbers of times, so some views need more revisions than others.
    is_finished: AtomicBool,
}

/// Consecutive samples of a batch, and what each view has made of them so far.
pub(super) struct SampleRange<L, P> {
    labels: Vec<L>,
    views: Vec<RowRange<P>>,
}

impl<L, B: Backend, O> BatchAssembly<L, B, O> {
    /// Begins a batch, with the back end that `begin` makes for each of the `views`.
    pub fn new<V>(
        setup: BatchSetup,
        views: &[Arc<V>],
        begin: fn(Arc<V>, Arc<BatchSetup>) -> B,
        output: fn(Views<L>) -> O,
    ) -> Self {
        let setup = Arc::new(setup);
        let begin_view = |view: &Arc<V>| AssembledView {
            backend: begin(view.clone(), setup.clone()),
            is_finished: false.into(),
        };
        Self {
            views: views.iter().map(begin_view).collect(),
            setup,
            output,
        }
    }

    fn unfinished_views(&self) -> impl Iterator<Item = (usize, &AssembledView<B>)> {
        self.views
            .iter()
            .enumerate()
            .filter(|(_, view)| !view.is_finished.load(Relaxed))
    }
}

impl<L: Send + 'static, B: Backend, O: Send + 'static> Assembly for BatchAssembly<L, B, O> {
    type Member = Sample<L>;
    type Range = SampleRange<L, B::RangePixels>;
    type Output = O;

    fn make(&self, first: usize, keys: &[Key], samples: Vec<Sample<L>>) -> Result<Self::Range> {
        let BatchSetup { run, request, .. } = &*self.setup;
        let len = samples.len();
        let mut labels = Vec::with_capacity(len);
        let begin = |view: &AssembledView<B>| RowRange::new(first, len, view.backend.begin(len));
        let mut ranges: Vec<_> = self.views.iter().map(begin).collect();
        // One sample's plans. They are all drawn first, so that one crop can be decoded for them
        // all.
        let mut plans = Vec::with_capacity(self.views.len());
        for (
            &key,
            Sample {
                image,
                origin,
                label,
            },
        ) in keys.iter().zip(samples)
        {
            let format = image.format().map_err(|error| origin.blame(error))?;
            for (view, range) in self.views.iter().zip(&mut ranges) {
                let (row, plan) = view
                    .backend
                    .augmenter()
                    .draw_row(*request, key, format, &origin)?;
                range.rows.push(row);
                plans.push(plan);
            }
            let mut reader = CropReader::new(run, &image, &plans);
            for ((view, range), plan) in self.views.iter().zip(&mut ranges).zip(plans.drain(..)) {
                view.backend.add(range, plan, &mut reader)?;
            }
            labels.push(label);
        }
        for (view, range) in self.views.iter().zip(&mut ranges) {
            view.backend.end(range)?;
        }
        Ok(SampleRange {
            labels,
            views: ranges,
        })
    }

    fn weigh(range: &Self::Range) -> usize {
        range.views.iter().map(|view| B::weigh(&view.pixels)).sum()
    }

    fn review(&self, ranges: &mut [Self::Range]) -> Result<bool> {
        for (nth, view) in self.unfinished_views() {
            let needs_revision = view.backend.review(&mut ranges_of_view(ranges, nth))?;
            view.is_finished.store(!needs_revision, Relaxed);
        }
        Ok(self.unfinished_views().next().is_some())
    }

    fn revise(&self, range: &mut Self::Range) -> Result<()> {
        for (nth, view) in self.unfinished_views() {
            view.backend.revise(&mut range.views[nth])?;
        }
        Ok(())
    }

    fn deliver(&self, tag: &Tag, mut ranges: Vec<Self::Range>, waited: Duration) -> Result<O> {
        let mut batches = Vec::with_capacity(self.views.len());
        for (nth, view) in self.views.iter().enumerate() {
            let mut own = ranges_of_view(&mut ranges, nth);
            let images = view.backend.finish(&mut own, waited)?;
            batches.push(unlabelled_batch(
                &self.setup,
                view.backend.augmenter(),
                images,
                tag,
                own,
            ));
        }
        let mut labels = Vec::with_capacity(batches[0].images.len);
        for range in &mut ranges {
            labels.append(&mut range.labels);
        }
        Ok((self.output)(Views { batches, labels }))
    }
}

fn ranges_of_view<L, P>(ranges: &mut [SampleRange<L, P>], view: usize) -> Vec<&mut RowRange<P>> {
    ranges
        .iter_mut()
        .map(|range| &mut range.views[view])
        .collect()
}

/// Moves all that belongs to one view's rows into a batch, except their labels.
fn unlabelled_batch<L: 'static, P>(
    setup: &BatchSetup,
    augmenter: &Augmenter,
    images: Tensor,
    tag: &Tag,
    ranges: Vec<&mut RowRange<P>>,
) -> Batch<L> {
    let len = images.len;
    let mut batch = Batch {
        images,
        labels: Vec::new(),
        origins: Vec::with_capacity(len),
        names: OnceLock::new(),
        marks: tag.marks_of_members(len),
        parameters: Vec::with_capacity(len),
        mixes: vec![Vec::new(); ranges[0].rows[0].mixings.len()],
        members: tag.members.clone(),
        class_names: setup.class_names.clone(),
        classes_of: classes_in_usual_label,
    };
    for range in ranges {
        for (index, row) in (range.first..).zip(range.rows.drain(..)) {
            for (mixes, mixing) in batch.mixes.iter_mut().zip(&row.mixings) {
                mixes.push(Mix {
                    partner: augmenter.partner_of(index, len),
                    weight: mixing.weight,
                });
            }
            batch.origins.push(row.origin);
            batch.parameters.push(row.parameters);
        }
    }
    batch
}

/// A finished batch. Its labels are kept apart, since only several views need copies of them.
pub(super) struct Views<L> {
    /// One for each view, without labels.
    batches: Vec<Batch<L>>,
    labels: Vec<L>,
}

impl<L> Views<L> {
    pub fn into_only_batch(mut self) -> Batch<L> {
        Batch {
            labels: self.labels,
            ..self.batches.swap_remove(0)
        }
    }

    pub fn into_batches(mut self) -> Vec<Batch<L>>
    where
        L: Clone,
    {
        for batch in &mut self.batches {
            batch.labels = self.labels.clone();
        }
        self.batches
    }
}
