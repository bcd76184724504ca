//! The words for a file that cannot be decoded. `docs/images.md` lists the kinds.

use std::fmt::Display;

use crate::error::Error;

/// For a sound file. `kind` has its article.
pub(super) fn unreadable(kind: impl Display) -> Error {
    Error::data(format!("it is {kind}, which feedline cannot read: convert it to PNG or an ordinary JPEG"))
}

pub(super) fn truncated(format: &str) -> Error {
    Error::data(format!("the {format} is truncated"))
}

pub(super) fn damaged(format: &str, how: impl Display) -> Error {
    Error::data(format!("the {format} is damaged ({how})"))
}

/// For a file that is too large, as `how` says.
pub(super) fn too_large(how: impl Display) -> Error {
    Error::data(format!("{how}: if the file is meant to be that large, raise decode's `pixel_limit` option"))
}
