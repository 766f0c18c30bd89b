//! A tmux window for a worker. It holds only a viewer, so closing it, or tmux, ends no worker.

use std::env;
use std::ffi::OsStr;
use std::path::{Path, PathBuf};
use std::process::{Command, Stdio};

use super::viewer;
use crate::error::{Kind, Result, bail};
use crate::process::{self, Cancel, Input, Isolation};

/// The role in which a program starts itself again in a window.
pub(crate) const ROLE: &str = "window";

pub(crate) fn require_installed() -> Result<()> {
    if which::which("tmux").is_err() {
        bail!(Kind::NotFound.because("tmux is not installed").hint("install it, or use -i and `git boop attach`"));
    }
    Ok(())
}

fn tmux(server: Option<&Path>) -> Command {
    let mut command = process::detached("tmux");
    command.args(server.into_iter().flat_map(|server| [OsStr::new("-S"), server.as_os_str()]));
    command
}

fn ask(command: &Command) -> Result<String> {
    let output = process::capture(command, &Input::Nothing, Isolation::OwnSession)?;
    if !output.status.success() {
        bail!("tmux failed: {}", String::from_utf8_lossy(&output.stderr).trim());
    }
    Ok(String::from_utf8_lossy(&output.stdout).trim_end().to_owned())
}

/// tmux reads a `#` as the start of a format, which can run a command, and a final `;` as the end of its own.
fn literal(text: &str) -> String {
    let text = text.replace('#', "##");
    text.strip_suffix(';').map_or(text.clone(), |before| format!("{before}\\;"))
}

/// The socket of the server that this process runs in.
fn own_server() -> Option<PathBuf> {
    env::var("TMUX").ok()?.rsplitn(3, ',').nth(2).map(PathBuf::from)
}

/// Adds a window to the present session, or outside tmux to that of `repository`. Gives the server's socket.
pub(crate) fn open_window(
    program: &Path,
    repository: &str,
    name: &str,
    directory: &Path,
    socket: &Path,
) -> Result<PathBuf> {
    let session = format!("boop-{}", repository.replace(|letter: char| !letter.is_alphanumeric(), "-"));
    let open = |how: &[&str]| {
        let mut command = tmux(None);
        command.args(how).args(["-d", "-P", "-F", "#{socket_path}", "-n", &literal(name)]);
        command.args(["-c", &literal(&directory.to_string_lossy()), "--"]);
        ask(command.arg(program).args([process::HELPER_FLAG, ROLE]).arg(socket)).map(PathBuf::from)
    };
    if own_server().is_some() {
        return open(&["new-window"]);
    }
    // Another command may make the session meanwhile, or its last window may close.
    let add = || open(&["new-window", "-t", &format!("={session}:")]);
    add().or_else(|_| open(&["new-session", "-s", &session])).or_else(|error| add().map_err(|_| error))
}

/// What runs in the window.
pub(crate) fn run_window(socket: &Path, cancel: &Cancel) -> Result<()> {
    let pane = env::var("TMUX_PANE").unwrap_or_default();
    let rename = |title: &str| drop(ask(tmux(None).args(["rename-window", "-t", &pane, "--", &literal(title)])));
    viewer::view(socket, cancel, rename).map(drop)
}

/// A worker's window.
pub(crate) struct Window {
    server: PathBuf,
    pane: String,
}

impl Window {
    /// The one that shows the terminal at `socket`, unless it has been closed.
    pub(crate) fn find(server: &Path, socket: &Path) -> Option<Window> {
        // tmux quotes the command, but the directory's name is random and plain.
        let mark = socket.parent()?.file_name()?.to_str()?;
        let panes =
            ask(tmux(Some(server)).args(["list-panes", "-a", "-F", "#{pane_id} #{pane_start_command}"])).ok()?;
        let pane = panes.lines().find(|line| line.contains(mark))?.split(' ').next()?;
        Some(Window { server: server.to_owned(), pane: pane.to_owned() })
    }

    /// Inside the same tmux, this switches to it. Elsewhere it returns when the user detaches.
    pub(crate) fn jump(&self) -> Result<()> {
        ask(tmux(Some(&self.server)).args(["select-window", "-t", &self.pane, ";", "select-pane", "-t", &self.pane]))?;
        if own_server().as_ref() == Some(&self.server) {
            // With nobody attached there is no client to switch.
            let _ = ask(tmux(None).args(["switch-client", "-t", &self.pane]));
        } else if viewer::has_terminal() {
            let mut command = tmux(Some(&self.server));
            command.args(["attach-session", "-t", &self.pane]).env_remove("TMUX").stdin(Stdio::inherit());
            if !process::start(&mut command)?.wait()?.success() {
                bail!("tmux could not show the window");
            }
        }
        Ok(())
    }
}
