//! Reads a list with a JSON object for each row, such as Hugging Face's `metadata.jsonl`.

use std::collections::HashMap;

use serde_json::{Deserializer, Map, Value};

use super::table::{ITEM_SEPARATOR, Origin, Table, on_line};
use crate::error::Result;

/// Rows that each bring new keys would take memory by the square of their number.
const MOST_COLUMNS: usize = 4096;

pub(super) fn is_json(text: &str) -> bool {
    let start = text.trim_start().trim_start_matches('[').trim_start();
    start.strip_prefix('{').is_some_and(|rest| rest.trim_start().starts_with('"'))
}

/// The keys are the columns, and those of an inner object are called `outer.inner`.
pub(super) fn parse(text: &str) -> Result<Table> {
    let (mut table, mut columns) = (Table::new(Origin::JsonLines, Vec::new(), text.len()), HashMap::new());
    let mut objects = Deserializer::from_str(text).into_iter::<Map<String, Value>>();
    let (mut line, mut counted) = (1, 0);
    while let Some(object) = objects.next() {
        let object = object.map_err(|cause| {
            let cure = "write one for each row, with no array around them, and null for NaN";
            on_line(cause.line() as u64, format!("it is no JSON object ({cause}): {cure}"))
        })?;
        line += text[counted..objects.byte_offset()].matches('\n').count() as u64;
        counted = objects.byte_offset();

        let mut cells = Vec::new();
        for (key, cell) in flattened(object) {
            let column = *columns.entry(key).or_insert_with_key(|key| {
                table.names.push(key.clone());
                table.names.len() - 1
            });
            cells.resize(cells.len().max(column + 1), String::new());
            cells[column] = cell;
        }
        if columns.len() > MOST_COLUMNS {
            return Err(on_line(line, format!("the rows have over {MOST_COLUMNS} keys, which is the limit")));
        }
        table.push(line, cells)?;
    }
    Ok(table)
}

fn flattened(object: Map<String, Value>) -> Vec<(String, String)> {
    let mut cells = Vec::new();
    for (key, value) in object {
        match value {
            Value::Object(inner) => {
                cells.extend(
                    flattened(inner).into_iter().map(|(inner, cell)| (format!("{key}.{inner}"), cell)),
                );
            }
            value => cells.push((key, cell_of(value))),
        }
    }
    cells
}

fn cell_of(value: Value) -> String {
    match value {
        Value::Null => String::new(),
        Value::Bool(truth) => u8::from(truth).to_string(),
        Value::String(text) => text,
        Value::Array(items) => {
            items.into_iter().map(cell_of).collect::<Vec<_>>().join(&ITEM_SEPARATOR.to_string())
        }
        Value::Number(_) | Value::Object(_) => value.to_string(),
    }
}
