//! What every part of a supervisor works with: its job, its record and its log.

use std::cell::{Cell, OnceCell, RefCell};
use std::fs::File;
use std::io::Write;
use std::time::{Duration, Instant};

use rustix::fs::OFlags;

use super::waiter::Waiter;
use crate::console::host::Host;
use crate::error::Result;
use crate::git::Repo;
use crate::store::timeline::{Author, ChangeKind, TimelineEntry};
use crate::store::{Name, Record, RecordDir, Store, Worker};
use crate::worker::inbox::{self, Message};
use crate::worker::job::Job;
use crate::worker::transition;
use crate::worktree::notify::{self, NotifyEvent};
use crate::worktree::secrets::Secrets;

const MAX_NOTE_LETTERS: usize = 2000;

/// One worker's supervisor. The other files of `supervisor` add its methods.
pub(super) struct Supervisor<'a> {
    pub(super) repo: &'a Repo,
    pub(super) store: Store,
    pub(super) name: &'a Name,
    pub(super) record_dir: RecordDir,
    pub(super) job: Job,
    pub(super) waiter: Waiter,
    pub(super) log: File,
    /// The terminal of an interactive worker.
    pub(super) console: OnceCell<Host>,
    pub(super) is_launcher_waiting: Cell<bool>,
    /// Each wait for the agent's service puts it off.
    pub(super) deadline: Cell<Option<Instant>>,
    /// The messages that a run has been given, whether or not its model got them.
    pub(super) offered: RefCell<Vec<Message>>,
}

impl Supervisor<'_> {
    pub(super) fn update(&self, change: impl FnOnce(&mut Worker)) -> Result<Record> {
        if self.is_launcher_waiting.get() {
            // The launcher updates the state file, once for its whole batch.
            return self.store.update(self.name, |record| change(&mut record.worker));
        }
        transition(self.repo, &self.store, self.name, change)
    }

    /// Closes the pipe that the launcher reads, so that it returns.
    pub(super) fn release_launcher(&self) -> Result<()> {
        self.is_launcher_waiting.set(false);
        Ok(rustix::stdio::dup2_stdout(rustix::fs::open("/dev/null", OFlags::WRONLY, rustix::fs::Mode::empty())?)?)
    }

    pub(super) fn new_messages(&self) -> Vec<Message> {
        let waiting = self.repo.reporter.warn_once_on_error(inbox::waiting(&self.record_dir, &self.repo.reporter));
        waiting.into_iter().flatten().filter(|message| !self.offered.borrow().contains(message)).collect()
    }

    /// Masked, and short enough for the record.
    pub(super) fn as_note(&self, words: &str) -> String {
        self.secrets().mask(&anstream::adapter::strip_str(words).to_string()).chars().take(MAX_NOTE_LETTERS).collect()
    }

    pub(super) fn secrets(&self) -> Secrets {
        let find = |record: Record| Secrets::find(self.repo, &record.worktree, &self.job.pass_env);
        self.store.get(self.name).map(find).unwrap_or_default()
    }

    /// `what` follows the worktree's name.
    pub(super) fn notify(&self, event: NotifyEvent, what: &str) {
        notify::send(self.repo, &self.job.hooks, event, self.name.as_str(), &format!("{} {what}", self.name));
    }

    pub(super) fn say(&self, note: &str) {
        let _ = writeln!(&self.log, "boop: {note}");
    }

    /// A warning that also goes on the timeline, where `report` shows it.
    pub(super) fn note_trouble(&self, note: &str) -> Result<()> {
        self.say(&format!("warning: {note}"));
        self.store.add_to_timeline(&TimelineEntry::new(ChangeKind::Noted, &Author::agent(Some(self.name)), Some(note))?)
    }
}

pub(super) fn deadline_after(limit: Option<Duration>) -> Option<Instant> {
    Instant::now().checked_add(limit?)
}
