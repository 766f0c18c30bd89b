//! A worker's own MCP server. It runs outside the sandbox, and the agent reaches it through named pipes.
//!
//! The agent starts a small script, which makes two pipes in the worktree's git directory and names them on a third.
//! No sandbox can make a file in another worktree's git directory, so an agent reaches no server but its own.

use std::fs::File;
use std::io::{BufRead, BufReader, Read, Write};
use std::path::PathBuf;
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};
use std::thread::{self, JoinHandle};
use std::time::{Duration, Instant};

use rustix::fs::OFlags;

use super::context::Supervisor;
use super::waiter::GRACE;
use crate::error::{AtPath, Context, Result};
use crate::files::{self, Access};
use crate::git::Checkout;
use crate::process::family::{ProcessFamily, ProcessId};
use crate::store::Name;
use crate::{process, text};

const SCRIPT_NAME: &str = "boop-mcp.sh";
/// The pipes lose their names once they are open, so that nobody else can open them.
const SCRIPT: &str = r#"cd {directory} && mkfifo -m 600 $$.in $$.out && echo $$ >>listen || exit
exec 3>$$.in 4<$$.out 5<&0
rm -f $$.in $$.out
cat <&5 >&3 2>/dev/null 4<&- &
exec cat <&4 3>&- 5<&-
"#;

/// An agent may start a server for each of its subagents.
const MAX_SERVERS: usize = 32;
const CONNECT_PATIENCE: Duration = Duration::from_secs(5);

/// Takes connections for one run of an agent. Dropping it ends the servers.
pub(super) struct ToolServer {
    pub(super) script: PathBuf,
    directory: PathBuf,
    listen: File,
    is_closed: Arc<AtomicBool>,
    listener: Option<JoinHandle<Vec<ProcessId>>>,
}

/// What each server is started from.
struct Starter {
    program: PathBuf,
    main: PathBuf,
    name: Name,
    directory: PathBuf,
    log: File,
}

impl Supervisor<'_> {
    /// `None` if the agent gets no server.
    pub(super) fn open_tool_server(&self, checkout: &Checkout) -> Result<Option<ToolServer>> {
        let Some(program) = self.job.mcp_server.clone() else { return Ok(None) };
        if let Some(file) = self.clear_mcp_settings(checkout)? {
            self.say(&format!("the agent gets no tools of boop's, as {} is the project's", file.display()));
            return Ok(None);
        }
        // An agent may run the script outside its own sandbox, so it lies where nothing in there can write.
        let (script, directory) = (self.record_dir.0.join(SCRIPT_NAME), checkout.git_dir.join("boop-mcp"));
        let content = SCRIPT.replace("{directory}", &text::quote(directory.display()));
        files::replace(&script, content.as_bytes(), Access::Private)?;
        files::remove(&directory)?;
        files::make_pipe(&directory.join("listen"))?;
        // Open for writing too, it has no end when a script closes it.
        let listen = files::open_pipe(&directory.join("listen"), OFlags::RDWR).at("open a pipe in", &directory)?;
        let (main, name) = (self.repo.main_or_root().to_owned(), self.name.clone());
        let starter = Starter { program, main, name, directory: directory.clone(), log: self.log.try_clone()? };
        let (names, is_closed) = (listen.try_clone()?, Arc::<AtomicBool>::default());
        let is_over = Arc::clone(&is_closed);
        let listener = Some(thread::spawn(move || starter.serve(names, &is_over)));
        Ok(Some(ToolServer { script, directory, listen, is_closed, listener }))
    }

    /// Removes the agent's file in the worktree that names the script, if that is all boop's. Gives one that stays.
    pub(super) fn clear_mcp_settings(&self, checkout: &Checkout) -> Result<Option<PathBuf>> {
        let Some(name) = &self.job.agent.mcp.file else { return Ok(None) };
        let (path, written) = (checkout.path.join(&name.0), std::fs::read(self.record_dir.mcp_settings()).ok());
        let is_as_written = files::open_plain(&path).zip(written).is_some_and(|(file, written)| {
            let mut content = Vec::new();
            file.take(written.len() as u64 + 1).read_to_end(&mut content).is_ok() && content == written
        });
        if is_as_written && !checkout.tracks(&name.0)? {
            files::remove_file(&path);
            path.parent().map(files::remove_if_empty);
        }
        Ok(Some(name.0.clone()).filter(|_| files::exists(&path)))
    }

    /// A change that the agent has made to that file is its work, and is no longer hidden from commits.
    pub(super) fn close_tool_server(&self, server: ToolServer, checkout: &Checkout) -> Result<()> {
        drop(server);
        let Some(file) = self.clear_mcp_settings(checkout)? else { return Ok(()) };
        self.store.update(self.name, |record| record.worktree.seeded.retain(|seeded| *seeded != file))?;
        let note =
            format!("the agent has changed {}, which may still name boop's server and be ignored", file.display());
        self.note_trouble(&note)
    }
}

impl Starter {
    /// Gives the servers that may still be running.
    fn serve(&self, names: File, is_closed: &AtomicBool) -> Vec<ProcessId> {
        let (mut names, mut servers) = (BufReader::new(names), Vec::<ProcessId>::new());
        loop {
            let mut line = Vec::new();
            if (&mut names).take(32).read_until(b'\n', &mut line).is_err() || is_closed.load(Ordering::SeqCst) {
                return servers;
            }
            servers.retain(|server| server.is_alive());
            if let Ok(number) = String::from_utf8_lossy(&line).trim().parse() {
                match self.start(number, servers.len(), is_closed) {
                    Ok(server) => servers.extend(server),
                    Err(error) => drop(writeln!(&self.log, "boop: warning: its tools did not start: {error:#}")),
                }
            }
        }
    }

    fn start(&self, number: u32, running: usize, is_closed: &AtomicBool) -> Result<Option<ProcessId>> {
        let pipe = |ending: &str| self.directory.join(format!("{number}.{ending}"));
        let Ok(requests) = files::open_pipe(&pipe("in"), OFlags::RDONLY) else { return Ok(None) };
        // The script opens this one second. Until then it has no reader, and cannot be opened.
        let began = Instant::now();
        let answers = loop {
            match files::open_pipe(&pipe("out"), OFlags::WRONLY) {
                Err(_) if is_closed.load(Ordering::SeqCst) => return Ok(None),
                Err(_) if began.elapsed() < CONNECT_PATIENCE => thread::sleep(Duration::from_millis(2)),
                opened => break opened.at("open", &pipe("out"))?,
            }
        };
        (running < MAX_SERVERS).then_some(()).with_context(|| format!("it has {MAX_SERVERS} servers already"))?;
        // The worktree's own variables are left out: its PATH leads to programs that the agent can write.
        let mut command = process::command(&self.program, &self.main);
        command.arg("mcp").env("BOOP_MAIN", &self.main).env("BOOP_NAME", self.name.as_str()).env("BOOP_PHASE", "work");
        // The supervisor collects every child that ends.
        let child = process::start(command.stdin(requests).stdout(answers).stderr(self.log.try_clone()?))?;
        Ok(ProcessId::of(child.id()))
    }
}

impl Drop for ToolServer {
    fn drop(&mut self) {
        self.is_closed.store(true, Ordering::SeqCst);
        // A full pipe wakes the listener too, and must not hold this up.
        let _ = rustix::fs::fcntl_setfl(&self.listen, OFlags::NONBLOCK);
        let _ = self.listen.write_all(b"\n");
        let mut servers = self.listener.take().and_then(|listener| listener.join().ok()).unwrap_or_default();
        servers.retain(|server| server.is_alive());
        ProcessFamily::default().with(servers).end(GRACE);
        let _ = files::remove(&self.directory);
    }
}
