//! Turns a list's file into a table.

mod delimited;
mod json;
mod layout;
mod lines;

use super::column::ColumnChoice;
use super::ids::FileFinder;
use super::table::{ListTable, NOT_UTF_8};
use crate::error::{Error, Result};

/// A list's file as text, with `\n` as its only line ending.
pub struct ListText {
    text: String,
    /// Whether U+FFFD stands for bytes that are not UTF-8.
    has_foreign_bytes: bool,
}

impl ListText {
    /// Decodes UTF-8, or UTF-16 that has a byte-order mark.
    pub fn decode(bytes: Vec<u8>) -> Result<Self> {
        let (text, _, has_foreign_bytes) = encoding_rs::UTF_8.decode(&bytes);
        // Text in a code page has no zeros. So this is a compressed file, a workbook, or UTF-16
        // without a mark.
        if has_foreign_bytes && text.contains('\0') {
            return Err(Error::data(NOT_UTF_8));
        }
        // With one kind of ending, lines are counted as an editor shows them.
        let text = if text.contains('\r') {
            text.replace("\r\n", "\n").replace('\r', "\n")
        } else {
            text.into_owned()
        };
        Ok(Self {
            text,
            has_foreign_bytes,
        })
    }
}

/// Parses the text, and returns the table with the position of its column of ids. The finder helps
/// to tell a header from a row, and to find the delimiter.
pub fn table_of(
    list: ListText,
    id_column: ColumnChoice,
    finder: &FileFinder,
) -> Result<(ListTable, usize)> {
    let (mut table, id_column) = if json::is_json(&list.text) {
        json::parse(&list.text, id_column)?
    } else {
        delimited::parse(&list.text, id_column, finder)?
    };
    table.has_foreign_bytes = list.has_foreign_bytes;
    Ok((table, id_column))
}
