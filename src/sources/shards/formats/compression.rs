//! Tells how a whole shard is compressed, and decompresses it.

use std::io::{self, BufRead, BufReader, Read};

use flate2::bufread::{MultiGzDecoder, ZlibDecoder};
use lzma_rust2::XzReader;

use crate::error::{Error, Result};

/// This is four times the memory that `xz -9` needs. A header can ask for 4 GiB.
const MOST_XZ_KIB: u32 = 256 << 10;

#[derive(Clone, Copy, PartialEq)]
pub enum ShardCompression {
    None,
    Gzip,
    /// TensorFlow's `ZLIB`.
    Zlib,
    Xz,
}

impl ShardCompression {
    /// Tells the compression from a file's first bytes. One that cannot be read is an error that
    /// names it.
    pub fn of(start: &[u8]) -> Result<Self> {
        match start {
            [0x1f, 0x8b, 8, ..] => Ok(Self::Gzip),
            [0xfd, b'7', b'z', b'X', b'Z', 0, ..] => Ok(Self::Xz),
            [0x78, 0x01 | 0x5e | 0x9c | 0xda, ..] => Ok(Self::Zlib),
            [0x28, 0xb5, 0x2f, 0xfd, ..] => Err(unsupported("Zstandard")),
            [b'B', b'Z', b'h', _, rest @ ..] if rest.starts_with(b"1AY&SY") => {
                Err(unsupported("bzip2"))
            }
            [0x04, 0x22, 0x4d, 0x18, ..] => Err(unsupported("LZ4")),
            [b'P', b'K', 3, 4, ..] => Err(unsupported("zip")),
            _ => Ok(Self::None),
        }
    }

    pub fn decompressing(self, bytes: impl Read + Send + 'static) -> Box<dyn Read + Send> {
        match self {
            Self::None => Box::new(bytes),
            Self::Gzip => Box::new(MultiGzDecoder::new(BufReader::new(bytes))),
            Self::Zlib => Box::new(WholeZlib(ZlibDecoder::new(BufReader::new(bytes)))),
            Self::Xz => {
                let reads_joined_streams = true;
                Box::new(XzReader::new_mem_limit(
                    BufReader::new(bytes),
                    reads_joined_streams,
                    MOST_XZ_KIB,
                ))
            }
        }
    }
}

fn unsupported(name: &str) -> Error {
    Error::data(format!(
        "it is compressed with {name}, which feedline cannot stream: decompress it"
    ))
}

/// Fails if anything follows the stream. The decoder would just stop, and lose those records.
struct WholeZlib<R>(ZlibDecoder<R>);

impl<R: BufRead> Read for WholeZlib<R> {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        let count = self.0.read(buffer)?;
        if count > 0 || buffer.is_empty() {
            return Ok(count);
        }
        let unread = self.0.get_mut().fill_buf()?;
        if !unread.is_empty() {
            let reason = "more data follows the end of its ZLIB stream";
            return Err(io::Error::new(io::ErrorKind::InvalidData, reason));
        }
        Ok(0)
    }
}
