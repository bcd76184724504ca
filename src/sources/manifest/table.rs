//! A list's cells as text. They share one allocation, since there may be millions of rows.

use crate::error::{Error, Result};

pub const NOT_UTF_8: &str =
    "it is not UTF-8 text: unpack it if it is compressed, or save it as \"CSV UTF-8\"";
/// As a delimiter, this stands for any run of spaces and tabs.
pub const SPACES: u8 = b' ';

/// Where a table came from.
#[derive(Clone, Copy, PartialEq)]
pub enum ListFormat {
    /// Text with this byte between the cells.
    Delimited(u8),
    Json,
    Memory,
}

#[derive(Clone)]
pub struct ListTable {
    pub format: ListFormat,
    /// Each column's name. Without a header, they are empty.
    pub names: Vec<String>,
    pub header_line: Option<u64>,
    /// Whether the file has bytes that are not UTF-8. U+FFFD stands for them.
    pub has_foreign_bytes: bool,
    /// All the cells, one after another.
    text: String,
    /// Where each cell starts in `text`, and where the last one ends.
    cell_starts: Vec<u32>,
    /// Each cell's column, rising within a row. Only JSON has these, since its rows may each have
    /// other keys.
    cell_columns: Vec<u32>,
    rows: Vec<RowStart>,
}

#[derive(Clone)]
struct RowStart {
    /// An index into `cell_starts`.
    first_cell: u32,
    /// Its line in the file or, for a table in memory, its index.
    line: u32,
}

/// A cell of a row that need not have all the columns.
pub struct SparseCell {
    pub column: u32,
    pub text: String,
}

#[derive(Clone, Copy)]
pub struct TableRow<'a> {
    table: &'a ListTable,
    index: usize,
}

/// Makes an error that names a line of the list.
pub fn on_line(line: u64, reason: impl Into<String>) -> Error {
    Error::data(reason.into()).with_record(format!("line {line}"))
}

impl ListTable {
    /// Makes a table without columns or rows, with room for this much text.
    pub fn new(format: ListFormat, expected_bytes: usize) -> Self {
        Self {
            format,
            names: Vec::new(),
            header_line: None,
            has_foreign_bytes: false,
            text: String::with_capacity(expected_bytes),
            cell_starts: vec![0],
            cell_columns: Vec::new(),
            rows: Vec::new(),
        }
    }

    /// Makes a table in memory. It is an error if the columns differ in length.
    pub fn from_columns(names: Vec<String>, columns: Vec<Vec<impl AsRef<str>>>) -> Result<Self> {
        let rows = columns.first().map_or(0, Vec::len);
        for (name, cells) in names.iter().zip(&columns) {
            if cells.len() != rows {
                return Err(Error::invalid(format!(
                    "the column \"{}\" has {rows} rows, and \"{name}\" {}",
                    names[0],
                    cells.len()
                )));
            }
        }
        let mut table = Self {
            names,
            ..Self::new(ListFormat::Memory, 0)
        };
        for row in 0..rows {
            table.push(row as u64, columns.iter().map(|cells| &cells[row]))?;
        }
        Ok(table)
    }

    /// Adds a row whose cells are in the first columns.
    pub fn push(
        &mut self,
        line: u64,
        cells: impl IntoIterator<Item = impl AsRef<str>>,
    ) -> Result<()> {
        let first_cell = narrowed(self.cell_starts.len() - 1)?;
        self.rows.push(RowStart {
            first_cell,
            line: narrowed(line as usize)?,
        });
        for cell in cells {
            self.text.push_str(cell.as_ref());
            self.cell_starts.push(narrowed(self.text.len())?);
        }
        Ok(())
    }

    /// Adds a row of JSON.
    pub fn push_sparse(&mut self, line: u64, mut cells: Vec<SparseCell>) -> Result<()> {
        cells.sort_by_key(|cell| cell.column);
        self.cell_columns
            .extend(cells.iter().map(|cell| cell.column));
        self.push(line, cells.iter().map(|cell| &cell.text))
    }

    pub fn row_count(&self) -> usize {
        self.rows.len()
    }

    pub fn row(&self, index: usize) -> TableRow<'_> {
        TableRow { table: self, index }
    }

    pub fn rows(&self) -> impl Iterator<Item = TableRow<'_>> {
        (0..self.rows.len()).map(|index| self.row(index))
    }

    /// Returns the columns' names, up to the last that is not empty.
    pub fn named_columns(&self) -> &[String] {
        let last = self.names.iter().rposition(|name| !name.is_empty());
        &self.names[..last.map_or(0, |last| last + 1)]
    }

    /// Names a column for a message, by its position if it has no name.
    pub fn describe_column(&self, column: usize) -> String {
        let name = &self.names[column];
        if name.is_empty() {
            column.to_string()
        } else {
            format!("{name:?}")
        }
    }

    /// Refuses a column that has bytes which are not UTF-8. They matter only where they are read.
    pub fn check_is_text(&self, column: usize) -> Result<()> {
        if !self.has_foreign_bytes {
            return Ok(());
        }
        match self
            .rows()
            .find(|row| row.cell(column).contains(char::REPLACEMENT_CHARACTER))
        {
            Some(row) => Err(row.error(NOT_UTF_8)),
            None => Ok(()),
        }
    }
}

/// Offsets are kept in 32 bits, which halves the memory that a cell costs.
fn narrowed(count: usize) -> Result<u32> {
    u32::try_from(count).map_err(|_| Error::data("it is over the limit of 4 GiB"))
}

impl<'a> TableRow<'a> {
    /// Returns the cell's text. It is empty if the row has no such cell, since spreadsheets leave
    /// trailing ones out.
    pub fn cell(self, column: usize) -> &'a str {
        let Some(cell) = self.find_cell(column) else {
            return "";
        };
        let start = self.table.cell_starts[cell] as usize;
        let end = self.table.cell_starts[cell + 1] as usize;
        &self.table.text[start..end]
    }

    /// Returns the cell's index among all those of the table.
    fn find_cell(self, column: usize) -> Option<usize> {
        let table = self.table;
        let first = table.rows[self.index].first_cell as usize;
        let end = match table.rows.get(self.index + 1) {
            Some(next) => next.first_cell as usize,
            None => table.cell_starts.len() - 1,
        };
        let offset = match table.format {
            ListFormat::Json => table.cell_columns[first..end]
                .binary_search(&(column as u32))
                .ok()?,
            ListFormat::Delimited(_) | ListFormat::Memory => column,
        };
        if offset < end - first {
            Some(first + offset)
        } else {
            None
        }
    }

    pub fn index(self) -> usize {
        self.index
    }

    /// Says where the row is, for a message.
    pub fn place(self) -> String {
        let unit = if self.table.format == ListFormat::Memory {
            "row"
        } else {
            "line"
        };
        format!("{unit} {}", self.table.rows[self.index].line)
    }

    pub fn error(self, reason: impl Into<String>) -> Error {
        Error::data(reason.into()).with_record(self.place())
    }
}
