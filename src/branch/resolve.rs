//! What a word on the command line names: a worktree, or else a branch. Every verb asks here.

use std::path::Path;

use crate::error::{Failure, Kind, Result, bail};
use crate::git::{Branch, Head, Oid};
use crate::store::{Name, Record};
use crate::workspace::Workspace;
use crate::{files, text};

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

/// The worktree that `word` names: by its name, its branch or its path, or as `.`.
pub(crate) fn find_worktree(workspace: &Workspace, word: &str) -> Result<Option<Record>> {
    if let Some(record) = word.parse().ok().map(|name| workspace.store.find(&name)).transpose()?.flatten() {
        return Ok(Some(record));
    }
    let records = workspace.store.records()?;
    let by_branch = records.iter().find(|record| names_branch(word, &record.branch));
    Ok(by_branch.or_else(|| by_place_or_slash(workspace, &records, word)).cloned())
}

pub(crate) fn worktree(workspace: &Workspace, word: &str) -> Result<Record> {
    match find_worktree(workspace, word)? {
        Some(record) => Ok(record),
        None if word == "." => bail!(Kind::NotFound.because("you are in no worktree of boop's").hint("name one")),
        None if let Some(name) = name_in_trash(workspace, word)? => bail!(
            Kind::NotFound
                .because(format!("there is no worktree called {name} any more"))
                .hint(format!("it is in the trash; `git boop undo {name}` brings it back"))
        ),
        // The store says why it has no such record.
        None => workspace.store.get(&Name::from_word(word)?),
    }
}

fn name_in_trash(workspace: &Workspace, word: &str) -> Result<Option<Name>> {
    let removals = workspace.store.entries()?.into_iter().flat_map(|entry| entry.removals);
    Ok(removals.filter_map(|removal| removal.recorded_as).find(|name| name.as_str() == word))
}

pub(crate) fn name(workspace: &Workspace, word: &str) -> Result<Name> {
    worktree(workspace, word).map(|record| record.worktree.name)
}

pub(crate) fn names(workspace: &Workspace, words: &[String]) -> Result<Vec<Name>> {
    words.iter().map(|word| name(workspace, word)).collect()
}

/// For a verb that takes branches too: the name that a path or a name with slashes stands for, or else `word` itself.
pub(crate) fn respelled(workspace: &Workspace, word: &str) -> Result<String> {
    let is_branch =
        || without_prefix(word).parse().is_ok_and(|branch| workspace.repo.tip(&branch).is_ok_and(|it| it.is_some()));
    if word.parse::<Name>().is_ok_and(|name| workspace.store.record_dir(&name).record().exists()) || is_branch() {
        return Ok(word.to_owned());
    }
    Ok(match (find_worktree(workspace, word)?, workspace.repo.head(workspace.repo.current_git_dir())) {
        (Some(record), _) => record.name().to_string(),
        (None, Ok(Head::Branch(current))) if word == "." => current.to_string(),
        (None, _) => word.to_owned(),
    })
}

fn by_place_or_slash<'a>(workspace: &Workspace, records: &'a [Record], word: &str) -> Option<&'a Record> {
    if word == "." {
        let around = records.iter().filter(|record| workspace.directory.starts_with(&record.worktree.path));
        return around.max_by_key(|record| record.worktree.path.as_os_str().len());
    }
    records
        .iter()
        .find(|record| is_place_or_slash(workspace, word, record.name().as_str(), Some(&record.worktree.path)))
}

/// Whether `word` is the path of a worktree, or its name with slashes in place of dashes.
pub(crate) fn is_place_or_slash(workspace: &Workspace, word: &str, name: &str, path: Option<&Path>) -> bool {
    let is_path = |path: &Path| !word.is_empty() && files::resolve(&workspace.directory.join(word)) == path;
    path.is_some_and(is_path) || Name::from_word(word).is_ok_and(|meant| meant.as_str() == name)
}
