//! Keeps credentials and control characters out of messages.

use std::borrow::Cow;
use std::path::PathBuf;

const SECRET_WORDS: [&str; 10] = [
    "auth",
    "credential",
    "hmac",
    "key",
    "password",
    "sas",
    "secret",
    "session",
    "sig",
    "token",
];

/// Whether a setting or a parameter of this name may hold a secret.
pub(crate) fn sounds_secret(name: &str) -> bool {
    let name = name.to_ascii_lowercase();
    SECRET_WORDS.iter().any(|word| name.contains(word))
}

/// Whether it is one of WebDataset's `pipe:` commands, or a URL with curl's arguments after it.
pub(crate) fn is_command(location: &str) -> bool {
    if location.starts_with("pipe:") {
        return true;
    }
    let is_followed_by_header = |flag| {
        location
            .split_once(flag)
            .is_some_and(|(_, rest)| rest.contains(':'))
    };
    location.contains("://") && [" -H", " --header"].into_iter().any(is_followed_by_header)
}

/// Gives a path as it is, or a URL without users, passwords and query. Nothing of a command can be
/// shown.
pub(crate) fn discreet(location: &str) -> Cow<'_, str> {
    if is_command(location) {
        return "a command".into();
    }
    let Some(UrlParts {
        scheme,
        slashes,
        rest,
    }) = split_at_scheme(location)
    else {
        return location.into();
    };
    // Proxies and WebDataset's lists put one URL inside another.
    let urls: Vec<_> = rest
        .split("://")
        .map(|url| &url[user_of(url).len()..])
        .collect();
    let urls = urls.join("://");
    let before_query = urls.split('?').next().unwrap_or_default();
    format!(
        "{scheme}{slashes}{}",
        without_secret_parameters(before_query)
    )
    .into()
}

/// Text that has a URL in it.
struct UrlParts<'a> {
    /// All the text up to the end of the scheme.
    scheme: &'a str,
    /// The colon and the slashes. A path may have only one slash of the two, since Python's `Path`
    /// and joining drop the other.
    slashes: &'a str,
    rest: &'a str,
}

fn split_at_scheme(text: &str) -> Option<UrlParts<'_>> {
    // A scheme of one letter is a Windows drive.
    let ends_in_scheme = |before: &str| {
        before
            .chars()
            .rev()
            .take_while(char::is_ascii_alphanumeric)
            .count()
            > 1
    };
    let (at, _) = text
        .match_indices(":/")
        .find(|&(at, _)| ends_in_scheme(&text[..at]))?;
    let (scheme, after) = text.split_at(at);
    let (slashes, rest) = after.split_at(if after.starts_with("://") { 3 } else { 2 });
    Some(UrlParts {
        scheme,
        slashes,
        rest,
    })
}

/// Whether it begins with a URL's scheme.
pub(crate) fn is_url(location: &str) -> bool {
    let Some(parts) = split_at_scheme(location) else {
        return false;
    };
    parts
        .scheme
        .chars()
        .all(|sign| sign.is_ascii_alphanumeric() || sign == '+')
}

/// Makes every URL in a text [`discreet`]. Any name from a list or an archive may be one.
pub(crate) fn with_discreet_urls(text: &str) -> String {
    let mut shown = String::with_capacity(text.len());
    for piece in text.split_inclusive([' ', '"', '\n']) {
        // Punctuation after a URL belongs to the sentence.
        let word = piece.trim_end_matches([' ', '"', '\n', ',', ':', ';', '.', ')', '\'']);
        match split_at_scheme(word) {
            Some(_) => shown.push_str(&discreet(word)),
            None => shown.push_str(word),
        }
        shown.push_str(&piece[word.len()..]);
    }
    shown
}

/// Makes one line that is safe for a log or a terminal: URLs are discreet, and control characters
/// are spelled out.
pub(crate) fn printable(text: &str) -> String {
    let mut shown = String::with_capacity(text.len());
    for sign in with_discreet_urls(text).chars() {
        if sign.is_control() {
            shown.extend(sign.escape_debug());
        } else {
            shown.push(sign);
        }
    }
    shown
}

/// As [`discreet`], for a path, which need not be text.
pub(crate) fn discreet_path(path: PathBuf) -> PathBuf {
    match path.to_str().map(discreet) {
        Some(shown) if path.as_os_str() != &*shown => shown.into_owned().into(),
        _ => path,
    }
}

/// The `user:password@` that starts what follows a `://`, even if the password has a `/`.
pub(crate) fn user_of(url: &str) -> &str {
    let authority = url.split('/').next().unwrap_or_default();
    if let Some(at) = authority.rfind('@') {
        return &url[..=at];
    }
    // What looks like a port and is no number is the start of a password with a `/` in it.
    let is_ipv6 = authority.starts_with('[');
    let has_false_port = !is_ipv6
        && authority
            .split_once(':')
            .is_some_and(|(_, port)| port.parse::<u16>().is_err());
    match url.find('@') {
        Some(at) if has_false_port => &url[..=at],
        _ => "",
    }
}

/// Hides the values in `a.tar;token=1` and `a.tar&signature=2`, which are parts of a path.
pub(crate) fn without_secret_parameters(path: &str) -> String {
    let mut shown = String::new();
    let mut is_parameter = false;
    for piece in path.split_inclusive(['?', '&', ';', '/']) {
        let text = piece.trim_end_matches(['?', '&', ';', '/']);
        let separator = &piece[text.len()..];
        match text.split_once('=') {
            Some((name, _)) if is_parameter && sounds_secret(name) => {
                shown.extend([name, "=…", separator])
            }
            _ => shown.push_str(piece),
        }
        is_parameter = separator != "/";
    }
    shown
}

#[cfg(test)]
mod tests {
    use super::{discreet, printable};

    #[test]
    fn only_what_may_be_secret_is_hidden() {
        for (location, shown) in [
            ("https://me:p@ss@host:8/a.tar?x", "https://host:8/a.tar"),
            ("s3://key:ab/cd@bucket/a.tar", "s3://bucket/a.tar"),
            (
                "s3://bucket/key=1/a&b=c;Token=d/e",
                "s3://bucket/key=1/a&b=c;Token=…/e",
            ),
            (
                "/data/https:/me:pass@host/a.jpg?sig=1",
                "/data/https:/host/a.jpg",
            ),
            ("pipe:cat a.tar", "a command"),
        ] {
            assert_eq!(discreet(location), shown);
        }
        for plain in [
            "a?b;token=c -H d:e",
            "hf://me/pets@v1/a.tar",
            "http://[::1]/a@b",
            "http://host:80/a@b",
        ] {
            assert_eq!(discreet(plain), plain);
        }
    }

    #[test]
    fn a_message_keeps_all_but_secrets_and_control_characters() {
        assert_eq!(
            printable("no \"http://host/a.jpg?sig=1\", nor s3://k:s@b/c?d: see C:/a?b, é\x1b[2J\n"),
            "no \"http://host/a.jpg\", nor s3://b/c: see C:/a?b, é\\u{1b}[2J\\n"
        );
    }
}
