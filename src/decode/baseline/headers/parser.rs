//! Reads a file up to the start of its scan, and decides whether this decoder takes it.
//!
//! `None`, throughout, leaves the file to the general decoder, whether it is valid or not.

use super::coding::{Coding, Component};
use super::layout::McuLayout;
use super::table_slots::TableSlots;
use crate::decode::metadata::jpeg_headers::{
    FrameHeader, ONE_BLOCK, ScanHeader, adobe_transform, exif_in, is_adobe_segment,
    is_valid_sampling,
};
use crate::decode::metadata::jpeg_markers::{
    APP0, APP15, BASELINE_FRAME, COMMENT, EXTENDED_FRAME, HUFFMAN_TABLES, Markers,
    QUANTIZATION_TABLES, RESTART_INTERVAL, START_OF_SCAN,
};
use crate::image::Size;

/// Adobe's colour transform for YCbCr.
const YCBCR_TRANSFORM: u8 = 1;

/// What the segments before the scan have said.
#[derive(Default)]
pub(crate) struct JpegHeaders<'a> {
    frame: Option<FrameHeader<'a>>,
    tables: TableSlots,
    adobe_transform: Option<u8>,
    /// The EXIF chunk, from its TIFF header on.
    pub exif: Option<&'a [u8]>,
}

impl<'a> JpegHeaders<'a> {
    /// Reads segments up to the scan's own, and leaves `markers` at the scan's data.
    pub fn read_to_scan(&mut self, markers: &mut Markers<'a>) -> Option<Coding> {
        loop {
            let marker = markers.adjacent_marker()?;
            let body = markers.body()?;
            match marker {
                BASELINE_FRAME | EXTENDED_FRAME if self.frame.is_none() => {
                    self.frame = Some(FrameHeader::parse(body)?);
                }
                HUFFMAN_TABLES | QUANTIZATION_TABLES | RESTART_INTERVAL => {
                    self.tables.define(marker, body)?
                }
                _ if is_adobe_segment(marker, body) => {
                    self.adobe_transform = Some(adobe_transform(body)?)
                }
                APP0..=APP15 | COMMENT => self.exif = exif_in(marker, body).or(self.exif),
                START_OF_SCAN => return self.coding_of(&ScanHeader::parse(body)?),
                _ => return None,
            }
        }
    }

    /// Takes only a scan that holds every coefficient of every component, in the frame's order.
    fn coding_of(&self, scan: &ScanHeader) -> Option<Coding> {
        let frame = self.frame.as_ref()?;
        let layout = self.layout_of(frame)?;
        if !scan.is_whole() || scan.components.len() != frame.components.len() {
            return None;
        }
        let mut components = Vec::with_capacity(layout.components);
        for (in_frame, in_scan) in frame.components.iter().zip(scan.components) {
            if in_frame.id != in_scan.id {
                return None;
            }
            components.push(Component {
                quantization: self.tables.quantization(in_frame.quantization_slot)?,
                dc: self.tables.dc(in_scan.dc_slot())?,
                ac: self.tables.ac(in_scan.ac_slot())?,
            });
        }
        let restart_interval = self.tables.restart_interval(layout.mcus());
        Some(Coding {
            layout,
            components,
            restart_interval,
        })
    }

    fn layout_of(&self, frame: &FrameHeader) -> Option<McuLayout> {
        let Size { height, width } = frame.size;
        if frame.precision != 8 || height == 0 || width == 0 {
            return None;
        }
        let is_grey = matches!(frame.components, [only] if is_valid_sampling(only.factors()));
        if !is_grey && !self.is_usual_ycbcr(frame) {
            return None;
        }
        let luma = frame.full_sampling();
        // libjpeg upsamples rows of one or two samples in another way.
        if luma.width == 2 && width <= 4 {
            return None;
        }
        let components = frame.components.len();
        Some(McuLayout {
            width,
            height,
            components,
            across: luma.width,
            down: luma.height,
        })
    }

    /// Whether the frame is YCbCr, sampled 4:4:4, 4:2:2, 4:4:0 or 4:2:0.
    fn is_usual_ycbcr(&self, frame: &FrameHeader) -> bool {
        let &[y, cb, cr] = frame.components else {
            return false;
        };
        let has_usual_luma = matches!(
            y.factors(),
            Size {
                height: 1 | 2,
                width: 1 | 2
            }
        );
        let has_usual_chroma = cb.factors() == ONE_BLOCK && cr.factors() == ONE_BLOCK;
        let has_distinct_ids = y.id != cb.id && y.id != cr.id && cb.id != cr.id;
        let has_other_transform = self
            .adobe_transform
            .is_some_and(|transform| transform != YCBCR_TRANSFORM);
        let may_be_rgb = frame.has_rgb_ids() || has_other_transform;
        has_usual_luma && has_usual_chroma && has_distinct_ids && !may_be_rgb
    }
}
