//! The event log: a line of JSON for every change of state.

use std::borrow::Cow;
use std::fmt;
use std::io::Write;
use std::path::PathBuf;

use jiff::Timestamp;
use schemars::{JsonSchema, Schema, SchemaGenerator, json_schema};
use serde::{Serialize, Serializer};

use super::{State, Store, TaskState};
use crate::error::Result;
use crate::files::{self, Access};

const VERSION: u64 = 1;
/// A log of this size takes the place of the one before it. That is some 30,000 events.
const ROTATE_AT_BYTES: u64 = 4 << 20;

/// One line of `status --events`.
#[derive(Serialize, JsonSchema)]
pub(crate) struct LoggedEvent<'a> {
    version: u64,
    #[schemars(with = "String")]
    time: Timestamp,
    /// The worktree, the branch or the task.
    name: &'a str,
    state: StateChange,
    reason: Option<&'a str>,
}

/// What has happened.
#[derive(Debug, Clone, Copy)]
pub(crate) enum StateChange {
    Worker(State),
    Task(TaskState),
    Landed,
    /// `undo` has taken its landing back.
    Unlanded,
    /// `revert` has taken its landing out, with a new commit.
    Reverted,
    Removed,
    Restored,
}

impl fmt::Display for StateChange {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            StateChange::Worker(state) => write!(f, "{state}"),
            StateChange::Task(state) => write!(f, "task-{state}"),
            StateChange::Landed => f.write_str("landed"),
            StateChange::Unlanded => f.write_str("unlanded"),
            StateChange::Reverted => f.write_str("reverted"),
            StateChange::Removed => f.write_str("removed"),
            StateChange::Restored => f.write_str("restored"),
        }
    }
}

impl Serialize for StateChange {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        serializer.collect_str(self)
    }
}

impl JsonSchema for StateChange {
    fn schema_name() -> Cow<'static, str> {
        "StateChange".into()
    }

    fn json_schema(generator: &mut SchemaGenerator) -> Schema {
        let others = [
            StateChange::Landed,
            StateChange::Unlanded,
            StateChange::Reverted,
            StateChange::Removed,
            StateChange::Restored,
        ];
        json_schema!({ "anyOf": [
            generator.subschema_for::<State>(),
            { "description": "A task's state, as in task-landed.", "type": "string", "pattern": "^task-[a-z-]+$" },
            { "enum": others },
        ] })
    }
}

impl Store {
    pub(crate) fn events_file(&self) -> PathBuf {
        self.path("events.jsonl")
    }

    /// The events from before the log was last rotated.
    pub(crate) fn earlier_events_file(&self) -> PathBuf {
        self.events_file().with_extension("1.jsonl")
    }

    /// Nothing in boop depends on the log, so a failure to write it is only a warning.
    pub(crate) fn log_event(&self, name: &str, state: StateChange, reason: Option<&str>) {
        let event = LoggedEvent { version: VERSION, time: Timestamp::now(), name, state, reason };
        self.reporter.warn_once_on_error(self.append_event(&event));
    }

    fn append_event(&self, event: &LoggedEvent) -> Result<()> {
        let line = serde_json::to_string(event)? + "\n";
        // Under the lock, no line goes to a file that has been rotated and read to its end.
        let _lock = self.events_lock().acquire()?;
        let path = self.events_file();
        if path.metadata().is_ok_and(|log| log.len() >= ROTATE_AT_BYTES) {
            files::rename(&path, &self.earlier_events_file())?;
        }
        Ok(files::append_to(&path, Access::Private)?.write_all(line.as_bytes())?)
    }
}
