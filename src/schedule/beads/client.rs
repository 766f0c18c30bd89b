//! What a loop asks of `bd`.

use std::collections::HashMap;

use serde::Deserialize;
use serde::de::DeserializeOwned;
use serde_json::Value;

use super::issue::{DISCOVERED_FROM, Issue, Status};
use super::program::{Program, is_refusal};
use crate::error::{Kind, Result};
use crate::process::Cancel;
use crate::schedule::task::TaskId;
use crate::store::Variables;

/// What has come of renewing a lease.
#[derive(PartialEq, Eq)]
pub(super) enum Renewal {
    Renewed,
    /// This bd has no leases, or none in its present mode.
    Unsupported,
}

#[derive(Deserialize)]
struct Setting {
    value: String,
}

/// Asks `bd` in the name of one actor.
pub(super) struct Client<'a> {
    pub(super) program: &'a Program,
    pub(super) actor: String,
}

impl Client<'_> {
    /// The variables with which `bd` in a worktree uses the same database, starts no server, and may close the issue.
    pub(super) fn variables(&self) -> Variables {
        Variables::from([
            ("BEADS_DIR".to_owned(), self.program.database.display().to_string()),
            ("BEADS_DOLT_AUTO_START".to_owned(), "0".to_owned()),
            ("BEADS_ACTOR".to_owned(), self.actor.clone()),
        ])
    }

    pub(super) fn is_assignee_of(&self, issue: &Issue) -> bool {
        issue.assignee.as_ref() == Some(&self.actor)
    }

    pub(super) fn has_claimed(&self, issue: &Issue) -> bool {
        issue.status == Status::InProgress && self.is_assignee_of(issue)
    }

    /// Nothing cancels it, as Ctrl-C must not cut a claim in two.
    fn call<T: DeserializeOwned>(&self, words: &[&str]) -> Result<T> {
        self.program.call(&self.actor, words, &Cancel::default())
    }

    fn act(&self, words: &[&str]) -> Result<()> {
        self.call::<Value>(words).map(drop)
    }

    fn list(&self, words: &[&str], cancel: &Cancel) -> Result<Vec<Issue>> {
        Ok(self.program.call::<Option<_>>(&self.actor, words, cancel)?.unwrap_or_default())
    }

    pub(super) fn ready(&self, cancel: &Cancel) -> Result<Vec<Issue>> {
        self.list(&["ready", "-n", "0"], cancel)
    }

    pub(super) fn unclosed(&self, cancel: &Cancel) -> Result<Vec<Issue>> {
        self.list(&["list", "-n", "0"], cancel)
    }

    /// Whether a dependency of any kind holds the issue up. Each kind has rules of its own, so bd is to judge.
    pub(super) fn is_waiting(&self, id: &TaskId) -> Result<bool> {
        Ok(self.list(&["blocked"], &Cancel::default())?.iter().any(|issue| issue.id == *id))
    }

    pub(super) fn setting(&self, key: &str) -> Result<String> {
        Ok(self.call::<Setting>(&["config", "get", key])?.value)
    }

    pub(super) fn show(&self, id: &TaskId) -> Result<Issue> {
        // bd also answers for an id that merely starts the same.
        let found = self.call::<Vec<Issue>>(&["show", &id.0])?.into_iter().find(|issue| issue.id == *id);
        Ok(found.ok_or(Kind::Tracker.because(format!("the tracker has no issue {id}")))?)
    }

    /// `None` for an issue that has been deleted.
    pub(super) fn find(&self, id: &TaskId) -> Result<Option<Issue>> {
        match self.show(id) {
            // `show` fails alike for an unknown id and a broken database; asking for children tells them apart.
            Err(error) if is_refusal(&error) => self.children(id)?.map_or(Ok(None), |_| Err(error)),
            shown => shown.map(Some),
        }
    }

    /// `None` when there is no such issue.
    pub(super) fn children(&self, id: &TaskId) -> Result<Option<Vec<Issue>>> {
        let mut by_parent: HashMap<TaskId, Option<Vec<Issue>>> = self.call(&["show", &id.0, "--children"])?;
        Ok(by_parent.remove(id).map(Option::unwrap_or_default))
    }

    pub(super) fn claim(&self, id: &TaskId) -> Result<()> {
        self.act(&["update", &id.0, "--claim"])
    }

    /// Opens the issue for this actor alone.
    pub(super) fn reserve(&self, id: &TaskId) -> Result<()> {
        self.act(&["update", &id.0, "--status", "open", "--assignee", &self.actor])
    }

    pub(super) fn renew(&self, id: &TaskId, cancel: &Cancel) -> Result<Renewal> {
        let is_unsupported = |said: &str| said.contains("unknown command") || said.contains("not supported");
        match self.program.call::<Value>(&self.actor, &["heartbeat", &id.0], cancel) {
            Err(error) if is_unsupported(&error.to_string()) => Ok(Renewal::Unsupported),
            renewed => renewed.map(|_| Renewal::Renewed),
        }
    }

    /// An issue that keeps its assignee cannot be claimed again, even once it is open.
    pub(super) fn give_back(&self, id: &TaskId, status: &str, note: Option<&str>) -> Result<()> {
        let note = note.map(|note| format!("--append-notes=git boop: {note}"));
        self.act(
            &["update", &id.0, "--status", status, "--assignee", ""]
                .into_iter()
                .chain(note.as_deref())
                .collect::<Vec<_>>(),
        )
    }

    pub(super) fn close(&self, id: &TaskId, reason: &str) -> Result<()> {
        self.act(&["close", &id.0, &format!("--reason={reason}")])
    }

    pub(super) fn create(&self, title: &str, description: &str, flags: &[&str]) -> Result<TaskId> {
        let (title, description) = (format!("--title={title}"), format!("--description={description}"));
        Ok(self.call::<Issue>(&[&["create", &title, &description], flags].concat())?.id)
    }

    pub(super) fn create_discovered(&self, title: &str, text: &str, from: &TaskId) -> Result<TaskId> {
        self.create(title, text, &[&format!("--deps={DISCOVERED_FROM}:{from}")])
    }

    /// A deferred issue is not ready until a person reopens it.
    pub(super) fn defer(&self, id: &TaskId) -> Result<()> {
        self.act(&["update", &id.0, "--status", "deferred"])
    }

    pub(super) fn add_dependency(&self, waiting: &TaskId, needed: &TaskId) -> Result<()> {
        self.act(&["dep", "add", &waiting.0, &needed.0])
    }
}
