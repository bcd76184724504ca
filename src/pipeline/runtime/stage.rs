//! The identity of a stage.

use std::sync::atomic::{AtomicU64, Ordering};

use crate::pipeline::profile::Role;

/// Identifies one stage of one pipeline, for errors and the profile.
#[derive(Clone, Copy, Debug)]
pub(crate) struct Stage {
    /// No other stage of this process has it, and later stages have higher ones.
    pub id: u64,
    pub name: &'static str,
    pub role: Role,
}

impl Stage {
    pub fn new(name: &'static str, role: Role) -> Self {
        static NEXT_ID: AtomicU64 = AtomicU64::new(0);
        Self {
            id: NEXT_ID.fetch_add(1, Ordering::Relaxed),
            name,
            role,
        }
    }
}
