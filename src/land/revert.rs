//! `revert`: a commit that takes one earlier landing out, sent through the queue like a branch.

use super::candidate::{Candidate, Submission};
use super::pass::Pass;
use super::report::{LandCode, LandResults, Outcome, Verdict};
use super::request::LandRequest;
use super::reverted::History;
use crate::branch::{base, resolve};
use crate::error::{Kind, Result, bail};
use crate::git::{Branch, MergeResult, Merger, Oid};
use crate::store::ledger::Landing;
use crate::text::{self, ShownPath, quote};
use crate::workspace::Workspace;

pub(super) fn revert(workspace: &Workspace, request: &LandRequest, word: &str) -> Result<LandResults> {
    let history = History::read(workspace)?;
    let (ref target, landing) = find(workspace, request, &history, word)?;
    let submission = Submission {
        name: landing.name.clone(),
        branch: landing.branch.clone(),
        target: target.clone(),
        record: None,
        after: Vec::new(),
    };
    // So repeating the command takes out nothing more.
    let reversal = history.reversal_of(target, landing.commit)?;
    let (mut pass, brings_back) = (Pass::new(workspace, request, None), history.takes_work_out(landing));
    match reversal {
        None => pass.submit(target, vec![(0, candidate(workspace, request, submission, landing, brings_back)?)]),
        Some(reversal) => {
            if request.options.push {
                pass.submit(target, Vec::new());
            }
            let verdict = submission
                .verdict(Outcome::UpToDate)
                .because(LandCode::Reverted, format!("{} has reverted it already", reversal.short()));
            pass.add_known(Verdict { commit: Some(reversal).filter(|_| request.moves_targets()), ..verdict });
        }
    }
    let mut results = pass.finish();
    for verdict in &mut results.verdicts {
        if brings_back && verdict.outcome == Outcome::Landed {
            verdict.reason.get_or_insert_with(|| "that was a revert, so the work is back".to_owned());
        }
        reword(verdict, request, word, landing);
    }
    Ok(results)
}

/// The last landing of the worktree or branch that `word` names, or else the one that made that commit. With it comes
/// the target to take it out of.
fn find<'a>(
    workspace: &Workspace,
    request: &LandRequest,
    history: &'a History,
    word: &str,
) -> Result<(Branch, &'a Landing)> {
    let commit = workspace.repo.resolve(word).ok().flatten().filter(|commit| commit.to_string().starts_with(word));
    let is_named = |landing: &Landing| {
        landing.reverts.is_none() && (landing.name == word || resolve::names_branch(word, &landing.branch))
    };
    let is_on_given = |target: &Branch| request.into.as_ref().is_none_or(|into| into == target);
    let candidates = [
        history.last(|target, landing| is_on_given(target) && is_named(landing))?,
        history.last(|_, landing| is_named(landing))?,
        history.last(|_, landing| Some(landing.commit) == commit)?,
    ];
    let (records, default_target) = (workspace.store.records()?, base::default_target(workspace).ok());
    for found in candidates.into_iter().flatten() {
        let mut targets = history.targets_with(found)?;
        targets.retain(|target| is_on_given(target));
        // A child that went along with its parent, or a task with `--into`, is wanted out of where that landed.
        let is_final =
            |target: &&&Branch| !records.iter().any(|record| record.owns_branch && record.branch == ***target);
        let has_it = |tip| workspace.repo.contains(tip, found.1.commit).unwrap_or(false);
        let usual = default_target.as_ref().filter(|target| is_on_given(target)).filter(|target| {
            targets.contains(target) || workspace.repo.tip(target).is_ok_and(|tip| tip.is_some_and(has_it))
        });
        if let Some(target) = usual.or(targets.iter().find(is_final).or(targets.last()).copied()) {
            return Ok((target.clone(), &found.1));
        }
    }
    let hint =
        "give the worktree or branch that boop landed, or the commit that it became; `git revert` takes out any other";
    bail!(Kind::NotFound.because(format!("no target has a landing called '{}'", text::printable(word))).hint(hint))
}

fn candidate(
    workspace: &Workspace,
    request: &LandRequest,
    submission: Submission,
    landing: &Landing,
    brings_back: bool,
) -> Result<Candidate> {
    let (repo, name) = (&workspace.repo, &landing.name);
    let subject =
        request.message.clone().unwrap_or(format!("{} {name}", if brings_back { "Bring back" } else { "Revert" }));
    let message = format!(
        "{}\n\nThis reverts commit {}, reversing\nchanges made to {}.\n",
        subject.trim_end(),
        landing.commit,
        landing.onto
    );
    let tree = tree_without(workspace, landing)?;
    let tip = if request.moves_targets() {
        repo.create_commit(tree, &[landing.commit], message.as_bytes(), None)?
    } else {
        repo.private_commit(tree, &[landing.commit], &message)?
    };
    let mut candidate = Candidate::new(workspace, request, &submission, (landing.commit, tip), None)?;
    candidate.entrant.reverts = Some(landing.commit);
    candidate.entrant.files =
        repo.changed_paths(&[(landing.commit, tip)])?.concat().into_iter().map(ShownPath).collect();
    Ok(candidate)
}

/// The files of the landing's commit without its work, whatever the strategy was.
fn tree_without(workspace: &Workspace, landing: &Landing) -> Result<Oid> {
    let repo = &workspace.repo;
    let Some(pulled) = landing.pulled else { return Ok(repo.commit(landing.onto)?.tree) };
    match Merger::new(repo).merge(landing.onto, pulled)? {
        MergeResult::Clean(tree) => Ok(tree),
        MergeResult::Conflict(files) => {
            let (name, files) = (&landing.name, text::list_paths(&files));
            let message =
                format!("{name} also brought in commits of the remote, and resolved their conflicts in {files}");
            let own = format!("git log {} --not {} {}", landing.tip.short(), landing.onto.short(), pulled.short());
            bail!(
                Kind::Refused
                    .because(message)
                    .hint(format!("use `git revert` on its own commits, which `{own}` lists"))
            )
        }
    }
}

/// The queue's next steps are for a branch that can be worked on, and a revert has none.
fn reword(verdict: &mut Verdict, request: &LandRequest, word: &str, landing: &Landing) {
    for step in verdict.next_steps.iter_mut().filter(|step| step.starts_with("git boop land ")) {
        *step = step.replacen(&format!("land {}", quote(&verdict.name)), &format!("revert {}", quote(word)), 1);
    }
    if let Some(reversal) = verdict.tip.filter(|_| verdict.is_fixable()) {
        let (name, target) = (quote(format!("revert-{}", landing.commit.short())), quote(&verdict.target));
        let there = format!("git boop worktree exec {name} --");
        let later = match text::list(&verdict.collided_with) {
            none if none.is_empty() => none,
            names => format!("revert what builds on it first, which may be {names}; or "),
        };
        verdict.next_steps = vec![
            format!("# {later}take it out by hand"),
            format!("git boop worktree add {name} --base {target}"),
            format!("{there} git cherry-pick --no-commit {}", reversal.short()),
            "# make that work in the new worktree, then".to_owned(),
            format!("{there} git add -A"),
            format!(
                "git boop land {name}{} --commit -m {}",
                request.options.terms().flags(),
                quote(format!("Revert {}", landing.name))
            ),
        ];
    }
}
