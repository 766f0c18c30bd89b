//! Deciding, from the facts alone, whether a worktree or a branch may go.

use super::CleanupRequest;
use super::report::{CleanupCode, Reason};
use crate::text;

const NO_COMMITS: &str = "no commits yet";

/// How a branch stands to its target. Each text says that in words.
#[derive(Debug, Clone, PartialEq, Eq)]
pub(super) enum History {
    /// There is no branch.
    Missing,
    NoCommitsYet,
    Merged(String),
    Unmerged(String),
}

/// All that the decision about one worktree or branch rests on.
#[derive(Debug, Clone)]
pub(super) struct Facts {
    /// A reason that not even `--force` overrides.
    pub(super) veto: Option<Reason>,
    /// A reason to keep the branch, though its worktree may go.
    pub(super) branch_veto: Option<Reason>,
    pub(super) is_boops: bool,
    pub(super) owns_branch: bool,
    pub(super) is_half_made: bool,
    pub(super) is_current: bool,
    pub(super) history: History,
    /// The rival that has landed in its place.
    pub(super) lost_to: Option<String>,
}

/// Whether it stays or goes, and why.
#[derive(Debug, PartialEq, Eq)]
pub(super) enum Decision {
    Keep(Reason),
    Remove { reason: Reason, deletes_branch: bool, holds_work: bool },
}

pub(super) fn decide(facts: &Facts, request: &CleanupRequest) -> Decision {
    use CleanupCode::{BranchGone, Clean, Current, Forced, Foreign, HalfMade, Merged, NoCommits, Unmerged};

    let keep = |code: CleanupCode, text: &str| Decision::Keep(code.because(text));
    if let Some(veto) =
        facts.veto.as_ref().or(facts.branch_veto.as_ref().filter(|_| !facts.is_boops || !request.takes_unused))
    {
        return Decision::Keep(veto.clone());
    }
    if !facts.is_boops && !request.all_branches {
        return keep(Foreign, "boop did not make it; --all-branches includes it");
    }
    if facts.is_current && !((request.force || request.can_leave) && facts.is_boops) {
        return keep(Current, "you are standing in it");
    }
    let deletes_branch =
        facts.history != History::Missing && facts.branch_veto.is_none() && (facts.owns_branch || request.all_branches);
    let remove = |code: CleanupCode, text: &str, holds_work| {
        let stays = if deletes_branch || facts.history == History::Missing { "" } else { "; its branch stays" };
        Decision::Remove { reason: code.because(format!("{text}{stays}")), deletes_branch, holds_work }
    };
    match &facts.history {
        History::Merged(how) => remove(Merged, how, false),
        History::NoCommitsYet | History::Unmerged(_) if let Some(winner) = &facts.lost_to => remove(
            CleanupCode::Rival,
            &format!("its rival {winner} has landed"),
            facts.history != History::NoCommitsYet,
        ),
        History::Missing | History::NoCommitsYet if facts.is_half_made => {
            remove(HalfMade, "half made, by a command that was interrupted", false)
        }
        History::NoCommitsYet if request.takes_unused || request.force => remove(NoCommits, NO_COMMITS, false),
        History::NoCommitsYet => keep(NoCommits, NO_COMMITS),
        History::Unmerged(_) if request.takes_unused && !deletes_branch => remove(Clean, "clean", false),
        History::Unmerged(what) if request.force => remove(Forced, &format!("forced, with {what}"), true),
        History::Unmerged(what) => keep(Unmerged, what),
        History::Missing if request.force => remove(Forced, "forced; its branch was gone", true),
        History::Missing => keep(BranchGone, "its branch is gone"),
    }
}

pub(super) fn unmerged(commits: usize, target: &impl std::fmt::Display) -> History {
    History::Unmerged(format!("{} that {target} lacks", text::count(commits, "unmerged commit")))
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;

    use super::*;
    use crate::store::EntryId;

    proptest! {
        #![proptest_config(crate::unit_tests::seeded_cases())]

        #[test]
        fn unmerged_commits_go_only_by_force_and_never_expire(bits in any::<[bool; 9]>()) {
            let [veto, branch_veto, is_boops, owns, is_half_made, is_current, all_branches, force, takes_unused] = bits;
            let reason = |is_set: bool| is_set.then(|| CleanupCode::Locked.because("no"));
            let history = unmerged(1, &"main");
            let facts = Facts { veto: reason(veto), branch_veto: reason(branch_veto), is_boops, owns_branch: owns && is_boops, is_half_made, is_current, history, lost_to: None };
            let request = CleanupRequest { names: Vec::new(), into: None, all_branches, force, takes_unused, can_leave: false, is_quiet: false, skips_untrusted_hook: false, dry_run: false, entry: EntryId::random() };
            let decision = decide(&facts, &request);
            if force && is_boops && !veto && !branch_veto {
                prop_assert!(matches!(decision, Decision::Remove { .. }), "--force gave {decision:?}");
            }
            if let Decision::Remove { deletes_branch, holds_work, .. } = decision {
                prop_assert!(!veto);
                prop_assert!(!deletes_branch || (force && holds_work && !branch_veto && (facts.owns_branch || all_branches)));
            }
        }
    }
}
