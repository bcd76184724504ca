//! Writes coefficients as a JPEG of one scan. The file is only ever decoded, so its codes are
//! simple and not short: every code of a table has the same length, and is its symbol's place in
//! the table.

use super::frame::{Frame, ZigzagBlock};
use crate::decode::allocation;
use crate::decode::metadata::jpeg_markers::{
    END_OF_IMAGE, EXTENDED_FRAME, HUFFMAN_TABLES, QUANTIZATION_TABLES, START_OF_IMAGE,
    START_OF_SCAN,
};
use crate::error::Result;

// The most bits that the standard allows a value. Only corrupt data has more, and is clamped.
const MOST_DC_BITS: u8 = 11;
const MOST_AC_BITS: u8 = 10;

const DC_CODE_BITS: u8 = 4;
const AC_CODE_BITS: u8 = 8;

// The first two codes of the AC table. Each run and size follows them, in order.
const END_OF_BLOCK: u8 = 0;
const SIXTEEN_ZEROS: u8 = 1;

/// A coefficient takes under three bytes, each of which may be stuffed.
const MOST_BLOCK_BYTES: usize = 64 * 3 * 2;

/// A segment of the damaged file that its repair needs too, such as the EXIF orientation.
pub(super) struct KeptSegment<'a> {
    pub marker: u8,
    pub body: &'a [u8],
}

/// Writes a frame as a sequential JPEG. Fails only for lack of memory.
pub(super) fn sequential(frame: &Frame, kept: &[KeptSegment]) -> Result<Vec<u8>> {
    let mut writer = JpegWriter {
        file: vec![0xff, START_OF_IMAGE],
        pending: 0,
        pending_bits: 0,
    };
    for segment in kept {
        allocation::reserve(&mut writer.file, 4 + segment.body.len())?;
        writer.write_segment(segment.marker, segment.body);
    }
    writer.write_quantization_tables(frame);
    writer.write_frame_header(frame);
    writer.write_huffman_tables();
    writer.write_scan_header(frame);

    let mut predictors = [0; 4];
    for mcu in 0..frame.mcus.area() {
        for (component, predictor) in frame.components.iter().zip(&mut predictors) {
            for number in component.blocks_in(mcu, component.sampling, frame.mcus.width) {
                allocation::reserve(&mut writer.file, MOST_BLOCK_BYTES)?;
                writer.write_block(component.block(number), predictor);
            }
        }
    }
    // Ones fill the last byte.
    writer.write_bits(0x7f, 7);
    writer.file.extend([0xff, END_OF_IMAGE]);
    Ok(writer.file)
}

/// Ids that spell "RGB" are kept. Others say nothing that matters, and damaged ones may be equal.
fn id_of(frame: &Frame, number: u8) -> u8 {
    if frame.has_rgb_ids {
        b"RGB"[usize::from(number)]
    } else {
        number + 1
    }
}

struct JpegWriter {
    file: Vec<u8>,
    /// Its lowest `pending_bits` do not fill a byte yet.
    pending: u32,
    pending_bits: u8,
}

impl JpegWriter {
    fn write_segment(&mut self, marker: u8, body: &[u8]) {
        self.file.extend([0xff, marker]);
        self.file.extend((body.len() as u16 + 2).to_be_bytes());
        self.file.extend(body);
    }

    /// Gives each component a table of 16-bit steps, in the slot of its own number.
    fn write_quantization_tables(&mut self, frame: &Frame) {
        for (number, component) in (0..).zip(&frame.components) {
            // A component that no scan had is all zeros, so any steps will do.
            let steps = component.quantization.unwrap_or([1; 64]);
            let mut body = vec![0x10 | number];
            body.extend(steps.into_iter().flat_map(u16::to_be_bytes));
            self.write_segment(QUANTIZATION_TABLES, &body);
        }
    }

    fn write_frame_header(&mut self, frame: &Frame) {
        let precision = 8;
        let mut body = vec![precision];
        body.extend((frame.size.height as u16).to_be_bytes());
        body.extend((frame.size.width as u16).to_be_bytes());
        body.push(frame.components.len() as u8);
        for (number, component) in (0..).zip(&frame.components) {
            let factors = (component.sampling.width << 4 | component.sampling.height) as u8;
            body.extend([id_of(frame, number), factors, number]);
        }
        self.write_segment(EXTENDED_FRAME, &body);
    }

    /// Writes one DC table and one AC table, both in slot 0, with every valid symbol.
    fn write_huffman_tables(&mut self) {
        let dc_symbols = Vec::from_iter(0..=MOST_DC_BITS);
        self.write_huffman_table(0x00, DC_CODE_BITS, &dc_symbols);

        let mut ac_symbols = vec![0x00, 0xf0];
        for run in 0..16 {
            ac_symbols.extend((1..=MOST_AC_BITS).map(|size| run << 4 | size));
        }
        self.write_huffman_table(0x10, AC_CODE_BITS, &ac_symbols);
    }

    fn write_huffman_table(&mut self, class_and_slot: u8, code_bits: u8, symbols: &[u8]) {
        let mut counts = [0; 16];
        counts[usize::from(code_bits) - 1] = symbols.len() as u8;
        self.write_segment(
            HUFFMAN_TABLES,
            &[&[class_and_slot], &counts[..], symbols].concat(),
        );
    }

    fn write_scan_header(&mut self, frame: &Frame) {
        let count = frame.components.len() as u8;
        let mut body = vec![count];
        for number in 0..count {
            body.extend([id_of(frame, number), 0]);
        }
        // The scan has coefficients 0 to 63, with all their bits.
        body.extend([0, 63, 0]);
        self.write_segment(START_OF_SCAN, &body);
    }

    fn write_block(&mut self, block: &ZigzagBlock, predictor: &mut i32) {
        let difference = clamped(i32::from(block[0]) - *predictor, MOST_DC_BITS);
        *predictor += difference;
        self.write_bits(magnitude_bits(difference).into(), DC_CODE_BITS);
        self.write_value(difference);

        let mut run = 0;
        for &coefficient in &block[1..] {
            if coefficient == 0 {
                run += 1;
                continue;
            }
            for _ in 0..run / 16 {
                self.write_bits(SIXTEEN_ZEROS.into(), AC_CODE_BITS);
            }
            let value = clamped(coefficient.into(), MOST_AC_BITS);
            let code = SIXTEEN_ZEROS + run % 16 * MOST_AC_BITS + magnitude_bits(value);
            self.write_bits(code.into(), AC_CODE_BITS);
            self.write_value(value);
            run = 0;
        }
        if run > 0 {
            self.write_bits(END_OF_BLOCK.into(), AC_CODE_BITS);
        }
    }

    fn write_value(&mut self, value: i32) {
        let size = magnitude_bits(value);
        // A negative value counts up from the most negative one of its size.
        let bits = if value < 0 {
            value + (1 << size) - 1
        } else {
            value
        };
        self.write_bits(bits as u32, size);
    }

    fn write_bits(&mut self, bits: u32, count: u8) {
        self.pending = self.pending << count | bits;
        self.pending_bits += count;
        while self.pending_bits >= 8 {
            self.pending_bits -= 8;
            let byte = (self.pending >> self.pending_bits) as u8;
            self.file.push(byte);
            // Without a zero after it, this byte would begin a marker.
            if byte == 0xff {
                self.file.push(0);
            }
        }
    }
}

/// The nearest value whose magnitude has at most `most_bits`.
fn clamped(value: i32, most_bits: u8) -> i32 {
    let most = (1 << most_bits) - 1;
    value.clamp(-most, most)
}

fn magnitude_bits(value: i32) -> u8 {
    (u32::BITS - value.unsigned_abs().leading_zeros()) as u8
}
