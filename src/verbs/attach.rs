//! `attach`.

use rustix::stdio::stdout;

use super::open::open;
use super::worktree_report::Worktrees;
use crate::branch::resolve;
use crate::call::Call;
use crate::console::tmux::Window;
use crate::console::viewer::{self, Parting};
use crate::error::{Kind, Result, bail};
use crate::process::terminal::Size;
use crate::store::Name;
use crate::worker::attach::{self, Attachment};
use crate::worker::{self, AgentOptions, Shown, TerminalOptions};

/// What `attach` is asked to do.
pub(crate) struct AttachRequest {
    pub(crate) name: String,
    pub(crate) agent: AgentOptions,
    /// In a new session.
    pub(crate) fresh: bool,
    pub(crate) shown: Shown,
    pub(crate) dry_run: bool,
}

/// A terminal of the size of this process's own.
pub(crate) fn terminal(shown: Shown) -> TerminalOptions {
    TerminalOptions { size: Size::of(stdout()), shown }
}

/// Makes sure that the worktree has an interactive worker. `may_take_over` is asked before another one is ended.
pub(crate) fn prepare(
    call: &Call,
    request: &AttachRequest,
    may_take_over: impl FnOnce(&Name) -> Result<bool>,
) -> Result<Worktrees> {
    let (workspace, &AttachRequest { fresh, dry_run, shown, .. }) = (open(call)?, request);
    let record = worker::observe(&workspace.repo, &workspace.store, resolve::worktree(&workspace, &request.name)?)?;
    let name = record.name();
    let has_window = record.worker.live_terminal().is_some_and(|terminal| terminal.tmux.is_some());
    if shown == Shown::Here && !has_window && !dry_run && !viewer::has_terminal() {
        bail!(Kind::Refused.because("attach needs a terminal").hint(format!("`git boop send {name} TEXT` needs none")));
    }
    let takes_over = attach::must_take_over(&record) && !dry_run && may_take_over(name)?;
    let options = &AgentOptions { terminal: Some(terminal(shown)), ..request.agent.clone() };
    let record = attach::attach(&workspace, name, &Attachment { options, fresh, takes_over, dry_run })?;
    if dry_run {
        call.reporter.progress("this was a dry run: nothing was started");
    }
    Ok(Worktrees::from_iter([record]))
}

/// Jumps to the worker's tmux window, or else shows its terminal on this process's own. `None` is for a window.
pub(crate) fn show(call: &Call, name: &Name) -> Result<Option<Parting>> {
    let workspace = open(call)?;
    let worker = worker::observe(&workspace.repo, &workspace.store, workspace.store.get(name)?)?.worker;
    let Some((terminal, socket)) = worker.live_terminal().and_then(|it| Some((it, it.socket.as_ref()?))) else {
        return Ok(Some(Parting::WorkerEnded));
    };
    match terminal.tmux.as_ref().and_then(|server| Window::find(server, socket)) {
        Some(window) => window.jump().map(|()| None),
        None if !viewer::has_terminal() => {
            bail!(Kind::Refused.because(format!("{name} has no window, and this is no terminal")))
        }
        None => viewer::view(socket, &call.cancel, |_| ()).map(Some),
    }
}
