//! Versioned JSON files, replaced atomically.

use std::fs;
use std::path::Path;

use serde::de::DeserializeOwned;
use serde::{Deserialize, Serialize};

use crate::error::{AtPath, Context, Kind, Result, bail};
use crate::{files, notice};

/// The version of every stored format.
pub(crate) const VERSION: u64 = 1;

#[derive(Serialize, Deserialize)]
struct Versioned<T> {
    version: u64,
    #[serde(flatten)]
    content: T,
}

#[derive(Deserialize)]
struct Header {
    version: u64,
}

pub(crate) fn read<T: DeserializeOwned>(path: &Path) -> Result<Option<T>> {
    let Some(bytes) = files::if_present(fs::read(path)).at("read", path)? else { return Ok(None) };
    let damaged = |error| {
        Kind::Damaged.because(format!("{} is damaged ({error})", path.display())).hint("run `git boop doctor --fix`")
    };
    let Header { version } = serde_json::from_slice(&bytes).map_err(damaged)?;
    if version > VERSION {
        let message =
            format!("{} has format version {version}, and this git boop reads up to version {VERSION}", path.display());
        bail!(Kind::NewerFormat.because(message).hint("upgrade git boop"));
    }
    Ok(Some(serde_json::from_slice(&bytes).map_err(damaged)?))
}

/// Like [`read`], for one of many: a damaged file is reported and passed over.
pub(crate) fn read_or_report<T: DeserializeOwned>(path: &Path) -> Result<Option<T>> {
    match read(path) {
        Err(error) if Kind::of(&error) == Kind::Damaged => Ok(notice::warn_on_error(Err(error))),
        other => other,
    }
}

pub(crate) fn read_all<T: DeserializeOwned>(directory: &Path) -> Result<Vec<T>> {
    let paths = files::children(directory)?;
    let documents = paths.iter().filter(|path| path.extension().is_some_and(|extension| extension == "json"));
    documents.filter_map(|path| read_or_report(path).transpose()).collect()
}

pub(crate) fn write<T: Serialize>(path: &Path, content: &T) -> Result<()> {
    let json = serde_json::to_string_pretty(&Versioned { version: VERSION, content });
    files::replace(
        path,
        (json.with_context(|| format!("cannot write {}", path.display()))? + "\n").as_bytes(),
        files::OWNER_ONLY,
    )
}
