//! A list whose samples have further columns beside their labels.

use std::fmt;
use std::sync::Arc;

use super::labels::{FieldColumns, FieldType};
use super::source::{ListLabel, ListLabels};
use super::{Column, Manifest};
use crate::error::Result;
use crate::pipeline::dataset::Dataset;
use crate::sample::Sample;
use crate::sources::shards::Fields;

impl Manifest {
    /// Pairs each label with the image's cells in these columns, such as a weight or a patient.
    ///
    /// ```
    /// let paths = ["assets/pets/Dog/tongue.jpg", "assets/pets/Cat/tabby.jpg"];
    /// let columns = [("path", paths), ("kind", ["dog", "cat"]), ("weight", ["0.5", "2"])];
    /// let manifest = feedline::Manifest::from_columns(columns, "", "path")?;
    /// let first = manifest.with_fields(&["weight"])?.labelled("kind")?.get(0)?;
    /// let (class, fields) = first.label();
    /// assert_eq!((*class, fields.floats("weight")?[0]), (1, 0.5));
    /// # Ok::<(), feedline::Error>(())
    /// ```
    pub fn with_fields(&self, columns: &[impl Column]) -> Result<ManifestWithFields> {
        let inferred: Vec<_> = columns
            .iter()
            .map(|column| (column, FieldType::Inferred))
            .collect();
        self.with_typed_fields(&inferred)
    }

    /// As [`with_fields`](Self::with_fields), with a type for each column.
    pub fn with_typed_fields(
        &self,
        columns: &[(impl Column, FieldType)],
    ) -> Result<ManifestWithFields> {
        let wanted: Vec<_> = columns
            .iter()
            .map(|(column, field_type)| (column.choice(), *field_type))
            .collect();
        let fields = FieldColumns::read(&self.images, &wanted, &self.options);
        let fields = fields.map_err(|error| self.images.in_list(error))?;
        Ok(ManifestWithFields {
            manifest: self.clone(),
            fields: Arc::new(fields),
        })
    }
}

type SamplesWithFields<L> = Dataset<Sample<(L, Fields)>>;

/// A [`Manifest`] whose labels are pairs, of the usual label and of [`Fields`].
///
/// Stratified splits, balanced sampling and [soft targets](crate::Batch::soft_targets) go by the
/// first of the pair.
#[derive(Clone)]
#[must_use]
pub struct ManifestWithFields {
    manifest: Manifest,
    fields: Arc<FieldColumns>,
}

impl ManifestWithFields {
    /// Returns the fields' names.
    pub fn field_names(&self) -> impl Iterator<Item = &str> {
        self.fields.names()
    }

    /// As [`Manifest::labelled`].
    pub fn labelled(&self, column: impl Column) -> Result<SamplesWithFields<usize>> {
        Ok(self.dataset(self.manifest.one_class_each(column)?))
    }

    /// As [`Manifest::multi_labelled`].
    pub fn multi_labelled(&self, column: impl Column) -> Result<SamplesWithFields<Vec<usize>>> {
        Ok(self.dataset(self.manifest.several_classes_each(column)?))
    }

    /// As [`Manifest::valued`].
    pub fn valued(&self, columns: &[impl Column]) -> Result<SamplesWithFields<Vec<f64>>> {
        Ok(self.dataset(self.manifest.values_each(columns)?))
    }

    /// As [`Manifest::unlabelled`].
    pub fn unlabelled(&self) -> SamplesWithFields<()> {
        self.dataset(self.manifest.no_labels())
    }

    fn dataset<L: ListLabel>(&self, labels: ListLabels<L>) -> SamplesWithFields<L> {
        let fields = self.fields.clone();
        let Manifest { images, limit, .. } = self.manifest.clone();
        let samples = labels.into_dataset(images, limit, move |label, row| {
            (label, fields.fields_of(row))
        });
        // A listing of the classes would lack the fields.
        let samples = samples.configured(|outline| outline.facts.in_tags.labels = false);
        samples.weighed_by(|sample| sample.heap_bytes() + sample.label().1.heap_bytes())
    }
}

impl fmt::Debug for ManifestWithFields {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("ManifestWithFields")
            .field("manifest", &self.manifest)
            .field("fields", &Vec::from_iter(self.field_names()))
            .finish()
    }
}
