//! Filling a registered worktree with files, as `git worktree add` would.

use std::path::{Path, PathBuf};

use super::command::{Git, fields};
use super::{Checkout, Oid, Repo};
use crate::error::{Kind, Result, bail};
use crate::{files, process};

impl Checkout {
    /// Switches to `branch`, first making it at `start` if that is given.
    pub(crate) fn switch_to(&self, branch: &super::Branch, start: Option<Oid>) -> Result<()> {
        let git = self.git().args(["switch", "--quiet", "--no-overwrite-ignore"]);
        match start {
            Some(start) => git.args(["--no-track", "--create", branch.as_str(), &start.to_string()]),
            None => git.arg(branch.as_str()),
        }
        .run()
        .map(drop)
    }

    /// Writes the files of the index that are not there, staged ones included.
    pub(crate) fn write_missing_files(&self) -> Result<()> {
        let missing = self.git().args(["ls-files", "--deleted", "-z"]).paths()?;
        self.git()
            .args(["checkout-index", "--index", "--quiet", "--stdin", "-z"])
            .input_paths(missing)
            .attempt()
            .map(drop)
    }
}

impl Repo {
    /// The first checkout, unless that has been done.
    pub(crate) fn check_out(&self, checkout: &Checkout) -> Result<()> {
        self.check_out_on(checkout, 1)
    }

    /// The same on several cores, unless the user has told git how many.
    pub(super) fn check_out_on(&self, checkout: &Checkout, cores: usize) -> Result<()> {
        if !checkout.has_index() {
            files::remove(&checkout.git_dir.join("index.lock"))?;
            let workers = self.setting("checkout.workers")?.map_or_else(|| cores.to_string(), str::to_owned);
            let git = checkout.git().args(["-c", &format!("checkout.workers={workers}")]);
            // Unlike `reset --hard`, this locks no ref, so a kill leaves none locked.
            git.args(["read-tree", "--reset", "-u", "--no-recurse-submodules", "HEAD"]).run()?;
        }
        Ok(())
    }

    /// Brings a worktree of boop's own to exactly `commit`, keeping only its ignored files.
    pub(crate) fn reset_to(&self, checkout: &Checkout, commit: Oid) -> Result<()> {
        files::remove(&checkout.git_dir.join("index.lock"))?;
        let git = checkout.git().args(["-c", "core.hooksPath=/dev/null", "checkout", "--quiet", "--force", "--detach"]);
        git.args(["--no-recurse-submodules", &commit.to_string()]).run()?;
        checkout.git().args(["clean", "--quiet", "-ffd"]).run().map(drop)
    }

    /// Widens a sparse checkout to all files.
    pub(crate) fn check_out_everything(&self, checkout: &Checkout) -> Result<()> {
        if checkout.is_sparse() {
            checkout.git().args(["sparse-checkout", "disable"]).run()?;
            files::remove(&checkout.git_dir.join("info/sparse-checkout"))?;
        }
        Ok(())
    }

    /// Runs `post-checkout` as for a new worktree: the main checkout's hook, with no `GIT_DIR` set.
    pub(crate) fn run_post_checkout(&self, checkout: &Checkout, commit: Oid) -> Result<()> {
        let is_configured = |(key, event): &(String, String)| {
            key.starts_with("hook.") && key.ends_with(".event") && event == "post-checkout"
        };
        let hooks = match self.setting("core.hookspath")? {
            Some(_) => self.hooks_directory()?,
            None => self.common_dir.join("hooks"),
        };
        let mut command = if self.settings()?.iter().any(is_configured) {
            process::shell(
                r#"exec git -c core.hooksPath="${0%/*}" hook run --ignore-missing post-checkout -- "$@""#,
                &checkout.path,
            )
        } else if which::which(hooks.join("post-checkout")).is_ok() {
            // Like git, the shell also runs a script that has no #! line.
            process::shell(r#""$0" "$@""#, &checkout.path)
        } else {
            return Ok(());
        };
        let output = tempfile::tempfile()?;
        command.arg(hooks.join("post-checkout")).args([&commit.0.kind().null().to_string(), &commit.to_string(), "1"]);
        let status = process::run(command.stdout(output.try_clone()?).stderr(output.try_clone()?))?;
        if !status.success() {
            let (code, said) = (process::exit_code(status), files::tail(&output, 10)?);
            bail!(
                Kind::Git.because(format!("git's post-checkout hook failed with exit code {code}\n{said}").trim_end())
            );
        }
        Ok(())
    }

    /// Initialises the submodules that the main checkout has, from its objects.
    pub(crate) fn mirror_submodules(&self, checkout: &Checkout) -> Result<()> {
        self.main.as_deref().map_or(Ok(()), |main| mirror_submodules(main, &checkout.path))
    }
}

fn mirror_submodules(source: &Path, directory: &Path) -> Result<()> {
    for (name, path) in declared_submodules(directory)? {
        let (original, copy) = (source.join(&path), directory.join(&path));
        if !files::exists(&original.join(".git")) || !files::is_real_directory(&copy) {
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
                mirror_submodules(&original, &copy)?;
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
        mirror_submodules(&original, &copy)?;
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
