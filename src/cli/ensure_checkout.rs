use std::path::PathBuf;

use serde_json::json;

use super::common::{Common, DryRun};
use super::output::Answer;
use crate::error::Result;
use crate::git::hide_passwords;
use crate::setup::ensure_checkout;
use crate::{files, text};

/// Clone a repository unless it is there already
#[derive(clap::Args)]
pub(super) struct Args {
    /// In any spelling: https, ssh, scp or a path
    url: String,
    /// Missing, empty, or a checkout of that same repository
    #[arg(value_name = "DIR")]
    destination: PathBuf,
    #[command(flatten)]
    dry_run: DryRun,
}

pub(super) fn run(args: Args, common: &Common) -> Result<Answer> {
    let from = common.directory()?;
    let (path, dry_run) = (files::resolve(&from.join(args.destination)), args.dry_run.dry_run);
    let cloned = ensure_checkout::ensure(&args.url, &path, &from, dry_run)?;
    let url = hide_passwords(&args.url);
    let line = match (cloned, dry_run) {
        (false, _) => format!("{} is a checkout of {url} already", path.display()),
        (true, true) => format!("would clone {url} into {}", path.display()),
        (true, false) => format!("cloned {url} into {}", path.display()),
    };
    Ok(Answer::new(
        json!({ "path": path.to_string_lossy(), "url": url, "cloned": cloned }),
        text::printable(line) + "\n",
    )
    .unless_quiet(common))
}
