//! The API of Gitea and Forgejo.

use std::collections::HashMap;

use serde::Deserialize;
use serde::de::IgnoredAny;
use serde_json::json;

use super::api::{Api, Found, encoded};
use super::client::{Client, Method};
use super::common::{self, Account, PullReply};
use super::model::{Check, Comment, Forge, Head, Issue, NewPull, Pull, PullEdit, Review, User};
use crate::error::Result;
use crate::store::{Number, ReviewState};
use crate::text;

/// A repository on Gitea or Forgejo.
pub(super) struct Gitea<'a> {
    api: Api<'a>,
    path: String,
    root: String,
}

#[derive(Deserialize)]
struct ReviewReply {
    id: u64,
    user: Option<Account>,
    state: String,
    body: String,
    dismissed: bool,
    comments_count: usize,
}

impl<'a> Gitea<'a> {
    pub(super) fn new(client: Client<'a>, path: &str) -> Gitea<'a> {
        let (api, root) = (Api { client, page_size: "limit=50" }, common::repository_root(path));
        Gitea { api, path: path.to_owned(), root }
    }

    /// Being assignable takes write access, except for the members of an organisation's teams that only read.
    fn is_no_mere_reader(&self, user: &User) -> Result<bool> {
        #[derive(Deserialize)]
        struct Team {
            id: u64,
            permission: String,
            units_map: Option<HashMap<String, String>>,
        }
        let writes = |team: &Team| {
            let on_code = team.units_map.as_ref().and_then(|units| units.get("repo.code"));
            ["owner", "admin"].contains(&team.permission.as_str()) || on_code.is_some_and(|access| access == "write")
        };
        let teams = match self.api.find::<Vec<Team>>(&format!("{}/teams", self.root))? {
            Found::Yes(teams) if teams.iter().all(writes) => return Ok(true),
            // The repository is a user's own.
            Found::No => return Ok(true),
            Found::Yes(teams) => teams,
            Found::NotAllowed => Vec::new(),
        };
        for team in teams.iter().filter(|team| writes(team)) {
            if let Found::Yes(IgnoredAny) =
                self.api.find(&format!("teams/{}/members/{}", team.id, encoded(&user.login)))?
            {
                return Ok(true);
            }
        }
        let warning = format!(
            "{} counts as having no write access, as your login sees no team that gives it",
            text::printable(&user.login)
        );
        self.api.client.workspace.reporter.warn_once(warning);
        Ok(false)
    }

    fn all_reviews(&self, pull: &Pull) -> Result<Vec<ReviewReply>> {
        self.api.list(&format!("{}/pulls/{}/reviews", self.root, pull.number))
    }
}

/// A draft is known by its title.
fn title_for(title: &str, is_draft: bool) -> String {
    format!("{}{title}", if is_draft { "WIP: " } else { "" })
}

impl Forge for Gitea<'_> {
    fn check_access(&self) -> Result<()> {
        self.api.get::<IgnoredAny>(&self.root).map(drop)
    }

    fn pull(&self, number: Number) -> Result<Pull> {
        self.api.get::<PullReply>(&format!("{}/pulls/{number}", self.root))?.into_pull()
    }

    fn find_open(&self, head: &Head) -> Result<Option<Pull>> {
        let open = self.api.list::<PullReply>(&format!("{}/pulls?state=open", self.root))?;
        open.into_iter().find(|pull| pull.is_from(&head.repository, &head.branch)).map(PullReply::into_pull).transpose()
    }

    fn open(&self, &NewPull { head, base, title, body, is_draft }: &NewPull) -> Result<Pull> {
        let owner =
            if head.repository == self.path { String::new() } else { format!("{}:", common::owner(&head.repository)) };
        let head = format!("{owner}{}", head.branch);
        let fields = json!({ "head": head, "base": base, "title": title_for(title, is_draft), "body": body });
        self.api.send::<PullReply>(Method::Post, &format!("{}/pulls", self.root), fields)?.into_pull()
    }

    fn edit(&self, pull: &Pull, PullEdit { base, title, body }: &PullEdit) -> Result<()> {
        let fields = json!({ "base": base, "title": title.map(|title| title_for(title, pull.is_draft)), "body": body });
        self.api.change(Method::Patch, &format!("{}/pulls/{}", self.root, pull.number), fields)
    }

    fn checks(&self, pull: &Pull) -> Result<Vec<Check>> {
        let with_job =
            |check: Check| Check { job: check.url.clone().filter(|url| url.contains("/actions/runs/")), ..check };
        Ok(common::statuses(&self.api, &self.root, pull.head)?.into_iter().map(with_job).collect())
    }

    /// A status has only the address of its job's page. The run's number in that need not be its id, and only the
    /// repository's owners may list all jobs.
    fn log(&self, check: &Check) -> Result<Option<String>> {
        #[derive(Deserialize)]
        struct Job {
            id: u64,
            html_url: String,
        }
        let Some(page) = &check.job else { return Ok(None) };
        let run = page.split('/').skip_while(|part| *part != "runs").nth(1).unwrap_or_default();
        for list in [format!("runs/{}/jobs", encoded(run)), "jobs?status=failure".to_owned()] {
            let path = format!("{}/actions/{list}", self.root);
            if let Found::Yes(IgnoredAny) = self.api.find(&path)?
                && let Some(job) =
                    self.api.list_at::<Job>(&path, "/jobs")?.iter().find(|it| it.html_url.ends_with(page))
            {
                return self.api.text(&format!("{}/actions/jobs/{}/logs", self.root, job.id), &[]);
            }
        }
        Ok(None)
    }

    fn reviews(&self, pull: &Pull) -> Result<Vec<Review>> {
        let review = |reply: ReviewReply| {
            let state = match reply.state.as_str() {
                "APPROVED" | "REQUEST_CHANGES" if reply.dismissed => ReviewState::None,
                "APPROVED" => ReviewState::Approved,
                "REQUEST_CHANGES" => ReviewState::ChangesRequested,
                _ => return None,
            };
            Some(Review { key: format!("review {}", reply.id), author: reply.user?.into(), state, body: reply.body })
        };
        Ok(self.all_reviews(pull)?.into_iter().filter_map(review).collect())
    }

    fn comments(&self, pull: &Pull) -> Result<Vec<Comment>> {
        #[derive(Deserialize)]
        struct Reply {
            id: u64,
            user: Option<Account>,
            path: String,
            /// The line, or 0 for one that the pull request removes.
            position: u64,
            body: String,
            resolver: Option<IgnoredAny>,
        }
        let mut replies: Vec<Reply> = Vec::new();
        for review in self.all_reviews(pull)?.iter().filter(|it| it.comments_count > 0 && it.state != "PENDING") {
            replies.extend(
                self.api
                    .get::<Vec<_>>(&format!("{}/pulls/{}/reviews/{}/comments", self.root, pull.number, review.id))?,
            );
        }
        // Only the first comment of a conversation says that it is resolved.
        let resolved: Vec<_> =
            replies.iter().filter(|it| it.resolver.is_some()).map(|it| (it.path.clone(), it.position)).collect();
        replies.retain(|reply| !resolved.contains(&(reply.path.clone(), reply.position)));
        let comment = |Reply { id, user, path, position, body, .. }| {
            let line = Some(position).filter(|line| *line > 0);
            Some(Comment { key: format!("comment {id}"), author: user?.into(), file: Some(path), line, body })
        };
        Ok(replies.into_iter().filter_map(comment).collect())
    }

    fn can_write(&self, user: &User) -> Result<bool> {
        if let Some(known) = common::can_write(&self.api, &self.root, user)? {
            return Ok(known);
        }
        // Only an administrator may ask about others. Anyone may ask who can be assigned.
        let assignable: Vec<Account> = self.api.get(&format!("{}/assignees", self.root))?;
        Ok(assignable.into_iter().any(|account| User::from(account) == *user) && self.is_no_mere_reader(user)?)
    }

    fn issue(&self, number: Number) -> Result<Issue> {
        common::issue(&self.api, &self.root, number)
    }

    fn issues_labelled(&self, label: &str) -> Result<Vec<Issue>> {
        common::issues(&self.api, &format!("{}/issues?state=open&type=issues&labels={}", self.root, encoded(label)))
    }

    fn close_issue(&self, number: Number) -> Result<()> {
        self.api.change(Method::Patch, &format!("{}/issues/{number}", self.root), json!({ "state": "closed" }))
    }

    fn template_paths(&self) -> &'static [&'static str] {
        &[
            "pull_request_template.md",
            ".forgejo/pull_request_template.md",
            ".gitea/pull_request_template.md",
            ".github/pull_request_template.md",
        ]
    }
}
