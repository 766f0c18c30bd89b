//! `ensure-checkout`: a clone where there is none, and a refusal where something else is.

use std::path::Path;

use crate::call::Call;
use crate::error::{Context, Kind, Result, bail};
use crate::files;
use crate::git::{self, hide_passwords, repository_identity};

/// Gives whether a clone was needed.
pub(crate) fn ensure(call: &Call, url: &str, directory: &Path, dry_run: bool) -> Result<bool> {
    let from = &call.directory;
    let shown = hide_passwords(url);
    if !files::is_missing_or_empty(directory) {
        let what = match directory.is_dir().then(|| git::origin_of(directory)).transpose()?.flatten() {
            Some(origin) if repository_identity(&origin, directory) == repository_identity(url, from) => {
                return Ok(false);
            }
            Some(origin) => format!("is a checkout of {}, not of {shown}", hide_passwords(&origin)),
            None if git::is_any_checkout(directory) => "is a repository with no remote called origin".to_owned(),
            None => "is not empty, and is not a git checkout".to_owned(),
        };
        bail!(
            Kind::Refused
                .because(format!("{} {what}", directory.display()))
                .hint("name another directory, or move this one away")
        );
    }
    if dry_run {
        return Ok(true);
    }
    call.reporter.progress(format!("cloning {shown}"));
    let failed = || format!("cannot clone {shown}");
    if directory.is_dir() {
        // The directory may be a mount point, or where a shell stands, so it cannot be replaced.
        return git::clone(url, directory, from, &call.cancel).with_context(failed).map(|()| true);
    }
    // A clone that was killed must not pass for a finished one.
    let directory = &files::resolve(directory);
    let unfinished = tempfile::Builder::new().prefix(".boop-clone-").tempdir_in(files::make_parent(directory)?)?;
    let clone = unfinished.path().join("clone");
    git::clone(url, &clone, from, &call.cancel).with_context(failed)?;
    files::rename(&clone, directory).map(|()| true)
}
