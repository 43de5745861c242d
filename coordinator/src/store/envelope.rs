//! The wrapping of every stored object: a BLAKE3 checksum, the format's version in one byte, then the content.

use bytes::Bytes;
use object_store::PutPayload;

pub(super) const VERSION: u8 = 1;

pub(super) fn seal(key: &str, content: Bytes) -> PutPayload {
    let head = [&checksum(key, VERSION, &content).as_bytes()[..], &[VERSION]].concat();
    [head.into(), content].into_iter().collect()
}

/// The version and the content, if the checksum holds.
pub(super) fn open(key: &str, sealed: Bytes) -> Option<(u8, Bytes)> {
    let (stated, rest) = sealed.split_first_chunk::<{ blake3::OUT_LEN }>()?;
    let (&version, content) = rest.split_first()?;
    (checksum(key, version, content) == *stated).then(|| (version, sealed.slice_ref(content)))
}

/// It covers the key, so that a sound object in another's place is noticed too.
fn checksum(key: &str, version: u8, content: &[u8]) -> blake3::Hash {
    blake3::Hasher::new().update(key.as_bytes()).update(&[0, version]).update(content).finalize()
}
