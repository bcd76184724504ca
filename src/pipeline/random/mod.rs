//! Keys, draws and index permutations.
//!
//! Everything here is a pure function of its arguments, and tests pin its values: changing one
//! would change users' splits, shuffles and augmentations.

mod key;
mod permutation;
mod rng;

pub(crate) use key::{IdHashing, Key, hash_bytes, mix};
pub(crate) use permutation::permute;
pub use rng::Rng;
