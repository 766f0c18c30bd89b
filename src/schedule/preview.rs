//! The dry run of `loop`.

use super::graph::TaskGraph;
use super::options::ScheduleOptions;
use super::report::RunOutcome;
use super::run_store::RunStore;
use super::scripts;
use super::source::Source;
use super::task::{Progress, Task};
use crate::error::Result;
use crate::workspace::Workspace;

/// The tasks that would start, in their order.
pub(super) fn of_source(
    workspace: &Workspace,
    options: &ScheduleOptions,
    source: &mut dyn Source,
    run_store: &RunStore,
) -> Result<RunOutcome> {
    let mut tasks = source.tasks()?.unwrap_or_default();
    tasks.sort_by_key(|task| task.priority);
    tasks.truncate(options.max.unwrap_or(usize::MAX));
    let progress = tasks
        .iter()
        .map(|task| if task.is_reopened { Ok(Progress::new(task.id.clone())) } else { run_store.read(&task.id) });
    let is_script = |task: &Task, progress: &Progress| scripts::is_script(workspace, &options.agent, task, progress);
    let progress = progress.collect::<Result<Vec<_>>>()?;
    Ok(RunOutcome::listing(TaskGraph::new(&tasks)?.reports(&tasks, &progress, is_script)))
}
