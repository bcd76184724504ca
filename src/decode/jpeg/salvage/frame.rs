//! The image's components, and their coefficients so far.

use crate::decode::Decode;
use crate::decode::allocation::zeros;
use crate::decode::refusals::{damaged, unreadable};
use crate::error::Result;
use crate::image::Size;

/// In zigzag order.
pub(super) type Block = [i16; 64];

pub(super) struct Frame {
    pub size: Size,
    pub is_progressive: bool,
    pub components: Vec<Component>,
    /// How many minimum coded units cover the image.
    pub mcus: Size,
}

pub(super) struct Component {
    pub id: u8,
    /// Its blocks in an MCU.
    pub sampling: Size,
    /// Its blocks that have pixels, which are all that a scan of it alone has.
    pub visible: Size,
    pub quantization_slot: usize,
    /// What was in that slot at its first scan.
    pub quantization: Option<[u16; 64]>,
    /// For each coefficient that a scan has had, how many low bits are still to come.
    pub missing_bits: [Option<u8>; 64],
    blocks_a_row: usize,
    /// Flat, so that the system gives zeroed pages only as they are written.
    values: Vec<i16>,
}

impl Frame {
    pub fn read(body: &[u8], is_progressive: bool, options: &Decode) -> Result<Self> {
        let invalid = || damaged("JPEG", "its frame header is invalid");
        let &[bits, height_high, height_low, width_high, width_low, count, ref listed @ ..] = body else {
            return Err(invalid());
        };
        let sides = [[height_high, height_low], [width_high, width_low]];
        let size = Size::from(sides.map(|side| usize::from(u16::from_be_bytes(side))));
        let sampling_of = |&[_, factors, _]: &[u8; 3]| match count {
            // A lone component is coded a block at a time, whatever its factors.
            1 => Size::from([1, 1]),
            _ => Size::from([factors & 15, factors >> 4].map(usize::from)),
        };
        let (listed, odd_bytes) = listed.as_chunks::<3>();
        let has_factors = |Size { height, width }| (1..=4).contains(&height) && (1..=4).contains(&width);
        let is_listed = listed.len() == usize::from(count) && odd_bytes.is_empty();
        if size.width == 0 || !is_listed || !listed.iter().map(sampling_of).all(has_factors) {
            return Err(invalid());
        }
        match (bits, count, size.height) {
            (8, 1 | 3 | 4, 1..) => options.format_for(size)?,
            (8, _, 0) => return Err(unreadable("a JPEG whose header gives no height")),
            (8, ..) => return Err(unreadable(format_args!("a JPEG of {count} components"))),
            _ => return Err(unreadable(format_args!("a {bits}-bit JPEG"))),
        };
        let most = listed.iter().map(sampling_of).fold(Size::from([1, 1]), |most, each| Size {
            height: most.height.max(each.height),
            width: most.width.max(each.width),
        });
        let divides =
            |each: Size| most.height.is_multiple_of(each.height) && most.width.is_multiple_of(each.width);
        if !listed.iter().map(sampling_of).all(divides) {
            return Err(unreadable("a JPEG with fractional sampling"));
        }
        let blocks_for = |sampling: Size| Size {
            height: (size.height * sampling.height).div_ceil(8 * most.height),
            width: (size.width * sampling.width).div_ceil(8 * most.width),
        };
        let mcus = blocks_for(Size::from([1, 1]));
        let component = |entry: &[u8; 3]| {
            let sampling = sampling_of(entry);
            Ok(Component {
                id: entry[0],
                sampling,
                visible: blocks_for(sampling),
                quantization_slot: entry[2].into(),
                quantization: None,
                missing_bits: [None; 64],
                blocks_a_row: mcus.width * sampling.width,
                values: zeros(64 * mcus.area() * sampling.area())?,
            })
        };
        Ok(Self {
            size,
            is_progressive,
            components: listed.iter().map(component).collect::<Result<_>>()?,
            mcus,
        })
    }

    /// Whether the scans so far stand for every bit of every coefficient.
    pub fn is_complete(&self) -> bool {
        self.components.iter().all(|component| component.missing_bits == [Some(0); 64])
    }

    pub fn has_every_component(&self) -> bool {
        self.components.iter().all(|component| component.missing_bits[0].is_some())
    }
}

impl Component {
    /// The numbers of its blocks in a unit of a scan, whose units have `shape` and lie `across` in a row.
    pub fn blocks_in(&self, unit: usize, shape: Size, across: usize) -> impl Iterator<Item = usize> + use<> {
        let stride = self.blocks_a_row;
        let first = unit / across * shape.height * stride + unit % across * shape.width;
        (0..shape.height).flat_map(move |row| first + row * stride..first + row * stride + shape.width)
    }

    pub fn block(&self, number: usize) -> &Block {
        &self.values.as_chunks().0[number]
    }

    pub fn block_mut(&mut self, number: usize) -> &mut Block {
        &mut self.values.as_chunks_mut().0[number]
    }
}
