//! Constants whose best values only a real card can tell.

/// `$usual`, or the environment variable `$name` in the build that `scripts/pack_gpu.sh` makes.
macro_rules! swept {
    ($name:literal, $usual:expr) => {{
        static CHOSEN: std::sync::LazyLock<Option<usize>> =
            std::sync::LazyLock::new(|| Some(std::env::var($name).ok()?.parse().expect($name)));
        if cfg!(feature = "__sweep") {
            CHOSEN.unwrap_or($usual)
        } else {
            $usual
        }
    }};
}
pub(crate) use swept;
