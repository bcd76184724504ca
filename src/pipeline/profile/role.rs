//! The kinds of work that a profile tells apart. Stages outside the engine bring their own advice.

/// What kind of work a row is, which decides its colour and the advice given about it.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Role {
    Open,
    Read,
    SerialMap,
    ParallelMap,
    Cache,
    /// It holds elements, and does no work of its own.
    Buffer,
    /// It copies values to or from a device. `remedy` says what to do if it is the bottleneck.
    Transfer {
        remedy: &'static str,
    },
    /// A device's work, from when it is queued until it ends. Calls that overlap only wait for each
    /// other.
    Queued {
        remedy: &'static str,
    },
    /// A part of another row's time.
    Detail,
    /// The consumer, waiting for an element.
    Wait,
    /// The consumer, between two elements.
    Train,
    Epoch,
    /// A span of the user's own.
    User,
}

/// A lock that the stages' functions take turns with, and the consumer too, such as an
/// interpreter's.
pub(crate) struct GlobalLock {
    /// What it is called, such as "the GIL".
    pub name: &'static str,
    /// What runs while it is held, such as "Python".
    pub guards: &'static str,
    /// What to do about a bottleneck that takes it.
    pub remedy: &'static str,
    /// What to do about one that spends much of its time waiting for it.
    pub remedy_if_contended: &'static str,
}
