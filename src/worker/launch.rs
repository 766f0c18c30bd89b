//! Starting a supervisor that outlives this command.

use std::io::Read;
use std::path::{Path, PathBuf};
use std::process::Stdio;

use jiff::Timestamp;

use super::job::{Job, LastJob};
use super::options::Shown;
use super::supervisor;
use crate::compat::{markers, state_file};
use crate::console::tmux;
use crate::error::{Context, Kind, Result, bail};
use crate::files::{self, Access};
use crate::git::Oid;
use crate::store::{AssignedTask, Claim, Phase, PlanStatus, Record, State, Terminal, Worker, WorkerCode, document};
use crate::workspace::Workspace;
use crate::worktree::relations::Relations;
use crate::worktree::{info_exclude, managed_files, secrets};
use crate::{process, text};

/// Refuses a worktree in which the user has files by the names that a first task and its worker write.
pub(crate) fn require_free_names(workspace: &Workspace, record: &Record) -> Result<()> {
    let record_dir = workspace.store.record_dir(record.name());
    if record_dir.task().exists() || record_dir.job().exists() {
        return Ok(());
    }
    let names = [
        managed_files::TASK,
        managed_files::LOG,
        managed_files::PID,
        managed_files::EXIT,
        managed_files::DONE,
        managed_files::BLOCKED,
    ];
    names.iter().try_for_each(|name| require_absent(&record.worktree.path.join(name)))
}

fn require_absent(path: &Path) -> Result<()> {
    if files::exists(path) {
        let message = format!("a worker would overwrite {}, which boop did not write", path.display());
        bail!(Kind::Refused.because(message).hint("rename or remove it"));
    }
    Ok(())
}

/// Gives a made worktree its task.
pub(crate) fn assign(workspace: &Workspace, record: &Record, task: AssignedTask, content: &[u8]) -> Result<Record> {
    files::replace(&workspace.store.record_dir(record.name()).task(), content, Access::Private)?;
    files::replace(&record.worktree.path.join(managed_files::TASK), content, Access::Usual)?;
    workspace.store.update(record.name(), |record| record.task = Some(task))
}

/// Starts a worker in a worktree that is known to be boop's. Returns once it is under way.
pub(crate) fn launch(workspace: &Workspace, claim: &Claim, record: &Record, job: &Job) -> Result<Record> {
    let launched = launch_in_batch(workspace, claim, record, job);
    state_file::update(&workspace.repo, &workspace.store, [record]);
    launched
}

/// Like [`launch`], leaving it to the caller to update the state file, once for many workers.
pub(crate) fn launch_in_batch(workspace: &Workspace, _claim: &Claim, record: &Record, job: &Job) -> Result<Record> {
    let (repo, store, name) = (&workspace.repo, &workspace.store, record.name());
    let record_dir = store.record_dir(name);
    store.refuse_unconfirmed_fork(&record.branch)?;
    require_untracked_policy_file(workspace, job, repo.tip(&record.branch)?.unwrap_or(record.start))?;
    // The supervisor inherits this lock, so there is no moment in which the worker looks lost.
    let lock = store.worker_lock(name).acquire()?;
    workspace.cancel.check()?;
    document::write_anew(&record_dir.job(), job)?;
    hide_agents_files(workspace, record, job)?;
    secrets::remember(store, name, &job.pass_env)?;
    let log = files::append_to(&record_dir.log(), Access::Private)?;
    markers::reset_markers(&record.worktree, &record_dir.log())?;

    let relations = Relations::of(store, record)?;
    let waits_for =
        relations.must_wait().then(|| format!("waiting for {}", text::list(relations.after.iter().map(|it| &it.name))));
    let given_up = |plan| if plan == PlanStatus::Pending { PlanStatus::Failed } else { plan };
    let record = store.update(name, |Record { worker, set_up, .. }| {
        *worker = Worker {
            takes_messages: true,
            terminal: job.terminal.as_ref().map(|_| Terminal::default()),
            last_words: worker.last_words.take(),
            reason: waits_for.clone(),
            code: waits_for.as_ref().map(|_| WorkerCode::Dependency),
            state: if job.queue.is_some() || waits_for.is_some() {
                State::Queued
            } else {
                supervisor::first_state(job)
            },
            agent: Some(job.agent_name.clone()),
            // The model of a fix is not the one that a later resume goes on with.
            model: if job.phase == Phase::Fix { worker.model.take() } else { job.limits.model.clone() },
            budget: job.limits.budget.or(worker.budget.filter(|_| job.terminal.is_some())),
            cost: worker.cost,
            session: job.session.clone(),
            plan: job.plan.as_ref().map(|_| PlanStatus::Pending).or(worker.plan.map(given_up)),
            started: Some(Timestamp::now()),
            phase: Some(supervisor::first_phase(job, *set_up)),
            container: job.runner.engine().or(job.setup_runner.engine()).or(worker.container),
            usage: Some(worker.usage()),
            ..Worker::default()
        };
    })?;
    managed_files::describe(&record)?;
    crate::crash::point("launch-recorded");

    let mut command = process::helper(&workspace.program.path()?, supervisor::ROLE, repo.common_dir())?;
    let mut child = process::start(command.arg(name.as_str()).stdin(lock.share()?).stdout(Stdio::piped()).stderr(log))?;
    drop((lock, command));
    // The supervisor closes the pipe when it has started the agent, or has begun to wait.
    if let Some(mut pipe) = child.stdout.take() {
        pipe.read_to_end(&mut Vec::new())?;
    }
    process::reap_later(child);
    let record = super::observe(repo, store, store.get(name)?)?;
    if record.worker.state == State::Lost && record.worker.supervisor.is_none() {
        bail!(Kind::Failed.because("its supervisor died at once").hint("see whether the disk is full, and try again"));
    }
    if job.terminal.as_ref().is_some_and(|terminal| terminal.shown == Shown::InTmux) {
        let opened = open_window(workspace, &record)
            .with_context(|| format!("{name} has no window; `git boop attach {name}` shows it"));
        workspace.reporter.warn_on_error(opened);
    }
    Ok(record)
}

fn open_window(workspace: &Workspace, record: &Record) -> Result<()> {
    let Some(socket) = record.worker.live_terminal().and_then(|terminal| terminal.socket.as_ref()) else {
        return Ok(());
    };
    let (program, repository) = (workspace.program.path()?, workspace.repo.name());
    let server = tmux::open_window(&program, &repository, record.name().as_str(), &record.worktree.path, socket)?;
    let note = |record: &mut Record| record.worker.terminal.iter_mut().for_each(|it| it.tmux = Some(server.clone()));
    workspace.store.update(record.name(), note).map(drop)
}

/// Keeps what is written in the worktree for the agent, and by it for itself, out of every commit.
fn hide_agents_files(workspace: &Workspace, record: &Record, job: &Job) -> Result<()> {
    let is_new = |path: &&Path| !record.worktree.seeded.iter().any(|seeded| seeded == path);
    let policy = job.agent.policy.file().filter(is_new);
    policy.iter().try_for_each(|policy| require_absent(&record.worktree.path.join(policy)))?;
    let caches = job.agent.caches.iter().map(|cache| cache.0.as_path()).filter(is_new);
    // One that is there already is the project's, and then the agent gets no server.
    let for_server = job.agent.mcp.file.iter().map(|file| file.0.as_path()).filter(is_new);
    let for_server =
        for_server.filter(|file| job.mcp_server.is_some() && !files::exists(&record.worktree.path.join(file)));
    let paths: Vec<_> = caches.chain(policy).chain(for_server).map(PathBuf::from).collect();
    if !paths.is_empty() {
        let record = workspace.store.update(record.name(), |record| record.worktree.seeded.extend(paths))?;
        info_exclude::register(workspace, [&record.worktree])?;
    }
    Ok(())
}

/// Whether an observed worker was lost before its first run began, as when `spawn` is killed.
pub(crate) fn never_began(workspace: &Workspace, record: &Record) -> Result<bool> {
    if record.worker.state != State::Lost || record.worker.supervisor.is_some() {
        return Ok(false);
    }
    let job = LastJob::of(&workspace.store, record.name())?;
    Ok(job.is_some_and(|job| job.message.is_none()))
}

/// Whether the worktree's last worker was a fix, or a fix is still open there. Only the queue judges those.
pub(crate) fn is_fix(workspace: &Workspace, record: &Record) -> Result<bool> {
    let record_dir = workspace.store.record_dir(record.name());
    Ok(record_dir.fix().exists()
        || LastJob::of(&workspace.store, record.name())?.is_some_and(|job| job.phase == Phase::Fix))
}

/// Refuses an agent whose permissions would have to overwrite a tracked file.
pub(crate) fn require_untracked_policy_file(workspace: &Workspace, job: &Job, start: Oid) -> Result<()> {
    if let Some(file) = job.agent.policy.file().and_then(|file| file.to_str())
        && !workspace.repo.tracked_among(start, &[file])?.is_empty()
    {
        let message = format!("{file} is tracked, so boop cannot write the grants of {} to it", job.agent_name);
        let hint = format!("to rely on that file instead, set agents.{}.policy.text = \"\"", job.agent_name);
        bail!(Kind::Refused.because(message).hint(hint));
    }
    Ok(())
}
