//! One column's cells, each of which has any number of items.

use super::printed_lists::{is_plainly_list, items_of};
use crate::error::Result;
use crate::sources::manifest::cell_text::ITEM_SEPARATOR;
use crate::sources::manifest::table::{ListTable, TableRow};

pub struct ColumnCells<'a> {
    table: &'a ListTable,
    pub column: usize,
    /// Each row's cell, unless the cells are read as they stand.
    rewritten: Option<Vec<Box<str>>>,
}

impl<'a> ColumnCells<'a> {
    pub fn as_they_stand(table: &'a ListTable, column: usize) -> Self {
        Self {
            table,
            column,
            rewritten: None,
        }
    }

    /// Reads a printed list as its items, provided that some cell shows that the column has lists.
    pub fn with_lists(table: &'a ListTable, column: usize) -> Result<Self> {
        if !table.rows().any(|row| is_plainly_list(row.cell(column))) {
            return Ok(Self::as_they_stand(table, column));
        }
        let mut rewritten = Vec::with_capacity(table.row_count());
        for row in table.rows() {
            let cell = row.cell(column);
            match items_of(cell) {
                Some(items) => rewritten.push(items.into()),
                None if cell.starts_with(['[', '{']) => {
                    return Err(row.error(format!(
                        "{cell:.60?} is no whole list: correct it or, if it is a class's name, \
                         list it in the classes option (in Rust, with_classes)"
                    )));
                }
                None => rewritten.push(cell.into()),
            }
        }
        Ok(Self {
            table,
            column,
            rewritten: Some(rewritten),
        })
    }

    /// Takes the cells from `column` to the end of each row as one, with spaces between them.
    pub fn to_end_of_line(table: &'a ListTable, column: usize) -> Result<Self> {
        let columns = column..table.names.len();
        for column in columns.clone() {
            table.check_is_text(column)?;
        }
        let joined = |row: TableRow| {
            let cells: Vec<_> = columns.clone().map(|column| row.cell(column)).collect();
            cells.join(" ").into()
        };
        Ok(Self {
            table,
            column,
            rewritten: Some(table.rows().map(joined).collect()),
        })
    }

    pub fn text(&self, row: TableRow) -> &str {
        match &self.rewritten {
            Some(cells) => &cells[row.index()],
            None => self.table.row(row.index()).cell(self.column),
        }
    }

    /// Splits a row's cell between a list's items, and at `separator`. An item may be blank.
    pub fn items(&self, row: TableRow, separator: Option<char>) -> impl Iterator<Item = &str> {
        let is_separator = move |sign| sign == ITEM_SEPARATOR || Some(sign) == separator;
        self.text(row).split(is_separator).map(str::trim)
    }

    /// Names the column for a message.
    pub fn describe(&self) -> String {
        self.table.describe_column(self.column)
    }
}
