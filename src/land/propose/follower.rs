//! Looking at pull requests again and again, for what calls for another pass.

use std::collections::HashMap;
use std::time::Duration;

use super::{feedback, refresh};
use crate::crash;
use crate::error::{Context, Obstacle, Result};
use crate::forge::Connection;
use crate::git::Branch;
use crate::workspace::Workspace;

const FIRST_PAUSE: Duration = Duration::from_secs(5);
const LONGEST_PAUSE: Duration = Duration::from_secs(60);
/// Each look takes several requests, of which GitHub allows 5,000 an hour.
const FOR_EACH_FURTHER: Duration = Duration::from_secs(10);

/// What `land --wait` and `run` remember between looks.
#[derive(Default)]
pub(crate) struct Follower {
    /// What each branch was last stirred for. It is not stirred for the same again, whatever came of that.
    stirred_for: HashMap<Branch, Vec<String>>,
    pause: Duration,
}

impl Follower {
    /// How long to wait before the next look at so many. That grows while nothing happens.
    pub(crate) fn pause(&self, count: usize) -> Duration {
        crash::shortened_for_tests(self.pause.max(FIRST_PAUSE).max(FOR_EACH_FURTHER * count.saturating_sub(1) as u32))
    }

    /// Gives those of the named branches that need another pass. An error is only a warning, as the next look may work.
    pub(crate) fn look(&mut self, workspace: &Workspace, followed: &[(String, Branch)], rounds: usize) -> Vec<Branch> {
        self.pause = (self.pause.max(FIRST_PAUSE) * 3 / 2).min(LONGEST_PAUSE);
        let Some(forge) = workspace.reporter.warn_once_on_error(Connection::require(workspace, "--wait")) else {
            return Vec::new();
        };
        let mut stirred = Vec::new();
        for (name, branch) in followed {
            match self.is_stirred(workspace, &forge, name, branch, rounds) {
                Ok(is_stirred) => stirred.extend(is_stirred.then(|| branch.clone())),
                Err(error) => {
                    workspace.reporter.warn_once(format!("{error:#}; trying again"));
                    if Obstacle::of(&error).is_some() || workspace.cancel.is_cancelled() {
                        break;
                    }
                }
            }
        }
        stirred
    }

    fn is_stirred(
        &mut self,
        workspace: &Workspace,
        forge: &Connection,
        name: &str,
        branch: &Branch,
        rounds: usize,
    ) -> Result<bool> {
        let before = workspace.store.proposal(branch)?.pull_request.context("it has no pull request")?;
        let look = refresh::refresh(workspace, forge, branch, before.number)?;
        let (now, proposal) = (&look.summary, workspace.store.proposal(branch)?);
        if now.summary() != before.summary() {
            workspace.reporter.progress(format!("{name}: {}", now.summary()));
            self.pause = Duration::ZERO;
        }
        let mut causes = feedback::pending(workspace, forge, &proposal, &look, rounds)?.keys();
        causes.extend((!now.is_open()).then(|| now.state.to_string()));
        causes.extend(now.conflicts.then(|| format!("conflict at {}", now.head)));
        causes.extend(
            proposal.offered.is_some_and(|(_, base)| base != now.base).then(|| format!("now for {}", now.base)),
        );
        let known = self.stirred_for.insert(branch.clone(), causes.clone()).unwrap_or_default();
        Ok(causes.iter().any(|cause| !known.contains(cause)))
    }
}
