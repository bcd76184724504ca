//! Files over HTTP, S3, Google Cloud Storage, Azure and the Hugging Face Hub, through the
//! `object_store` crate.
//!
//! `search` turns a pattern into shards. Each is a `file`, which is read through the mirror in
//! `parts`. A `folder` has a `listing`, and `small_files` reads what is in it.
//!
//! Below those, `download` reads one reply and carries on after a failure. All requests go through
//! a `client`, which retries them on one of the `stores`, and go out by `transport`. `s3`, `google`
//! and `azure` find each cloud's settings, and `aws` gets a profile's keys.

mod advice;
mod aws;
mod azure;
mod client;
mod download;
mod environment;
mod failure;
mod file;
mod folder;
mod google;
mod headers;
mod hub;
mod listing;
mod network;
mod options;
mod pages;
mod parts;
mod place;
mod rate_limit;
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
