//! Puts a TIFF's strips or tiles, of all bands or of one each, together.

use super::codecs::Codec;
use super::layout::Layout;
use super::rows::Rows;
use crate::decode::metadata::tiff_tags::{Tag, Tags};
use crate::decode::raster::Values;
use crate::decode::refusals::{damaged, truncated};
use crate::error::Result;
use crate::image::Size;

/// Equal tiles may share their bytes. Past this much, a small file could keep a core busy for hours.
const MOST_BYTES_READ_AGAIN: usize = 256 << 20;

pub(super) fn read(tags: &Tags, layout: &Layout) -> Result<Values> {
    let Layout { size, chunk, bands, chunk_bands, .. } = *layout;
    let (down, across) = (size.height.div_ceil(chunk.height), size.width.div_ceil(chunk.width));
    let stored = stored_chunks(tags, layout, down * across * (bands / chunk_bands))?;
    let tables = tags.bytes(Tag::JpegTables).map_or(0, |(tables, _)| tables.len());
    let to_read: usize = stored.iter().map(|data| data.len() + tables).sum();
    if layout.codec != Codec::None && to_read > tags.file.len() + MOST_BYTES_READ_AGAIN {
        return Err(damaged("TIFF", "its strips or tiles overlap"));
    }
    let mut rows = Rows::new(tags, layout)?;
    for (number, data) in stored.into_iter().enumerate() {
        let (plane, place) = (number / (down * across), number % (down * across));
        let (top, left) = (place / across * chunk.height, place % across * chunk.width);
        let (height, width) = (chunk.height.min(size.height - top), chunk.width.min(size.width - left));
        let mut bytes = match layout.subsampling {
            Some(shared) => read_subsampled(tags, layout, data, height, shared)?,
            None => layout.codec.decompress(tags, layout, data, height, height * layout.row_bytes())?,
        };
        for (y, row) in (top..).zip(bytes.chunks_exact_mut(layout.row_bytes())) {
            rows.put(row, (y * size.width + left) * bands + plane, width);
        }
    }
    Ok(rows.into_values())
}

/// The bytes of each chunk, as far as the file has them.
fn stored_chunks<'a>(tags: &Tags<'a>, layout: &Layout, count: usize) -> Result<Vec<&'a [u8]>> {
    let (offsets_tag, lengths_tag) = match layout.codec {
        Codec::OldJpeg if tags.has(Tag::JpegInterchangeFormat) => {
            (Tag::JpegInterchangeFormat, Tag::StripByteCounts)
        }
        _ if tags.has(Tag::TileOffsets) => (Tag::TileOffsets, Tag::TileByteCounts),
        _ => (Tag::StripOffsets, Tag::StripByteCounts),
    };
    let (offsets, lengths) = (tags.numbers(offsets_tag)?, tags.numbers(lengths_tag)?);
    let chunk = |(number, &offset): (usize, &usize)| {
        // A sparse file has zero for the chunks that it leaves out.
        let rest = tags.file.get(offset..).filter(|_| offset > 0).ok_or_else(|| truncated("TIFF"))?;
        // Writers get the lengths of plain data wrong, and it needs none.
        let length = lengths.get(number).filter(|_| !matches!(layout.codec, Codec::None | Codec::OldJpeg));
        // Some leave a zero for the length of any data.
        let length = length.filter(|&&length| length > 0);
        Ok(length.and_then(|&length| rest.get(..length)).unwrap_or(rest))
    };
    offsets.get(..count).ok_or_else(|| offsets_tag.invalid())?.iter().enumerate().map(chunk).collect()
}

/// Each unit has the luma of the pixels that share their chroma, and then that. This repeats it, as libtiff does.
fn read_subsampled(
    tags: &Tags,
    layout: &Layout,
    data: &[u8],
    height: usize,
    shared: Size,
) -> Result<Vec<u8>> {
    let (width, unit_bytes) = (layout.chunk.width, shared.area() + 2);
    let across = width.div_ceil(shared.width);
    let length = height.div_ceil(shared.height) * across * unit_bytes;
    let units = layout.codec.decompress(tags, layout, data, height, length)?;
    let mut pixels = Vec::with_capacity(3 * height * width);
    for y in 0..height {
        for x in 0..width {
            let unit = &units[(y / shared.height * across + x / shared.width) * unit_bytes..][..unit_bytes];
            pixels.push(unit[y % shared.height * shared.width + x % shared.width]);
            pixels.extend(&unit[shared.area()..]);
        }
    }
    Ok(pixels)
}
