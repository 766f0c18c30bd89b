//! `run` and `loop`.

use std::path::PathBuf;
use std::sync::Arc;

use super::open::open;
use crate::call::Call;
use crate::design::phase::{Feature, FeaturePhase};
use crate::error::{Kind, Result, bail};
use crate::schedule::files::{self, TaskFolder};
use crate::schedule::fleet::tasks::SharedFolders;
use crate::schedule::{Backlog, LoopRequest, RunOutcome, ScheduleOptions, WorktreeMode, beads, draft, fleet, issues};
use crate::store::TaskState;
use crate::workspace::Workspace;

/// What `run` is asked to do.
pub(crate) struct RunRequest {
    pub(crate) folder: PathBuf,
    /// Have the agent write the task files from this specification, and run none of them.
    pub(crate) from_spec: Option<PathBuf>,
    pub(crate) is_shared: bool,
    pub(crate) options: ScheduleOptions,
}

pub(crate) fn run(call: &Call, request: &RunRequest) -> Result<RunOutcome> {
    let workspace = Arc::new(open(call)?);
    let folder = TaskFolder::at(&workspace, &request.folder)?;
    if let Some(spec) = &request.from_spec {
        return draft::from_spec(&workspace, &request.options, spec, &folder).map(RunOutcome::listing);
    }
    let phase = workspace.reporter.warn_on_error(Feature::stored(&workspace, &folder)).flatten().map(|it| it.phase);
    if let Some(phase) = phase.filter(|phase| *phase < FeaturePhase::Run) {
        call.reporter.progress(format!("{} is still being designed, in the phase {phase}", folder.name.display()));
    }
    let options = with_configured_route(&workspace, &request.options)?;
    if request.is_shared {
        return fleet::run(&workspace, &folder, &options);
    }
    // This clone alone knows nothing of what the others have landed.
    if SharedFolders::as_last_seen(&workspace)?.has(&folder.name) {
        let message = format!("a fleet works on {}", folder.name.display());
        bail!(Kind::Refused.because(message).hint("add --shared, or put the tasks for this clone in another folder"));
    }
    files::run(&workspace, &folder, &options)
}

fn with_configured_route(workspace: &Workspace, options: &ScheduleOptions) -> Result<ScheduleOptions> {
    Ok(ScheduleOptions { land: options.land.clone().with_configured_route(&workspace.config)?, ..options.clone() })
}

/// The verb `loop`.
pub(crate) fn work_through_tracker(call: &Call, request: &LoopRequest) -> Result<RunOutcome> {
    let options = &request.options;
    let (lands, is_parallel) =
        (request.worktree_mode == WorktreeMode::Fresh, options.jobs.is_some_and(|jobs| jobs.get() > 1));
    if !lands && (options.land.is_remote() || options.land.draft || options.land.fix_rounds > 0 || is_parallel) {
        let hint = "without it, the issues are worked on one by one and left for review";
        bail!(Kind::Usage.because("--push, --pr, --fix and --jobs need --land").hint(hint));
    }
    let workspace = Arc::new(open(call)?);
    let options = if lands { with_configured_route(&workspace, options)? } else { options.clone() };
    let request @ LoopRequest { options, .. } = &LoopRequest { options, ..request.clone() };
    let mut outcome = match &request.backlog {
        Backlog::Beads(backlog) => beads::run(&workspace, request, backlog)?,
        Backlog::Label(label) => issues::run(&workspace, request, label)?,
    };
    if !options.dry_run && options.max.is_some() && outcome.failure.is_none() {
        // The tracker keeps the rest of the backlog, so stopping as asked needs nobody.
        outcome.tasks.retain(|task| task.state != TaskState::Pending);
    }
    Ok(outcome)
}
