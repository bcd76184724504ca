//! Walks through the markers of a JPEG. The indexed decoder, the check of scans' ends and
//! `salvage` all read a file with this, and differ only in what they tolerate.
//!
//! A marker is `FF` and a code, and any number of `FF`s may come before it as fill. Most markers
//! begin a segment: a length of two bytes, which counts itself, and a body. A scan's segment is
//! followed by its data, in which the byte `FF` is written as `FF 00`.

/// A marker of no meaning, which has no segment.
pub(in crate::decode) const TEMPORARY: u8 = 0x01;
pub(in crate::decode) const BASELINE_FRAME: u8 = 0xc0;
/// A sequential frame that may have more tables, and larger steps, than a baseline one.
pub(in crate::decode) const EXTENDED_FRAME: u8 = 0xc1;
pub(in crate::decode) const PROGRESSIVE_FRAME: u8 = 0xc2;
pub(in crate::decode) const HUFFMAN_TABLES: u8 = 0xc4;
pub(in crate::decode) const ARITHMETIC_TABLES: u8 = 0xcc;
/// The eight restart markers take turns within a scan's data. They have no segment.
pub(in crate::decode) const FIRST_RESTART: u8 = 0xd0;
pub(in crate::decode) const LAST_RESTART: u8 = 0xd7;
pub(in crate::decode) const START_OF_IMAGE: u8 = 0xd8;
pub(in crate::decode) const END_OF_IMAGE: u8 = 0xd9;
pub(in crate::decode) const START_OF_SCAN: u8 = 0xda;
pub(in crate::decode) const QUANTIZATION_TABLES: u8 = 0xdb;
pub(in crate::decode) const NUMBER_OF_LINES: u8 = 0xdc;
pub(in crate::decode) const RESTART_INTERVAL: u8 = 0xdd;
/// The sixteen application segments hold metadata.
pub(in crate::decode) const APP0: u8 = 0xe0;
pub(in crate::decode) const APP1: u8 = 0xe1;
pub(in crate::decode) const APP14: u8 = 0xee;
pub(in crate::decode) const APP15: u8 = 0xef;
pub(in crate::decode) const COMMENT: u8 = 0xfe;

const LENGTH_BYTES: usize = 2;

pub(in crate::decode) fn is_restart(marker: u8) -> bool {
    (FIRST_RESTART..=LAST_RESTART).contains(&marker)
}

/// A place in a JPEG, which only moves forward.
pub(in crate::decode) struct Markers<'a> {
    rest: &'a [u8],
}

impl<'a> Markers<'a> {
    /// Begins after a file's start marker. Gives `None` if the file has none.
    pub fn of_file(file: &'a [u8]) -> Option<Self> {
        file.strip_prefix(&[0xff, START_OF_IMAGE]).map(Self::within)
    }

    /// Begins at the first of these bytes, which are any part of a file.
    pub fn within(bytes: &'a [u8]) -> Self {
        Self { rest: bytes }
    }

    /// The bytes that have not been passed yet.
    pub fn rest(&self) -> &'a [u8] {
        self.rest
    }

    /// The code of the marker that begins exactly here, if one does.
    pub fn peek(&self) -> Option<u8> {
        marker_at_start(self.rest)
    }

    /// Moves up to the next marker, or to the end of the file, and returns the bytes before it.
    pub fn skip_to_marker(&mut self) -> &'a [u8] {
        let found = self
            .rest
            .windows(2)
            .position(|pair| marker_at_start(pair).is_some());
        let (skipped, rest) = self.rest.split_at(found.unwrap_or(self.rest.len()));
        self.rest = rest;
        skipped
    }

    /// Moves past the next marker, whatever comes before it, and returns its code.
    pub fn next_marker(&mut self) -> Option<u8> {
        self.skip_to_marker();
        let marker = self.peek()?;
        self.rest = &self.rest[2..];
        Some(marker)
    }

    /// As [`next_marker`](Self::next_marker), but gives `None` if anything but fill comes first.
    pub fn adjacent_marker(&mut self) -> Option<u8> {
        let skipped = self.skip_to_marker();
        if skipped.iter().any(|&byte| byte != 0xff) {
            return None;
        }
        self.next_marker()
    }

    /// Reads the segment of the marker that was just passed, and returns its body. Gives `None` if
    /// the file ends first, or if the length is too small to count itself.
    pub fn body(&mut self) -> Option<&'a [u8]> {
        let length = self.length()?.checked_sub(LENGTH_BYTES)?;
        self.rest.split_off(..length)
    }

    /// As [`body`](Self::body), but a length that is too small means an empty body, as in libjpeg.
    pub fn lenient_body(&mut self) -> Option<&'a [u8]> {
        let length = self.length()?.saturating_sub(LENGTH_BYTES);
        self.rest.split_off(..length)
    }

    /// Reads all of a scan's data, with its restart markers and without any fill after it. Gives
    /// `None` if no other marker follows.
    pub fn scan_data(&mut self) -> Option<&'a [u8]> {
        let start = self.rest;
        self.skip_to_marker();
        while is_restart(self.peek()?) {
            self.next_marker();
            self.skip_to_marker();
        }
        let mut data = &start[..start.len() - self.rest.len()];
        while let [before_fill @ .., 0xff] = data {
            data = before_fill;
        }
        Some(data)
    }

    fn length(&mut self) -> Option<usize> {
        let (&length, rest) = self.rest.split_first_chunk()?;
        self.rest = rest;
        Some(u16::from_be_bytes(length).into())
    }
}

fn marker_at_start(bytes: &[u8]) -> Option<u8> {
    match *bytes {
        // `FF 00` is a byte of data, and `FF FF` is fill.
        [0xff, code @ 0x01..=0xfe, ..] => Some(code),
        _ => None,
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_fill_may_come_before_an_adjacent_marker() {
        assert_eq!(
            Markers::within(b"\xff\xff\xff\xfe").adjacent_marker(),
            Some(COMMENT)
        );
        for stray in [&b"\x07\xff\xfe"[..], b"\xff\0\xff\xfe"] {
            assert_eq!(Markers::within(stray).adjacent_marker(), None);
            assert_eq!(Markers::within(stray).next_marker(), Some(COMMENT));
        }
    }

    #[test]
    fn a_length_counts_itself() {
        assert_eq!(Markers::within(b"\0\x04abc").body(), Some(&b"ab"[..]));
        assert_eq!(Markers::within(b"\0\x06abc").body(), None);
        assert_eq!(Markers::within(b"\0\x01abc").body(), None);
        assert_eq!(Markers::within(b"\0\x01abc").lenient_body(), Some(&b""[..]));
    }

    #[test]
    fn a_scans_data_has_its_restart_markers_and_no_fill() {
        let mut markers = Markers::within(b"a\xff\0\xff\xd0b\xff\xff\xd9");
        assert_eq!(markers.scan_data(), Some(&b"a\xff\0\xff\xd0b"[..]));
        assert_eq!(markers.next_marker(), Some(END_OF_IMAGE));
        assert_eq!(Markers::within(b"a\xff\xd0b\xff").scan_data(), None);
    }
}
