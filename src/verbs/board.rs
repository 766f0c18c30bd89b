//! All that the dashboard shows: the board, which is kept up to date, and the panes about one worktree.

use std::fs::File;
use std::time::{Duration, Instant};

use jiff::{SignedDuration, Timestamp};

use super::diff::{self, DiffRequest};
use super::status::{self, WorktreeStatus};
use super::{folders, logs};
use crate::call::Call;
use crate::error::Result;
use crate::git::Oid;
use crate::land::presence::{self, Presence};
use crate::land::queue_history::{self, QueueEvent};
use crate::land::{LandTerms, check_log};
use crate::review::attempts;
use crate::schedule::TaskReport;
use crate::schedule::files::locate;
use crate::schedule::fleet;
use crate::schedule::fleet::tasks::SharedFolders;
use crate::store::{Name, State, TaskState};
use crate::trash::removed;
use crate::workspace::Workspace;
use crate::worktree::secrets::Secrets;
use crate::{files, text};

/// The work of so long ago still counts towards the cost.
const RECENT: SignedDuration = SignedDuration::from_hours(24);
/// Reading the tasks and the trash takes one part in so many of the time, at most.
const HISTORY_SHARE: u32 = 20;
const FLEET_PAUSE: Duration = Duration::from_secs(15);
const CHECK_LINES: usize = 500;

/// The whole job, at one moment.
#[derive(Clone, Default)]
pub(crate) struct Board {
    pub(crate) repository: String,
    pub(crate) worktrees: Vec<BoardRow>,
    /// Those of `run` that are unfinished and have no worktree.
    pub(crate) tasks: Vec<TaskReport>,
    pub(crate) queue: Vec<Presence>,
    /// In US dollars, of the worktrees and of those that were removed lately.
    pub(crate) cost: Option<f64>,
    /// Counts the changes that are in no worktree, such as a check's output.
    pub(crate) revision: u64,
}

/// A worktree, with what tells whether a pane about it is out of date.
#[derive(Clone)]
pub(crate) struct BoardRow {
    pub(crate) status: WorktreeStatus,
    pub(crate) revision: u64,
    pub(crate) span: Option<(Oid, Oid)>,
}

/// What needs many files to be read.
#[derive(Default)]
struct History {
    tasks: Vec<TaskReport>,
    /// What each removed worktree has cost by itself.
    costs: Vec<f64>,
}

/// Gives `show` the board whenever it may have changed, until the call is cancelled.
pub(crate) fn watch(call: &Call, mut show: impl FnMut(Board) -> Result<()>) -> Result<()> {
    let (mut history, mut is_outdated, mut next_reading, mut revision) = (History::default(), false, Instant::now(), 0);
    follow_fleet(call)?;
    status::watch_frames(call, |frame| {
        let (workspace, began) = (frame.workspace, Instant::now());
        (is_outdated, revision) = (is_outdated || frame.has_other_news, revision + u64::from(frame.has_other_news));
        if is_outdated && began >= next_reading {
            history = call.reporter.warn_once_on_error(History::read(workspace)).unwrap_or_default();
            // One that is quick is never put off, as no later frame may come.
            let pause = Some(began.elapsed()).filter(|took| *took > Duration::from_millis(50)).unwrap_or_default()
                * HISTORY_SHARE;
            (is_outdated, next_reading) = (false, began + pause);
        }
        let has_worktree =
            |task: &&TaskReport| frame.rows.iter().any(|row| Some(row.record.name()) == task.worktree.as_ref());
        let costs = frame.rows.iter().filter_map(|row| row.record.worker.cost).chain(history.costs.iter().copied());
        let worktrees = frame.rows.iter().map(|row| BoardRow {
            status: row.into(),
            revision: row.revision,
            span: row.work.as_ref().map(|work| (work.base, work.latest)),
        });
        show(Board {
            repository: workspace.repo.name(),
            worktrees: worktrees.collect(),
            tasks: history.tasks.iter().filter(|task| !has_worktree(task)).cloned().collect(),
            queue: presence::all(&workspace.store),
            cost: costs.reduce(|sum, cost| sum + cost),
            revision,
        })
    })
}

/// Keeps fetching the fleet's state. The board notices that as it does any change of refs.
fn follow_fleet(call: &Call) -> Result<()> {
    let workspace = Workspace::read(call)?;
    if fleet::tasks::is_in_fleet(&workspace)? {
        std::thread::spawn(move || {
            while SharedFolders::fetch(&workspace).is_ok() && workspace.cancel.sleep(FLEET_PAUSE).is_ok() {}
        });
    }
    Ok(())
}

impl History {
    fn read(workspace: &Workspace) -> Result<History> {
        let mut tasks = Vec::new();
        let shared = SharedFolders::as_last_seen(workspace)?;
        for (_, listed) in folders::all(workspace, &shared, locate::remembered_folders(workspace)?) {
            tasks.extend(listed?.into_iter().filter(|task| !TaskState::satisfies(task.state)));
        }
        let gone = removed::list(workspace, |_, time| Timestamp::now().duration_since(time) < RECENT)?;
        Ok(History { tasks, costs: gone.iter().filter_map(|it| it.record.worker.cost).collect() })
    }
}

/// The way that its work was last meant to go, unless a plain `land` takes the same. Once it has been proposed,
/// landing it again means its pull request.
pub(crate) fn unusual_terms(call: &Call, name: &Name) -> Result<Option<LandTerms>> {
    let Workspace { store, config, .. } = &Workspace::read(call)?;
    let terms = LandTerms::of(store, name).proposing_if(store.proposal(&store.get(name)?.branch)?.offered.is_some());
    Ok((!terms.is_usual(config)?).then_some(terms))
}

/// The finished worktrees that a plain `land --all` would land otherwise than was last asked.
pub(crate) fn with_own_terms(call: &Call) -> Result<Vec<Name>> {
    let (workspace, mut names) = (Workspace::read(call)?, Vec::new());
    for row in crate::status::survey(&workspace, &[], None)? {
        let is_to_land = row.record.worker.state == State::Done && row.work.as_ref().is_none_or(|work| work.is_open());
        if is_to_land && !row.record.is_cancelled && !row.stored_terms.is_usual(&workspace.config)? {
            names.push(row.record.worktree.name);
        }
    }
    Ok(names)
}

/// The end of its transcript.
pub(crate) fn log(call: &Call, name: &Name) -> Result<String> {
    logs::recent(&Workspace::read(call)?, name)
}

/// Its work, as git prints it.
pub(crate) fn diff(call: &Call, name: &Name, columns: u16) -> Result<String> {
    let options =
        [format!("--stat={columns}"), "--patch".to_owned(), "--no-ext-diff".to_owned()].map(Into::into).into();
    Ok(diff::report(call, &DiffRequest { words: vec![name.to_string()], options, paths: Vec::new() })?.into_output())
}

/// The output of the running check while it is in the queue, and otherwise its last verdict.
pub(crate) fn check(call: &Call, name: &Name) -> Result<String> {
    let workspace = Workspace::read(call)?;
    let (store, Some(attempt)) = (&workspace.store, attempts::find(&workspace, name.as_str())?.pop()) else {
        return Ok(String::new());
    };
    let shown = if presence::all(store).iter().any(|it| it.names.contains(&name.to_string())) {
        let output = check_log::newest(store)?.and_then(|log| files::tail(&File::open(log).ok()?, CHECK_LINES).ok());
        format!("boop: it is in the queue, whose latest check says:\n{}", output.unwrap_or_default())
    } else {
        let Some(mut verdict) =
            queue_history::read(&attempt.record_dir).into_iter().filter_map(QueueEvent::verdict).next_back()
        else {
            return Ok(String::new());
        };
        let output = verdict.check.take().map(|check| text::last_lines(&check_log::output_of(&check), CHECK_LINES));
        format!("{}\n{}", output.unwrap_or_default(), logs::describe(&verdict))
    };
    Ok(Secrets::of(&workspace, &attempt.record.worktree).mask(&anstream::adapter::strip_str(&shown).to_string()))
}
