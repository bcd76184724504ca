//! Reads a list that has a JSON object for each row. They are in one array, or one on each line as
//! in Hugging Face's `metadata.jsonl`.

use std::borrow::Cow;
use std::collections::HashMap;

use regex::{Captures, Regex};
use serde_json::{Deserializer, Map, Value};

use crate::error::Result;
use crate::sources::manifest::cell_text::json_cell;
use crate::sources::manifest::column::ColumnChoice;
use crate::sources::manifest::header::find_column;
use crate::sources::manifest::table::{ListFormat, ListTable, SparseCell, on_line};

/// Whether the text begins with an object that has a key, perhaps in an array.
pub fn is_json(text: &str) -> bool {
    let start = text.trim_start().trim_start_matches('[').trim_start();
    start
        .strip_prefix('{')
        .is_some_and(|rest| rest.trim_start().starts_with('"'))
}

/// Returns the table, and the position of its column of ids. The keys are the columns, and those
/// of an inner object are called `outer.inner`.
pub fn parse(text: &str, id: ColumnChoice) -> Result<(ListTable, usize)> {
    let text = with_null_for_nan(text);
    let mut objects = JsonObjects::new(&text);
    let mut table = ListTable::new(ListFormat::Json, text.len());
    let mut columns = HashMap::new();
    while objects.skip_to_next()? {
        let line = objects.line;
        let mut cells = Vec::new();
        for (key, text) in flattened(objects.read()?) {
            let column = match columns.get(&key) {
                Some(&column) => column,
                None => {
                    let column = table.names.len() as u32;
                    table.names.push(key.clone());
                    columns.insert(key, column);
                    column
                }
            };
            cells.push(SparseCell { column, text });
        }
        table.push_sparse(line, cells)?;
    }
    let id_column = find_column(&table, id)?;
    Ok((table, id_column))
}

/// Python's `json` writes `NaN`, which is no JSON.
fn with_null_for_nan(text: &str) -> Cow<'_, str> {
    if !text.contains("NaN") {
        return Cow::Borrowed(text);
    }
    // Strings are matched too, and kept, so that a "NaN" within one stays.
    let string_or_nan = Regex::new(r#""(?:[^"\\]|\\.)*"|NaN"#).expect("it is a regular expression");
    string_or_nan.replace_all(text, |found: &Captures| match &found[0] {
        "NaN" => "null".to_owned(),
        string => string.to_owned(),
    })
}

/// Reads the objects one at a time, even from an array. That saves memory, and gives each its line.
struct JsonObjects<'a> {
    unread: &'a str,
    /// The line on which `unread` begins.
    line: u64,
    is_in_array: bool,
}

impl<'a> JsonObjects<'a> {
    fn new(text: &'a str) -> Self {
        let mut objects = Self {
            unread: text,
            line: 1,
            is_in_array: false,
        };
        objects.is_in_array = objects.skip('[');
        objects
    }

    /// Moves to the start of the next object. Returns false at the end of the text.
    fn skip_to_next(&mut self) -> Result<bool> {
        // Files that were joined together have an array each.
        while self.is_in_array && self.skip(']') {
            self.is_in_array = self.skip('[');
        }
        self.skip_spaces();
        if self.unread.is_empty() && self.is_in_array {
            let reason = "the list is cut off before its array ends: copy it again";
            return Err(on_line(self.line, reason));
        }
        Ok(!self.unread.is_empty())
    }

    /// Reads an object, and the comma after it if there is one.
    fn read(&mut self) -> Result<Map<String, Value>> {
        let mut stream = Deserializer::from_str(self.unread).into_iter();
        let object = stream.next().transpose().map_err(|cause| {
            let line = self.line + cause.line().saturating_sub(1) as u64;
            let cure = if cause.is_eof() {
                "the list is cut off within it: copy it again"
            } else {
                "write one for each row"
            };
            on_line(line, format!("it is no JSON object: {cure}"))
        })?;
        self.advance(stream.byte_offset());
        self.skip(',');
        Ok(object.unwrap_or_default())
    }

    /// Passes over the sign if it is next, and says whether it was.
    fn skip(&mut self, sign: char) -> bool {
        self.skip_spaces();
        let is_next = self.unread.starts_with(sign);
        if is_next {
            self.advance(sign.len_utf8());
        }
        is_next
    }

    fn skip_spaces(&mut self) {
        self.advance(self.unread.len() - self.unread.trim_start().len());
    }

    fn advance(&mut self, bytes: usize) {
        let (read, unread) = self.unread.split_at(bytes);
        self.line += read.matches('\n').count() as u64;
        self.unread = unread;
    }
}

/// Returns each column's name and cell, with those of inner objects.
fn flattened(object: Map<String, Value>) -> Vec<(String, String)> {
    let mut cells = Vec::new();
    for (key, value) in object {
        let Value::Object(inner) = value else {
            cells.push((key, json_cell(value)));
            continue;
        };
        // Label Studio writes one choice as a string, and several as `{"choices": [..]}`.
        if let Some(choices) = inner.get("choices") {
            cells.push((key.clone(), json_cell(choices.clone())));
        }
        for (inner_key, cell) in flattened(inner) {
            cells.push((format!("{key}.{inner_key}"), cell));
        }
    }
    cells
}
