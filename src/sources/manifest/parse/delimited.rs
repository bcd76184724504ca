//! Reads a CSV file as spreadsheets and people write it, and the lists that come with data sets.

use std::collections::BTreeMap;

use super::layout::{GIVE_A_POSITION, ListLayout, StatedCount};
use super::lines::{ListLine, lines_of};
use crate::error::Result;
use crate::sources::file_kinds::has_image_extension;
use crate::sources::manifest::column::ColumnChoice;
use crate::sources::manifest::header::find_column;
use crate::sources::manifest::ids::FileFinder;
use crate::sources::manifest::table::{ListFormat, ListTable, SPACES, on_line};

struct DelimitedList<'a> {
    text: &'a str,
    finder: &'a FileFinder,
    layout: ListLayout,
    id_column: usize,
    /// In such a file, `#` is no more than a hint of a comment.
    is_csv_with_header: bool,
}

/// Returns the table, and the position of its column of ids.
pub fn parse(text: &str, id: ColumnChoice, finder: &FileFinder) -> Result<(ListTable, usize)> {
    let layout = match id {
        ColumnChoice::Name(name) => ListLayout::by_name(text, name, finder)?,
        ColumnChoice::Position(position) => ListLayout::by_position(text, position, finder)?,
    };
    let mut table = ListTable::new(ListFormat::Delimited(layout.delimiter), text.len());
    if let Some(header) = &layout.header {
        if layout.is_header_short {
            table.names.push(String::new());
        }
        table.names.extend(header.cells().map(str::to_owned));
        table.header_line = Some(header.number);
    }
    let id_column = match id {
        ColumnChoice::Name(_) => find_column(&table, id)?,
        ColumnChoice::Position(position) => position,
    };
    let is_spaced = layout.delimiter == SPACES;
    let is_csv_with_header = matches!(id, ColumnChoice::Name(_)) && !is_spaced;

    let list = DelimitedList {
        text,
        finder,
        layout,
        id_column,
        is_csv_with_header,
    };
    if is_spaced {
        list.read_spaced(&mut table)?;
    } else {
        list.read_csv(&mut table)?;
    }
    list.check_stated_count(&table)?;
    list.check_header_is_no_row()?;
    Ok((table, id_column))
}

impl DelimitedList<'_> {
    fn lines(&self) -> impl Iterator<Item = ListLine> {
        let delimiter = self.layout.delimiter;
        lines_of(self.text, delimiter)
            .map(move |line| line.with_whole_id(delimiter, self.id_column, self.finder))
    }

    /// Calls `take` with each line that is a row.
    fn for_each_row(&self, mut take: impl FnMut(ListLine) -> Result<()>) -> Result<()> {
        for line in self.lines() {
            let is_comment = self.is_comment(&line);
            // A quote in a comment may swallow rows, up to the next quote.
            if line.has_unclosed_quote() || (is_comment && line.spans_lines()) {
                return Err(line.error("a quote opens in this row, and is never closed"));
            }
            if line.number >= self.layout.first_line && !is_comment && !self.repeats_header(&line) {
                take(line)?;
            }
        }
        Ok(())
    }

    /// Files that were joined together each have the header.
    fn repeats_header(&self, line: &ListLine) -> bool {
        self.layout
            .header
            .as_ref()
            .is_some_and(|header| line.filled().eq(header.filled()))
    }

    fn is_comment(&self, line: &ListLine) -> bool {
        if !line.may_be_comment(self.id_column, self.finder) {
            return false;
        }
        if !self.is_csv_with_header {
            return true;
        }
        // CSV has no comments, so `#7,cat` is a row whose image is missing. `# cat` is a comment,
        // and so is `#note` where rows have several cells.
        let after_hash = line.cell(0).trim_start_matches('#');
        if after_hash.is_empty() || after_hash.starts_with(char::is_whitespace) {
            return true;
        }
        let has_columns = self
            .layout
            .header
            .as_ref()
            .is_some_and(|header| header.width() > 1);
        has_columns && line.cell_count() == 1 && !has_image_extension(after_hash)
    }

    /// Reads rows that have a comma, a semicolon, a tab or a bar between their cells.
    fn read_csv(&self, table: &mut ListTable) -> Result<()> {
        let model = if table.names.is_empty() {
            "the first row"
        } else {
            "the header"
        };
        let mut short_rows = 0;
        let mut is_last_short = false;
        self.for_each_row(|line| {
            if table.names.is_empty() {
                table.names = vec![String::new(); line.cell_count()];
            }
            let cells = line.width();
            let columns = table.names.len();
            if cells > columns {
                return Err(line.error(format!(
                    "it has {cells} cells, and {model} {columns}: \
                     quote a cell that holds the delimiter"
                )));
            }
            is_last_short = line.cell_count() < columns;
            short_rows += usize::from(is_last_short);
            table.push(line.number, line.filled())
        })?;

        // Some writers leave out empty cells at a row's end, but not in the last row alone.
        let rows = table.row_count();
        if is_last_short && short_rows == 1 && rows > 1 && !self.text.ends_with('\n') {
            return Err(table.row(rows - 1).error(
                "the list is cut off within this row: copy it again or, if it is whole, \
                 end the line",
            ));
        }
        Ok(())
    }

    /// Reads rows that have spaces between their cells. Spaces cannot mark an empty cell, so a
    /// short row would move its cells. Only a lone label after the id may have several words.
    fn read_spaced(&self, table: &mut ListTable) -> Result<()> {
        let model = if table.names.is_empty() {
            "most rows"
        } else {
            "the header"
        };
        if table.names.is_empty() {
            table.names = vec![String::new(); self.count_spaced_columns()?];
        }
        let columns = table.names.len();
        // If no row fits the header, the extra cell is no label's second word. The header may lack
        // a name for the rows' numbers, as R's and pandas' do.
        let has_lone_label =
            columns == self.width_with_lone_label() && self.has_row_of_width(columns);
        self.for_each_row(|mut line| {
            let cells = line.width();
            let lacks_only_label = has_lone_label && cells == columns - 1;
            if has_lone_label && cells > columns {
                line = line.with_joined(columns - 1, cells - 1);
            } else if cells != columns && !lacks_only_label {
                return Err(line.error(format!(
                    "it has {cells} cells between spaces, and {model} {columns}: \
                     fill in any missing one, or separate the cells with commas or tabs"
                )));
            }
            table.push(line.number, line.filled())
        })
    }

    /// Returns the width of a row that has one cell after its id.
    fn width_with_lone_label(&self) -> usize {
        self.id_column.saturating_add(2)
    }

    fn has_row_of_width(&self, width: usize) -> bool {
        let mut rows = self
            .lines()
            .filter(|line| line.number >= self.layout.first_line);
        rows.any(|line| line.width() == width && !self.is_comment(&line))
    }

    /// Returns the commonest width, unless the rows differ as labels of one word and of several
    /// would make them.
    fn count_spaced_columns(&self) -> Result<usize> {
        let with_lone_label = self.width_with_lone_label();
        let mut rows_by_width = BTreeMap::<usize, usize>::new();
        let mut wider_rows_end_in_numbers = true;
        self.for_each_row(|line| {
            let width = line.width();
            *rows_by_width.entry(width).or_default() += 1;
            if width > with_lone_label && line.cell(width - 1).parse::<f64>().is_err() {
                wider_rows_end_in_numbers = false;
            }
            Ok(())
        })?;
        // `a.jpg cat` among `b.jpg dog 7` has lost a cell. It does not make "dog 7" a label.
        let is_table_with_gaps = rows_by_width.len() == 2 && wider_rows_end_in_numbers;
        if rows_by_width.contains_key(&with_lone_label) && !is_table_with_gaps {
            return Ok(with_lone_label);
        }
        let commonest = rows_by_width.into_iter().max_by_key(|&(_, rows)| rows);
        Ok(commonest.map_or(0, |(width, _)| width))
    }

    fn check_stated_count(&self, table: &ListTable) -> Result<()> {
        let Some(StatedCount { rows: stated, line }) = self.layout.stated_count else {
            return Ok(());
        };
        let rows = table.row_count();
        if rows == stated {
            return Ok(());
        }
        let reason = format!(
            "the list states a count of {stated} rows, and has {rows}: \
             copy it again or, if it was edited, correct the count"
        );
        Err(on_line(line, reason))
    }

    /// A list without a header may have the column's name as a label, and would lose that row.
    fn check_header_is_no_row(&self) -> Result<()> {
        let Some(header) = &self.layout.header else {
            return Ok(());
        };
        let names_image = |cell: &&str| has_image_extension(cell) && self.finder.knows(cell);
        let Some(image) = header.filled().find(names_image) else {
            return Ok(());
        };
        Err(header.error(format!(
            "it is no header, since it names {image}: {GIVE_A_POSITION}"
        )))
    }
}
