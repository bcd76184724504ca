//! Finds the files that a list's ids mean.

mod finder;
mod repairs;
mod spellings;

pub use self::finder::{FileFinder, FoundFile};
pub use self::repairs::repair_ids;
