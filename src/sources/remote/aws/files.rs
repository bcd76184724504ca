//! Reads files for `reqsign`, whose parser refuses some spellings that AWS's command line takes.

use reqsign_core::{FileRead, Result};

/// A key that every section is given, since the crate does not say whether a profile exists.
pub(super) const IS_PRESENT: &str = "feedline_is_present";

#[derive(Debug)]
pub(super) struct Files;

impl FileRead for Files {
    async fn file_read(&self, path: &str) -> Result<Vec<u8>> {
        let bytes = std::fs::read(path)?;
        Ok(in_strict_form(&String::from_utf8_lossy(&bytes)).into_bytes())
    }
}

/// Takes out the quotes in titles and the indent of whole sections, and writes `key: value` with
/// `=`. A file that has no title, such as a token's, keeps its lines.
fn in_strict_form(text: &str) -> String {
    let mut lines = Vec::new();
    let mut titles = Vec::new();
    // A line that is indented further than the last key belongs to that key's value.
    let mut key_indent = usize::MAX;
    for line in text.trim_start_matches('\u{feff}').lines() {
        let words = line.trim_start();
        let indent = line.len() - words.len();
        let is_comment = words.is_empty() || words.starts_with(['#', ';']);
        if words.starts_with('[') && indent <= key_indent {
            let title = words.replace(['"', '\''], "");
            lines.push(title.clone());
            titles.push(title);
            key_indent = usize::MAX;
        } else if is_comment || indent > key_indent || titles.is_empty() {
            lines.push(line.to_owned());
        } else {
            lines.push(words.replacen(['=', ':'], "=", 1));
            key_indent = indent;
        }
    }
    // The crate merges sections of one title. At the end, these change no line's number.
    for title in titles {
        lines.push(format!("{title}\n{IS_PRESENT} = true"));
    }
    lines.join("\n")
}
