//! Keeps Mesa's drivers quiet on a machine without a desktop.

/// Mesa looks for a Wayland display when GPUs are listed, and libwayland then prints an error if
/// `XDG_RUNTIME_DIR` is unset. A library cannot safely set a variable, so the program does.
///
/// # Safety
///
/// No other thread may be running.
#[expect(
    unsafe_code,
    reason = "another thread could be reading the environment"
)]
pub unsafe fn silence_wayland() {
    const VARIABLE: &str = "XDG_RUNTIME_DIR";
    if cfg!(target_os = "linux")
        && std::env::var_os(VARIABLE).is_none_or(|folder| folder.is_empty())
    {
        // SAFETY: the caller has no other thread.
        unsafe { std::env::set_var(VARIABLE, "/dev/null") };
    }
}
