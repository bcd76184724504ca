//! One file of the disk cache: a header, a postcard payload and a checksum.

use serde::Serialize;
use serde::de::DeserializeOwned;

use crate::pipeline::random::hash_bytes;

pub(super) const FORMAT_VERSION: u64 = 1;
const MAGIC: &[u8; 8] = b"feedline";
pub(super) const HEADER_BYTES: usize = 40;

/// Says what a file holds, so that one that was moved or has gone stale is not served.
pub(super) fn header(fingerprint: u64, id: u64, stamp: u64) -> Vec<u8> {
    [*MAGIC]
        .into_iter()
        .chain([FORMAT_VERSION, fingerprint, id, stamp].map(u64::to_le_bytes))
        .flatten()
        .collect()
}

pub(super) fn encode(header: Vec<u8>, value: &impl Serialize) -> postcard::Result<Vec<u8>> {
    let mut bytes = postcard::to_io(value, header)?;
    bytes.extend(hash_bytes(&bytes).to_le_bytes());
    Ok(bytes)
}

/// The value, unless the file is damaged or has another header.
pub(super) fn decode<T: DeserializeOwned>(header: &[u8], bytes: &[u8]) -> Option<postcard::Result<T>> {
    let (checked, checksum) = bytes.split_last_chunk()?;
    let payload =
        checked.strip_prefix(header).filter(|_| hash_bytes(checked) == u64::from_le_bytes(*checksum))?;
    Some(postcard::take_from_bytes(payload).and_then(|(value, rest)| match rest {
        [] => Ok(value),
        _ => Err(postcard::Error::DeserializeBadEncoding),
    }))
}
