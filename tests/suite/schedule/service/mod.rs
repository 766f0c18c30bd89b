//! `service`.

mod cluster;
mod git_host;
mod github_actions;
mod kubernetes;
mod launchd;
mod printing;
mod systemd;

/// A check that passes only if it arrives exactly as it is. Each engine would read a part of it as its own syntax.
const AWKWARD_CHECK: &str = "text='$$ $(HOME) ${{ github.sha }} 5% \"a\": #b\n\n  \\c'; test ${#text} = 45";
