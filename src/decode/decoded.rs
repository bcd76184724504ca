//! What goes into the decoders, and what comes out.

use std::sync::Arc;

use crate::error::Error;

/// The bytes of a whole image file.
pub(crate) type FileBytes = Arc<serde_bytes::ByteBuf>;

/// What was made of a file, and whether the file had to be repaired first.
pub(crate) struct Decoded<T> {
    pub value: T,
    /// What is wrong with a JPEG that a lenient `decode` has salvaged.
    pub damage: Option<Error>,
}

impl<T> Decoded<T> {
    pub fn map<U>(self, convert: impl FnOnce(T) -> U) -> Decoded<U> {
        Decoded {
            value: convert(self.value),
            damage: self.damage,
        }
    }
}
