//! Reads a CSV file as spreadsheets and people write it, and the lists that come with data sets.

use std::collections::BTreeMap;

use super::column::Choice;
use super::ids::Finder;
use super::layout::Layout;
use super::lines::{Line, SPACES, lines_of};
use super::table::{Origin, Table, by_position_instead, on_line};
use crate::error::Result;
use crate::sources::listing::has_image_extension;

struct Reader<'a> {
    text: &'a str,
    finder: &'a Finder,
    layout: Layout,
    id_column: usize,
    /// In such a file, `#` is no more than a hint of a comment.
    is_csv_with_header: bool,
}

/// The table, and its column of ids.
pub(super) fn parse(text: &str, id: Choice, finder: &Finder) -> Result<(Table, usize)> {
    let layout = match id {
        Choice::Name(name) => Layout::with_column(text, name, finder)?,
        Choice::Position(position) => Layout::by_position(text, position, finder)?,
    };
    let mut table = Table::new(Origin::Delimited(layout.delimiter), Vec::new(), text.len());
    if let Some(header) = &layout.header {
        let unnamed = layout.is_header_short.then_some("");
        table.names = unnamed.into_iter().chain(header.cells()).map(str::to_owned).collect();
        table.header_line = Some(header.number);
    }
    let (id_column, is_csv_with_header) = match id {
        Choice::Name(_) => (table.column(id)?, layout.delimiter != SPACES),
        Choice::Position(position) => (position, false),
    };
    let reader = Reader { text, finder, layout, id_column, is_csv_with_header };
    if reader.layout.delimiter == SPACES {
        reader.read_spaced(&mut table)?;
    } else {
        reader.read_delimited(&mut table)?;
    }
    reader.check_no_row_is_lost(&table)?;
    Ok((table, id_column))
}

impl Reader<'_> {
    /// Calls `take` with each line that is a row.
    fn for_each_row(&self, mut take: impl FnMut(Line) -> Result<()>) -> Result<()> {
        let Layout { delimiter, header, first_line, .. } = &self.layout;
        for line in lines_of(self.text, *delimiter).take_while(|line| !line.is_end_of_file()) {
            let line = line.with_whole_id(*delimiter, self.id_column, self.finder);
            let is_comment = self.is_comment(&line);
            if line.has_unclosed_quote() || is_comment && line.spans_lines() {
                return Err(line.error("a quote opens in this row, and is never closed"));
            }
            // Files joined together repeat their header.
            let is_header = header.as_ref().is_some_and(|header| line.filled().eq(header.filled()));
            if line.number >= *first_line && !is_comment && !is_header {
                take(line)?;
            }
        }
        Ok(())
    }

    fn is_comment(&self, line: &Line) -> bool {
        if !line.is_comment(self.id_column, self.finder) {
            return false;
        }
        let first = line.cell(0).trim_start_matches('#');
        let is_worded = first.chars().next().is_none_or(char::is_whitespace);
        let has_columns = self.layout.header.as_ref().is_some_and(|header| header.width() > 1);
        let is_alone = has_columns && line.cells().len() == 1 && !has_image_extension(first.as_ref());
        !self.is_csv_with_header || is_worded || is_alone
    }

    fn read_delimited(&self, table: &mut Table) -> Result<()> {
        let mut like = "the header";
        let mut short_rows = 0;
        let mut is_last_short = false;
        self.for_each_row(|line| {
            if table.names.is_empty() {
                (table.names, like) = (vec![String::new(); line.cells().len()], "the first row");
            }
            let (cells, columns) = (line.width(), table.names.len());
            if cells > columns {
                let cure = "quote a cell that holds the delimiter";
                return Err(line.error(format!("it has {cells} cells, and {like} {columns}: {cure}")));
            }
            is_last_short = line.cells().len() < columns;
            short_rows += usize::from(is_last_short);
            table.push(line.number, line.filled())
        })?;
        let rows = table.rows().len();
        if is_last_short && short_rows == 1 && rows > 1 && !self.text.ends_with('\n') {
            let reason =
                "the list is cut off within this row: copy it again or, if it is whole, end the line";
            return Err(table.row(rows - 1).error(reason.into()));
        }
        Ok(())
    }

    /// Spaces cannot mark an empty cell, so a short row would move its cells. Only a lone label may have several words.
    fn read_spaced(&self, table: &mut Table) -> Result<()> {
        let mut like = "the header";
        if table.names.is_empty() {
            (table.names, like) = (vec![String::new(); self.columns_between_spaces()?], "most rows");
        }
        let columns = table.names.len();
        // If no row fits the header, it may lack a name for the rows' numbers, as R's and pandas' do.
        let has_lone_label = columns.checked_sub(2) == Some(self.id_column) && self.has_row_of(columns);
        self.for_each_row(|mut line| {
            let cells = line.width();
            if has_lone_label && cells > columns {
                line.join(columns - 1, cells - 1);
            } else if cells != columns && !(has_lone_label && cells > self.id_column) {
                return Err(line.error(format!(
                    "it has {cells} cells between spaces, and {like} {columns}: fill in any missing one, or \
                     separate the cells with commas or tabs"
                )));
            }
            table.push(line.number, line.filled())
        })
    }

    fn has_row_of(&self, cells: usize) -> bool {
        let lines = lines_of(self.text, SPACES).filter(|line| line.number >= self.layout.first_line);
        let mut rows = lines.map(|line| line.with_whole_id(SPACES, self.id_column, self.finder));
        rows.any(|line| line.width() == cells && !self.is_comment(&line))
    }

    /// The commonest number, unless the rows differ as labels of one word and of several would make them.
    fn columns_between_spaces(&self) -> Result<usize> {
        let (mut rows_by_width, with_lone_label) =
            (BTreeMap::<_, usize>::new(), self.id_column.saturating_add(2));
        let mut wider_rows_end_in_numbers = true;
        self.for_each_row(|line| {
            let width = line.width();
            *rows_by_width.entry(width).or_default() += 1;
            wider_rows_end_in_numbers &=
                width <= with_lone_label || line.cell(width - 1).parse::<f64>().is_ok();
            Ok(())
        })?;
        let commonest = rows_by_width.iter().max_by_key(|&(_, rows)| rows).map_or(0, |(&width, _)| width);
        let looks_like_a_table = rows_by_width.len() == 2 && wider_rows_end_in_numbers;
        let has_lone_labels = rows_by_width.contains_key(&with_lone_label) && !looks_like_a_table;
        Ok(if has_lone_labels { with_lone_label } else { commonest })
    }

    fn check_no_row_is_lost(&self, table: &Table) -> Result<()> {
        let rows = table.rows().len();
        if let Some((count, line)) = self.layout.count.filter(|&(count, _)| count != rows) {
            let cure = "copy it again or, if it was edited, correct the count";
            return Err(on_line(
                line,
                format!("the list states a count of {count} rows, and has {rows}: {cure}"),
            ));
        }
        let Some(header) = &self.layout.header else { return Ok(()) };
        match header.filled().find(|cell| has_image_extension(cell.as_ref()) && self.finder.knows(cell)) {
            Some(image) => {
                Err(header
                    .error(format!("it is no header, since it names {image}: {}", by_position_instead())))
            }
            None => Ok(()),
        }
    }
}
