//! The files of a folder that are no tasks: its README, and what is under `docs`.

use std::fmt;
use std::path::PathBuf;

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use super::folder::TaskFolder;
use crate::error::{Kind, Result, bail};
use crate::store::timeline::ChangeKind;
use crate::store::{Name, TaskId};
use crate::worker::MAX_TASK_BYTES;
use crate::workspace::Workspace;
use crate::{files, text};

/// How much of one document goes into a prompt.
const PROMPT_BYTES: usize = 48 * 1024;
const PROMPT_NOTES: usize = 10;

/// `brief` (README.md), `spec`, `decisions`, `map`, or another file of the folder's docs, without `.md`.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(try_from = "String")]
#[schemars(inline)]
pub(crate) struct DocumentName(String);

impl DocumentName {
    pub(crate) fn brief() -> DocumentName {
        DocumentName("brief".to_owned())
    }

    pub(crate) fn spec() -> DocumentName {
        DocumentName("spec".to_owned())
    }

    pub(crate) fn decisions() -> DocumentName {
        DocumentName("decisions".to_owned())
    }

    pub(crate) fn map() -> DocumentName {
        DocumentName("map".to_owned())
    }

    /// From the top of the folder.
    pub(crate) fn file(&self) -> PathBuf {
        if *self == DocumentName::brief() { "README.md".into() } else { format!("docs/{self}.md").into() }
    }
}

/// Also takes the file's path from the top of the folder.
impl TryFrom<String> for DocumentName {
    type Error = String;

    fn try_from(word: String) -> Result<DocumentName, String> {
        let name = word.strip_prefix("docs/").unwrap_or(&word);
        match name.strip_suffix(".md").unwrap_or(name) {
            name if name.eq_ignore_ascii_case("readme") => Ok(DocumentName::brief()),
            name if name.parse::<Name>().is_ok() => Ok(DocumentName(name.to_owned())),
            _ => {
                Err(format!("'{}' is no document's name, such as brief, spec, decisions or map", text::printable(word)))
            }
        }
    }
}

impl fmt::Display for DocumentName {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&self.0)
    }
}

impl TaskFolder {
    /// Those that exist.
    pub(crate) fn documents(&self) -> Result<Vec<DocumentName>> {
        let is_markdown = |path: &&PathBuf| path.extension().is_some_and(|it| it == "md") && path.is_file();
        let in_docs = files::children(&self.path.join("docs"))?;
        let names = in_docs
            .iter()
            .filter(is_markdown)
            .filter_map(|path| path.file_name()?.to_str()?.to_owned().try_into().ok());
        let others = names.filter(|name| *name != DocumentName::brief());
        Ok(self.readme()?.map(|_| DocumentName::brief()).into_iter().chain(others).collect())
    }

    /// Where the document is or would be, and its content as it was saved.
    pub(crate) fn document_file(
        &self,
        workspace: &Workspace,
        name: &DocumentName,
    ) -> Result<(PathBuf, Option<Vec<u8>>)> {
        let spelled = if *name == DocumentName::brief() { self.readme()? } else { None };
        let path = spelled.unwrap_or(self.path.join(name.file()));
        workspace.refuse_escapes(&[&path])?;
        files::read_limited(&path, MAX_TASK_BYTES, Kind::InvalidInput).map(|content| (path, content))
    }

    /// `None` if it is missing or blank.
    pub(crate) fn document(&self, workspace: &Workspace, name: &DocumentName) -> Result<Option<String>> {
        let content = text::unix_text(&self.document_file(workspace, name)?.1.unwrap_or_default());
        Ok(Some(String::from_utf8_lossy(&content).into_owned()).filter(|text| !text.trim().is_empty()))
    }

    pub(crate) fn required_document(&self, workspace: &Workspace, name: &DocumentName) -> Result<String> {
        let Some(text) = self.document(workspace, name)? else {
            let known = Some(text::list(self.documents()?)).filter(|known| !known.is_empty());
            let hint = known.map_or("there is none yet".to_owned(), |known| format!("the documents are {known}"));
            bail!(Kind::NotFound.because(format!("{} has no document {name}", self.name.display())).hint(hint));
        };
        Ok(text)
    }

    /// What follows the README in every worker's prompt. One that cannot be read is left out, with a warning.
    pub(in crate::schedule) fn documents_for_prompt(&self, workspace: &Workspace) -> Vec<String> {
        let (mut parts, reporter) = (Vec::new(), &workspace.reporter);
        let whole = [DocumentName::spec(), DocumentName::decisions(), DocumentName::map()];
        for name in &whole {
            let Some(text) = reporter.warn_once_on_error(self.document(workspace, name)).flatten() else { continue };
            let (file, shown) = (self.name.join(name.file()), &text[..text.floor_char_boundary(PROMPT_BYTES)]);
            let cut = format!("\n[The rest is in {}.]", self.path.join(name.file()).display());
            let rest = if shown.len() < text.len() { cut.as_str() } else { "" };
            parts.push(format!("The feature's {}:\n\n{}{rest}", file.display(), shown.trim_end()));
        }
        let mut others = self.documents().unwrap_or_default();
        others.retain(|name| !whole.contains(name) && *name != DocumentName::brief());
        if !parts.is_empty() && !others.is_empty() {
            let files = Vec::from_iter(others.iter().map(|name| self.path.join(name.file()).display().to_string()));
            parts.push(format!("Its other documents are {}.", files.join(", ")));
        }
        parts
    }

    /// What a task's worker is told before the task: these `parts`, and the latest notes on it.
    pub(in crate::schedule) fn brief_for(
        &self,
        workspace: &Workspace,
        id: &TaskId,
        parts: Vec<String>,
    ) -> Option<String> {
        let parts = parts.into_iter().chain(self.notes_for_prompt(workspace, id));
        parts.reduce(|whole, part| format!("{}\n\n{part}", whole.trim_end()))
    }

    fn notes_for_prompt(&self, workspace: &Workspace, id: &TaskId) -> Option<String> {
        let mut notes = workspace.store.timeline();
        notes.retain(|it| it.change == ChangeKind::Noted && it.task.as_ref() == Some(id) && it.is_in(&self.name));
        let latest =
            notes[notes.len().saturating_sub(PROMPT_NOTES)..].iter().map(|note| format!("- {}\n", note.describe()));
        (!notes.is_empty()).then(|| format!("Notes on your task:\n{}", latest.collect::<String>()))
    }
}
