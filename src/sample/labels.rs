//! Stages that change a sample's label and leave its image alone.

use std::any::Any;
use std::sync::Arc;

use super::Sample;
use crate::error::{BoxError, Error, Result};
use crate::pipeline::dataset::{Call, Dataset, Outline};
use crate::pipeline::profile::Role;
use crate::pipeline::runtime::{Run, Stage};

impl<L: Send + 'static> Dataset<Sample<L>> {
    /// Replaces each label by what `f` makes of it.
    ///
    /// The source's classes are dropped: `stratified_split` and `sample_balanced` then need
    /// [`assign_classes`](Dataset::assign_classes), and `concat` does not compare their names.
    pub fn map_label<M: Send + 'static>(
        &self,
        f: impl Fn(L) -> M + Send + Sync + 'static,
    ) -> Dataset<Sample<M>> {
        self.try_map_label(move |label| Ok::<_, Error>(f(label)))
    }

    /// As [`map_label`](Self::map_label); an `Err` makes a bad sample.
    pub fn try_map_label<M: Send + 'static, E: Into<BoxError>>(
        &self,
        f: impl Fn(L) -> Result<M, E> + Send + Sync + 'static,
    ) -> Dataset<Sample<M>> {
        let relabelled =
            self.relabelled("map_label", [], move |label| f(label).map_err(Error::other));
        relabelled.configured(|outline| outline.last.is_opaque = true)
    }

    /// As `map_label`, for a function that gives each label another type and the same meaning.
    pub(crate) fn converting_labels<M: Send + 'static>(
        &self,
        convert: fn(L) -> M,
    ) -> Dataset<Sample<M>> {
        let outline = self
            .outline
            .with_transform("map_label", Role::SerialMap, []);
        self.with_labels(outline, move |label| Ok(convert(label)))
    }

    /// Adds a stage of feedline's own that changes what the labels mean.
    pub(crate) fn relabelled<M: Send + 'static>(
        &self,
        name: &'static str,
        arguments: impl IntoIterator<Item = u64>,
        f: impl Fn(L) -> Result<M> + Send + Sync + 'static,
    ) -> Dataset<Sample<M>> {
        let mut outline = self
            .outline
            .with_transform(name, Role::SerialMap, arguments);
        outline.facts.in_tags.labels = false;
        outline.facts.classes.note_relabelling();
        self.with_labels(outline, f)
    }

    fn with_labels<M: Send + 'static>(
        &self,
        outline: Outline,
        f: impl Fn(L) -> Result<M> + Send + Sync + 'static,
    ) -> Dataset<Sample<M>> {
        let stage = outline.stage();
        let f = Arc::new(f);
        // The function never sees the image, so that may stay unfinished.
        let relabelled = self.moving_as(move |input| {
            let f = f.clone();
            input.defer(
                outline.clone(),
                None,
                move |call: Call, sample: Sample<L>| {
                    let Sample {
                        image,
                        origin,
                        label,
                    } = sample;
                    let label = f(label).map_err(|error| origin.blame(error))?;
                    watch_class(call.run, stage, &label)?;
                    Ok(Sample {
                        image,
                        origin,
                        label,
                    })
                },
            )
        });
        relabelled.weighed_by(Sample::heap_bytes)
    }
}

/// Fails once the labels, if they are class indices, show that the pass's `shuffle_buffer` is too
/// small.
fn watch_class(run: &Run, stage: Stage, label: &dyn Any) -> Result<()> {
    let Some(watch) = &run.class_watch else {
        return Ok(());
    };
    let Some(&class) = label.downcast_ref::<usize>() else {
        return Ok(());
    };
    let looks_mixed = watch.note(stage, class);
    if looks_mixed {
        return Ok(());
    }
    let reason = "the samples are sorted by class, and the buffer leaves each batch with one or a \
        few classes: make it larger, read shards with indexed() and shuffle(), or shuffle before \
        writing them. If it is meant, mark this stage as intended";
    Err(Error::invalid(reason).in_stage("shuffle_buffer"))
}
