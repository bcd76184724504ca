//! Writes coefficients as a JPEG of one scan. It is only ever decoded, so its codes are simple and not short.

use super::frame::{Block, Frame};
use super::{
    END_OF_IMAGE, HUFFMAN_TABLES, QUANTIZATION_TABLES, SEQUENTIAL_FRAMES, START_OF_IMAGE, START_OF_SCAN,
};

/// The most bits that the standard allows a value. Only corrupt data has more, and is clamped.
const MOST_DC_BITS: u8 = 11;
const MOST_AC_BITS: u8 = 10;
/// Every code of a table has the same length, and is its symbol's place in the table.
const DC_CODE_BITS: u8 = 4;
const AC_CODE_BITS: u8 = 8;
const END_OF_BLOCK: u8 = 0;
const SIXTEEN_ZEROS: u8 = 1;

/// `kept` are segments to copy, each with its marker.
pub(super) fn sequential(frame: &Frame, kept: &[(u8, &[u8])]) -> Vec<u8> {
    let mut writer = Writer { file: vec![0xff, START_OF_IMAGE], pending: 0, pending_bits: 0 };
    for &(marker, body) in kept {
        writer.segment(marker, body);
    }
    writer.headers(frame);
    let mut predictors = [0; 4];
    for mcu in 0..frame.mcus.area() {
        for (component, predictor) in frame.components.iter().zip(&mut predictors) {
            for number in component.blocks_in(mcu, component.sampling, frame.mcus.width) {
                writer.block(component.block(number), predictor);
            }
        }
    }
    writer.bits(0x7f, 7);
    writer.file.extend([0xff, END_OF_IMAGE]);
    writer.file
}

struct Writer {
    file: Vec<u8>,
    pending: u32,
    pending_bits: u8,
}

impl Writer {
    fn segment(&mut self, marker: u8, body: &[u8]) {
        self.file.extend([0xff, marker]);
        self.file.extend((body.len() as u16 + 2).to_be_bytes());
        self.file.extend(body);
    }

    fn headers(&mut self, Frame { size, components, .. }: &Frame) {
        let [height, width] = [size.height, size.width].map(|side| (side as u16).to_be_bytes());
        let count = components.len() as u8;
        let (mut frame, mut scan) = ([&[8][..], &height, &width, &[count]].concat(), vec![count]);
        // Ids say nothing else that matters, and damaged ones may be equal.
        let is_rgb = components.iter().map(|component| component.id).eq(*b"RGB");
        for (slot, component) in (0..).zip(components) {
            let id = if is_rgb { component.id } else { slot + 1 };
            let steps = component.quantization.unwrap_or([1; 64]).map(u16::to_be_bytes);
            self.segment(QUANTIZATION_TABLES, &[&[0x10 | slot], steps.as_flattened()].concat());
            frame.extend([id, (component.sampling.width << 4 | component.sampling.height) as u8, slot]);
            scan.extend([id, 0]);
        }
        self.segment(SEQUENTIAL_FRAMES[1], &frame);
        self.huffman_table(0x00, DC_CODE_BITS, &Vec::from_iter(0..=MOST_DC_BITS));
        let values = (0..16).flat_map(|run| (1..=MOST_AC_BITS).map(move |size| run << 4 | size));
        self.huffman_table(0x10, AC_CODE_BITS, &Vec::from_iter([0x00, 0xf0].into_iter().chain(values)));
        scan.extend([0, 63, 0]);
        self.segment(START_OF_SCAN, &scan);
    }

    fn huffman_table(&mut self, class: u8, code_bits: u8, symbols: &[u8]) {
        let mut counts = [0; 16];
        counts[usize::from(code_bits) - 1] = symbols.len() as u8;
        self.segment(HUFFMAN_TABLES, &[&[class], &counts[..], symbols].concat());
    }

    fn block(&mut self, block: &Block, predictor: &mut i32) {
        let (difference, size) = within(i32::from(block[0]) - *predictor, MOST_DC_BITS);
        *predictor += difference;
        self.bits(size.into(), DC_CODE_BITS);
        self.value(difference, size);
        let mut run = 0;
        for &coefficient in &block[1..] {
            if coefficient == 0 {
                run += 1;
                continue;
            }
            for _ in 0..run / 16 {
                self.bits(SIXTEEN_ZEROS.into(), AC_CODE_BITS);
            }
            let (value, size) = within(coefficient.into(), MOST_AC_BITS);
            self.bits((SIXTEEN_ZEROS + run % 16 * MOST_AC_BITS + size).into(), AC_CODE_BITS);
            self.value(value, size);
            run = 0;
        }
        if run > 0 {
            self.bits(END_OF_BLOCK.into(), AC_CODE_BITS);
        }
    }

    fn value(&mut self, value: i32, size: u8) {
        self.bits(if value < 0 { value + (1 << size) - 1 } else { value } as u32, size);
    }

    fn bits(&mut self, bits: u32, count: u8) {
        self.pending = self.pending << count | bits;
        self.pending_bits += count;
        while self.pending_bits >= 8 {
            self.pending_bits -= 8;
            let byte = (self.pending >> self.pending_bits) as u8;
            self.file.push(byte);
            if byte == 0xff {
                self.file.push(0);
            }
        }
    }
}

/// The nearest value whose magnitude has at most `most_bits`, and how many it has.
fn within(value: i32, most_bits: u8) -> (i32, u8) {
    let most = (1 << most_bits) - 1;
    let value = value.clamp(-most, most);
    (value, (32 - value.unsigned_abs().leading_zeros()) as u8)
}
