//! Where a worktree's task belongs, which is where its agent's notes and proposals go.

use std::path::PathBuf;

use serde::{Deserialize, Serialize};

use super::{Name, Store, TaskId, document};
use crate::error::Result;

/// `home.json`. A task that `spawn` was given has none.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
#[serde(tag = "kind", rename_all = "kebab-case")]
pub(crate) enum TaskHome {
    Folder {
        path: PathBuf,
        id: TaskId,
    },
    Beads {
        id: TaskId,
    },
    /// The task is to plan the feature in this folder.
    Design {
        path: PathBuf,
    },
}

impl document::Document for TaskHome {
    const VERSION: u64 = 1;
}

impl Store {
    pub(crate) fn task_home(&self, name: &Name) -> Result<Option<TaskHome>> {
        document::read_or_report(&self.record_dir(name).home(), &self.reporter)
    }

    pub(crate) fn set_task_home(&self, name: &Name, home: &TaskHome) -> Result<()> {
        document::write_anew(&self.record_dir(name).home(), home)
    }
}
