//! The tables that a JPEG has defined so far. `salvage` reads them with this too.

use super::huffman::Huffman;
use crate::decode::metadata::jpeg_headers::nibbles;
use crate::decode::metadata::jpeg_markers::{
    HUFFMAN_TABLES, QUANTIZATION_TABLES, RESTART_INTERVAL,
};

/// A file has four slots for each kind of table, and a later segment may replace what is in one.
#[derive(Default)]
pub(in crate::decode) struct TableSlots {
    quantization: [Option<[u16; 64]>; 4],
    dc: [Option<Huffman>; 4],
    ac: [Option<Huffman>; 4],
    /// Zero if there are no restart markers.
    restart_interval: u16,
}

impl TableSlots {
    /// Takes in a segment of Huffman tables, quantization tables or the restart interval. Gives
    /// `None` if it is invalid.
    pub fn define(&mut self, marker: u8, body: &[u8]) -> Option<()> {
        match marker {
            HUFFMAN_TABLES => self.define_huffman_tables(body)?,
            QUANTIZATION_TABLES => self.define_quantization_tables(body)?,
            RESTART_INTERVAL => self.restart_interval = u16::from_be_bytes(*body.as_array()?),
            _ => return None,
        }
        Some(())
    }

    /// The step of each coefficient, in zigzag order.
    pub fn quantization(&self, slot: u8) -> Option<[u16; 64]> {
        *self.quantization.get(usize::from(slot))?
    }

    pub fn dc(&self, slot: u8) -> Option<Huffman> {
        *self.dc.get(usize::from(slot))?
    }

    pub fn ac(&self, slot: u8) -> Option<Huffman> {
        *self.ac.get(usize::from(slot))?
    }

    /// How many of a scan's `units` lie between restart markers: all of them, if there are none.
    pub fn restart_interval(&self, units: usize) -> usize {
        if self.restart_interval == 0 {
            units
        } else {
            self.restart_interval.into()
        }
    }

    fn define_huffman_tables(&mut self, mut body: &[u8]) -> Option<()> {
        while let Some(&header) = body.split_off_first() {
            let (class, slot) = nibbles(header);
            let slots = match class {
                0 => &mut self.dc,
                1 => &mut self.ac,
                _ => return None,
            };
            *slots.get_mut(usize::from(slot))? = Some(Huffman::read(&mut body)?);
        }
        Some(())
    }

    fn define_quantization_tables(&mut self, mut body: &[u8]) -> Option<()> {
        while let Some(&header) = body.split_off_first() {
            let (precision, slot) = nibbles(header);
            // The standard has 1 for steps of 16 bits, and libjpeg takes anything but 0 for that.
            let steps = if precision == 0 {
                let bytes = body.split_off(..64)?;
                std::array::from_fn(|k| bytes[k].into())
            } else {
                let (pairs, _) = body.split_off(..128)?.as_chunks();
                std::array::from_fn(|k| u16::from_be_bytes(pairs[k]))
            };
            *self.quantization.get_mut(usize::from(slot))? = Some(steps);
        }
        Some(())
    }
}
