//! Versioned JSON files, replaced atomically, which keep what a later release has put in them.

use std::fs;
use std::path::Path;

use serde::Serialize;
use serde::de::DeserializeOwned;
use serde_json::{Value, json};

use super::unknown;
use crate::error::{AtPath, Context, Kind, Result, bail};
use crate::files::{self, Access};
use crate::reporter::Reporter;

/// A type that is stored as a file of its own.
pub(crate) trait Document: Serialize + DeserializeOwned {
    /// Raised only for a change that an older release would misread. A new key or state needs none.
    const VERSION: u64;
    /// Whether a write returns only once it would survive a power cut, as a journal's must.
    const IS_DURABLE: bool = false;
}

#[derive(serde::Deserialize)]
struct Header {
    version: u64,
}

pub(crate) fn read<T: Document>(path: &Path) -> Result<Option<T>> {
    let Some(bytes) = files::if_present(fs::read(path)).at("read", path)? else { return Ok(None) };
    let shown = path.display();
    let unreadable = |error: serde_json::Error| {
        if error.to_string().starts_with("unknown variant") {
            Kind::NewerFormat.because(format!("{shown} is from a newer git boop ({error})")).hint("upgrade git boop")
        } else {
            Kind::Damaged.because(format!("{shown} is damaged ({error})")).hint("run `git boop doctor --fix`")
        }
    };
    let Header { version } = serde_json::from_slice(&bytes).map_err(unreadable)?;
    if version > T::VERSION {
        let message =
            format!("{shown} has format version {version}, and this git boop reads up to version {}", T::VERSION);
        bail!(Kind::NewerFormat.because(message).hint("upgrade git boop"));
    }
    Ok(Some(serde_json::from_slice(&bytes).map_err(unreadable)?))
}

/// Like [`read`], for one of many: a damaged file is reported and skipped.
pub(crate) fn read_or_report<T: Document>(path: &Path, reporter: &Reporter) -> Result<Option<T>> {
    match read(path) {
        Err(error) if Kind::of(&error) == Kind::Damaged => Ok(reporter.warn_once_on_error(Err(error))),
        other => other,
    }
}

pub(crate) fn read_all<T: Document>(directory: &Path, reporter: &Reporter) -> Result<Vec<T>> {
    let paths = files::children(directory)?;
    let documents = paths.iter().filter(|path| path.extension().is_some_and(|extension| extension == "json"));
    documents.filter_map(|path| read_or_report(path, reporter).transpose()).collect()
}

/// Writes a changed document. The keys and states in the file that this release does not know stay.
pub(crate) fn write<T: Document>(path: &Path, content: &T) -> Result<()> {
    let mut new = to_json(path, content)?;
    if let Some(stored) = fs::read(path).ok().and_then(|bytes| serde_json::from_slice::<Value>(&bytes).ok())
        && let Ok(understood) = T::deserialize(&stored)
    {
        unknown::carry_over(&stored, &to_json(path, &understood)?, &mut new);
    }
    store::<T>(path, new)
}

/// Writes a document that has nothing to do with the one that was there.
pub(crate) fn write_anew<T: Document>(path: &Path, content: &T) -> Result<()> {
    store::<T>(path, to_json(path, content)?)
}

fn to_json<T: Document>(path: &Path, content: &T) -> Result<Value> {
    let mut json = json!({ "version": T::VERSION });
    let content = serde_json::to_value(content).with_context(|| format!("cannot write {}", path.display()))?;
    if let (Value::Object(keys), Value::Object(content)) = (&mut json, content) {
        keys.extend(content);
    }
    Ok(json)
}

fn store<T: Document>(path: &Path, mut json: Value) -> Result<()> {
    json["version"] = T::VERSION.into();
    let replace = if T::IS_DURABLE { files::replace_durably } else { files::replace };
    replace(path, format!("{json:#}\n").as_bytes(), Access::Private)
}
