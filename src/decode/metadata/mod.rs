//! Reads what files say of themselves, without decoding any pixel.

pub(super) mod jpeg_headers;
pub(super) mod jpeg_markers;
pub(super) mod orientation;
pub(super) mod png_chunks;
pub(super) mod sniff;
pub(super) mod tiff_tags;
