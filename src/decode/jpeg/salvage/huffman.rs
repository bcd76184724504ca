//! Finds the Huffman table that a scan names.

use std::sync::LazyLock;

use image::ExtendedColorType;
use image::codecs::jpeg::JpegEncoder;

use crate::decode::baseline::{CodeSearch, TableSlots};
use crate::decode::metadata::jpeg_markers::{HUFFMAN_TABLES, Markers, START_OF_SCAN};

/// The standard's example tables, which the frames of motion JPEG use and leave out.
static STANDARD: LazyLock<TableSlots> =
    LazyLock::new(|| standard_tables().expect("the image crate writes a valid JPEG"));

/// The `image` crate's encoder writes these tables, so they are read from a JPEG of one pixel.
fn standard_tables() -> Option<TableSlots> {
    let mut file = Vec::new();
    JpegEncoder::new(&mut file)
        .encode(&[0; 3], 1, 1, ExtendedColorType::Rgb8)
        .ok()?;
    let mut markers = Markers::of_file(&file)?;
    let mut tables = TableSlots::default();
    loop {
        let marker = markers.next_marker()?;
        let body = markers.body()?;
        match marker {
            HUFFMAN_TABLES => tables.define(marker, body)?,
            START_OF_SCAN => return Some(tables),
            _ => {}
        }
    }
}

pub(super) fn dc_table(tables: &TableSlots, slot: u8) -> Option<CodeSearch> {
    let table = tables.dc(slot).or_else(|| STANDARD.dc(slot))?;
    // A DC symbol is the count of a value's bits, and a coefficient holds 15 beside its sign.
    if table.symbols().iter().any(|&size| size > 15) {
        return None;
    }
    Some(CodeSearch::new(table))
}

pub(super) fn ac_table(tables: &TableSlots, slot: u8) -> Option<CodeSearch> {
    let table = tables.ac(slot).or_else(|| STANDARD.ac(slot))?;
    Some(CodeSearch::new(table))
}
