//! The errors for a file that cannot be decoded. `src/decode/README.md` lists the kinds.

use std::fmt::Display;

use crate::error::{Error, ErrorKind, Result, catch_panic, quiet};

/// The file is sound, but of a kind that no decoder here reads. `kind` begins with "a" or "an".
pub(super) fn unreadable(kind: impl Display) -> Error {
    Error::data(format!(
        "it is {kind}, which feedline cannot read: convert it to PNG or an ordinary JPEG"
    ))
}

pub(super) fn truncated(format: &str) -> Error {
    Error::data(format!("the {format} is truncated"))
}

pub(super) fn damaged(format: &str, how: impl Display) -> Error {
    Error::data(format!("the {format} is damaged ({how})"))
}

/// The file is past a limit, in the way that `how` says.
pub(super) fn too_large(how: impl Display) -> Error {
    Error::data(format!(
        "{how}: if the file is meant to be that large, raise decode's `pixel_limit` option"
    ))
}

/// Runs a decoder, and turns its panic into an error. The file is at fault, so the pass goes on.
pub(crate) fn guarded<T>(decode: impl FnOnce() -> Result<T>) -> Result<T> {
    // The outer error is a panic, and the inner one is the decoder's own.
    let outcome = quiet::quietly(|| catch_panic(ErrorKind::Data, || Ok(decode())));
    outcome.unwrap_or_else(|panic| {
        Err(Error::data(format!(
            "it is damaged in a way that its decoder does not expect ({panic})"
        )))
    })
}
