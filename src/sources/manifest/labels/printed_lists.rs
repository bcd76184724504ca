//! Reads a cell that holds a list as Python, NumPy, JSON or Java prints one.

use std::sync::LazyLock;

use regex::Regex;
use serde_json::Value;

use crate::sources::manifest::cell_text::{json_cell, list_cell, stands_for_missing};

/// Matches the next item and the comma after it. The item is a quoted string or a bare word, in the
/// first group if NumPy 2 has wrapped it as in `np.str_('oak')`, and otherwise in the second.
static ITEM: LazyLock<Regex> = LazyLock::new(|| {
    let item = r#"'(?:[^'\\]|\\.)*'|"(?:[^"\\]|\\.)*"|[^\s,'"()\[\]]+"#;
    let pattern = format!(r"^\s*(?:np\.\w+\(({item})\)|({item}))\s*,?");
    Regex::new(&pattern).expect("it is a regular expression")
});

/// Whether a cell can hardly be anything but a list. `[unknown]` may be a class's name.
pub fn is_plainly_list(cell: &str) -> bool {
    if !cell.starts_with(['[', '(', '{']) {
        return false;
    }
    literal_items(cell).is_some() || (cell.starts_with('[') && cell.contains(", "))
}

/// Returns the cell with the item separator between its items, or `None` if it is no whole list.
pub fn items_of(cell: &str) -> Option<String> {
    literal_items(cell).or_else(|| unquoted_items(cell))
}

/// Reads a list, a tuple or a set of strings and numbers, or Label Studio's `{"choices": [..]}`.
fn literal_items(cell: &str) -> Option<String> {
    let mut rest = inside_brackets(cell)?.trim();
    match serde_json::from_str(cell) {
        Ok(list @ Value::Array(_)) => return Some(json_cell(list)),
        Ok(Value::Object(mut object)) if !object.is_empty() => {
            return object.remove("choices").map(json_cell);
        }
        _ => {}
    }
    // `(1)` is no tuple.
    if cell.starts_with('(') && !rest.is_empty() && !rest.contains(',') {
        return None;
    }
    let mut items = Vec::new();
    while !rest.is_empty() {
        let found = ITEM.captures(rest)?;
        let item = found.get(1).or(found.get(2))?;
        items.push(python_item(item.as_str())?);
        rest = &rest[found[0].len()..];
    }
    Some(list_cell(&items))
}

fn inside_brackets(cell: &str) -> Option<&str> {
    let closing = match cell.chars().next()? {
        '[' => ']',
        '(' => ')',
        '{' => '}',
        _ => return None,
    };
    cell[1..].strip_suffix(closing)
}

/// Reads one item as Python prints it. Returns `None` for a word without quotes.
fn python_item(item: &str) -> Option<String> {
    match item {
        "True" | "np.True_" => Some("1".into()),
        "False" | "np.False_" => Some("0".into()),
        _ if item == "None" || stands_for_missing(item) => Some(String::new()),
        _ if item.starts_with(['\'', '"']) => {
            // Python's escapes are JSON's, but for the single quote. Any other stays as it is.
            let inner = item[1..item.len() - 1].replace("\\'", "'");
            Some(serde_json::from_str(&format!("\"{inner}\"")).unwrap_or(inner))
        }
        _ if item.parse::<f64>().is_ok() => Some(item.to_owned()),
        _ => None,
    }
}

/// Reads `[oak, pine]`, as Java and Spark print a list.
fn unquoted_items(cell: &str) -> Option<String> {
    let inner = cell.strip_prefix('[')?.strip_suffix(']')?;
    // NumPy prints `...` for the middle of a long array, which is then lost.
    if inner.contains(['\'', '"', '[']) || inner.contains("...") {
        return None;
    }
    let items: Vec<_> = inner.split(',').map(str::to_owned).collect();
    Some(list_cell(&items))
}
