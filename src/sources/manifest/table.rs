//! A list's cells as text, in one allocation, since there may be millions of rows.

use std::collections::HashMap;

use crate::error::{Error, Result};
use crate::language::spelled;

/// Between the items of a cell that is a list: ASCII's unit separator.
pub(super) const ITEM_SEPARATOR: char = '\u{1f}';
/// What spreadsheets and pandas write where a value is missing.
const MISSING: [&str; 10] = ["na", "n/a", "#n/a", "<na>", "nan", "null", "-", "#value!", "#ref!", "#name?"];

#[derive(Clone, Copy, PartialEq)]
pub(super) enum Origin {
    Delimited(u8),
    JsonLines,
    Memory,
}

pub(super) struct Table {
    pub origin: Origin,
    /// Without a header, each is empty.
    pub names: Vec<String>,
    pub header_line: Option<u64>,
    text: String,
    /// Where each cell starts in `text`, and where the last ends.
    cell_starts: Vec<u32>,
    rows: Vec<RowStart>,
}

struct RowStart {
    first_cell: u32,
    line: u32,
}

#[derive(Clone, Copy)]
pub(super) struct TableRow<'a> {
    table: &'a Table,
    index: usize,
}

pub(super) fn by_position_instead() -> &'static str {
    spelled(
        "for a list without a header, use Manifest::open_by_position",
        "for a list without a header, give the column's position as an int",
    )
}

pub(super) fn on_line(line: u64, reason: impl Into<String>) -> Error {
    Error::data(reason.into()).with_record(format!("line {line}"))
}

pub(super) fn stands_for_missing(cell: &str) -> bool {
    MISSING.iter().any(|word| cell.eq_ignore_ascii_case(word))
}

pub(super) fn folded(name: &str) -> String {
    name.split_whitespace().collect::<Vec<_>>().join(" ").to_lowercase()
}

impl Table {
    pub fn new(origin: Origin, names: Vec<String>, expected_bytes: usize) -> Self {
        let text = String::with_capacity(expected_bytes);
        Self { origin, names, header_line: None, text, cell_starts: vec![0], rows: Vec::new() }
    }

    /// For a table in memory, `line` is the row's index.
    pub fn push(&mut self, line: u64, cells: impl IntoIterator<Item = impl AsRef<str>>) -> Result<()> {
        let small =
            |count: usize| u32::try_from(count).map_err(|_| Error::data("it is over the limit of 4 GiB"));
        self.rows
            .push(RowStart { first_cell: small(self.cell_starts.len() - 1)?, line: small(line as usize)? });
        for cell in cells {
            self.text.push_str(cell.as_ref());
            self.cell_starts.push(small(self.text.len())?);
        }
        Ok(())
    }

    pub fn row(&self, index: usize) -> TableRow<'_> {
        TableRow { table: self, index }
    }

    pub fn rows(&self) -> impl ExactSizeIterator<Item = TableRow<'_>> {
        (0..self.rows.len()).map(|index| self.row(index))
    }

    /// The names up to the last that is not empty.
    pub fn columns(&self) -> impl Iterator<Item = &str> {
        let len = self.names.iter().rposition(|name| !name.is_empty()).map_or(0, |last| last + 1);
        self.names[..len].iter().map(String::as_str)
    }

    /// By its name, then by that in other letter case or spacing, then by its position.
    pub fn column(&self, name: &str) -> Result<usize> {
        Ok(self.find_columns(&[name])?[0])
    }

    /// Each one's [`column`](Self::column). A list may have one for each of 20,000 classes.
    pub fn find_columns(&self, names: &[impl AsRef<str>]) -> Result<Vec<usize>> {
        let mut by_folded_name = HashMap::<_, Vec<_>>::new();
        for (column, name) in self.names.iter().enumerate() {
            by_folded_name.entry(folded(name)).or_default().push(column);
        }
        let find = |name: &str| {
            self.choose_column(name, by_folded_name.get(&folded(name)).map_or(&[], |alike| alike))
        };
        names.iter().map(|name| find(name.as_ref())).collect()
    }

    fn choose_column(&self, name: &str, alike: &[usize]) -> Result<usize> {
        let exact: Vec<_> = alike.iter().copied().filter(|&column| self.names[column] == name).collect();
        let named = if exact.is_empty() { alike } else { &exact };
        let position = name.parse().ok().filter(|&position| position < self.names.len());
        let reason = match (named, position) {
            (&[column], _) | (&[], Some(column)) => return Ok(column),
            ([], None) if self.columns().next().is_none() => format!(
                "there is no column \"{name}\": without a header, the columns are 0 to {}",
                self.names.len().saturating_sub(1)
            ),
            ([], None) => format!("there is no column \"{name}\", only {:?}", Vec::from_iter(self.columns())),
            _ => format!("several columns are named \"{name}\": rename one or, {}", by_position_instead()),
        };
        Err(match self.header_line {
            Some(line) => on_line(line, reason),
            None => Error::data(reason),
        })
    }
}

impl<'a> TableRow<'a> {
    /// Empty past the row's end, since spreadsheets leave trailing cells out.
    pub fn cell(self, column: usize) -> &'a str {
        let Table { text, cell_starts, rows, .. } = self.table;
        let cell = rows[self.index].first_cell as usize + column;
        let end = rows.get(self.index + 1).map_or(cell_starts.len() - 1, |next| next.first_cell as usize);
        if cell < end { &text[cell_starts[cell] as usize..cell_starts[cell + 1] as usize] } else { "" }
    }

    pub fn place(self) -> String {
        let unit = if self.table.origin == Origin::Memory { "row" } else { "line" };
        format!("{unit} {}", self.table.rows[self.index].line)
    }

    pub fn error(self, reason: String) -> Error {
        Error::data(reason).with_record(self.place())
    }
}
