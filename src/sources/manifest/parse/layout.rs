//! Finds a list's delimiter, its header and its first row, past titles and notes.

use super::lines::{ListLine, lines_of};
use crate::error::{Error, Result};
use crate::sources::file_kinds::has_image_extension;
use crate::sources::manifest::ids::FileFinder;
use crate::sources::manifest::table::{NOT_UTF_8, SPACES};

pub const GIVE_A_POSITION: &str =
    "for a list without a header, give the column's position as an integer";

/// Of two that fit equally well, the earlier is taken.
const DELIMITERS: [u8; 5] = [b',', b';', b'\t', b'|', SPACES];
/// How far down a header is looked for.
const MOST_LINES_ABOVE_HEADER: usize = 100;
/// How far down ids are looked up, to see with which delimiter they name images.
const MOST_LINES_SAMPLED: usize = 1000;

pub struct ListLayout {
    pub delimiter: u8,
    pub header: Option<ListLine>,
    /// Whether the header has no name for the first column, as CelebA's has not.
    pub is_header_short: bool,
    /// The number of the first line that may be a row.
    pub first_line: u64,
    pub stated_count: Option<StatedCount>,
}

/// A line above the rows that has only their number, as CelebA's list has.
#[derive(Clone, Copy)]
pub struct StatedCount {
    pub rows: usize,
    pub line: u64,
}

impl ListLayout {
    fn without_header(delimiter: u8, first_line: u64) -> Self {
        Self {
            delimiter,
            header: None,
            is_header_short: false,
            first_line,
            stated_count: None,
        }
    }

    fn under(header: ListLine, delimiter: u8) -> Self {
        let first_line = header.number + 1;
        Self {
            header: Some(header),
            ..Self::without_header(delimiter, first_line)
        }
    }

    /// Finds the layout of a list whose header has a column of this name. The header is the first
    /// line that has it, split in the way that gives the most cells.
    pub fn by_name(text: &str, name: &str, finder: &FileFinder) -> Result<Self> {
        let mut widest = None;
        let mut most_cells = 0;
        for delimiter in DELIMITERS
            .into_iter()
            .filter(|&delimiter| delimiter != SPACES)
        {
            let mut lines = lines_of(text, delimiter).take(MOST_LINES_ABOVE_HEADER);
            if let Some(header) = lines.find(|line| line.has_column(name))
                && header.cell_count() > most_cells
            {
                most_cells = header.cell_count();
                widest = Some(Self::under(header, delimiter));
            }
        }
        if let Some(layout) = widest {
            return Ok(layout);
        }
        for delimiter in DELIMITERS {
            if let Some(header) = loose_header(text, delimiter, name, finder) {
                return Ok(Self::under(header, delimiter));
            }
        }
        Err(no_header(text, name))
    }

    /// Finds the layout of a list that has its ids at this position, and that may have no header.
    pub fn by_position(text: &str, id_column: usize, finder: &FileFinder) -> Result<Self> {
        let samples =
            DELIMITERS.map(|delimiter| SampledLines::new(text, delimiter, id_column, finder));
        // Of equals, `max_by_key` gives the last.
        let best = samples
            .iter()
            .rev()
            .max_by_key(|sample| sample.fit)
            .expect("there are five");
        let Some(typical) = best.typical_row(id_column, finder) else {
            return Err(Error::data("it has no rows"));
        };
        let mut layout = Self::without_header(best.delimiter, typical.number);
        for line in best
            .lines
            .iter()
            .take_while(|line| line.number < typical.number)
        {
            if layout.is_row(line, typical, id_column)? {
                layout.first_line = line.number;
                break;
            }
            layout.take_as_heading(line, typical);
        }
        Ok(layout)
    }

    /// Decides about a line above the first whose id names an image. A row whose image is missing
    /// must not pass for a header, or it would vanish without a word.
    fn is_row(&self, line: &ListLine, typical: &ListLine, id_column: usize) -> Result<bool> {
        let id = line.cell(id_column);
        let typical_id = typical.cell(id_column);
        if has_image_extension(id) || self.header.is_some() {
            return Ok(true);
        }
        // What follows the count of rows is the header.
        if self.stated_count.is_some() {
            return Ok(false);
        }
        // pandas names columns 0, 1, 2 and so on. That could be a row only if ids are numbers.
        let counts_columns = line
            .cells()
            .enumerate()
            .all(|(column, cell)| cell.parse() == Ok(column));
        if counts_columns && line.width() > 1 && !is_number(typical_id) {
            return Ok(false);
        }
        // A lone cell is a title or a count, unless it is one word that looks like an id.
        if line.width() == 1 && typical.width() > 1 {
            return Ok(looks_like_id(id) && !id.contains(' ') && id.parse::<usize>().is_err());
        }
        // A header has words for names.
        if looks_like_id(id) || (line.is_as_wide_as(typical) && line.filled().any(is_number)) {
            return Ok(true);
        }
        if looks_like_id(typical_id) {
            return Ok(false);
        }
        Err(line.error(format!(
            "\"{id}\" names no image, so this is a header or a row whose image is missing: \
             give the column by its name, or begin the line with #"
        )))
    }

    /// Takes a line above the rows for their count or their header. A title is passed over.
    fn take_as_heading(&mut self, line: &ListLine, typical: &ListLine) {
        if let Some(rows) = count_in(line) {
            self.stated_count = Some(StatedCount {
                rows,
                line: line.number,
            });
            return;
        }
        let is_short = self.stated_count.is_some() && line.width() + 1 == typical.width();
        let is_title = line.width() == 1 && typical.width() > 1;
        if is_short || (line.is_as_wide_as(typical) && !is_title) {
            self.header = Some(line.clone());
            self.is_header_short = is_short;
        }
    }
}

/// A list's first lines without its comments, as one delimiter splits them.
struct SampledLines {
    delimiter: u8,
    lines: Vec<ListLine>,
    fit: DelimiterFit,
}

/// How well a delimiter fits a list. The fields are compared in order, and the greatest is best.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
struct DelimiterFit {
    /// How many lines have an id that names an image.
    known_ids: usize,
    has_columns: bool,
    is_not_spaces: bool,
}

impl SampledLines {
    fn new(text: &str, delimiter: u8, id_column: usize, finder: &FileFinder) -> Self {
        let lines: Vec<_> = lines_of(text, delimiter)
            .take(MOST_LINES_SAMPLED)
            .map(|line| line.with_whole_id(delimiter, id_column, finder))
            .filter(|line| !line.may_be_comment(id_column, finder))
            .collect();
        let fit = DelimiterFit {
            known_ids: lines
                .iter()
                .filter(|line| finder.knows(line.cell(id_column)))
                .count(),
            has_columns: lines.last().is_some_and(|line| line.width() > 1),
            is_not_spaces: delimiter != SPACES,
        };
        Self {
            delimiter,
            lines,
            fit,
        }
    }

    /// Returns a line that is surely a row: the first whose id names an image, or else the last.
    fn typical_row(&self, id_column: usize, finder: &FileFinder) -> Option<&ListLine> {
        let is_row = |line: &&ListLine| {
            // CelebA's count of rows is also its last image's name.
            let is_count = self.fit.has_columns && count_in(line).is_some();
            !is_count && finder.knows(line.cell(id_column))
        };
        self.lines.iter().find(is_row).or(self.lines.last())
    }
}

/// Reads a line that has only a whole number.
fn count_in(line: &ListLine) -> Option<usize> {
    if line.width() != 1 {
        return None;
    }
    line.cell(0).parse().ok()
}

fn is_number(cell: &str) -> bool {
    cell.parse::<f64>().is_ok()
}

fn looks_like_id(cell: &str) -> bool {
    cell.contains(|sign: char| sign.is_ascii_digit() || "./\\".contains(sign))
}

/// A line that has the column's name, above the first row.
struct HeaderCandidate {
    line: ListLine,
    is_commented: bool,
}

/// Finds a header that is behind a `#`, or that has spaces between its names.
fn loose_header(text: &str, delimiter: u8, name: &str, finder: &FileFinder) -> Option<ListLine> {
    let mut candidates = Vec::new();
    let mut row_width = 0;
    for line in lines_of(text, delimiter).take(MOST_LINES_ABOVE_HEADER) {
        let is_commented = line.begins_with_hash();
        if !is_commented && line.filled().any(|cell| finder.knows(cell)) {
            row_width = line.width();
            break;
        }
        if delimiter == SPACES && line.filled().any(|cell| cell.contains([',', ';', '|'])) {
            continue;
        }
        let line = line.uncommented(delimiter);
        if line.has_column(name) {
            candidates.push(HeaderCandidate { line, is_commented });
        }
    }
    // A title or a comment may have the same word. The best is no comment, then is as wide as the
    // rows, and then is nearest to them.
    let merit = |candidate: &HeaderCandidate| {
        (!candidate.is_commented, candidate.line.width() == row_width)
    };
    Some(candidates.into_iter().max_by_key(merit)?.line)
}

fn no_header(text: &str, name: &str) -> Error {
    let may_be_misread = !name.is_ascii() && text.contains(char::REPLACEMENT_CHARACTER);
    let found = match text.lines().find(|line| !line.trim().is_empty()) {
        Some(_) if may_be_misread => NOT_UTF_8.to_owned(),
        Some(line) => format!("the first is \"{line:.200}\" ({GIVE_A_POSITION})"),
        None => "the file is empty".to_owned(),
    };
    Error::data(format!(
        "no row is a header with the column \"{name}\": {found}"
    ))
}
