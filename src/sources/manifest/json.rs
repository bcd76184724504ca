//! Reads a list with a JSON object for each row: in lines, as Hugging Face's `metadata.jsonl`, or in one array.

use std::borrow::Cow;
use std::collections::HashMap;

use regex::{Captures, Regex};
use serde_json::{Deserializer, Map, Value};

use super::column::Choice;
use super::table::{ITEM_SEPARATOR, Origin, Table, on_line};
use crate::error::Result;

pub(super) fn is_json(text: &str) -> bool {
    let start = text.trim_start().trim_start_matches('[').trim_start();
    start.strip_prefix('{').is_some_and(|rest| rest.trim_start().starts_with('"'))
}

/// The table, and its column of ids. The keys are the columns, and those of an inner object are called `outer.inner`.
pub(super) fn parse(text: &str, id: Choice) -> Result<(Table, usize)> {
    let mut table = Table::new(Origin::Json, Vec::new(), text.len());
    let mut columns = HashMap::new();
    let text = with_null_for_nan(text);
    let mut rest = Rest { text: &text, line: 1 };
    let mut is_in_array = rest.skip('[');
    loop {
        if is_in_array && rest.skip(']') {
            // Files joined together have an array each.
            is_in_array = rest.skip('[');
            continue;
        }
        rest.skip_spaces();
        if rest.text.is_empty() {
            break;
        }
        let line = rest.line;
        let mut cells = Vec::new();
        for (key, cell) in flattened(rest.take_object()?) {
            let column = *columns.entry(key).or_insert_with_key(|key| {
                table.names.push(key.clone());
                table.names.len() as u32 - 1
            });
            cells.push((column, cell));
        }
        table.push_sparse(line, cells)?;
        rest.skip(',');
    }
    if is_in_array {
        return Err(on_line(rest.line, "the list is cut off before its array ends: copy it again"));
    }
    let id_column = table.column(id)?;
    Ok((table, id_column))
}

/// Python's `json` writes `NaN`, which is no JSON.
fn with_null_for_nan(text: &str) -> Cow<'_, str> {
    if !text.contains("NaN") {
        return Cow::Borrowed(text);
    }
    let string_or_nan = Regex::new(r#""(?:[^"\\]|\\.)*"|NaN"#).expect("it is a regular expression");
    string_or_nan
        .replace_all(text, |found: &Captures| if &found[0] == "NaN" { "null" } else { &found[0] }.to_owned())
}

/// The text that is not read yet. An array is read an object at a time, for each one's line and to save memory.
struct Rest<'a> {
    text: &'a str,
    line: u64,
}

impl Rest<'_> {
    fn advance(&mut self, bytes: usize) {
        let (read, rest) = self.text.split_at(bytes);
        self.line += read.matches('\n').count() as u64;
        self.text = rest;
    }

    fn skip_spaces(&mut self) {
        self.advance(self.text.len() - self.text.trim_start().len());
    }

    /// Passes over the sign if it is next, and says whether it was.
    fn skip(&mut self, sign: char) -> bool {
        self.skip_spaces();
        let is_next = self.text.starts_with(sign);
        if is_next {
            self.advance(sign.len_utf8());
        }
        is_next
    }

    fn take_object(&mut self) -> Result<Map<String, Value>> {
        let mut objects = Deserializer::from_str(self.text).into_iter();
        let object = objects.next().transpose().map_err(|cause| {
            let what = if cause.is_eof() {
                "the list is cut off within it: copy it again"
            } else {
                "write one for each row"
            };
            on_line(
                self.line + cause.line().saturating_sub(1) as u64,
                format!("it is no JSON object: {what}"),
            )
        })?;
        self.advance(objects.byte_offset());
        Ok(object.unwrap_or_default())
    }
}

fn flattened(object: Map<String, Value>) -> Vec<(String, String)> {
    let mut cells = Vec::new();
    for (key, value) in object {
        let Value::Object(inner) = value else {
            cells.push((key, cell_of(value)));
            continue;
        };
        // Label Studio writes one choice as a string, and several as `{"choices": [..]}`.
        if let Some(choices) = inner.get("choices") {
            cells.push((key.clone(), cell_of(choices.clone())));
        }
        cells.extend(flattened(inner).into_iter().map(|(inner, cell)| (format!("{key}.{inner}"), cell)));
    }
    cells
}

pub(super) fn cell_of(value: Value) -> String {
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
