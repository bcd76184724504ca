//! A CSV file that lists the images of a folder, and their labels.

mod ids;
mod images;
mod labels;
mod table;

use std::collections::BTreeSet;
use std::fmt;
use std::path::Path;
use std::sync::Arc;

use self::ids::Finder;
use self::images::{Contents, Images, Label, Listed, list};
use self::labels::Classes;
use self::table::{Table, TableRow};
use super::files::{self, ByteLimit};
use crate::dataset::{Dataset, InTags};
use crate::error::{Error, Result};
use crate::sample::Sample;

/// A CSV file with a header and a row for each image, beside a folder of the images.
///
/// It may be as a spreadsheet saves it: with commas, semicolons or tabs, a title above the header,
/// empty rows, and spaces or other letter case in the columns' names. Rows that name one image
/// are one sample. A row whose file is missing is a bad sample.
///
/// ```
/// # let folder = tempfile::tempdir()?;
/// # let csv = folder.path().join("labels.csv");
/// std::fs::write(&csv, "id;Animal\ntongue;dog\nCat/tabby.jpg;cat\n")?;
/// let manifest = feedline::Manifest::open(&csv, "assets/pets", "id")?;
/// assert_eq!(manifest.classes("animal")?, ["cat", "dog"]);
/// let first = manifest.labelled("animal")?.decode().epoch(0).next().unwrap()?;
/// assert_eq!((first.name(), *first.label()), ("Dog/tongue.jpg", 1));
/// # Ok::<(), feedline::Error>(())
/// ```
#[derive(Clone)]
#[must_use]
pub struct Manifest {
    contents: Arc<Contents>,
    classes: Option<Vec<String>>,
    separator: Option<char>,
    limit: ByteLimit,
}

impl Manifest {
    /// Reads `csv`, whose `id_column` gives each image's path under `folder` or its file's name,
    /// with or without the extension.
    pub fn open(csv: impl AsRef<Path>, folder: impl AsRef<Path>, id_column: &str) -> Result<Self> {
        let (csv, folder) = (csv.as_ref(), folder.as_ref());
        let (bytes, finder) = (files::read(csv, ByteLimit::default())?, Finder::of(folder)?);
        let read = || {
            let table = Table::parse(&bytes, id_column)?;
            let images = list(&table, table.column(id_column)?, &finder)?;
            Ok(Contents { csv: csv.to_owned(), folder: std::path::absolute(folder)?, table, images })
        };
        let contents = read().map_err(|error: Error| error.with_file(csv))?;
        Ok(Self { contents: Arc::new(contents), classes: None, separator: None, limit: ByteLimit::default() })
    }

    /// Numbers the labels by this list. Without one, whole numbers are their own class indices,
    /// and names are numbered in their order.
    pub fn with_classes(self, classes: &[impl AsRef<str>]) -> Self {
        Self { classes: Some(classes.iter().map(|class| class.as_ref().to_owned()).collect()), ..self }
    }

    /// Splits a cell into several labels at this character, such as `' '` or `'|'`.
    pub fn label_separator(self, separator: char) -> Self {
        Self { separator: Some(separator), ..self }
    }

    /// Makes an image file of more than `bytes` a bad sample that is not read. The default is 1 GiB.
    pub fn byte_limit(self, bytes: u64) -> Self {
        Self { limit: ByteLimit(bytes), ..self }
    }

    /// Each image's path relative to the folder, in the datasets' order.
    pub fn names(&self) -> impl ExactSizeIterator<Item = &str> {
        self.contents.images.iter().map(|image| image.name.as_str())
    }

    /// The columns' names, as the header spells them.
    pub fn columns(&self) -> impl Iterator<Item = &str> {
        self.contents.table.columns()
    }

    /// The names of a column's classes. A label is an index into these.
    pub fn classes(&self, column: &str) -> Result<Vec<String>> {
        self.blamed(|| Ok(self.classes_in(self.contents.table.column(column)?)?.names))
    }

    /// Each image's class indices in a column, rising, in the datasets' order.
    pub fn labels(&self, column: &str) -> Result<Vec<Vec<usize>>> {
        self.blamed(|| {
            let column = self.contents.table.column(column)?;
            let classes = self.classes_in(column)?;
            let of_image = |image: &Listed| {
                let labels = self
                    .rows_of(image)
                    .flat_map(|row| self.labels_in(row, column).map(|label| classes.index_of(label, row)));
                labels.collect::<Result<BTreeSet<_>>>().map(Vec::from_iter)
            };
            self.contents.images.iter().map(of_image).collect()
        })
    }

    /// The images as encoded samples, each with its one class in `column`.
    pub fn labelled(&self, column: &str) -> Result<Dataset<Sample>> {
        let only = |(labels, image): (Vec<usize>, &Listed)| match labels[..] {
            [label] => Ok(label),
            [] => Err(self.blame(image, format!("{} has no label in \"{column}\"", image.name))),
            _ => Err(self.blame(
                image,
                format!("{} has several labels in \"{column}\": use multi_labelled", image.name),
            )),
        };
        let labels: Result<_> =
            self.labels(column)?.into_iter().zip(&self.contents.images).map(only).collect();
        Ok(self.dataset(labels?, |&label| Some(label)))
    }

    /// The images, each with any number of classes: from its cell's
    /// [parts](Self::label_separator), or from several rows.
    pub fn multi_labelled(&self, column: &str) -> Result<Dataset<Sample<Vec<usize>>>> {
        Ok(self.dataset(self.labels(column)?, |_| None))
    }

    /// The images, each with its numbers in these columns: scores to regress, or a 0 or 1 for each class.
    pub fn valued(&self, columns: &[impl AsRef<str>]) -> Result<Dataset<Sample<Vec<f64>>>> {
        let table = &self.contents.table;
        let values = self.blamed(|| {
            let columns: Vec<_> =
                columns.iter().map(|column| table.column(column.as_ref())).collect::<Result<_>>()?;
            let of_image = |image: &Listed| {
                let mut rows = self.rows_of(image).map(|row| {
                    columns.iter().map(|&column| labels::number(row, column)).collect::<Result<Vec<_>>>()
                });
                let first = rows.next().unwrap_or(Ok(Vec::new()))?;
                rows.try_fold(first, |first, other| {
                    if first == other? {
                        Ok(first)
                    } else {
                        Err(self.blame(image, format!("{} has other values in a later row", image.name)))
                    }
                })
            };
            self.contents.images.iter().map(of_image).collect()
        });
        Ok(self.dataset(values?, |_| None))
    }

    /// The images without labels, as in a test set.
    pub fn unlabelled(&self) -> Dataset<Sample<()>> {
        self.dataset(vec![(); self.contents.images.len()], |()| None)
    }

    fn dataset<L: Label>(&self, labels: Vec<L>, class_of: fn(&L) -> Option<usize>) -> Dataset<Sample<L>> {
        Dataset::from_source(Images { contents: self.contents.clone(), limit: self.limit, labels, class_of })
            .listed_as(InTags::ALL)
            .weighed_by(Sample::heap_bytes)
    }

    fn rows_of<'a>(&'a self, image: &'a Listed) -> impl Iterator<Item = &'a TableRow> {
        image.rows.iter().map(|&row| &self.contents.table.rows[row])
    }

    fn labels_in<'a>(&self, row: &'a TableRow, column: usize) -> impl Iterator<Item = &'a str> + use<'a> {
        let separator = self.separator;
        row.cell(column)
            .split(move |character| Some(character) == separator)
            .map(str::trim)
            .filter(|label| !label.is_empty())
    }

    fn classes_in(&self, column: usize) -> Result<Classes> {
        let labels = self
            .contents
            .table
            .rows
            .iter()
            .flat_map(|row| self.labels_in(row, column).map(move |label| (label, row)));
        self.classes.as_deref().map_or_else(|| Classes::found_in(labels), Classes::given)
    }

    fn blame(&self, image: &Listed, reason: String) -> Error {
        self.contents.table.rows[image.rows[0]].error(reason).with_file(&self.contents.csv)
    }

    fn blamed<T>(&self, work: impl FnOnce() -> Result<T>) -> Result<T> {
        work().map_err(|error| error.with_file(&self.contents.csv))
    }
}

impl fmt::Debug for Manifest {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Manifest")
            .field("csv", &self.contents.csv)
            .field("images", &self.contents.images.len())
            .finish()
    }
}
