//! A folder of task files: as the scheduler's source for `run`, and as `task` and the agents' tools change it.

mod documents;
pub(crate) mod drafts;
mod editor;
mod folder;
mod front_matter;
pub(crate) mod locate;
mod run;
mod task_text;

pub(crate) use documents::DocumentName;
pub(crate) use editor::{Editor, StateEdit};
pub(crate) use folder::TaskFolder;
pub(crate) use run::run;
pub(crate) use task_text::{KeyChanges, TaskText};
