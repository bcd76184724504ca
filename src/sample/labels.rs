//! Stages that change a sample's label and leave its image alone.

use super::Sample;
use crate::dataset::{Call, Dataset};
use crate::error::{BoxError, Error, Result};
use crate::profile::Role;

impl<L: Send + 'static> Dataset<Sample<L>> {
    /// Replaces each label by what `f` makes of it.
    pub fn map_label<M: Send + 'static>(
        &self,
        f: impl Fn(L) -> M + Send + Sync + 'static,
    ) -> Dataset<Sample<M>> {
        self.relabelled("map_label", [], move |label| Ok(f(label)))
    }

    /// As [`map_label`](Self::map_label); an `Err` makes a bad sample.
    pub fn try_map_label<M: Send + 'static, E: Into<BoxError>>(
        &self,
        f: impl Fn(L) -> Result<M, E> + Send + Sync + 'static,
    ) -> Dataset<Sample<M>> {
        self.relabelled("map_label", [], move |label| f(label).map_err(Error::other))
    }

    pub(crate) fn relabelled<M: Send + 'static>(
        &self,
        name: &'static str,
        arguments: impl IntoIterator<Item = u64>,
        f: impl Fn(L) -> Result<M> + Send + Sync + 'static,
    ) -> Dataset<Sample<M>> {
        let relabel = move |_: Call, sample: Sample<L>| {
            let (sample, label) = sample.replace_label(());
            f(label).map_err(|error| sample.blame(error)).map(|label| sample.replace_label(label).0)
        };
        let mut outline = self.outline.with_transform(name, Role::SerialMap, arguments);
        outline.listed.labels = false;
        // The closure never sees the image, so it may stay lazy.
        self.defer(outline, None, |request| request, relabel).weighed_by(Sample::heap_bytes)
    }
}
