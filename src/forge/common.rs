//! The replies in which Gitea follows GitHub.

use serde::Deserialize;
use serde::de::IgnoredAny;

use super::api::{Api, Found, encoded};
use super::model::{Check, Issue, Pull, User};
use crate::error::{Kind, Result, bail};
use crate::git::{Branch, Oid};
use crate::store::{CheckState, Number, PullState};

/// `repos/OWNER/NAME`. Gitea may be served below a path of its own.
pub(super) fn repository_root(path: &str) -> String {
    format!("repos/{}", Vec::from_iter(owner_and_name(path).split('/').map(encoded)).join("/"))
}

pub(super) fn owner_and_name(path: &str) -> &str {
    path.rmatch_indices('/').nth(1).map_or(path, |(slash, _)| &path[slash + 1..])
}

pub(super) fn owner(path: &str) -> &str {
    owner_and_name(path).split('/').next().unwrap_or_default()
}

/// A user.
#[derive(Deserialize)]
pub(super) struct Account {
    id: i64,
    login: String,
}

impl From<Account> for User {
    fn from(Account { id, login }: Account) -> User {
        User { id, login }
    }
}

#[derive(Deserialize, PartialEq)]
struct Repository {
    full_name: String,
}

#[derive(Deserialize)]
struct Side {
    #[serde(rename = "ref")]
    branch: Branch,
    sha: String,
    /// A fork may have been deleted.
    repo: Option<Repository>,
}

/// A pull request, alone or in a list.
#[derive(Deserialize)]
pub(super) struct PullReply {
    number: Number,
    html_url: String,
    state: String,
    merged_at: Option<IgnoredAny>,
    #[serde(default)]
    draft: bool,
    /// Null until GitHub has found out.
    mergeable: Option<bool>,
    title: String,
    body: Option<String>,
    user: Option<Account>,
    head: Side,
    base: Side,
    /// Until it is merged, GitHub has a trial merge here.
    merge_commit_sha: Option<Oid>,
}

impl PullReply {
    pub(super) fn is_from(&self, repository: &str, branch: &Branch) -> bool {
        let is_there = |repo: &Repository| repo.full_name.eq_ignore_ascii_case(owner_and_name(repository));
        self.head.branch == *branch && self.head.repo.as_ref().is_some_and(is_there)
    }

    pub(super) fn into_pull(self) -> Result<Pull> {
        let state = match (self.merged_at, self.state.as_str()) {
            (Some(_), _) => PullState::Merged,
            (None, "open") => PullState::Open,
            (None, _) => PullState::Closed,
        };
        Ok(Pull {
            number: self.number,
            url: self.html_url,
            state,
            is_draft: self.draft,
            may_conflict: self.mergeable == Some(false),
            title: self.title,
            body: self.body.unwrap_or_default(),
            author: self.user.map(User::from),
            head: self.head.sha.parse()?,
            head_branch: self.head.branch,
            is_from_fork: self.head.repo != self.base.repo,
            base: self.base.branch,
            merge_commit: self.merge_commit_sha.filter(|_| state == PullState::Merged),
        })
    }
}

#[derive(Deserialize)]
struct Label {
    name: String,
}

/// An issue, or a pull request that is listed as one.
#[derive(Deserialize)]
struct IssueReply {
    number: Number,
    title: String,
    body: Option<String>,
    user: Option<Account>,
    labels: Option<Vec<Label>>,
    state: String,
    pull_request: Option<IgnoredAny>,
}

impl IssueReply {
    fn into_issue(self) -> Option<Issue> {
        self.pull_request.is_none().then(|| Issue {
            number: self.number,
            title: self.title,
            body: self.body.unwrap_or_default(),
            author: self.user.map(User::from),
            labels: self.labels.into_iter().flatten().map(|label| label.name).collect(),
            is_open: self.state == "open",
        })
    }
}

pub(super) fn issue(api: &Api, root: &str, number: Number) -> Result<Issue> {
    match api.get::<IssueReply>(&format!("{root}/issues/{number}"))?.into_issue() {
        Some(issue) => Ok(issue),
        None => bail!(
            Kind::InvalidInput
                .because(format!("#{number} is a pull request, and no issue"))
                .hint(format!("`git boop worktree add --pr {number}` checks it out"))
        ),
    }
}

pub(super) fn issues(api: &Api, path: &str) -> Result<Vec<Issue>> {
    Ok(api.list(path)?.into_iter().filter_map(IssueReply::into_issue).collect())
}

/// The statuses that CI has set on a commit, the last of each name.
pub(super) fn statuses(api: &Api, root: &str, commit: Oid) -> Result<Vec<Check>> {
    #[derive(Deserialize)]
    struct Status {
        context: String,
        #[serde(alias = "status")]
        state: String,
        description: Option<String>,
        target_url: Option<String>,
    }
    let check = |status: Status| Check {
        name: status.context,
        state: match status.state.as_str() {
            "failure" | "error" => CheckState::Failed,
            "pending" => CheckState::Pending,
            _ => CheckState::Passed,
        },
        summary: status.description.unwrap_or_default(),
        url: status.target_url.filter(|url| !url.is_empty()),
        job: None,
    };
    Ok(api.list_at(&format!("{root}/commits/{commit}/status"), "/statuses")?.into_iter().map(check).collect())
}

/// `None` if the user's own login may not ask.
pub(super) fn can_write(api: &Api, root: &str, user: &User) -> Result<Option<bool>> {
    #[derive(Deserialize)]
    struct Access {
        permission: String,
    }
    Ok(match api.find(&format!("{root}/collaborators/{}/permission", encoded(&user.login)))? {
        Found::Yes(Access { permission }) => Some(matches!(permission.as_str(), "write" | "admin" | "owner")),
        Found::No => Some(false),
        Found::NotAllowed => None,
    })
}
