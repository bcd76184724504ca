//! Gives `reqsign` its hashes from the library that TLS uses anyway.

use aws_lc_rs::{digest, hmac};
use reqsign_core::Result;
use reqsign_core::crypto::CryptoProvider;

#[derive(Debug)]
pub(super) struct Hashes;

impl CryptoProvider for Hashes {
    fn sha1(&self, input: &[u8]) -> Result<[u8; 20]> {
        array_of(digest::digest(&digest::SHA1_FOR_LEGACY_USE_ONLY, input))
    }

    fn sha256(&self, input: &[u8]) -> Result<[u8; 32]> {
        array_of(digest::digest(&digest::SHA256, input))
    }

    fn hmac_sha1(&self, key: &[u8], input: &[u8]) -> Result<[u8; 20]> {
        let key = hmac::Key::new(hmac::HMAC_SHA1_FOR_LEGACY_USE_ONLY, key);
        array_of(hmac::sign(&key, input))
    }

    fn hmac_sha256(&self, key: &[u8], input: &[u8]) -> Result<[u8; 32]> {
        let key = hmac::Key::new(hmac::HMAC_SHA256, key);
        array_of(hmac::sign(&key, input))
    }
}

fn array_of<const N: usize>(hash: impl AsRef<[u8]>) -> Result<[u8; N]> {
    let bytes = hash.as_ref();
    Ok(bytes.try_into().expect("a hash has its algorithm's length"))
}
