//! What patterns of local and of remote shards have in common.

use crate::error::{Error, Result};

const MOST_SHARDS: usize = 1 << 20;
/// The most bytes in all of a pattern's names, if each were as long as the longest.
const MOST_NAME_BYTES: usize = 64 << 20;
/// The most braces within each other.
const MOST_DEPTH: usize = 4;
/// No number that fits 64 bits has more.
const MOST_DIGITS: usize = 20;

/// Makes the error for a pattern that is a shell command. It shows none of the command, which may
/// hold a token anywhere.
pub fn refusal_of_command() -> Error {
    Error::invalid(
        "feedline runs no command, as WebDataset's pipe: does: give the URL alone, \
         and each of curl's -H as a header of a Remote",
    )
}

/// Returns all the spellings of a pattern with `{a,b}` and `{00..99}`, in a shell's order.
pub fn expand_braces(pattern: &str) -> Result<Vec<String>> {
    expand(pattern, 0)
}

/// One pair of braces, with the text before it.
struct Brace<'a> {
    before: &'a str,
    choices: Vec<String>,
}

fn expand(pattern: &str, depth: usize) -> Result<Vec<String>> {
    if depth > MOST_DEPTH {
        return Err(Error::invalid(format!(
            "the pattern has braces more than {MOST_DEPTH} deep"
        )));
    }
    // The spellings are measured before any is made, since a short pattern can name billions.
    let mut braces = Vec::new();
    let mut count = 1usize;
    let mut longest = 0;
    let mut rest = pattern;
    while let Some((before, opened)) = rest.split_once('{') {
        let (alternatives, after) = split_alternatives(opened)?;
        let choices = choices_of(&alternatives, depth)?;
        count = count.saturating_mul(choices.len());
        // Even an empty brace takes a step to spell, so it counts as a byte.
        longest += before.len() + choices.iter().map(String::len).fold(1, usize::max);
        check_size(count, 0)?;
        braces.push(Brace { before, choices });
        rest = after;
    }
    check_size(count, count.saturating_mul(longest + rest.len()))?;

    let spelling = |index: usize| {
        // The index is a number with a digit for each brace, and the last brace changes fastest.
        let mut text = String::new();
        let mut repeats = count;
        for Brace { before, choices } in &braces {
            repeats /= choices.len();
            text.push_str(before);
            text.push_str(&choices[index / repeats % choices.len()]);
        }
        text + rest
    };
    Ok((0..count).map(spelling).collect())
}

/// Takes the text after a `{`. Returns its parts between commas, and what follows its `}`.
fn split_alternatives(text: &str) -> Result<(Vec<&str>, &str)> {
    let mut alternatives = Vec::new();
    let mut start = 0;
    let mut inner_braces = 0usize;
    for (at, sign) in text.char_indices() {
        match sign {
            '{' => inner_braces += 1,
            '}' if inner_braces > 0 => inner_braces -= 1,
            ',' | '}' if inner_braces == 0 => {
                alternatives.push(&text[start..at]);
                start = at + 1;
                if sign == '}' {
                    return Ok((alternatives, &text[start..]));
                }
            }
            _ => {}
        }
    }
    Err(Error::invalid("a brace in the pattern is not closed"))
}

fn choices_of(alternatives: &[&str], depth: usize) -> Result<Vec<String>> {
    if let [only] = alternatives
        && !only.contains('{')
        && let Some((first, last)) = only.split_once("..")
    {
        return numbers_between(first, last);
    }
    let mut choices = Vec::new();
    let mut bytes = 0;
    for alternative in alternatives {
        let spellings = expand(alternative, depth + 1)?;
        bytes += spellings.iter().map(String::len).sum::<usize>();
        choices.extend(spellings);
        check_size(choices.len(), bytes)?;
    }
    Ok(choices)
}

/// Counts from `first` to `last`. As in a shell, a leading zero in either pads all the numbers to
/// the length of the longer.
fn numbers_between(first: &str, last: &str) -> Result<Vec<String>> {
    let refusal = || {
        Error::invalid(format!(
            "{{{first}..{last}}} is not a rising range, such as {{000..127}}"
        ))
    };
    let start: usize = first.parse().map_err(|_| refusal())?;
    let end: usize = last.parse().map_err(|_| refusal())?;
    let is_padded = |number: &str| number.len() > 1 && number.starts_with('0');
    let width = if is_padded(first) || is_padded(last) {
        first.len().max(last.len())
    } else {
        0
    };
    if start > end || width > MOST_DIGITS {
        return Err(refusal());
    }
    check_size((end - start).saturating_add(1), 0)?;
    Ok((start..=end)
        .map(|number| format!("{number:0width$}"))
        .collect())
}

fn check_size(names: usize, bytes: usize) -> Result<()> {
    if names > MOST_SHARDS {
        return Err(Error::invalid(format!(
            "the pattern names more than {MOST_SHARDS} shards"
        )));
    }
    if bytes > MOST_NAME_BYTES {
        let mebibytes = MOST_NAME_BYTES >> 20;
        return Err(Error::invalid(format!(
            "the pattern's names take more than {mebibytes} MiB"
        )));
    }
    Ok(())
}
