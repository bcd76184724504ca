//! The `label_pattern` option.

use regex::Regex;

use crate::error::{Error, Result};

/// A regular expression that finds a class in a file's name or in a list's cell.
pub struct LabelPattern(Regex);

impl LabelPattern {
    /// Compiles the option, if the user has set it.
    pub fn of(option: Option<&str>) -> Result<Option<Self>> {
        let Some(pattern) = option else {
            return Ok(None);
        };
        match Regex::new(pattern) {
            Ok(regex) => Ok(Some(Self(regex))),
            Err(cause) => Err(Error::invalid(format!(
                "label_pattern is no regular expression: {cause}"
            ))),
        }
    }

    /// Returns the first group that takes part in the first match or, if the pattern has no
    /// groups, the whole match. The error is a reason, to which the caller adds the place.
    pub fn class_in<'a>(&self, text: &'a str) -> Result<&'a str, String> {
        let Self(regex) = self;
        // Group 0 is the whole match.
        let first_group = if regex.captures_len() > 1 { 1 } else { 0 };
        if let Some(groups) = regex.captures(text)
            && let Some(class) = groups.iter().skip(first_group).flatten().next()
            && !class.is_empty()
        {
            return Ok(class.as_str());
        }
        Err(format!(
            "the label_pattern {regex} finds no class in \"{text}\""
        ))
    }
}
