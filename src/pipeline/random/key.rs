//! Keys, and the hashes that make them.

use std::hash::{BuildHasherDefault, Hasher};

/// What a sample's draws depend on, besides the seed and the epoch.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, serde::Serialize, serde::Deserialize)]
pub(crate) struct Key {
    pub id: u64,
    /// Tells apart the times that one sample appears in an epoch. Zero for the first.
    pub occurrence: u64,
}

pub(super) const GOLDEN_GAMMA: u64 = 0x9e37_79b9_7f4a_7c15;

/// SplitMix64's finalizer: a bijection in which every input bit affects every output bit.
#[inline]
pub(super) const fn scramble(mut z: u64) -> u64 {
    z = (z ^ (z >> 30)).wrapping_mul(0xbf58_476d_1ce4_e5b9);
    z = (z ^ (z >> 27)).wrapping_mul(0x94d0_49bb_1331_11eb);
    z ^ (z >> 31)
}

/// Hashes a sequence of words; their order matters.
pub(crate) fn mix(words: impl IntoIterator<Item = u64>) -> u64 {
    words.into_iter().fold(GOLDEN_GAMMA, |hash, word| {
        scramble(hash ^ word).wrapping_add(GOLDEN_GAMMA)
    })
}

pub(crate) fn hash_bytes(bytes: impl AsRef<[u8]>) -> u64 {
    xxhash_rust::xxh3::xxh3_64(bytes.as_ref())
}

/// Hashes ids for a table, far faster than the standard hasher. No outsider chooses ids, since they
/// are counts or hashes themselves.
pub(crate) type IdHashing = BuildHasherDefault<IdHasher>;

#[derive(Default)]
pub(crate) struct IdHasher(u64);

impl Hasher for IdHasher {
    fn write(&mut self, bytes: &[u8]) {
        self.write_u64(hash_bytes(bytes));
    }

    #[inline]
    fn write_u64(&mut self, word: u64) {
        self.0 = scramble(self.0 ^ word);
    }

    #[inline]
    fn finish(&self) -> u64 {
        self.0
    }
}
