//! Giving a worktree the submodules that the main checkout has, from its objects.

use std::path::{Path, PathBuf};

use super::checkouts::git_dir_of;
use super::command::{Git, fields};
use super::{Checkout, Repo};
use crate::error::Result;
use crate::files;

/// What becomes of a submodule that is checked out already.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(crate) enum Existing {
    Kept,
    Reset,
}

impl Repo {
    pub(crate) fn mirror_submodules(&self, checkout: &Checkout, existing: Existing) -> Result<()> {
        self.main.as_deref().map_or(Ok(()), |main| mirror(main, &checkout.path, existing))
    }
}

fn mirror(source: &Path, directory: &Path, existing: Existing) -> Result<()> {
    for (name, path) in declared_submodules(directory)? {
        let (original, copy) = (source.join(&path), directory.join(&path));
        if !files::exists(&original.join(".git")) || !files::is_real_directory(&copy) {
            continue;
        }
        if existing == Existing::Kept && git_dir_of(&copy).is_some_and(|git_dir| git_dir.join("index").exists()) {
            mirror(&original, &copy, existing)?;
            continue;
        }
        let is_new = !files::exists(&copy.join(".git"));
        let url = super::origin_of(&original)?;
        let update = |git: Git| {
            git.args(["--literal-pathspecs", "submodule", "--quiet", "update", "--checkout", "--force", "--"])
                .arg(&path)
        };
        if is_new {
            // Settings on the command line leave the configuration, which all worktrees share, as it is.
            let from_original = Git::at(directory)
                .env("BOOP_SUBMODULE_SOURCE", &original)
                .arg(format!("--config-env=submodule.{name}.url=BOOP_SUBMODULE_SOURCE"))
                .args(["-c", &format!("submodule.{name}.active=true"), "-c", "protocol.file.allow=always"]);
            // A commit that the main checkout lacks is fetched from the real remote below.
            let cloned = update(from_original).run();
            if !files::exists(&copy.join(".git")) {
                // `.gitmodules` may list a path that is no submodule any more.
                cloned?;
                continue;
            }
            if let Some(url) = url {
                Git::at(&copy).args(["config", "--", "remote.origin.url", &url]).run()?;
            }
            if cloned.is_ok() {
                mirror(&original, &copy, existing)?;
                continue;
            }
        } else {
            Git::at(&copy)
                .args(["fetch", "--quiet", "--no-tags", "--no-recurse-submodules", "--"])
                .arg(&original)
                .arg("HEAD")
                .run()?;
        }
        update(Git::at(directory).args(["-c", &format!("submodule.{name}.active=true")])).run()?;
        mirror(&original, &copy, existing)?;
    }
    Ok(())
}

/// The names and paths in `.gitmodules`.
pub(super) fn declared_submodules(directory: &Path) -> Result<Vec<(String, PathBuf)>> {
    if !directory.join(".gitmodules").is_file() {
        return Ok(Vec::new());
    }
    let git =
        Git::at(directory).args(["config", "--file", ".gitmodules", "-z", "--get-regexp", r"^submodule\..*\.path$"]);
    let listed = git.answer()?.unwrap_or_default();
    let declared = fields(&listed).filter_map(|entry| {
        let (key, path) = str::from_utf8(entry).ok()?.split_once('\n')?;
        Some((key.strip_prefix("submodule.")?.strip_suffix(".path")?.to_owned(), PathBuf::from(path)))
    });
    Ok(declared
        .filter(|(_, path)| path.components().all(|part| matches!(part, std::path::Component::Normal(_))))
        .collect())
}
