//! Running one command, and asserting on how it ended.

use std::ffi::OsStr;
use std::io::{Seek, Write};
use std::path::Path;
use std::process::{Child, Command, Output, Stdio};
use std::sync::mpsc;
use std::time::Duration;

use assert_cmd::assert::{Assert, OutputAssertExt};
use predicates::str::contains;
use serde_json::Value;

pub(super) const PATIENCE: Duration = Duration::from_secs(180);

#[must_use]
pub(crate) struct Cmd(Command);

#[derive(Debug)]
pub(crate) struct Ran {
    /// `None` when a signal ended it.
    pub(crate) code: Option<i32>,
    pub(crate) stdout: String,
    pub(crate) stderr: String,
}

impl Cmd {
    pub(super) fn new(mut command: Command) -> Cmd {
        command.stdin(Stdio::null()).stdout(Stdio::piped()).stderr(Stdio::piped());
        Cmd(command)
    }

    pub(crate) fn arg(self, argument: impl AsRef<OsStr>) -> Cmd {
        self.args([argument])
    }

    pub(crate) fn args(mut self, arguments: impl IntoIterator<Item = impl AsRef<OsStr>>) -> Cmd {
        self.0.args(arguments);
        self
    }

    pub(crate) fn env(mut self, name: &str, value: impl AsRef<OsStr>) -> Cmd {
        self.0.env(name, value);
        self
    }

    /// A relative directory is from the main worktree.
    pub(crate) fn at(mut self, directory: impl AsRef<Path>) -> Cmd {
        let directory = self.0.get_current_dir().unwrap().join(directory);
        self.0.current_dir(directory);
        self
    }

    pub(crate) fn stdin(mut self, content: impl AsRef<[u8]>) -> Cmd {
        let mut file = tempfile::tempfile().unwrap();
        file.write_all(content.as_ref()).and_then(|()| file.rewind()).unwrap();
        self.0.stdin(file);
        self
    }

    /// In place of no input, and of pipes that stay open for as long as an orphan has them.
    pub(crate) fn streams(
        mut self,
        stdin: impl Into<Stdio>,
        stdout: impl Into<Stdio>,
        stderr: impl Into<Stdio>,
    ) -> Cmd {
        self.0.stdin(stdin).stdout(stdout).stderr(stderr);
        self
    }

    /// As a shell starts a job, so that `kill 0` or a signal to `-PID` reaches it and not the tests.
    pub(crate) fn in_own_group(mut self) -> Cmd {
        std::os::unix::process::CommandExt::process_group(&mut self.0, 0);
        self
    }

    /// Starts it in the background; [`Ran::of`] collects it.
    pub(crate) fn start(mut self) -> Child {
        self.0.spawn().unwrap()
    }

    #[track_caller]
    pub(crate) fn run(self) -> Ran {
        Ran::of(self.start())
    }

    /// Runs it for assertions that show its arguments and output when they fail.
    #[track_caller]
    fn assert(self) -> Assert {
        let arguments = format!("{:?}", self.0.get_args().collect::<Vec<_>>());
        output_of(self.start()).assert().append_context("arguments", arguments)
    }

    #[track_caller]
    pub(crate) fn exits(self, code: i32) -> Ran {
        Ran::from(self.assert().code(code).get_output())
    }

    #[track_caller]
    pub(crate) fn ok(self) -> Ran {
        self.exits(0)
    }

    /// Fails with `code`, saying `cause` on stderr.
    #[track_caller]
    pub(crate) fn fails(self, code: i32, cause: &str) -> Ran {
        Ran::from(self.assert().code(code).stderr(contains(cause)).get_output())
    }

    /// Adds `--json`, and succeeds.
    #[track_caller]
    pub(crate) fn json(self) -> Value {
        self.json_exiting(0)
    }

    #[track_caller]
    pub(crate) fn json_exiting(self, code: i32) -> Value {
        self.arg("--json").exits(code).json()
    }

    /// Has boop die, as by `kill -9`, at a named crash point.
    #[track_caller]
    pub(crate) fn crashes_at(self, point: &str) {
        let ran = self.env("BOOP_CRASH_AT", point).run();
        assert!(matches!(ran.code, None | Some(137)), "{point} was not reached: {ran:?}");
    }
}

/// Also waits for the pipes to close, so a process that keeps one open fails the test.
#[track_caller]
fn output_of(child: Child) -> Output {
    let (sender, ended) = mpsc::channel();
    std::thread::spawn(move || sender.send(child.wait_with_output().unwrap()));
    ended.recv_timeout(PATIENCE).expect("the command hangs")
}

impl From<&Output> for Ran {
    fn from(output: &Output) -> Ran {
        let text = |bytes| String::from_utf8_lossy(bytes).into_owned();
        Ran { code: output.status.code(), stdout: text(&output.stdout), stderr: text(&output.stderr) }
    }
}

impl Ran {
    #[track_caller]
    pub(crate) fn of(child: Child) -> Ran {
        Ran::from(&output_of(child))
    }

    #[track_caller]
    pub(crate) fn json(&self) -> Value {
        let json: Value = serde_json::from_str(&self.stdout).unwrap_or_else(|error| panic!("{error}: {self:?}"));
        assert_eq!(json["version"], 1);
        json
    }
}
