//! The user's messages to a worktree's agent. Each stays on the disk until the model has had it.

use jiff::Timestamp;
use serde::{Deserialize, Serialize};

use crate::error::Result;
use crate::reporter::Reporter;
use crate::store::{RecordDir, document};
use crate::{files, text};

/// `inbox/ID.json`. Ids sort by time.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub(crate) struct Message {
    id: String,
    pub(crate) text: String,
    /// The agent is interrupted for it.
    pub(super) is_urgent: bool,
}

impl document::Document for Message {
    const VERSION: u64 = 1;
    const IS_DURABLE: bool = true;
}

pub(crate) fn post(record_dir: &RecordDir, text: &str, is_urgent: bool) -> Result<()> {
    let id = format!("{}-{}", Timestamp::now().as_nanosecond(), text::random_hex(6));
    document::write_anew(
        &record_dir.inbox().join(format!("{id}.json")),
        &Message { id, text: text.to_owned(), is_urgent },
    )
}

/// Oldest first.
pub(crate) fn waiting(record_dir: &RecordDir, reporter: &Reporter) -> Result<Vec<Message>> {
    let mut messages: Vec<Message> = document::read_all(&record_dir.inbox(), reporter)?;
    messages.sort_by(|one, other| one.id.cmp(&other.id));
    Ok(messages)
}

pub(super) fn remove(record_dir: &RecordDir, delivered: &[Message]) -> Result<()> {
    delivered.iter().try_for_each(|message| files::remove(&record_dir.inbox().join(format!("{}.json", message.id))))
}
