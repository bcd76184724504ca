//! Splits a list's text into rows of cells.

use std::io::Read;

use csv::{ReaderBuilder, StringRecord};

use super::ids::Finder;
use super::table::{NOT_UTF_8, folded, on_line, stands_for_missing};
use crate::error::{Error, Result};
use crate::sources::listing::has_image_extension;

/// As a delimiter, it stands for any run of spaces and tabs.
pub(super) const SPACES: u8 = b' ';
/// Added as a last row. If it does not come out as one, a quote has swallowed the end of the file.
const SENTINEL: &str = "\u{1}end";

/// With one kind of line ending, so that lines are counted as an editor shows them. Also says whether
/// U+FFFD stands for bytes that are not UTF-8.
pub(super) fn text_of(bytes: &[u8]) -> Result<(String, bool)> {
    let (text, _, has_foreign_bytes) = encoding_rs::UTF_8.decode(bytes);
    // No code page has these, so it is a compressed file, a workbook, or UTF-16 without a mark.
    if has_foreign_bytes && text.contains('\0') {
        return Err(Error::data(NOT_UTF_8));
    }
    let text =
        if text.contains('\r') { text.replace("\r\n", "\n").replace('\r', "\n") } else { text.into_owned() };
    Ok((text, has_foreign_bytes))
}

#[derive(Clone)]
pub(super) struct Line {
    pub number: u64,
    cells: StringRecord,
}

/// Those that have anything in them, and then the end of the file.
pub(super) fn lines_of(text: &str, delimiter: u8) -> impl Iterator<Item = Line> {
    let bytes = text.as_bytes().chain(&b"\n"[..]).chain(SENTINEL.as_bytes());
    // Between spaces, a quote before any word of a comment would open a cell.
    let is_quoted = |line: &str| line.contains('"') && !line.trim_start().starts_with('#');
    let has_quoting = delimiter != SPACES || text.contains('"') && text.lines().any(is_quoted);
    let mut reader = ReaderBuilder::new();
    let reader =
        reader.has_headers(false).flexible(true).delimiter(delimiter).quoting(has_quoting).from_reader(bytes);
    // Text in memory, with any number of cells a row, cannot fail to parse.
    let lines = reader.into_records().flatten().map(move |cells| {
        // A record's position is before the empty lines that lead up to it.
        let (number, byte) =
            cells.position().map_or((0, 0), |position| (position.line(), position.byte() as usize));
        let empty_lines = text.bytes().skip(byte).take_while(|&byte| byte == b'\n').count();
        let cells = if delimiter == SPACES { without_gaps(cells) } else { cells };
        Line { number: number + empty_lines as u64, cells }
    });
    lines.filter(|line| line.width() > 0)
}

fn without_gaps(cells: StringRecord) -> StringRecord {
    if cells.iter().all(|cell| !cell.is_empty() && !cell.contains('\t')) {
        return cells;
    }
    cells.iter().flat_map(|cell| cell.split('\t')).filter(|cell| !cell.is_empty()).collect()
}

impl Line {
    pub fn cell(&self, column: usize) -> &str {
        // Files joined together keep their byte-order marks.
        let cell = self.cells.get(column).unwrap_or_default().trim_start_matches('\u{feff}').trim();
        // After `, ` the csv crate takes quotes for text.
        cell.strip_prefix('"').and_then(|rest| rest.strip_suffix('"')).map_or(cell, str::trim)
    }

    /// The number of cells, up to the last that is not empty.
    pub fn width(&self) -> usize {
        (0..self.cells.len()).rfind(|&column| !self.cell(column).is_empty()).map_or(0, |last| last + 1)
    }

    pub fn filled(&self) -> impl Iterator<Item = &str> + Clone {
        self.cells().take(self.width())
    }

    pub fn cells(&self) -> impl ExactSizeIterator<Item = &str> + Clone {
        (0..self.cells.len()).map(|column| self.cell(column))
    }

    pub fn has_column(&self, name: &str) -> bool {
        let name = folded(name);
        !self.is_end_of_file() && self.cells().any(|cell| folded(cell) == name)
    }

    pub fn is_end_of_file(&self) -> bool {
        self.cells.get(0) == Some(SENTINEL)
    }

    pub fn has_unclosed_quote(&self) -> bool {
        !self.is_end_of_file() && self.cells.as_slice().ends_with(SENTINEL)
    }

    pub fn spans_lines(&self) -> bool {
        self.cells.as_slice().contains('\n')
    }

    pub fn begins_with_hash(&self) -> bool {
        self.cell(0).starts_with('#')
    }

    /// A file may be named `#1.jpg`, a label may be `#f00`, and a spreadsheet writes `#N/A` for what it has lost.
    pub fn is_comment(&self, id_column: usize, finder: &Finder) -> bool {
        let id = self.cell(id_column);
        let has_an_id = || finder.knows(id) || id_column > 0 && has_image_extension(id.as_ref());
        self.begins_with_hash() && !stands_for_missing(self.cell(0)) && !has_an_id()
    }

    /// With the empty cells at the ends, or without.
    pub fn is_as_wide_as(&self, other: &Self) -> bool {
        self.width() == other.width() || self.cells.len() == other.cells.len()
    }

    pub fn uncommented(&self, delimiter: u8) -> Self {
        let first = self.cell(0).trim_start_matches('#');
        let cells = std::iter::once(first).chain(self.cells().skip(1)).collect();
        Self { number: self.number, cells: if delimiter == SPACES { without_gaps(cells) } else { cells } }
    }

    /// Makes one cell of those from `first` to `last`.
    pub fn join(&mut self, first: usize, last: usize) {
        let cells: Vec<_> = self.cells().collect();
        let joined = cells[first..=last].join(" ");
        self.cells = cells[..first].iter().chain([&&*joined]).chain(&cells[last + 1..]).collect();
    }

    /// Mends an id such as `my photo.jpg`, which was split at its spaces.
    pub fn with_whole_id(mut self, delimiter: u8, id_column: usize, finder: &Finder) -> Self {
        if delimiter != SPACES {
            return self;
        }
        let last =
            (id_column..self.cells.len()).find(|&column| has_image_extension(self.cell(column).as_ref()));
        let Some(last) = last.filter(|&last| last > id_column) else { return self };
        let mut joined = self.clone();
        joined.join(id_column, last);
        if finder.knows(joined.cell(id_column)) || !finder.knows(self.cell(id_column)) {
            self = joined;
        }
        self
    }

    pub fn error(&self, reason: impl Into<String>) -> Error {
        on_line(self.number, reason)
    }
}
