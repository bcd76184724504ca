//! Things on a device that are made when they are first needed.

use std::sync::{Mutex, OnceLock};

use super::context::GpuContext;
use crate::error::Result;
use crate::pipeline::runtime::lock;

/// A value that is made on first use, so that opening a device costs no memory.
///
/// A failure is not kept, since there may be room the next time.
pub(crate) struct OnDemand<T> {
    made: OnceLock<T>,
    /// Held while the value is made, so that only one thread does that.
    making: Mutex<()>,
}

impl<T> OnDemand<T> {
    pub fn get(&self, context: &GpuContext, make: impl FnOnce() -> Result<T>) -> Result<&T> {
        if let Some(made) = self.made.get() {
            return Ok(made);
        }
        // In a child of `fork` the lock may be held by a thread that was left behind.
        context.check_not_forked()?;
        let _making = lock(&self.making);
        if let Some(made) = self.made.get() {
            return Ok(made);
        }
        let made = context.guarded(make)?;
        Ok(self.made.get_or_init(|| made))
    }
}

impl<T> Default for OnDemand<T> {
    fn default() -> Self {
        Self {
            made: OnceLock::new(),
            making: Mutex::default(),
        }
    }
}
