//! One run of a trial's command, which may be cut short.

use std::fmt;
use std::fs::{self, File};
use std::io::Write;
use std::os::unix::process::ExitStatusExt;
use std::process::{ExitStatus, Stdio};
use std::time::{Duration, Instant};

use super::kill::Kill;
use super::{PATIENCE, within};
use crate::support::World;

#[derive(Clone, Copy)]
pub(super) struct Threat {
    pub(super) kill: Kill,
    pub(super) delay: Duration,
}

pub(super) struct Attempt {
    arguments: String,
    /// `None` when the command ended before its moment.
    sent: Option<Threat>,
    /// `None` when it hung.
    status: Option<ExitStatus>,
    pub(super) took: Duration,
    pub(super) stdout: String,
    pub(super) stderr: String,
}

impl Attempt {
    /// `number` names the files of its output, which orphans may go on writing to.
    pub(super) fn make(world: &World, number: usize, arguments: &str, threat: Option<Threat>) -> Attempt {
        let [stdout, stderr] = ["stdout", "stderr"].map(|stream| world.root.join(format!("{stream}-{number}")));
        let trace_path = world.root.join("trace");
        let mut trace = File::options().create(true).append(true).open(&trace_path).unwrap();
        let mut note = |text: String| trace.write_all(format!("== {text}\n").as_bytes()).unwrap();
        note(format!("git boop {arguments}"));

        let command = world.command("git-boop").args(shlex::split(arguments).unwrap()).env("GIT_TRACE", trace_path);
        let command = command.streams(Stdio::null(), File::create(&stdout).unwrap(), File::create(&stderr).unwrap());
        let mut child = command.in_own_group().start();
        let began = Instant::now();
        let sent = threat.filter(|threat| !within(threat.delay, || child.try_wait().unwrap().is_some()));
        if let Some(threat) = sent {
            threat.kill.send(world, &child);
            note(format!("kill: {:?}", threat.kill));
        }
        within(PATIENCE, || child.try_wait().unwrap().is_some());
        let (status, took) = (child.try_wait().unwrap(), began.elapsed());
        if status.is_none() {
            child.kill().unwrap();
        }
        child.wait().unwrap();
        let [stdout, stderr] = [stdout, stderr].map(|path| String::from_utf8_lossy(&fs::read(path).unwrap()).into());
        Attempt { arguments: arguments.to_owned(), sent, status, took, stdout, stderr }
    }

    pub(super) fn code(&self) -> Option<i32> {
        self.status?.code()
    }

    /// The kill that cut it short. A command that exits with 0 or 3 claims to have run to its end.
    pub(super) fn killed_by(&self) -> Option<Kill> {
        let (kill, status) = (self.sent?.kill, self.status?);
        let signal = kill.signal().as_raw();
        let gave_up = kill.signal() != Kill::Process.signal() && matches!(status.code(), Some(1 | 130 | 143));
        // The command may have just ended when everything is killed, and its workers have not.
        (status.signal() == Some(signal) || gave_up || kill == Kill::Everything).then_some(kill)
    }
}

impl fmt::Display for Attempt {
    fn fmt(&self, out: &mut fmt::Formatter) -> fmt::Result {
        write!(out, "$ git boop {}  [", self.arguments)?;
        if let Some(Threat { kill, delay }) = self.sent {
            write!(out, "{kill:?} at {delay:.1?}; ")?;
        }
        let ending = self.status.map_or("hung".to_owned(), |status| status.to_string());
        writeln!(out, "{ending} after {:.1?}]", self.took)?;
        self.stderr.lines().chain(self.stdout.lines()).try_for_each(|line| writeln!(out, "    {line}"))
    }
}
