//! Turns columns' cells into numbers.

use super::cells::ColumnCells;
use super::options::LabelOptions;
use crate::error::Result;
use crate::sources::manifest::cell_text::stands_for_missing;
use crate::sources::manifest::column::ColumnChoice;
use crate::sources::manifest::header::find_columns;
use crate::sources::manifest::images::ListedImages;
use crate::sources::manifest::table::{ListFormat, ListTable, TableRow};

/// Returns each image's numbers in these columns. Rows of one image must agree.
pub fn values_of_each(
    images: &ListedImages,
    choices: &[ColumnChoice],
    options: &LabelOptions,
) -> Result<Vec<Vec<f64>>> {
    let table = &images.table;
    let mut columns = Vec::new();
    for position in find_columns(table, choices)? {
        columns.push(NumberColumn::new(table, position, options)?);
    }
    let count = columns.iter().map(|column| column.numbers_per_cell).sum();

    let mut values = Vec::<Vec<f64>>::with_capacity(images.len());
    for row in table.rows() {
        let mut numbers = Vec::with_capacity(count);
        for column in &columns {
            column.read(row, &mut numbers)?;
        }
        // Images are numbered by their first rows, so one that has no values yet is the next.
        let image = images.image_of(row);
        match values.get(image) {
            None => values.push(numbers),
            Some(earlier) if are_same(earlier, &numbers) => {}
            Some(_) => {
                let name = images.name(image);
                let earlier = images.first_row(image).place();
                return Err(row.error(format!(
                    "{name} has other values in {earlier}: keep one row"
                )));
            }
        }
    }
    Ok(values)
}

fn are_same(ours: &[f64], theirs: &[f64]) -> bool {
    ours.iter()
        .zip(theirs)
        .all(|(a, b)| a == b || (a.is_nan() && b.is_nan()))
}

/// A column whose cells each have equally many numbers.
pub struct NumberColumn<'a> {
    cells: ColumnCells<'a>,
    separator: Option<char>,
    /// The number for a blank, if the user has given one.
    missing: Option<f64>,
    has_decimal_commas: bool,
    /// This is 1, unless the cells are lists.
    numbers_per_cell: usize,
}

impl<'a> NumberColumn<'a> {
    pub fn new(table: &'a ListTable, position: usize, options: &LabelOptions) -> Result<Self> {
        let cells = ColumnCells::with_lists(table, position)?;
        let has_decimal_commas = table
            .rows()
            .any(|row| shows_decimal_comma(cells.text(row), table.format));
        // A comma that is meant for another column's labels would cut each `1,5` here in two.
        let separator = match options.separator {
            Some(',') if has_decimal_commas => None,
            separator => separator,
        };
        let counts = table.rows().map(|row| cells.items(row, separator).count());
        let numbers_per_cell = counts.max().unwrap_or(1);
        Ok(Self {
            cells,
            separator,
            missing: options.missing,
            has_decimal_commas,
            numbers_per_cell,
        })
    }

    /// Appends the numbers of a row's cell.
    pub fn read(&self, row: TableRow, numbers: &mut Vec<f64>) -> Result<()> {
        if self.cells.text(row).is_empty() {
            numbers.resize(
                numbers.len() + self.numbers_per_cell,
                self.value_of_blank(row)?,
            );
            return Ok(());
        }
        let count = self.cells.items(row, self.separator).count();
        if count != self.numbers_per_cell {
            return Err(row.error(format!(
                "its list has {count} numbers, and another {}: write null for a missing one",
                self.numbers_per_cell
            )));
        }
        for item in self.cells.items(row, self.separator) {
            let number = if item.is_empty() || stands_for_missing(item) {
                self.value_of_blank(row)?
            } else {
                self.parse(item)
                    .map_err(|what| row.error(format!("\"{item}\" {what}")))?
            };
            numbers.push(number);
        }
        Ok(())
    }

    fn value_of_blank(&self, row: TableRow) -> Result<f64> {
        self.missing.ok_or_else(|| {
            row.error(format!(
                "the column {} has a blank value: to give it a number or NaN, \
                 set valued's missing option (in Rust, missing_value)",
                self.cells.describe()
            ))
        })
    }

    fn parse(&self, text: &str) -> Result<f64, &'static str> {
        if text.eq_ignore_ascii_case("false") {
            return Ok(0.0);
        }
        if text.eq_ignore_ascii_case("true") {
            return Ok(1.0);
        }
        if self.has_decimal_commas && text.contains('.') {
            return Err("has a point in a column with decimal commas: \
                        use one of them, and no thousands separator");
        }
        let parsed: Result<f64, _> = if self.has_decimal_commas {
            text.replace(',', ".").parse()
        } else {
            text.parse()
        };
        match parsed {
            Ok(number) if number.is_finite() => Ok(number),
            _ => Err("is not a number: write it with a decimal point, and no thousands separator"),
        }
    }
}

/// Whether a cell has a comma that must be a decimal one. "1,234" alone may be over a thousand.
fn shows_decimal_comma(cell: &str, format: ListFormat) -> bool {
    let Some((whole, decimals)) = cell.split_once(',') else {
        return false;
    };
    match format {
        // Spreadsheets write semicolons where the comma is decimal, and commas where it is not.
        ListFormat::Delimited(b';') => true,
        ListFormat::Delimited(b',') | ListFormat::Json | ListFormat::Memory => false,
        ListFormat::Delimited(_) => decimals.len() != 3 || whole.trim_start_matches('-') == "0",
    }
}
