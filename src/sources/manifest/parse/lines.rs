//! Splits a list's text into lines of cells. A quoted cell may make one span several of the file's.

use std::io::Read;

use csv::{ReaderBuilder, StringRecord};

use crate::error::Error;
use crate::sources::file_kinds::has_image_extension;
use crate::sources::manifest::cell_text::{folded, stands_for_missing};
use crate::sources::manifest::ids::FileFinder;
use crate::sources::manifest::table::{SPACES, on_line};

/// This is added as a last line. If it does not come out as one, a quote has swallowed the end of
/// the file, which the csv crate does not report.
const SENTINEL: &str = "\u{1}end";

#[derive(Clone)]
pub struct ListLine {
    /// Where it begins in the file, counted from 1.
    pub number: u64,
    cells: StringRecord,
}

/// Returns the lines that have anything in them, up to the end of the file.
pub fn lines_of(text: &str, delimiter: u8) -> impl Iterator<Item = ListLine> {
    // Between spaces, a quote before any word of a comment would open a cell. So quotes count
    // there only if a row has one.
    let is_quoted_row = |line: &str| line.contains('"') && !line.trim_start().starts_with('#');
    let has_quoting =
        delimiter != SPACES || (text.contains('"') && text.lines().any(is_quoted_row));
    let bytes = text.as_bytes().chain(&b"\n"[..]).chain(SENTINEL.as_bytes());
    let reader = ReaderBuilder::new()
        .has_headers(false)
        .flexible(true)
        .delimiter(delimiter)
        .quoting(has_quoting)
        .from_reader(bytes);

    // Text in memory, with any number of cells in a row, cannot fail to parse.
    let records = reader.into_records().flatten();
    records
        .take_while(|cells| cells.get(0) != Some(SENTINEL))
        .map(move |cells| ListLine::new(line_number(&cells, text), cells, delimiter))
        .filter(|line| line.width() > 0)
}

fn line_number(cells: &StringRecord, text: &str) -> u64 {
    let Some(position) = cells.position() else {
        return 0;
    };
    // A record's position is before the empty lines that lead up to it.
    let rest = text
        .as_bytes()
        .get(position.byte() as usize..)
        .unwrap_or_default();
    let empty_lines = rest.iter().take_while(|&&byte| byte == b'\n').count();
    position.line() + empty_lines as u64
}

/// The csv crate splits at each single space. This makes a run of spaces and tabs one delimiter.
fn without_gaps(cells: StringRecord) -> StringRecord {
    if cells
        .iter()
        .all(|cell| !cell.is_empty() && !cell.contains('\t'))
    {
        return cells;
    }
    cells
        .iter()
        .flat_map(|cell| cell.split('\t'))
        .filter(|cell| !cell.is_empty())
        .collect()
}

impl ListLine {
    fn new(number: u64, cells: StringRecord, delimiter: u8) -> Self {
        let cells = if delimiter == SPACES {
            without_gaps(cells)
        } else {
            cells
        };
        Self { number, cells }
    }

    /// Returns a cell without the spaces around it. Past the line's end it is empty.
    pub fn cell(&self, column: usize) -> &str {
        let cell = self.cells.get(column).unwrap_or_default();
        // Files that were joined together keep their byte-order marks.
        let cell = cell.trim_start_matches('\u{feff}').trim();
        // After `, ` the csv crate takes quotes for text.
        match cell
            .strip_prefix('"')
            .and_then(|rest| rest.strip_suffix('"'))
        {
            Some(unquoted) => unquoted.trim(),
            None => cell,
        }
    }

    /// Returns the number of cells, with any empty ones at the end.
    pub fn cell_count(&self) -> usize {
        self.cells.len()
    }

    /// Returns the number of cells up to the last that is not empty.
    pub fn width(&self) -> usize {
        let last = (0..self.cell_count()).rfind(|&column| !self.cell(column).is_empty());
        last.map_or(0, |last| last + 1)
    }

    pub fn cells(&self) -> impl Iterator<Item = &str> {
        (0..self.cell_count()).map(|column| self.cell(column))
    }

    /// Returns the cells up to the last that is not empty.
    pub fn filled(&self) -> impl Iterator<Item = &str> {
        self.cells().take(self.width())
    }

    /// Whether the two have as many cells, with the empty ones at their ends or without.
    pub fn is_as_wide_as(&self, other: &Self) -> bool {
        self.width() == other.width() || self.cell_count() == other.cell_count()
    }

    /// Whether this could be a header with a column of that name.
    pub fn has_column(&self, name: &str) -> bool {
        let name = folded(name);
        self.cells().any(|cell| folded(cell) == name)
    }

    pub fn has_unclosed_quote(&self) -> bool {
        self.cells.as_slice().ends_with(SENTINEL)
    }

    pub fn spans_lines(&self) -> bool {
        self.cells.as_slice().contains('\n')
    }

    pub fn begins_with_hash(&self) -> bool {
        self.cell(0).starts_with('#')
    }

    /// Whether the line begins with `#` and shows no sign of being a row.
    pub fn may_be_comment(&self, id_column: usize, finder: &FileFinder) -> bool {
        // A spreadsheet writes `#N/A` for a cell that it has lost.
        if !self.begins_with_hash() || stands_for_missing(self.cell(0)) {
            return false;
        }
        // A file may be named `#1.jpg`, and a label before the id may be `#f00`.
        let id = self.cell(id_column);
        let has_id = finder.knows(id) || (id_column > 0 && has_image_extension(id));
        !has_id
    }

    /// Returns the line without the `#` that it begins with.
    pub fn uncommented(&self, delimiter: u8) -> Self {
        let first = self.cell(0).trim_start_matches('#');
        let cells = std::iter::once(first).chain(self.cells().skip(1)).collect();
        Self::new(self.number, cells, delimiter)
    }

    /// Returns the line with its cells from `first` to `last` joined by spaces into one.
    pub fn with_joined(&self, first: usize, last: usize) -> Self {
        let old: Vec<_> = self.cells().collect();
        let mut cells = StringRecord::from(&old[..first]);
        cells.push_field(&old[first..=last].join(" "));
        cells.extend(&old[last + 1..]);
        Self {
            number: self.number,
            cells,
        }
    }

    /// Mends an id such as `my photo.jpg`, if spaces are the delimiter and have split it.
    pub fn with_whole_id(self, delimiter: u8, id_column: usize, finder: &FileFinder) -> Self {
        if delimiter != SPACES {
            return self;
        }
        let ends_id = |&column: &usize| has_image_extension(self.cell(column));
        let Some(last) = (id_column..self.cell_count()).find(ends_id) else {
            return self;
        };
        if last == id_column {
            return self;
        }
        // In `7 mask.png`, the first word may be an id by itself.
        let joined = self.with_joined(id_column, last);
        if finder.knows(joined.cell(id_column)) || !finder.knows(self.cell(id_column)) {
            joined
        } else {
            self
        }
    }

    pub fn error(&self, reason: impl Into<String>) -> Error {
        on_line(self.number, reason)
    }
}
