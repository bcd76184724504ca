//! Reads a table's columns as labels: as classes, or as numbers.

mod cells;
mod classes;
mod numbering;
mod options;
mod printed_lists;
mod values;

pub use self::classes::{ClassColumn, ClassesWanted};
pub use self::options::LabelOptions;
pub use self::values::values_of_each;
