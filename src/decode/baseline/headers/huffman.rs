//! A Huffman table as a file specifies it, and the slow way to decode with it.

/// A table as the file gives it: the number of codes of each length from 1 to 16, then their
/// symbols.
#[derive(Clone, Copy, PartialEq)]
pub(crate) struct Huffman {
    pub counts: [u8; 16],
    /// Zeros follow those that are counted.
    symbols: [u8; 256],
}

#[derive(Clone, Copy)]
pub(crate) struct Code {
    pub bits: u32,
    pub length: u32,
    pub symbol: u8,
}

impl Huffman {
    /// Takes one table off the front of a DHT segment's body. `None` if it is cut or impossible.
    pub fn read(body: &mut &[u8]) -> Option<Self> {
        let counts = *body.split_off(..16)?.as_array()?;
        let mut table = Self {
            counts,
            symbols: [0; 256],
        };
        let count = table.count();
        let symbols = body.split_off(..count)?;
        table.symbols.get_mut(..count)?.copy_from_slice(symbols);
        // The codes must not use up all 16-bit patterns: a code of only ones is forbidden.
        let patterns = table
            .counts
            .iter()
            .fold(0, |patterns, &count| 2 * patterns + u32::from(count));
        (patterns < 1 << 16).then_some(table)
    }

    pub fn symbols(&self) -> &[u8] {
        &self.symbols[..self.count()]
    }

    fn count(&self) -> usize {
        self.counts.iter().map(|&count| usize::from(count)).sum()
    }

    /// The codes, the shortest first. Each takes the 16-bit patterns after those of the one before.
    pub(crate) fn codes(&self) -> impl Iterator<Item = Code> {
        let lengths = (1..)
            .zip(self.counts)
            .flat_map(|(length, count)| std::iter::repeat_n(length, count.into()));
        lengths
            .zip(&self.symbols)
            .scan(0, |pattern, (length, &symbol)| {
                let bits = *pattern >> (16 - length);
                *pattern += 1 << (16 - length);
                Some(Code {
                    bits,
                    length,
                    symbol,
                })
            })
    }
}

/// Finds a code of any length. Read as 16-bit patterns, codes rise with their length.
pub(crate) struct CodeSearch {
    pub huffman: Huffman,
    /// For each length, the first pattern that no code of that length or less begins.
    limits: [u16; 16],
    /// For each length, what to add to a code to get its place among the symbols.
    offsets: [u8; 16],
}

impl CodeSearch {
    pub fn new(huffman: Huffman) -> Self {
        let mut search = Self {
            huffman,
            limits: [0; 16],
            offsets: [0; 16],
        };
        // The first code of each length, and its place among the symbols.
        let mut code = 0u32;
        let mut place = 0u32;
        for (shorter, &count) in huffman.counts.iter().enumerate() {
            search.offsets[shorter] = place.wrapping_sub(code) as u8;
            code += u32::from(count);
            place += u32::from(count);
            search.limits[shorter] = (code << (15 - shorter)) as u16;
            code *= 2;
        }
        search
    }

    /// The code at the top of `word`, if there is one.
    #[inline(always)]
    pub fn find(&self, word: u64) -> Option<Code> {
        let pattern = (word >> 48) as u16;
        // Counting the limits that are passed takes no branch, and the compiler vectorizes it.
        let shorter = self
            .limits
            .iter()
            .map(|&limit| u32::from(pattern >= limit))
            .sum::<u32>();
        let offset = self.offsets.get(shorter as usize)?;
        let length = shorter + 1;
        let bits = u32::from(pattern) >> (16 - length);
        let symbol = self.huffman.symbols[usize::from(offset.wrapping_add(bits as u8))];
        Some(Code {
            bits,
            length,
            symbol,
        })
    }
}
