//! What a PNG says of its depth and its background, which the `image` crate does not pass on.

const GREY: u8 = 0;
const PALETTE: u8 = 3;
const GREY_AND_ALPHA: u8 = 4;

/// How many bits its colours had before they were stored.
pub(in crate::decode) fn significant_bits(png: &[u8]) -> Option<u8> {
    let colours = if matches!(chunk(png, b"IHDR")?.get(9)?, &GREY | &GREY_AND_ALPHA) { 1 } else { 3 };
    chunk(png, b"sBIT")?.get(..colours)?.iter().copied().max()
}

pub(in crate::decode) fn background(png: &[u8]) -> Option<[u8; 3]> {
    let &[depth, colour_type] = chunk(png, b"IHDR")?.get(8..)?.first_chunk()?;
    let stated = chunk(png, b"bKGD")?;
    if colour_type == PALETTE {
        return chunk(png, b"PLTE")?.as_chunks().0.get(usize::from(*stated.first()?)).copied();
    }
    let white = (1u32 << depth.clamp(1, 16)) - 1;
    let level = |pair: [u8; 2]| (u32::from(u16::from_be_bytes(pair)).min(white) * 255 / white) as u8;
    match *stated.as_chunks().0 {
        [grey] => Some([level(grey); 3]),
        [red, green, blue] => Some([red, green, blue].map(level)),
        _ => None,
    }
}

/// The body of a chunk that comes before the pixels.
fn chunk<'a>(png: &'a [u8], wanted: &[u8; 4]) -> Option<&'a [u8]> {
    let mut rest = png.get(8..)?;
    loop {
        let (length, after_length) = rest.split_first_chunk()?;
        let (kind, after_kind) = after_length.split_first_chunk()?;
        let (body, after_body) = after_kind.split_at_checked(u32::from_be_bytes(*length) as usize)?;
        if kind == wanted {
            return Some(body);
        }
        if kind == b"IDAT" {
            return None;
        }
        rest = after_body.get(4..)?;
    }
}
