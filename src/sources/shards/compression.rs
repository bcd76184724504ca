//! How a whole shard is compressed, by its first bytes.

use std::io::{self, BufRead, BufReader, Read};

use flate2::bufread::{MultiGzDecoder, ZlibDecoder};

use super::record::Container;
use super::tfrecord;
use crate::error::{Error, Result};

/// Four times what `xz -9` needs. A header can ask for 4 GiB.
const MOST_XZ_KIB: u32 = 256 << 10;

pub(super) const EXTENSIONS: [&str; 6] = ["gz", "tgz", "xz", "txz", "zlib", "zz"];

#[derive(Clone, Copy, PartialEq)]
pub(super) enum Compression {
    None,
    Gzip,
    /// TensorFlow's `ZLIB`.
    Zlib,
    Xz,
}

impl Compression {
    /// Any other compression is an error that names it.
    pub fn of(start: &[u8], container: Container) -> Result<Self> {
        // A TFRecord begins with a length, which may look like anything.
        if tfrecord::stated_len(start).is_some() {
            return Ok(Self::None);
        }
        let unread = match start {
            [0x1f, 0x8b, 8, ..] => return Ok(Self::Gzip),
            [0xfd, b'7', b'z', b'X', b'Z', 0, ..] => return Ok(Self::Xz),
            // These two bytes could also begin the name of a tar's first file.
            [0x78, 0x01 | 0x5e | 0x9c | 0xda, ..] if matches!(container, Container::TfRecord) => {
                return Ok(Self::Zlib);
            }
            [0x28, 0xb5, 0x2f, 0xfd, ..] => "Zstandard",
            [b'B', b'Z', b'h', _, rest @ ..] if rest.starts_with(b"1AY&SY") => "bzip2",
            [0x04, 0x22, 0x4d, 0x18, ..] => "LZ4",
            [b'P', b'K', 3, 4, ..] => "zip",
            _ => return Ok(Self::None),
        };
        Err(Error::data(format!(
            "it is compressed with {unread}, which feedline cannot stream: decompress it"
        )))
    }

    pub fn decompressing(self, bytes: impl Read + Send + 'static) -> Box<dyn Read + Send> {
        match self {
            Self::None => Box::new(bytes),
            Self::Gzip => Box::new(MultiGzDecoder::new(BufReader::new(bytes))),
            Self::Zlib => Box::new(WholeZlib(ZlibDecoder::new(BufReader::new(bytes)))),
            Self::Xz => {
                Box::new(lzma_rust2::XzReader::new_mem_limit(BufReader::new(bytes), true, MOST_XZ_KIB))
            }
        }
    }
}

/// Fails if anything follows the stream, where the decoder would just stop.
struct WholeZlib<R>(ZlibDecoder<R>);

impl<R: BufRead> Read for WholeZlib<R> {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        let count = self.0.read(buffer)?;
        if count == 0 && !buffer.is_empty() && !self.0.get_mut().fill_buf()?.is_empty() {
            return Err(io::Error::new(
                io::ErrorKind::InvalidData,
                "more data follows the end of its ZLIB stream",
            ));
        }
        Ok(count)
    }
}
