//! A whole landing: one pass through the queue, then a fix and another pass for whatever failed.

use super::deliver::remote_target;
use super::fix::{interrupted, rounds};
use super::pass::Tell;
use super::report::LandResults;
use super::request::{LandMode, LandRequest, Selection};
use super::{revert, route};
use crate::config::Resolution;
use crate::config::{self, TrustScope};
use crate::error::{Kind, Result, bail};
use crate::land::resolve_rules::ResolveRules;
use crate::process::family;
use crate::workspace::Workspace;
use crate::worktree::runner::Runner;
/// Lands the selected branches. One that cannot land is no error: its verdict has the reason.
///
/// `tell` hears of the first pass's verdicts as soon as each is known.
pub(crate) fn land(workspace: &Workspace, request: &LandRequest, tell: Option<Tell>) -> Result<LandResults> {
    check_request(workspace, request)?;
    if let Selection::Revert(word) = &request.selection {
        return revert::revert(workspace, request, word);
    }
    if request.moves_targets() || request.options.fix_rounds > 0 {
        interrupted::conclude_all(workspace, request)?;
    }
    rounds::fix_and_land(workspace, request, route::one_pass(workspace, request, tell)?)
}

/// Refuses what lacks trust or a remote, before anything has changed.
fn check_request(workspace: &Workspace, request: &LandRequest) -> Result<()> {
    let config = &workspace.config;
    request.options.require_trust(config)?;
    let resolves_by_command = config.land.resolve.values().any(|how| matches!(how, Resolution::ByCommand { .. }));
    if request.check(config).is_some() || resolves_by_command {
        config.require_trust(TrustScope::Worktree)?;
        Runner::for_shell_lines(workspace)?;
    }
    if request.check(config).is_none() && request.mode == LandMode::MergeAndCheck {
        workspace.reporter.warn("there is no check to run: set land.verify, or give one with --verify");
    }
    if request.approve
        && let Some(name) = ["BOOP_PHASE", family::MARK].into_iter().find(|name| config::variable(name).is_some())
    {
        bail!(
            Kind::Refused
                .because(format!("--approve is for a person, and {name} says that a worker or a hook is asking"))
                .hint("say that the work needs approval, and stop")
        );
    }
    if request.message.as_ref().is_some_and(|message| message.trim().is_empty()) {
        bail!(Kind::InvalidInput.because("the message given with -m is empty"));
    }
    if request.options.fix_rounds > 0 {
        request.agent.require_trust(config)?;
    }
    ResolveRules::of(config)?;
    if request.options.is_remote() {
        remote_target::required_remote(workspace)?;
    }
    Ok(())
}
