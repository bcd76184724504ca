//! Puts a TIFF's strips or tiles together. Each has all the bands, or else one.

use super::codecs::decompress;
use super::compression::TiffCompression;
use super::layout::TiffLayout;
use super::rows::RowUnpacker;
use crate::decode::allocation::with_capacity;
use crate::decode::metadata::tiff_tags::{TiffDirectory, TiffTag};
use crate::decode::raster::RasterValues;
use crate::decode::refusals::{damaged, truncated};
use crate::error::Result;
use crate::image::Size;

/// Equal tiles may share their bytes. Past this much, a small file could keep a core busy for
/// hours.
const MOST_BYTES_READ_AGAIN: usize = 256 << 20;

/// Decompresses every chunk, and gives the whole image's values.
pub(super) fn read(tags: &TiffDirectory, layout: &TiffLayout) -> Result<RasterValues> {
    let TiffLayout {
        size,
        chunk,
        bands,
        chunk_bands,
        ..
    } = *layout;
    // The chunks come plane by plane, and within a plane row by row.
    let grid = Size {
        height: size.height.div_ceil(chunk.height),
        width: size.width.div_ceil(chunk.width),
    };
    let planes = bands / chunk_bands;
    let stored = stored_chunks(tags, layout, planes * grid.area())?;
    check_overlap(tags, layout, &stored)?;

    let mut unpacker = RowUnpacker::new(tags, layout)?;
    for (number, data) in stored.into_iter().enumerate() {
        let plane = number / grid.area();
        let place = number % grid.area();
        let top = place / grid.width * chunk.height;
        let left = place % grid.width * chunk.width;
        // The last chunks may reach past the image.
        let height = chunk.height.min(size.height - top);
        let width = chunk.width.min(size.width - left);
        let mut bytes = match layout.subsampling {
            Some(shared) => read_subsampled(tags, layout, data, height, shared)?,
            None => decompress(tags, layout, data, height, height * layout.row_bytes())?,
        };
        for (y, row) in (top..).zip(bytes.chunks_exact_mut(layout.row_bytes())) {
            let first_value = (y * size.width + left) * bands + plane;
            unpacker.put(row, first_value, width)?;
        }
    }
    Ok(unpacker.into_values())
}

/// Finds the bytes of each chunk. One whose length is not known gets the rest of the file.
fn stored_chunks<'a>(
    tags: &TiffDirectory<'a>,
    layout: &TiffLayout,
    count: usize,
) -> Result<Vec<&'a [u8]>> {
    let is_old_jpeg = layout.compression == TiffCompression::OldJpeg;
    let (offsets_tag, lengths_tag) = if is_old_jpeg && tags.has(TiffTag::JpegInterchangeFormat) {
        (TiffTag::JpegInterchangeFormat, TiffTag::StripByteCounts)
    } else if tags.has(TiffTag::TileOffsets) {
        (TiffTag::TileOffsets, TiffTag::TileByteCounts)
    } else {
        (TiffTag::StripOffsets, TiffTag::StripByteCounts)
    };
    let offsets = tags.numbers(offsets_tag)?;
    let mut lengths = tags.numbers(lengths_tag)?;
    if offsets.len() < count {
        return Err(offsets_tag.invalid());
    }
    // Writers get the lengths of these wrong, and they need none.
    if is_old_jpeg || layout.compression == TiffCompression::None {
        lengths.clear();
    }

    let mut chunks = with_capacity(count)?;
    for (number, &offset) in offsets[..count].iter().enumerate() {
        // A sparse file has zero for the chunks that it leaves out.
        if offset == 0 || offset > tags.file.len() {
            return Err(truncated("TIFF"));
        }
        let rest = &tags.file[offset..];
        chunks.push(match lengths.get(number) {
            // Some writers leave a zero for the length of any data.
            None | Some(0) => rest,
            Some(&length) => &rest[..length.min(rest.len())],
        });
    }
    Ok(chunks)
}

fn check_overlap(tags: &TiffDirectory, layout: &TiffLayout, chunks: &[&[u8]]) -> Result<()> {
    // Of plain data, no more is read than the image has.
    if layout.compression == TiffCompression::None {
        return Ok(());
    }
    // A JPEG's shared tables are read again for each chunk.
    let table_bytes = tags.bytes(TiffTag::JpegTables).map_or(0, <[u8]>::len);
    let bytes_to_read: usize = chunks.iter().map(|data| data.len() + table_bytes).sum();
    if bytes_to_read > tags.file.len() + MOST_BYTES_READ_AGAIN {
        return Err(damaged("TIFF", "its strips or tiles overlap"));
    }
    Ok(())
}

/// Gives `height` rows of a chunk of subsampled YCbCr, with three values for each pixel.
///
/// The chunk is made of units. Each has the luma of the `shared` pixels, and then their chroma,
/// which is repeated here as libtiff does.
fn read_subsampled(
    tags: &TiffDirectory,
    layout: &TiffLayout,
    data: &[u8],
    height: usize,
    shared: Size,
) -> Result<Vec<u8>> {
    let width = layout.chunk.width;
    let unit_bytes = shared.area() + 2;
    let units_a_row = width.div_ceil(shared.width);
    let length = height.div_ceil(shared.height) * units_a_row * unit_bytes;
    let units = decompress(tags, layout, data, height, length)?;

    let mut pixels = with_capacity(3 * height * width)?;
    for y in 0..height {
        for x in 0..width {
            let unit = y / shared.height * units_a_row + x / shared.width;
            let (luma, chroma) = units[unit * unit_bytes..][..unit_bytes].split_at(shared.area());
            pixels.push(luma[y % shared.height * shared.width + x % shared.width]);
            pixels.extend(chroma);
        }
    }
    Ok(pixels)
}
