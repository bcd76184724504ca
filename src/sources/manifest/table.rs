//! Reads a CSV file as spreadsheets and people write it.

use csv::{ReaderBuilder, StringRecord};

use crate::error::{Error, Result};

const DELIMITERS: [u8; 4] = [b',', b';', b'\t', b'|'];
/// How far down a header is looked for, past titles and notes.
const MOST_ROWS_ABOVE: usize = 100;
/// Added as a last row. If it does not come out as one, a quote has swallowed the end of the file.
const SENTINEL: &str = "\u{1}end of file";

pub(super) struct Table {
    header: TableRow,
    pub rows: Vec<TableRow>,
}

pub(super) struct TableRow {
    line: u64,
    cells: StringRecord,
}

impl TableRow {
    /// Empty past the row's end, since spreadsheets leave trailing cells out.
    pub fn cell(&self, column: usize) -> &str {
        let cell = self.cells.get(column).unwrap_or_default().trim();
        // After `, ` the csv crate takes quotes for text.
        cell.strip_prefix('"').and_then(|rest| rest.strip_suffix('"')).map_or(cell, str::trim)
    }

    pub fn error(&self, reason: String) -> Error {
        Error::data(reason).with_record(format!("line {}", self.line))
    }

    /// The cells up to the last that is not empty.
    fn filled(&self) -> impl ExactSizeIterator<Item = &str> {
        let len =
            (0..self.cells.len()).rfind(|&column| !self.cell(column).is_empty()).map_or(0, |last| last + 1);
        (0..len).map(|column| self.cell(column))
    }

    fn columns_named(&self, name: &str) -> Vec<usize> {
        let plain = |name: &str| name.split_whitespace().collect::<Vec<_>>().join(" ").to_lowercase();
        let matching = |is_same: &dyn Fn(&str) -> bool| {
            (0..self.cells.len()).filter(|&column| is_same(self.cell(column))).collect::<Vec<_>>()
        };
        let exact = matching(&|cell| cell == name);
        if exact.is_empty() { matching(&|cell| plain(cell) == plain(name)) } else { exact }
    }
}

impl Table {
    /// The header is the first row that has the column `id_column`.
    pub fn parse(bytes: &[u8], id_column: &str) -> Result<Self> {
        let (text, _, is_malformed) = encoding_rs::UTF_8.decode(bytes);
        if is_malformed {
            let line = 1 + text.split('\u{fffd}').next().unwrap_or_default().matches('\n').count();
            return Err(
                Error::data("it is not UTF-8: save it as \"CSV UTF-8\"").with_record(format!("line {line}"))
            );
        }
        // One kind of line ending, so that lines are counted as an editor shows them.
        let text = format!("{}\n{SENTINEL}", text.replace("\r\n", "\n").replace('\r', "\n"));
        let is_header = |row: &TableRow| !row.columns_named(id_column).is_empty();
        let width = |delimiter| {
            Some((rows(&text, delimiter).take(MOST_ROWS_ABOVE).find(is_header)?.cells.len(), delimiter))
        };
        let Some((_, delimiter)) =
            DELIMITERS.into_iter().rev().filter_map(width).max_by_key(|&(width, _)| width)
        else {
            let first = text.lines().find(|line| !line.trim().is_empty()).filter(|line| *line != SENTINEL);
            let found =
                first.map_or("the file is empty".into(), |line| format!("the first is \"{line:.200}\""));
            return Err(Error::data(format!("no row is a header with the column \"{id_column}\": {found}")));
        };

        let mut rows: Vec<_> = rows(&text, delimiter).skip_while(|row| !is_header(row)).collect();
        let last = rows.pop().expect("the header was found");
        if last.cells.get(0) != Some(SENTINEL) {
            return Err(last.error("a quote opens in this row, and is never closed".into()));
        }
        let mut rows = rows.into_iter();
        let header = rows.next().ok_or_else(|| Error::data("it has no header"))?;
        // Files joined together repeat their header.
        let rows: Vec<_> =
            rows.filter(|row| row.filled().len() > 0 && !row.filled().eq(header.filled())).collect();
        if let Some(row) = rows.iter().find(|row| row.filled().len() > header.cells.len()) {
            let (cells, columns) = (row.filled().len(), header.cells.len());
            return Err(row.error(format!(
                "it has {cells} cells, and the header {columns}: quote a cell that holds the delimiter"
            )));
        }
        Ok(Self { header, rows })
    }

    pub fn columns(&self) -> impl Iterator<Item = &str> {
        self.header.filled()
    }

    pub fn column(&self, name: &str) -> Result<usize> {
        match self.header.columns_named(name)[..] {
            [column] => Ok(column),
            [] => Err(self
                .header
                .error(format!("there is no column \"{name}\", only {:?}", Vec::from_iter(self.columns())))),
            _ => Err(self.header.error(format!("several columns are named \"{name}\""))),
        }
    }
}

fn rows(text: &str, delimiter: u8) -> impl Iterator<Item = TableRow> {
    let reader = ReaderBuilder::new()
        .has_headers(false)
        .flexible(true)
        .delimiter(delimiter)
        .from_reader(text.as_bytes());
    // Text in memory, with any number of cells a row, cannot fail to parse.
    reader.into_records().flatten().map(|cells| {
        // A record's position is before the empty lines that lead up to it.
        let (line, byte) =
            cells.position().map_or((0, 0), |position| (position.line(), position.byte() as usize));
        let empty_lines = text.as_bytes()[byte..].iter().take_while(|&&byte| byte == b'\n').count();
        TableRow { line: line + empty_lines as u64, cells }
    })
}
