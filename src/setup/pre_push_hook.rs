//! `install --pre-push`: boop's hook, beside whatever hook is there.

use std::path::PathBuf;

use crate::error::{Kind, Result, bail};
use crate::files::{self, Access};
use crate::git::Repo;

const EARLIER: &str = "pre-push.before-boop";

/// The earlier hook runs first, with the same arguments and input. Hook managers look at the name
/// and directory in `$0`, so a shell script gets the one that it had.
const HOOK: &str = r#"#!/bin/sh
# Written by `git boop install --pre-push`. The hook that was here is pre-push.before-boop.
updates=$(cat)
replay() { [ -z "$updates" ] || printf '%s\n' "$updates"; }
earlier="$(dirname "$0")/pre-push.before-boop"
if [ -x "$earlier" ]; then
	case $(head -n 1 "$earlier") in
	'#!/bin/sh' | '#!/usr/bin/env sh') replay | EARLIER=$earlier sh -c '. "$EARLIER"' "$0" "$@" || exit ;;
	*) replay | "$earlier" "$@" || exit ;;
	esac
fi
replay | git boop land --pre-push --quiet >&2
"#;

/// Where boop's pre-push hook is, and what was there before.
pub(crate) struct Installed {
    pub(crate) path: PathBuf,
    pub(crate) was_there: bool,
    /// Where the hook that was there before has gone.
    pub(crate) earlier: Option<PathBuf>,
}

pub(crate) fn install(repo: &Repo, dry_run: bool) -> Result<Installed> {
    let path = files::resolve(&repo.hooks_directory()?).join("pre-push");
    let was_there = std::fs::read(&path).is_ok_and(|hook| calls_boop(&String::from_utf8_lossy(&hook)));
    let earlier = Some(path.with_file_name(EARLIER)).filter(|_| !was_there && files::exists(&path));
    if let Some(earlier) = earlier.as_ref().filter(|earlier| files::exists(earlier)) {
        let message = format!("both {} and {} hold other hooks", path.display(), earlier.display());
        bail!(
            Kind::Refused
                .because(message)
                .hint("remove one of them, or add `git boop land --pre-push` to the first yourself")
        );
    }
    if !was_there && !dry_run {
        if let Some(earlier) = &earlier {
            files::rename(&path, earlier)?;
        }
        files::replace(&path, HOOK.as_bytes(), Access::Exactly(0o755))?;
    }
    if let Some(relative) = repo.setting("core.hookspath")?.filter(|hooks| !hooks.starts_with(['/', '~', '%'])) {
        repo.reporter
            .warn(format!("core.hooksPath is relative, so other worktrees need the hook in their own {relative}"));
    }
    Ok(Installed { path, was_there, earlier })
}

fn calls_boop(hook: &str) -> bool {
    hook.lines().any(|line| line.contains("land --pre-push") && !line.trim_start().starts_with('#'))
}
