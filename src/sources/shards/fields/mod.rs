//! What a record holds, and how its image, its name and its label are picked from that.

mod class_names;
mod labels;
mod record_fields;
mod roles;
mod values;

pub use self::class_names::FieldClasses;
pub use self::record_fields::{Fields, KEY_FIELD, NOT_FOR_LOOSE_IMAGES};
pub use self::roles::FieldRoles;
pub use self::values::FieldValues;
