//! The name under which a loop claims its issues.

use crate::error::Result;
use crate::schedule::run_store::RunStore;
use crate::schedule::task::Progress;
use crate::store::TaskState;
use crate::text;
use crate::workspace::Workspace;

/// `boop@HOST-CLONE`.
pub(super) fn of_clone(workspace: &Workspace) -> String {
    let host = rustix::system::uname().nodename().to_string_lossy().into_owned();
    format!("boop@{host}-{}", &text::digest(workspace.repo.common_dir().as_os_str().as_encoded_bytes())[..6])
}

/// `boop@HOST-CLONE-LOOP`, where `source` tells a loop from the others of this clone.
///
/// The last name is kept while a claim may carry it, as a host can be renamed and a clone moved. It is kept no longer,
/// or the copies of one disk image would take each other's claims for their own.
pub(super) fn of_loop(workspace: &Workspace, source: &str, run_store: &RunStore) -> Result<String> {
    let may_be_claimed = |progress: &Progress| {
        progress.is_unreported || progress.state == TaskState::Running || progress.state.awaits_landing()
    };
    let present = format!("{}-{}", of_clone(workspace), &text::digest(source)[..4]);
    match run_store.meta()?.actor.filter(|last| *last != present) {
        Some(last) if run_store.is_in_use()? || run_store.read_all()?.iter().any(may_be_claimed) => Ok(last),
        _ => Ok(present),
    }
}
