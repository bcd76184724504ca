//! A list of the images of a folder, and their labels.

mod cells;
mod classes;
mod column;
mod delimited;
mod ids;
mod images;
mod json;
mod labels;
mod layout;
mod lines;
mod repairs;
mod spellings;
mod table;
mod values;

use std::fmt;
use std::path::Path;
use std::sync::Arc;

use self::column::Choice;
pub use self::column::Column;
use self::ids::Finder;
use self::images::{Contents, Images, Label};
use self::labels::{LabelColumn, Reading};
use self::table::{Origin, Table};
use super::files::ByteLimit;
use super::numbering::Numbering;
use super::splits::{Split, SplitName, training_folder};
use super::tree::{self, Root};
use crate::disk::expand_home;
use crate::error::{Error, Result};
use crate::pipeline::dataset::{Dataset, InTags};
use crate::sample::Sample;

/// A list with a row for each image, beside a folder or an archive of the images.
///
/// It may be a CSV file as a spreadsheet saves it, text with spaces between the cells, JSON Lines or a
/// JSON array. Titles, empty rows and comments are passed over. Rows that name one image are one
/// sample. A row whose file is missing is a bad sample.
///
/// A [`Column`] is given by its name, in any letter case, or by its position, as an integer.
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
    /// The training split beside a held-out list or its folder.
    train: Option<Root>,
    classes: Option<Vec<String>>,
    separator: Option<char>,
    pattern: Option<String>,
    missing: Option<f64>,
    limit: ByteLimit,
}

impl Manifest {
    /// Reads `csv`, whose `id_column` gives each image's path under `folder` or its file's name,
    /// with or without the extension. Either may be in a zip or a tar, as `data.zip/train` is.
    pub fn open(csv: impl AsRef<Path>, folder: impl AsRef<Path>, id_column: impl Column) -> Result<Self> {
        Self::read(csv.as_ref(), folder.as_ref(), id_column.choice())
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
        id_column: impl Column,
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
        let id_column = table.column(id_column.choice())?;
        let (finder, root) = Finder::of(&expand_home(folder.as_ref()))?;
        let train = root.as_ref().and_then(training_folder_beside);
        Ok(Self::of(Contents::of(None, table, id_column, finder)?, train))
    }

    fn read(list: &Path, folder: &Path, id: Choice) -> Result<Self> {
        let list = &expand_home(list);
        let folder = &expand_home(folder);
        let blame = |error: Error| error.with_file(list);
        let (text, has_foreign_bytes) = lines::text_of(&tree::read_file(list)?).map_err(blame)?;
        let (finder, root) = Finder::of(folder)?;
        let parsed =
            if json::is_json(&text) { json::parse(&text, id) } else { delimited::parse(&text, id, &finder) };
        let (mut table, id_column) = parsed.map_err(blame)?;
        table.has_foreign_bytes = has_foreign_bytes;
        drop(text);
        let train = root.as_ref().and_then(training_folder_beside);
        let train = train.or_else(|| training_folder_beside(&Root::on_disk(&list.with_extension(""))));
        let contents = Contents::of(Some(list.to_owned()), table, id_column, finder).map_err(blame)?;
        Ok(Self::of(contents, train))
    }

    fn of(contents: Contents, train: Option<Root>) -> Self {
        Self {
            contents: Arc::new(contents),
            train,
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

    /// What [`valued`](Self::valued) gives for a blank cell, or one such as `N/A`. It may be NaN.
    /// Without this, such a cell is an error.
    pub fn missing_value(self, value: f64) -> Self {
        Self { missing: Some(value), ..self }
    }

    /// Repairs no id. One that has lost its zeros, has `%20` for a space, or begins with another
    /// machine's folders is then a missing file.
    pub fn exact_ids(mut self) -> Self {
        Arc::make_mut(&mut self.contents).undo_repairs();
        self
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
    pub fn classes(&self, column: impl Column) -> Result<Vec<String>> {
        self.reading(column, |column| Ok(column.classes(Reading::Names)?.0.names))
    }

    /// Each image's class indices in a column, rising, in the datasets' order.
    pub fn labels(&self, column: impl Column) -> Result<Vec<Vec<usize>>> {
        self.reading(column, |column| column.several(&column.classes(Reading::Any)?.0))
    }

    /// The images as encoded samples, each with its one class in `column`.
    pub fn labelled(&self, column: impl Column) -> Result<Dataset<Sample>> {
        self.reading(column, |column| {
            let (classes, numbering) = column.classes(Reading::Single)?;
            Ok(self
                .dataset(column.single(&classes)?, |&label| Some(label), numbering)
                .with_class_names(&classes.names))
        })
    }

    /// The images, each with any number of classes: from its cell's
    /// [parts](Self::label_separator), from a Python or JSON list, or from several rows.
    pub fn multi_labelled(&self, column: impl Column) -> Result<Dataset<Sample<Vec<usize>>>> {
        self.reading(column, |column| {
            let (classes, numbering) = column.classes(Reading::Several)?;
            Ok(self.dataset(column.several(&classes)?, |_| None, numbering).with_class_names(&classes.names))
        })
    }

    /// The images, each with its numbers in these columns: scores to regress, or a 0 or 1 for each class.
    pub fn valued(&self, columns: &[impl Column]) -> Result<Dataset<Sample<Vec<f64>>>> {
        let choices: Vec<_> = columns.iter().map(|column| column.choice()).collect();
        let values = values::of(&self.contents, &choices, self.missing, self.separator)
            .map_err(|error| self.contents.blame(error))?;
        Ok(self.dataset(values, |_| None, None))
    }

    /// The images without labels, as in a test set.
    pub fn unlabelled(&self) -> Dataset<Sample<()>> {
        self.dataset(vec![(); self.contents.len()], |()| None, None)
    }

    fn reading<T>(&self, column: impl Column, read: impl FnOnce(LabelColumn) -> Result<T>) -> Result<T> {
        LabelColumn::of(self, column.choice()).and_then(read).map_err(|error| self.contents.blame(error))
    }

    fn dataset<L: Label>(
        &self,
        labels: Vec<L>,
        class_of: fn(&L) -> Option<usize>,
        numbering: Option<Arc<Numbering>>,
    ) -> Dataset<Sample<L>> {
        let contents = self.contents.clone();
        let listed = InTags { names: !contents.has_copies(), labels: true };
        let images = Images { contents, limit: self.limit, labels, class_of, _numbering: numbering };
        Dataset::from_source(images).listed_as(listed).weighed_by(Sample::heap_bytes)
    }
}

/// A list that is not named as a held-out split may well have only some of the classes of `train`.
fn training_folder_beside(held_out: &Root) -> Option<Root> {
    let (parent, name) = held_out.parent()?;
    if SplitName::of(&name)?.split == Split::Train {
        return None;
    }
    training_folder(&parent, &name)
}

impl fmt::Debug for Manifest {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Manifest")
            .field("csv", &self.contents.list())
            .field("images", &self.contents.len())
            .finish()
    }
}
