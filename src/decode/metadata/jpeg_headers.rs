//! The bodies of a JPEG's segments, taken apart. Each reader decides which values it accepts.
//!
//! The tables' segments are read in `baseline/table_slots.rs`, beside the code that uses them.

use bytemuck::{Pod, Zeroable};

use super::jpeg_markers::{APP1, APP14};
use crate::image::Size;

/// The sampling of a component that has one block in each minimum coded unit (MCU).
pub(in crate::decode) const ONE_BLOCK: Size = Size {
    height: 1,
    width: 1,
};

/// Says how large the image is, and which components it has.
#[derive(Clone, Copy)]
pub(in crate::decode) struct FrameHeader<'a> {
    /// How many bits a sample has.
    pub precision: u8,
    pub size: Size,
    pub components: &'a [FrameComponent],
}

#[derive(Clone, Copy, Pod, Zeroable)]
#[repr(C)]
pub(in crate::decode) struct FrameComponent {
    pub id: u8,
    factors: u8,
    pub quantization_slot: u8,
}

/// Says which components a scan has, and which bits of which coefficients.
pub(in crate::decode) struct ScanHeader<'a> {
    pub components: &'a [ScanComponent],
    pub first_coefficient: u8,
    pub last_coefficient: u8,
    /// The bit at which the scan before stopped, or zero in the first scan of these coefficients.
    pub earlier_shift: u8,
    /// The lowest bit of the coefficients that this scan has.
    pub shift: u8,
}

#[derive(Clone, Copy, Pod, Zeroable)]
#[repr(C)]
pub(in crate::decode) struct ScanComponent {
    pub id: u8,
    huffman_slots: u8,
}

impl<'a> FrameHeader<'a> {
    /// Gives `None` unless the body is as long as its count of components says.
    pub fn parse(body: &'a [u8]) -> Option<Self> {
        let &[
            precision,
            height_high,
            height_low,
            width_high,
            width_low,
            count,
            ref listed @ ..,
        ] = body
        else {
            return None;
        };
        let size = Size {
            height: u16::from_be_bytes([height_high, height_low]).into(),
            width: u16::from_be_bytes([width_high, width_low]).into(),
        };
        Some(Self {
            precision,
            size,
            components: list_of(listed, count)?,
        })
    }

    /// How many of a component's blocks lie down and across an MCU.
    pub fn sampling(&self, component: FrameComponent) -> Size {
        // A lone component is coded a block at a time, whatever its factors.
        if self.components.len() == 1 {
            ONE_BLOCK
        } else {
            component.factors()
        }
    }

    /// The largest sampling in each direction, which is that of the image's own pixels.
    pub fn full_sampling(&self) -> Size {
        let mut full = ONE_BLOCK;
        for &component in self.components {
            let sampling = self.sampling(component);
            full.height = full.height.max(sampling.height);
            full.width = full.width.max(sampling.width);
        }
        full
    }

    /// How many blocks of a component with this sampling have pixels.
    pub fn visible_blocks(&self, sampling: Size) -> Size {
        let full = self.full_sampling();
        Size {
            height: (self.size.height * sampling.height).div_ceil(8 * full.height),
            width: (self.size.width * sampling.width).div_ceil(8 * full.width),
        }
    }

    /// How many MCUs cover the image.
    pub fn mcus(&self) -> Size {
        self.visible_blocks(ONE_BLOCK)
    }

    /// Whether the ids spell "RGB", which by convention means that the components are not YCbCr.
    pub fn has_rgb_ids(&self) -> bool {
        self.components
            .iter()
            .map(|component| component.id)
            .eq(*b"RGB")
    }
}

impl FrameComponent {
    /// The sampling factors as the file states them.
    pub fn factors(self) -> Size {
        let (across, down) = nibbles(self.factors);
        Size {
            height: down.into(),
            width: across.into(),
        }
    }
}

/// Whether the standard allows these sampling factors.
pub(in crate::decode) fn is_valid_sampling(sampling: Size) -> bool {
    (1..=4).contains(&sampling.height) && (1..=4).contains(&sampling.width)
}

impl<'a> ScanHeader<'a> {
    /// Gives `None` unless the body is as long as its count of components says.
    pub fn parse(body: &'a [u8]) -> Option<Self> {
        let &[
            count,
            ref listed @ ..,
            first_coefficient,
            last_coefficient,
            shifts,
        ] = body
        else {
            return None;
        };
        let components = list_of(listed, count)?;
        let (earlier_shift, shift) = nibbles(shifts);
        Some(Self {
            components,
            first_coefficient,
            last_coefficient,
            earlier_shift,
            shift,
        })
    }

    /// Whether the scan has every bit of every coefficient, as a sequential file's must.
    pub fn is_whole(&self) -> bool {
        let has_every_coefficient = self.first_coefficient == 0 && self.last_coefficient == 63;
        has_every_coefficient && self.earlier_shift == 0 && self.shift == 0
    }
}

impl ScanComponent {
    pub fn dc_slot(self) -> u8 {
        self.huffman_slots >> 4
    }

    pub fn ac_slot(self) -> u8 {
        self.huffman_slots & 15
    }
}

/// The EXIF chunk, from its TIFF header on, if that is what a segment holds.
pub(in crate::decode) fn exif_in(marker: u8, body: &[u8]) -> Option<&[u8]> {
    if marker != APP1 {
        return None;
    }
    body.strip_prefix(b"Exif\0\0")
}

/// Whether a segment is Adobe's, which says what the components stand for.
pub(in crate::decode) fn is_adobe_segment(marker: u8, body: &[u8]) -> bool {
    marker == APP14 && body.starts_with(b"Adobe")
}

/// The colour transform in Adobe's segment, which is 1 for YCbCr. Gives `None` if it is cut short.
pub(in crate::decode) fn adobe_transform(body: &[u8]) -> Option<u8> {
    body.get(11).copied()
}

/// Splits a byte into its high and its low four bits.
pub(in crate::decode) fn nibbles(byte: u8) -> (u8, u8) {
    (byte >> 4, byte & 15)
}

fn list_of<T: Pod>(bytes: &[u8], count: u8) -> Option<&[T]> {
    let items: &[T] = bytemuck::try_cast_slice(bytes).ok()?;
    if items.len() != usize::from(count) {
        return None;
    }
    Some(items)
}
