//! From a ruling to a verdict: why a branch did not land, what it collided with, and which commands resolve that.

use std::path::PathBuf;

use crate::config::Strategy;
use crate::error;
use crate::error::Result;
use crate::git::Oid;
use crate::land::candidate::Candidate;
use crate::land::entrant::Ruling;
use crate::land::next_steps;
use crate::land::report::{FailedCheck, LandCode, Outcome, Verdict};
use crate::land::request::LandRequest;
use crate::land::resolve_rules::{ResolveRules, UsualRule};
use crate::store::ledger::Landing;
use crate::text::ShownPath;
use crate::text::{self, quote};
use crate::workspace::Workspace;

/// Writes the verdicts of one request.
pub(crate) struct Explainer<'a> {
    workspace: &'a Workspace,
    request: &'a LandRequest,
    /// What a dry run would have landed by now, and so is not in the ledger.
    pretended: Vec<Landing>,
}

impl<'a> Explainer<'a> {
    pub(crate) fn new(workspace: &'a Workspace, request: &'a LandRequest) -> Explainer<'a> {
        Explainer { workspace, request, pretended: Vec::new() }
    }

    pub(crate) fn verdict(&mut self, candidate: &Candidate, ruling: Ruling) -> Verdict {
        let explained = self.explain(candidate, ruling);
        let verdict = explained
            .unwrap_or_else(|error| candidate.submission.verdict(Outcome::Refused).due_to(LandCode::Error, &error));
        Verdict { tip: Some(candidate.tip()), changed: candidate.entrant.files.clone(), ..verdict }
    }

    fn explain(&mut self, candidate: &Candidate, ruling: Ruling) -> Result<Verdict> {
        let paths = |files: Vec<ShownPath>| files.into_iter().map(|file| file.0).collect();
        Ok(match ruling {
            Ruling::Landed { landing, resolved, flake } => {
                Verdict { resolved, flaky: flake.is_some(), check: flake, ..self.landed(candidate, landing) }
            }
            Ruling::UpToDate { onto } => self.up_to_date(candidate, onto)?,
            Ruling::Conflict { onto, files } => self.conflict(candidate, onto, paths(files))?,
            Ruling::Fails { onto, check } => self.failed_check(candidate, onto, check)?,
            Ruling::NeedsApproval { files, check } => self.needs_approval(candidate, paths(files), check),
            Ruling::TargetBroken { check, differences } => self.broken_target(candidate, &check, &differences),
            Ruling::NoRoom { check, place } => {
                let reason = format!("the disk of {place} is full, and the check {}", check.how);
                let refusal = candidate
                    .submission
                    .refused(LandCode::DiskFull, reason)
                    .then(format!("# {}", error::FREEING_SPACE));
                Verdict { check: Some(check), ..refusal.then(self.land_again(candidate)) }
            }
            Ruling::InTheWay { checkout, files } => self.in_the_way(candidate, &checkout, paths(files)),
            Ruling::Error { code, message, hint } => {
                let next_steps = Vec::from_iter(hint.map(|hint| format!("# {hint}")));
                Verdict { next_steps, ..*candidate.submission.refused(code, message) }
            }
        })
    }

    fn landed(&mut self, candidate: &Candidate, landing: Landing) -> Verdict {
        if self.request.moves_targets() {
            return Verdict { commit: Some(landing.commit), ..candidate.submission.verdict(Outcome::Landed) };
        }
        self.pretended.push(landing);
        candidate.submission.verdict(Outcome::WouldLand)
    }

    fn up_to_date(&mut self, candidate: &Candidate, onto: Oid) -> Result<Verdict> {
        let Candidate { submission, entrant, .. } = candidate;
        // Another command may have landed it for this one, and died before it could say so.
        let own = self.workspace.store.entry(&self.request.entry)?.moves.into_iter().flat_map(|step| step.landings);
        if let Some(landing) =
            own.into_iter().find(|landing| landing.tip == entrant.tip && landing.branch == entrant.branch)
        {
            return Ok(self.landed(candidate, landing));
        }
        let verdict =
            Verdict { commit: self.request.moves_targets().then_some(onto), ..submission.verdict(Outcome::UpToDate) };
        let is_unused = entrant.owns_branch && entrant.start == Some(entrant.tip);
        Ok(if is_unused { verdict.because(LandCode::NoCommits, "it has no commits yet") } else { verdict })
    }

    fn conflict(&self, candidate: &Candidate, onto: Oid, files: Vec<PathBuf>) -> Result<Verdict> {
        let repo = &self.workspace.repo;
        let landings = self.landings_since(candidate, onto)?;
        let changed =
            repo.changed_paths(&landings.iter().map(|landing| (landing.onto, landing.commit)).collect::<Vec<_>>())?;
        let colliding =
            landings.into_iter().zip(changed).filter(|(_, paths)| paths.iter().any(|path| files.contains(path)));
        let collided_with: Vec<_> = colliding.map(|(landing, _)| landing.name).collect();
        let other = match repo.last_change(candidate.tip(), onto, &files)? {
            _ if !collided_with.is_empty() => text::list(&collided_with),
            Some(commit) => {
                format!("{} ({} {})", candidate.submission.target, commit.short(), repo.commit(commit)?.subject())
            }
            None => candidate.submission.target.to_string(),
        };
        let reason = match files.as_slice() {
            // Git names no file when, say, a directory was split and the branch adds to it.
            [] => format!("conflicts with {other} over where its files belong"),
            files => format!("conflicts with {other} in {}", text::list_paths(files)),
        };
        let mut next_steps = self.repair_steps(candidate, onto, "# resolve the conflicts, then", true)?;
        next_steps.extend(self.shortcuts(candidate, &files)?);
        Ok(Verdict {
            collided_with,
            next_steps,
            onto: Some(onto),
            ..candidate.submission.verdict(Outcome::Conflict).because(LandCode::Conflict, reason).with_files(files)
        })
    }

    fn failed_check(&self, candidate: &Candidate, onto: Oid, check: FailedCheck) -> Result<Verdict> {
        let collided_with: Vec<_> =
            self.landings_since(candidate, onto)?.into_iter().map(|landing| landing.name).collect();
        let since = if collided_with.is_empty() {
            String::new()
        } else {
            format!(", which now has {}", text::list(&collided_with))
        };
        let reason = format!("the check {} once it was merged into {}{since}", check.how, candidate.submission.target);
        let advice = format!(
            "# make `{}` pass there, then",
            self.request.options.check(&self.workspace.config).unwrap_or_default()
        );
        let mut next_steps = self.repair_steps(candidate, onto, &advice, false)?;
        next_steps.extend(self.shortcuts(candidate, &[])?);
        Ok(Verdict {
            collided_with,
            next_steps,
            check: Some(check),
            onto: Some(onto),
            ..candidate.submission.verdict(Outcome::VerifyFailed).because(LandCode::CheckFailed, reason)
        })
    }

    fn needs_approval(&self, candidate: &Candidate, paths: Vec<PathBuf>, check: FailedCheck) -> Verdict {
        let (submission, listed) = (&candidate.submission, text::list_paths(&paths));
        let reason = format!(
            "it passes only with its own {listed}; with those of {}, the check {}",
            submission.target, check.how
        );
        let words: Vec<_> = paths.iter().take(20).map(|path| quote(path.display())).collect();
        let verdict =
            submission.verdict(Outcome::NeedsApproval).because(LandCode::ChangesGuardedFiles, reason).with_files(paths);
        Verdict { check: Some(check), ..verdict }
            .then(format!("git diff {} {} -- {}", candidate.fork.short(), candidate.tip().short(), words.join(" ")))
            .then("# if those changes are right")
            .then(format!("{} --approve", self.land_again(candidate)))
    }

    /// No branch is to blame, so this is a refusal. `differences` are what only the user's checkout has.
    fn broken_target(&self, candidate: &Candidate, check: &FailedCheck, differences: &[String]) -> Verdict {
        let target = &candidate.submission.target;
        let there = if self.request.options.push { ", with what the remote has," } else { "" };
        let reason = format!(
            "the target {target}{there} already fails the check by itself, in a fresh checkout (it {})",
            check.how
        );
        let verdict = Verdict {
            check: Some(check.clone()),
            ..candidate.submission.verdict(Outcome::Refused).because(LandCode::TargetBroken, reason)
        };
        let verdict = if differences.is_empty() {
            verdict.then(format!("# fix {target} or the check, or land a branch that fixes {target}, then"))
        } else {
            verdict
                .then(format!("# that checkout lacks what yours has: {}", text::list(differences)))
                .then(
                    "# if the check needs one of those, commit it, name it in worktree.copy, or make it in hooks.setup",
                )
                .then("# if it fails in your checkout too, land a branch that makes it pass; then")
        };
        verdict.then(self.land_again(candidate))
    }

    fn in_the_way(&self, candidate: &Candidate, checkout: &ShownPath, files: Vec<PathBuf>) -> Verdict {
        let reason = format!("it would overwrite your files in {checkout}: {}", text::list_paths(&files));
        let verdict = candidate.submission.refused(LandCode::InTheWay, reason).with_files(files);
        verdict.then("# commit them, or move them out of the way, then").then(self.land_again(candidate))
    }

    /// The ways to settle a failed check, or these `conflicts`, without doing it by hand.
    fn shortcuts(&self, candidate: &Candidate, conflicts: &[PathBuf]) -> Result<Vec<String>> {
        let rules = ResolveRules::of(&self.workspace.config)?;
        let lines =
            conflicts.iter().filter(|file| !rules.covers(file)).map(|file| UsualRule::of(file).map(|rule| rule.line));
        let lines = lines.collect::<Option<Vec<_>>>().unwrap_or_default();
        let rule = (!lines.is_empty())
            .then(|| format!("# or have boop settle this kind, with {} under [land.resolve]", lines.join(" and ")));
        let has_agent = candidate.submission.record.as_ref().is_some_and(|record| record.task.is_some());
        let fix = format!("# or hand it back to its agent: {} --fix", self.land_again(candidate));
        Ok(rule.into_iter().chain((has_agent && self.request.options.fix_rounds == 0).then_some(fix)).collect())
    }

    /// The landings that `onto` has and the branch has not.
    fn landings_since(&self, candidate: &Candidate, onto: Oid) -> Result<Vec<Landing>> {
        let since = self.workspace.repo.graph(&[onto], &[candidate.tip()])?;
        let recorded =
            self.workspace.store.entries()?.into_iter().flat_map(|entry| entry.moves).flat_map(|step| step.landings);
        Ok(recorded.chain(self.pretended.iter().cloned()).filter(|landing| since.contains(landing.commit)).collect())
    }

    fn repair_steps(&self, candidate: &Candidate, onto: Oid, advice: &str, is_conflict: bool) -> Result<Vec<String>> {
        let (repo, submission) = (&self.workspace.repo, &candidate.submission);
        if !self.pretended.is_empty() {
            return Ok(Vec::new());
        }
        let is_on_target = repo.tip(&submission.target)?.map_or(Ok(false), |tip| repo.contains(tip, onto))?;
        let is_shadowed = repo.read_ref(&format!("refs/tags/{}", submission.target))?.is_some();
        let revision = if !is_on_target {
            onto.short()
        } else {
            quote(if is_shadowed { submission.target.to_ref() } else { submission.target.to_string() })
        };
        let rebases = self.request.options.strategy(&self.workspace.config) == Strategy::Rebase;
        let is_behind = is_conflict || !repo.contains(candidate.tip(), onto)?;
        let mut steps = next_steps::on_branch(self.workspace, &submission.branch, candidate.checkout.as_ref(), |git| {
            let catch_up = format!("{git} {} {revision}", if rebases { "rebase" } else { "merge --no-edit" });
            let finish = match (is_conflict, rebases) {
                (true, true) => "-c core.editor=true rebase --continue",
                (true, false) => "commit --no-edit --cleanup=strip",
                (false, _) => "commit -m 'Make the check pass'",
            };
            let mut steps = Vec::from_iter(is_behind.then_some(catch_up));
            steps.extend([advice.to_owned(), format!("{git} add -A"), format!("{git} {finish}")]);
            if is_conflict && rebases {
                steps.push("# repeat that each time the rebase stops, then".to_owned());
            }
            steps
        });
        steps.push(self.land_again(candidate));
        Ok(steps)
    }

    fn land_again(&self, candidate: &Candidate) -> String {
        next_steps::land_again(self.request, &candidate.submission)
    }
}
