//! Turns a column's cells into class indices.

use std::sync::Arc;

use super::Manifest;
use super::cells::Cells;
use super::classes::{self, FirstRows, as_number, give_the_classes, refusal};
use super::column::Choice;
use super::images::Contents;
use super::lines::SPACES;
use super::table::{ITEM_SEPARATOR, Origin, Table, TableRow};
use crate::error::Result;
use crate::sources::classes::{Classes, LabelPattern};
use crate::sources::numbering::Numbering;

/// What the caller asks for, which decides what looks like a mistake.
#[derive(Clone, Copy, PartialEq)]
pub(super) enum Reading {
    /// Only the classes' names.
    Names,
    /// One class for each image.
    Single,
    /// Several classes for some images.
    Several,
    /// However many each image has.
    Any,
}

/// One column, read as classes.
pub(super) struct LabelColumn<'a> {
    manifest: &'a Manifest,
    contents: &'a Contents,
    cells: Cells<'a>,
    pattern: Option<LabelPattern>,
}

fn is_spaced_without_header(table: &Table) -> bool {
    table.origin == Origin::Delimited(SPACES) && table.header_line.is_none()
}

fn cells_of(manifest: &Manifest, column: usize) -> Result<Cells<'_>> {
    let table = &manifest.contents.table;
    let given = manifest.classes.as_deref().unwrap_or_default();
    let wants_whole_labels =
        given.iter().any(|class| class.contains(' ')) && may_cut_labels(&manifest.contents, column);
    if is_spaced_without_header(table) && manifest.separator == Some(' ') || wants_whole_labels {
        (column..table.names.len()).try_for_each(|column| table.check_is_text(column))?;
        return Ok(Cells::to_end_of_line(table, column));
    }
    // A pattern, or a class with a bracket, is meant for the text as it stands.
    if manifest.pattern.is_some() || given.iter().any(|class| class.starts_with(['[', '(', '{'])) {
        return Ok(Cells::as_they_stand(table, column));
    }
    Cells::with_lists(table, column)
}

/// Whether a list between spaces has words both in this column and in the next.
fn may_cut_labels(contents: &Contents, column: usize) -> bool {
    let is_word = |cell: &str| cell.starts_with(char::is_alphabetic) && !cell.contains(['.', '/']);
    let is_cut = |row: TableRow| is_word(row.cell(column)) && is_word(row.cell(column + 1));
    column > contents.id_column
        && is_spaced_without_header(&contents.table)
        && contents.table.rows().all(is_cut)
}

impl<'a> LabelColumn<'a> {
    pub fn of(manifest: &'a Manifest, choice: Choice) -> Result<Self> {
        let contents = &*manifest.contents;
        let cells = cells_of(manifest, contents.table.column(choice)?)?;
        let pattern = manifest.pattern.as_deref().map(LabelPattern::new).transpose()?;
        Ok(Self { manifest, contents, cells, pattern })
    }

    fn parts_in(&self, row: TableRow) -> impl Iterator<Item = &str> {
        let is_separator = |sign| sign == ITEM_SEPARATOR || Some(sign) == self.manifest.separator;
        self.cells.of(row).split(is_separator).map(str::trim).filter(|part| !part.is_empty())
    }

    /// Calls `take` with each label, its row, and the index of its image.
    fn for_each<'s>(
        &'s self,
        mut take: impl FnMut(&'s str, TableRow<'s>, usize) -> Result<()>,
    ) -> Result<()> {
        for (image, row) in self.contents.rows() {
            for part in self.parts_in(row) {
                let label = match &self.pattern {
                    Some(pattern) => pattern.label_in(part).map_err(|reason| row.error(reason))?,
                    None => part,
                };
                take(label, row, image)?;
            }
        }
        Ok(())
    }

    fn for_each_index(
        &self,
        classes: &Classes,
        mut take: impl FnMut(usize, usize) -> Result<()>,
    ) -> Result<()> {
        self.for_each(|label, row, image| {
            // pandas writes the class 1 as "1.0" in a column that has a gap, and NumPy as "1.0e+00".
            let is_float = || label.ends_with(".0") || label.contains(['e', 'E']);
            let as_integer = || classes.index_of(&as_number(label).filter(|_| is_float())?.to_string());
            let index = classes.index_of(label).or_else(as_integer);
            take(index.ok_or_else(|| row.error(format!("\"{label}\" is not in the list of classes")))?, image)
        })
    }

    /// With their numbering, unless the labels are numbers, which no missing class can shift.
    pub fn classes(&self, reading: Reading) -> Result<(Classes, Option<Arc<Numbering>>)> {
        let classes = match &self.manifest.classes {
            Some(names) => Classes::named(names.clone())?,
            None => {
                let mut first_rows = FirstRows::new();
                self.for_each(|label, row, _| {
                    first_rows.entry(label).or_insert(row);
                    Ok(())
                })?;
                if let Some(example) = first_rows.keys().find(|label| as_number(label).is_some()) {
                    let classes = classes::of_numbers(&first_rows, example)?;
                    self.check_are_not_one_hot(&classes)?;
                    return Ok((classes, None));
                }
                let classes = classes::of_names(&first_rows)?;
                self.check_names(&classes, &first_rows, reading)?;
                classes
            }
        };
        let numbering = self.compared_with_other_sources(&classes)?;
        Ok((classes, Some(numbering)))
    }

    fn check_are_not_one_hot(&self, classes: &Classes) -> Result<()> {
        if classes.names.len() > 2 {
            return Ok(());
        }
        let lengths = self.contents.rows().map(|(_, row)| self.parts_in(row).count());
        let mut lengths = lengths.filter(|&length| length > 0);
        let first = lengths.next().unwrap_or(0);
        if first < 2 || lengths.any(|length| length != first) {
            return Ok(());
        }
        let reason =
            format!("the cells of the column {} look like one-hot vectors: use valued", self.cells.name());
        Err(refusal(self.contents.first_row(0), reason))
    }

    fn check_names(&self, classes: &Classes, first_rows: &FirstRows, reading: Reading) -> Result<()> {
        let refuse = |what: &str| {
            Err(refusal(self.contents.first_row(0), format!("the column {} {what}", self.cells.name())))
        };
        let is_split = self.manifest.separator.is_some() || self.pattern.is_some();
        if !is_split && may_cut_labels(self.contents, self.cells.column) {
            return refuse("may hold only each label's first word: separate the cells with commas or tabs");
        }
        if reading == Reading::Single {
            // A blank cell is the greater fault, and has an error of its own.
            let is_filled = |(_, row)| self.parts_in(row).next().is_some();
            if classes.names.len() == 1 && self.contents.len() > 1 && self.contents.rows().all(is_filled) {
                return refuse("has only one class: name another, use unlabelled");
            }
            return Ok(());
        }
        let has_several = self.contents.rows().any(|(_, row)| self.parts_in(row).nth(1).is_some());
        if reading == Reading::Names || has_several || self.pattern.is_some() {
            return Ok(());
        }
        let has_a_row_an_image = self.contents.table.rows().len() == self.contents.len();
        classes::check_none_is_joined(
            first_rows,
            reading == Reading::Several && has_a_row_an_image && !is_split,
        )
    }

    fn compared_with_other_sources(&self, classes: &Classes) -> Result<Arc<Numbering>> {
        let is_given = self.manifest.classes.is_some();
        let list = self.contents.list().and_then(|list| std::path::absolute(list).ok());
        let column = Some(&*self.contents.table.names[self.cells.column]).filter(|name| !name.is_empty());
        let numbering = Numbering::new(list, column, &classes.names, is_given);
        if let Some(train) = self.manifest.train.clone().filter(|_| !is_given) {
            numbering.check_against_folder(train, give_the_classes())?;
        }
        numbering.open(give_the_classes())
    }

    /// Each image's class indices, rising.
    pub fn several(&self, classes: &Classes) -> Result<Vec<Vec<usize>>> {
        let mut labels = vec![Vec::new(); self.contents.len()];
        self.for_each_index(classes, |index, image| {
            labels[image].push(index);
            Ok(())
        })?;
        for labels in &mut labels {
            labels.sort_unstable();
            labels.dedup();
        }
        Ok(labels)
    }

    pub fn single(&self, classes: &Classes) -> Result<Vec<usize>> {
        let refuse = |image, what: &str, cure: &str| {
            let reason = format!(
                "{} has {what} in the column {}: {cure}",
                self.contents.name(image),
                self.cells.name()
            );
            self.contents.first_row(image).error(reason)
        };
        let mut labels = vec![None; self.contents.len()];
        self.for_each_index(classes, |index, image| match labels[image].replace(index) {
            Some(other) if other != index => {
                Err(refuse(image, "several labels", "use multi_labelled or, for a one-hot vector, valued"))
            }
            _ => Ok(()),
        })?;
        let blank =
            |image| refuse(image, "no label", "fill in the blank cell, drop the row, or use multi_labelled");
        labels.into_iter().enumerate().map(|(image, label)| label.ok_or_else(|| blank(image))).collect()
    }
}
