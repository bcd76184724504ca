//! One column's cells, in which a list that Python, NumPy or JSON has printed is its items.

use std::sync::LazyLock;

use regex::Regex;
use serde_json::Value;

use super::json::cell_of;
use super::table::{ITEM_SEPARATOR, Table, TableRow, stands_for_missing};
use crate::error::Result;

/// The next item and the comma after it. NumPy 2 prints `np.str_('oak')` in a list.
static ITEM: LazyLock<Regex> = LazyLock::new(|| {
    let item = r#"'(?:[^'\\]|\\.)*'|"(?:[^"\\]|\\.)*"|[^\s,'"()\[\]]+"#;
    Regex::new(&format!(r"^\s*(?:np\.\w+\(({item})\)|({item}))\s*,?")).expect("it is a regular expression")
});

pub(super) struct Cells<'a> {
    table: &'a Table,
    pub column: usize,
    /// For each row, if the cells are not read as they stand.
    rewritten: Option<Vec<Box<str>>>,
}

impl<'a> Cells<'a> {
    pub fn as_they_stand(table: &'a Table, column: usize) -> Self {
        Self { table, column, rewritten: None }
    }

    /// With [`ITEM_SEPARATOR`] between a list's items.
    pub fn with_lists(table: &'a Table, column: usize) -> Result<Self> {
        // A class may be called `[unknown]`, so some cell must show that the column has lists.
        let shows_lists = |cell: &str| {
            cell.starts_with(['[', '(', '{'])
                && (literal_items(cell).is_some() || cell.starts_with('[') && cell.contains(", "))
        };
        if !table.rows().any(|row| shows_lists(row.cell(column))) {
            return Ok(Self::as_they_stand(table, column));
        }
        let rewrite = |row: TableRow| {
            let cell = row.cell(column);
            match literal_items(cell).or_else(|| bare_items(cell)) {
                Some(items) => Ok(items.into()),
                None if cell.starts_with(['[', '{']) => {
                    Err(row.error(format!("{cell:.60?} is no whole list: correct it")))
                }
                None => Ok(cell.into()),
            }
        };
        Ok(Self { table, column, rewritten: Some(table.rows().map(rewrite).collect::<Result<_>>()?) })
    }

    /// The cells from `column` to the end of each row, with spaces between them.
    pub fn to_end_of_line(table: &'a Table, column: usize) -> Self {
        let join = |row: TableRow| {
            let cells: Vec<_> = (column..table.names.len()).map(|column| row.cell(column)).collect();
            cells.join(" ").into()
        };
        Self { table, column, rewritten: Some(table.rows().map(join).collect()) }
    }

    pub fn of(&self, row: TableRow) -> &str {
        match &self.rewritten {
            Some(cells) => &cells[row.index()],
            None => self.table.row(row.index()).cell(self.column),
        }
    }

    pub fn name(&self) -> String {
        self.table.name_of(self.column)
    }
}

/// Of a list, a tuple or a set of strings and numbers, or of Label Studio's `{"choices": [..]}`.
fn literal_items(cell: &str) -> Option<String> {
    let mut rest = [('[', ']'), ('(', ')'), ('{', '}')]
        .into_iter()
        .find_map(|(open, close)| cell.strip_prefix(open)?.strip_suffix(close))?
        .trim();
    match serde_json::from_str(cell) {
        Ok(list @ Value::Array(_)) => return Some(cell_of(list)),
        Ok(Value::Object(mut object)) if !object.is_empty() => return object.remove("choices").map(cell_of),
        _ => {}
    }
    // `(1)` is no tuple.
    if cell.starts_with('(') && !rest.is_empty() && !rest.contains(',') {
        return None;
    }
    let mut items = Vec::new();
    while !rest.is_empty() {
        let found = ITEM.captures(rest)?;
        items.push(text_of(found.get(1).or(found.get(2))?.as_str())?);
        rest = &rest[found[0].len()..];
    }
    Some(items.join(&ITEM_SEPARATOR.to_string()))
}

/// `None` for a word without quotes.
fn text_of(item: &str) -> Option<String> {
    match item {
        "None" => Some(String::new()),
        "True" | "np.True_" => Some("1".into()),
        "False" | "np.False_" => Some("0".into()),
        _ if item.starts_with(['\'', '"']) => {
            // Python's escapes are JSON's, but for the single quote. One that JSON lacks stays as it is.
            let inner = item[1..item.len() - 1].replace("\\'", "'");
            Some(serde_json::from_str(&format!("\"{inner}\"")).unwrap_or(inner))
        }
        _ if stands_for_missing(item) => Some(String::new()),
        _ => item.parse::<f64>().ok().map(|_| item.to_owned()),
    }
}

/// Of `[oak, pine]`, as Java and Spark print a list. NumPy prints `...` for the middle of a long one.
fn bare_items(cell: &str) -> Option<String> {
    let items = cell.strip_prefix('[')?.strip_suffix(']')?;
    if items.contains(['\'', '"', '[']) || items.contains("...") {
        return None;
    }
    Some(items.replace(',', &ITEM_SEPARATOR.to_string()))
}
