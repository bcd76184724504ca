//! A list's cells as text, in one allocation, since there may be millions of rows.

use std::collections::HashMap;

use super::column::Choice;
use crate::error::{Error, Result};

/// Between the items of a cell that is a list: ASCII's unit separator.
pub(super) const ITEM_SEPARATOR: char = '\u{1f}';
pub(super) const NOT_UTF_8: &str =
    "it is not UTF-8 text: unpack it if it is compressed, or save it as \"CSV UTF-8\"";
/// What spreadsheets and pandas write where a value is missing.
const MISSING: [&str; 11] =
    ["na", "n/a", "#n/a", "<na>", "nan", "null", "-", "#value!", "#ref!", "#name?", "#div/0!"];

#[derive(Clone, Copy, PartialEq)]
pub(super) enum Origin {
    Delimited(u8),
    Json,
    Memory,
}

#[derive(Clone)]
pub(super) struct Table {
    pub origin: Origin,
    /// Without a header, each is empty.
    pub names: Vec<String>,
    pub header_line: Option<u64>,
    /// The file is not all UTF-8, and U+FFFD stands for the bytes that are not.
    pub has_foreign_bytes: bool,
    text: String,
    /// Where each cell starts in `text`, and where the last ends.
    cell_starts: Vec<u32>,
    /// For JSON, whose rows have only some of the keys: each cell's column, rising within a row.
    cell_columns: Vec<u32>,
    rows: Vec<RowStart>,
}

#[derive(Clone)]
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
    "for a list without a header, give the column's position as an integer"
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
        Self {
            origin,
            names,
            header_line: None,
            has_foreign_bytes: false,
            text,
            cell_starts: vec![0],
            cell_columns: Vec::new(),
            rows: Vec::new(),
        }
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

    /// A row of JSON, with each cell after its column.
    pub fn push_sparse(&mut self, line: u64, mut cells: Vec<(u32, String)>) -> Result<()> {
        cells.sort_by_key(|&(column, _)| column);
        self.cell_columns.extend(cells.iter().map(|(column, _)| column));
        self.push(line, cells.iter().map(|(_, cell)| cell))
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

    /// A name is looked for as it is, then in other letter case or spacing, and then taken as a position.
    pub fn column(&self, choice: Choice) -> Result<usize> {
        Ok(self.find_columns(&[choice])?[0])
    }

    /// Each one's [`column`](Self::column). A list may have one for each of 20,000 classes.
    pub fn find_columns(&self, choices: &[Choice]) -> Result<Vec<usize>> {
        let mut by_folded_name = HashMap::<_, Vec<_>>::new();
        for (column, name) in self.names.iter().enumerate() {
            by_folded_name.entry(folded(name)).or_default().push(column);
        }
        let mut columns = Vec::new();
        // Of the texts that are numbers, one that is a name and one that is not.
        let mut as_name = None;
        let mut as_position = None;
        for &choice in choices {
            let column = match choice {
                Choice::Position(position) => self.at(position),
                Choice::Name(name) => match (by_folded_name.get(&folded(name)), name.parse::<usize>()) {
                    (Some(alike), number) => {
                        as_name = as_name.or(number.ok());
                        self.one_of(alike, name)
                    }
                    (None, Ok(position)) if position < self.names.len() => {
                        as_position = Some(position);
                        Ok(position)
                    }
                    (None, _) => Err(self.lacks(name)),
                },
            };
            columns.push(column.map_err(|reason| self.on_header(reason))?);
        }
        if let Some((name, position)) = as_name.zip(as_position) {
            return Err(self.on_header(format!(
                "\"{name}\" is a column's name, and \"{position}\" can only be a position: give positions as integers"
            )));
        }
        for &column in &columns {
            self.check_is_text(column)?;
        }
        Ok(columns)
    }

    fn at(&self, position: usize) -> Result<usize, String> {
        if self.origin == Origin::Json {
            return Err("the keys of JSON have no order: give the column's name".into());
        }
        if position >= self.names.len() {
            return Err(format!(
                "there is no column {position}: an integer is a position, from 0 to {}, and a name is a string",
                self.names.len().saturating_sub(1)
            ));
        }
        Ok(position)
    }

    fn one_of(&self, alike: &[usize], name: &str) -> Result<usize, String> {
        let exact: Vec<_> = alike.iter().copied().filter(|&column| self.names[column] == name).collect();
        match (&exact[..], alike) {
            (&[column], _) | ([], &[column]) => Ok(column),
            _ => Err(format!("several columns are named \"{name}\": rename one, or give its position")),
        }
    }

    fn lacks(&self, name: &str) -> String {
        if self.has_foreign_bytes && !name.is_ascii() {
            format!("there is no column \"{name}\", and {NOT_UTF_8}")
        } else if self.columns().next().is_none() {
            let last = self.names.len().saturating_sub(1);
            format!("there is no column \"{name}\": without a header, the columns are 0 to {last}")
        } else {
            format!("there is no column \"{name}\", only {:?}", Vec::from_iter(self.columns()))
        }
    }

    fn on_header(&self, reason: String) -> Error {
        match self.header_line {
            Some(line) => on_line(line, reason),
            None => Error::data(reason),
        }
    }

    /// Foreign bytes matter only in a column that is read.
    pub fn check_is_text(&self, column: usize) -> Result<()> {
        if !self.has_foreign_bytes {
            return Ok(());
        }
        match self.rows().find(|row| row.cell(column).contains(char::REPLACEMENT_CHARACTER)) {
            Some(row) => Err(row.error(NOT_UTF_8.into())),
            None => Ok(()),
        }
    }

    /// For a message.
    pub fn name_of(&self, column: usize) -> String {
        if self.names[column].is_empty() { column.to_string() } else { format!("{:?}", self.names[column]) }
    }
}

impl<'a> TableRow<'a> {
    /// Empty past the row's end, since spreadsheets leave trailing cells out.
    pub fn cell(self, column: usize) -> &'a str {
        let Table { origin, text, cell_starts, cell_columns, rows, .. } = self.table;
        let first = rows[self.index].first_cell as usize;
        let end = rows.get(self.index + 1).map_or(cell_starts.len() - 1, |next| next.first_cell as usize);
        let cell = match origin {
            Origin::Json => {
                cell_columns[first..end].binary_search(&(column as u32)).map_or(end, |nth| first + nth)
            }
            Origin::Delimited(_) | Origin::Memory => first + column,
        };
        if cell < end { &text[cell_starts[cell] as usize..cell_starts[cell + 1] as usize] } else { "" }
    }

    pub fn index(self) -> usize {
        self.index
    }

    pub fn place(self) -> String {
        let unit = if self.table.origin == Origin::Memory { "row" } else { "line" };
        format!("{unit} {}", self.table.rows[self.index].line)
    }

    pub fn error(self, reason: String) -> Error {
        Error::data(reason).with_record(self.place())
    }
}
