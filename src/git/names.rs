//! Object ids and branch names.

use std::fmt;
use std::fs::File;
use std::path::Path;
use std::str::FromStr;

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use crate::error::{AtPath, Error, Kind, Result, bail};
use crate::text;

/// A full object id, in hexadecimal.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Hash, PartialOrd, Ord, Serialize, Deserialize, JsonSchema)]
#[serde(try_from = "String", into = "String")]
#[schemars(inline, with = "String")]
pub(crate) struct Oid(pub(super) gix::ObjectId);

impl Oid {
    pub(super) fn from_hex(hex: &[u8]) -> Result<Oid> {
        match gix::ObjectId::from_hex(hex.trim_ascii()) {
            Ok(id) => Ok(Oid(id)),
            Err(_) => {
                bail!(Kind::InvalidInput.because(format!("'{}' is not an object id", String::from_utf8_lossy(hex))))
            }
        }
    }

    /// The id that the file's bytes would have as a blob, in the hash of `like`.
    pub(super) fn of_file(file: &Path, like: Oid) -> Result<Oid> {
        let mut opened = File::open(file).at("read", file)?;
        let (length, never) = (opened.metadata()?.len(), std::sync::atomic::AtomicBool::new(false));
        let (hash, kind) = (like.0.kind(), gix::objs::Kind::Blob);
        Ok(Oid(gix::objs::compute_stream_hash(hash, kind, &mut opened, length, &mut gix::progress::Discard, &never)?))
    }

    /// Whether the file holds exactly this blob.
    pub(super) fn is_content_of(self, file: &Path) -> bool {
        Oid::of_file(file, self).is_ok_and(|hash| hash == self)
    }

    /// Git's way to say "no object".
    pub(crate) fn is_zero(self) -> bool {
        self.0.is_null()
    }

    pub(crate) fn short(self) -> String {
        self.0.to_hex_with_len(9).to_string()
    }
}

impl fmt::Display for Oid {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.0.fmt(f)
    }
}

impl FromStr for Oid {
    type Err = Error;

    fn from_str(hex: &str) -> Result<Oid> {
        Oid::from_hex(hex.as_bytes())
    }
}

impl TryFrom<String> for Oid {
    type Error = Error;

    fn try_from(hex: String) -> Result<Oid> {
        hex.parse()
    }
}

impl From<Oid> for String {
    fn from(id: Oid) -> String {
        id.to_string()
    }
}

/// A valid branch name, without `refs/heads/`.
#[derive(Debug, Clone, PartialEq, Eq, Hash, PartialOrd, Ord, Serialize, Deserialize, JsonSchema)]
#[serde(try_from = "String")]
#[schemars(inline)]
pub(crate) struct Branch(String);

impl Branch {
    /// A short word that stands for it in the name of a file or of another ref.
    pub(crate) fn key(&self) -> String {
        crate::text::digest(self.as_str())[..16].to_owned()
    }

    pub(crate) fn from_ref(full: &str) -> Option<Branch> {
        full.strip_prefix("refs/heads/").map(|name| Branch(name.to_owned()))
    }

    /// The full name, which no tag can shadow.
    pub(crate) fn to_ref(&self) -> String {
        format!("refs/heads/{}", self.0)
    }

    pub(crate) fn as_str(&self) -> &str {
        &self.0
    }
}

impl FromStr for Branch {
    type Err = Error;

    fn from_str(name: &str) -> Result<Branch> {
        if name.starts_with('-') || name == "HEAD" || name == "@" {
            return Err(invalid_branch(name));
        }
        Branch::try_from(name.to_owned())
    }
}

/// Reads a stored name. A repository may have a branch, such as `@`, whose name boop would not take from a user.
impl TryFrom<String> for Branch {
    type Error = Error;

    fn try_from(name: String) -> Result<Branch> {
        gix::refs::FullName::try_from(format!("refs/heads/{name}")).map_err(|_| invalid_branch(&name))?;
        Ok(Branch(name))
    }
}

fn invalid_branch(name: &str) -> Error {
    Kind::InvalidInput.because(format!("'{}' is not a valid branch name", text::printable(name))).into()
}

impl fmt::Display for Branch {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.pad(&self.0)
    }
}

/// The name of a configured remote.
#[derive(Debug, Clone, PartialEq, Eq, Hash)]
pub(crate) struct Remote(pub(super) String);

impl Remote {
    pub(crate) fn tracking_ref(&self, branch: &Branch) -> String {
        format!("refs/remotes/{}/{branch}", self.0)
    }
}

impl fmt::Display for Remote {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&self.0)
    }
}
