//! The timeline: each change to a folder of tasks with its reason, and the notes of people and agents.

use std::path::{Path, PathBuf};

use jiff::Timestamp;
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use super::{Name, Store, TaskId, lines};
use crate::error::{Kind, Result, bail};
use crate::files::{self, Access};
use crate::text::{self, ShownPath};

const VERSION: u64 = 1;
const MAX_TEXT_LETTERS: usize = 4000;

/// One entry of the timeline.
#[derive(Debug, Clone, Serialize, Deserialize, JsonSchema)]
pub(crate) struct TimelineEntry {
    #[schemars(with = "String")]
    pub(crate) time: Timestamp,
    /// From the top of the repository. A note of a worker that `run` did not start has none.
    pub(crate) folder: Option<ShownPath>,
    pub(crate) task: Option<TaskId>,
    pub(crate) change: ChangeKind,
    /// The parts of a task, the document or the phase.
    pub(crate) detail: Option<String>,
    /// The reason, the note or the decision.
    pub(crate) text: Option<String>,
    #[serde(flatten)]
    pub(crate) author: Author,
    /// A copy of the file as it was before.
    pub(crate) earlier: Option<ShownPath>,
}

/// What was done.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "kebab-case")]
pub(crate) enum ChangeKind {
    Added,
    Proposed,
    Accepted,
    Edited,
    Cancelled,
    Retried,
    Noted,
    Decided,
    /// A document.
    Wrote,
    /// A phase.
    Completed,
    #[serde(other)]
    Newer,
}

text::display_as_serialized!(ChangeKind);

/// Who made a change.
#[derive(Debug, Clone, Default, Serialize, Deserialize, JsonSchema)]
pub(crate) struct Author {
    /// It came through an agent's tools, and not from the command line.
    pub(crate) by_agent: bool,
    /// That agent's, if it is one of boop's workers.
    pub(crate) worktree: Option<Name>,
}

impl Author {
    pub(crate) fn agent(worktree: Option<&Name>) -> Author {
        Author { by_agent: true, worktree: worktree.cloned() }
    }
}

impl TimelineEntry {
    /// Refuses a `text` that is too long, so it belongs before the change.
    pub(crate) fn new(change: ChangeKind, author: &Author, text: Option<&str>) -> Result<TimelineEntry> {
        let text = text.map(str::trim).filter(|text| !text.is_empty());
        if text.is_some_and(|text| text.chars().count() > MAX_TEXT_LETTERS) {
            let message = format!("a note or a reason has a limit of {MAX_TEXT_LETTERS} characters");
            bail!(Kind::InvalidInput.because(message).hint("shorten it"));
        }
        if text.is_none() && matches!(change, ChangeKind::Noted | ChangeKind::Decided) {
            bail!(Kind::InvalidInput.because("the note is empty"));
        }
        let (time, text, author) = (Timestamp::now(), text.map(str::to_owned), author.clone());
        Ok(TimelineEntry { time, folder: None, task: None, change, detail: None, text, author, earlier: None })
    }

    pub(crate) fn about(&self, task: &TaskId) -> TimelineEntry {
        TimelineEntry { task: Some(task.clone()), ..self.clone() }
    }

    pub(crate) fn is_in(&self, folder: &Path) -> bool {
        self.folder.as_ref().is_some_and(|own| own.0 == folder)
    }

    /// Such as `edited login (needs): it builds on the schema`.
    pub(crate) fn describe(&self) -> String {
        let mut words = vec![self.change.to_string()];
        words.extend(self.task.iter().map(|task| match self.change {
            ChangeKind::Noted => format!("on {task}"),
            _ => task.to_string(),
        }));
        words.extend(
            self.detail.iter().map(|detail| if self.task.is_some() { format!("({detail})") } else { detail.clone() }),
        );
        words.extend(match &self.author.worktree {
            Some(name) => Some(format!("by the agent in {name}")),
            None => self.author.by_agent.then(|| "by an agent".to_owned()),
        });
        words.join(" ") + &self.text.iter().map(|text| format!(": {text}")).collect::<String>()
    }
}

impl Store {
    /// Of all folders, oldest first.
    pub(crate) fn timeline(&self) -> Vec<TimelineEntry> {
        lines::read(&self.path("timeline.jsonl"), VERSION)
    }

    pub(crate) fn add_to_timeline(&self, entry: &TimelineEntry) -> Result<()> {
        lines::append(&self.path("timeline.jsonl"), VERSION, entry)
    }

    /// Keeps a text that is about to be replaced, and that git may never have seen.
    pub(crate) fn keep_earlier_text(&self, content: &[u8]) -> Result<PathBuf> {
        let path = self.path("earlier").join(format!("{}.md", &text::digest(content)[..16]));
        files::replace_durably(&path, content, Access::Private).map(|()| path)
    }
}
