//! Reads a CSV file as spreadsheets and people write it, and the lists that come with data sets.

use std::collections::BTreeMap;

use super::ids::Finder;
use super::layout::Layout;
use super::lines::{Line, SPACES, lines_of};
use super::table::{Origin, Table, by_position_instead};
use super::{IdColumn, Parsed};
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

pub(super) fn parse(text: &str, id: IdColumn, finder: &Finder) -> Result<Parsed> {
    let layout = match id {
        IdColumn::Named(name) => Layout::with_column(text, name, finder)?,
        IdColumn::At(position) => Layout::by_position(text, position, finder)?,
    };
    let mut table = Table::new(Origin::Delimited(layout.delimiter), Vec::new(), text.len());
    if let Some(header) = &layout.header {
        let unnamed = layout.is_header_short.then_some("");
        table.names = unnamed.into_iter().chain(header.cells()).map(str::to_owned).collect();
        table.header_line = Some(header.number);
    }
    let (id_column, is_csv_with_header) = match id {
        IdColumn::Named(name) => (table.column(name)?, layout.delimiter != SPACES),
        IdColumn::At(position) => (position, false),
    };
    let reader = Reader { text, finder, layout, id_column, is_csv_with_header };
    if reader.layout.delimiter == SPACES {
        reader.read_spaced(&mut table)?;
    } else {
        reader.read_delimited(&mut table)?;
    }
    let doubt = reader.doubt(table.rows().len());
    Ok(Parsed { table, id_column, doubt })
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

    /// A file may be named `#1.jpg`, and a spreadsheet writes `#N/A` for an id that it has lost.
    fn is_comment(&self, line: &Line) -> bool {
        if !line.begins_with_hash() {
            return false;
        }
        if !self.is_csv_with_header {
            return self.id_column > 0 || !self.finder.knows(line.cell(0));
        }
        let is_worded = line.cell(0).trim_start_matches('#').chars().next().is_none_or(char::is_whitespace);
        let is_alone = line.width() == 1 && self.layout.header.as_ref().is_some_and(|it| it.width() > 1);
        (is_worded || is_alone) && !self.finder.knows(line.cell(self.id_column))
    }

    fn read_delimited(&self, table: &mut Table) -> Result<()> {
        let mut like = "the header";
        self.for_each_row(|line| {
            if table.names.is_empty() {
                (table.names, like) = (vec![String::new(); line.cells().len()], "the first row");
            }
            let (cells, columns) = (line.width(), table.names.len());
            if cells > columns {
                let cure = "quote a cell that holds the delimiter";
                return Err(line.error(format!("it has {cells} cells, and {like} {columns}: {cure}")));
            }
            table.push(line.number, line.filled())
        })
    }

    /// Spaces cannot mark an empty cell, so a short row would move its cells. Only a lone label may have several words.
    fn read_spaced(&self, table: &mut Table) -> Result<()> {
        let mut like = "the header";
        if table.names.is_empty() {
            (table.names, like) = (vec![String::new(); self.columns_between_spaces()?], "most rows");
        }
        let columns = table.names.len();
        let has_lone_label = columns.checked_sub(2) == Some(self.id_column);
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

    fn doubt(&self, rows: usize) -> Option<String> {
        if let Some(count) = self.layout.count.filter(|&count| count != rows) {
            return Some(format!(
                "it begins with a count of {count} rows, and has {rows}: copy it again, or correct that"
            ));
        }
        let header = self.layout.header.as_ref()?;
        let image =
            header.filled().find(|cell| has_image_extension(cell.as_ref()) && self.finder.knows(cell))?;
        Some(format!(
            "line {} is taken for the header, but names {image}: {}",
            header.number,
            by_position_instead()
        ))
    }
}
