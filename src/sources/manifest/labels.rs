//! Turns a column's cells into class indices, or numbers.

use std::collections::{BTreeMap, HashMap};

use super::table::TableRow;
use crate::error::Result;
use crate::sources::listing::numbered;

/// A larger number is an identifier, and would make millions of classes that have no sample.
const MOST_CLASS_INDEX: f64 = 1_000_000.0;
const CURE: &str = "correct it, or give the list of classes";
/// What spreadsheets and pandas write where a value is missing.
const MISSING: [&str; 9] = ["na", "n/a", "#n/a", "nan", "null", "-", "#value!", "#ref!", "#name?"];

pub(super) struct Classes {
    pub names: Vec<String>,
    indices: HashMap<String, usize>,
}

impl Classes {
    pub fn given(names: &[String]) -> Result<Self> {
        Ok(Self { indices: numbered(names)?, names: names.to_vec() })
    }

    pub fn found_in<'a>(labels: impl Iterator<Item = (&'a str, &'a TableRow)>) -> Result<Self> {
        let mut first_rows = BTreeMap::new();
        for (label, row) in labels {
            first_rows.entry(label).or_insert(row);
        }
        match first_rows.keys().find(|label| as_number(label).is_some()) {
            Some(example) => Self::of_numbers(&first_rows, example),
            None => Self::of_names(&first_rows),
        }
    }

    fn of_numbers(labels: &BTreeMap<&str, &TableRow>, example: &str) -> Result<Self> {
        let index = |(&label, row): (&&str, &&TableRow)| match as_number(label) {
            // "1.000" is one in some countries and a thousand in others.
            Some(_) if label.rsplit_once(['.', ',']).is_some_and(|(_, digits)| digits.len() == 3) => {
                Err(row.error(format!("\"{label}\" could have a decimal or a thousands separator: {CURE}")))
            }
            Some(number @ 0.0..=MOST_CLASS_INDEX) if number.fract() == 0.0 => {
                Ok((label.to_owned(), number as usize))
            }
            Some(_) => {
                Err(row
                    .error(format!("\"{label}\" is no class index: give the list of classes, or use valued")))
            }
            None => Err(row.error(format!("\"{label}\" is text among numbers such as {example}: {CURE}"))),
        };
        let indices: HashMap<_, _> = labels.iter().map(index).collect::<Result<_>>()?;
        let count = indices.values().max().map_or(0, |last| last + 1);
        Ok(Self { names: (0..count).map(|index| index.to_string()).collect(), indices })
    }

    fn of_names(labels: &BTreeMap<&str, &TableRow>) -> Result<Self> {
        let mut seen = HashMap::new();
        for (label, row) in labels {
            let plain = label.split_whitespace().collect::<Vec<_>>().join(" ").to_lowercase();
            if label.contains('\n') || MISSING.contains(&&*plain) {
                return Err(row.error(format!("{label:.60?} does not look like a class: {CURE}")));
            }
            if let Some(twin) = seen.insert(plain, label) {
                return Err(row.error(format!(
                    "\"{label}\" and \"{twin}\" differ only in letter case or spaces: {CURE}"
                )));
            }
        }
        Self::given(&labels.keys().map(|&label| label.to_owned()).collect::<Vec<_>>())
    }

    pub fn index_of(&self, label: &str, row: &TableRow) -> Result<usize> {
        self.indices
            .get(label)
            .copied()
            .ok_or_else(|| row.error(format!("\"{label}\" is not in the list of classes")))
    }
}

/// Digits, perhaps with a sign, and a decimal point or comma.
fn as_number(label: &str) -> Option<f64> {
    let is_plain = label.chars().all(|character| character.is_ascii_digit() || "+-.,".contains(character));
    label.replace(',', ".").parse().ok().filter(|_| is_plain)
}

pub(super) fn number(row: &TableRow, column: usize) -> Result<f64> {
    let cell = row.cell(column);
    let parsed = cell.parse().ok().filter(|number: &f64| number.is_finite());
    parsed.ok_or_else(|| {
        row.error(format!(
            "\"{cell}\" is not a number: write it with a decimal point, and no thousands separator"
        ))
    })
}
