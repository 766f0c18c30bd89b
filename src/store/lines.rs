//! Logs that only grow, with a versioned JSON object on each line.

use std::fs;
use std::io::Write;
use std::path::Path;

use serde::de::DeserializeOwned;
use serde::{Deserialize, Serialize};

use crate::error::{AtPath, Result};
use crate::files::{self, Access};

#[derive(Serialize, Deserialize)]
struct Line<T> {
    version: u64,
    #[serde(flatten)]
    item: T,
}

pub(crate) fn append<T: Serialize>(path: &Path, version: u64, item: &T) -> Result<()> {
    // The newline comes first, so that a line which a crash cut short spoils no other.
    let text = format!("\n{}", serde_json::to_string(&Line { version, item })?);
    files::append_to(path, Access::Private)?.write_all(text.as_bytes()).at("write", path)
}

/// Oldest first. A line that cannot be read, or has a later version, is left out.
pub(crate) fn read<T: DeserializeOwned>(path: &Path, version: u64) -> Vec<T> {
    let content = fs::read(path).unwrap_or_default();
    let lines = content.split(|&byte| byte == b'\n').filter_map(|line| serde_json::from_slice::<Line<T>>(line).ok());
    lines.filter(|line| line.version <= version).map(|line| line.item).collect()
}
