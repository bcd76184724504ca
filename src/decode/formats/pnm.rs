//! PNM, whose header gives the value of white as its `maxval`.

use image::codecs::pnm::{PnmDecoder, SampleEncoding};
use image::{ImageDecoder, ImageFormat};

use super::library;
use crate::decode::metadata::orientation::Turned;
use crate::decode::options::Decode;
use crate::decode::raster::Raster;
use crate::decode::refusals::damaged;
use crate::error::Result;

pub(super) fn decode(pnm: &[u8], options: &Decode) -> Result<(Raster, Turned)> {
    let (mut raster, turned) = library::decode(pnm, ImageFormat::Pnm, options)?;
    // The `image` crate has scaled the values to fill their type.
    raster.gain = raster.white / checked_maxval(pnm)? as f32;
    Ok((raster, turned))
}

/// Reads the `maxval`, and fails if a value is above it. The `image` crate would clip that one.
fn checked_maxval(pnm: &[u8]) -> Result<u32> {
    let decoder =
        PnmDecoder::new(pnm).map_err(|cause| library::refusal_of(ImageFormat::Pnm, cause))?;
    let channels = usize::from(decoder.color_type().channel_count());
    let (body, header) = decoder.into_inner();
    let maxval = header.maximal_sample();
    // No value of these can be too large.
    if matches!(maxval, 255 | 65535) || header.as_bitmap().is_some() {
        return Ok(maxval);
    }

    let count = header.width() as usize * header.height() as usize * channels;
    let most = match header.subtype().sample_encoding() {
        SampleEncoding::Ascii => body
            .split(u8::is_ascii_whitespace)
            .filter_map(number_in)
            .take(count)
            .max(),
        SampleEncoding::Binary if maxval < 256 => {
            body.iter().take(count).map(|&value| value.into()).max()
        }
        SampleEncoding::Binary => {
            let (pairs, _) = body.as_chunks();
            pairs
                .iter()
                .take(count)
                .map(|&pair| u16::from_be_bytes(pair).into())
                .max()
        }
    };
    if let Some(most) = most
        && most > maxval
    {
        return Err(damaged(
            "PNM",
            format_args!("it has a value of {most}, and its header allows {maxval}"),
        ));
    }
    Ok(maxval)
}

fn number_in(word: &[u8]) -> Option<u32> {
    str::from_utf8(word).ok()?.parse().ok()
}
