//! Says what to write in place of a URL whose `?` or `#` was meant as part of a name.

use url::Url;

use crate::error::secrets::without_secret_parameters;

/// Returns the advice for the error if a shard proves missing. `path` is the URL's, and a store
/// that `can_be_listed` takes `*`.
pub(super) fn advice_on_spelling(url: &Url, path: &str, can_be_listed: bool) -> Option<String> {
    if url.fragment().is_some() {
        return Some("# ends a URL's path: write %23 for the sign itself".to_owned());
    }
    let query = url.query()?;
    // On a web server, `?signature=1` is a true query.
    if !can_be_listed && query.contains('=') {
        return None;
    }
    let spelling = if is_end_of_a_name(query) {
        let name = without_secret_parameters(path.rsplit('/').next().unwrap_or(path));
        format!(
            "{name}{}",
            with_wildcards(&format!("?{query}"), can_be_listed)
        )
    } else {
        // Any other query may be a secret, and is not shown.
        with_wildcards("?", can_be_listed)
    };
    Some(format!(
        "? starts a query in a URL: write {spelling} instead, or %3F for the sign itself"
    ))
}

/// Whether a query is like the `??.tar` of `train-???.tar`.
fn is_end_of_a_name(query: &str) -> bool {
    const WORDS: [&str; 7] = ["gz", "of", "parquet", "tar", "tfrecord", "tfrecords", "tgz"];
    let is_number = |word: &str| word.len() <= 5 && word.bytes().all(|byte| byte.is_ascii_digit());
    query
        .split(['?', '.', '-', '_', '*'])
        .all(|word| is_number(word) || WORDS.contains(&word))
}

/// Replaces each run of `?` by `*`, or by a range with as many digits.
fn with_wildcards(text: &str, can_be_listed: bool) -> String {
    let mut spelling = String::new();
    let mut rest = text;
    while let Some(start) = rest.find('?') {
        let (before, run_and_after) = rest.split_at(start);
        let after = run_and_after.trim_start_matches('?');
        spelling.push_str(before);
        if can_be_listed {
            spelling.push('*');
        } else {
            let zeros = "0".repeat(run_and_after.len() - after.len());
            spelling.push_str(&format!("{{{zeros}..LAST}}"));
        }
        rest = after;
    }
    spelling + rest
}

/// Writes a cause, followed by the advice if there is any.
pub(super) fn with_advice(cause: &str, advice: Option<&str>) -> String {
    match advice {
        Some(advice) => format!("{cause}; {advice}"),
        None => cause.to_owned(),
    }
}
