//! Turns columns' cells into numbers.

use super::cells::Cells;
use super::column::Choice;
use super::images::Contents;
use super::table::{ITEM_SEPARATOR, Origin, Table, TableRow, stands_for_missing};
use crate::error::Result;

struct NumberColumn<'a> {
    cells: Cells<'a>,
    separator: Option<char>,
    has_decimal_commas: bool,
    /// How many numbers each cell has: one, unless the cells are lists.
    items: usize,
}

/// Each image's numbers, with `missing` for those that are not there.
pub(super) fn of(
    contents: &Contents,
    choices: &[Choice],
    missing: Option<f64>,
    separator: Option<char>,
) -> Result<Vec<Vec<f64>>> {
    let table = &contents.table;
    let columns =
        table.find_columns(choices)?.into_iter().map(|index| NumberColumn::of(table, index, separator));
    let columns = columns.collect::<Result<Vec<_>>>()?;
    let count = columns.iter().map(|column| column.items).sum();
    let mut values = Vec::<Vec<f64>>::with_capacity(contents.len());
    for (image, row) in contents.rows() {
        let mut numbers = Vec::with_capacity(count);
        for column in &columns {
            column.read(row, missing, &mut numbers)?;
        }
        let is_same = |(a, b): (&f64, &f64)| a == b || a.is_nan() && b.is_nan();
        match values.get(image) {
            None => values.push(numbers),
            Some(earlier) if earlier.iter().zip(&numbers).all(is_same) => {}
            Some(_) => {
                let earlier = contents.first_row(image).place();
                return Err(row
                    .error(format!("{} has other values in {earlier}: keep one row", contents.name(image))));
            }
        }
    }
    Ok(values)
}

fn items_in(cell: &str, separator: Option<char>) -> impl Iterator<Item = &str> + Clone {
    cell.split(move |sign| sign == ITEM_SEPARATOR || Some(sign) == separator)
}

impl<'a> NumberColumn<'a> {
    fn of(table: &'a Table, index: usize, separator: Option<char>) -> Result<Self> {
        let cells = Cells::with_lists(table, index)?;
        let texts = || table.rows().map(|row| cells.of(row));
        // "1,234" may be over a thousand. Semicolons, or a cell such as "1,5", show that it is not.
        let shows_it = |cell: &str| match (table.origin, cell.split_once(',')) {
            (Origin::Delimited(b';'), Some(_)) => true,
            (Origin::Delimited(delimiter), Some((whole, decimals))) if delimiter != b',' => {
                decimals.len() != 3 || whole.trim_start_matches('-') == "0"
            }
            _ => false,
        };
        let has_decimal_commas = texts().any(shows_it);
        // With `1,5` in every cell, a comma that splits another column's labels would halve each number.
        let separator = separator.filter(|&sign| sign != ',' || !has_decimal_commas);
        let items = texts().map(|cell| items_in(cell, separator).count()).max().unwrap_or(1);
        Ok(Self { cells, separator, has_decimal_commas, items })
    }

    fn read(&self, row: TableRow, missing: Option<f64>, numbers: &mut Vec<f64>) -> Result<()> {
        let cell = self.cells.of(row);
        let for_blank = || {
            missing.ok_or_else(|| {
                let cure = "set valued's missing option (in Rust, missing_value)";
                let column = self.cells.name();
                row.error(format!(
                    "the column {column} has a blank value: to give it a number or NaN, {cure}"
                ))
            })
        };
        if cell.is_empty() {
            numbers.resize(numbers.len() + self.items, for_blank()?);
            return Ok(());
        }
        let items = items_in(cell, self.separator);
        let count = items.clone().count();
        if count != self.items {
            let reason = format!(
                "its list has {count} numbers, and another {}: write null for a missing one",
                self.items
            );
            return Err(row.error(reason));
        }
        for item in items.map(str::trim) {
            numbers.push(if item.is_empty() || stands_for_missing(item) {
                for_blank()?
            } else {
                self.number(item).map_err(|what| row.error(format!("\"{item}\" {what}")))?
            });
        }
        Ok(())
    }

    fn number(&self, text: &str) -> Result<f64, &'static str> {
        if let Some(truth) = ["false", "true"].iter().position(|word| text.eq_ignore_ascii_case(word)) {
            return Ok(truth as f64);
        }
        let parsed = match self.has_decimal_commas {
            true if text.contains('.') => {
                return Err(
                    "has a point in a column with decimal commas: use one of them, and no thousands separator",
                );
            }
            true => text.replace(',', ".").parse(),
            false => text.parse(),
        };
        let finite = parsed.ok().filter(|number: &f64| number.is_finite());
        finite.ok_or("is not a number: write it with a decimal point, and no thousands separator")
    }
}
