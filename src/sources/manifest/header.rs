//! Finds the columns of a table that the user asks for.

use std::collections::HashMap;

use super::cell_text::folded;
use super::column::ColumnChoice;
use super::table::{ListFormat, ListTable, NOT_UTF_8, on_line};
use crate::error::{Error, Result};

pub fn find_column(table: &ListTable, choice: ColumnChoice) -> Result<usize> {
    Ok(find_columns(table, &[choice])?[0])
}

/// Returns each column's position. A name is looked for as it is, then in other letter case or
/// spacing, and then taken as a position.
pub fn find_columns(table: &ListTable, choices: &[ColumnChoice]) -> Result<Vec<usize>> {
    let columns = positions_of(table, choices).map_err(|reason| match table.header_line {
        Some(line) => on_line(line, reason),
        None => Error::data(reason),
    })?;
    for &column in &columns {
        table.check_is_text(column)?;
    }
    Ok(columns)
}

fn positions_of(table: &ListTable, choices: &[ColumnChoice]) -> Result<Vec<usize>, String> {
    // A list may have a column for each of 20,000 classes, and all may be asked for.
    let mut by_folded_name = HashMap::<_, Vec<_>>::new();
    for (column, name) in table.names.iter().enumerate() {
        by_folded_name.entry(folded(name)).or_default().push(column);
    }
    let mut columns = Vec::new();
    let mut digits_as_name = None;
    let mut digits_as_position = None;
    for &choice in choices {
        let name = match choice {
            ColumnChoice::Name(name) => name,
            ColumnChoice::Position(position) => {
                columns.push(checked_position(table, position)?);
                continue;
            }
        };
        let number = name.parse::<usize>().ok();
        if let Some(alike) = by_folded_name.get(&folded(name)) {
            digits_as_name = digits_as_name.or(number);
            columns.push(one_among(table, alike, name)?);
        } else if let Some(position) = number.filter(|&position| position < table.names.len()) {
            digits_as_position = Some(position);
            columns.push(position);
        } else {
            return Err(no_such_column(table, name));
        }
    }
    // Under the header `id,0,1,2`, the choice "1", "2", "3" would give the last column twice.
    if let Some(name) = digits_as_name
        && let Some(position) = digits_as_position
    {
        return Err(format!(
            "\"{name}\" is a column's name, and \"{position}\" can only be a position: \
             give positions as integers"
        ));
    }
    Ok(columns)
}

fn checked_position(table: &ListTable, position: usize) -> Result<usize, String> {
    if table.format == ListFormat::Json {
        return Err("the keys of JSON have no order: give the column's name".into());
    }
    if position >= table.names.len() {
        return Err(format!(
            "there is no column {position}: an integer is a position, from 0 to {}, \
             and a name is a string",
            table.names.len().saturating_sub(1)
        ));
    }
    Ok(position)
}

/// Picks among the columns whose names are like `name`. One that is spelled exactly so wins.
fn one_among(table: &ListTable, alike: &[usize], name: &str) -> Result<usize, String> {
    let exact: Vec<_> = alike
        .iter()
        .copied()
        .filter(|&column| table.names[column] == name)
        .collect();
    let best = if exact.is_empty() { alike } else { &exact };
    match *best {
        [column] => Ok(column),
        _ => Err(format!(
            "several columns are named \"{name}\": rename one, or give its position"
        )),
    }
}

fn no_such_column(table: &ListTable, name: &str) -> String {
    let names = table.named_columns();
    if table.has_foreign_bytes && !name.is_ascii() {
        format!("there is no column \"{name}\", and {NOT_UTF_8}")
    } else if names.is_empty() {
        let last = table.names.len().saturating_sub(1);
        format!("there is no column \"{name}\": without a header, the columns are 0 to {last}")
    } else {
        format!("there is no column \"{name}\", only {names:?}")
    }
}
