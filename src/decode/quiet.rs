//! Keeps a decoder's panic off the terminal, since it becomes a bad sample's error.
//!
//! A process has one panic hook. Ours wraps the one that was there, and passes it every other panic.

use std::cell::Cell;
use std::panic;
use std::sync::Once;

thread_local! {
    static IS_DECODING: Cell<bool> = const { Cell::new(false) };
}

/// Runs `decode`, which must catch its own panics.
pub(super) fn quietly<T>(decode: impl FnOnce() -> T) -> T {
    wrap_hook();
    let was_decoding = IS_DECODING.replace(true);
    let result = decode();
    IS_DECODING.set(was_decoding);
    result
}

/// Call it from the user's thread first, so that it cannot cross with that thread's own `set_hook`.
pub(super) fn wrap_hook() {
    static WRAPPED: Once = Once::new();
    // A panic that ends the process must be seen, a fuzzer needs them all, and no hook can be set during one.
    if cfg!(any(panic = "abort", fuzzing)) || std::thread::panicking() {
        return;
    }
    WRAPPED.call_once(|| {
        let theirs = panic::take_hook();
        panic::set_hook(Box::new(move |panic| {
            if !IS_DECODING.get() {
                theirs(panic);
            }
        }));
    });
}
