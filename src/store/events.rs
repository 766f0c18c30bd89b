//! A line of JSON for every change of state.

use std::io::Write;
use std::path::PathBuf;

use jiff::Timestamp;
use serde::Serialize;
use serde_json::json;

use super::Store;
use crate::files::Access;
use crate::{files, notice};

const VERSION: u64 = 1;

impl Store {
    pub(crate) fn events_file(&self) -> PathBuf {
        self.path("events.jsonl")
    }

    /// The events are a view, so a failure to write one stops nothing.
    pub(crate) fn log_event(&self, name: &str, state: impl Serialize, reason: Option<&str>) {
        let event =
            json!({ "version": VERSION, "time": Timestamp::now(), "name": name, "state": state, "reason": reason });
        // One write per line, so that lines from several processes never mix.
        let line = format!("{event}\n");
        notice::warn_on_error(
            files::append_to(&self.events_file(), Access::Private)
                .and_then(|mut file| Ok(file.write_all(line.as_bytes())?)),
        );
    }
}
