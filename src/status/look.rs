//! What can be found out about one worktree by itself: its worker, and its work.

use jiff::Timestamp;

use super::row::{RemoteSide, Row, Work};
use crate::error::{Context, Result};
use crate::git::{Branch, Changes, Checkout, LineCounts, Oid, Repo, ScratchStore};
use crate::store::{CreationStage, Record, State};
use crate::worker::{inbox, output};
use crate::workspace::Workspace;
use crate::worktree::own_work::{self, Origin};
use crate::worktree::ownership;
use crate::worktree::relations::Relations;
use crate::worktree::secrets::Secrets;

/// Lists a checkout's uncommitted changes.
pub(super) type Scan = fn(&Repo, &Checkout) -> Result<Changes>;

impl Row {
    /// With all that boop's own files say, and nothing that needs git.
    pub(super) fn of_worker(workspace: &Workspace, record: Record) -> Row {
        let (store, reporter) = (&workspace.store, &workspace.reporter);
        let record = output::with_unread(store, record);
        let secrets = || Secrets::of(workspace, &record.worktree);
        Row {
            problem: None,
            relations: reporter.warn_once_on_error(Relations::of(store, &record)).unwrap_or_default(),
            listening: Vec::new(),
            unread_messages: inbox::waiting(&store.record_dir(record.name()), reporter).map_or(0, |all| all.len()),
            has_checkpoints: store.record_dir(record.name()).checkpoints().exists(),
            work: None,
            conflicts: Default::default(),
            verdict: None,
            stored_terms: Default::default(),
            pull_request: None,
            breaks: Vec::new(),
            silent_since: silent_since(workspace, &record),
            last_activity: match record.worker.live_terminal() {
                // The log has only what has scrolled away.
                Some(_) => record.worker.last_words.as_ref().and_then(|words| words.lines().next()).map(str::to_owned),
                None => output::last_activity(store, record.name(), secrets),
            },
            revision: 0,
            record,
        }
    }

    /// Unless its files `may_have_changed`, they are scanned again only if its tip has moved.
    pub(super) fn look_at_work(
        &mut self,
        workspace: &Workspace,
        scratch_store: &ScratchStore,
        scan: Scan,
        may_have_changed: bool,
    ) {
        let known = self.work.take().filter(|_| !may_have_changed);
        self.problem = ownership::verify_on_branch(&workspace.repo, &self.record).err().map(|error| error.to_string());
        if self.record.stage == CreationStage::Made {
            match work(workspace, scratch_store, scan, self, known) {
                Ok(work) => self.work = Some(work),
                Err(error) => self.problem = self.problem.take().or(Some(format!("{error:#}"))),
            }
        }
    }
}

/// When a worker that is at work last printed something, or else began.
fn silent_since(workspace: &Workspace, record: &Record) -> Option<Timestamp> {
    let printed = || workspace.store.record_dir(record.name()).log().metadata().ok()?.modified().ok()?.try_into().ok();
    let is_at_work =
        matches!(record.worker.state, State::Planning | State::Running) && record.worker.terminal.is_none();
    is_at_work.then(|| printed().max(record.worker.started))?
}

fn work(
    workspace: &Workspace,
    scratch_store: &ScratchStore,
    scan: Scan,
    row: &Row,
    known: Option<Work>,
) -> Result<Work> {
    let (repo, Row { record, relations, .. }) = (&workspace.repo, row);
    let checkout = ownership::verify(repo, &record.worktree).ok();
    let head = checkout.as_ref().map(|checkout| repo.head_commit(checkout)).transpose()?.flatten();
    let tip = head.or(repo.tip(&record.branch)?).context("its branch is gone")?;
    let Origin { target, base } = own_work::origin(workspace, record, relations, tip)?;
    let (uncommitted, (latest, tree)) = match known.filter(|known| known.tip == tip) {
        Some(known) => (known.uncommitted, (known.latest, known.tree)),
        None => {
            let changes = checkout.as_ref().map(|checkout| scan(repo, checkout)).transpose()?;
            // An agent may delete a file at any moment; then only its commits count this time.
            let snapshot = checkout
                .zip(changes.as_ref().filter(|changes| !changes.is_clean()))
                .and_then(|(checkout, changes)| scratch_store.snapshot(&checkout, tip, changes).ok());
            (changes.map(|changes| changes.uncommitted().count()), snapshot.unwrap_or((tip, repo.commit(tip)?.tree)))
        }
    };
    let not_its_own: Vec<_> =
        [target].into_iter().chain(relations.built_on.filter(|it| repo.has_commit(*it))).collect();
    Ok(Work {
        ahead: repo.graph(&[tip], &not_its_own)?.commits().count(),
        behind: repo.commits_between(tip, target)?.len(),
        uncommitted,
        merged: false,
        lines: LineCounts::default(),
        target,
        base,
        tip,
        latest,
        tree,
        remote: remote_side(workspace, &record.target, target, tip)?,
    })
}

fn remote_side(workspace: &Workspace, target: &Branch, local: Oid, tip: Oid) -> Result<Option<RemoteSide>> {
    let repo = &workspace.repo;
    let Some(remote) = workspace.remote()? else { return Ok(None) };
    match repo.read_ref(&remote.tracking_ref(target))? {
        Some(theirs) if !repo.contains(local, theirs)? => Ok(repo.merge_base(theirs, tip)?.map(|base| RemoteSide {
            name: format!("{remote}/{target}"),
            base,
            tip: theirs,
        })),
        _ => Ok(None),
    }
}
