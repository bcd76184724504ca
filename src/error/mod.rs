//! The one error type, and the catching of panics.

pub(crate) mod packing;
pub(crate) mod quiet;
pub(crate) mod secrets;

use std::any::Any;
use std::error::Error as StdError;
use std::fmt;
use std::panic::{AssertUnwindSafe, catch_unwind};
use std::path::{Path, PathBuf};
use std::sync::Arc;

/// A result whose error is feedline's [`Error`].
pub type Result<T, E = Error> = std::result::Result<T, E>;

pub(crate) type BoxError = Box<dyn StdError + Send + Sync>;

/// What went wrong, in which stage, and with which file and record.
///
/// A *bad sample* is an error in one element, after which the pass goes on. Any other error is
/// the pass's last item: see [`ends_pass`](Self::ends_pass).
///
/// ```
/// use feedline::{Error, ErrorKind};
///
/// let error = Error::other("no such label").with_file("labels.csv").with_record("row 7");
/// assert_eq!(error.kind(), ErrorKind::Other);
/// assert_eq!(error.to_string(), "labels.csv: row 7: no such label");
/// ```
#[derive(Clone)]
pub struct Error(Box<ErrorDetails>);

/// It is boxed, so that a `Result` is hardly larger than its value.
#[derive(Clone)]
struct ErrorDetails {
    kind: ErrorKind,
    cause: Arc<dyn StdError + Send + Sync>,
    stage: Option<String>,
    file: Option<PathBuf>,
    record: Option<String>,
    ends_pass: bool,
}

/// The broad cause of an [`Error`].
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
#[non_exhaustive]
pub enum ErrorKind {
    /// A file could not be read or written.
    Io,
    /// The bytes are not what they should be, or are of a kind that feedline does not read.
    Data,
    /// An argument, or the order of the stages, is wrong.
    Invalid,
    /// More samples were bad than `skip_errors` or `replace_errors` allows.
    TooManyErrors,
    /// A closure or a [`Source`](crate::Source) panicked.
    Panic,
    /// There is no such device, or it failed.
    Device,
    /// A checkpoint does not fit this pipeline.
    Checkpoint,
    /// A pass or a device was used in a child of `fork`.
    Forked,
    /// The caller's own error.
    Other,
}

impl Error {
    /// Wraps your own error or message, as a bad sample. A feedline error is returned as it is.
    pub fn other(cause: impl Into<Box<dyn StdError + Send + Sync>>) -> Self {
        match cause.into().downcast::<Self>() {
            Ok(ours) => *ours,
            Err(theirs) => Self::new(ErrorKind::Other, theirs),
        }
    }

    pub(crate) fn new(kind: ErrorKind, cause: impl Into<BoxError>) -> Self {
        // These can be one sample's fault. Any other would happen to every sample.
        let is_bad_sample = matches!(kind, ErrorKind::Io | ErrorKind::Data | ErrorKind::Other);
        Self(Box::new(ErrorDetails {
            kind,
            cause: cause.into().into(),
            stage: None,
            file: None,
            record: None,
            ends_pass: !is_bad_sample,
        }))
    }

    pub(crate) fn invalid(cause: impl Into<BoxError>) -> Self {
        Self::new(ErrorKind::Invalid, cause)
    }

    pub(crate) fn data(cause: impl Into<BoxError>) -> Self {
        Self::new(ErrorKind::Data, cause)
    }

    pub(crate) fn device(cause: impl Into<BoxError>) -> Self {
        Self::new(ErrorKind::Device, cause)
    }

    pub(crate) fn io(file: impl Into<PathBuf>, cause: impl Into<BoxError>) -> Self {
        Self::new(ErrorKind::Io, cause).with_file(file)
    }

    /// Names the file that the error concerns. A URL loses its user, password and query.
    #[must_use]
    pub fn with_file(mut self, file: impl Into<PathBuf>) -> Self {
        self.0.file = Some(secrets::discreet_path(file.into()));
        self
    }

    /// Names the record that the error concerns. A URL in it loses its user, password and query.
    #[must_use]
    pub fn with_record(mut self, record: impl Into<String>) -> Self {
        self.0.record = Some(secrets::with_discreet_urls(&record.into()));
        self
    }

    /// Names the stage, unless one nearer to the fault already did.
    pub(crate) fn in_stage(mut self, stage: &str) -> Self {
        self.0.stage.get_or_insert_with(|| stage.to_owned());
        self
    }

    /// Makes it more than a bad sample: it ends the pass, and `skip_errors` does not skip it.
    #[must_use]
    pub fn ending_pass(mut self) -> Self {
        self.0.ends_pass = true;
        self
    }

    /// The broad cause.
    pub fn kind(&self) -> ErrorKind {
        self.0.kind
    }

    /// The stage that failed.
    pub fn stage(&self) -> Option<&str> {
        self.0.stage.as_deref()
    }

    /// The file that the error concerns.
    pub fn file(&self) -> Option<&Path> {
        self.0.file.as_deref()
    }

    /// The record that the error concerns.
    pub fn record(&self) -> Option<&str> {
        self.0.record.as_deref()
    }

    /// Whether nothing follows this error in its pass. If not, it is a bad sample.
    pub fn ends_pass(&self) -> bool {
        self.0.ends_pass
    }

    /// The wrapped error, if it is an `E`.
    pub fn downcast_ref<E: StdError + 'static>(&self) -> Option<&E> {
        self.0.cause.downcast_ref()
    }
}

impl fmt::Display for Error {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        if let Some(stage) = self.stage() {
            write!(f, "{stage}: ")?;
        }
        if let Some(file) = self.file() {
            write!(f, "{}: ", secrets::printable(&file.to_string_lossy()))?;
        }
        if let Some(record) = self.record() {
            write!(f, "{}: ", secrets::printable(record))?;
        }
        let cause = self.0.cause.to_string();
        // In what is said of data, a line break is part of a name, and is spelled out. In a
        // compiler's message or the user's own, it is meant.
        if self.file().is_some() || matches!(self.kind(), ErrorKind::Io | ErrorKind::Data) {
            return f.write_str(&secrets::printable(&cause));
        }
        let lines: Vec<_> = cause.split('\n').map(secrets::printable).collect();
        f.write_str(&lines.join("\n"))
    }
}

// `fn main() -> Result<()>` and `unwrap` print this, so it reads like `Display`.
impl fmt::Debug for Error {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{self} ({:?})", self.kind())
    }
}

impl StdError for Error {
    fn source(&self) -> Option<&(dyn StdError + 'static)> {
        // The cause itself is already part of the message.
        self.0.cause.source()
    }
}

impl From<std::io::Error> for Error {
    fn from(cause: std::io::Error) -> Self {
        Self::new(ErrorKind::Io, cause)
    }
}

/// Runs `work`, turning a panic into an error of the given kind.
#[inline]
pub(crate) fn catch_panic<T>(kind: ErrorKind, work: impl FnOnce() -> Result<T>) -> Result<T> {
    match catch_unwind(AssertUnwindSafe(work)) {
        Ok(result) => result,
        Err(panic) => Err(Error::new(kind, format!("panicked: {}", text_of(&*panic)))),
    }
}

/// A panic's message, which is a literal or a formatted string.
fn text_of(panic: &(dyn Any + Send)) -> &str {
    if let Some(literal) = panic.downcast_ref::<&str>() {
        return literal;
    }
    panic
        .downcast_ref::<String>()
        .map_or("no message", String::as_str)
}
