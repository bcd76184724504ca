//! One file of the disk cache: a header, a postcard payload and a checksum.

use serde::Serialize;
use serde::de::DeserializeOwned;

use crate::pipeline::random::hash_bytes;

pub(super) const FORMAT_VERSION: u64 = 1;
const MAGIC: &[u8; 8] = b"feedline";
pub(super) const HEADER_BYTES: usize = 40;

/// Says what a file holds, so that one that was moved or has gone stale is not served.
pub(super) fn header(fingerprint: u64, id: u64, stamp: u64) -> Vec<u8> {
    let mut header = MAGIC.to_vec();
    for word in [FORMAT_VERSION, fingerprint, id, stamp] {
        header.extend(word.to_le_bytes());
    }
    header
}

pub(super) fn encode(header: Vec<u8>, value: &impl Serialize) -> postcard::Result<Vec<u8>> {
    let mut bytes = postcard::to_io(value, header)?;
    bytes.extend(hash_bytes(&bytes).to_le_bytes());
    Ok(bytes)
}

/// Returns `None` if the file is damaged or has another header, and an error if it is sound but
/// holds no `T`.
pub(super) fn decode<T: DeserializeOwned>(
    header: &[u8],
    bytes: &[u8],
) -> Option<postcard::Result<T>> {
    let (checked, checksum) = bytes.split_last_chunk()?;
    let payload = checked.strip_prefix(header)?;
    if hash_bytes(checked) != u64::from_le_bytes(*checksum) {
        return None;
    }
    Some(match postcard::take_from_bytes(payload) {
        Ok((value, [])) => Ok(value),
        Ok(_) => Err(postcard::Error::DeserializeBadEncoding),
        Err(cause) => Err(cause),
    })
}
