//! Keeps the indexes of JPEGs, and finds them by the content of their files.
//!
//! From the top down: `store` chooses between memory and a folder, `folder` opens a folder's files
//! and opens them again, and `files` reads and writes its `table` and its `records`. `eviction`
//! holds the cache folder to its bound. `FORMATS.md` has the format.

mod eviction;
mod files;
mod folder;
mod key;
mod location;
mod records;
mod store;
mod table;
#[cfg(test)]
mod tests;

pub(super) use self::key::IndexKey;
pub(super) use self::store::Indexes;
