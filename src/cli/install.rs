use std::path::{Path, PathBuf};

use serde_json::json;

use super::common::{Common, DryRun};
use super::output::Answer;
use super::{complete, manual};
use crate::error::{Context, Result};
use crate::files::Access;
use crate::setup::pre_push_hook;
use crate::text::{printable, quote};
use crate::{files, notice};

/// Install the man pages and shell completions, or the pre-push hook
#[derive(clap::Args)]
pub(super) struct Args {
    /// Install this repository's pre-push hook instead, beside one that is there
    #[arg(long)]
    pre_push: bool,
    /// Put everything under DIR/share, as a package would
    #[arg(long, value_name = "DIR", conflicts_with = "pre_push")]
    prefix: Option<PathBuf>,
    #[command(flatten)]
    dry_run: DryRun,
}

pub(super) fn run(args: Args, common: &Common) -> Result<Answer> {
    let dry_run = args.dry_run.dry_run;
    let prefix = args.prefix.map(|prefix| common.directory().map(|here| here.join(prefix))).transpose()?;
    let answer = if args.pre_push { hook(common, dry_run) } else { pages_and_completions(prefix.as_deref(), dry_run) };
    Ok(answer?.unless_quiet(common))
}

fn pages_and_completions(prefix: Option<&Path>, dry_run: bool) -> Result<Answer> {
    let shared = prefix.map(|prefix| prefix.join("share"));
    let data = shared.clone().or(files::xdg_directory("XDG_DATA_HOME", ".local/share")).context("HOME is not set")?;
    let fish = match &shared {
        Some(shared) => shared.join("fish/vendor_completions.d"),
        None => files::xdg_directory("XDG_CONFIG_HOME", ".config").context("HOME is not set")?.join("fish/completions"),
    };
    // man looks beside each bin directory on PATH.
    let program = std::env::current_exe()?;
    let is_writable = |prefix: &&Path| rustix::fs::access(*prefix, rustix::fs::Access::WRITE_OK).is_ok();
    let beside = program.parent().filter(|bin| bin.ends_with("bin")).and_then(Path::parent).filter(is_writable);
    let man = shared.or(beside.map(|prefix| prefix.join("share"))).unwrap_or(data.clone()).join("man");
    let zsh = data.join("zsh/site-functions");

    let pages = manual::pages()?.into_iter().map(|(name, page)| (man.join("man1").join(name), page));
    let scripts = [
        (data.join("bash-completion/completions/git-boop"), complete::BASH.to_owned()),
        (zsh.join("_git-boop"), complete::ZSH.to_owned()),
        (fish.join("git-boop.fish"), complete::FISH.to_owned()),
    ];
    let verb = if dry_run { "would install" } else { "installed" };
    let places = [man.join("man1")].into_iter().chain(scripts.iter().map(|(path, _)| path.clone()));
    let text: String = places.map(|place| format!("{verb} {}\n", printable(place.display()))).collect();
    let all: Vec<_> = pages.chain(scripts).collect();
    if !dry_run {
        all.iter().try_for_each(|(path, content)| {
            files::replace(&files::resolve_parent(path), content.as_bytes(), Access::Usual)
        })?;
    }
    if prefix.is_none() {
        notice::hint(format!("for zsh, put `fpath+=({})` before compinit in ~/.zshrc", quote(zsh.display())));
        notice::hint(format!(
            "if `git boop --help` finds no page, put `export MANPATH={}:$MANPATH` in your shell's profile",
            quote(man.display())
        ));
    }
    Ok(Answer::new(
        json!({ "installed": all.iter().map(|(path, _)| path.to_string_lossy()).collect::<Vec<_>>() }),
        text,
    ))
}

fn hook(common: &Common, dry_run: bool) -> Result<Answer> {
    let hook = pre_push_hook::install(&common.repo()?.0, dry_run)?;
    let path = printable(hook.path.display());
    let earlier = hook
        .earlier
        .as_ref()
        .map(|earlier| format!("; the earlier hook runs first, as {}", printable(earlier.display())))
        .unwrap_or_default();
    let text = match (hook.was_there, dry_run) {
        (true, _) => format!("{path} calls boop already\n"),
        (false, true) => format!("would install {path}{earlier}\n"),
        (false, false) => format!("installed {path}{earlier}\n"),
    };
    Ok(Answer::new(
        json!({ "installed": Vec::from_iter((!hook.was_there).then(|| hook.path.to_string_lossy())) }),
        text,
    ))
}
