//! Refs on a remote that several clones change by compare-and-swap.

use std::time::Duration;

use super::remote::FETCH_NOTHING_ELSE;
use super::{Branch, LockScope, Oid, Remote, Repo};
use crate::error::Result;

/// A new value for one of the remote's refs. `None` deletes it.
pub(crate) struct RefPush {
    pub(crate) name: String,
    pub(crate) new: Option<Oid>,
    pub(crate) replaces: Replaces,
}

/// What the remote's ref has to be.
#[derive(Clone, Copy)]
pub(crate) enum Replaces {
    /// git does not check this if the ref has the new value already, so that value must be one of a kind.
    Exactly(Option<Oid>),
    Ancestor,
    Anything,
}

impl Repo {
    /// A commit with no files and no parents, to carry `message`.
    pub(crate) fn message_commit(&self, message: &str) -> Result<Oid> {
        let tree = self.objects().write_object(gix::objs::Tree::empty())?.detach();
        self.private_commit(Oid(tree), &[], message)
    }

    /// Makes the refs under `prefix` a copy of the remote's, and fetches `branch` in the same connection.
    pub(crate) fn mirror(&self, remote: &Remote, prefix: &str, branch: Option<&Branch>, limit: Duration) -> Result<()> {
        let git = self.git().args(["fetch", "--quiet", "--prune", "--no-prune-tags"]).args(FETCH_NOTHING_ELSE);
        let git = git.args(["--", &remote.0, &format!("+{prefix}*:{prefix}*")]);
        let git = git.args(branch.map(|branch| format!("+{}:{}", branch.to_ref(), remote.tracking_ref(branch))));
        let scope = LockScope::default().with_refs(branch.map(|branch| remote.tracking_ref(branch)));
        self.writing(scope.with_refs([prefix.to_owned()]), || git.over_network(limit, &self.cancel).map(drop))
    }

    /// Changes all of the refs, or none. It runs no `pre-push` hook.
    pub(crate) fn push_together(&self, remote: &Remote, pushes: &[RefPush], limit: Duration) -> Result<()> {
        let git = self.git().args(["push", "--quiet", "--atomic", "--no-verify", "--no-follow-tags"]);
        let shown = |value: Option<Oid>| value.map(|value| value.to_string()).unwrap_or_default();
        let (mut leases, mut refspecs) = (Vec::new(), Vec::new());
        for RefPush { name, new, replaces } in pushes {
            if let Replaces::Exactly(old) = replaces {
                leases.push(format!("--force-with-lease={name}:{}", shown(*old)));
            }
            let force = if matches!(replaces, Replaces::Anything) { "+" } else { "" };
            refspecs.push(format!("{force}{}:{name}", shown(*new)));
        }
        let tracking = pushes.iter().filter_map(|push| Branch::from_ref(&push.name)).map(|it| remote.tracking_ref(&it));
        let scope = self.scope_of_push(remote)?.with_refs(pushes.iter().map(|push| push.name.clone()).chain(tracking));
        let git = git.args(leases).args(["--", &remote.0]).args(refspecs);
        self.writing(scope, || git.over_network(limit, &self.cancel).map(drop))
    }

    /// Runs the `pre-push` hook as for a push of `commit`, and sends nothing.
    pub(crate) fn rehearse_push(&self, remote: &Remote, commit: Oid, branch: &Branch, limit: Duration) -> Result<()> {
        let git = self.git().args(["push", "--quiet", "--dry-run", "--no-follow-tags", "--", &remote.0]);
        git.arg(format!("{commit}:{}", branch.to_ref())).over_network(limit, &self.cancel).map(drop)
    }
}
