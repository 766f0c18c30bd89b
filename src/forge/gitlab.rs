//! GitLab's REST API, where a pull request is a merge request.

use serde::Deserialize;
use serde::de::IgnoredAny;
use serde_json::json;

use super::api::{Api, Found, encoded};
use super::client::{Client, Method};
use super::model::{Check, Comment, Forge, Head, Issue, NewPull, Pull, PullEdit, Review, User};
use crate::error::Result;
use crate::git::{Branch, Oid};
use crate::store::{CheckState, Number, PullState, ReviewState};

/// The lowest access level that can push.
const DEVELOPER: u32 = 30;

/// A project on GitLab.
pub(super) struct GitLab<'a> {
    api: Api<'a>,
    root: String,
}

fn root_of(path: &str) -> String {
    format!("projects/{}", encoded(path))
}

impl<'a> GitLab<'a> {
    pub(super) fn new(client: Client<'a>, path: &str) -> GitLab<'a> {
        GitLab { api: Api { client, page_size: "per_page=100" }, root: root_of(path) }
    }

    fn project_id(&self, root: &str) -> Result<u64> {
        #[derive(Deserialize)]
        struct Project {
            id: u64,
        }
        self.api.get::<Project>(root).map(|project| project.id)
    }

    fn path_of(&self, number: Number) -> String {
        format!("{}/merge_requests/{number}", self.root)
    }
}

#[derive(Deserialize)]
struct Account {
    id: i64,
    username: String,
}

impl From<Account> for User {
    fn from(Account { id, username }: Account) -> User {
        User { id, login: username }
    }
}

#[derive(Deserialize)]
struct MergeRequest {
    iid: Number,
    web_url: String,
    state: String,
    draft: bool,
    has_conflicts: Option<bool>,
    title: String,
    description: Option<String>,
    author: Option<Account>,
    sha: Oid,
    source_branch: Branch,
    target_branch: Branch,
    source_project_id: Option<u64>,
    target_project_id: u64,
    merge_commit_sha: Option<Oid>,
    squash_commit_sha: Option<Oid>,
    head_pipeline: Option<Pipeline>,
}

#[derive(Deserialize)]
struct Pipeline {
    id: u64,
    project_id: u64,
    sha: Oid,
    #[serde(rename = "ref")]
    ref_name: String,
    status: String,
    web_url: String,
}

impl From<MergeRequest> for Pull {
    fn from(it: MergeRequest) -> Pull {
        let state = match it.state.as_str() {
            "merged" => PullState::Merged,
            "closed" => PullState::Closed,
            _ => PullState::Open,
        };
        // A fast-forward makes no commit of its own.
        let merge_commit = it.merge_commit_sha.or(it.squash_commit_sha).unwrap_or(it.sha);
        Pull {
            number: it.iid,
            url: it.web_url,
            state,
            is_draft: it.draft,
            may_conflict: it.has_conflicts == Some(true),
            title: it.title,
            body: it.description.unwrap_or_default(),
            author: it.author.map(User::from),
            head: it.sha,
            head_branch: it.source_branch,
            is_from_fork: it.source_project_id != Some(it.target_project_id),
            base: it.target_branch,
            merge_commit: (state == PullState::Merged).then_some(merge_commit),
        }
    }
}

#[derive(Deserialize)]
struct IssueReply {
    iid: Number,
    title: String,
    description: Option<String>,
    author: Option<Account>,
    labels: Vec<String>,
    state: String,
}

impl From<IssueReply> for Issue {
    fn from(IssueReply { iid, title, description, author, labels, state }: IssueReply) -> Issue {
        let (body, author) = (description.unwrap_or_default(), author.map(User::from));
        Issue { number: iid, title, body, author, labels, is_open: state == "opened" }
    }
}

#[derive(Deserialize)]
struct Discussion {
    notes: Vec<Note>,
}

#[derive(Deserialize)]
struct Note {
    id: u64,
    body: String,
    author: Account,
    system: bool,
    /// Null for a comment that starts no thread.
    resolved: Option<bool>,
    position: Option<Position>,
}

#[derive(Deserialize)]
struct Position {
    new_path: Option<String>,
    new_line: Option<u64>,
}

/// A draft is known by its title.
fn title_for(title: &str, is_draft: bool) -> String {
    format!("{}{title}", if is_draft { "Draft: " } else { "" })
}

impl Forge for GitLab<'_> {
    fn check_access(&self) -> Result<()> {
        // A public project needs no login to be seen.
        self.api.find::<IgnoredAny>("user")?;
        self.project_id(&self.root).map(drop)
    }

    fn pull(&self, number: Number) -> Result<Pull> {
        self.api.get::<MergeRequest>(&self.path_of(number)).map(Pull::from)
    }

    fn find_open(&self, head: &Head) -> Result<Option<Pull>> {
        let path = format!("{}/merge_requests?state=opened&source_branch={}", self.root, encoded(&head.branch));
        let (source, open) = (self.project_id(&root_of(&head.repository))?, self.api.list::<MergeRequest>(&path)?);
        Ok(open.into_iter().find(|it| it.source_project_id == Some(source)).map(Pull::from))
    }

    fn open(&self, &NewPull { head, base, title, body, is_draft }: &NewPull) -> Result<Pull> {
        let fields = json!({
            "source_branch": head.branch,
            "target_branch": base,
            "target_project_id": self.project_id(&self.root)?,
            "title": title_for(title, is_draft),
            "description": body,
        });
        let path = format!("{}/merge_requests", root_of(&head.repository));
        self.api.send::<MergeRequest>(Method::Post, &path, fields).map(Pull::from)
    }

    fn edit(&self, pull: &Pull, PullEdit { base, title, body }: &PullEdit) -> Result<()> {
        let title = title.map(|title| title_for(title, pull.is_draft));
        let fields = json!({ "target_branch": base, "title": title, "description": body });
        self.api.change(Method::Put, &self.path_of(pull.number), fields)
    }

    fn pull_ref(&self, number: Number) -> String {
        format!("refs/merge-requests/{number}/head")
    }

    /// The jobs of a pipeline that has ended, and the pipeline itself unless one of them has failed it.
    fn checks(&self, pull: &Pull) -> Result<Vec<Check>> {
        #[derive(Deserialize)]
        struct Job {
            id: u64,
            name: String,
            status: String,
            allow_failure: bool,
            web_url: String,
        }
        // One for the merged result runs on a commit of its own. Any other may still be that of an earlier push.
        let is_current =
            |it: &Pipeline| it.sha == pull.head || it.ref_name.ends_with("/merge") || it.ref_name.ends_with("/train");
        let pipeline = self.api.get::<MergeRequest>(&self.path_of(pull.number))?.head_pipeline;
        let Some(Pipeline { id, project_id, status, web_url, .. }) = pipeline.filter(is_current) else {
            return Ok(Vec::new());
        };
        let state = match status.as_str() {
            "success" | "skipped" => CheckState::Passed,
            "failed" => CheckState::Failed,
            _ => CheckState::Pending,
        };
        let (project, mut jobs) = (format!("projects/{project_id}"), Vec::<Job>::new());
        if state != CheckState::Pending {
            jobs = self.api.list(&format!("{project}/pipelines/{id}/jobs"))?;
            jobs.retain(|job| job.status == "success" || (job.status == "failed" && !job.allow_failure));
        }
        let check = |name, state, url, job| Check { name, state, summary: String::new(), url: Some(url), job };
        let of_job = |job: Job| {
            let state = if job.status == "failed" { CheckState::Failed } else { CheckState::Passed };
            check(job.name, state, job.web_url, Some(format!("{project}/jobs/{}", job.id)))
        };
        let mut checks: Vec<_> = jobs.into_iter().map(of_job).collect();
        if checks.iter().all(|check| check.state != CheckState::Failed) {
            checks.push(check("pipeline".to_owned(), state, web_url, None));
        }
        Ok(checks)
    }

    fn log(&self, check: &Check) -> Result<Option<String>> {
        check.job.as_ref().map_or(Ok(None), |job| self.api.text(&format!("{job}/trace"), &[]))
    }

    fn reviews(&self, pull: &Pull) -> Result<Vec<Review>> {
        #[derive(Deserialize)]
        struct Reviewer {
            user: Account,
            state: Option<String>,
        }
        #[derive(Deserialize)]
        struct Approvals {
            approved_by: Vec<Reviewer>,
        }
        // What a reviewer has to say is in threads, so these have no text.
        let review = |state, Reviewer { user, .. }| Review {
            key: format!("reviewer {}", user.id),
            author: user.into(),
            state,
            body: String::new(),
        };
        let path = self.path_of(pull.number);
        let approvals = self.api.get::<Approvals>(&format!("{path}/approvals"))?.approved_by.into_iter();
        let mut objections: Vec<Reviewer> = self.api.get(&format!("{path}/reviewers"))?;
        objections.retain(|reviewer| reviewer.state.as_deref() == Some("requested_changes"));
        let objections = objections.into_iter().map(|it| review(ReviewState::ChangesRequested, it));
        Ok(approvals.map(|it| review(ReviewState::Approved, it)).chain(objections).collect())
    }

    fn comments(&self, pull: &Pull) -> Result<Vec<Comment>> {
        let discussions: Vec<Discussion> = self.api.list(&format!("{}/discussions", self.path_of(pull.number)))?;
        let notes = discussions.into_iter().flat_map(|discussion| discussion.notes);
        let comment = |Note { id, body, author, position, .. }| {
            let (file, line) = position.map_or((None, None), |at| (at.new_path, at.new_line));
            Comment { key: format!("note {id}"), author: author.into(), file, line, body }
        };
        Ok(notes.filter(|note| !note.system && note.resolved == Some(false)).map(comment).collect())
    }

    fn can_write(&self, user: &User) -> Result<bool> {
        #[derive(Deserialize)]
        struct Member {
            access_level: u32,
        }
        let member = self.api.find(&format!("{}/members/all/{}", self.root, user.id))?;
        Ok(matches!(member, Found::Yes(Member { access_level: DEVELOPER.. })))
    }

    fn issue(&self, number: Number) -> Result<Issue> {
        self.api.get::<IssueReply>(&format!("{}/issues/{number}", self.root)).map(Issue::from)
    }

    fn issues_labelled(&self, label: &str) -> Result<Vec<Issue>> {
        let path = format!("{}/issues?state=opened&labels={}", self.root, encoded(label));
        Ok(self.api.list::<IssueReply>(&path)?.into_iter().map(Issue::from).collect())
    }

    fn close_issue(&self, number: Number) -> Result<()> {
        self.api.change(Method::Put, &format!("{}/issues/{number}", self.root), json!({ "state_event": "close" }))
    }

    fn template_paths(&self) -> &'static [&'static str] {
        &[".gitlab/merge_request_templates/default.md"]
    }
}
