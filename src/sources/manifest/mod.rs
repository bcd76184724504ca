//! A list of the images of a folder, and their labels.

mod delimited;
mod ids;
mod images;
mod json_lines;
mod labels;
mod layout;
mod lines;
mod spellings;
mod table;
mod values;

use std::fmt;
use std::path::Path;
use std::sync::Arc;

use self::ids::Finder;
use self::images::{Contents, Images, Label};
use self::labels::LabelColumn;
use self::table::{Origin, Table};
use super::classes::warning_of;
use super::files::ByteLimit;
use super::tree;
use crate::dataset::{Dataset, InTags};
use crate::error::{Error, Result};
use crate::language::spelled;
use crate::sample::Sample;

/// A list with a row for each image, beside a folder or an archive of the images.
///
/// It may be a CSV file as a spreadsheet saves it, text with spaces between the cells, or JSON
/// Lines. Titles, empty rows and comments are passed over. Rows that name one image are one
/// sample. A row whose file is missing is a bad sample.
///
/// A column is given by its name, in any letter case, or by its position, such as `"1"`.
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
    pattern: Option<String>,
    missing: Option<f64>,
    limit: ByteLimit,
}

#[derive(Clone, Copy)]
enum IdColumn<'a> {
    Named(&'a str),
    At(usize),
}

struct Parsed {
    table: Table,
    id_column: usize,
    doubt: Option<String>,
}

impl Parsed {
    fn of(table: Table, id_column: &str) -> Result<Self> {
        Ok(Self { id_column: table.column(id_column)?, table, doubt: None })
    }
}

impl Manifest {
    /// Reads `csv`, whose `id_column` gives each image's path under `folder` or its file's name,
    /// with or without the extension. Either may be in a zip or a tar, as `data.zip/train` is.
    pub fn open(csv: impl AsRef<Path>, folder: impl AsRef<Path>, id_column: &str) -> Result<Self> {
        Self::read(csv.as_ref(), folder.as_ref(), IdColumn::Named(id_column))
    }

    /// As [`open`](Self::open), for a list that may have no header. The first column is 0.
    ///
    /// ```
    /// # let folder = tempfile::tempdir()?;
    /// # let list = folder.path().join("val.txt");
    /// std::fs::write(&list, "tongue.jpg 1\ntabby.jpg 0\n")?;
    /// let manifest = feedline::Manifest::open_by_position(&list, "assets/pets", 0)?;
    /// assert_eq!(manifest.labels("1")?, [[1], [0]]);
    /// # Ok::<(), feedline::Error>(())
    /// ```
    pub fn open_by_position(
        list: impl AsRef<Path>,
        folder: impl AsRef<Path>,
        id_column: usize,
    ) -> Result<Self> {
        Self::read(list.as_ref(), folder.as_ref(), IdColumn::At(id_column))
    }

    /// Takes named columns from memory. Each row is a sample, in order, even if an earlier row has
    /// the same image. With an empty `folder`, the ids are paths as they are, and nothing is listed.
    ///
    /// ```
    /// let paths = ["assets/pets/Dog/tongue.jpg", "assets/pets/Cat/tabby.jpg"];
    /// let manifest = feedline::Manifest::from_columns([("path", paths), ("kind", ["dog", "cat"])], "", "path")?;
    /// assert_eq!(manifest.labels("kind")?, [[1], [0]]);
    /// # Ok::<(), feedline::Error>(())
    /// ```
    pub fn from_columns(
        columns: impl IntoIterator<Item = (impl AsRef<str>, impl IntoIterator<Item = impl AsRef<str>>)>,
        folder: impl AsRef<Path>,
        id_column: &str,
    ) -> Result<Self> {
        let (names, columns): (Vec<_>, Vec<_>) = columns
            .into_iter()
            .map(|(name, cells)| (name.as_ref().to_owned(), Vec::from_iter(cells)))
            .unzip();
        let rows = columns.first().map_or(0, Vec::len);
        if let Some(odd) = columns.iter().position(|cells| cells.len() != rows) {
            let (first, name, len) = (&names[0], &names[odd], columns[odd].len());
            return Err(Error::invalid(format!(
                "the column \"{first}\" has {rows} rows, and \"{name}\" {len}"
            )));
        }
        let mut table = Table::new(Origin::Memory, names, 0);
        for row in 0..rows {
            table.push(row as u64, columns.iter().map(|cells| &cells[row]))?;
        }
        drop(columns);
        Contents::of(
            None,
            Parsed::of(table, id_column)?,
            Finder::of(&crate::disk::expand_home(folder.as_ref()))?,
        )
        .map(Self::of)
    }

    fn read(list: &Path, folder: &Path, id: IdColumn) -> Result<Self> {
        let list = &crate::disk::expand_home(list);
        let folder = &crate::disk::expand_home(folder);
        let blame = |error: Error| error.with_file(list);
        let text = lines::text_of(&tree::read_file(list)?).map_err(blame)?;
        let finder = Finder::of(folder)?;
        let parsed = match (json_lines::is_json(&text), id) {
            (false, _) => delimited::parse(&text, id, &finder),
            (true, IdColumn::Named(name)) => {
                json_lines::parse(&text).and_then(|table| Parsed::of(table, name))
            }
            (true, IdColumn::At(_)) => {
                Err(Error::invalid("the keys of JSON Lines have no order: give the column's name"))
            }
        };
        drop(text);
        Contents::of(Some(list.to_owned()), parsed.map_err(blame)?, finder).map(Self::of).map_err(blame)
    }

    fn of(contents: Contents) -> Self {
        let contents = Arc::new(contents);
        Self {
            contents,
            classes: None,
            separator: None,
            pattern: None,
            missing: None,
            limit: ByteLimit::default(),
        }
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

    /// Finds the class in a cell with a regular expression: it is the first group, or else the
    /// whole match. On the column of ids, `(.*)/` makes each image's folder its class.
    pub fn label_pattern(self, pattern: &str) -> Self {
        Self { pattern: Some(pattern.to_owned()), ..self }
    }

    /// What [`valued`](Self::valued) gives for a blank cell, or one such as `N/A`. Without this it
    /// gives NaN, and a warning.
    pub fn missing_value(self, value: f64) -> Self {
        Self { missing: Some(value), ..self }
    }

    /// Makes an image file of more than `bytes` a bad sample that is not read. The default is 1 GiB.
    pub fn byte_limit(self, bytes: u64) -> Self {
        Self { limit: ByteLimit(bytes), ..self }
    }

    /// Each image's path relative to the folder, in the datasets' order.
    pub fn names(&self) -> impl ExactSizeIterator<Item = &str> {
        (0..self.contents.len()).map(|image| self.contents.name(image))
    }

    /// The columns' names, as the header spells them.
    pub fn columns(&self) -> impl Iterator<Item = &str> {
        self.contents.table.columns()
    }

    /// The names of a column's classes. A label is an index into these.
    pub fn classes(&self, column: &str) -> Result<Vec<String>> {
        self.reading(column, |column| Ok(column.classes()?.names))
    }

    /// Each image's class indices in a column, rising, in the datasets' order.
    pub fn labels(&self, column: &str) -> Result<Vec<Vec<usize>>> {
        self.reading(column, |column| column.several(&column.classes()?))
    }

    /// The images as encoded samples, each with its one class in `column`.
    pub fn labelled(&self, column: &str) -> Result<Dataset<Sample>> {
        self.reading(column, |column| {
            let classes = column.classes()?;
            let labels = column.single(&classes)?;
            let doubt = column.doubt(&classes, labels.iter().copied());
            Ok(self.dataset(labels, |&label| Some(label), doubt))
        })
    }

    /// The images, each with any number of classes: from its cell's
    /// [parts](Self::label_separator), from a JSON array, or from several rows.
    pub fn multi_labelled(&self, column: &str) -> Result<Dataset<Sample<Vec<usize>>>> {
        self.reading(column, |column| {
            let classes = column.classes()?;
            let labels = column.several(&classes)?;
            let doubt = column.doubt(&classes, labels.iter().flatten().copied());
            Ok(self.dataset(labels, |_| None, doubt))
        })
    }

    /// The images, each with its numbers in these columns: scores to regress, or a 0 or 1 for each class.
    pub fn valued(&self, columns: &[impl AsRef<str>]) -> Result<Dataset<Sample<Vec<f64>>>> {
        let mut values = values::of(&self.contents, columns).map_err(|error| self.contents.blame(error))?;
        let mut doubt = None;
        if let Some(missing) = self.missing {
            for value in values.iter_mut().flatten().filter(|value| value.is_nan()) {
                *value = missing;
            }
        } else if let Some(image) = values.iter().position(|values| values.iter().any(|value| value.is_nan()))
        {
            doubt = Some(format!(
                "blank cells, the first in {}, give NaN: to choose their value, {}",
                self.contents.first_row(image).place(),
                spelled("call missing_value", "pass missing= to valued")
            ));
        }
        Ok(self.dataset(values, |_| None, doubt))
    }

    /// The images without labels, as in a test set.
    pub fn unlabelled(&self) -> Dataset<Sample<()>> {
        self.dataset(vec![(); self.contents.len()], |()| None, None)
    }

    fn reading<T>(&self, column: &str, read: impl FnOnce(LabelColumn) -> Result<T>) -> Result<T> {
        LabelColumn::of(self, column).and_then(read).map_err(|error| self.contents.blame(error))
    }

    fn dataset<L: Label>(
        &self,
        labels: Vec<L>,
        class_of: fn(&L) -> Option<usize>,
        doubt: Option<String>,
    ) -> Dataset<Sample<L>> {
        let contents = self.contents.clone();
        let of_labels = doubt.map(|text| contents.warn("labels", text));
        let warnings: Vec<_> = contents.warning.iter().cloned().chain(of_labels).collect();
        let listed = InTags { names: !contents.has_copies(), labels: true };
        let images = Dataset::from_source(Images { contents, limit: self.limit, labels, class_of });
        warning_of(&warnings, images).listed_as(listed).weighed_by(Sample::heap_bytes)
    }
}

impl fmt::Debug for Manifest {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Manifest")
            .field("csv", &self.contents.list())
            .field("images", &self.contents.len())
            .finish()
    }
}
