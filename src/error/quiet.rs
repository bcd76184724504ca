//! Keeps a library's panic off the terminal where it becomes an error: a decoder's on a damaged
//! file, or wgpu's on a lost device.
//!
//! A process has one panic hook. Ours wraps the one that was there, and passes it every other
//! panic.

use std::cell::Cell;
use std::panic;
use std::sync::Once;

thread_local! {
    static IS_QUIET: Cell<bool> = const { Cell::new(false) };
}

/// Runs `work` without printing its panics. It must catch them itself.
pub(crate) fn quietly<T>(work: impl FnOnce() -> T) -> T {
    wrap_hook();
    let was_quiet = IS_QUIET.replace(true);
    let result = work();
    IS_QUIET.set(was_quiet);
    result
}

/// Installs our hook, once. Call it from the user's thread first, so that it cannot cross with that
/// thread's own `set_hook`.
pub(crate) fn wrap_hook() {
    static WRAPPED: Once = Once::new();
    // A panic that ends the process must be seen, a fuzzer needs them all, and no hook can be set
    // during one.
    if cfg!(any(panic = "abort", fuzzing)) || std::thread::panicking() {
        return;
    }
    WRAPPED.call_once(|| {
        let theirs = panic::take_hook();
        panic::set_hook(Box::new(move |panic| {
            if !IS_QUIET.get() {
                theirs(panic);
            }
        }));
    });
}
