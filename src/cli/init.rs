use serde_json::json;

use super::common::{Common, DryRun};
use super::output::Answer;
use crate::config::{Flags, PROJECT_FILE};
use crate::error::Result;
use crate::files::{self, Access};
use crate::notice;
use crate::setup::init;

/// Write a .boop.toml from what is found here, and trust it
#[derive(clap::Args)]
pub(super) struct Args {
    #[command(flatten)]
    dry_run: DryRun,
}

pub(super) fn run(args: Args, common: &Common) -> Result<Answer> {
    let workspace = common.open(Flags::default())?;
    let (path, content) = (workspace.repo.main_or_root().join(PROJECT_FILE), init::draft(&workspace)?);
    if !args.dry_run.dry_run {
        files::replace(&path, content.as_bytes(), Access::Usual)?;
        let workspace = common.open(Flags::default())?;
        workspace.config.approval_of_file().save(&workspace.store)?;
        crate::branch::base::learn_default_target(&workspace)?;
        notice::progress(format!("wrote and trusted {}:\n", path.display()));
    }
    Ok(Answer::new(json!({ "path": path.to_string_lossy(), "content": content }), content).unless_quiet(common))
}
