//! PNG. A file that has every pixel needs no end chunk, and may state its depth and its background.

use std::io::{self, ErrorKind, Read};

use flate2::bufread::ZlibDecoder;
use image::ImageFormat;

use super::library;
use crate::decode::allocation;
use crate::decode::metadata::orientation::Turned;
use crate::decode::metadata::png_chunks::{self, PngChunk};
use crate::decode::options::Decode;
use crate::decode::raster::{Raster, StatedDepth};
use crate::error::Result;

const PIXEL_DATA: &[u8; 4] = b"IDAT";
const END: &[u8; 4] = b"IEND";

pub(super) fn decode(png: &[u8], options: &Decode) -> Result<(Raster, Turned)> {
    let (mut raster, turned) = match library::decode(png, ImageFormat::Png, options) {
        Ok(decoded) => decoded,
        Err(refusal) => {
            let Some(finished) = finished(png, options)? else {
                return Err(refusal);
            };
            // If pixels are missing, the file stays bad, and the first error says best why.
            library::decode(&finished, ImageFormat::Png, options).map_err(|_| refusal)?
        }
    };
    let bits = png_chunks::significant_bits(png);
    raster.stated_depth = bits.map(|bits| StatedDepth {
        bits,
        may_be_scaled: true,
    });
    raster.stated_background = png_chunks::background(png);
    Ok((raster, turned))
}

/// Copies a PNG that stops before its end chunk, as if it had been finished there. Gives `None` if
/// it does not stop early, or if its pixels are corrupt.
fn finished(png: &[u8], options: &Decode) -> Result<Option<Vec<u8>>> {
    let mut compressed = Vec::new();
    let mut last = None;
    for chunk in png_chunks::chunks(png) {
        if chunk.kind == END && chunk.end.is_some() {
            return Ok(None);
        }
        if chunk.kind == PIXEL_DATA {
            allocation::reserve(&mut compressed, chunk.body.len())?;
            compressed.extend_from_slice(chunk.body);
        }
        last = Some(chunk);
    }
    let Some(PngChunk {
        start,
        kind,
        body,
        end,
    }) = last
    else {
        return Ok(None);
    };
    // A chunk that is cut short has lost its checksum, so zlib's has to do, if it is there.
    if is_corrupt(&compressed, options) {
        return Ok(None);
    }

    let whole_chunks = &png[..end.unwrap_or(start)];
    let mut finished = allocation::concat(&[whole_chunks])?;
    if end.is_none() && kind == PIXEL_DATA {
        append_chunk(&mut finished, PIXEL_DATA, body)?;
    }
    append_chunk(&mut finished, END, &[])?;
    Ok(Some(finished))
}

/// Whether a zlib stream has any fault but that it ends early.
fn is_corrupt(compressed: &[u8], options: &Decode) -> bool {
    let mut pixels = ZlibDecoder::new(compressed).take(options.byte_allowance() as u64);
    let outcome = io::copy(&mut pixels, &mut io::sink());
    outcome.is_err_and(|cause| cause.kind() != ErrorKind::UnexpectedEof)
}

fn append_chunk(png: &mut Vec<u8>, kind: &[u8; 4], body: &[u8]) -> Result<()> {
    let mut checksum = flate2::Crc::new();
    checksum.update(kind);
    checksum.update(body);
    let length = body.len() as u32;
    for part in [
        &length.to_be_bytes(),
        kind,
        body,
        &checksum.sum().to_be_bytes(),
    ] {
        allocation::reserve(png, part.len())?;
        png.extend_from_slice(part);
    }
    Ok(())
}
