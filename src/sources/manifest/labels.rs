//! Turns a column's cells into class indices.

use std::collections::{BTreeMap, HashMap};
use std::ops::Range;

use super::Manifest;
use super::images::Contents;
use super::lines::SPACES;
use super::table::{ITEM_SEPARATOR, Origin, Table, TableRow, folded, stands_for_missing};
use crate::error::Result;
use crate::language::spelled;
use crate::sources::classes::{Classes, LabelPattern, MOST_CLASS_INDEX};

fn give_the_classes() -> &'static str {
    spelled("give with_classes the list of classes", "pass the list of classes as classes=")
}

fn is_spaced_without_header(table: &Table) -> bool {
    table.origin == Origin::Delimited(SPACES) && table.header_line.is_none()
}

/// One column, read as classes.
pub(super) struct LabelColumn<'a> {
    contents: &'a Contents,
    name: &'a str,
    /// One, unless spaces split both the cells and the labels: then the rest of the line.
    columns: Range<usize>,
    separator: Option<char>,
    pattern: Option<LabelPattern>,
    given: Option<&'a [String]>,
}

impl<'a> LabelColumn<'a> {
    pub fn of(manifest: &'a Manifest, name: &'a str) -> Result<Self> {
        let table = &manifest.contents.table;
        let column = table.column(name)?;
        let takes_the_rest = is_spaced_without_header(table) && manifest.separator == Some(' ');
        Ok(Self {
            contents: &manifest.contents,
            name,
            columns: column..if takes_the_rest { table.names.len() } else { column + 1 },
            separator: manifest.separator,
            pattern: manifest.pattern.as_deref().map(LabelPattern::new).transpose()?,
            given: manifest.classes.as_deref(),
        })
    }

    fn parts_in(&self, row: TableRow<'a>) -> impl Iterator<Item = &'a str> {
        let is_separator = |sign| sign == ITEM_SEPARATOR || Some(sign) == self.separator;
        let parts = self.columns.clone().flat_map(move |column| row.cell(column).split(is_separator));
        parts.map(str::trim).filter(|part| !part.is_empty())
    }

    /// Calls `take` with each label, its row, and the index of its image.
    fn for_each(&self, mut take: impl FnMut(&'a str, TableRow<'a>, usize) -> Result<()>) -> Result<()> {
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
            // pandas writes the class 1 as "1.0" in a column that has a gap.
            let index = classes.index_of(label).or_else(|| classes.index_of(label.strip_suffix(".0")?));
            take(index.ok_or_else(|| row.error(format!("\"{label}\" is not in the list of classes")))?, image)
        })
    }

    pub fn classes(&self) -> Result<Classes> {
        if let Some(names) = self.given {
            return Classes::named(names.to_vec());
        }
        let mut first_rows = BTreeMap::new();
        self.for_each(|label, row, _| {
            first_rows.entry(label).or_insert(row);
            Ok(())
        })?;
        match first_rows.keys().find(|label| as_number(label).is_some()) {
            Some(example) => of_numbers(&first_rows, example),
            None => of_names(&first_rows),
        }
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
            let reason = format!("{} has {what} in \"{}\": {cure}", self.contents.name(image), self.name);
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

    /// What looks like a mistake in classes that no list has given.
    pub fn doubt(&self, classes: &Classes, labels: impl Iterator<Item = usize>) -> Option<String> {
        if self.given.is_some() {
            return None;
        }
        let mut is_used = vec![false; classes.names.len()];
        for label in labels {
            is_used[label] = true;
        }
        let (used, name) = (is_used.iter().filter(|&&is_used| is_used).count(), self.name);
        if let Some(doubt) = classes.doubt_of_twins(give_the_classes()) {
            Some(doubt)
        } else if classes.names == ["0", "1"] && self.has_lists_of_one_length() {
            Some(format!(
                "the cells of \"{name}\" look like one-hot vectors, and are read as lists of classes: use valued"
            ))
        } else if classes.names.iter().all(|class| class.contains("e+") && class.parse::<f64>().is_ok())
            && used > 0
        {
            Some(format!(
                "the numbers in \"{name}\" have exponents, so they are sorted as text: write them as integers"
            ))
        } else if self.may_cut_labels() {
            Some(format!(
                "the column \"{name}\" may hold only each label's first word: separate the cells with commas or tabs, or {}",
                give_the_classes()
            ))
        } else if used == 1 && self.contents.len() > 1 {
            Some(format!("the column \"{name}\" has only one class: name another, or use unlabelled"))
        } else if used > 1 && used + 1 == is_used.len() && !is_used[0] {
            Some(format!(
                "the labels in \"{name}\" run from 1 to {used}, which makes {} classes: to count from 0, {}",
                used + 1,
                give_the_classes()
            ))
        } else {
            None
        }
    }

    fn has_lists_of_one_length(&self) -> bool {
        let mut lengths = self.contents.rows().map(|(_, row)| self.parts_in(row).count());
        lengths.next().is_some_and(|first| first > 1 && lengths.all(|length| length == first))
    }

    /// Whether a list between spaces has words both in this column and in the next.
    fn may_cut_labels(&self) -> bool {
        let is_word =
            |cell: &str| cell.chars().next().is_some_and(char::is_alphabetic) && !cell.contains(['.', '/']);
        let is_cut =
            |row: TableRow| is_word(row.cell(self.columns.start)) && is_word(row.cell(self.columns.end));
        is_spaced_without_header(&self.contents.table) && self.contents.table.rows().all(is_cut)
    }
}

fn of_numbers(labels: &BTreeMap<&str, TableRow>, example: &str) -> Result<Classes> {
    let mut indices = HashMap::new();
    for (&label, row) in labels {
        let refuse = |what: &str, other_cure: &str| {
            row.error(format!("\"{label}\" {what}: {other_cure}, or {}", give_the_classes()))
        };
        let Some(number) = as_number(label) else {
            let has_several = label.split([' ', ',', ';', '|']).all(|part| as_number(part).is_some());
            let cure = if has_several { "split it with label_separator" } else { "correct it" };
            return Err(refuse(&format!("is text among numbers such as {example}"), cure));
        };
        // "1.000" is one in some countries and a thousand in others.
        if label.rsplit_once(['.', ',']).is_some_and(|(_, digits)| digits.len() == 3) {
            return Err(refuse("could have a decimal or a thousands separator", "correct it"));
        }
        if !(0.0..=MOST_CLASS_INDEX as f64).contains(&number) || number.fract() != 0.0 {
            return Err(refuse("is no class index", "use valued"));
        }
        indices.insert(label.to_owned(), number as usize);
    }
    Ok(Classes::of_numbers(indices))
}

fn of_names(labels: &BTreeMap<&str, TableRow>) -> Result<Classes> {
    let mut seen = HashMap::new();
    for (label, row) in labels {
        let refuse = |what: String| row.error(format!("{what}: correct it, or {}", give_the_classes()));
        if label.contains('\n') || stands_for_missing(label) {
            return Err(refuse(format!("{label:.60?} does not look like a class")));
        }
        if let Some(twin) = seen.insert(folded(label), label) {
            return Err(refuse(format!("\"{label}\" and \"{twin}\" differ only in letter case or spaces")));
        }
    }
    Classes::named(labels.keys().map(|&label| label.to_owned()).collect())
}

/// Digits, perhaps with a sign, and a decimal point or comma.
fn as_number(label: &str) -> Option<f64> {
    let is_plain = label.chars().all(|character| character.is_ascii_digit() || "+-.,".contains(character));
    label.replace(',', ".").parse().ok().filter(|_| is_plain)
}
