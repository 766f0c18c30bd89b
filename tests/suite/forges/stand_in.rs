//! As much of GitHub's and GitLab's APIs as boop uses, for `team/app`, whose repository is `../origin.git`.
//!
//! `lead` can write, and `stranger` cannot. Every list comes in pages of one.

use std::collections::VecDeque;
use std::net::TcpListener;
use std::path::PathBuf;
use std::sync::{Arc, Mutex, MutexGuard};

use serde_json::{Value, json};

use super::description::Description;
use super::{AGENT, TASK};
use crate::support::http::{Request, Response};
use crate::support::{Cmd, World};

const LOG: &str = "\u{1b}[31massert 1 == 2\u{1b}[0m\n";
const USERS: [(u32, &str); 2] = [(1, "stranger"), (2, "lead")];

#[derive(Clone, Copy, PartialEq)]
pub(super) enum Service {
    GitHub,
    GitLab,
}

/// The one pull request, which is number 7, and what else the service knows.
#[derive(Default)]
pub(super) struct State {
    /// The fields that boop has sent for it, by GitHub's names.
    pub(super) pull: Value,
    pub(super) opened: usize,
    /// Its head then, and the commit that it became.
    pub(super) merged: Option<(String, String)>,
    pub(super) failing_commit: Option<String>,
    /// Each of the two users asks for changes, on line 1 of `w`.
    pub(super) is_reviewed: bool,
    pub(super) closed_issues: Vec<String>,
    /// Sent in place of the next replies.
    pub(super) troubles: VecDeque<Response>,
    pub(super) requests: usize,
    faults: Vec<String>,
    origin: PathBuf,
}

pub(super) struct StandIn {
    pub(super) world: World,
    pub(super) service: Service,
    address: String,
    state: Arc<Mutex<State>>,
}

impl StandIn {
    pub(super) fn start(service: Service) -> StandIn {
        let (world, listener) = (World::with_origin(), TcpListener::bind("127.0.0.1:0").unwrap());
        let (address, origin) = (listener.local_addr().unwrap().to_string(), world.root.join("origin.git"));
        let (url, description) = match service {
            Service::GitHub => ("http://github.localhost/team/app.git", Some(Description::of_github())),
            // No package has GitLab's description.
            Service::GitLab => ("git@gitlab.test:team/app.git", None),
        };
        world.sh(&format!("git remote set-url origin {url}; git config url.$TEST_ROOT/origin.git.insteadOf {url}"));
        world.configure(AGENT);
        let glab = "../home/.config/glab-cli/config.yml";
        world.write(
            glab,
            format!("telemetry: false\nhosts:\n  gitlab.test:\n    api_host: {address}\n    api_protocol: http\n"),
        );
        world.sh(&format!("chmod 600 {glab}"));
        let state = Arc::new(Mutex::new(State { origin, ..State::default() }));
        let served = Arc::clone(&state);
        std::thread::spawn(move || {
            for stream in listener.incoming().flatten() {
                let request = Request::read(&stream).unwrap();
                let _ = served.lock().unwrap().respond(service, &request, description.as_ref()).send(&stream);
            }
        });
        StandIn { world, service, address, state }
    }

    pub(super) fn state(&self) -> MutexGuard<'_, State> {
        self.state.lock().unwrap()
    }

    pub(super) fn boop(&self, arguments: &str) -> Cmd {
        let command = self.world.boop(arguments).env("GH_TELEMETRY", "0");
        match self.service {
            Service::GitHub => command.env("GH_TOKEN", "dummy").env("HTTP_PROXY", format!("http://{}", self.address)),
            Service::GitLab => command.env("GITLAB_TOKEN", "dummy"),
        }
    }

    #[track_caller]
    pub(super) fn assert_as_described(&self) {
        assert_eq!(self.state().faults, [""; 0]);
    }
}

impl State {
    fn respond(&mut self, service: Service, request: &Request, description: Option<&Description>) -> Response {
        self.requests += 1;
        if let Some(trouble) = self.troubles.pop_front() {
            return trouble;
        }
        if request.path == "http://logs.localhost/job" {
            return Response::text(200, &format!("{LOG}##[error]Process completed\n{}", "Cleaning up\n".repeat(100)));
        }
        let path = request.path.trim_start_matches("http://api.github.localhost");
        let body = serde_json::from_str(&request.body).unwrap_or_default();
        let prefixes = ["/repos/team/app", "/api/v4/projects/team%2Fapp", "/api/v4/projects/5"];
        if path.ends_with("/user") {
            let (status, reply) = (if request.headers.contains("dummy") { 200 } else { 401 }, json!({ "id": 2 }));
            self.faults.extend(description.into_iter().flat_map(|it| it.faults("GET", path, "", &body, (200, &reply))));
            return Response::json(status, reply);
        }
        let below = prefixes.iter().find_map(|prefix| path.strip_prefix(prefix)).unwrap_or("/elsewhere");
        let route: Vec<_> = [request.method.as_str()].into_iter().chain(below.split('/').skip(1)).collect();
        let (status, mut reply) =
            if service == Service::GitHub { self.as_github(&route, &body) } else { self.as_gitlab(&route, &body) };
        let page = request.query.split('&').find_map(|pair| pair.strip_prefix("page=")?.parse::<usize>().ok());
        let list = ["", "/check_runs"].into_iter().find(|pointer| reply.pointer(pointer).is_some_and(Value::is_array));
        let mut next = None;
        if let Some((page, list)) = page.zip(list.and_then(|pointer| reply.pointer_mut(pointer)?.as_array_mut())) {
            next = (page < list.len()).then_some(page + 1);
            *list = Vec::from_iter(list.get(page - 1).cloned());
        }
        let faults = description.map(|it| it.faults(&request.method, path, &request.query, &body, (status, &reply)));
        self.faults.extend(faults.unwrap_or_default());
        match (&route[..], next) {
            ([.., "logs"], _) => Response::text(status, "").with("location", "http://logs.localhost/job"),
            ([.., "trace"], _) => Response::text(status, LOG),
            (_, Some(next)) if service == Service::GitLab => Response::json(status, reply).with("x-next-page", next),
            (_, Some(next)) => {
                Response::json(status, reply).with("link", format!("<{}?page={next}>; rel=\"next\"", request.path))
            }
            (_, None) => Response::json(status, reply),
        }
    }

    fn head(&self) -> String {
        let pushed = || std::fs::read_to_string(self.origin.join("refs/heads").join(self.pull["head"].as_str()?)).ok();
        self.merged.clone().map(|(head, _)| head).or_else(pushed).unwrap_or_default().trim().to_owned()
    }

    fn is_failing(&self) -> bool {
        self.failing_commit == Some(self.head())
    }

    fn reviewers(&self, each: impl Fn(u32, &str) -> Value) -> Value {
        USERS.iter().filter(|_| self.is_reviewed).map(|&(id, login)| each(id, login)).collect()
    }

    fn take_in(&mut self, body: &Value) {
        for (key, value) in body.as_object().unwrap() {
            let names = [("source_branch", "head"), ("target_branch", "base"), ("description", "body")];
            self.pull[names.iter().find(|(theirs, _)| theirs == key).map_or(key.as_str(), |(_, ours)| ours)] =
                value.clone();
        }
    }

    fn as_github(&mut self, route: &[&str], body: &Value) -> (u16, Value) {
        if let ["POST" | "PATCH", "pulls", ..] = route {
            self.opened += usize::from(route[0] == "POST");
            self.take_in(body);
        }
        let (head, user) = (self.head(), |id: u32, login: &str| json!({ "id": id, "login": login }));
        let side = |branch: &Value| json!({ "ref": branch, "sha": head, "repo": { "full_name": "team/app" } });
        let pull = json!({
            "number": 7, "html_url": "http://github.localhost/team/app/pull/7", "user": user(2, "lead"),
            "state": if self.merged.is_some() { "closed" } else { "open" },
            "merged_at": self.merged.as_ref().map(|_| "2020-01-01T00:00:00Z"),
            "merge_commit_sha": self.merged.as_ref().map_or(&head, |(_, commit)| commit),
            "title": self.pull["title"], "body": self.pull["body"], "draft": self.pull["draft"],
            "head": side(&self.pull["head"]), "base": side(&self.pull["base"]),
        });
        let issue = |id, login: &str| json!({ "number": id, "title": "A wish", "body": TASK, "user": user(id, login), "labels": [{ "name": "agent" }], "state": "open" });
        let run = |id: u32, conclusion: &str| {
            let output = json!({ "title": null, "summary": null, "text": null });
            json!({ "id": id, "name": format!("job {id}"), "conclusion": conclusion, "html_url": null, "output": output, "app": { "slug": "github-actions" } })
        };
        let reply = match route {
            ["GET"] => json!({ "full_name": "team/app" }),
            ["POST", "pulls"] => return (201, pull),
            ["GET", "pulls"] => Value::from_iter((self.opened > 0).then_some(pull)),
            [_, "pulls", "7"] => pull,
            [.., "check-runs"] => json!({ "check_runs": [run(1, "success"), run(2, if self.is_failing() { "failure" } else { "skipped" })] }),
            [.., "status"] => json!({ "statuses": [{ "context": "docs", "state": "success", "description": null, "target_url": null }] }),
            ["GET", "actions", "jobs", "2", "logs"] => return (302, Value::Null),
            [.., "reviews"] => self.reviewers(|id, login| json!({ "id": id, "user": user(id, login), "state": "CHANGES_REQUESTED", "body": "" })),
            [.., "comments"] => self.reviewers(|id, login| json!({ "id": id, "user": user(id, login), "path": "w", "line": 1, "body": format!("From {login}") })),
            [.., login, "permission"] => json!({ "permission": if *login == "lead" { "write" } else { "read" } }),
            ["GET", "issues"] => USERS.iter().map(|&(id, login)| issue(id, login)).collect(),
            [method, "issues", number] => {
                self.closed_issues.extend((*method == "PATCH" && body["state"] == "closed").then(|| (*number).to_owned()));
                issue(2, "lead")
            }
            _ => return (404, json!({ "message": "Not Found" })),
        };
        (200, reply)
    }

    fn as_gitlab(&mut self, route: &[&str], body: &Value) -> (u16, Value) {
        if let ["POST" | "PUT", "merge_requests", ..] = route {
            self.opened += usize::from(route[0] == "POST");
            self.take_in(body);
            self.pull["draft"] = self.pull["title"].as_str().unwrap().starts_with("Draft: ").into();
        }
        let user = |id: u32, login: &str| json!({ "id": id, "username": login });
        let mut pull = json!({
            "iid": 7, "web_url": "http://gitlab.test/team/app/-/merge_requests/7", "author": user(2, "lead"),
            "state": if self.merged.is_some() { "merged" } else { "opened" }, "has_conflicts": false, "sha": self.head(),
            "merge_commit_sha": null, "squash_commit_sha": self.merged.as_ref().map(|(_, commit)| commit),
            "title": self.pull["title"], "description": self.pull["body"], "draft": self.pull["draft"],
            "source_branch": self.pull["head"], "target_branch": self.pull["base"], "source_project_id": 5, "target_project_id": 5,
        });
        let issue = |id, login: &str| json!({ "iid": id, "title": "A wish", "description": TASK, "author": user(id, login), "labels": ["agent"], "state": "opened" });
        let job = |id: u32, is_optional: bool| json!({ "id": id, "name": format!("job {id}"), "status": "failed", "allow_failure": is_optional, "web_url": "" });
        let reply = match route {
            ["GET"] => json!({ "id": 5 }),
            ["POST", "merge_requests"] => return (201, pull),
            ["GET", "merge_requests"] => Value::from_iter((self.opened > 0).then_some(pull)),
            [_, "merge_requests", "7"] => {
                let status = if self.is_failing() { "failed" } else { "success" };
                pull["head_pipeline"] = json!({ "id": 3, "project_id": 5, "sha": self.head(), "ref": "w", "status": status, "web_url": "" });
                pull
            }
            ["GET", "pipelines", "3", "jobs"] => json!([job(1, true), job(2, !self.is_failing())]),
            ["GET", "jobs", "2", "trace"] => Value::Null,
            [.., "approvals"] => json!({ "approved_by": [] }),
            [.., "reviewers"] => self.reviewers(|id, login| json!({ "user": user(id, login), "state": "requested_changes" })),
            [.., "discussions"] => self.reviewers(|id, login| {
                let position = json!({ "new_path": "w", "new_line": 1 });
                json!({ "notes": [{ "id": id, "author": user(id, login), "body": format!("From {login}"), "system": false, "resolved": false, "position": position }] })
            }),
            ["GET", "members", "all", id] => json!({ "access_level": if *id == "2" { 30 } else { 20 } }),
            ["GET", "issues"] => USERS.iter().map(|&(id, login)| issue(id, login)).collect(),
            [method, "issues", number] => {
                self.closed_issues.extend((*method == "PUT" && body["state_event"] == "close").then(|| (*number).to_owned()));
                issue(2, "lead")
            }
            _ => return (404, json!({ "message": "404 Not Found" })),
        };
        (200, reply)
    }
}
