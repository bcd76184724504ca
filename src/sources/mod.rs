//! Where samples come from.

mod folder;
mod listing;

pub use folder::ImageFolder;
