//! Writes valid JPEGs that no encoder would: random symbols, under random tables.

use crate::pipeline::random::Rng;

const END_OF_BLOCK: u8 = 0;
const SIXTEEN_ZEROS: u8 = 0xf0;

/// The number of components, and the luma blocks of an MCU across and down.
const SAMPLINGS: [[usize; 3]; 5] = [[1, 1, 1], [3, 1, 1], [3, 2, 1], [3, 1, 2], [3, 2, 2]];
/// Which of three codings each component uses.
const CODING_CHOICES: [[u8; 3]; 5] = [[0, 1, 1], [0, 1, 2], [0, 0, 0], [0, 0, 1], [0, 1, 0]];

const START_OF_IMAGE: u8 = 0xd8;
const QUANTIZATION_TABLES: u8 = 0xdb;
const HUFFMAN_TABLES: u8 = 0xc4;
const EXTENDED_FRAME: u8 = 0xc1;
const RESTART_INTERVAL: u8 = 0xdd;
const START_OF_SCAN: u8 = 0xda;
const FIRST_RESTART: u8 = 0xd0;
const END_OF_IMAGE: u8 = 0xd9;

/// Returns a file of any layout that the indexed decoder takes.
///
/// One in three is *wild*: its numbers are so large that the decoder's arithmetic overflows.
pub fn any_jpeg(rng: &mut Rng) -> Vec<u8> {
    let [components, across, down] = SAMPLINGS[rng.below(SAMPLINGS.len())];
    let most = [12, 40, 200][rng.below(3)];
    let width = 1 + 4 * (across - 1) + rng.below(most);
    let height = 1 + rng.below(most);
    let columns = width.div_ceil(8 * across);
    let rows = height.div_ceil(8 * down);
    let interval = [0, 0, 1, columns, 1 + rng.below(2 * columns)][rng.below(5)];
    let is_wild = rng.chance(0.33);
    let codings: Vec<_> = (0..3).map(|_| RandomCoding::any(rng, is_wild)).collect();
    let chosen = &CODING_CHOICES[rng.below(CODING_CHOICES.len())][..components];

    let mut file = vec![0xff, START_OF_IMAGE];
    for (slot, RandomCoding { dc, ac, steps }) in (0..).zip(&codings) {
        put_segment(
            &mut file,
            QUANTIZATION_TABLES,
            &[&[0x10 | slot], steps.map(u16::to_be_bytes).as_flattened()],
        );
        put_segment(
            &mut file,
            HUFFMAN_TABLES,
            &[
                &[slot],
                &dc.counts,
                &dc.symbols,
                &[0x10 | slot],
                &ac.counts,
                &ac.symbols,
            ],
        );
    }
    let mut frame = vec![components as u8];
    let mut selectors = vec![components as u8];
    for (id, &slot) in (1..).zip(chosen) {
        frame.extend([
            id,
            if id == 1 {
                (across << 4 | down) as u8
            } else {
                0x11
            },
            slot,
        ]);
        selectors.extend([id, slot << 4 | slot]);
    }
    let short = |number: usize| (number as u16).to_be_bytes();
    put_segment(
        &mut file,
        EXTENDED_FRAME,
        &[&[8], &short(height), &short(width), &frame],
    );
    put_segment(&mut file, RESTART_INTERVAL, &[&short(interval)]);
    put_segment(&mut file, START_OF_SCAN, &[&selectors, &[0, 63, 0]]);

    let mut scan = ScanWriter {
        file,
        byte: 0,
        bits: 0,
    };
    for mcu in 0..rows * columns {
        if interval > 0 && mcu > 0 && mcu % interval == 0 {
            scan.put_marker(FIRST_RESTART + ((mcu / interval - 1) % 8) as u8);
        }
        for &slot in std::iter::repeat_n(&chosen[0], across * down).chain(&chosen[1..]) {
            scan.put_block(rng, &codings[usize::from(slot)], is_wild);
        }
    }
    scan.put_marker(END_OF_IMAGE);
    scan.file
}

fn put_segment(file: &mut Vec<u8>, marker: u8, parts: &[&[u8]]) {
    let body = parts.concat();
    file.extend([0xff, marker]);
    file.extend((body.len() as u16 + 2).to_be_bytes());
    file.extend(body);
}

struct RandomCoding {
    dc: RandomTable,
    ac: RandomTable,
    steps: [u16; 64],
}

impl RandomCoding {
    fn any(rng: &mut Rng, is_wild: bool) -> Self {
        let most_step = if is_wild {
            [40, 1 << 16][rng.below(2)]
        } else {
            6
        };
        // A table may list symbols that the scan must not use.
        let last_dc = if rng.chance(0.2) { 255 } else { 11 };
        Self {
            dc: RandomTable::any(rng, (0..=last_dc).collect()),
            ac: RandomTable::any(rng, (0..=255).filter(|symbol| symbol & 15 <= 10).collect()),
            steps: std::array::from_fn(|_| rng.below(most_step) as u16),
        }
    }
}

struct RandomTable {
    counts: [u8; 16],
    symbols: Vec<u8>,
    /// Each symbol's bits, and how many they are.
    codes: [(u32, u32); 256],
}

impl RandomTable {
    fn any(rng: &mut Rng, symbols: Vec<u8>) -> Self {
        // One of the 16-bit patterns must stay free. Each symbol starts with one pattern, and gets
        // a shorter code, which takes more of them, if enough are left.
        let mut free = (1 << 16) - 1 - symbols.len();
        let mut by_length: Vec<_> = symbols.into_iter().map(|symbol| (16, symbol)).collect();
        for _ in 0..3 * by_length.len() {
            let chosen = rng.below(by_length.len());
            let (length, _) = &mut by_length[chosen];
            let shorter = 1 + rng.below(15) as u32;
            let more = (1usize << (16 - shorter)).saturating_sub(1 << (16 - *length));
            if (1..=free).contains(&more) {
                *length = shorter;
                free -= more;
            }
        }
        by_length.sort_unstable();
        let mut table = Self {
            counts: [0; 16],
            symbols: Vec::new(),
            codes: [(0, 0); 256],
        };
        let mut pattern = 0;
        for (length, symbol) in by_length {
            table.counts[length as usize - 1] += 1;
            table.symbols.push(symbol);
            table.codes[usize::from(symbol)] = (pattern >> (16 - length), length);
            pattern += 1 << (16 - length);
        }
        table
    }
}

struct ScanWriter {
    file: Vec<u8>,
    /// The byte that is being filled, and how many bits it has.
    byte: u8,
    bits: u32,
}

impl ScanWriter {
    fn put_block(&mut self, rng: &mut Rng, coding: &RandomCoding, is_wild: bool) {
        let dc_sizes = if is_wild { 12 } else { 6 };
        let ac_sizes = if is_wild { 10 } else { 4 };
        let size = rng.below(dc_sizes) as u8;
        self.put_symbol(rng, &coding.dc, size);
        let chance_to_end = [0.0, 0.1, 0.5][rng.below(3)];
        let mut k = 0;
        while k < 63 {
            if rng.chance(chance_to_end) {
                self.put_symbol(rng, &coding.ac, END_OF_BLOCK);
                return;
            }
            let longest = [1, 3, 16][rng.below(3)];
            let run = rng.below(longest.min(63 - k));
            let valued = (run << 4 | (1 + rng.below(ac_sizes))) as u8;
            let symbol = if run == 15 && rng.chance(0.5) {
                SIXTEEN_ZEROS
            } else {
                valued
            };
            self.put_symbol(rng, &coding.ac, symbol);
            k += run + 1;
        }
    }

    /// Writes a symbol's code, and any value of its size.
    fn put_symbol(&mut self, rng: &mut Rng, table: &RandomTable, symbol: u8) {
        let (code, length) = table.codes[usize::from(symbol)];
        self.put_bits(code, length);
        self.put_bits(rng.next_u64() as u32, u32::from(symbol & 15));
    }

    fn put_bits(&mut self, value: u32, count: u32) {
        for bit in (0..count).rev() {
            self.byte = self.byte << 1 | (value >> bit & 1) as u8;
            self.bits = (self.bits + 1) % 8;
            if self.bits > 0 {
                continue;
            }
            self.file.push(self.byte);
            // A zero after it tells this byte from the start of a marker.
            if self.byte == 0xff {
                self.file.push(0);
            }
        }
    }

    /// Fills the last byte with ones, and writes a marker.
    fn put_marker(&mut self, marker: u8) {
        self.put_bits(u32::MAX, (8 - self.bits) % 8);
        self.file.extend([0xff, marker]);
    }
}
