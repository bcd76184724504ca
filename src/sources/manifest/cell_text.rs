//! What the text of one cell may stand for.

use serde_json::Value;

/// Stands between the items of a cell that is a list. It is ASCII's unit separator, which no label
/// has.
pub const ITEM_SEPARATOR: char = '\u{1f}';

/// What spreadsheets and pandas write where a value is missing.
const MISSING: [&str; 11] = [
    "na", "n/a", "#n/a", "<na>", "nan", "null", "-", "#value!", "#ref!", "#name?", "#div/0!",
];

pub fn stands_for_missing(cell: &str) -> bool {
    MISSING.iter().any(|word| cell.eq_ignore_ascii_case(word))
}

/// Returns a key that is equal for columns' names that differ only in letter case or spacing.
pub fn folded(name: &str) -> String {
    let words: Vec<_> = name.split_whitespace().collect();
    words.join(" ").to_lowercase()
}

/// Reads digits, perhaps with a sign, a decimal point or comma, and an exponent.
pub fn as_number(text: &str) -> Option<f64> {
    let (digits, exponent) = match text.split_once(['e', 'E']) {
        Some((digits, exponent)) => (digits, Some(exponent)),
        None => (text, None),
    };
    // This keeps out "inf" and "nan", which Rust would parse.
    if !digits
        .chars()
        .all(|sign| sign.is_ascii_digit() || "+-.,".contains(sign))
    {
        return None;
    }
    // "1e3" may be a name. Programs write "1.0e3" or "1e+03".
    if exponent.is_some_and(|exponent| !digits.contains('.') && !exponent.starts_with(['+', '-'])) {
        return None;
    }
    text.replace(',', ".").parse().ok()
}

/// Reads an integer that was written as a float. pandas writes "1.0" in a column that has a gap,
/// and NumPy writes "1.0e+00". "1.000" is not read, since it may be a thousand.
pub fn as_float_for_integer(text: &str) -> Option<f64> {
    if !text.ends_with(".0") && !text.contains(['e', 'E']) {
        return None;
    }
    as_number(text)
}

/// Joins the items of a list into one cell.
pub fn list_cell(items: &[String]) -> String {
    items.join(ITEM_SEPARATOR.encode_utf8(&mut [0; 4]))
}

/// Writes a JSON value as a cell. Null is blank, and a truth value is 0 or 1.
pub fn json_cell(value: Value) -> String {
    match value {
        Value::Null => String::new(),
        Value::Bool(truth) => u8::from(truth).to_string(),
        Value::String(text) => text,
        Value::Array(items) => list_cell(&Vec::from_iter(items.into_iter().map(json_cell))),
        Value::Number(_) | Value::Object(_) => value.to_string(),
    }
}
