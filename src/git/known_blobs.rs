//! Hashing the same content in many worktrees. Git's hash is slow, so it is worked out once for each blob.

use std::collections::HashMap;
use std::fs;
use std::hash::{BuildHasher, RandomState};
use std::path::Path;
use std::sync::{Mutex, PoisonError};

use super::Oid;
use crate::error::{AtPath, Result};

/// A larger file is not read into memory.
const MAX_BYTES: u64 = 16 << 20;

/// The blobs whose content has been seen, each with a quick hash of that. Its key is random, so nobody can aim at it.
#[derive(Default)]
pub(crate) struct KnownBlobs {
    key: RandomState,
    seen: Mutex<HashMap<Oid, u64>>,
}

impl KnownBlobs {
    /// The id that the bytes of `file`, of about that `size`, have as a blob. It is likely to be `expected`.
    pub(super) fn id_of(&self, file: &Path, size: u64, expected: Oid) -> Result<Oid> {
        if size > MAX_BYTES {
            return Oid::of_file(file, expected);
        }
        let content = fs::read(file).at("read", file)?;
        let (quick, seen) = (self.key.hash_one(&content), || self.seen.lock().unwrap_or_else(PoisonError::into_inner));
        if seen().get(&expected) == Some(&quick) {
            return Ok(expected);
        }
        let id = Oid(gix::objs::compute_hash(expected.0.kind(), gix::objs::Kind::Blob, &content)?);
        seen().insert(id, quick);
        Ok(id)
    }
}
