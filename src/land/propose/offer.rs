//! Opening the pull request of a branch that has been pushed, or updating the one that it has.

use super::description::Description;
use super::refresh::Look;
use crate::crash;
use crate::error::Result;
use crate::forge::{Connection, Head, NewPull, PullEdit};
use crate::git::{Branch, Oid, Remote};
use crate::store::{CheckState, Proposal, PullRequest};
use crate::text;
use crate::workspace::Workspace;

/// What the pull request is to be.
pub(super) struct Offer<'a> {
    pub(super) proposal: &'a Proposal,
    pub(super) remote: &'a Remote,
    pub(super) head: Head,
    pub(super) tip: Oid,
    pub(super) base: &'a Branch,
    pub(super) description: Description,
    /// The user has given a title that the pull request may lack.
    pub(super) has_new_title: bool,
    pub(super) is_draft: bool,
}

/// The same for a body as it was sent and as a forge gives it back.
fn digest(body: &str) -> String {
    text::digest(body.replace('\r', "").trim())
}

impl Offer<'_> {
    /// `open` is the pull request that the branch is known to have.
    pub(super) fn make(&self, workspace: &Workspace, forge: &Connection, open: Option<Look>) -> Result<PullRequest> {
        let (store, branch, base, Description { title, body }) =
            (&workspace.store, &self.proposal.branch, self.base, &self.description);
        let note_body = || store.update_proposal(branch, |proposal| proposal.body_digest = Some(digest(body)));
        // A person may have opened one, or a command that was killed before it could store that.
        let found = match open {
            Some(Look { summary, pull, .. }) => Some((summary, pull)),
            None => forge.find_open(&self.head)?.map(|pull| (pull.summary(), pull)),
        };
        let mut summary = match found {
            None => {
                note_body()?;
                let pull = forge.open(&NewPull { head: &self.head, base, title, body, is_draft: self.is_draft })?;
                crash::point("propose-opened");
                pull.summary()
            }
            Some((summary, pull)) => {
                let is_boops = self.proposal.body_digest == Some(digest(&pull.body));
                let has_boops_base = self.proposal.offered.as_ref().is_some_and(|(_, earlier)| *earlier == pull.base);
                if pull.base != *base && !has_boops_base {
                    let (number, theirs) = (pull.number, text::quote(&pull.base));
                    workspace.reporter.warn_once(format!(
                        "a person has made #{number} one for {theirs}; --into {theirs} checks it on that"
                    ));
                }
                let edit = PullEdit {
                    base: Some(base).filter(|base| has_boops_base && **base != pull.base),
                    title: Some(title.as_str()).filter(|title| self.has_new_title && *title != pull.title),
                    body: Some(body.as_str()).filter(|body| is_boops && digest(body) != digest(&pull.body)),
                };
                if edit != PullEdit::default() {
                    forge.edit(&pull, &edit)?;
                    edit.body.map(|_| note_body()).transpose()?;
                }
                PullRequest { base: edit.base.unwrap_or(&pull.base).clone(), ..summary }
            }
        };
        // The forge takes a moment to notice a push.
        if summary.head != self.tip {
            (summary.head, summary.checks, summary.conflicts) = (self.tip, CheckState::None, false);
        }
        summary.as_of = jiff::Timestamp::now();
        store.update_proposal(branch, |proposal| {
            if proposal.pull_request.as_ref().is_none_or(|earlier| earlier.number != summary.number) {
                (proposal.fixes, proposal.passed_on, proposal.failed_checks) = Default::default();
            }
            proposal.remote = Some(self.remote.to_string());
            (proposal.pull_request, proposal.message) = (Some(summary.clone()), self.proposal.message.clone());
        })?;
        Ok(summary)
    }
}
