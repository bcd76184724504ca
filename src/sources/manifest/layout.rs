//! Finds a list's delimiter, its header and its first row, past titles and notes.

use super::ids::Finder;
use super::lines::{Line, SPACES, lines_of};
use super::table::{NOT_UTF_8, by_position_instead};
use crate::error::{Error, Result};
use crate::sources::listing::has_image_extension;

const DELIMITERS: [u8; 5] = [b',', b';', b'\t', b'|', SPACES];
/// How far down a header is looked for.
const MOST_ROWS_ABOVE: usize = 100;
/// How far down an id is looked for that names an image, which shows the delimiter.
const MOST_ROWS_SAMPLED: usize = 1000;

pub(super) struct Layout {
    pub delimiter: u8,
    pub header: Option<Line>,
    /// The header has no name for the first column, as CelebA's has not.
    pub is_header_short: bool,
    pub first_line: u64,
    /// The number of rows, if a line above them states it, and that line's number.
    pub count: Option<(usize, u64)>,
}

impl Layout {
    fn under(header: Line, delimiter: u8) -> Self {
        Self {
            delimiter,
            first_line: header.number + 1,
            header: Some(header),
            is_header_short: false,
            count: None,
        }
    }

    /// The header is the first row that has the column, split in the way that gives it the most cells.
    pub fn with_column(text: &str, name: &str, finder: &Finder) -> Result<Self> {
        let header_with = |&delimiter: &u8| {
            let header =
                lines_of(text, delimiter).take(MOST_ROWS_ABOVE).find(|line| line.has_column(name))?;
            Some((header, delimiter))
        };
        let in_csv =
            DELIMITERS.iter().rev().filter(|&&delimiter| delimiter != SPACES).filter_map(header_with);
        let widest = in_csv.max_by_key(|(header, _)| header.cells().len());
        let loose = |delimiter| Some((loose_header(text, delimiter, name, finder)?, delimiter));
        if let Some((header, delimiter)) = widest.or_else(|| DELIMITERS.into_iter().find_map(loose)) {
            return Ok(Self::under(header, delimiter));
        }
        let found = match text.lines().find(|line| !line.trim().is_empty()) {
            Some(_) if !name.is_ascii() && text.contains(char::REPLACEMENT_CHARACTER) => NOT_UTF_8.into(),
            Some(line) => format!("the first is \"{line:.200}\" ({})", by_position_instead()),
            None => "the file is empty".into(),
        };
        Err(Error::data(format!("no row is a header with the column \"{name}\": {found}")))
    }

    /// The delimiter is the one with which the most ids name an image.
    pub fn by_position(text: &str, id_column: usize, finder: &Finder) -> Result<Self> {
        let sample_with = |delimiter| {
            let lines = lines_of(text, delimiter).take(MOST_ROWS_SAMPLED);
            let lines = lines.filter(|line| !line.is_end_of_file());
            let lines = lines.map(|line| line.with_whole_id(delimiter, id_column, finder));
            (lines.filter(|line| !line.is_comment(id_column, finder)).collect::<Vec<_>>(), delimiter)
        };
        let is_known = |line: &&Line| finder.knows(line.cell(id_column));
        let merit = |(lines, delimiter): &(Vec<Line>, u8)| {
            let is_split = lines.last().is_some_and(|line| line.width() > 1);
            (lines.iter().filter(is_known).count(), is_split, *delimiter != SPACES)
        };
        let (lines, delimiter) =
            DELIMITERS.into_iter().rev().map(sample_with).max_by_key(merit).expect("there are five");
        // CelebA's count of rows is also its last image's name.
        let has_columns = lines.last().is_some_and(|line| line.width() > 1);
        let is_count =
            |line: &Line| has_columns && line.width() == 1 && line.cell(0).parse::<usize>().is_ok();
        let typical = lines.iter().filter(|line| !is_count(line)).find(is_known).or(lines.last());
        let typical = typical.ok_or_else(|| Error::data("it has no rows"))?;

        let mut layout =
            Self { delimiter, header: None, is_header_short: false, first_line: typical.number, count: None };
        for line in lines.iter().take_while(|line| line.number < typical.number) {
            if layout.is_a_row(line, typical, id_column)? {
                layout.first_line = line.number;
                break;
            }
            layout.note_above(line, typical);
        }
        Ok(layout)
    }

    /// For a line above the first whose id names an image. A row whose image is missing must not pass for a header.
    fn is_a_row(&self, line: &Line, typical: &Line, id_column: usize) -> Result<bool> {
        let looks_like_an_id =
            |id: &str| id.contains(|sign: char| sign.is_ascii_digit() || "./\\".contains(sign));
        let id = line.cell(id_column);
        if has_image_extension(id.as_ref()) || self.header.is_some() {
            return Ok(true);
        }
        // pandas names columns 0, 1, 2 and so on.
        let counts_columns = line.cells().enumerate().all(|(column, cell)| cell.parse() == Ok(column));
        let has_worded_ids = typical.cell(id_column).parse::<f64>().is_err();
        if self.count.is_some() || counts_columns && has_worded_ids && line.width() > 1 {
            return Ok(false);
        }
        if line.width() == 1 && typical.width() > 1 {
            return Ok(looks_like_an_id(id) && !id.contains(' ') && id.parse::<usize>().is_err());
        }
        let has_a_number = line.filled().any(|cell| cell.parse::<f64>().is_ok());
        if looks_like_an_id(id) || has_a_number && line.is_as_wide_as(typical) {
            return Ok(true);
        }
        if looks_like_an_id(typical.cell(id_column)) {
            return Ok(false);
        }
        Err(line.error(format!(
            "\"{id}\" names no image, so this is a header or a row whose image is missing: give the column by \
             its name, or begin the line with #"
        )))
    }

    fn note_above(&mut self, line: &Line, typical: &Line) {
        let count = line.cell(0).parse().ok().filter(|_| line.width() == 1);
        let is_short = self.count.is_some() && line.width() + 1 == typical.width();
        let is_title = line.width() == 1 && typical.width() > 1;
        if let Some(count) = count {
            self.count = Some((count, line.number));
        } else if is_short || line.is_as_wide_as(typical) && !is_title {
            (self.header, self.is_header_short) = (Some(line.clone()), is_short);
        }
    }
}

/// One behind a `#`, or with spaces between its names. A title or a comment may have the same word.
fn loose_header(text: &str, delimiter: u8, name: &str, finder: &Finder) -> Option<Line> {
    let (mut candidates, mut row_width) = (Vec::new(), 0);
    for line in lines_of(text, delimiter).take(MOST_ROWS_ABOVE) {
        if !line.begins_with_hash() && line.filled().any(|cell| finder.knows(cell)) {
            row_width = line.width();
            break;
        }
        let has_another_delimiter =
            delimiter == SPACES && line.filled().any(|cell| cell.contains([',', ';', '|']));
        let header = line.uncommented(delimiter);
        if header.has_column(name) && !has_another_delimiter {
            candidates.push((header, line.begins_with_hash()));
        }
    }
    // Of equals, this is the last.
    let best = candidates
        .into_iter()
        .max_by_key(|(header, is_commented)| (!is_commented, header.width() == row_width));
    best.map(|(header, _)| header)
}
