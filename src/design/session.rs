//! The planning agent's session: a read-only worker, in a worktree that stays until the feature has shipped.

use std::slice;

use super::phase::{Feature, FeaturePhase};
use crate::branch::base::{self, BaseOptions};
use crate::config::TrustScope;
use crate::error::{Context, Kind, Result, bail};
use crate::git::Merger;
use crate::schedule::files::TaskFolder;
use crate::store::{AssignedTask, Claim, CreatedBy, Name, Phase, Record, TaskHome, TaskId};
use crate::worker::choose::{self, TaskChoices};
use crate::worker::job::Job;
use crate::worker::resume::{self, Resumption};
use crate::worker::{self, AgentOptions, MAX_TASK_BYTES, inbox, launch, send};
use crate::workspace::Workspace;
use crate::worktree::allocate::{self, BatchInputs, WorktreeSpec};
use crate::worktree::create;
use crate::worktree::moving::{self, Move};
use crate::worktree::ports::OffsetChoice;
use crate::worktree::seed::Seeds;
use crate::{files, text};

const INSTRUCTIONS: &str = include_str!("instructions.md");

/// What `design` is asked to do.
pub(crate) struct SessionRequest {
    /// What the person says first.
    pub(crate) message: Option<String>,
    pub(crate) agent: AgentOptions,
    pub(crate) base: BaseOptions,
    /// In a new conversation.
    pub(crate) fresh: bool,
    pub(crate) dry_run: bool,
}

/// The worktree of the folder's session, if it has one.
pub(crate) fn find(workspace: &Workspace, folder: &TaskFolder) -> Result<Option<Record>> {
    let (store, home) = (&workspace.store, Some(TaskHome::Design { path: folder.path.clone() }));
    let is_its = |record: &Record| {
        // A killed command may have made the worktree, and no more.
        let is_bare = |found: &Option<_>| found.is_none() && *record.name() == usual_name(folder);
        record.mode == CreatedBy::Design
            && store.task_home(record.name()).is_ok_and(|found| found == home || is_bare(&found))
    };
    store.records()?.into_iter().find(is_its).map(|record| worker::observe(&workspace.repo, store, record)).transpose()
}

fn usual_name(folder: &TaskFolder) -> Name {
    let last = folder.name.file_name().unwrap_or_default().to_string_lossy();
    Name::from_word(&format!("design-{}", TaskId(last.into_owned()).slug())).unwrap_or(Name::reserved("design"))
}

/// Starts the session, goes on with the last one, or passes the message to one that is under way.
pub(crate) fn start(workspace: &Workspace, folder: &TaskFolder, request: &SessionRequest) -> Result<Record> {
    let store = &workspace.store;
    if request.message.as_ref().is_some_and(|it| it.trim().is_empty() || it.len() as u64 > MAX_TASK_BYTES) {
        bail!(Kind::InvalidInput.because("the message is empty, or longer than the limit of 1 MiB"));
    }
    let feature = Feature::of(workspace, folder, &folder.list_if_there(workspace)?)?;
    let name = match find(workspace, folder)? {
        Some(record) => record.worktree.name,
        None if store.find(&usual_name(folder))?.is_none() => usual_name(folder),
        None => format!("{}-{}", usual_name(folder), &text::digest(folder.path.as_os_str().as_encoded_bytes())[..6])
            .parse()?,
    };
    let claim = store.claim(&name)?;
    let (record, job) = match find(workspace, folder)? {
        Some(record) if record.worker.state.is_live() => {
            drop(claim);
            return join(workspace, record, request);
        }
        Some(record) => go_on(workspace, &claim, record, request)?,
        None => begin(workspace, &claim, request)?,
    };
    if request.dry_run {
        return Ok(record);
    }
    store.set_task_home(&name, &TaskHome::Design { path: folder.path.clone() })?;
    files::make_directories(&folder.path)?;
    feature.save(workspace, folder)?;
    // A script has no use for instructions, and is the message itself.
    let (task, message) = if job.agent.runs_scripts() {
        (request.message.clone().unwrap_or_default(), None)
    } else {
        let instructions = INSTRUCTIONS.replace("{folder}", &text::quote(folder.name.display()));
        (instructions, Some(opening(feature.phase, !folder.documents()?.is_empty(), request.message.as_deref())))
    };
    let record = launch::assign(workspace, &record, AssignedTask::new(None, task.as_bytes()), task.as_bytes())?;
    message.iter().try_for_each(|message| inbox::post(&store.record_dir(&name), message, false))?;
    launch::launch(workspace, &claim, &record, &Job { message: job.session.as_ref().map(|_| String::new()), ..job })
}

fn opening(phase: FeaturePhase, has_documents: bool, message: Option<&str>) -> String {
    let setting = match phase {
        FeaturePhase::Specification if !has_documents => "",
        FeaturePhase::Specification | FeaturePhase::Tasks => "Let us go on with the plan. Call get_context first.\n\n",
        FeaturePhase::Run | FeaturePhase::Shipped => {
            "I am revisiting the feature. Call get_context first, as the tasks and the code have moved on. If the plan \
             changes, record the decision, amend the spec, and then reconcile the unfinished tasks.\n\n"
        }
    };
    let question =
        if setting.is_empty() { "Ask me what I want to build." } else { "Say where it stands, and ask what I want." };
    format!("{setting}{}", message.unwrap_or(question))
}

fn join(workspace: &Workspace, record: Record, request: &SessionRequest) -> Result<Record> {
    let name = record.name();
    match &request.message {
        Some(message) => Ok(send::send(workspace, name, message, false, request.dry_run)?.0),
        None if record.worker.live_terminal().is_some() => Ok(record),
        None => {
            let hint = format!("`git boop wait {name}` waits for it, and `git boop attach {name}` takes it over");
            bail!(Kind::Refused.because("its session is at work without a terminal").hint(hint))
        }
    }
}

fn begin(workspace: &Workspace, claim: &Claim, request: &SessionRequest) -> Result<(Record, Job)> {
    workspace.config.require_trust(TrustScope::Worktree)?;
    let choices =
        TaskChoices { model: workspace.config.plan.model.as_deref(), is_design: true, ..TaskChoices::default() };
    let Some(job) = choose::job(workspace, &request.agent, choices)? else {
        let found = text::list(choose::installed_agents(workspace));
        let hint = if found.is_empty() { "install one".to_owned() } else { format!("name one with --agent: {found}") };
        bail!(Kind::Refused.because("no agent is configured").hint(hint));
    };
    let inputs = BatchInputs::gather(workspace, base::resolve(workspace, &request.base, request.dry_run)?)?;
    launch::require_untracked_policy_file(workspace, &job, inputs.base.start)?;
    if let Some(file) = job.agent.mcp.file.as_ref().and_then(|file| file.0.to_str())
        && !workspace.repo.tracked_among(inputs.base.start, &[file])?.is_empty()
    {
        let message = format!("{file} is tracked, so boop cannot tell {} of its tools", job.agent_name);
        bail!(Kind::Refused.because(message).hint("choose another agent"));
    }
    // A spare is set up for work, which this worktree does without.
    let specs = [WorktreeSpec {
        takes_spare: false,
        ..WorktreeSpec::new(claim.name().clone(), OffsetChoice::High, CreatedBy::Design)
    }];
    let record = match request.dry_run {
        true => allocate::preflight(workspace, &inputs, &specs)?.remove(0),
        false => create::create(workspace, slice::from_ref(claim), &inputs, &specs)?.remove(0)?,
    };
    Ok((record, job))
}

fn go_on(workspace: &Workspace, claim: &Claim, record: Record, request: &SessionRequest) -> Result<(Record, Job)> {
    let &SessionRequest { fresh, dry_run, .. } = request;
    if record.task.is_none() && !dry_run {
        // A killed command has left it half made.
        let record = create::complete(workspace, claim, &Seeds::find(workspace)?, &record)?;
        launch::assign(workspace, &record, AssignedTask::new(None, b""), b"")?;
    }
    let resumption = Resumption { options: &request.agent, task_agent: None, phase: Phase::Work, fresh, dry_run };
    let (record, job) = resume::prepare(workspace, claim, resumption)?;
    if !dry_run {
        let stale = || format!("the agent sees the code as it was, and not today's {}", record.target);
        workspace.reporter.warn_on_error(catch_up(workspace, &record).with_context(stale));
    }
    if job.session.is_none() && !fresh && !job.agent.runs_scripts() {
        workspace.reporter.progress("the last conversation cannot be resumed, so a new one starts from the documents");
    }
    Ok((workspace.store.get(record.name())?, job))
}

/// Shows the agent what has landed since.
fn catch_up(workspace: &Workspace, record: &Record) -> Result<()> {
    let repo = &workspace.repo;
    let Some(head) = base::target_tip(workspace, &record.target)?.filter(|head| *head != record.start) else {
        return Ok(());
    };
    if repo.tip(&record.branch)? != Some(record.start) {
        bail!("{} has commits of its own", record.name());
    }
    let (onto, mut merger) =
        (Move { repo, record, reason: "boop: design".into(), start: head, dry_run: false }, Merger::new(repo));
    match onto
        .to_commit(moving::require_at_rest(repo, record)?, head, &mut |ours, theirs| merger.merge(ours, theirs))?
    {
        Ok(_) => Ok(()),
        Err(files) => bail!("{} has edits in {}", record.name(), text::list_paths(files)),
    }
}
