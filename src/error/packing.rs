//! An error as bytes, for another process of the same release.

use std::ffi::OsString;
use std::path::PathBuf;

use serde::{Deserialize, Serialize};

use super::{BoxError, Error, ErrorDetails, ErrorKind, Result};

#[derive(Serialize, Deserialize)]
struct PackedError {
    #[serde(with = "PackedKind")]
    kind: ErrorKind,
    cause: String,
    stage: Option<String>,
    /// A path would serialize only if it is UTF-8.
    file: Option<OsString>,
    record: Option<String>,
    ends_pass: bool,
}

/// Serializes the kinds, without making that a part of the public API.
#[derive(Serialize, Deserialize)]
#[serde(remote = "ErrorKind")]
enum PackedKind {
    Io,
    Data,
    Invalid,
    TooManyErrors,
    Panic,
    Device,
    Checkpoint,
    Forked,
    Other,
}

/// Packs an error. Of its cause it keeps only the message.
pub fn pack_error(error: &Error) -> Vec<u8> {
    let details = &error.0;
    let packed = PackedError {
        kind: details.kind,
        cause: details.cause.to_string(),
        stage: details.stage.clone(),
        file: details.file.clone().map(OsString::from),
        record: details.record.clone(),
        ends_pass: details.ends_pass,
    };
    postcard::to_stdvec(&packed).expect("numbers and strings always serialize")
}

/// Undoes [`pack_error`]. A `cause` that has come another way takes the place of its message.
pub fn unpack_error(bytes: &[u8], cause: Option<BoxError>) -> Result<Error> {
    let packed: PackedError = postcard::from_bytes(bytes).map_err(Error::invalid)?;
    Ok(Error(Box::new(ErrorDetails {
        kind: packed.kind,
        cause: cause.unwrap_or_else(|| packed.cause.into()).into(),
        stage: packed.stage,
        file: packed.file.map(PathBuf::from),
        record: packed.record,
        ends_pass: packed.ends_pass,
    })))
}
