//! What an index is found by.

use xxhash_rust::xxh3::xxh3_128;

/// The XXH3-128 of a whole file.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub(super) struct ContentHash(pub u128);

/// Stands for a JPEG in the store of indexes.
#[derive(Clone, Copy)]
pub(in crate::decode) struct IndexKey {
    pub(super) hash: ContentHash,
    /// The file's length decides whether its index is worth a place on disk.
    pub(super) file_bytes: usize,
}

impl IndexKey {
    pub fn of(file: &[u8]) -> Self {
        Self {
            hash: ContentHash(xxh3_128(file)),
            file_bytes: file.len(),
        }
    }
}
