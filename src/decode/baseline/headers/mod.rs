//! What a baseline JPEG's headers say: its tables, and how its blocks are laid out.

pub(super) mod coding;
pub(super) mod huffman;
pub(super) mod layout;
pub(super) mod parser;
pub(super) mod table_slots;
