//! A list of the images of a folder, and their labels.
//!
//! `parse` turns the file into a `table` of text. `ids` finds the file that each row means, and
//! `images` joins the rows of one file. A column is read by `labels` only when it is asked for.

mod cell_text;
mod column;
mod header;
mod ids;
mod images;
mod labels;
mod parse;
mod source;
mod table;
mod with_fields;

use std::fmt;
use std::sync::Arc;

pub use self::column::Column;
use self::column::ColumnChoice;
use self::ids::FileFinder;
use self::images::ListedImages;
pub use self::labels::{BoxFormat, FieldType};
use self::labels::{ClassColumn, ClassesWanted, LabelOptions};
use self::source::{ListLabel, ListLabels};
use self::table::ListTable;
pub use self::with_fields::ManifestWithFields;
use super::files::ByteLimit;
use super::location::Location;
use super::split_names::{SplitKind, training_folder_beside};
use super::tree::{self, Root};
use crate::error::{Error, Result};
use crate::pipeline::dataset::Dataset;
use crate::sample::Sample;

/// A list with a row for each image, beside a folder or an archive of the images.
///
/// It may be a CSV file as a spreadsheet saves it, text with spaces between the cells, JSON Lines
/// or a JSON array. Titles, empty rows and comments are passed over. Rows that name one image are
/// one sample. A row whose file is missing is a bad sample.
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
    images: Arc<ListedImages>,
    options: LabelOptions,
    limit: ByteLimit,
}

impl Manifest {
    /// Reads a list whose `id_column` gives each image's path under `folder`, or its file's name,
    /// with or without the extension. The list and the folder may each be in a zip or a tar, as
    /// `data.zip/train` is. With the `remote` feature, each may be a URL. A web server cannot be
    /// listed, so there each id must be the whole path.
    ///
    /// If the column is given by its position, from 0, the list needs no header.
    ///
    /// ```
    /// # let folder = tempfile::tempdir()?;
    /// # let list = folder.path().join("val.txt");
    /// std::fs::write(&list, "tongue.jpg 1\ntabby.jpg 0\n")?;
    /// let manifest = feedline::Manifest::open(&list, "assets/pets", 0)?;
    /// assert_eq!(manifest.labels(1)?, [[1], [0]]);
    /// # Ok::<(), feedline::Error>(())
    /// ```
    pub fn open(
        list: impl Into<Location>,
        folder: impl Into<Location>,
        id_column: impl Column,
    ) -> Result<Self> {
        Self::read(&list.into(), &folder.into(), id_column.choice())
    }

    fn read(list: &Location, folder: &Location, id_column: ColumnChoice) -> Result<Self> {
        let (bytes, place) = tree::read_file(list)?;
        let list = &*place.path;
        let text = parse::ListText::decode(bytes).map_err(|error| error.with_file(list))?;
        let finder = FileFinder::new(folder)?;
        // Either may show that this is a held-out split: the folder `val`, or the list `val.csv`.
        let mut train = training_folder_for(finder.root())?;
        if train.is_none() {
            train = training_folder_for(without_extension(&place).as_ref())?;
        }

        let images = parse::table_of(text, id_column, &finder)
            .and_then(|(table, id_column)| ListedImages::new(Some(list), table, id_column, finder));
        Ok(Self::new(
            images.map_err(|error| error.with_file(list))?,
            train,
        ))
    }

    /// Takes named columns from memory. Each row is a sample, in order, even if an earlier row has
    /// the same image. With an empty `folder`, the ids are paths as they are, and nothing is
    /// listed.
    ///
    /// ```
    /// let paths = ["assets/pets/Dog/tongue.jpg", "assets/pets/Cat/tabby.jpg"];
    /// let columns = [("path", paths), ("kind", ["dog", "cat"])];
    /// let manifest = feedline::Manifest::from_columns(columns, "", "path")?;
    /// assert_eq!(manifest.labels("kind")?, [[1], [0]]);
    /// # Ok::<(), feedline::Error>(())
    /// ```
    pub fn from_columns<C: IntoIterator<Item: AsRef<str>>>(
        columns: impl IntoIterator<Item = (impl AsRef<str>, C)>,
        folder: impl Into<Location>,
        id_column: impl Column,
    ) -> Result<Self> {
        let mut names = Vec::new();
        let mut cells = Vec::new();
        for (name, column) in columns {
            names.push(name.as_ref().to_owned());
            cells.push(Vec::from_iter(column));
        }
        let table = ListTable::from_columns(names, cells)?;
        let id_column = header::find_column(&table, id_column.choice())?;
        let finder = FileFinder::new(&folder.into())?;
        let train = training_folder_for(finder.root())?;
        Ok(Self::new(
            ListedImages::new(None, table, id_column, finder)?,
            train,
        ))
    }

    fn new(images: ListedImages, train: Option<Root>) -> Self {
        let options = LabelOptions {
            train,
            ..LabelOptions::default()
        };
        Self {
            images: Arc::new(images),
            options,
            limit: ByteLimit::default(),
        }
    }

    /// Numbers the labels by this list. Without one, whole numbers are their own class indices,
    /// and names are numbered in their order.
    pub fn with_classes(mut self, classes: &[impl AsRef<str>]) -> Self {
        self.options.classes = Some(
            classes
                .iter()
                .map(|class| class.as_ref().to_owned())
                .collect(),
        );
        self
    }

    /// Splits a cell into several labels at this character, such as `' '` or `'|'`.
    pub fn label_separator(mut self, separator: char) -> Self {
        self.options.separator = Some(separator);
        self
    }

    /// Finds the class in a cell with a regular expression. The class is the first group, or else
    /// the whole match. On the column of ids, `(.*)/` makes each image's folder its class.
    pub fn label_pattern(mut self, pattern: &str) -> Self {
        self.options.pattern = Some(pattern.to_owned());
        self
    }

    /// Sets what [`valued`](Self::valued) gives for a blank cell, or for one such as `N/A`. It may
    /// be NaN. Without this, such a cell is an error.
    pub fn missing_value(mut self, value: f64) -> Self {
        self.options.missing = Some(value);
        self
    }

    /// Repairs no id. One that has lost its zeros, has `%20` for a space, or begins with another
    /// machine's folders is then a missing file.
    pub fn exact_ids(mut self) -> Self {
        Arc::make_mut(&mut self.images).undo_repairs();
        self
    }

    /// Makes an image file of more than `bytes` a bad sample that is not read. The default is
    /// 1 GiB.
    pub fn byte_limit(self, bytes: u64) -> Self {
        Self {
            limit: ByteLimit(bytes),
            ..self
        }
    }

    /// Crops each image to a box, which is in four columns, or in one of lists. Of an ordinary
    /// JPEG, `decode` then decodes only the box.
    ///
    /// Each box of a file is a sample, and a split keeps them on one side. A row whose box is blank
    /// is the whole image. A box counts in the image as `decode` turns it, and is black where it
    /// reaches past the edge. One that has no pixel of its image is a bad sample.
    ///
    /// ```
    /// use feedline::{BoxFormat, Manifest};
    ///
    /// let columns = [("path", ["assets/pets/Cat/tabby.jpg"]), ("face", ["[10, 20, 64, 48]"])];
    /// let photos = Manifest::from_columns(columns, "", "path")?;
    /// let faces = photos.cropped(&["face"], BoxFormat::Xywh)?;
    /// let face = faces.unlabelled().decode().get(0)?;
    /// assert_eq!((face.image()?.width(), face.image()?.height()), (64, 48));
    /// # Ok::<(), feedline::Error>(())
    /// ```
    pub fn cropped(mut self, columns: &[impl Column], format: BoxFormat) -> Result<Self> {
        if self.images.is_cropped() {
            return Err(Error::invalid("the images are cropped already"));
        }
        let choices: Vec<_> = columns.iter().map(|column| column.choice()).collect();
        let boxes = labels::box_of_each_row(&self.images.table, &choices, format, &self.options);
        let boxes = boxes.map_err(|error| self.images.in_list(error))?;
        Arc::make_mut(&mut self.images).crop_to(boxes);
        Ok(self)
    }

    /// Returns each image's path relative to the folder, in the datasets' order.
    pub fn names(&self) -> impl ExactSizeIterator<Item = &str> {
        (0..self.images.len()).map(|image| self.images.name(image))
    }

    /// Returns the columns' names, as the header spells them.
    pub fn columns(&self) -> impl Iterator<Item = &str> {
        self.images.table.named_columns().iter().map(String::as_str)
    }

    /// Returns the names of a column's classes. A label is an index into these.
    pub fn classes(&self, column: impl Column) -> Result<Vec<String>> {
        self.with_classes_in(column, ClassesWanted::Names, |column| {
            Ok(column.classes.names)
        })
    }

    /// Returns each image's class indices in a column, rising, in the datasets' order.
    pub fn labels(&self, column: impl Column) -> Result<Vec<Vec<usize>>> {
        self.with_classes_in(column, ClassesWanted::AnyNumber, |column| {
            column.labels_of_each()
        })
    }

    /// Returns the images as encoded samples, each with its one class in `column`.
    pub fn labelled(&self, column: impl Column) -> Result<Dataset<Sample>> {
        Ok(self.dataset(self.one_class_each(column)?))
    }

    /// Returns the images, each with any number of classes. They come from the
    /// [parts](Self::label_separator) of its cell, from a Python or JSON list, or from several
    /// rows.
    pub fn multi_labelled(&self, column: impl Column) -> Result<Dataset<Sample<Vec<usize>>>> {
        Ok(self.dataset(self.several_classes_each(column)?))
    }

    /// Returns the images, each with its numbers in these columns: scores to regress, or a 0 or 1
    /// for each class.
    pub fn valued(&self, columns: &[impl Column]) -> Result<Dataset<Sample<Vec<f64>>>> {
        Ok(self.dataset(self.values_each(columns)?))
    }

    /// Returns the images without labels, as in a test set.
    pub fn unlabelled(&self) -> Dataset<Sample<()>> {
        self.dataset(self.no_labels())
    }

    fn one_class_each(&self, column: impl Column) -> Result<ListLabels<usize>> {
        self.with_classes_in(column, ClassesWanted::One, |column| {
            let each = column.label_of_each()?;
            Ok(ListLabels {
                each,
                class_names: column.classes.names,
                _numbering: column.numbering,
            })
        })
    }

    fn several_classes_each(&self, column: impl Column) -> Result<ListLabels<Vec<usize>>> {
        self.with_classes_in(column, ClassesWanted::Several, |column| {
            let each = column.labels_of_each()?;
            Ok(ListLabels {
                each,
                class_names: column.classes.names,
                _numbering: column.numbering,
            })
        })
    }

    fn values_each(&self, columns: &[impl Column]) -> Result<ListLabels<Vec<f64>>> {
        let choices: Vec<_> = columns.iter().map(|column| column.choice()).collect();
        let values = labels::values_of_each(&self.images, &choices, &self.options);
        values
            .map(ListLabels::without_classes)
            .map_err(|error| self.images.in_list(error))
    }

    fn no_labels(&self) -> ListLabels<()> {
        ListLabels::without_classes(vec![(); self.images.len()])
    }

    /// Reads a column as classes and calls `then` with it. Any error names the list.
    fn with_classes_in<T>(
        &self,
        column: impl Column,
        wanted: ClassesWanted,
        then: impl FnOnce(ClassColumn) -> Result<T>,
    ) -> Result<T> {
        let column = ClassColumn::read(&self.images, column.choice(), &self.options, wanted);
        column
            .and_then(then)
            .map_err(|error| self.images.in_list(error))
    }

    fn dataset<L: ListLabel>(&self, labels: ListLabels<L>) -> Dataset<Sample<L>> {
        labels.into_dataset(self.images.clone(), self.limit, |label, _| label)
    }
}

/// Returns the folder that is named as a list is, such as `val` for `val.csv`.
fn without_extension(list: &Root) -> Option<Root> {
    Some(list.parent()?.join(list.path.file_stem()?.to_str()?))
}

/// Finds the training split beside a list or a folder that is named as a held-out split. Any other
/// list may well have only some of the classes of `train`.
fn training_folder_for(held_out: Option<&Root>) -> Result<Option<Root>> {
    let Some(held_out) = held_out else {
        return Ok(None);
    };
    match SplitKind::of(&held_out.name().unwrap_or_default()) {
        None | Some(SplitKind::Train) => Ok(None),
        Some(SplitKind::Val | SplitKind::Test | SplitKind::Pred) => {
            training_folder_beside(held_out)
        }
    }
}

impl fmt::Debug for Manifest {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Manifest")
            .field("csv", &self.images.list)
            .field("images", &self.images.len())
            .finish()
    }
}
