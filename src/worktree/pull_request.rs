//! `worktree add --pr`: a worktree for a pull request, which may be a stranger's code.

use super::add::{self, AddRequest};
use super::ownership;
use super::relations::Relations;
use crate::branch::base::BaseOptions;
use crate::error::{Kind, Result, bail};
use crate::forge::{Connection, Pull};
use crate::git::Branch;
use crate::store::{ForkTrust, Number, PullState, Record};
use crate::text::{self, quote};
use crate::workspace::Workspace;

/// Asks the user a question that takes yes or no.
pub(crate) type Confirm<'a> = &'a dyn Fn(&str) -> Result<bool>;

/// Makes or reuses the worktree. `request` has its name and its ports, and the pull request gives the rest.
pub(crate) fn check_out(
    workspace: &Workspace,
    number: Number,
    request: &AddRequest,
    confirm: Confirm,
) -> Result<Record> {
    let (repo, store, forge) = (&workspace.repo, &workspace.store, Connection::require(workspace, "a pull request")?);
    let pull = forge.pull(number)?;
    let is_own_branch = !pull.is_from_fork && pull.state == PullState::Open;
    let branch = match (is_own_branch, copy_of(workspace, number)?) {
        (true, _) => local_name(workspace, &pull)?,
        (false, Some(copy)) => copy,
        (false, None) => format!("pr/{number}").parse()?,
    };
    let (known, existing) = (store.proposal(&branch)?, store.records()?.into_iter().find(|it| it.branch == branch));
    let tip = repo.tip(&branch)?;
    if !is_own_branch && tip.is_some() && known.pull_request.as_ref().is_none_or(|it| it.number != number) {
        let message = format!("there is a branch {branch} already, which boop did not make for #{number}");
        bail!(Kind::Refused.because(message).hint("rename it with `git branch -m`"));
    }
    let base = match request.base.branch.clone() {
        Some(given) => Some(given),
        None => existing.is_none().then(|| format!("{}/{}", forge.remote, pull.base)),
    };
    let request = AddRequest {
        name: existing.as_ref().map_or(request.name.clone(), |record| record.name().clone()),
        branch: Some(branch.clone()),
        remote_tip: Some(pull.head),
        base: BaseOptions { branch: base, ..request.base.clone() },
        ..request.clone()
    };
    forge.fetch_head(number, pull.head)?;
    if request.dry_run {
        return add::add(workspace, &request);
    }
    let fork = match known.fork.filter(|_| tip.is_some()) {
        _ if !pull.is_from_fork => None,
        Some(ForkTrust::Confirmed) => Some(ForkTrust::Confirmed),
        _ if confirm(&question(&pull))? => Some(ForkTrust::Confirmed),
        _ => Some(ForkTrust::Unconfirmed),
    };
    // Stored first, as the checkout goes by it.
    store.update_proposal(&branch, |proposal| {
        (proposal.fork, proposal.remote) = (fork, Some(forge.remote.to_string()));
        proposal.pull_request =
            Some(proposal.pull_request.take().filter(|it| it.number == number).unwrap_or(pull.summary()));
    })?;
    if let Some(record) = existing.as_ref().filter(|_| fork == Some(ForkTrust::Confirmed)) {
        ownership::verify(repo, &record.worktree)?.allow_hooks()?;
    }
    let record = add::add(workspace, &request)?;
    if existing.is_none()
        && let Some(base) = repo.read_ref(&forge.remote.tracking_ref(&record.target))?
    {
        // The local target may lag behind, and what it lacks is no part of this work.
        Relations { built_on: repo.merge_base(base, pull.head)?, ..Relations::default() }.save(store, &record)?;
    }
    if tip.is_some_and(|tip| !repo.contains(tip, pull.head).unwrap_or(true)) && (existing.is_some() || !is_own_branch) {
        let pull = format!("git pull {} {}", quote(&forge.remote), forge.pull_ref(number));
        workspace
            .reporter
            .warn(format!("#{number} has commits that {branch} lacks; `{pull}` in the worktree brings them"));
    }
    if fork == Some(ForkTrust::Unconfirmed) {
        workspace.reporter.warn(format!(
            "#{number} is from a fork, so no hook, check or agent runs there; once you have read it, repeat this with --trust-fork"
        ));
    }
    Ok(record)
}

/// The branch of the worktree that has this pull request from a fork, whatever it is called by now.
fn copy_of(workspace: &Workspace, number: Number) -> Result<Option<Branch>> {
    for Record { branch, .. } in workspace.store.records()? {
        let proposal = workspace.store.proposal(&branch)?;
        if proposal.fork.is_some() && proposal.pull_request.is_some_and(|pull| pull.number == number) {
            return Ok(Some(branch));
        }
    }
    Ok(None)
}

/// The branch's name on the remote, unless boop has pushed it and it was renamed here since.
fn local_name(workspace: &Workspace, pull: &Pull) -> Result<Branch> {
    let mut pushed = workspace.store.proposals()?.into_iter().filter(|it| it.remote_branch == pull.head_branch);
    let renamed = pushed.find(|it| workspace.repo.tip(&it.branch).is_ok_and(|tip| tip.is_some()));
    renamed.map_or_else(|| pull.head_branch.as_str().parse(), |proposal| Ok(proposal.branch))
}

fn question(pull: &Pull) -> String {
    let author = text::printable(pull.author.as_ref().map_or("someone", |user| &user.login));
    format!("#{} is from a fork, by {author}. May hooks, checks and agents run its code on this machine?", pull.number)
}
