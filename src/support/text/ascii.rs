//! Writes bytes as ASCII, for URLs and digests.

use percent_encoding::{AsciiSet, NON_ALPHANUMERIC};
use sha2::{Digest, Sha256};

pub use faster_hex::hex_string as hex;

/// Everything but the unreserved characters of RFC 3986.
const RESERVED: &AsciiSet = &NON_ALPHANUMERIC
    .remove(b'-')
    .remove(b'.')
    .remove(b'_')
    .remove(b'~');

/// Escapes bytes for use as one part of a URL.
pub fn percent_encode(part: impl AsRef<[u8]>) -> String {
    percent_encoding::percent_encode(part.as_ref(), RESERVED).to_string()
}

pub fn sha256(text: &str) -> String {
    hex(&Sha256::digest(text))
}
