//! Reads the headers, up to the start of the scan.

use super::Jpeg;
use super::huffman::Huffman;
use super::layout::Layout;

const BASELINE_FRAME: u8 = 0xc0;
const EXTENDED_FRAME: u8 = 0xc1;
const HUFFMAN_TABLES: u8 = 0xc4;
pub(super) const FIRST_RESTART: u8 = 0xd0;
const START_OF_IMAGE: u8 = 0xd8;
pub(super) const END_OF_IMAGE: u8 = 0xd9;
const START_OF_SCAN: u8 = 0xda;
const QUANTIZATION_TABLES: u8 = 0xdb;
const RESTART_INTERVAL: u8 = 0xdd;
const APP0: u8 = 0xe0;
const APP1: u8 = 0xe1;
const APP14: u8 = 0xee;
const APP15: u8 = 0xef;
const COMMENT: u8 = 0xfe;

/// The index counts bits in 32 bits, and a walk may pass the end by a few MCUs.
const LONGEST_SCAN: usize = (u32::MAX / 8) as usize - (1 << 16);

/// How a scan is coded.
#[derive(Clone)]
pub(crate) struct Coding {
    pub layout: Layout,
    pub components: Vec<Component>,
    /// In MCUs. With no restart markers, the whole scan is one interval.
    pub restart_interval: usize,
}

/// The tables that one component is coded with.
#[derive(Clone)]
pub(crate) struct Component {
    /// In zigzag order.
    pub quantization: [u16; 64],
    pub dc: Huffman,
    pub ac: Huffman,
}

struct Frame<'a> {
    width: usize,
    height: usize,
    /// Each one's id, sampling factors and quantization table.
    components: &'a [[u8; 3]],
}

#[derive(Default)]
struct Headers<'a> {
    frame: Option<Frame<'a>>,
    quantization: [Option<[u16; 64]>; 4],
    dc: [Option<Huffman>; 4],
    ac: [Option<Huffman>; 4],
    restart_interval: usize,
    exif: Option<&'a [u8]>,
    adobe_transform: Option<u8>,
}

pub(super) fn parse(bytes: &[u8]) -> Option<Jpeg<'_>> {
    let mut rest = bytes.strip_prefix(&[0xff, START_OF_IMAGE])?;
    let mut headers = Headers::default();
    loop {
        let (marker, body) = next_segment(&mut rest)?;
        match marker {
            BASELINE_FRAME | EXTENDED_FRAME if headers.frame.is_none() => headers.frame = Some(frame(body)?),
            HUFFMAN_TABLES => headers.read_huffman_tables(body)?,
            QUANTIZATION_TABLES => headers.read_quantization_tables(body)?,
            RESTART_INTERVAL => headers.restart_interval = u16::from_be_bytes(body.try_into().ok()?).into(),
            APP1 => headers.exif = body.strip_prefix(b"Exif\0\0").or(headers.exif),
            APP14 if body.starts_with(b"Adobe") => headers.adobe_transform = Some(*body.get(11)?),
            APP0..=APP15 | COMMENT => {}
            START_OF_SCAN => return headers.finish(body, rest),
            _ => return None,
        }
    }
}

fn next_segment<'a>(rest: &mut &'a [u8]) -> Option<(u8, &'a [u8])> {
    // A marker may follow any number of fill bytes.
    let fill = rest.iter().position(|&byte| byte != 0xff).filter(|&count| count > 0)?;
    let (&[marker, high, low], after) = rest[fill..].split_first_chunk()?;
    *rest = after;
    let length = usize::from(u16::from_be_bytes([high, low])).checked_sub(2)?;
    Some((marker, rest.split_off(..length)?))
}

fn nibbles(byte: u8) -> (usize, usize) {
    (usize::from(byte >> 4), usize::from(byte & 15))
}

fn frame(body: &[u8]) -> Option<Frame<'_>> {
    let &[8, height_high, height_low, width_high, width_low, count, ref components @ ..] = body else {
        return None;
    };
    let height = u16::from_be_bytes([height_high, height_low]).into();
    let width = u16::from_be_bytes([width_high, width_low]).into();
    let is_sound = width > 0 && height > 0 && components.len() == 3 * usize::from(count);
    is_sound.then_some(Frame { width, height, components: components.as_chunks().0 })
}

impl<'a> Headers<'a> {
    fn read_huffman_tables(&mut self, mut body: &'a [u8]) -> Option<()> {
        while let Some(&header) = body.split_off_first() {
            let slot = match nibbles(header) {
                (0, slot) => self.dc.get_mut(slot)?,
                (1, slot) => self.ac.get_mut(slot)?,
                _ => return None,
            };
            *slot = Some(Huffman::read(&mut body)?);
        }
        Some(())
    }

    fn read_quantization_tables(&mut self, mut body: &[u8]) -> Option<()> {
        while let Some(&header) = body.split_off_first() {
            let (precision, slot) = nibbles(header);
            let steps = body.split_off(..64 * (precision + 1))?;
            *self.quantization.get_mut(slot)? = Some(match precision {
                0 => std::array::from_fn(|k| steps[k].into()),
                1 => std::array::from_fn(|k| u16::from_be_bytes([steps[2 * k], steps[2 * k + 1]])),
                _ => return None,
            });
        }
        Some(())
    }

    /// Takes only a scan that holds every coefficient of every component, in the frame's order.
    fn finish(&self, scan_header: &[u8], scan: &'a [u8]) -> Option<Jpeg<'a>> {
        let frame = self.frame.as_ref()?;
        let layout = self.layout(frame)?;
        let &[count, ref selectors @ .., 0, 63, 0] = scan_header else { return None };
        if usize::from(count) != layout.components || selectors.len() != 2 * layout.components {
            return None;
        }
        // A block takes at least two bits, so a short file cannot make us take much memory.
        if scan.len() < layout.mcus() * layout.mcu_blocks() / 4 || scan.len() > LONGEST_SCAN {
            return None;
        }
        let components = std::iter::zip(frame.components, selectors.as_chunks().0)
            .map(|(&[id, _, quantization], &[selected, tables])| {
                let (dc, ac) = nibbles(tables);
                (id == selected).then_some(Component {
                    quantization: (*self.quantization.get(usize::from(quantization))?)?,
                    dc: (*self.dc.get(dc)?)?,
                    ac: (*self.ac.get(ac)?)?,
                })
            })
            .collect::<Option<_>>()?;
        let restart_interval = if self.restart_interval == 0 { layout.mcus() } else { self.restart_interval };
        Some(Jpeg { coding: Coding { layout, components, restart_interval }, scan, exif: self.exif })
    }

    fn layout(&self, frame: &Frame) -> Option<Layout> {
        let (across, down) = match *frame.components {
            // A lone component is coded a block at a time, whatever its sampling factors.
            [[_, sampling, _]] if matches!(nibbles(sampling), (1..=4, 1..=4)) => (1, 1),
            [[y, sampling @ (0x11 | 0x12 | 0x21 | 0x22), _], [cb, 0x11, _], [cr, 0x11, _]] => {
                let may_be_rgb = [y, cb, cr] == *b"RGB" || self.adobe_transform.is_some_and(|kind| kind != 1);
                if may_be_rgb || y == cb || y == cr || cb == cr {
                    return None;
                }
                nibbles(sampling)
            }
            _ => return None,
        };
        // libjpeg upsamples rows of one or two samples in another way.
        let Frame { width, height, components } = *frame;
        (across == 1 || width > 4).then_some(Layout {
            width,
            height,
            components: components.len(),
            across,
            down,
        })
    }
}
