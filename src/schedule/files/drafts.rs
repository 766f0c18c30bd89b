//! Turning the workers' proposals into draft tasks.

use std::collections::HashSet;
use std::path::PathBuf;

use super::editor::Editor;
use super::folder::TaskFolder;
use super::locate::DRAFTS;
use super::task_text::{KeyChanges, TaskText};
use crate::error::{Context, Result};
use crate::files::{self, Access};
use crate::store::suggestion::Suggestion;
use crate::store::timeline::{Author, ChangeKind};
use crate::store::{TaskHome, TaskId};
use crate::text;
use crate::workspace::Workspace;
use crate::worktree::leftovers;

const ID_WORDS: usize = 5;
const ID_LETTERS: usize = 24;

/// A proposal that has become a draft.
pub(crate) struct Filed {
    /// Where the proposal was stored.
    pub(crate) suggestion: PathBuf,
    pub(crate) folder: TaskFolder,
    pub(crate) id: TaskId,
}

/// Files all that are not for a tracker. One that cannot be filed now waits for the next call, with a warning.
pub(crate) fn file_all(workspace: &Workspace) -> Vec<Filed> {
    let reporter = &workspace.reporter;
    let mut waiting = reporter.warn_once_on_error(workspace.store.suggestions()).unwrap_or_default();
    waiting.retain(|(_, suggestion)| !matches!(suggestion.home, Some(TaskHome::Beads { .. })));
    let file_one = |(path, suggestion): (PathBuf, Suggestion)| {
        let failed = || format!("a proposal of {} is not a draft yet", suggestion.worktree);
        reporter.warn_once_on_error(file(workspace, path, &suggestion).with_context(failed))?
    };
    waiting.into_iter().filter_map(file_one).collect()
}

fn file(workspace: &Workspace, path: PathBuf, suggestion: &Suggestion) -> Result<Option<Filed>> {
    let (place, own) = match &suggestion.home {
        Some(TaskHome::Folder { path, id }) if path.is_dir() => (path.clone(), Some(id)),
        _ => (drafts_folder(workspace)?, None),
    };
    let folder = TaskFolder::at(workspace, &place)?;
    let editor = Editor::open(workspace, &folder, Author::agent(Some(&suggestion.worktree)), false)?;
    // Another command was first.
    if !files::exists(&path) {
        return Ok(None);
    }
    let (existing, title) = (folder.files_by_id()?, leftovers::title_of(&suggestion.text).unwrap_or_default());
    let needs = own.filter(|own| suggestion.builds_on_it && existing.contains_key(own)).map(|own| vec![own.clone()]);
    // It is an agent's text, so it gets no say in the front matter.
    let mut text = TaskText::of_body(suggestion.text.clone());
    text.set_keys(&KeyChanges { needs, is_draft: Some(true), ..KeyChanges::default() })?;

    let stem = id_for(&title);
    let numbered = (2..).map(|number| TaskId(format!("{stem}-{number}")));
    // One with the same content was filed before a crash, or found by another worker too.
    let taken: HashSet<_> = existing.keys().map(|id| text::folded(&id.0)).collect();
    let is_usable = |id: &TaskId| match existing.get(id) {
        Some(file) => std::fs::read(file).is_ok_and(|it| it == text.to_bytes()),
        None => !taken.contains(&text::folded(&id.0)) && !editor.is_remembered(id).unwrap_or(true),
    };
    let id = [TaskId(stem.clone())].into_iter().chain(numbered).find(is_usable).context("there is no free id")?;
    if !existing.contains_key(&id) {
        editor.add(&[(id.clone(), text)], &editor.entry(ChangeKind::Proposed, Some(&title))?)?;
    }
    files::remove(&path)?;
    drop(editor);
    Ok(Some(Filed { suggestion: path, folder, id }))
}

/// git ignores it, so that it does not make the user's checkout dirty.
fn drafts_folder(workspace: &Workspace) -> Result<PathBuf> {
    let path = workspace.repo.main_or_root().join(DRAFTS);
    if !files::exists(&path) {
        files::replace(&path.join(".gitignore"), b"*\n", Access::Usual)?;
    }
    Ok(path)
}

/// `Fix the login page` gives `fix-the-login-page`.
fn id_for(title: &str) -> String {
    let title = title.to_lowercase();
    let words = title.split(|letter: char| !letter.is_alphanumeric()).filter(|word| !word.is_empty());
    let mut id = String::new();
    for word in words.take(ID_WORDS) {
        match id.chars().count() {
            0 => id.extend(word.chars().take(ID_LETTERS)),
            length if length + word.chars().count() < ID_LETTERS => id += &format!("-{word}"),
            _ => break,
        }
    }
    if ["", "readme"].contains(&id.as_str()) { "proposal".to_owned() } else { id }
}
