//! What decides how a column's cells are read.

use crate::sources::tree::Root;

#[derive(Clone, Default)]
pub struct LabelOptions {
    /// The classes that the user has listed.
    pub classes: Option<Vec<String>>,
    /// What splits a cell into several labels or values.
    pub separator: Option<char>,
    /// The regular expression that finds a class in a cell.
    pub pattern: Option<String>,
    /// The value of a blank cell.
    pub missing: Option<f64>,
    /// The training split beside a held-out list, with whose classes the list's must agree.
    pub train: Option<Root>,
}
