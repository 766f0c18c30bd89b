//! `init`.

use schemars::JsonSchema;
use serde::Serialize;

use super::open::open;
use crate::branch::base;
use crate::call::Call;
use crate::config::PROJECT_FILE;
use crate::error::Result;
use crate::files::{self, Access};
use crate::setup::init;
use crate::text::ShownPath;
use crate::workspace::Workspace;

/// What `init` is asked to do.
pub(crate) struct InitRequest {
    pub(crate) dry_run: bool,
}

/// The `.boop.toml` that was written, or in a dry run would be.
#[derive(Serialize, JsonSchema)]
pub(crate) struct InitReport {
    path: ShownPath,
    pub(crate) content: String,
}

pub(crate) fn init(call: &Call, request: &InitRequest) -> Result<InitReport> {
    let workspace = open(call)?;
    let (path, content) = (workspace.repo.main_or_root().join(PROJECT_FILE), init::draft(&workspace)?);
    if !request.dry_run {
        files::replace(&path, content.as_bytes(), Access::Usual)?;
        let with_new_file = Workspace::read(call)?;
        with_new_file.config.approval_of_file().save(&with_new_file.store)?;
        base::learn_default_target(&with_new_file)?;
        call.reporter.progress(format!("wrote and trusted {}", path.display()));
        if with_new_file.config.agent.chosen.is_none() {
            call.reporter.hint("no agent was found on PATH; set `use` under [agent], then run `git boop trust`");
        }
        call.reporter.hint(match with_new_file.config.land.check(None) {
            Some(_) => "`git boop doctor --check` tries this in a scratch worktree, and sees that the check can fail",
            None => "no test command was found; set `verify` under [land], then run `git boop trust`",
        });
    }
    Ok(InitReport { path: ShownPath(path), content })
}
