//! Starting a supervisor that outlives this command.

use std::io::Read;
use std::path::{Path, PathBuf};
use std::process::Stdio;

use jiff::Timestamp;

use super::job::{Job, LastJob};
use super::{markers, supervisor, transition};
use crate::error::{Kind, Result, bail};
use crate::files::Access;
use crate::git::Oid;
use crate::process::interrupt;
use crate::project::Project;
use crate::store::{Phase, PlanStatus, Record, State, Task, Worker, document};
use crate::worktree::{exclude, own_files};
use crate::{files, process};

/// Refuses a worktree in which the user has files by the names that a first task and its worker write.
pub(crate) fn require_free_names(project: &Project, record: &Record) -> Result<()> {
    if project.store.folder(record.name()).task().exists() {
        return Ok(());
    }
    let names = [own_files::TASK, own_files::LOG, own_files::PID, own_files::EXIT, own_files::DONE, own_files::BLOCKED];
    names.iter().try_for_each(|name| require_absent(&record.site.path.join(name)))
}

fn require_absent(path: &Path) -> Result<()> {
    if files::exists(path) {
        let message = format!("a worker would overwrite {}, which boop did not write", path.display());
        bail!(Kind::Refused.because(message).hint("rename or remove it"));
    }
    Ok(())
}

/// Gives a made worktree its task.
pub(crate) fn assign(project: &Project, record: &Record, task: Task, content: &[u8]) -> Result<Record> {
    files::replace(&project.store.folder(record.name()).task(), content, Access::Private)?;
    files::replace(&record.site.path.join(own_files::TASK), content, Access::Usual)?;
    project.store.update(record.name(), |record| record.task = Some(task))
}

/// Starts a worker in a proven worktree whose name the caller has claimed. Returns once it is under way.
pub(crate) fn launch(project: &Project, record: &Record, job: &Job) -> Result<Record> {
    let (repo, store, name) = (&project.repo, &project.store, record.name());
    let folder = store.folder(name);
    require_own_policy_file(project, job, repo.tip(&record.branch)?.unwrap_or(record.start))?;
    // The supervisor inherits this lock, so there is no moment in which the worker looks lost.
    let lock = store.worker_lock(name).acquire()?;
    interrupt::check()?;
    document::write_anew(&folder.job(), job)?;
    if let Some(policy) =
        job.agent.policy.file().map(PathBuf::from).filter(|policy| !record.site.seeded.contains(policy))
    {
        require_absent(&record.site.path.join(&policy))?;
        exclude::register(repo, store, std::slice::from_ref(&policy))?;
        store.update(name, |record| record.site.seeded.push(policy))?;
    }
    let log = files::append_to(&folder.log(), Access::Private)?;
    markers::reset_markers(&record.site, &folder.log())?;

    let given_up = |plan| if plan == PlanStatus::Pending { PlanStatus::Failed } else { plan };
    let record = transition(repo, store, name, |worker| {
        *worker = Worker {
            state: if job.queue.is_some() { State::Queued } else { supervisor::first_state(job) },
            agent: Some(job.agent_name.clone()),
            // The model of a fix is not the one that a later resume goes on with.
            model: if job.phase == Phase::Fix { worker.model.take() } else { job.limits.model.clone() },
            budget: job.limits.budget,
            cost: worker.cost,
            session: job.session.clone(),
            plan: job.plan.as_ref().map(|_| PlanStatus::Pending).or(worker.plan.map(given_up)),
            started: Some(Timestamp::now()),
            ..Worker::default()
        };
    })?;
    own_files::describe(&record)?;
    crate::crash::point("launch-recorded");

    let mut command = process::helper(supervisor::ROLE, repo.common_dir())?;
    let mut child = process::start(command.arg(name.as_str()).stdin(lock.share()?).stdout(Stdio::piped()).stderr(log))?;
    drop((lock, command));
    // It closes the pipe when it has started the agent, or has begun to wait.
    child.stdout.take().map(|mut pipe| pipe.read_to_end(&mut Vec::new())).transpose()?;
    process::reap_later(child);
    let record = super::observe(repo, store, store.get(name)?)?;
    if record.worker.state == State::Lost && record.worker.supervisor.is_none() {
        bail!(Kind::Failed.because("its supervisor died at once").hint("see whether the disk is full, and try again"));
    }
    Ok(record)
}

/// Whether an observed worker was lost before its first run began, as when `spawn` is killed.
pub(crate) fn never_began(project: &Project, record: &Record) -> Result<bool> {
    if record.worker.state != State::Lost || record.worker.supervisor.is_some() {
        return Ok(false);
    }
    let job = LastJob::of(&project.store.folder(record.name()))?;
    Ok(job.is_some_and(|job| job.message.is_none()))
}

/// Whether the worktree's last worker was a fix, or a fix is still open there. Only the queue judges those.
pub(crate) fn is_fix(project: &Project, record: &Record) -> Result<bool> {
    let folder = project.store.folder(record.name());
    Ok(folder.fix().exists() || LastJob::of(&folder)?.is_some_and(|job| job.phase == Phase::Fix))
}

/// Refuses an agent whose permissions would have to overwrite a tracked file.
pub(crate) fn require_own_policy_file(project: &Project, job: &Job, start: Oid) -> Result<()> {
    if let Some(file) = job.agent.policy.file().and_then(|file| file.to_str())
        && !project.repo.tracked_among(start, &[file])?.is_empty()
    {
        let message = format!("{file} is tracked, so boop cannot write the grants of {} to it", job.agent_name);
        let hint = format!("to rely on that file instead, set agents.{}.policy.text = \"\"", job.agent_name);
        bail!(Kind::Refused.because(message).hint(hint));
    }
    Ok(())
}
