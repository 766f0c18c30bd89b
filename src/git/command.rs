//! The one builder of git commands.

use std::ffi::OsStr;
use std::io::{self, BufRead, BufReader, IsTerminal};
use std::os::unix::ffi::OsStrExt;
use std::os::unix::process::ExitStatusExt;
use std::path::{Path, PathBuf};
use std::process::{Child, Command, Stdio};
use std::thread;
use std::time::Duration;

use super::url::hide_passwords;
use crate::error::{Context, Failure, Kind, Result, bail};
use crate::process::{self, Cancel, Input, Isolation};
use crate::text;

/// A git command that is being put together.
pub(super) struct Git {
    command: Command,
    input: Input,
    isolation: Isolation,
}

/// The exit code and the output of a git command.
pub(super) struct Finished {
    pub(super) code: i32,
    pub(super) stdout: Vec<u8>,
    pub(super) stderr: String,
}

impl Git {
    pub(super) fn at(directory: &Path) -> Git {
        let mut command = process::command("git", directory);
        // Looking must never take the index lock that an agent's commit needs.
        command
            .env("GIT_OPTIONAL_LOCKS", "0")
            .env("LANGUAGE", "en")
            .env(process::gits::STARTER, &*process::gits::THIS_STARTER);
        // `git --literal-pathspecs boop` and the like export these, and they would change what boop's paths mean.
        for how in ["LITERAL", "GLOB", "NOGLOB", "ICASE"] {
            command.env_remove(format!("GIT_{how}_PATHSPECS"));
        }
        Git { command, input: Input::Nothing, isolation: Isolation::None }
    }

    pub(super) fn arg(mut self, argument: impl AsRef<OsStr>) -> Git {
        self.command.arg(argument);
        self
    }

    pub(super) fn args(mut self, arguments: impl IntoIterator<Item = impl AsRef<OsStr>>) -> Git {
        self.command.args(arguments);
        self
    }

    pub(super) fn env(mut self, name: &str, value: impl AsRef<OsStr>) -> Git {
        self.command.env(name, value);
        self
    }

    pub(super) fn without_env(mut self, name: &str) -> Git {
        self.command.env_remove(name);
        self
    }

    pub(super) fn input(mut self, input: impl Into<Vec<u8>>) -> Git {
        self.input = Input::Bytes(input.into());
        self
    }

    pub(super) fn input_paths(self, paths: impl IntoIterator<Item = impl AsRef<Path>>) -> Git {
        let ended = paths.into_iter().flat_map(|path| [path.as_ref().as_os_str().as_bytes(), b"\0"].concat());
        self.input(ended.collect::<Vec<_>>())
    }

    /// Keeps `lock` held for as long as the command runs, whatever becomes of boop.
    pub(super) fn holding(mut self, lock: std::fs::File) -> Git {
        self.input = Input::Lock(lock);
        self
    }

    /// Like [`Git::holding`], and Ctrl-C does not reach the command.
    pub(super) fn outliving(mut self, lock: std::fs::File) -> Git {
        self.isolation = Isolation::OwnSession;
        self.holding(lock)
    }

    /// Keeps a short command from a signal to boop's process group, which would leave its lock files behind.
    pub(super) fn in_own_group(mut self) -> Git {
        self.isolation = Isolation::OwnGroup;
        self
    }

    /// Runs the command, leaving the exit code to the caller.
    pub(super) fn attempt(&self) -> Result<Finished> {
        self.trace();
        let output = process::capture(&self.command, &self.input, self.isolation)?;
        // What a killed git printed is no answer, and its death says nothing about the repository.
        if let Some(signal) = output.status.signal() {
            bail!("git {} was ended by signal {signal}", self.verb());
        }
        Ok(Finished::new(output.status, output.stdout, &output.stderr))
    }

    pub(super) fn run(self) -> Result<Vec<u8>> {
        let mut pause = Duration::from_millis(10);
        loop {
            let finished = self.attempt()?;
            if finished.code == 0 {
                return Ok(finished.stdout);
            }
            if !finished.lost_a_race() || pause > Duration::from_secs(1) {
                return Err(self.failure(&finished).into());
            }
            thread::sleep(pause);
            pause *= 2;
        }
    }

    pub(super) fn text(self) -> Result<String> {
        Ok(String::from_utf8_lossy(&self.run()?).trim_end_matches('\n').to_owned())
    }

    /// The output of a command that was given `-z`.
    pub(super) fn paths(self) -> Result<Vec<PathBuf>> {
        Ok(fields(&self.run()?).map(path).collect())
    }

    /// Runs a command that answers "no" with exit code 1, and gives `None` for that.
    pub(super) fn answer(self) -> Result<Option<Vec<u8>>> {
        let finished = self.attempt()?;
        match finished.code {
            0 => Ok(Some(finished.stdout)),
            1 => Ok(None),
            _ => Err(self.failure(&finished).into()),
        }
    }

    /// Runs a command that talks to a remote, and fails it when `limit` has passed.
    pub(super) fn over_network(self, limit: Duration, cancel: &Cancel) -> Result<Vec<u8>> {
        self.finish_over_network(limit, cancel).map(|finished| finished.stdout)
    }

    /// Like [`Git::over_network`], with what the remote said too.
    pub(super) fn finish_over_network(mut self, limit: Duration, cancel: &Cancel) -> Result<Finished> {
        if !std::io::stdin().is_terminal() {
            process::leave_terminal(&mut self.command).env("GIT_TERMINAL_PROMPT", "0");
        }
        self.trace();
        let Some(output) = process::capture_within(&mut self.command, limit, cancel)? else {
            return Err(Kind::Git.because(format!("no answer within {}", humantime::format_duration(limit))).into());
        };
        let finished = Finished::new(output.status, output.stdout, &output.stderr);
        if finished.code == 0 { Ok(finished) } else { Err(self.failure(&finished).into()) }
    }

    /// Runs a command whose output may be too large for memory, and has `read` take all of that in.
    pub(super) fn stream<T>(self, read: impl FnOnce(&mut dyn BufRead) -> Result<T>) -> Result<T> {
        self.trace();
        let child = process::stream(&self.command, &self.input, Isolation::OwnSession)?;
        let mut output = BufReader::new(&child);
        let result = read(&mut output)?;
        // duct waits for the child at the end of its output.
        io::copy(&mut output, &mut io::sink())?;
        let ended = child.try_wait()?.context("lost track of git")?;
        let finished = Finished::new(ended.status, Vec::new(), &ended.stderr);
        if finished.code == 0 { Ok(result) } else { Err(self.failure(&finished).into()) }
    }

    /// Starts a command to talk with. It ends by itself when boop does, at the end of its input.
    pub(super) fn converse(mut self) -> Result<Child> {
        self.trace();
        process::leave_terminal(&mut self.command);
        process::start(self.command.stdin(Stdio::piped()).stdout(Stdio::piped()).stderr(Stdio::piped()))
    }

    /// For a caller that gives it a terminal or a pager.
    pub(super) fn into_command(self) -> Command {
        self.trace();
        self.command
    }

    fn verb(&self) -> String {
        let mut words = self.command.get_args().map(OsStr::to_string_lossy);
        words.find(|word| !word.starts_with('-') && !word.contains('=')).unwrap_or_default().into_owned()
    }

    pub(super) fn failure(&self, finished: &Finished) -> Failure {
        let said = match finished.stderr.as_str() {
            "" => format!("exit code {}", finished.code),
            said => said.to_owned(),
        };
        let failure = Kind::Git.because(format!("git {} failed: {said}", self.verb()));
        let says = |signs: &[&str]| signs.iter().any(|sign| said.contains(sign));
        if says(&["index file smaller", "index file corrupt", "/commondir", " is empty\n"]) {
            failure.hint("run `git boop doctor --fix`")
        } else if says(&[".lock': File exists"]) {
            failure.hint("try again; `git boop doctor` says whether a running git can hold that lock")
        } else {
            failure
        }
    }

    fn trace(&self) {
        if log::log_enabled!(log::Level::Debug) {
            let directory = self.command.get_current_dir().unwrap_or(Path::new("."));
            let words: Vec<_> = self.command.get_args().map(|word| text::quote(word.display())).collect();
            log::debug!(
                "{}",
                hide_passwords(&format!("git -C {} {}", text::quote(directory.display()), words.join(" ")))
            );
        }
    }
}

impl Finished {
    fn new(status: std::process::ExitStatus, stdout: Vec<u8>, stderr: &[u8]) -> Finished {
        Finished {
            code: process::exit_code(status),
            stdout,
            stderr: hide_passwords(String::from_utf8_lossy(stderr).trim()),
        }
    }

    /// Other programs do not take boop's locks, so git may meet their half-written files.
    fn lost_a_race(&self) -> bool {
        const SIGNS: &[&str] = &[
            "/commondir",
            "/locked' for writing",
            "bad object worktrees/",
            "could not lock config",
            "packed-refs.lock",
            "index.lock': File exists",
            "cannot lock references",
        ];
        SIGNS.iter().any(|sign| self.stderr.contains(sign))
    }
}

pub(super) fn fields(output: &[u8]) -> impl Iterator<Item = &[u8]> {
    output.split(|&byte| byte == 0).filter(|field| !field.is_empty())
}

pub(super) fn path(bytes: &[u8]) -> PathBuf {
    OsStr::from_bytes(bytes).into()
}
