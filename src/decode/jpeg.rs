//! Any JPEG, with zune-jpeg itself: it decodes into our buffer, and can tell that a file is truncated.

use zune_jpeg::errors::{DecodeErrors, UnsupportedSchemes};
use zune_jpeg::zune_core::bytestream::ZCursor;
use zune_jpeg::zune_core::colorspace::ColorSpace;
use zune_jpeg::zune_core::options::DecoderOptions;
use zune_jpeg::{JpegDecoder, JpegScale};

use super::last_scan::LastScan;
use super::sniff::unreadable;
use super::{Decode, Shrunk, Turned};
use crate::error::{Error, Result};
use crate::image::{Depth, Image, Size};
use crate::runtime::Pool;

/// The largest of 1, 2, 4 and 8 that is at most `most`.
pub(super) fn reduction_within(most: usize) -> usize {
    1 << most.clamp(1, 8).ilog2()
}

/// Shrinks it as far as `most_reduction` allows for its size.
pub(super) fn decode(
    bytes: &[u8],
    options: &Decode,
    pool: &Pool,
    most_reduction: impl FnOnce(Size) -> usize,
) -> Result<Shrunk> {
    let last_scan = LastScan::of(bytes);
    let guarded = last_scan.as_ref().map(|scan| scan.guarded(bytes));
    let bytes = guarded.as_deref().unwrap_or(bytes);
    // Strict mode would reject harmless stray bytes between the headers.
    let lenient =
        DecoderOptions::default().set_strict_mode(false).set_max_width(usize::MAX).set_max_height(usize::MAX);
    let mut decoder = JpegDecoder::new_with_options(ZCursor::new(bytes), lenient);
    decoder.decode_headers().map_err(damaged)?;
    // zune-jpeg keeps the sample precision under this name.
    if let Some(bits) = decoder.info().map(|info| info.pixel_density).filter(|&bits| bits != 8) {
        return Err(unreadable(&format!("a {bits}-bit JPEG")));
    }

    let orientation = Turned::by(decoder.exif().map(Vec::as_slice)).under(options);
    let size_of = |dimensions: Option<(usize, usize)>| {
        dimensions.map_or(Size::from([0, 0]), |(width, height)| Size { height, width })
    };
    let full_size = orientation.upright(size_of(decoder.dimensions()));
    options.format_for(full_size)?;
    let factor = reduction_within(most_reduction(full_size));
    let scale = [None, Some(JpegScale::Half), Some(JpegScale::Quarter), Some(JpegScale::Eighth)]
        [factor.ilog2() as usize];
    let has_luma = matches!(decoder.input_colorspace(), Some(ColorSpace::Luma | ColorSpace::YCbCr));
    let (colours, channels) =
        if options.grey && has_luma { (ColorSpace::Luma, 1) } else { (ColorSpace::RGB, 3) };
    // From here on it is strict, or it would fill in what is missing or corrupt with grey.
    decoder.set_options(lenient.set_strict_mode(true).jpeg_set_out_colorspace(colours).jpeg_set_scale(scale));

    let format = Image::checked_format(size_of(decoder.output_dimensions()), channels, Depth::U8)?;
    if last_scan.as_ref().is_some_and(|scan| scan.is_short) {
        return Err(truncated());
    }
    let mut pixels = pool.take(format.bytes());
    if let Err(cause) = decoder.decode_into(pixels.values_mut()) {
        let stopped_at = decoder.inner_reader().position().unwrap_or(0);
        let is_in_guard = last_scan.is_some_and(|scan| stopped_at > scan.end as u64);
        return Err(if is_in_guard { truncated() } else { damaged(cause) });
    }
    let image = orientation.apply(Image::new(format, pixels), options)?;
    Ok(Shrunk { image, full_size, reduction: orientation.reduction(full_size, factor) })
}

fn truncated() -> Error {
    Error::data("the JPEG is truncated")
}

fn damaged(cause: DecodeErrors) -> Error {
    use UnsupportedSchemes::{ExtendedSequentialDctArithmetic, LosslessArithmetic, ProgressiveDctArithmetic};
    match cause {
        DecodeErrors::Unsupported(
            ExtendedSequentialDctArithmetic | ProgressiveDctArithmetic | LosslessArithmetic,
        ) => unreadable("an arithmetic-coded JPEG"),
        _ if cause.is_recoverable_eof() => truncated(),
        _ => Error::data(format!("cannot decode this JPEG: {}", cause.to_string().trim().trim_matches('"'))),
    }
}
