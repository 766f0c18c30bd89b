//! What the forge has to say to an agent: failing CI, and the words of those who have write access.

use super::refresh::Look;
use crate::error::Result;
use crate::forge::{Check, Comment, Connection};
use crate::land::report::Feedback;
use crate::store::{CheckState, Proposal, ReviewState};
use crate::text;
use crate::workspace::Workspace;

const LOG_LINES: usize = 80;
const LINE_COLUMNS: usize = 400;
const COMMENT_COLUMNS: usize = 6000;
/// The rest come with the next fix.
const MOST_CHECKS: usize = 5;
const MOST_COMMENTS: usize = 50;
/// For one pull request. A bot that reviews every push would otherwise keep an agent at work for ever.
const MOST_FIXES: usize = 10;

/// What the agent has not been given yet.
pub(super) struct Pending<'a> {
    look: &'a Look,
    checks: Vec<&'a Check>,
    comments: Vec<Comment>,
}

/// One check may go back so many `rounds` before it has passed again, each time for another commit.
pub(super) fn pending<'a>(
    workspace: &Workspace,
    forge: &Connection,
    proposal: &Proposal,
    look: &'a Look,
    rounds: usize,
) -> Result<Pending<'a>> {
    let (mut checks, mut comments) = (Vec::new(), Vec::new());
    if rounds == 0 || !look.summary.is_open() {
        return Ok(Pending { look, checks, comments });
    }
    if proposal.fixes >= MOST_FIXES.max(rounds) {
        let warning = format!("#{} has had {} fixes; `git boop send` passes on more", look.pull.number, proposal.fixes);
        workspace.reporter.warn_once(warning);
        return Ok(Pending { look, checks, comments });
    }
    let is_new = |check: &&Check| {
        let earlier: Vec<_> = proposal.failed_checks.iter().filter(|(name, _)| *name == check.name).collect();
        earlier.len() < rounds && earlier.iter().all(|(_, head)| *head != look.pull.head)
    };
    checks
        .extend(look.checks.iter().filter(|check| check.state == CheckState::Failed).filter(is_new).take(MOST_CHECKS));

    let objections =
        look.reviews.iter().filter(|it| it.state == ReviewState::ChangesRequested && !it.body.trim().is_empty());
    comments.extend(objections.map(|it| Comment {
        key: it.key.clone(),
        author: it.author.clone(),
        file: None,
        line: None,
        body: it.body.clone(),
    }));
    for comment in forge.comments(&look.pull)? {
        // Whoever has approved asks for nothing, and a push may take the approval back.
        let has_approved =
            look.reviews.iter().any(|it| it.author == comment.author && it.state == ReviewState::Approved);
        if !has_approved && !proposal.passed_on.contains(&comment.key) && forge.is_writer(&comment.author)? {
            comments.push(comment);
        }
    }
    comments.retain(|comment| !proposal.passed_on.contains(&comment.key));
    comments.truncate(MOST_COMMENTS);
    Ok(Pending { look, checks, comments })
}

impl Pending<'_> {
    /// For a branch that has moved on from the commit that failed.
    pub(super) fn forget_checks(&mut self) {
        self.checks.clear();
    }

    pub(super) fn has_checks(&self) -> bool {
        !self.checks.is_empty()
    }

    /// Each thing that is pending, as words that differ for the next one.
    pub(super) fn keys(&self) -> Vec<String> {
        let checks = self.checks.iter().map(|check| format!("{} at {}", check.name, self.look.pull.head));
        checks.chain(self.comments.iter().map(|comment| comment.key.clone())).collect()
    }

    /// Why it goes back. `None` if nothing does.
    pub(super) fn reason(&self) -> Option<String> {
        let (names, authors) = (self.checks.iter().map(|it| &it.name), self.comments.iter().map(|it| &it.author.login));
        let parts = [
            self.has_checks().then(|| format!("CI failed in {}", text::list(names))),
            (!self.comments.is_empty())
                .then(|| format!("changes requested by {}", text::list(indexmap::IndexSet::<_>::from_iter(authors)))),
        ];
        let reason = Vec::from_iter(parts.into_iter().flatten()).join("; ");
        (!reason.is_empty()).then(|| format!("#{}: {reason}", self.look.pull.number))
    }

    /// This is where the logs are fetched.
    pub(super) fn into_feedback(self, workspace: &Workspace, forge: &Connection) -> Feedback {
        let mut message =
            format!("Your work is in pull request #{}, which cannot be merged as it is.", self.look.pull.number);
        for check in &self.checks {
            let log = workspace.reporter.warn_on_error(forge.log(check)).flatten();
            let details = check.url.as_ref().map(|url| format!(" ({})", text::printable(url))).unwrap_or_default();
            message += &format!("\n\nThe CI check \"{}\" has failed{details}.", text::printable(&check.name));
            let output = format!("{}\n{}", check.summary, log.as_deref().map(up_to_last_error).unwrap_or_default());
            let output = text::last_lines(&anstream::adapter::strip_str(output.trim()).to_string(), LOG_LINES);
            if !output.is_empty() {
                message += &format!(" It says:\n\n{}", quoted(&output, LINE_COLUMNS));
            }
        }
        for Comment { author, file, line, body, .. } in &self.comments {
            let place = match (file, line) {
                (Some(file), Some(line)) => format!(", about {}:{line}", text::printable(file)),
                (Some(file), None) => format!(", about {}", text::printable(file)),
                (None, _) => String::new(),
            };
            let body = quoted(&text::shortened(body.trim(), COMMENT_COLUMNS), COMMENT_COLUMNS);
            message += &format!("\n\nThe reviewer {} writes{place}:\n\n{body}", text::printable(&author.login));
        }
        message += "\n\nChange the work to settle that, without weakening any check. Then commit. Do not push.";
        Feedback {
            message,
            keys: self.comments.into_iter().map(|comment| comment.key).collect(),
            failed_checks: self.checks.iter().map(|check| (check.name.clone(), self.look.pull.head)).collect(),
        }
    }
}

/// The log of a GitHub job goes on with its clean-up, which would fill the lines that are passed on.
fn up_to_last_error(log: &str) -> &str {
    let line_end = |at: usize| log[at..].find('\n').map_or(log.len(), |end| at + end);
    log.rfind("##[error]").map_or(log, |at| &log[..line_end(at)])
}

fn quoted(words: &str, columns: usize) -> String {
    let lines = text::printable_lines(words);
    Vec::from_iter(lines.lines().map(|line| format!("> {}", text::shortened(line, columns)))).join("\n")
}
