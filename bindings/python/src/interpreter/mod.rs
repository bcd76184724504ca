//! How Rust's threads call Python, hold its objects and raise its exceptions.

pub mod errors;
pub mod gil;
pub mod object;
pub mod package;
pub mod types;
pub mod warnings;
mod weight;
