//! Having an agent write task files from a specification, in a worktree that is then thrown away.

use std::path::Path;

use super::attempt::required_job;
use super::files::TaskFolder;
use super::options::ScheduleOptions;
use super::removal;
use super::report::TaskReport;
use super::task::Task;
use crate::branch::base;
use crate::config::TrustScope;
use crate::error::{Context, Kind, Result, bail};
use crate::files::{self, Access};
use crate::store::{self, CreatedBy, Name, Phase, Record, State, Variables};
use crate::text;
use crate::worker::choose::TaskChoices;
use crate::worker::job::Job;
use crate::worker::wait::{self, Until};
use crate::worker::{MAX_TASK_BYTES, launch};
use crate::workspace::Workspace;
use crate::worktree::allocate::{BatchInputs, WorktreeSpec};
use crate::worktree::create;
use crate::worktree::ports::OffsetChoice;

const INSTRUCTIONS: &str = "\
Split the specification below into tasks that separate agents can each finish, and do not carry any of them out. \
Write one Markdown file for each task in the folder FOLDER. A file's name, without .md, is the task's id. Its first line \
is a heading, and its text says all that an agent needs to know. A task that builds on others starts with YAML front matter:

---
needs: [other-id]
---

Put what all of the tasks share in FOLDER/README.md. Change no other file, and commit nothing.";

/// Where the planner writes. It is not the user's own folder, in which the planner's start may have earlier tasks.
const PLACE: &str = ".boop-tasks";

/// Valid task files, still in the planner's worktree.
pub(super) struct Draft {
    pub(super) tasks: Vec<Task>,
    pub(super) brief: Option<String>,
    folder: TaskFolder,
    record: Record,
}

pub(crate) fn read_document(workspace: &Workspace, file: &Path) -> Result<Vec<u8>> {
    let path = workspace.find(file, Path::is_file);
    workspace.refuse_escapes(path.as_slice())?;
    let content =
        path.map(|path| files::read_limited(&path, MAX_TASK_BYTES, Kind::InvalidInput)).transpose()?.flatten();
    match content.map(|content| text::unix_text(&content)) {
        Some(content) if !content.trim_ascii().is_empty() => Ok(content),
        Some(_) => bail!(Kind::InvalidInput.because(format!("{} is empty", file.display()))),
        None => {
            bail!(Kind::NotFound.because(format!("{} was not found, here or in the repository's root", file.display())))
        }
    }
}

impl Draft {
    /// `flow` is how the user wants work split.
    pub(super) fn write(
        workspace: &Workspace,
        options: &ScheduleOptions,
        spec: &Path,
        flow: Option<String>,
    ) -> Result<Draft> {
        let content = read_document(workspace, spec)?;
        workspace.config.require_trust(TrustScope::Worktree)?;
        workspace.config.require_trust(TrustScope::Remove)?;
        let job =
            required_job(workspace, &options.agent, TaskChoices { phase: Phase::Plan, ..TaskChoices::default() })?;
        let preamble = INSTRUCTIONS.replace("FOLDER", PLACE);
        let name: Name = format!("plan-{}", text::random_hex(6)).parse()?;
        let env = Variables::from([("BOOP_TASKS_DIR".to_owned(), PLACE.to_owned())]);
        let specs = [WorktreeSpec {
            branch: Some(format!("boop/task/{name}").parse()?),
            env,
            ..WorktreeSpec::new(name.clone(), OffsetChoice::High, CreatedBy::Run)
        }];

        let claim = workspace.store.claim(&name)?;
        let inputs = BatchInputs::gather(workspace, base::resolve(workspace, &options.base, options.dry_run)?)?;
        let record = create::create(workspace, std::slice::from_ref(&claim), &inputs, &specs)?.remove(0)?;
        let folder = TaskFolder::drafted(&record.worktree.path, PLACE);
        files::make_directories(&folder.path)?;
        let record =
            launch::assign(workspace, &record, store::AssignedTask::new(Some(spec.to_owned()), &content), &content)?;
        let record = launch::launch(workspace, &claim, &record, &Job { preamble, brief: flow, ..job })?;
        drop(claim);
        workspace
            .reporter
            .progress(format!("planning tasks from {}; `git boop logs {name} -f` follows that", spec.display()));

        let record = wait::wait(workspace, vec![record], Until::All, None)?
            .records
            .pop()
            .context("the planner's worktree was removed")?;
        let kept = format!("`git boop logs {name}` shows what happened; what it wrote is in {}", folder.path.display());
        if record.worker.state != State::Done {
            bail!(
                Kind::Failed
                    .because(format!(
                        "the planner ended as {}: {}",
                        record.worker.state,
                        record.worker.reason.unwrap_or_default()
                    ))
                    .hint(kept)
            );
        }
        match folder.read(workspace) {
            Ok((tasks, brief)) if !tasks.is_empty() => Ok(Draft { tasks, brief, folder, record }),
            Ok(_) => bail!(Kind::Failed.because("the planner wrote no task file").hint(kept)),
            Err(error) => {
                bail!(Kind::InvalidInput.because(format!("the planner's tasks are not valid: {error:#}")).hint(kept))
            }
        }
    }

    pub(super) fn discard(self, workspace: &Workspace) {
        workspace.reporter.warn_on_error(removal::discard(workspace, self.record.name()));
    }
}

/// `run --from-spec`: fills the folder, and runs nothing.
pub(crate) fn from_spec(
    workspace: &Workspace,
    options: &ScheduleOptions,
    spec: &Path,
    folder: &TaskFolder,
) -> Result<Vec<TaskReport>> {
    if folder.path.is_dir() && !folder.read(workspace)?.0.is_empty() {
        bail!(
            Kind::Refused
                .because(format!("{} has tasks already", folder.path.display()))
                .hint("name a new folder, or leave out --from-spec to run them")
        );
    }
    if options.dry_run {
        return read_document(workspace, spec).map(|_| Vec::new());
    }
    let draft = Draft::write(workspace, options, spec, None)?;
    for file in draft.folder.files()? {
        let copy = folder.path.join(file.file_name().unwrap_or_default());
        if let Some(content) = draft.folder.content(&file, &workspace.reporter)?.filter(|_| !files::exists(&copy)) {
            files::replace(&copy, &content, Access::Usual)?;
        }
    }
    draft.discard(workspace);
    folder.preview(workspace, &options.agent)
}
