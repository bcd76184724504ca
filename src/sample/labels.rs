//! Stages that change a sample's label and leave its image alone.

use std::any::Any;

use super::Sample;
use crate::error::{BoxError, Error, Result};
use crate::language::spelled;
use crate::pipeline::dataset::{Call, Dataset};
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
        self.relabelled("map_label", [], move |label| f(label).map_err(Error::other))
            .configured(|outline| outline.is_opaque = true)
    }

    /// For a function that gives each label another type and the same meaning.
    pub(crate) fn converting_labels<M: Send + 'static>(&self, convert: fn(L) -> M) -> Dataset<Sample<M>> {
        self.relabelled("map_label", [], move |label| Ok(convert(label))).configured(|outline| {
            outline.listed = self.outline.listed;
            outline.classes = self.outline.classes.clone();
        })
    }

    pub(crate) fn relabelled<M: Send + 'static>(
        &self,
        name: &'static str,
        arguments: impl IntoIterator<Item = u64>,
        f: impl Fn(L) -> Result<M> + Send + Sync + 'static,
    ) -> Dataset<Sample<M>> {
        let mut outline = self.outline.with_transform(name, Role::SerialMap, arguments);
        outline.listed.labels = false;
        outline.classes = outline.classes.relabelled();
        let stage = outline.stage();
        let relabel = move |call: Call, sample: Sample<L>| {
            let (sample, label) = sample.replace_label(());
            let label = f(label).map_err(|error| sample.blame(error))?;
            watch_class(call.run, stage, &label)?;
            Ok(sample.replace_label(label).0)
        };
        // The closure never sees the image, so it may stay lazy.
        self.defer(outline, None, |request| request, relabel).weighed_by(Sample::heap_bytes)
    }
}

/// Fails once the labels, if they are class indices, show that the pass's `shuffle_buffer` is too small.
fn watch_class(run: &Run, stage: Stage, label: &dyn Any) -> Result<()> {
    let (Some(watch), Some(&class)) = (&run.class_watch, label.downcast_ref::<usize>()) else {
        return Ok(());
    };
    if watch.note(stage, class) {
        return Ok(());
    }
    Err(Error::invalid(format!(
        "the samples are sorted by class, and the buffer leaves each batch with one or a few classes: make it \
         larger, read shards with indexed() and shuffle(), or shuffle before writing them. If it is meant, {}",
        spelled("call intended() after this stage", "pass intended=True")
    ))
    .in_stage("shuffle_buffer"))
}
