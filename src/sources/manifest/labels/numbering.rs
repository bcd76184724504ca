//! Numbers the classes that a column shows, and refuses those that could be read in two ways.

use std::collections::{BTreeMap, HashMap};

use crate::error::{Error, Result};
use crate::sources::classes::{ClassList, MOST_CLASS_INDEX};
use crate::sources::manifest::cell_text::{as_number, stands_for_missing};
use crate::sources::manifest::table::TableRow;
use crate::sources::names::composed;

pub const GIVE_THE_CLASSES: &str = "list the classes in the classes option (in Rust, with_classes)";

/// What may join several labels in a cell, the likeliest first.
const JOINING_SIGNS: [char; 6] = ['|', ';', ',', '+', '/', ' '];

/// Each label that a column has, with the first row that has it.
pub type FirstRows<'a> = BTreeMap<&'a str, TableRow<'a>>;

/// Makes an error for a row. `reason` ends with a cure, and this adds the one that always serves.
pub fn refusal(row: TableRow, reason: String) -> Error {
    row.error(format!("{reason}, or {GIVE_THE_CLASSES}"))
}

/// Takes each label for its own class index. `example` is one of them that is a number.
pub fn by_value(labels: &FirstRows, example: &str) -> Result<ClassList> {
    // 100, 010 and 001 are vectors. 10 and 01 alone could be anything.
    let is_one_hot = |label: &&str| label.len() == example.len() && label.trim_matches('0') == "1";
    if labels.len() > 2 && labels.keys().all(is_one_hot) {
        let reason = format!("\"{example}\" looks like a one-hot vector: write the class's index");
        return Err(refusal(labels[example], reason));
    }
    let mut indices = HashMap::new();
    for (&label, &row) in labels {
        let index = class_index(label, example).map_err(|reason| refusal(row, reason))?;
        indices.insert(label.to_owned(), index);
    }
    Ok(ClassList::of_numbers(indices))
}

fn class_index(label: &str, example: &str) -> Result<usize, String> {
    let Some(number) = as_number(label) else {
        check_is_not_several_numbers(label)?;
        return Err(format!(
            "\"{label}\" is text among numbers such as {example}: correct it"
        ));
    };
    // "1.000" is one in some countries and a thousand in others.
    let decimals = label
        .rsplit_once(['.', ','])
        .map_or("", |(_, decimals)| decimals);
    if decimals.len() == 3 && !decimals.contains(['e', 'E']) {
        return Err(format!(
            "\"{label}\" could have a decimal or a thousands separator: correct it"
        ));
    }
    if (0.0..=MOST_CLASS_INDEX as f64).contains(&number) && number.fract() == 0.0 {
        return Ok(number as usize);
    }
    // "1,2" may be two labels as well as a fraction.
    let cure = if is_several_numbers(label) {
        "split it with label_separator, use valued"
    } else {
        "use valued"
    };
    Err(format!("\"{label}\" is no class index: {cure}"))
}

fn is_several_numbers(label: &str) -> bool {
    let parts: Vec<_> = label
        .split([' ', ',', ';', '|'])
        .filter(|part| !part.is_empty())
        .collect();
    parts.len() > 1 && parts.iter().all(|part| as_number(part).is_some())
}

fn check_is_not_several_numbers(label: &str) -> Result<(), String> {
    if !is_several_numbers(label) {
        return Ok(());
    }
    Err(format!(
        "\"{label:.60}\" is several numbers: split it with label_separator, \
         and for a one-hot vector use valued"
    ))
}

/// Numbers labels that are names, in their order.
pub fn by_name(labels: &FirstRows) -> Result<ClassList> {
    for (&label, &row) in labels {
        if label.contains(['\n', '\0']) || stands_for_missing(label) {
            return Err(refusal(
                row,
                format!("{label:.60?} does not look like a class: correct it"),
            ));
        }
        check_is_not_several_numbers(label).map_err(|reason| refusal(row, reason))?;
    }
    let classes = ClassList::sorted(labels.keys().copied())?;
    let Some([one, other]) = classes.look_alikes() else {
        return Ok(classes);
    };

    // The spelling that appears later is more likely the mistake.
    let twins = labels
        .iter()
        .filter(|(label, _)| [one, other].contains(&&*composed(label)));
    let later = twins
        .map(|(_, &row)| row)
        .max_by_key(|row| row.index())
        .expect("each class has a row");
    let reason = format!(
        "{one:?} and {other:?} look alike, or differ only in letter case or spaces: correct one"
    );
    Err(refusal(later, reason))
}

/// Refuses a label that looks like several, in a column whose cells each gave one. That is a label
/// whose parts are all labels too. If some image `must_have_several`, weaker signs are enough: a
/// bar, or a part that another label has as well.
pub fn check_none_is_joined(labels: &FirstRows, must_have_several: bool) -> Result<()> {
    for sign in JOINING_SIGNS {
        let mut uses = HashMap::<_, usize>::new();
        for part in labels.keys().flat_map(|label| parts_of(label, sign)) {
            *uses.entry(part).or_default() += 1;
        }
        for (&label, &row) in labels {
            let parts = parts_of(label, sign);
            if parts.len() < 2 {
                continue;
            }
            let are_all_labels = parts.iter().all(|part| labels.contains_key(part));
            let has_weak_sign = sign == '|' || parts.iter().any(|part| uses[part] > 1);
            if are_all_labels || (must_have_several && has_weak_sign) {
                let reason = format!(
                    "\"{label:.60}\" looks like several labels: give {sign:?} as label_separator"
                );
                return Err(refusal(row, reason));
            }
        }
    }
    Ok(())
}

fn parts_of(label: &str, sign: char) -> Vec<&str> {
    label
        .split(sign)
        .map(str::trim)
        .filter(|part| !part.is_empty())
        .collect()
}
