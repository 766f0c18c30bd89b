//! The `bd` program, run against the main checkout's database.

use std::collections::HashMap;
use std::path::PathBuf;

use serde::Deserialize;
use serde::de::DeserializeOwned;
use serde_json::Value;

use crate::error::{Context, Kind, Result, bail};
use crate::process::{self, Input, Isolation};
use crate::schedule::task::{DEFAULT_PRIORITY, TaskId};
use crate::store::Variables;
use crate::text;
use crate::workspace::Workspace;

const DISCOVERED_FROM: &str = "discovered-from";

/// An issue's status in beads.
#[derive(Debug, Clone, PartialEq, Eq, Deserialize)]
#[serde(rename_all = "snake_case")]
pub(super) enum Status {
    Open,
    InProgress,
    Blocked,
    Closed,
    #[serde(untagged)]
    Other(String),
}

/// The types of issue that a loop treats apart.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq, Deserialize)]
#[serde(rename_all = "snake_case")]
pub(super) enum IssueType {
    Epic,
    Feature,
    #[default]
    #[serde(other)]
    Other,
}

/// An issue, as `bd --json` prints it.
#[derive(Debug, Clone, Deserialize)]
pub(super) struct Issue {
    pub(super) id: TaskId,
    pub(super) title: String,
    pub(super) status: Status,
    #[serde(default = "default_priority")]
    pub(super) priority: i64,
    #[serde(default)]
    pub(super) issue_type: IssueType,
    pub(super) description: Option<String>,
    pub(super) design: Option<String>,
    pub(super) acceptance_criteria: Option<String>,
    pub(super) notes: Option<String>,
    pub(super) assignee: Option<String>,
    pub(super) parent: Option<TaskId>,
    dependencies: Option<Vec<Dependency>>,
}

/// Something that an issue depends on. Only `bd show` gives these keys.
#[derive(Debug, Clone, Deserialize)]
struct Dependency {
    status: Option<Status>,
    dependency_type: Option<String>,
}

impl Issue {
    pub(super) fn is_discovered(&self) -> bool {
        self.dependencies.iter().flatten().any(|link| link.dependency_type.as_deref() == Some(DISCOVERED_FROM))
    }

    pub(super) fn waits_for_another(&self) -> bool {
        self.dependencies
            .iter()
            .flatten()
            .any(|needed| needed.status != Some(Status::Closed) && needed.dependency_type.as_deref() == Some("blocks"))
    }
}

fn default_priority() -> i64 {
    DEFAULT_PRIORITY
}

/// Runs `bd` for one loop.
pub(super) struct Client {
    main: PathBuf,
    database: PathBuf,
    /// Differs between clones and between the loops of one. It stays the same for a loop, which so knows its claims again.
    pub(super) actor: String,
}

impl Client {
    pub(super) fn new(workspace: &Workspace) -> Result<Client> {
        let main = workspace.repo.main_or_root().to_owned();
        if which::which("bd").is_err() {
            bail!(
                Kind::NotFound
                    .because("`loop` needs the beads tracker, and `bd` is not on PATH")
                    .hint("install beads, or use `git boop run` with a folder of task files")
            );
        }
        let database =
            crate::config::variable("BEADS_DIR").map_or(main.join(".beads"), |given| workspace.directory.join(given));
        if !database.is_dir() {
            bail!(
                Kind::NotFound
                    .because(format!("there is no beads database at {}", database.display()))
                    .hint("run `bd init` in the main worktree")
            );
        }
        let host = rustix::system::uname().nodename().to_string_lossy().into_owned();
        let actor =
            format!("boop@{host}-{}", &text::digest(workspace.repo.common_dir().as_os_str().as_encoded_bytes())[..6]);
        Ok(Client { main, database, actor })
    }

    /// `source` tells a loop from the others of this clone.
    pub(super) fn acting_for(self, source: &str) -> Client {
        Client { actor: format!("{}-{}", self.actor, &text::digest(source)[..4]), ..self }
    }

    /// The variables with which `bd` in a worktree uses the same database, and starts no server of its own.
    pub(super) fn variables(&self) -> Variables {
        Variables::from([
            ("BEADS_DIR".to_owned(), self.database.display().to_string()),
            ("BEADS_DOLT_AUTO_START".to_owned(), "0".to_owned()),
        ])
    }

    pub(super) fn require_server_mode(&self) -> Result<()> {
        let file = self.database.join("metadata.json");
        let metadata: Option<Value> =
            std::fs::read(&file).ok().and_then(|bytes| serde_json::from_slice(&text::unix_text(&bytes)).ok());
        if metadata.is_none_or(|metadata| metadata["dolt_mode"] != "server") {
            let hint = "run a `dolt sql-server` and move to it with `bd init --server-host HOST --server-port PORT`, or pass --jobs 1";
            bail!(Kind::Refused.because(format!("parallel work needs beads in Dolt server mode, and {} does not say `\"dolt_mode\": \"server\"`", file.display())).hint(hint));
        }
        Ok(())
    }

    /// Any failure is an error, so that a dead server never looks like an empty queue.
    fn call<T: DeserializeOwned>(&self, words: &[&str]) -> Result<T> {
        log::debug!("bd {}", words.iter().map(text::quote).collect::<Vec<_>>().join(" "));
        let mut command = process::command("bd", &self.main);
        command.env("BEADS_DIR", &self.database).args(words).args(["--json", "--actor", &self.actor]);
        // Ctrl-C must not cut a claim in two.
        let output = process::capture(&command, &Input::Nothing, Isolation::OwnSession)?;
        if !output.status.success() {
            let said = String::from_utf8_lossy(&[output.stderr, output.stdout].concat()).trim().to_owned();
            bail!(
                Kind::Tracker
                    .because(format!("`bd {}` failed: {said}", words[0]))
                    .hint("`bd doctor` checks the tracker; then run this again")
            );
        }
        let unreadable = || Kind::Tracker.because(format!("cannot read the answer of `bd {}`", words[0]));
        let mut answer: Value = serde_json::from_slice(&output.stdout).with_context(unreadable)?;
        // Later versions of bd add a version, and may wrap the answer.
        if let Some(object) = answer.as_object_mut().filter(|object| object.contains_key("schema_version")) {
            object.remove("schema_version");
            answer = object.remove("data").unwrap_or(answer);
        }
        serde_json::from_value(answer).with_context(unreadable)
    }

    fn act(&self, words: &[&str]) -> Result<()> {
        self.call::<Value>(words).map(drop)
    }

    pub(super) fn ready(&self) -> Result<Vec<Issue>> {
        Ok(self.call::<Option<_>>(&["ready", "-n", "0"])?.unwrap_or_default())
    }

    pub(super) fn show(&self, id: &TaskId) -> Result<Issue> {
        // bd also answers for an id that merely starts the same.
        let found = self.call::<Vec<Issue>>(&["show", &id.0])?.into_iter().find(|issue| issue.id == *id);
        Ok(found.ok_or(Kind::Tracker.because(format!("the tracker has no issue {id}")))?)
    }

    /// `None` for an issue that has been deleted.
    pub(super) fn find(&self, id: &TaskId) -> Result<Option<Issue>> {
        // `show` fails alike for an unknown id and a dead server; asking for children tells them apart.
        self.show(id).map(Some).or_else(|error| self.children(id)?.map_or(Ok(None), |_| Err(error)))
    }

    /// `None` when there is no such issue.
    pub(super) fn children(&self, id: &TaskId) -> Result<Option<Vec<Issue>>> {
        let mut by_parent: HashMap<TaskId, Option<Vec<Issue>>> = self.call(&["show", &id.0, "--children"])?;
        Ok(by_parent.remove(id).map(Option::unwrap_or_default))
    }

    pub(super) fn claim(&self, id: &TaskId) -> Result<()> {
        self.act(&["update", &id.0, "--claim"])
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

    /// A deferred issue is not ready until a person reopens it.
    pub(super) fn create_discovered(
        &self,
        title: &str,
        text: &str,
        from: &TaskId,
        is_deferred: bool,
    ) -> Result<TaskId> {
        let id = self.create(title, text, &[&format!("--deps={DISCOVERED_FROM}:{from}")])?;
        if is_deferred {
            self.act(&["update", &id.0, "--status", "deferred"])?;
        }
        Ok(id)
    }

    pub(super) fn add_dependency(&self, waiting: &TaskId, needed: &TaskId) -> Result<()> {
        self.act(&["dep", "add", &waiting.0, &needed.0])
    }
}
