//! Shards over HTTP, S3, Google Cloud Storage, Azure and the Hugging Face Hub, through the
//! `object_store` crate.
//!
//! `search` turns a pattern into files, and `download` reads one. Both make their requests through
//! a `client`, which retries them on one of the `stores`. Each request goes out by `transport`.

mod advice;
mod client;
mod download;
mod environment;
mod failure;
mod file;
mod folder;
mod headers;
mod hub;
mod listing;
mod options;
mod pages;
mod parts;
mod profile;
mod s3;
mod search;
mod secrets;
mod settings;
mod small_files;
mod stores;
mod transport;

pub use self::file::{RemoteFile, RemoteVersion};
pub use self::folder::RemoteFolder;
pub use self::options::Remote;
pub use self::search::{matching, name_pattern};
