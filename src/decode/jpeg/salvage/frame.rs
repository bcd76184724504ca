//! The image's components, and their coefficients so far.

use crate::decode::allocation::zeros;
use crate::decode::metadata::jpeg_headers::{FrameComponent, FrameHeader, is_valid_sampling};
use crate::decode::options::Decode;
use crate::decode::refusals::{damaged, unreadable};
use crate::error::{Error, Result};
use crate::image::Size;

/// A block's coefficients, in zigzag order.
pub(super) type ZigzagBlock = [i16; 64];

pub(super) struct Frame {
    pub size: Size,
    pub is_progressive: bool,
    pub has_rgb_ids: bool,
    pub components: Vec<ComponentBlocks>,
    /// How many minimum coded units (MCUs) cover the image.
    pub mcus: Size,
}

/// One component, with all its blocks.
pub(super) struct ComponentBlocks {
    pub id: u8,
    /// How many of its blocks lie down and across an MCU.
    pub sampling: Size,
    /// How many of its blocks have pixels. A scan of this component alone has only those.
    pub visible: Size,
    pub quantization_slot: u8,
    /// What was in that slot at the component's first scan.
    pub quantization: Option<[u16; 64]>,
    /// For each coefficient that a scan has had, how many low bits are still to come.
    pub missing_bits: [Option<u8>; 64],
    blocks_a_row: usize,
    /// The blocks, row by row. The system gives their pages only as they are written.
    blocks: Vec<ZigzagBlock>,
}

impl Frame {
    /// Reads a frame header, and allocates blocks of zeros for it.
    pub fn read(body: &[u8], is_progressive: bool, options: &Decode) -> Result<Self> {
        let header = FrameHeader::parse(body).ok_or_else(invalid_header)?;
        check(&header, options)?;
        let mut components = Vec::new();
        for &component in header.components {
            components.push(ComponentBlocks::new(&header, component)?);
        }
        Ok(Self {
            size: header.size,
            is_progressive,
            has_rgb_ids: header.has_rgb_ids(),
            components,
            mcus: header.mcus(),
        })
    }

    /// Whether the scans so far stand for every bit of every coefficient.
    pub fn is_complete(&self) -> bool {
        self.components
            .iter()
            .all(|component| component.missing_bits == [Some(0); 64])
    }

    /// Whether every component has had a scan of its DC coefficients.
    pub fn has_every_component(&self) -> bool {
        self.components
            .iter()
            .all(|component| component.missing_bits[0].is_some())
    }
}

fn invalid_header() -> Error {
    damaged("JPEG", "its frame header is invalid")
}

/// Refuses a frame that is invalid, too large, or of a kind that no decoder here reads.
fn check(header: &FrameHeader, options: &Decode) -> Result<()> {
    let mut samplings = header
        .components
        .iter()
        .map(|&component| header.sampling(component));
    if header.size.width == 0 || !samplings.clone().all(is_valid_sampling) {
        return Err(invalid_header());
    }
    if header.precision != 8 {
        return Err(unreadable(format_args!("a {}-bit JPEG", header.precision)));
    }
    if header.size.height == 0 {
        return Err(unreadable("a JPEG whose header gives no height"));
    }
    let count = header.components.len();
    if !matches!(count, 1 | 3 | 4) {
        return Err(unreadable(format_args!("a JPEG of {count} components")));
    }
    options.format_for(header.size)?;
    let full = header.full_sampling();
    let divides_full = |sampling: Size| {
        full.height.is_multiple_of(sampling.height) && full.width.is_multiple_of(sampling.width)
    };
    if !samplings.all(divides_full) {
        return Err(unreadable("a JPEG with fractional sampling"));
    }
    Ok(())
}

impl ComponentBlocks {
    fn new(frame: &FrameHeader, component: FrameComponent) -> Result<Self> {
        let sampling = frame.sampling(component);
        let mcus = frame.mcus();
        Ok(Self {
            id: component.id,
            sampling,
            visible: frame.visible_blocks(sampling),
            quantization_slot: component.quantization_slot,
            quantization: None,
            missing_bits: [None; 64],
            blocks_a_row: mcus.width * sampling.width,
            blocks: zeros(mcus.area() * sampling.area())?,
        })
    }

    /// The numbers of its blocks in one unit of a scan. Each unit has `shape` of them, and a row
    /// has `units_a_row` units.
    pub fn blocks_in(
        &self,
        unit: usize,
        shape: Size,
        units_a_row: usize,
    ) -> impl Iterator<Item = usize> + use<> {
        let blocks_a_row = self.blocks_a_row;
        let top = unit / units_a_row * shape.height;
        let left = unit % units_a_row * shape.width;
        (top..top + shape.height).flat_map(move |row| {
            let first = row * blocks_a_row + left;
            first..first + shape.width
        })
    }

    pub fn block(&self, number: usize) -> &ZigzagBlock {
        &self.blocks[number]
    }

    pub fn block_mut(&mut self, number: usize) -> &mut ZigzagBlock {
        &mut self.blocks[number]
    }
}
