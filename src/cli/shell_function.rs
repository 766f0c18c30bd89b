//! `git boop shell-init`, and boop's side of the function that it prints.
//!
//! The function names a temporary directory, and reads paths from its files `main` and `to`. It evaluates nothing.

use std::env;
use std::os::unix::ffi::OsStrExt;
use std::path::{Path, PathBuf};

use super::answer::Answer;
use super::common::Common;
use super::complete;
use crate::error::Result;
use crate::files::{self, Access};
use crate::process::SHELL_NOTES;
use crate::verbs::switch::ShellFunction;

const POSIX: &str = include_str!("completions/boop.bash");
const FISH: &str = include_str!("completions/boop.fish");

/// Print the shell function `boop`, through which `switch` changes directory
#[derive(clap::Args)]
pub(super) struct Args {
    /// In ~/.bashrc or ~/.zshrc: eval "$(git boop shell-init bash)". For fish: git boop shell-init fish | source
    shell: Shell,
}

#[derive(Clone, Copy, clap::ValueEnum)]
enum Shell {
    Bash,
    Zsh,
    Fish,
}

pub(super) fn run(args: Args) -> Answer {
    let script = match args.shell {
        Shell::Bash => format!("{POSIX}{}complete -o default -F _git_boop boop\n", complete::BASH),
        Shell::Zsh => {
            format!(
                "{POSIX}_boop() {{\n{}}}\nif (( $+functions[compdef] )); then compdef _boop boop; fi\n",
                complete::ZSH
            )
        }
        Shell::Fish => format!("{FISH}{}complete --command boop --wraps git-boop\n", complete::FISH),
    };
    // An interactive zsh may not know comments.
    let script: String = script.split_inclusive('\n').filter(|line| !line.trim_start().starts_with('#')).collect();
    Answer::new(&ShellFunction { script: script.clone() }, script)
}

fn notes() -> Option<PathBuf> {
    env::var_os(SHELL_NOTES).map(|directory| files::resolve(directory.as_ref())).filter(|directory| directory.is_dir())
}

/// Whether the shell will move to the main worktree if the one that it stands in is removed.
pub(super) fn is_in_use() -> bool {
    notes().is_some()
}

/// Tells the function where that main worktree is.
pub(super) fn note_main(common: &Common) {
    if let Some((notes, repo)) = notes().and_then(|notes| Some((notes, common.call().ok()?.repo().ok()?))) {
        let _ = files::replace(&notes.join("main"), repo.main_or_root().as_os_str().as_bytes(), Access::Private);
    }
}

/// False without the function.
pub(super) fn go_to(path: &Path) -> Result<bool> {
    let Some(notes) = notes() else { return Ok(false) };
    files::replace(&notes.join("to"), path.as_os_str().as_bytes(), Access::Private).map(|()| true)
}

pub(super) fn how_to_get_it() -> &'static str {
    match env::var("SHELL").unwrap_or_default().rsplit('/').next() {
        Some("fish") => "in ~/.config/fish/config.fish: git boop shell-init fish | source",
        Some("zsh") => "in ~/.zshrc: eval \"$(git boop shell-init zsh)\"",
        _ => "in ~/.bashrc: eval \"$(git boop shell-init bash)\"",
    }
}
