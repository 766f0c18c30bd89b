//! The moves that take an entry's landings back, and the reasons why there may be none.

use indexmap::IndexMap;

use crate::error::{Context, Failure, Kind, Result, bail};
use crate::git::Branch;
use crate::land::deliver::advance;
use crate::store::ledger::{Entry, Landing, Move};
use crate::text;
use crate::workspace::Workspace;

pub(super) fn cannot_reverse(target: &Branch, why: &str) -> Failure {
    Kind::Refused
        .because(format!("the landing on {target} cannot be undone: {why}"))
        .hint("`git boop revert NAME` takes a landing out with a new commit")
}

/// For each target of the entry, the move that takes it back to where it was before the command.
pub(super) fn reversals(workspace: &Workspace, entry: &Entry) -> Result<Vec<Move>> {
    let repo = &workspace.repo;
    let mut by_target: IndexMap<&Branch, Vec<&Move>> = IndexMap::new();
    for step in &entry.moves {
        by_target.entry(&step.target).or_default().push(step);
    }
    let remote_refs = repo.refs_under("refs/remotes/")?;
    let mut reversals = Vec::new();
    for (target, steps) in by_target {
        let (first, last) = (steps[0], steps[steps.len() - 1]);
        let landings: Vec<_> = steps.iter().flat_map(|step| step.landings.iter().cloned()).collect();
        let refusal = |why: &str| {
            let name = landings.last().map_or("NAME".to_owned(), |landing| text::quote(&landing.name));
            cannot_reverse(target, why).hint(format!("`git boop revert {name}` takes a landing out with a new commit"))
        };
        let mut is_pushed = steps.iter().any(|step| step.pushed);
        for (_, &tip) in remote_refs.iter().filter(|(name, _)| name.ends_with(&format!("/{target}"))) {
            is_pushed |= landings.first().map_or(Ok(false), |landing| repo.contains(tip, landing.commit))?;
        }
        if is_pushed {
            bail!(refusal("it was pushed"));
        }
        if repo.tip(target)? != Some(last.after) {
            bail!(refusal(&format!("{target} has moved since")));
        }
        if steps.windows(2).any(|pair| pair[1].before != Some(pair[0].after)) {
            bail!(refusal(&format!("{target} got other commits between its steps")));
        }
        landings
            .iter()
            .filter(|landing| landing.reverts.is_none())
            .try_for_each(|landing| require_other_home(workspace, entry, target, landing))?;
        advance::checkout_of(workspace, target)?;
        let before =
            first.before.or(landings.first().map(|landing| landing.onto)).context("the landing has no start")?;
        if workspace.store.is_unchecked_start(&entry.id, before)? {
            bail!(refusal(
                "it was checked together with other commands' work, and that work was never checked without it"
            ));
        }
        reversals.push(Move {
            target: target.clone(),
            before: Some(last.after),
            after: before,
            pushed: false,
            landings,
        });
    }
    Ok(reversals)
}

/// The target must not be the last branch that has the work.
fn require_other_home(workspace: &Workspace, entry: &Entry, target: &Branch, landing: &Landing) -> Result<()> {
    let repo = &workspace.repo;
    let returning = entry.removals.iter().filter_map(|removal| Some(removal.branch.as_ref()?.tip));
    let others = repo.branches()?.into_iter().filter(|(branch, _)| branch != target).map(|(_, tip)| tip);
    for tip in repo.tip(&landing.branch)?.into_iter().chain(returning).chain(others) {
        if repo.contains(tip, landing.tip)? {
            return Ok(());
        }
    }
    let (branch, tip) = (&landing.branch, landing.tip.short());
    let (state, hint) = if repo.tip(branch)?.is_none() {
        let (name, quoted) = (text::quote(&landing.name), text::quote(branch));
        ("is gone", format!("bring it back first, with `git boop undo {name}` or `git branch {quoted} {tip}`"))
    } else {
        ("was rewritten", format!("give the landed commits a branch first, with `git branch NAME {tip}`"))
    };
    bail!(cannot_reverse(target, &format!("the branch {branch} {state}, and its work would be lost")).hint(hint))
}
