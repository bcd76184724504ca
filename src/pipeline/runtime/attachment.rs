//! A value that stays with a recycled allocation.

use std::any::Any;
use std::sync::OnceLock;

/// What another API has made of a recycled allocation, such as CUDA's mapping of it.
///
/// Its owner declares it before the allocation, so that it is dropped first.
#[derive(Default)]
pub(crate) struct Attachment(OnceLock<Box<dyn Any + Send + Sync>>);

impl Attachment {
    /// Gives the value, which `make` makes the first time. An allocation must always be asked for
    /// the same type.
    pub fn get_or_init<T: Any + Send + Sync>(&self, make: impl FnOnce() -> T) -> &T {
        let attached = self.0.get_or_init(|| Box::new(make()));
        attached
            .downcast_ref()
            .expect("each kind of memory has one kind of attachment")
    }
}
