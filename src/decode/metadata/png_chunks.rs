//! Walks through the chunks of a PNG, for what the `image` crate does not pass on.
//!
//! A chunk is the length of its body, four letters for its kind, the body, and a checksum.

const SIGNATURE_BYTES: usize = 8;
const CHECKSUM_BYTES: usize = 4;

// These are colour types, as the header gives them.
const GREY: u8 = 0;
const PALETTE: u8 = 3;
const GREY_AND_ALPHA: u8 = 4;
const RGB_AND_ALPHA: u8 = 6;

pub(in crate::decode) struct PngChunk<'a> {
    /// Where it begins in the file.
    pub start: usize,
    pub kind: &'a [u8; 4],
    /// As much of the body as the file has.
    pub body: &'a [u8],
    /// Where it ends, or `None` if the file ends first.
    pub end: Option<usize>,
}

/// The file's chunks in order. The last may be cut short.
pub(in crate::decode) fn chunks(png: &[u8]) -> impl Iterator<Item = PngChunk<'_>> {
    std::iter::successors(chunk_at(png, SIGNATURE_BYTES), |chunk| {
        chunk_at(png, chunk.end?)
    })
}

fn chunk_at(png: &[u8], start: usize) -> Option<PngChunk<'_>> {
    let (&length, rest) = png.get(start..)?.split_first_chunk()?;
    let (kind, rest) = rest.split_first_chunk()?;
    let length = u32::from_be_bytes(length) as usize;
    let (body, after_body) = rest.split_at(length.min(rest.len()));
    let end = after_body
        .get(CHECKSUM_BYTES..)
        .map(|after| png.len() - after.len());
    Some(PngChunk {
        start,
        kind,
        body,
        end,
    })
}

/// How many bits the colours had before they were stored, if the file says.
pub(in crate::decode) fn significant_bits(png: &[u8]) -> Option<u8> {
    let header = PngHeader::of(png)?;
    let colours = if matches!(header.colour_type, GREY | GREY_AND_ALPHA) {
        1
    } else {
        3
    };
    let of_each_colour = body_of(png, b"sBIT")?.get(..colours)?;
    of_each_colour.iter().copied().max()
}

/// The colour that the file would be shown over, if it names one.
pub(in crate::decode) fn background(png: &[u8]) -> Option<[u8; 3]> {
    let header = PngHeader::of(png)?;
    let stated = body_of(png, b"bKGD")?;
    if header.colour_type == PALETTE {
        let (palette, _) = body_of(png, b"PLTE")?.as_chunks();
        return palette.get(usize::from(*stated.first()?)).copied();
    }
    // Each value takes two bytes, and is on the scale of the image's own.
    let white = (1u32 << header.depth.clamp(1, 16)) - 1;
    let level = |pair: [u8; 2]| {
        let value = u32::from(u16::from_be_bytes(pair));
        (value.min(white) * 255 / white) as u8
    };
    let (values, _) = stated.as_chunks();
    match *values {
        [grey] => Some([level(grey); 3]),
        [red, green, blue] => Some([red, green, blue].map(level)),
        _ => None,
    }
}

/// Whether the file has at most 8 bits a value, and no background for transparent pixels.
pub(in crate::decode) fn is_plain(png: &[u8]) -> bool {
    let Some(header) = PngHeader::of(png) else {
        return false;
    };
    let has_alpha = matches!(header.colour_type, GREY_AND_ALPHA | RGB_AND_ALPHA);
    let has_transparency = has_alpha || body_of(png, b"tRNS").is_some();
    let may_be_laid_over = has_transparency && body_of(png, b"bKGD").is_some();
    header.depth <= 8 && !may_be_laid_over
}

struct PngHeader {
    depth: u8,
    colour_type: u8,
}

impl PngHeader {
    fn of(png: &[u8]) -> Option<Self> {
        // The width and the height come first.
        let &[depth, colour_type] = body_of(png, b"IHDR")?.get(8..)?.first_chunk()?;
        Some(Self { depth, colour_type })
    }
}

/// Finds a chunk that comes before the pixels.
fn body_of<'a>(png: &'a [u8], kind: &[u8; 4]) -> Option<&'a [u8]> {
    let mut before_pixels = chunks(png).take_while(|chunk| chunk.kind != b"IDAT");
    before_pixels
        .find(|chunk| chunk.kind == kind)
        .map(|chunk| chunk.body)
}
