//! `land --pre-push`: judging what `git push` is about to send.

use std::collections::HashSet;

use super::evaluate::check::Checker;
use super::evaluate::seeded::Additions;
use super::report::{LandCode, LandResults, Outcome, Verdict};
use super::request::LandOptions;
use super::request::TrustedPasses;
use crate::branch::base;
use crate::config::TrustScope;
use crate::error::{Kind, Result, bail};
use crate::git::{Branch, MergeResult, Merger, Oid};
use crate::land::resolve_rules::ResolveRules;
use crate::text;
use crate::workspace::Workspace;

/// A branch of the remote, and the commit that it is about to get.
struct Update {
    branch: Branch,
    new: Oid,
    old: Oid,
}

/// Deletions, tags and other refs give no update.
fn parse(lines: &str) -> Result<Vec<Update>> {
    let mut updates = Vec::new();
    for line in lines.lines().filter(|line| !line.trim().is_empty()) {
        // The first field is whatever the user typed, and may hold spaces.
        let &[.., new, name, old] = line.split_whitespace().collect::<Vec<_>>().as_slice() else {
            bail!(
                Kind::InvalidInput
                    .because(format!("'{}' is not one of git's pre-push lines", text::printable(line)))
                    .hint("--pre-push belongs in a pre-push hook")
            );
        };
        let (new, old): (Oid, Oid) = (new.parse()?, old.parse()?);
        updates.extend(Branch::from_ref(name).filter(|_| !new.is_zero()).map(|branch| Update { branch, new, old }));
    }
    Ok(updates)
}

/// Judges the updates in `lines`, which are git's input to a pre-push hook.
pub(crate) fn judge(
    workspace: &Workspace,
    lines: &str,
    into: Option<&Branch>,
    options: &LandOptions,
) -> Result<LandResults> {
    let repo = &workspace.repo;
    let updates = parse(lines)?;
    let mut report = LandResults::default();
    if updates.is_empty() {
        return Ok(report);
    }
    let records = workspace.store.records()?;
    let default = into.cloned().or_else(|| base::default_target(workspace).ok());
    // A branch stays a target after its worktrees have been cleaned up.
    let entries = workspace.store.entries()?;
    let landed_on = entries.iter().flat_map(|entry| &entry.moves).map(|step| &step.target);
    let targets: HashSet<_> =
        default.iter().chain(records.iter().map(|record| &record.target)).chain(landed_on).collect();
    let published: Vec<_> = repo.refs_under("refs/remotes/")?.into_values().collect();

    for Update { branch, new, old } in updates {
        let own_target = records.iter().find(|record| record.branch == branch).map(|record| &record.target);
        let target = targets.get(&branch).copied().or(own_target).or(default.as_ref()).unwrap_or(&branch);
        let verdict =
            |outcome| Verdict { commit: Some(new), ..Verdict::new(branch.as_str(), &branch, target, outcome) };
        let hidden: Vec<_> = published.iter().copied().chain([old]).filter(|&commit| repo.has_commit(commit)).collect();
        let commits = repo.graph(&[new], &hidden)?.reached_from(new);
        if let Some((reason, files)) = Additions::among(workspace, &commits)?.objection(&commits) {
            let refusal = verdict(Outcome::Refused).because(LandCode::AddsSeededFile, reason).with_files(files);
            report
                .verdicts
                .push(refusal.then("# take it out of that commit; `git push --no-verify` sends it as it is"));
        } else if targets.contains(&branch) {
            options.require_trust(&workspace.config)?;
            let checker = Checker::new(workspace, options.check(&workspace.config), options, target, None);
            let mut checker = checker.trusting(TrustedPasses::All);
            if checker.is_active() {
                workspace.config.require_trust(TrustScope::Worktree)?;
            }
            report.verdicts.push(match checker.lasting_failure(new, &format!("{} for {target}", new.short()))? {
                Some(check) => Verdict { check: Some(check.clone()), ..verdict(Outcome::VerifyFailed) }
                    .because(LandCode::CheckFailed, format!("the check {} on {}", check.how, new.short())),
                None => verdict(Outcome::WouldLand),
            });
            report.verify_runs += checker.runs;
        } else {
            workspace.reporter.warn_on_error(warn_of_conflict(workspace, &branch, new, target));
        }
    }
    Ok(report)
}

fn warn_of_conflict(workspace: &Workspace, branch: &Branch, commit: Oid, target: &Branch) -> Result<()> {
    if let Some(tip) = base::target_tip(workspace, target)?
        && workspace.repo.merge_base(tip, commit)?.is_some_and(|base| base != tip && base != commit)
        && let MergeResult::Conflict(files) = Merger::new(&workspace.repo).merge(tip, commit)?
        && !ResolveRules::of(&workspace.config)?.settle(&files)
    {
        workspace.reporter.warn(format!("{branch} conflicts with {target} in {}", text::list_paths(&files)));
    }
    Ok(())
}
