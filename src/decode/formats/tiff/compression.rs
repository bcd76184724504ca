//! Which compression a TIFF uses.

use crate::decode::metadata::tiff_tags::{TiffDirectory, TiffTag};
use crate::decode::refusals::{damaged, unreadable};
use crate::error::{Error, Result};

#[derive(Clone, Copy, PartialEq)]
pub(super) enum TiffCompression {
    None,
    Fax(Fax),
    Lzw,
    /// TIFF 6.0's scheme, which was withdrawn. Most such files hold one whole JPEG.
    OldJpeg,
    Jpeg,
    Deflate,
    PackBits,
    Lzma,
    Zstd,
    WebP,
}

#[derive(Clone, Copy, PartialEq)]
pub(super) enum Fax {
    /// Group 3's runs, with no code for the end of a row.
    Runs {
        /// Each row takes a multiple of this many bytes.
        alignment: usize,
    },
    Group3 {
        is_2d: bool,
    },
    Group4,
}

impl TiffCompression {
    pub fn of(tags: &TiffDirectory) -> Result<Self> {
        Ok(match tags.number(TiffTag::Compression)?.unwrap_or(1) {
            1 => Self::None,
            2 => Self::Fax(Fax::Runs { alignment: 1 }),
            3 => {
                let flags = tags.number(TiffTag::T4Options)?.unwrap_or(0);
                Self::Fax(Fax::Group3 {
                    is_2d: flags & 1 == 1,
                })
            }
            4 => Self::Fax(Fax::Group4),
            5 => Self::Lzw,
            6 => Self::OldJpeg,
            7 => Self::Jpeg,
            8 | 32946 => Self::Deflate,
            32771 => Self::Fax(Fax::Runs { alignment: 2 }),
            32773 => Self::PackBits,
            34925 => Self::Lzma,
            50000 => Self::Zstd,
            50001 => Self::WebP,
            code => return Err(unreadable_scheme(code)),
        })
    }

    pub fn is_jpeg(self) -> bool {
        matches!(self, Self::Jpeg | Self::OldJpeg)
    }

    /// Whether the predictor's tag counts. libtiff ignores it with the other schemes, and Pillow
    /// leaves it in files that it saves with them.
    pub fn has_predictor(self, tags: &TiffDirectory) -> bool {
        match self {
            Self::Lzw | Self::Deflate | Self::Lzma | Self::Zstd => true,
            // Only tifffile applies one here.
            Self::PackBits => tags
                .bytes(TiffTag::Software)
                .is_ok_and(|name| name.starts_with(b"tifffile")),
            _ => false,
        }
    }
}

fn unreadable_scheme(code: usize) -> Error {
    let name = match code {
        32809 => "ThunderScan",
        33003 | 33005 | 34712 => "JPEG 2000",
        34676 | 34677 => "SGI LogLuv",
        34887 => "LERC",
        50002 | 52546 => "JPEG XL",
        _ => &format!("scheme {code}"),
    };
    unreadable(format_args!("a TIFF compressed with {name}"))
}

pub(super) fn corrupt() -> Error {
    damaged("TIFF", "its compressed data is corrupt or cut short")
}
