//! The ignored directories in which a language's tools install and build. Each belongs to the checkout that made it:
//! shared with another, it has that one run the wrong code.

use std::collections::HashSet;
use std::fs;
use std::os::unix::fs::MetadataExt;
use std::path::{Path, PathBuf};

use crate::error::Result;
use crate::files::{self, Access};
use crate::text;

/// A larger file is no script and no list of paths.
const MAX_TEXT_BYTES: u64 = 1 << 20;

/// Whose directory it is.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(crate) enum ToolDirectory {
    NodeModules,
    /// A virtual environment, or one of conda's.
    Python,
    CargoTarget,
}

impl ToolDirectory {
    pub(crate) fn at(path: &Path) -> Option<ToolDirectory> {
        let has = |name: &str| path.join(name).exists();
        if path.ends_with("node_modules") {
            Some(ToolDirectory::NodeModules)
        } else if has("pyvenv.cfg") || has("conda-meta/history") {
            Some(ToolDirectory::Python)
        } else if has(".rustc_info.json") {
            Some(ToolDirectory::CargoTarget)
        } else {
            None
        }
    }

    /// Whether the shell line calls a tool that makes such a directory where there is none.
    pub(super) fn is_made_by(self, line: &str) -> bool {
        let words: Vec<_> = text::words_of(line).collect();
        let calls = |tools: &[&str], verbs: &[&str]| {
            words.windows(2).any(|pair| tools.contains(&pair[0]) && verbs.contains(&pair[1]))
        };
        match self {
            ToolDirectory::NodeModules => calls(&["npm", "pnpm", "yarn", "bun"], &["ci", "install", "i"]),
            ToolDirectory::Python => {
                calls(&["uv", "poetry", "pipenv", "pdm"], &["sync", "install", "venv"])
                    || calls(&["-m"], &["venv", "virtualenv"])
            }
            ToolDirectory::CargoTarget => false,
        }
    }
}

fn text_of(file: &Path) -> Option<String> {
    file.symlink_metadata().ok().filter(|found| found.is_file() && found.len() <= MAX_TEXT_BYTES)?;
    fs::read_to_string(file).ok()
}

fn children(directory: &Path) -> Vec<PathBuf> {
    files::children(directory).unwrap_or_default()
}

/// The files by which a Python environment finds the packages that were installed as editable.
fn editable_pointers(environment: &Path) -> Vec<PathBuf> {
    let installed =
        children(&environment.join("lib")).into_iter().flat_map(|python| children(&python.join("site-packages")));
    let is_pointer =
        |name: &str| name.ends_with(".pth") || name.ends_with(".egg-link") || name.starts_with("__editable__");
    installed.filter(|file| file.file_name().and_then(|name| name.to_str()).is_some_and(is_pointer)).collect()
}

/// The directories from which a Python environment imports its editable packages.
pub(crate) fn editable_sources(environment: &Path) -> Vec<PathBuf> {
    let texts = editable_pointers(environment).into_iter().filter_map(|file| text_of(&file));
    // A path stands alone on a line, or in a Python string.
    let paths = |text: String| {
        Vec::from_iter(text.split(['\n', '\'', '"']).filter(|part| part.starts_with('/')).map(PathBuf::from))
    };
    texts.flat_map(paths).collect()
}

/// Rewrites the paths in a Python environment that was copied from the checkout `old` to the checkout `new`.
pub(super) fn relocate_python(copy: &Path, old: &Path, new: &Path) -> Result<()> {
    for file in [children(&copy.join("bin")), editable_pointers(copy)].concat() {
        let Some(before) = text_of(&file) else { continue };
        let after = text::replace_path(&before, &old.to_string_lossy(), &new.to_string_lossy());
        if after != before {
            files::replace(&file, after.as_bytes(), Access::Exactly(file.metadata()?.mode() & 0o777))?;
        }
    }
    Ok(())
}

/// Whether a cache would go on using the path of `top`, the worktree that it was made in.
pub(crate) fn records_location(cache: &Path, top: &Path) -> bool {
    let is_python = |path: &Path| ToolDirectory::at(path) == Some(ToolDirectory::Python);
    let names_top = |file: &PathBuf| {
        let target = fs::read_link(file).ok().map(|target| target.to_string_lossy().into_owned());
        target.or_else(|| text_of(file)).is_some_and(|text| text::mentions_path(text.as_bytes(), top))
    };
    // Scripts and the tool's own notes are what name it, as in pnpm's `.bin` and in `CMakeCache.txt`.
    let suspects = ["", "bin", ".bin"].iter().flat_map(|below| children(&cache.join(below)));
    // Cargo notes the directory that it last ran in, and does not use that again.
    let mut suspects = suspects.filter(|file| !file.ends_with(".rustc_info.json"));
    is_python(cache) || cache.ends_with("__pycache__") || suspects.any(|path| is_python(&path) || names_top(&path))
}

/// Has Cargo build the workspace's own crates again, as `env!` may have compiled their old path in. Dependencies stay.
pub(crate) fn forget_local_crates(target: &Path, top: &Path) -> Result<()> {
    let profiles = children(target).into_iter().filter(|path| files::is_real_directory(path));
    for profile in profiles.flat_map(|path| [children(&path), vec![path]].concat()) {
        let is_local = |file: &PathBuf| {
            let is_location = |line: &str| {
                line.starts_with("# env-dep:")
                    && !line.contains(":OUT_DIR=")
                    && text::mentions_path(line.as_bytes(), top)
            };
            file.extension().is_some_and(|extension| extension == "d")
                && text_of(file).is_some_and(|text| text.lines().any(is_location))
        };
        let hash_of = |path: &Path| Some(path.file_stem()?.to_str()?.rsplit_once('-')?.1.to_owned());
        let hashes: HashSet<_> =
            children(&profile.join("deps")).into_iter().filter(is_local).filter_map(|file| hash_of(&file)).collect();
        for fingerprint in children(&profile.join(".fingerprint")) {
            if hash_of(&fingerprint).is_some_and(|hash| hashes.contains(&hash)) {
                files::remove(&fingerprint)?;
            }
        }
    }
    Ok(())
}
