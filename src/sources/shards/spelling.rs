//! What to write in place of a pattern that other tools read differently, once a shard proves missing.

/// bash pads `{00..100}` to its longer end, and we pad to its first, as released ids require.
pub(super) fn padding_advice(pattern: &str) -> Option<String> {
    pattern.split('{').skip(1).find_map(|brace| {
        let (first, last) = brace.split_once('}')?.0.split_once("..")?;
        let is_padded = |end: &str| end.len() > 1 && end.starts_with('0');
        let width = last.len();
        (first.len() < width && (is_padded(first) || is_padded(last))).then(|| {
            format!(
                "{{{first}..{last}}} pads to the width of {first}, unlike bash: \
                 for {width} digits, write {{{first:0>width$}..{last}}}"
            )
        })
    })
}

/// For a URL whose `?` or `#` was meant as part of a name. `path` is what precedes it.
#[cfg(feature = "remote")]
pub(super) fn url_advice(url: &url::Url, path: &str, can_be_listed: bool) -> Option<String> {
    if url.fragment().is_some() {
        return Some("# ends a URL's path: write %23 for the sign itself".to_owned());
    }
    let query = url.query().filter(|query| can_be_listed || !query.contains('='))?;
    let spelling = if is_end_of_a_name(query) {
        let name = path.rsplit('/').next().unwrap_or(path);
        let name = crate::error::secrets::without_secret_parameters(name);
        format!("{name}{}", with_wildcards(&format!("?{query}"), can_be_listed))
    } else {
        with_wildcards("?", can_be_listed)
    };
    Some(format!("? starts a query in a URL: write {spelling} instead, or %3F for the sign itself"))
}

/// Any other query may be a secret.
#[cfg(feature = "remote")]
fn is_end_of_a_name(query: &str) -> bool {
    const WORDS: [&str; 7] = ["gz", "of", "parquet", "tar", "tfrecord", "tfrecords", "tgz"];
    let is_number = |word: &str| word.len() <= 5 && word.bytes().all(|byte| byte.is_ascii_digit());
    query.split(['?', '.', '-', '_', '*']).all(|word| is_number(word) || WORDS.contains(&word))
}

/// Replaces each run of `?`.
#[cfg(feature = "remote")]
fn with_wildcards(mut rest: &str, can_be_listed: bool) -> String {
    let mut spelling = String::new();
    while let Some(start) = rest.find('?') {
        let after = rest[start..].trim_start_matches('?');
        let zeros = "0".repeat(rest.len() - start - after.len());
        spelling += &rest[..start];
        spelling += &if can_be_listed { "*".to_owned() } else { format!("{{{zeros}..LAST}}") };
        rest = after;
    }
    spelling + rest
}

/// A cause, followed by the advice if there is any.
pub(super) fn advised(cause: &str, advice: Option<&str>) -> String {
    match advice {
        Some(advice) => format!("{cause}; {advice}"),
        None => cause.to_owned(),
    }
}
