//! What a word on the command line names: a worktree, or else a branch. Every verb that takes both asks here.

use crate::error::{Failure, Kind, Result};
use crate::git::{Branch, Oid};
use crate::store::Record;
use crate::text;

/// A worktree of boop's, or a branch that has none.
pub(crate) enum Named<'a> {
    Worktree(&'a Record),
    Branch(Branch, Oid),
}

/// A worktree's name comes first, then a worktree's branch, then any branch that `tip_of` finds.
pub(crate) fn worktree_or_branch<'a>(
    records: &'a [Record],
    word: &str,
    tip_of: impl FnOnce(&Branch) -> Result<Option<Oid>>,
) -> Result<Option<Named<'a>>> {
    let by_name = records.iter().find(|record| record.name().as_str() == word);
    if let Some(record) = by_name.or_else(|| records.iter().find(|record| names_branch(word, &record.branch))) {
        return Ok(Some(Named::Worktree(record)));
    }
    let Ok(branch) = without_prefix(word).parse() else { return Ok(None) };
    Ok(tip_of(&branch)?.map(|tip| Named::Branch(branch, tip)))
}

/// Whether `word` is the branch's short or full name.
pub(crate) fn names_branch(word: &str, branch: &Branch) -> bool {
    without_prefix(word) == branch.as_str()
}

fn without_prefix(word: &str) -> &str {
    word.strip_prefix("refs/heads/").unwrap_or(word)
}

/// The error for a word that names nothing.
pub(crate) fn not_found(word: &str) -> Failure {
    Kind::NotFound.because(format!("there is no worktree or branch called '{}'", text::printable(word)))
}
