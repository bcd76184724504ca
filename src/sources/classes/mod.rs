//! Classes' names and numbers, which all kinds of source share.

mod list;
mod numbering;
mod pattern;

pub(super) use self::list::{ClassList, MOST_CLASS_INDEX};
pub(super) use self::numbering::Numbering;
pub(super) use self::pattern::LabelPattern;
