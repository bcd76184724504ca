//! Turns columns' cells into numbers.

use super::images::Contents;
use super::table::{ITEM_SEPARATOR, Origin, Table, TableRow, stands_for_missing};
use crate::error::Result;

struct NumberColumn {
    index: usize,
    has_decimal_commas: bool,
    /// How many numbers each cell has: one, unless the cells are lists.
    items: usize,
}

/// Each image's numbers, with NaN for those that are missing.
pub(super) fn of(contents: &Contents, names: &[impl AsRef<str>]) -> Result<Vec<Vec<f64>>> {
    let table = &contents.table;
    let columns: Vec<_> =
        table.find_columns(names)?.into_iter().map(|index| NumberColumn::of(table, index)).collect();
    let count = columns.iter().map(|column| column.items).sum();
    let mut values = Vec::<Vec<f64>>::with_capacity(contents.len());
    for (image, row) in contents.rows() {
        let mut numbers = Vec::with_capacity(count);
        for column in &columns {
            column.read(row, &mut numbers)?;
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

impl NumberColumn {
    fn of(table: &Table, index: usize) -> Self {
        let cells = || table.rows().map(|row| row.cell(index));
        // "1,234" may be over a thousand. Semicolons, or a cell such as "1,5", show that it is not.
        let shows_it = |cell: &str| match (table.origin, cell.split_once(',')) {
            (Origin::Delimited(b';'), Some(_)) => true,
            (Origin::Delimited(delimiter), Some((whole, decimals))) if delimiter != b',' => {
                decimals.len() != 3 || whole.trim_start_matches('-') == "0"
            }
            _ => false,
        };
        let items = cells().map(|cell| cell.split(ITEM_SEPARATOR).count()).max().unwrap_or(1);
        Self { index, has_decimal_commas: cells().any(shows_it), items }
    }

    fn read(&self, row: TableRow, numbers: &mut Vec<f64>) -> Result<()> {
        let cell = row.cell(self.index);
        if cell.is_empty() {
            numbers.resize(numbers.len() + self.items, f64::NAN);
            return Ok(());
        }
        let items = cell.split(ITEM_SEPARATOR);
        let count = items.clone().count();
        if count != self.items {
            let reason = format!(
                "its list has {count} numbers, and another {}: write null for a missing one",
                self.items
            );
            return Err(row.error(reason));
        }
        for item in items {
            numbers.push(self.number(item.trim()).map_err(|what| row.error(format!("\"{item}\" {what}")))?);
        }
        Ok(())
    }

    fn number(&self, text: &str) -> Result<f64, &'static str> {
        if text.is_empty() || stands_for_missing(text) {
            return Ok(f64::NAN);
        }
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
