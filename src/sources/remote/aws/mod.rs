//! AWS's profiles and the keys that they lead to, through the `reqsign` crates.
//!
//! Those crates do no input or output of their own. They get it from `files`, `process` and
//! `services`, and their hashes from `crypto`. `fetch` asks them for keys, and `keys` renews those.

mod crypto;
mod fetch;
mod files;
mod keys;
mod process;
mod profile;
mod services;

pub(super) use self::fetch::KeyFetcher;
pub(super) use self::keys::ProfileKeys;
pub(super) use self::profile::AwsProfile;
