use std::hash::{Hash, Hasher};

use twox_hash::XxHash64;

/// Tells files and builds apart. It guards against accidents, not forgery.
pub(crate) fn digest(value: impl Hash) -> u64 {
    let mut hasher = XxHash64::with_seed(0);
    value.hash(&mut hasher);
    hasher.finish()
}

/// Instrumented files keep this of their originals, so unlike [`digest`] it is the same in every build.
pub(crate) fn content_digest(bytes: &[u8]) -> u64 {
    XxHash64::oneshot(0, bytes)
}
