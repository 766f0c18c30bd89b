//! Running `hooks.notify` for the work that a `land` has rejected.

use super::report::{LandResults, Outcome};
use super::request::LandRequest;
use crate::config::Hook;
use crate::files::{self, Access};
use crate::workspace::Workspace;
use crate::worktree::notify::{self, NotifyEvent};

/// A worktree is told of once for each commit and outcome, however often the command is repeated.
pub(crate) fn notify_of_rejections(workspace: &Workspace, request: &LandRequest, results: &LandResults) {
    if !request.moves_targets() || workspace.config.hooks.line(Hook::Notify).is_none() {
        return;
    }
    for verdict in results.verdicts.iter().filter(|verdict| verdict.needs_a_person()) {
        let told = format!("v1 {} {}", verdict.tip.map(|tip| tip.to_string()).unwrap_or_default(), verdict.outcome);
        if let Some(record_dir) = verdict.record.as_ref().map(|record| workspace.store.record_dir(record.name())) {
            let file = record_dir.0.join("notified");
            if std::fs::read_to_string(&file).is_ok_and(|earlier| earlier == told) || !record_dir.record().exists() {
                continue;
            }
            workspace.reporter.warn_once_on_error(files::replace(&file, told.as_bytes(), Access::Private));
        }
        let event =
            if verdict.outcome == Outcome::NeedsApproval { NotifyEvent::NeedsApproval } else { NotifyEvent::Rejected };
        let message = format!("{} has not landed: {}", verdict.name, verdict.reason.as_deref().unwrap_or_default());
        notify::send(&workspace.repo, &workspace.config.hooks, event, &verdict.name, &message);
    }
}
