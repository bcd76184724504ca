//! The names of files and classes, as text that is the same on every system.

use std::borrow::Cow;
use std::path::Path;

use unicode_normalization::UnicodeNormalization;

/// The most names that a message lists.
const MOST_SHOWN: usize = 5;

/// Writes a relative path as text, with `/` between its parts on every system.
pub(super) fn name_of(relative: &Path) -> String {
    let parts: Vec<_> = relative
        .iter()
        .map(|part| text_of(part.as_encoded_bytes()))
        .collect();
    parts.join("/")
}

/// Writes a name as text. Bytes that are not UTF-8 become `\xNN`, so that different files keep
/// different names.
pub(super) fn text_of(name: &[u8]) -> String {
    let mut text = String::with_capacity(name.len());
    for chunk in name.utf8_chunks() {
        text.push_str(chunk.valid());
        text.extend(chunk.invalid().escape_ascii().map(char::from));
    }
    text
}

/// Puts text in Unicode's composed form. macOS writes "é" as two characters, and others as one.
pub(super) fn composed(text: &str) -> Cow<'_, str> {
    if text.is_ascii() {
        return Cow::Borrowed(text);
    }
    Cow::Owned(text.nfc().collect())
}

/// Returns a key that is equal for names that a person would take for one. It ignores letter case,
/// spacing, invisible characters and a final dot, which Windows drops from a folder's name.
pub(super) fn appearance(name: &str) -> String {
    let words: Vec<_> = name.split_whitespace().collect();
    let visible: String = words
        .join(" ")
        .nfkc()
        .filter(|&sign| !is_invisible(sign))
        .collect();
    visible.trim_end_matches('.').to_lowercase()
}

fn is_invisible(sign: char) -> bool {
    sign.is_control() || matches!(sign, '\u{200b}' | '\u{200e}' | '\u{200f}' | '\u{feff}')
}

/// Quotes the first few names for a message, and counts the rest.
pub(super) fn some_of(names: &[impl AsRef<str>]) -> String {
    let shown: Vec<_> = names
        .iter()
        .take(MOST_SHOWN)
        .map(|name| format!("{:?}", name.as_ref()))
        .collect();
    match names.len() - shown.len() {
        0 => shown.join(", "),
        more => format!("{} and {more} more", shown.join(", ")),
    }
}
