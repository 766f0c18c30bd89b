//! What boop needs from a forge. Another one implements [`Forge`], and gets its line in `connect`.

use jiff::Timestamp;

use crate::error::Result;
use crate::git::{Branch, Oid};
use crate::store::{CheckState, Number, PullRequest, PullState, ReviewState};
use crate::text;

/// One repository on a forge.
pub(crate) trait Forge {
    /// Fails unless the user is logged in, and can see the repository.
    fn check_access(&self) -> Result<()>;

    fn pull(&self, number: Number) -> Result<Pull>;

    fn find_open(&self, head: &Head) -> Result<Option<Pull>>;

    fn open(&self, new: &NewPull) -> Result<Pull>;

    fn edit(&self, pull: &Pull, edit: &PullEdit) -> Result<()>;

    /// The ref under which the repository has the pull request's commits, be they from a fork.
    fn pull_ref(&self, number: Number) -> String {
        format!("refs/pull/{number}/head")
    }

    /// What CI says about its head.
    fn checks(&self, pull: &Pull) -> Result<Vec<Check>>;

    /// The output of a failed check, if the forge has it.
    fn log(&self, check: &Check) -> Result<Option<String>>;

    /// Those that approve or ask for changes, oldest first. A dismissed one says neither.
    fn reviews(&self, pull: &Pull) -> Result<Vec<Review>>;

    /// The comments on its code that are still open.
    fn comments(&self, pull: &Pull) -> Result<Vec<Comment>>;

    fn can_write(&self, user: &User) -> Result<bool>;

    fn issue(&self, number: Number) -> Result<Issue>;

    /// The open ones. A forge may give others too.
    fn issues_labelled(&self, label: &str) -> Result<Vec<Issue>>;

    fn close_issue(&self, number: Number) -> Result<()>;

    /// Where a repository may have the template for descriptions, in lower case. The first counts.
    fn template_paths(&self) -> &'static [&'static str];
}

/// An account on the forge.
#[derive(Debug, Clone, PartialEq, Eq, Hash)]
pub(crate) struct User {
    pub(crate) id: i64,
    pub(crate) login: String,
}

/// The branch that a pull request offers.
pub(crate) struct Head {
    /// Such as `me/app`, which differs from the forge's own for a fork.
    pub(crate) repository: String,
    pub(crate) branch: Branch,
}

/// A pull request, as the forge has it now.
pub(crate) struct Pull {
    pub(crate) number: Number,
    pub(crate) url: String,
    pub(crate) state: PullState,
    pub(crate) is_draft: bool,
    /// The forge says that it cannot be merged, which it may say for other reasons too.
    pub(crate) may_conflict: bool,
    pub(crate) title: String,
    pub(crate) body: String,
    pub(crate) author: Option<User>,
    pub(crate) head: Oid,
    pub(crate) head_branch: Branch,
    pub(crate) is_from_fork: bool,
    pub(crate) base: Branch,
    pub(crate) merge_commit: Option<Oid>,
}

impl Pull {
    /// What is stored of it, before its CI and its reviews are known.
    pub(crate) fn summary(&self) -> PullRequest {
        PullRequest {
            number: self.number,
            url: self.url.clone(),
            state: self.state,
            checks: CheckState::None,
            review: ReviewState::None,
            draft: self.is_draft,
            conflicts: false,
            head: self.head,
            base: self.base.clone(),
            merge_commit: self.merge_commit,
            as_of: Timestamp::now(),
        }
    }
}

/// A pull request to open.
pub(crate) struct NewPull<'a> {
    pub(crate) head: &'a Head,
    pub(crate) base: &'a Branch,
    pub(crate) title: &'a str,
    pub(crate) body: &'a str,
    pub(crate) is_draft: bool,
}

/// What is to change in a pull request.
#[derive(Default, PartialEq)]
pub(crate) struct PullEdit<'a> {
    pub(crate) base: Option<&'a Branch>,
    pub(crate) title: Option<&'a str>,
    pub(crate) body: Option<&'a str>,
}

/// One job or status of CI.
pub(crate) struct Check {
    pub(crate) name: String,
    pub(crate) state: CheckState,
    pub(crate) summary: String,
    pub(crate) url: Option<String>,
    /// What [`Forge::log`] finds the log by.
    pub(super) job: Option<String>,
}

/// One reviewer's verdict.
pub(crate) struct Review {
    /// Tells it from every other review and comment.
    pub(crate) key: String,
    pub(crate) author: User,
    pub(crate) state: ReviewState,
    pub(crate) body: String,
}

/// A reviewer's comment on the code.
pub(crate) struct Comment {
    /// As for a [`Review`].
    pub(crate) key: String,
    pub(crate) author: User,
    pub(crate) file: Option<String>,
    pub(crate) line: Option<u64>,
    pub(crate) body: String,
}

/// An issue, as the forge has it now.
pub(crate) struct Issue {
    pub(crate) number: Number,
    pub(crate) title: String,
    pub(crate) body: String,
    pub(crate) author: Option<User>,
    pub(crate) labels: Vec<String>,
    pub(crate) is_open: bool,
}

impl Issue {
    /// The name of its task, and of that one's worktree.
    pub(crate) fn name(&self) -> String {
        format!("issue-{}", self.number)
    }

    pub(crate) fn as_task(&self) -> String {
        let task =
            format!("# {}\n\n{}", text::printable(&self.title), self.body.replace("\r\n", "\n").replace('\0', ""));
        format!("{}\n", task.trim_end())
    }
}
