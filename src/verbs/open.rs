//! How a verb gets its workspace.

use crate::call::Call;
use crate::error::{Kind, Result};
use crate::recovery;
use crate::workspace::Workspace;

/// Reads the workspace, and settles whatever killed commands have left in it.
pub(super) fn open(call: &Call) -> Result<Workspace> {
    let workspace = Workspace::read(call)?;
    recovery::recover(&workspace);
    Ok(workspace)
}

/// Fails if there is no repository, or its settings are not valid. It changes nothing.
pub(crate) fn require_workspace(call: &Call) -> Result<()> {
    Workspace::read(call).map(drop)
}

/// For a verb that uses no setting. A typo in the configuration must not keep an agent running.
pub(super) fn open_despite_settings(call: &Call) -> Result<Workspace> {
    match open(call) {
        Err(error) if Kind::of(&error) == Kind::Config => {
            call.reporter.warn(format!("{error:#}"));
            Workspace::read_without_settings(call)
        }
        opened => opened,
    }
}
