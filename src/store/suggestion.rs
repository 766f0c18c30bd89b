//! Further work that a worker has found, until it has become a draft task or an issue.

use std::path::PathBuf;

use jiff::Timestamp;
use serde::{Deserialize, Serialize};

use super::{Name, Record, Store, TaskHome, document};
use crate::error::{Kind, Result, bail};
use crate::files::{self, Access};
use crate::text;

const MAX_PER_TASK: usize = 10;
pub(crate) const MAX_BYTES: u64 = 16 * 1024;

/// `suggestions/KEY.json`. To users it is a proposed task.
#[derive(Debug, Clone, Serialize, Deserialize)]
pub(crate) struct Suggestion {
    pub(crate) time: Timestamp,
    pub(crate) worktree: Name,
    pub(crate) home: Option<TaskHome>,
    /// Markdown that starts with a title.
    pub(crate) text: String,
    /// It cannot start until the worker's own task has landed.
    pub(crate) builds_on_it: bool,
}

impl document::Document for Suggestion {
    const VERSION: u64 = 1;
    const IS_DURABLE: bool = true;
}

impl Store {
    /// Gives its file. The same text from the same task counts once, as a resumed agent may repeat itself.
    pub(crate) fn suggest(&self, record: &Record, text: &str, builds_on_it: bool) -> Result<PathBuf> {
        if text.len() as u64 > MAX_BYTES || text.contains('\0') {
            let message = format!("a proposal is text of at most {} KiB", MAX_BYTES / 1024);
            bail!(Kind::InvalidInput.because(message).hint("say what is needed, and leave the details to its agent"));
        }
        let task = record.task.as_ref().map_or("none", |task| &task.digest[..16]);
        let key = text::digest(format!("{}{task}{text}", record.worktree.id))[..16].to_owned();
        let marks = self.record_dir(record.name()).0.join("suggested").join(task);
        let (path, _lock) = (self.path("suggestions").join(format!("{key}.json")), self.records_lock().acquire()?);
        if files::exists(&marks.join(&key)) {
            return Ok(path);
        }
        if files::children(&marks)?.len() >= MAX_PER_TASK {
            let message = format!("this task has made its limit of {MAX_PER_TASK} proposals");
            bail!(Kind::Refused.because(message).hint("name the rest in a note, or in your last message"));
        }
        let (worktree, home) = (record.name().clone(), self.task_home(record.name())?);
        let suggestion = Suggestion { time: Timestamp::now(), worktree, home, text: text.to_owned(), builds_on_it };
        document::write_anew(&path, &suggestion)?;
        files::replace(&marks.join(key), b"", Access::Private).map(|()| path)
    }

    /// Each with its file, which whoever takes it up removes. Oldest first.
    pub(crate) fn suggestions(&self) -> Result<Vec<(PathBuf, Suggestion)>> {
        let mut all = Vec::new();
        for path in files::children(&self.path("suggestions"))? {
            if path.extension().is_some_and(|extension| extension == "json") {
                all.extend(document::read_or_report::<Suggestion>(&path, &self.reporter)?.map(|it| (path, it)));
            }
        }
        all.sort_by_key(|(_, suggestion)| suggestion.time);
        Ok(all)
    }
}
