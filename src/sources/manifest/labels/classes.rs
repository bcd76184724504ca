//! Turns a column's cells into class indices.

use std::sync::Arc;

use super::cells::ColumnCells;
use super::numbering::{self, FirstRows, GIVE_THE_CLASSES, refusal};
use super::options::LabelOptions;
use crate::error::{Error, Result};
use crate::sources::classes::{ClassList, LabelPattern, Numbering};
use crate::sources::manifest::cell_text::{as_float_for_integer, as_number};
use crate::sources::manifest::column::ColumnChoice;
use crate::sources::manifest::header::find_column;
use crate::sources::manifest::images::ListedImages;
use crate::sources::manifest::table::{ListFormat, ListTable, SPACES, TableRow};

/// What the caller asks for, which decides what looks like a mistake.
#[derive(Clone, Copy, PartialEq)]
pub enum ClassesWanted {
    /// Only the classes' names.
    Names,
    /// One class for each image.
    One,
    /// Several classes for some images.
    Several,
    /// However many each image has.
    AnyNumber,
}

/// One column, with its classes numbered.
pub struct ClassColumn<'a> {
    texts: LabelTexts<'a>,
    pub classes: ClassList,
    /// `None` if the labels are numbers, which no missing class can shift.
    pub numbering: Option<Arc<Numbering>>,
}

impl<'a> ClassColumn<'a> {
    pub fn read(
        images: &'a ListedImages,
        choice: ColumnChoice,
        options: &'a LabelOptions,
        wanted: ClassesWanted,
    ) -> Result<Self> {
        let texts = LabelTexts::new(images, find_column(&images.table, choice)?, options)?;
        let classes = match &options.classes {
            Some(names) => ClassList::new(names.clone())?,
            None => {
                let first_rows = texts.first_rows()?;
                if let Some(example) = first_rows.keys().find(|label| as_number(label).is_some()) {
                    let classes = numbering::by_value(&first_rows, example)?;
                    texts.check_not_one_hot(&classes)?;
                    return Ok(Self {
                        texts,
                        classes,
                        numbering: None,
                    });
                }
                let classes = numbering::by_name(&first_rows)?;
                texts.check_names(&classes, &first_rows, wanted)?;
                classes
            }
        };
        let numbering = texts.compare_with_other_sources(&classes)?;
        Ok(Self {
            texts,
            classes,
            numbering: Some(numbering),
        })
    }

    /// Returns each image's class indices, rising.
    pub fn labels_of_each(&self) -> Result<Vec<Vec<usize>>> {
        let images = self.texts.images;
        let mut labels = vec![Vec::new(); images.len()];
        self.texts.for_each(|text, row| {
            labels[images.image_of(row)].push(self.label_of(text, row)?);
            Ok(())
        })?;
        for labels in &mut labels {
            labels.sort_unstable();
            labels.dedup();
        }
        Ok(labels)
    }

    /// Returns each image's class index. It is an error if one has several, or none.
    pub fn label_of_each(&self) -> Result<Vec<usize>> {
        let images = self.texts.images;
        let mut labels = vec![None; images.len()];
        self.texts.for_each(|text, row| {
            let image = images.image_of(row);
            let label = self.label_of(text, row)?;
            let earlier = labels[image].replace(label);
            if earlier.is_some_and(|earlier| earlier != label) {
                let cure = "use multi_labelled or, for a one-hot vector, valued";
                return Err(self.not_one_label(image, "several labels", cure));
            }
            Ok(())
        })?;
        if let Some(image) = labels.iter().position(Option::is_none) {
            let cure = "fill in the blank cell, drop the row, or use multi_labelled";
            return Err(self.not_one_label(image, "no label", cure));
        }
        Ok(labels.into_iter().flatten().collect())
    }

    fn label_of(&self, text: &str, row: TableRow) -> Result<usize> {
        if let Some(label) = self.classes.label_of(text) {
            return Ok(label);
        }
        // The class that the user calls 1 may be "1.0" in the list.
        if let Some(number) = as_float_for_integer(text)
            && let Some(label) = self.classes.label_of(&number.to_string())
        {
            return Ok(label);
        }
        Err(row.error(format!("\"{text}\" is not in the list of classes")))
    }

    fn not_one_label(&self, image: usize, what: &str, cure: &str) -> Error {
        let images = self.texts.images;
        let name = images.name(image);
        let column = self.texts.cells.describe();
        images
            .first_row(image)
            .error(format!("{name} has {what} in the column {column}: {cure}"))
    }
}

/// The labels in one column, as text.
struct LabelTexts<'a> {
    images: &'a ListedImages,
    options: &'a LabelOptions,
    cells: ColumnCells<'a>,
    pattern: Option<LabelPattern>,
}

impl<'a> LabelTexts<'a> {
    fn new(images: &'a ListedImages, column: usize, options: &'a LabelOptions) -> Result<Self> {
        let table = &images.table;
        let given = options.classes.as_deref().unwrap_or_default();
        // Where spaces also separate the cells, a label's further words are in the next columns.
        let splits_at_spaces = is_spaced_without_header(table) && options.separator == Some(' ');
        let has_spaced_class = given.iter().any(|class| class.contains(' '));
        // A pattern, or a class with a bracket, is meant for the text as it stands.
        let has_bracketed_class = given.iter().any(|class| class.starts_with(['[', '(', '{']));
        let cells = if splits_at_spaces || (has_spaced_class && may_cut_labels(images, column)) {
            ColumnCells::to_end_of_line(table, column)?
        } else if options.pattern.is_some() || has_bracketed_class {
            ColumnCells::as_they_stand(table, column)
        } else {
            ColumnCells::with_lists(table, column)?
        };
        let pattern = LabelPattern::of(options.pattern.as_deref())?;
        Ok(Self {
            images,
            options,
            cells,
            pattern,
        })
    }

    /// Returns the items of a row's cell that are not blank.
    fn items(&self, row: TableRow) -> impl Iterator<Item = &str> {
        self.cells
            .items(row, self.options.separator)
            .filter(|item| !item.is_empty())
    }

    /// Returns how many labels each row has.
    fn counts(&self) -> impl Iterator<Item = usize> {
        self.images.table.rows().map(|row| self.items(row).count())
    }

    /// Calls `take` with each label and its row.
    fn for_each<'s>(
        &'s self,
        mut take: impl FnMut(&'s str, TableRow<'s>) -> Result<()>,
    ) -> Result<()> {
        for row in self.images.table.rows() {
            for item in self.items(row) {
                let label = match &self.pattern {
                    Some(pattern) => pattern.class_in(item).map_err(|reason| row.error(reason))?,
                    None => item,
                };
                take(label, row)?;
            }
        }
        Ok(())
    }

    fn first_rows(&self) -> Result<FirstRows<'_>> {
        let mut first_rows = FirstRows::new();
        self.for_each(|label, row| {
            first_rows.entry(label).or_insert(row);
            Ok(())
        })?;
        Ok(first_rows)
    }

    /// Refuses cells that all have equally many zeros and ones.
    fn check_not_one_hot(&self, classes: &ClassList) -> Result<()> {
        if classes.names.len() > 2 {
            return Ok(());
        }
        let mut counts = self.counts().filter(|&count| count > 0);
        let first = counts.next().unwrap_or(0);
        if first < 2 || counts.any(|count| count != first) {
            return Ok(());
        }
        Err(self.column_refusal("has cells that look like one-hot vectors: use valued"))
    }

    /// Refuses names that do not look like what the caller wants.
    fn check_names(
        &self,
        classes: &ClassList,
        first_rows: &FirstRows,
        wanted: ClassesWanted,
    ) -> Result<()> {
        let is_split = self.options.separator.is_some() || self.pattern.is_some();
        if !is_split && may_cut_labels(self.images, self.cells.column) {
            return Err(self.column_refusal(
                "may hold only each label's first word: separate the cells with commas or tabs",
            ));
        }
        match wanted {
            ClassesWanted::Names => Ok(()),
            ClassesWanted::One => self.check_several_classes(classes),
            ClassesWanted::Several | ClassesWanted::AnyNumber => {
                if self.pattern.is_some() || self.counts().any(|count| count > 1) {
                    return Ok(());
                }
                // If no image has several rows either, several labels can only be within a cell.
                let has_a_row_an_image = self.images.table.row_count() == self.images.len();
                let must_have_several =
                    wanted == ClassesWanted::Several && has_a_row_an_image && !is_split;
                numbering::check_none_is_joined(first_rows, must_have_several)
            }
        }
    }

    fn check_several_classes(&self, classes: &ClassList) -> Result<()> {
        if classes.names.len() != 1 || self.images.len() < 2 {
            return Ok(());
        }
        // A blank cell is the greater fault, and has an error of its own.
        if self.counts().any(|count| count == 0) {
            return Ok(());
        }
        Err(self.column_refusal("has only one class: name another, use unlabelled"))
    }

    fn column_refusal(&self, what: &str) -> Error {
        refusal(
            self.images.first_row(0),
            format!("the column {} {what}", self.cells.describe()),
        )
    }

    fn compare_with_other_sources(&self, classes: &ClassList) -> Result<Arc<Numbering>> {
        let is_given = self.options.classes.is_some();
        let list = self
            .images
            .list
            .as_ref()
            .and_then(|list| std::path::absolute(list).ok());
        let name = &*self.images.table.names[self.cells.column];
        let column = if name.is_empty() { None } else { Some(name) };
        let numbering = Numbering::new(list, column, classes, is_given);
        if !is_given && let Some(train) = &self.options.train {
            numbering.check_against_folder(train.clone(), GIVE_THE_CLASSES)?;
        }
        numbering.register(GIVE_THE_CLASSES)
    }
}

fn is_spaced_without_header(table: &ListTable) -> bool {
    table.format == ListFormat::Delimited(SPACES) && table.header_line.is_none()
}

/// Whether a list between spaces has words both in this column and in the next, in every row. They
/// may be two columns, or labels of two words.
fn may_cut_labels(images: &ListedImages, column: usize) -> bool {
    if column <= images.id_column || !is_spaced_without_header(&images.table) {
        return false;
    }
    let is_word = |cell: &str| cell.starts_with(char::is_alphabetic) && !cell.contains(['.', '/']);
    images
        .table
        .rows()
        .all(|row| is_word(row.cell(column)) && is_word(row.cell(column + 1)))
}
