//! Numbers the classes that a column shows, and refuses those that could be read in two ways.

use std::collections::{BTreeMap, HashMap};

use super::table::{TableRow, stands_for_missing};
use crate::error::{Error, Result};
use crate::sources::classes::{Classes, MOST_CLASS_INDEX};

/// What may join several labels in a cell, the likeliest first.
const JOINING_SIGNS: [char; 6] = ['|', ';', ',', '+', '/', ' '];

/// Each label, and the first row that has it.
pub(super) type FirstRows<'a> = BTreeMap<&'a str, TableRow<'a>>;

pub(super) fn give_the_classes() -> &'static str {
    "list the classes in the classes option (in Rust, with_classes)"
}

/// With a cure, and the one that always serves.
pub(super) fn refusal(row: TableRow, reason: String) -> Error {
    row.error(format!("{reason}, or {}", give_the_classes()))
}

/// Digits, perhaps with a sign, a decimal point or comma, and an exponent. `1e3` may be a name.
pub(super) fn as_number(label: &str) -> Option<f64> {
    let is_plain = |text: &str| text.chars().all(|sign| sign.is_ascii_digit() || "+-.,".contains(sign));
    let is_number = match label.split_once(['e', 'E']) {
        Some((digits, exponent)) => {
            is_plain(digits) && (digits.contains('.') || exponent.starts_with(['+', '-']))
        }
        None => is_plain(label),
    };
    if is_number { label.replace(',', ".").parse().ok() } else { None }
}

fn has_several_numbers(label: &str) -> bool {
    let numbers: Vec<_> = label.split([' ', ',', ';', '|']).filter(|part| !part.is_empty()).collect();
    numbers.len() > 1 && numbers.iter().all(|part| as_number(part).is_some())
}

fn several_numbers(label: &str, row: TableRow) -> Error {
    let cure = "split it with label_separator, and for a one-hot vector use valued";
    refusal(row, format!("\"{label:.60}\" is several numbers: {cure}"))
}

pub(super) fn of_numbers(labels: &FirstRows, example: &str) -> Result<Classes> {
    let is_one_hot = |label: &&str| label.len() == example.len() && label.trim_matches('0') == "1";
    let mut indices = HashMap::new();
    for (&label, &row) in labels {
        let refuse = |what: &str| Err(refusal(row, format!("\"{label}\" {what}")));
        let Some(number) = as_number(label) else {
            if has_several_numbers(label) {
                return Err(several_numbers(label, row));
            }
            return refuse(&format!("is text among numbers such as {example}: correct it"));
        };
        if indices.is_empty() && labels.len() > 2 && labels.keys().all(is_one_hot) {
            return refuse("looks like a one-hot vector: write the class's index");
        }
        // "1.000" is one in some countries and a thousand in others.
        let decimals = label.rsplit_once(['.', ',']).map_or("", |(_, decimals)| decimals);
        if decimals.len() == 3 && !decimals.contains(['e', 'E']) {
            return refuse("could have a decimal or a thousands separator: correct it");
        }
        if !(0.0..=MOST_CLASS_INDEX as f64).contains(&number) || number.fract() != 0.0 {
            return refuse(if has_several_numbers(label) {
                "is no class index: split it with label_separator, use valued"
            } else {
                "is no class index: use valued"
            });
        }
        indices.insert(label.to_owned(), number as usize);
    }
    Ok(Classes::of_numbers(indices))
}

pub(super) fn of_names(labels: &FirstRows) -> Result<Classes> {
    for (&label, &row) in labels {
        if label.contains(['\n', '\0']) || stands_for_missing(label) {
            return Err(refusal(row, format!("{label:.60?} does not look like a class: correct it")));
        }
        if has_several_numbers(label) {
            return Err(several_numbers(label, row));
        }
    }
    let classes = Classes::sorted(labels.keys().copied())?;
    if let Some(twins) = classes.look_alikes() {
        let is_twin = |label: &str| {
            classes.index_of(label).is_some_and(|index| twins.contains(&&*classes.names[index]))
        };
        let rows = labels.iter().filter(|(label, _)| is_twin(label)).map(|(_, &row)| row);
        let later = rows.max_by_key(|row| row.index()).expect("each class has a row");
        let [one, other] = twins;
        let reason =
            format!("{one:?} and {other:?} look alike, or differ only in letter case or spaces: correct one");
        return Err(refusal(later, reason));
    }
    Ok(classes)
}

/// For a column whose cells each gave one label: a label whose parts are all labels too is several. If
/// `must_have_several`, it is enough that two labels share a part.
pub(super) fn check_none_is_joined(labels: &FirstRows, must_have_several: bool) -> Result<()> {
    for sign in JOINING_SIGNS {
        let parts_of = |label: &'_ str| -> Vec<String> {
            label.split(sign).map(str::trim).filter(|part| !part.is_empty()).map(str::to_owned).collect()
        };
        let mut uses = HashMap::<_, usize>::new();
        for part in labels.keys().flat_map(|label| parts_of(label)) {
            *uses.entry(part).or_default() += 1;
        }
        for (&label, &row) in labels {
            let parts = parts_of(label);
            let has_shared_part = sign == '|' || parts.iter().any(|part| uses[part] > 1);
            let are_all_labels = parts.iter().all(|part| labels.contains_key(&**part));
            if parts.len() > 1 && (are_all_labels || must_have_several && has_shared_part) {
                return Err(refusal(
                    row,
                    format!("\"{label:.60}\" looks like several labels: give {sign:?} as label_separator"),
                ));
            }
        }
    }
    Ok(())
}
