//! Keeping a survey up to date, by looking again only where a file has changed.

use std::collections::{HashMap, HashSet};
use std::path::{Path, PathBuf};
use std::time::{Duration, Instant};

use notify::RecursiveMode::{self, NonRecursive, Recursive};

use super::listening;
use super::notifications::{Changed, Notifications};
use super::row::Row;
use super::survey::Survey;
use crate::error::{Kind, Result};
use crate::git::ScratchStore;
use crate::land::propose::background;
use crate::store::{Name, Record};
use crate::workspace::Workspace;
use crate::worktree::{ownership, renames};
use crate::{files, worker};

/// For what no file tells: the time, the ports, and a supervisor's death.
const TICK: Duration = Duration::from_secs(1);
/// The least time between two looks. After a slow one it is as long as that took, up to a tick.
const PAUSE: Duration = Duration::from_millis(100);
/// One worktree is looked at now and then in any case: a network file system may tell nothing.
const SPOT_CHECK: Duration = Duration::from_secs(10);
const SPOT_CHECK_SHARE: u32 = 400;
/// Polling takes one part in so many of the time.
const POLL_SHARE: u32 = 10;
/// How many worktrees get their first look between two frames.
const FIRST_LOOKS: usize = 8;
/// Each look at uncommitted work leaves temporary objects, until the survey begins anew.
const MOST_LOOKS: usize = 5000;

/// What a watcher is given, whenever there may be something new to show.
pub(crate) struct Frame<'a> {
    pub(crate) workspace: &'a Workspace,
    /// One whose work has had no look yet has neither work nor a problem.
    pub(crate) rows: &'a [Row],
    /// Something that is in no row may have changed: the queue, a task, the trash, another tool's worktree.
    pub(crate) has_other_news: bool,
}

/// What has to be looked at again.
#[derive(Default)]
struct Stale {
    records: HashSet<Name>,
    files: HashSet<Name>,
    /// Those that may have a directory with no watch.
    directories: HashSet<Name>,
    refs: bool,
    others: bool,
    settings: bool,
}

/// A worktree that has had its first look.
#[derive(Default)]
struct Followed {
    git_dir: Option<PathBuf>,
    watches: usize,
    is_polled: bool,
    /// Its directory has been found missing since it was last watched.
    is_gone: bool,
}

struct Watch<'a> {
    workspace: &'a Workspace,
    survey: Survey<'a>,
    notifications: Notifications,
    /// The directories of git and of boop that have no watch yet.
    unwatched: Vec<(PathBuf, RecursiveMode)>,
    /// By the worktrees' ids.
    followed: HashMap<String, Followed>,
    looks: usize,
}

/// Returns when the call is cancelled, or when the workspace should be read again.
pub(crate) fn watch(workspace: &Workspace, mut show: impl FnMut(Frame) -> Result<()>) -> Result<()> {
    let mut watch = Watch::new(workspace)?;
    let mut stale = watch.everything()?;
    watch.read_records(&mut stale)?;
    show(Frame { workspace, rows: &watch.survey.rows, has_other_news: false })?;

    let now = Instant::now();
    let (mut next_tick, mut next_poll, mut next_spot_check, mut spot) = (now, now, now + SPOT_CHECK, 0);
    while !workspace.cancel.is_cancelled() && !stale.settings && watch.looks < MOST_LOOKS {
        let (began, mut has_news) = (Instant::now(), false);
        if began >= next_tick {
            (has_news, next_tick) = (watch.tick(&mut stale)?, began + TICK);
        }
        let is_polling = began >= next_poll && watch.poll(&mut stale)?;
        let is_spot_check = began >= next_spot_check;
        if is_spot_check {
            stale.directories.extend(watch.survey.rows.iter().cycle().nth(spot).map(|row| row.record.name().clone()));
            spot = (spot + 1) % watch.survey.rows.len().max(1);
        }
        has_news |= watch.read_records(&mut stale)?;
        let has_more = watch.follow(&mut stale);
        has_news |= watch.look(&stale);
        if has_news || stale.others {
            show(Frame { workspace, rows: &watch.survey.rows, has_other_news: stale.others })?;
        }
        if is_polling {
            next_poll = Instant::now() + (began.elapsed() * POLL_SHARE).max(TICK);
        }
        if is_spot_check {
            next_spot_check = Instant::now() + (began.elapsed() * SPOT_CHECK_SHARE).max(SPOT_CHECK);
        }
        if !has_more {
            let took = began.elapsed();
            watch.notifications.wait(next_tick.saturating_duration_since(Instant::now()));
            std::thread::sleep(took.clamp(PAUSE, TICK).saturating_sub(began.elapsed() - took).max(PAUSE / 5));
        }
        stale = watch.stale_after(&watch.notifications.take())?;
    }
    Ok(())
}

impl<'a> Watch<'a> {
    fn new(workspace: &'a Workspace) -> Result<Watch<'a>> {
        let (repo, store) = (&workspace.repo, &workspace.store);
        let of_git = [("", NonRecursive), ("refs", Recursive), ("reftable", NonRecursive), ("worktrees", NonRecursive)];
        let of_boop = [
            ("", NonRecursive),
            ("worktrees", Recursive),
            ("runs", Recursive),
            ("queueing", NonRecursive),
            ("proposals", NonRecursive),
            ("checks", NonRecursive),
        ];
        let of_git = of_git.map(|(name, mode)| (repo.common_dir().join(name), mode));
        let of_boop = of_boop.map(|(name, mode)| (store.path(name), mode));
        let unwatched =
            of_git.into_iter().chain(of_boop).chain([(repo.main_or_root().to_owned(), NonRecursive)]).collect();
        let (survey, notifications) = (Survey::new(workspace, ScratchStore::new(repo))?, Notifications::new());
        let mut watch = Watch { workspace, survey, notifications, unwatched, followed: HashMap::new(), looks: 0 };
        watch.watch_stores();
        Ok(watch)
    }

    /// Whether any is new.
    fn watch_stores(&mut self) -> bool {
        let before = self.unwatched.len();
        self.unwatched.retain(|(directory, mode)| !(directory.is_dir() && self.notifications.watch(directory, *mode)));
        self.unwatched.len() < before
    }

    fn everything(&self) -> Result<Stale> {
        let known = self.survey.rows.iter().map(|row| row.record.name().clone());
        let records = self.workspace.store.names()?.into_iter().chain(known).collect();
        Ok(Stale { records, refs: true, others: true, ..Stale::default() })
    }

    fn stale_after(&self, changed: &Changed) -> Result<Stale> {
        let (repo, store) = (&self.workspace.repo, &self.workspace.store);
        if changed.is_incomplete {
            let all = self.everything()?;
            return Ok(Stale { files: all.records.clone(), directories: all.records.clone(), ..all });
        }
        let mut stale = Stale::default();
        if changed.paths.is_empty() {
            return Ok(stale);
        }
        let mut owners: HashMap<&Path, &Name> = HashMap::new();
        for Row { record, .. } in &self.survey.rows {
            let git_dir = self.followed.get(&record.worktree.id).and_then(|followed| followed.git_dir.as_deref());
            owners.extend(git_dir.into_iter().chain([&*record.worktree.path]).map(|path| (path, record.name())));
        }
        let (records, top) = (store.path("worktrees"), store.path(""));
        for path in changed
            .paths
            .iter()
            .filter(|path| path.extension().is_none_or(|it| it != "lock") || !path.starts_with(repo.common_dir()))
        {
            if let Some(&name) = path.ancestors().find_map(|above| owners.get(above)) {
                stale.files.insert(name.clone());
                // A commit, which writes the last of these, may bring files into an ignored directory.
                let may_show_more = [".gitignore", "HEAD", "COMMIT_EDITMSG"].iter().any(|file| path.ends_with(file));
                if may_show_more
                    || owners.contains_key(&**path)
                    || (changed.arrivals.contains(path) && files::is_real_directory(path))
                {
                    stale.directories.insert(name.clone());
                }
            } else if let Ok(below) = path.strip_prefix(&records) {
                stale.records.extend(below.iter().next().and_then(|name| name.to_str()?.parse().ok()));
            } else if *path == self.workspace.config.project_file || *path == store.path("config.toml") {
                stale.settings = true;
            } else if path.starts_with(repo.common_dir()) || path.starts_with(&top) {
                (stale.refs, stale.others) = (stale.refs || !path.starts_with(&top), true);
            }
        }
        Ok(stale)
    }

    /// Whether there is anything new to show.
    fn tick(&mut self, stale: &mut Stale) -> Result<bool> {
        let store = &self.workspace.store;
        if self.watch_stores() {
            *stale = Stale { files: std::mem::take(&mut stale.files), ..self.everything()? };
        }
        let live: Vec<_> =
            self.survey.rows.iter().map(|row| &row.record).filter(|record| record.worker.state.is_live()).collect();
        for record in &live {
            stale.records.extend((!store.worker_lock(record.name()).is_held()?).then(|| record.name().clone()));
        }
        // No watch tells of a directory that has come back.
        let is_back = |record: &Record| ownership::verify(&self.workspace.repo, &record.worktree).is_ok();
        let has_no_watch =
            |row: &&Row| self.followed.get(&row.record.worktree.id).is_some_and(|followed| followed.is_gone);
        let back = self.survey.rows.iter().filter(has_no_watch).filter(|row| is_back(&row.record));
        stale.directories.extend(back.map(|row| row.record.name().clone()));
        background::start_if_stale(self.workspace, self.survey.rows.iter().flat_map(|row| &row.pull_request));
        let is_time_passing = !live.is_empty();
        let listening =
            listening::among(self.survey.rows.iter().flat_map(|row| row.record.worktree.ports.values().copied()));
        Ok(self.survey.note_listening(|port| listening.contains(port)) || is_time_passing)
    }

    /// Marks all that has no watch. False if there is no such thing.
    fn poll(&self, stale: &mut Stale) -> Result<bool> {
        let is_deaf = self.unwatched.iter().any(|(directory, _)| directory.is_dir());
        if is_deaf {
            *stale = Stale { files: std::mem::take(&mut stale.files), ..self.everything()? };
        }
        let is_polled =
            |record: &&Record| self.followed.get(&record.worktree.id).is_some_and(|followed| followed.is_polled);
        let polled: Vec<_> =
            self.survey.rows.iter().map(|row| &row.record).filter(is_polled).map(Record::name).collect();
        if !polled.is_empty() {
            self.workspace.reporter.warn_once("there are too few file watches for all worktrees, so some are polled; raise fs.inotify.max_user_watches");
        }
        stale.files.extend(polled.iter().copied().cloned());
        Ok(is_deaf || !polled.is_empty())
    }

    /// Whether there were any.
    fn read_records(&mut self, stale: &mut Stale) -> Result<bool> {
        let (workspace, rows) = (self.workspace, &mut self.survey.rows);
        let names = std::mem::take(&mut stale.records);
        for name in &names {
            let before = rows.iter().position(|row| row.record.name() == name).map(|index| rows.remove(index));
            let now = read_record(workspace, name)?.map(|record| Row::of_worker(workspace, record));
            let is_same =
                |before: &Row| now.as_ref().is_some_and(|now| now.record.worktree.id == before.record.worktree.id);
            if let Some(gone) = before.as_ref().filter(|before| !is_same(before)) {
                self.notifications.give_back(self.followed.remove(&gone.record.worktree.id).map_or(0, |it| it.watches));
                (stale.refs, stale.others) = (true, true);
            }
            match (before.filter(is_same), now) {
                (Some(before), Some(Row { record, relations, unread_messages, last_activity, silent_since, .. })) => {
                    let basis = |it: &Record| {
                        (it.stage, it.start, it.target.clone(), it.branch.clone(), it.worktree.path.clone())
                    };
                    if basis(&before.record) != basis(&record) || before.relations != relations {
                        stale.directories.insert(name.clone());
                    }
                    let revision = before.revision + 1;
                    rows.push(Row {
                        record,
                        relations,
                        unread_messages,
                        last_activity,
                        silent_since,
                        revision,
                        ..before
                    });
                }
                (_, now) => rows.extend(now),
            }
        }
        rows.sort_by(|one, other| {
            (one.record.created, one.record.name()).cmp(&(other.record.created, other.record.name()))
        });
        if !names.is_empty() {
            self.survey.recall_verdicts();
        }
        Ok(!names.is_empty())
    }

    /// Watches what is new, before it is looked at, so that no change falls between. True if some are left for later.
    fn follow(&mut self, stale: &mut Stale) -> bool {
        let records = || self.survey.rows.iter().map(|row| &row.record);
        let (known, new): (Vec<_>, Vec<_>) =
            records().partition(|record| self.followed.contains_key(&record.worktree.id));
        let grown = known.into_iter().filter(|record| stale.directories.contains(record.name()));
        for record in grown.chain(new.iter().copied().take(FIRST_LOOKS)) {
            let followed = self.followed.entry(record.worktree.id.clone()).or_default();
            let checkout = ownership::verify(&self.workspace.repo, &record.worktree).ok();
            followed.is_polled = checkout.as_ref().is_some_and(|checkout| {
                !(self.notifications.watch(&checkout.git_dir, NonRecursive)
                    && self.notifications.watch_worktree(checkout, &mut followed.watches))
            });
            followed.is_gone = checkout.is_none();
            followed.git_dir = checkout.map(|checkout| checkout.git_dir).or(followed.git_dir.take());
            stale.files.insert(record.name().clone());
        }
        new.len() > FIRST_LOOKS
    }

    /// Whether it had to.
    fn look(&mut self, stale: &Stale) -> bool {
        let has_to = stale.refs || !stale.files.is_empty();
        if has_to {
            let is_due = |row: &Row| {
                let has_changed = stale.files.contains(row.record.name());
                (self.followed.contains_key(&row.record.worktree.id) && (has_changed || stale.refs))
                    .then_some(has_changed)
            };
            self.survey.look_at_work(is_due);
            self.workspace.reporter.warn_once_on_error(self.survey.compare());
            self.looks += stale.files.len();
        }
        if has_to || stale.others {
            self.survey.recall_verdicts();
        }
        has_to
    }
}

/// With its true state. One that is damaged is reported, and left out.
fn read_record(workspace: &Workspace, name: &Name) -> Result<Option<Record>> {
    let (repo, store) = (&workspace.repo, &workspace.store);
    match store.get(name).and_then(|record| worker::observe(repo, store, renames::follow(repo, store, record)?)) {
        Err(error) if Kind::of(&error) == Kind::NotFound => Ok(None),
        Err(error) if Kind::of(&error) == Kind::Damaged => Ok(workspace.reporter.warn_once_on_error(Err(error))),
        observed => observed.map(Some),
    }
}
