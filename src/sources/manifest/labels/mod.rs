//! Reads a table's columns as labels: as classes, numbers, fields or boxes.

mod boxes;
mod cells;
mod classes;
mod fields;
mod numbering;
mod options;
mod printed_lists;
mod values;

pub use self::boxes::{BoxFormat, box_of_each_row};
pub use self::classes::{ClassColumn, ClassesWanted};
pub use self::fields::{FieldColumns, FieldType};
pub use self::options::LabelOptions;
pub use self::values::values_of_each;
