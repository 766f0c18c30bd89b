//! A change of one branch that git holds locked, and that is made only when boop says so.

use std::io::{BufRead, BufReader, Read, Write};
use std::process::Child;
use std::thread::{self, JoinHandle};

use super::command::Git;
use super::{Branch, Oid};
use crate::error::{Context, Result};

/// A running `git update-ref --stdin`. Dropping it abandons whatever was not committed.
pub(super) struct Transaction {
    git: Child,
    /// Read all along: a hook that fills the pipe would stop git.
    complaints: Option<JoinHandle<String>>,
}

impl Transaction {
    pub(super) fn start(git: Git, reason: &str) -> Result<Transaction> {
        let mut git = git.args(["-c", "core.fsync=reference", "update-ref", "-m", reason, "--stdin"]).converse()?;
        let mut stderr = git.stderr.take().context("git has no pipes")?;
        let complaints = thread::spawn(move || {
            let mut said = Vec::new();
            let _ = stderr.read_to_end(&mut said);
            String::from_utf8_lossy(said.trim_ascii()).into_owned()
        });
        Ok(Transaction { git, complaints: Some(complaints) })
    }

    /// Locks the branch at `old`. The inner error is what git said.
    pub(super) fn prepare(&mut self, branch: &Branch, old: Option<Oid>, new: Oid) -> Result<Result<(), String>> {
        let old = old.unwrap_or(Oid(new.0.kind().null()));
        self.ask(&format!("start\nupdate {} {new} {old}\nprepare", branch.to_ref()), "prepare: ok")
    }

    pub(super) fn commit(mut self) -> Result<Result<(), String>> {
        self.ask("commit", "commit: ok")
    }

    fn ask(&mut self, commands: &str, answer: &str) -> Result<Result<(), String>> {
        let (input, output) = self.git.stdin.as_mut().zip(self.git.stdout.as_mut()).context("git has no pipes")?;
        let was_sent = writeln!(input, "{commands}").is_ok();
        if was_sent && BufReader::new(output).lines().map_while(Result::ok).any(|line| line == answer) {
            return Ok(Ok(()));
        }
        Ok(Err(self.complaints.take().and_then(|reader| reader.join().ok()).unwrap_or_default()))
    }
}

impl Drop for Transaction {
    fn drop(&mut self) {
        // Waiting closes its input first.
        let _ = self.git.wait();
    }
}
