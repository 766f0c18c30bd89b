//! Whether one command may serve another's branches: only if it would do with them exactly what that one would.

use std::collections::BTreeMap;
use std::env;

use crate::land::request::LandRequest;
use crate::process;
use crate::text;
use crate::workspace::Workspace;

/// What shells and terminals note about themselves.
const BOOKKEEPING: &[&str] = &[
    "_",
    "PWD",
    "OLDPWD",
    "SHLVL",
    "COLUMNS",
    "LINES",
    "GPG_TTY",
    "SSH_TTY",
    "TMUX_PANE",
    "WINDOW",
    "WINDOWID",
    "TERM_SESSION_ID",
    "ITERM_SESSION_ID",
    "KITTY_WINDOW_ID",
    "WEZTERM_PANE",
    "ZELLIJ_PANE_ID",
    "GNOME_TERMINAL_SCREEN",
    "STARSHIP_SESSION_KEY",
    "ATUIN_SESSION",
    "ATUIN_HISTORY_ID",
];

/// Equal for two requests with the same check, options, settings and environment. It tells nothing of their values.
pub(super) fn key(workspace: &Workspace, request: &LandRequest) -> String {
    let (config, options) = (&workspace.config, &request.options);
    // Agents that land their own work differ in these, and the check gets its own.
    let is_replaced = |name: &str| {
        let is_configured = config.ports.keys().chain(config.env.keys()).any(|key| key.0 == name);
        is_configured || process::is_kept_from_children(name) || crate::worktree::environment::is_boops_own(name)
    };
    let matters = |name: &str| !BOOKKEEPING.contains(&name) && !is_replaced(name);
    let environment: BTreeMap<_, _> = env::vars_os().filter(|(name, _)| name.to_str().is_none_or(matters)).collect();
    let program = (env!("CARGO_PKG_VERSION"), rustix::process::geteuid());
    let check = (request.check(config), options.retries(config), options.check_jobs(config), request.trusted_passes);
    let landing = (options.strategy(config), options.batch.or(config.land.batch), options.push, request.approve);
    // No other process can release a run's leases.
    let holder = options.leases.as_ref().map(|_| std::process::id());
    text::digest(format!("{:?}", (program, check, landing, holder, config.digest(), environment)))
}
