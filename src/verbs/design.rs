//! `design`, and the planning tools.

use std::path::{Component, Path, PathBuf};

use schemars::JsonSchema;
use serde::Serialize;

use super::task::open_with_drafts;
use super::workers::{self, WorkersReport};
use super::worktree_report::Worktrees;
use crate::call::Call;
use crate::cleanup::{self, CleanupRequest};
use crate::design::context;
use crate::design::phase::{Feature, FeaturePhase};
use crate::design::planner::Planner;
use crate::design::session::{self, SessionRequest};
use crate::error::{Kind, Result, bail};
use crate::schedule::TaskReport;
use crate::schedule::files::{DocumentName, TaskFolder, locate};
use crate::store::timeline::Author;
use crate::store::{Name, State};
use crate::text::ShownPath;
use crate::worker::wait::Until;
use crate::workspace::Workspace;

/// The feature that a planning tool is called on.
#[derive(Clone)]
pub(crate) struct FeaturePlace {
    pub(crate) folder: PathBuf,
    /// The worktree of its session. A lead agent has none, and has chosen the folder itself.
    pub(crate) session: Option<Name>,
}

/// A feature and its session.
#[derive(Serialize, JsonSchema)]
pub(crate) struct DesignReport {
    pub(crate) folder: ShownPath,
    pub(crate) phase: FeaturePhase,
    pub(crate) documents: Vec<ShownPath>,
    pub(crate) tasks: Vec<TaskReport>,
    /// The agent's last words, once its session has ended.
    pub(crate) summary: Option<String>,
    #[serde(flatten)]
    pub(crate) session: WorkersReport,
}

fn feature_folder(workspace: &Workspace, given: &Path) -> Result<TaskFolder> {
    let folder = TaskFolder::at(workspace, given)?;
    if folder.name.as_os_str().is_empty() || (folder.path.exists() && !folder.path.is_dir()) {
        let message = format!("{} cannot be a feature's folder", folder.path.display());
        bail!(Kind::InvalidInput.because(message).hint("name a folder for it alone, such as features/login"));
    }
    Ok(folder)
}

/// Starts or continues the feature's session, and returns once that is under way.
pub(crate) fn design(call: &Call, given: &Path, request: &SessionRequest) -> Result<DesignReport> {
    let workspace = open_with_drafts(call)?;
    let folder = feature_folder(&workspace, given)?;
    let record = session::start(&workspace, &folder, request)?;
    if request.dry_run {
        call.reporter.progress("this was a dry run: nothing was started");
    }
    report(&workspace, &folder, WorkersReport { workers: Worktrees::from_iter([record]), wait: None }, None)
}

/// Waits for the session's end. The worktree of a feature that has shipped goes to the trash.
pub(crate) fn finish(call: &Call, given: &Path) -> Result<DesignReport> {
    let workspace = open_with_drafts(call)?;
    let folder = feature_folder(&workspace, given)?;
    let ended = workers::wait_for(&workspace, Vec::from_iter(session::find(&workspace, &folder)?), Until::All, None)?;
    let record = session::find(&workspace, &folder)?;
    let report = report(&workspace, &folder, ended, record.as_ref().and_then(|it| it.worker.last_words.clone()))?;
    if let Some(record) = record.filter(|it| it.worker.state == State::Done && report.phase == FeaturePhase::Shipped) {
        let removal = CleanupRequest { takes_unused: true, ..CleanupRequest::of(vec![record.name().to_string()]) };
        call.reporter.warn_on_error(cleanup::clean(&workspace, &removal));
    }
    Ok(report)
}

fn report(
    workspace: &Workspace,
    folder: &TaskFolder,
    session: WorkersReport,
    summary: Option<String>,
) -> Result<DesignReport> {
    let tasks = folder.list_if_there(workspace)?;
    let phase = Feature::of(workspace, folder, &tasks)?.phase;
    let documents = folder.documents()?.iter().map(|name| ShownPath(folder.name.join(name.file()))).collect();
    Ok(DesignReport { folder: ShownPath(folder.name.clone()), phase, documents, tasks, summary, session })
}

/// A lead agent chooses only among the repository's ordinary folders, and those that a person has named before.
fn open_feature(call: &Call, place: &FeaturePlace) -> Result<(Workspace, TaskFolder)> {
    let workspace = open_with_drafts(call)?;
    let folder = feature_folder(&workspace, &place.folder)?;
    let is_ordinary =
        |part: Component| matches!(part, Component::Normal(name) if !name.as_encoded_bytes().starts_with(b"."));
    if place.session.is_none()
        && !folder.name.components().all(is_ordinary)
        && locate::remembered_folders(&workspace)?.iter().all(|known| known.path != folder.path)
    {
        let message = format!("{} is hidden, or outside the repository", folder.path.display());
        bail!(Kind::Refused.because(message).hint("name a folder in the repository, such as features/login"));
    }
    Ok((workspace, folder))
}

/// Makes one change to the feature.
pub(crate) fn plan<T>(call: &Call, place: &FeaturePlace, change: impl FnOnce(&Planner) -> Result<T>) -> Result<T> {
    let (workspace, folder) = open_feature(call, place)?;
    change(&Planner::open(&workspace, &folder, Author::agent(place.session.as_ref()))?)
}

pub(crate) fn overview(call: &Call, place: &FeaturePlace) -> Result<context::Plan> {
    open_feature(call, place).and_then(|(workspace, folder)| context::plan(&workspace, &folder))
}

/// One text of a feature.
pub(crate) enum Part {
    Document(DocumentName),
    Task(crate::store::TaskId),
}

pub(crate) fn read(call: &Call, place: &FeaturePlace, part: &Part) -> Result<String> {
    open_feature(call, place).and_then(|(workspace, folder)| read_in(&workspace, &folder, part))
}

pub(super) fn read_in(workspace: &Workspace, folder: &TaskFolder, part: &Part) -> Result<String> {
    match part {
        Part::Document(name) => folder.required_document(workspace, name),
        Part::Task(id) => context::task_text(workspace, folder, id),
    }
}
