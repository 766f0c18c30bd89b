//! The background roles in which a program starts itself again: supervisor, sweeper, watchdog and the like.

use std::env;
use std::ffi::OsString;
use std::process::ExitCode;
use std::sync::Arc;

use super::answer::{self, Answer};
use super::output::Terminal;
use crate::console::tmux;
use crate::error::{Kind, Result};
use crate::git::Repo;
use crate::land::propose::background;
use crate::process::{self, Cancel, watchdog};
use crate::reporter::Reporter;
use crate::trash::sweeper;
use crate::worker::supervisor;

/// `arguments` are the role, and whatever that takes.
pub(super) fn main(arguments: &[OsString]) -> ExitCode {
    process::close_inherited_files();
    let ended = match arguments {
        [role] if role == watchdog::ROLE => watchdog::watch(),
        [role, name] if role == supervisor::ROLE => {
            repo().and_then(|repo| supervisor::supervise(&repo, &name.to_string_lossy().parse()?))
        }
        [role, socket] if role == tmux::ROLE => tmux::run_window(socket.as_ref(), &Cancel::on_signals()),
        [role] if role == sweeper::ROLE => repo().and_then(|repo| sweeper::sweep(&repo)),
        [role] if role == background::ROLE => repo().and_then(|repo| background::refresh(&repo)),
        _ => Err(Kind::Usage.because(format!("{} is for boop's own use", process::HELPER_FLAG)).into()),
    };
    answer::finish(ended.map(|()| Answer::nothing()), None)
}

/// The helpers that need it start in the common git directory.
fn repo() -> Result<Repo> {
    let reporter = Reporter::new(Arc::new(Terminal::only_warnings()));
    Repo::at_common_dir(&env::current_dir()?, &reporter, &Cancel::on_signals())
}
