//! Taking in the tasks that an agent has proposed as files.

use std::path::Path;

use super::context::Supervisor;
use crate::error::{Kind, Result};
use crate::store::{Record, suggestion};
use crate::worktree::{leftovers, managed_files};
use crate::{files, text};

impl Supervisor<'_> {
    /// A file that cannot be taken stays where it is, and the timeline says why.
    pub(super) fn collect_proposals(&self, record: &Record) -> Result<()> {
        let folder = record.worktree.path.join(managed_files::PROPOSALS);
        let dropped = if files::is_real_directory(&folder) { files::children(&folder)? } else { Vec::new() };
        for path in dropped {
            if let Err(error) = self.collect(record, &path) {
                self.note_trouble(&format!("{} is not proposed: {error:#}", text::printable(path.display())))?;
                if Kind::of(&error) == Kind::Refused {
                    break;
                }
            }
        }
        files::remove_if_empty(&folder);
        Ok(())
    }

    fn collect(&self, record: &Record, path: &Path) -> Result<()> {
        // A link could lead out of its sandbox.
        let file = files::open_plain(path).ok_or(Kind::InvalidInput.because("it is no plain file"))?;
        let content = files::read_opened(file, path, suggestion::MAX_BYTES, Kind::InvalidInput)?;
        let content = self.secrets().mask(&String::from_utf8_lossy(&text::unix_text(&content)));
        let proposal = leftovers::without_front_matter(content.trim_start()).trim();
        let title = leftovers::title_of(proposal).ok_or(Kind::InvalidInput.because("it is empty"))?;
        self.store.suggest(record, &format!("{proposal}\n"), false)?;
        self.say(&format!("proposed a task: {title}"));
        files::remove(path)
    }
}
