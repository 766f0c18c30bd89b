//! `install`, also with `--pre-push` and with `--agent`.

use std::env;
use std::path::{Path, PathBuf};

use schemars::JsonSchema;
use serde::Serialize;

use crate::call::Call;
use crate::error::{Context, Result};
use crate::files::{self, Access};
use crate::setup::agent_files::{self, FileChange};
use crate::setup::pre_push_hook::{self, Installed};
use crate::text::{self, ShownPath};

/// The manual and the completions, which only the command line can write, and where to put them.
pub(crate) struct InstallRequest {
    /// Each man page's file name and content.
    pub(crate) pages: Vec<(String, String)>,
    pub(crate) bash: &'static str,
    pub(crate) zsh: &'static str,
    pub(crate) fish: &'static str,
    /// Everything goes under `share` in this directory, as a package would put it.
    pub(crate) prefix: Option<PathBuf>,
    pub(crate) dry_run: bool,
}

/// The files that were written, or in a dry run would be.
#[derive(Serialize, JsonSchema)]
pub(crate) struct InstallReport {
    installed: Vec<ShownPath>,
    /// The directory of the pages, and each completion's file.
    #[serde(skip)]
    pub(crate) places: Vec<PathBuf>,
}

pub(crate) fn install(call: &Call, request: &InstallRequest) -> Result<InstallReport> {
    let shared = request.prefix.as_ref().map(|prefix| files::resolve(&call.directory.join(prefix)).join("share"));
    let data = shared.clone().or(files::xdg_directory("XDG_DATA_HOME", ".local/share")).context("HOME is not set")?;
    let fish = match &shared {
        Some(shared) => shared.join("fish/vendor_completions.d"),
        None => files::xdg_directory("XDG_CONFIG_HOME", ".config").context("HOME is not set")?.join("fish/completions"),
    };
    let man = shared.or(share_beside_program()?).unwrap_or(data.clone()).join("man");
    let zsh = data.join("zsh/site-functions");
    let scripts = [
        (data.join("bash-completion/completions/git-boop"), request.bash),
        (zsh.join("_git-boop"), request.zsh),
        (fish.join("git-boop.fish"), request.fish),
    ];
    let places = [man.join("man1")].into_iter().chain(scripts.iter().map(|(path, _)| path.clone())).collect();
    let pages = request.pages.iter().map(|(name, page)| (man.join("man1").join(name), page.as_str()));
    let mut installed = Vec::new();
    for (path, content) in pages.chain(scripts) {
        if !request.dry_run {
            files::replace(&files::resolve_parent(&path), content.as_bytes(), Access::Usual)?;
        }
        installed.push(ShownPath(path));
    }
    if request.prefix.is_none() {
        let (zsh, man) = (text::quote(zsh.display()), text::quote(man.display()));
        call.reporter.hint(format!("for zsh, put `fpath+=({zsh})` before compinit in ~/.zshrc"));
        call.reporter.hint(format!(
            "if `git boop --help` finds no page, put `export MANPATH={man}:$MANPATH` in your shell's profile"
        ));
    }
    Ok(InstallReport { installed, places })
}

/// man looks beside each `bin` directory on PATH.
fn share_beside_program() -> Result<Option<PathBuf>> {
    let program = env::current_exe()?;
    let is_writable = |prefix: &&Path| rustix::fs::access(*prefix, rustix::fs::Access::WRITE_OK).is_ok();
    let prefix = program.parent().filter(|bin| bin.ends_with("bin")).and_then(Path::parent).filter(is_writable);
    Ok(prefix.map(|prefix| prefix.join("share")))
}

/// What `install --pre-push` is asked to do.
pub(crate) struct HookRequest {
    pub(crate) dry_run: bool,
}

/// The hook's file, unless that called boop already.
#[derive(Serialize, JsonSchema)]
pub(crate) struct HookReport {
    installed: Vec<ShownPath>,
    #[serde(skip)]
    pub(crate) hook: Installed,
}

pub(crate) fn install_pre_push_hook(call: &Call, request: &HookRequest) -> Result<HookReport> {
    let hook = pre_push_hook::install(&call.repo()?, request.dry_run)?;
    let installed = if hook.was_there { Vec::new() } else { vec![ShownPath(hook.path.clone())] };
    Ok(HookReport { installed, hook })
}

/// What `install --agent` has done to each of the agent's files, or would do.
#[derive(Serialize, JsonSchema)]
pub(crate) struct AgentReport {
    /// The files that were written.
    pub(crate) installed: Vec<ShownPath>,
    pub(crate) changes: Vec<FileChange>,
}

/// `agrees` is shown the changes, if there are any to make.
pub(crate) fn install_for_agent(
    agent: &str,
    agrees: impl FnOnce(&[FileChange]) -> Result<bool>,
) -> Result<AgentReport> {
    let shown = agent_files::plan(agent)?;
    if !shown.iter().any(FileChange::writes) || !agrees(&shown)? {
        return Ok(AgentReport { installed: Vec::new(), changes: shown });
    }
    // A running agent may have rewritten its files while the user was reading.
    let (changes, mut installed) = (agent_files::plan(agent)?, Vec::new());
    for change in changes.iter().filter(|change| change.writes()) {
        change.apply()?;
        installed.push(change.file.clone());
    }
    Ok(AgentReport { installed, changes })
}
