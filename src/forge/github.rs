//! GitHub's REST API.

use serde::Deserialize;
use serde::de::IgnoredAny;
use serde_json::json;

use super::api::{Api, encoded};
use super::client::{Client, Method};
use super::common::{self, Account, PullReply};
use super::model::{Check, Comment, Forge, Head, Issue, NewPull, Pull, PullEdit, Review, User};
use crate::error::Result;
use crate::store::{CheckState, Number, ReviewState};

/// A repository on GitHub or GitHub Enterprise.
pub(super) struct GitHub<'a> {
    api: Api<'a>,
    path: String,
    root: String,
}

impl<'a> GitHub<'a> {
    pub(super) fn new(client: Client<'a>, path: &str) -> GitHub<'a> {
        let (api, root) = (Api { client, page_size: "per_page=100" }, common::repository_root(path));
        GitHub { api, path: path.to_owned(), root }
    }
}

fn label_of(head: &Head) -> String {
    format!("{}:{}", common::owner(&head.repository), head.branch)
}

#[derive(Deserialize)]
struct CheckRun {
    id: u64,
    name: String,
    /// Null until it has ended.
    conclusion: Option<String>,
    html_url: Option<String>,
    output: CheckOutput,
    app: Option<App>,
}

#[derive(Deserialize)]
struct CheckOutput {
    title: Option<String>,
    summary: Option<String>,
    text: Option<String>,
}

#[derive(Deserialize)]
struct App {
    slug: Option<String>,
}

impl From<CheckRun> for Check {
    fn from(run: CheckRun) -> Check {
        let is_job = run.app.is_some_and(|app| app.slug.as_deref() == Some("github-actions"));
        let CheckOutput { title, summary, text } = run.output;
        Check {
            name: run.name,
            state: match run.conclusion.as_deref() {
                Some("success" | "neutral" | "skipped") => CheckState::Passed,
                Some("failure" | "timed_out") => CheckState::Failed,
                // One that was cancelled, or waits for a person, says nothing about the code.
                _ => CheckState::Pending,
            },
            summary: Vec::from_iter([title, summary, text].into_iter().flatten()).join("\n"),
            url: run.html_url,
            job: is_job.then(|| run.id.to_string()),
        }
    }
}

impl Forge for GitHub<'_> {
    fn check_access(&self) -> Result<()> {
        // A public repository needs no login to be seen. The token of an app may not ask this, but is one.
        self.api.find::<IgnoredAny>("user")?;
        self.api.get::<IgnoredAny>(&self.root).map(drop)
    }

    fn pull(&self, number: Number) -> Result<Pull> {
        self.api.get::<PullReply>(&format!("{}/pulls/{number}", self.root))?.into_pull()
    }

    fn find_open(&self, head: &Head) -> Result<Option<Pull>> {
        let found = self.api.list(&format!("{}/pulls?state=open&head={}", self.root, encoded(label_of(head))))?;
        // For an owner that it does not know, as after a transfer, GitHub lists them all.
        let is_it = |pull: &PullReply| pull.is_from(&head.repository, &head.branch);
        found.into_iter().find(is_it).map(PullReply::into_pull).transpose()
    }

    fn open(&self, &NewPull { head, base, title, body, is_draft }: &NewPull) -> Result<Pull> {
        let is_own = head.repository == self.path;
        let head = if is_own { head.branch.to_string() } else { label_of(head) };
        let fields = json!({ "head": head, "base": base, "title": title, "body": body, "draft": is_draft });
        self.api.send::<PullReply>(Method::Post, &format!("{}/pulls", self.root), fields)?.into_pull()
    }

    fn edit(&self, pull: &Pull, PullEdit { base, title, body }: &PullEdit) -> Result<()> {
        let fields = json!({ "base": base, "title": title, "body": body });
        self.api.change(Method::Patch, &format!("{}/pulls/{}", self.root, pull.number), fields)
    }

    fn checks(&self, pull: &Pull) -> Result<Vec<Check>> {
        let path = format!("{}/commits/{}/check-runs", self.root, pull.head);
        let runs = self.api.list_at::<CheckRun>(&path, "/check_runs")?.into_iter().map(Check::from);
        Ok(runs.chain(common::statuses(&self.api, &self.root, pull.head)?).collect())
    }

    fn log(&self, check: &Check) -> Result<Option<String>> {
        let Some(path) = check.job.as_ref().map(|job| format!("{}/actions/jobs/{job}/logs", self.root)) else {
            return Ok(None);
        };
        // A newer gh prints no log that has colours without this flag, and an older one lacks it.
        self.api.text(&path, &["--allow-escape-sequences"]).or_else(|_| self.api.text(&path, &[]))
    }

    fn reviews(&self, pull: &Pull) -> Result<Vec<Review>> {
        #[derive(Deserialize)]
        struct Reply {
            id: u64,
            user: Option<Account>,
            state: String,
            body: Option<String>,
        }
        let review = |reply: Reply| {
            let state = match reply.state.as_str() {
                "APPROVED" => ReviewState::Approved,
                "CHANGES_REQUESTED" => ReviewState::ChangesRequested,
                "DISMISSED" => ReviewState::None,
                _ => return None,
            };
            let (key, body) = (format!("review {}", reply.id), reply.body.unwrap_or_default());
            Some(Review { key, author: reply.user?.into(), state, body })
        };
        Ok(self
            .api
            .list(&format!("{}/pulls/{}/reviews", self.root, pull.number))?
            .into_iter()
            .filter_map(review)
            .collect())
    }

    fn comments(&self, pull: &Pull) -> Result<Vec<Comment>> {
        #[derive(Deserialize)]
        struct Reply {
            id: u64,
            user: Option<Account>,
            path: String,
            /// Null once the line has changed.
            line: Option<u64>,
            subject_type: Option<String>,
            body: String,
        }
        let comment = |Reply { id, user, path, line, subject_type, body }| {
            let is_current = line.is_some() || subject_type.as_deref() == Some("file");
            let author = user.filter(|_| is_current)?.into();
            Some(Comment { key: format!("comment {id}"), author, file: Some(path), line, body })
        };
        let path = format!("{}/pulls/{}/comments", self.root, pull.number);
        Ok(self.api.list(&path)?.into_iter().filter_map(comment).collect())
    }

    fn can_write(&self, user: &User) -> Result<bool> {
        let is_owner = user.login.eq_ignore_ascii_case(common::owner(&self.path));
        let known = if is_owner { Some(true) } else { common::can_write(&self.api, &self.root, user)? };
        if known.is_none() {
            let warning = format!("your login may not ask who can write to {}, so only its owner counts", self.path);
            self.api.client.workspace.reporter.warn_once(warning);
        }
        Ok(known == Some(true))
    }

    fn issue(&self, number: Number) -> Result<Issue> {
        common::issue(&self.api, &self.root, number)
    }

    fn issues_labelled(&self, label: &str) -> Result<Vec<Issue>> {
        common::issues(&self.api, &format!("{}/issues?state=open&labels={}", self.root, encoded(label)))
    }

    fn close_issue(&self, number: Number) -> Result<()> {
        self.api.change(Method::Patch, &format!("{}/issues/{number}", self.root), json!({ "state": "closed" }))
    }

    fn template_paths(&self) -> &'static [&'static str] {
        &[".github/pull_request_template.md", "pull_request_template.md", "docs/pull_request_template.md"]
    }
}
