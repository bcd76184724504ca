//! The tables in force, which segments between the scans may replace.

use std::sync::LazyLock;

use image::ExtendedColorType;
use image::codecs::jpeg::JpegEncoder;

use super::{HUFFMAN_TABLES, QUANTIZATION_TABLES, START_OF_SCAN};
use crate::decode::baseline::{Huffman, Search};

pub(super) const DC: usize = 0;
pub(super) const AC: usize = 1;

/// The frames of motion JPEG leave out the standard's Huffman tables. The `image` crate's encoder writes those.
static STANDARD: LazyLock<Tables> = LazyLock::new(|| {
    let (mut file, mut tables) = (Vec::new(), Tables::default());
    JpegEncoder::new(&mut file)
        .encode(&[0; 3], 1, 1, ExtendedColorType::Rgb8)
        .expect("one pixel is an image");
    let mut rest = &file[2..];
    while let [0xff, marker, high, low, ..] = *rest
        && marker != START_OF_SCAN
    {
        let end = 2 + usize::from(u16::from_be_bytes([high, low]));
        if marker == HUFFMAN_TABLES {
            tables.read(marker, &rest[4..end]);
        }
        rest = &rest[end..];
    }
    tables
});

#[derive(Default)]
pub(super) struct Tables {
    /// In zigzag order.
    pub quantization: [Option<[u16; 64]>; 4],
    /// By class and slot.
    huffman: [[Option<Huffman>; 4]; 2],
    /// In units. Zero if there are no restart markers.
    pub restart_interval: usize,
}

impl Tables {
    pub fn read(&mut self, marker: u8, mut body: &[u8]) -> Option<()> {
        if marker != HUFFMAN_TABLES && marker != QUANTIZATION_TABLES {
            self.restart_interval = u16::from_be_bytes(body.try_into().ok()?).into();
            return Some(());
        }
        while let Some(&header) = body.split_off_first() {
            let (kind, slot) = (usize::from(header >> 4), usize::from(header & 15));
            if marker == HUFFMAN_TABLES {
                *self.huffman.get_mut(kind)?.get_mut(slot)? = Some(Huffman::read(&mut body)?);
            } else {
                *self.quantization.get_mut(slot)? = Some(read_steps(&mut body, kind > 0)?);
            }
        }
        Some(())
    }

    pub fn search(&self, class: usize, slot: u8) -> Option<Search> {
        let slot = usize::from(slot);
        let table = self.huffman[class].get(slot)?.or_else(|| STANDARD.huffman[class][slot])?;
        (class == AC || table.symbols().iter().all(|&size| size < 16)).then(|| Search::new(table))
    }
}

fn read_steps(body: &mut &[u8], has_16_bits: bool) -> Option<[u16; 64]> {
    let steps = body.split_off(..if has_16_bits { 128 } else { 64 })?;
    Some(std::array::from_fn(|k| match has_16_bits {
        true => u16::from_be_bytes([steps[2 * k], steps[2 * k + 1]]),
        false => steps[k].into(),
    }))
}
