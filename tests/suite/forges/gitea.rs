//! A real Gitea with the repository `team/app`, whose `main` is protected.
//!
//! `dev` is boop's user, and `lead` a reviewer. Both can write, and `stranger` is in a team that only reads.

use std::process::Stdio;

use serde_json::{Value, json};

use super::AGENT;
use crate::support::{World, eventually, http};

const SERVER: &str = "127.0.0.1:3000";
pub(super) const APP: &str = "repos/team/app";

const SETTINGS: &str = "RUN_MODE = prod
[server]
HTTP_ADDR = 0.0.0.0
ROOT_URL = http://127.0.0.1:3000/
DISABLE_SSH = true
OFFLINE_MODE = true
[database]
DB_TYPE = sqlite3
SQLITE_JOURNAL_MODE = WAL
SQLITE_TIMEOUT = 20000
[security]
INSTALL_LOCK = true
[api]
MAX_RESPONSE_ITEMS = 2
[cron.update_checker]
ENABLED = false
";

pub(super) struct Gitea {
    pub(super) world: World,
    admin_token: String,
    dev_token: String,
}

impl Gitea {
    /// `main` has these files too.
    pub(super) fn start(files: &[(&str, &str)], settings: &str) -> Gitea {
        let world = World::new();
        files.iter().for_each(|(path, content)| world.commit(path, content));
        world.write("../gitea/custom/conf/app.ini", SETTINGS);
        // It refuses to run as root.
        let user = if rustix::process::geteuid().is_root() { "unshare --map-user=1000 --map-group=1000" } else { "" };
        let command = |words: &str| {
            world
                .script(&format!("exec {user} gitea --work-path $TEST_ROOT/gitea {words}"))
                .at("../gitea")
                .env("USER", "forge")
        };
        let token_of = |user: &str| {
            let printed =
                command(&format!("admin user generate-access-token -u {user} --scopes all --raw")).ok().stdout;
            printed.lines().last().unwrap().to_owned()
        };
        #[expect(clippy::zombie_processes, reason = "the world ends it")]
        command("web").streams(Stdio::null(), Stdio::null(), Stdio::null()).start();
        eventually("Gitea", || http::call(SERVER, "GET /api/healthz", "", &Value::Null).is_ok());
        command("admin user create --admin --username root --random-password --email root@example.invalid --must-change-password=false").ok();
        let admin_token = token_of("root");
        for user in ["dev", "lead", "stranger"] {
            let fields = json!({ "username": user, "email": format!("{user}@example.invalid"), "password": "test-only-1", "must_change_password": false });
            http::call(SERVER, "POST /api/v1/admin/users", &format!("authorization: token {admin_token}\r\n"), &fields)
                .unwrap();
        }
        let gitea = Gitea { dev_token: token_of("dev"), admin_token, world };
        gitea.api("root", "POST orgs", json!({ "username": "team" }));
        gitea.api("root", "POST orgs/team/repos", json!({ "name": "app" }));
        for (team, access, members) in [("writers", "write", &["dev", "lead"][..]), ("readers", "read", &["stranger"])]
        {
            let units =
                json!({ "repo.code": access, "repo.issues": access, "repo.pulls": access, "repo.actions": access });
            let fields =
                json!({ "name": team, "includes_all_repositories": true, "permission": "read", "units_map": units });
            let id = gitea.api("root", "POST orgs/team/teams", fields)["id"].take();
            members
                .iter()
                .for_each(|user| drop(gitea.api("root", &format!("PUT teams/{id}/members/{user}"), Value::Null)));
        }
        gitea.world.sh(&format!("git remote add origin {}; git push -qu origin main", gitea.url("team")));
        eventually("the first push", || gitea.get("")["empty"] == false);
        gitea.api("root", &format!("POST {APP}/branch_protections"), json!({ "rule_name": "main" }));
        gitea.world.configure(&format!("forge.kind = 'gitea'\n{AGENT}{settings}"));
        gitea
    }

    pub(super) fn log_in(self) -> Gitea {
        self.world.sh(&format!("tea login add --name here --url http://{SERVER} --token {}", self.dev_token));
        self
    }

    /// Of that owner's `app`, for `dev`.
    pub(super) fn url(&self, owner: &str) -> String {
        format!("http://dev:{}@{SERVER}/{owner}/app.git", self.dev_token)
    }

    fn attempt(&self, user: &str, request: &str, body: &Value) -> (u16, Value) {
        let headers = format!("authorization: token {}\r\nsudo: {user}\r\n", self.admin_token);
        http::call(SERVER, &request.replacen(' ', " /api/v1/", 1), &headers, body).unwrap()
    }

    #[track_caller]
    pub(super) fn api(&self, user: &str, request: &str, body: Value) -> Value {
        let (status, reply) = self.attempt(user, request, &body);
        assert!(status < 300, "{request}: {status} {reply}");
        reply
    }

    /// `path` is from the repository.
    #[track_caller]
    pub(super) fn get(&self, path: &str) -> Value {
        self.api("root", format!("GET {APP}/{path}").trim_end_matches('/'), Value::Null)
    }

    pub(super) fn head_of(&self, number: u32) -> String {
        self.get(&format!("pulls/{number}"))["head"]["sha"].as_str().unwrap().to_owned()
    }

    pub(super) fn set_status(&self, commit: &str, state: &str, description: &str) {
        let status = json!({ "state": state, "context": "lint", "description": description });
        self.api("root", &format!("POST {APP}/statuses/{commit}"), status);
    }

    /// With a comment on the first line of `file`.
    pub(super) fn review(&self, user: &str, number: u32, event: &str, file: &str, words: &str) {
        let comments = [json!({ "path": file, "new_position": 1, "body": format!("{words}, here") })];
        let review = json!({ "event": event, "body": format!("{words}, overall"), "comments": comments });
        self.api(user, &format!("POST {APP}/pulls/{number}/reviews"), review);
    }

    /// It refuses for as long as it is looking for conflicts.
    pub(super) fn merge(&self, number: u32, how: &str) {
        let request = format!("POST {APP}/pulls/{number}/merge");
        eventually("the merge", || self.attempt("lead", &request, &json!({ "Do": how })).0 == 200);
    }

    /// Commits a new file, as on the web. `place` is `OWNER/app`'s branch, which starts from its `main` if it is new.
    pub(super) fn commit(&self, user: &str, (owner, branch): (&str, &str), file: &str) {
        let is_new = self.attempt(user, &format!("GET repos/{owner}/app/branches/{branch}"), &Value::Null).0 == 404;
        let key = if is_new { "new_branch" } else { "branch" };
        self.api(
            user,
            &format!("POST repos/{owner}/app/contents/{file}"),
            json!({ "content": "dGhlaXJzCg==", key: branch }),
        );
    }

    pub(super) fn open_pull(&self, user: &str, head: &str) -> Value {
        self.api(user, &format!("POST {APP}/pulls"), json!({ "head": head, "base": "main", "title": "Theirs" }))["number"].take()
    }

    /// Takes the job that waits, as a runner of Gitea Actions does, and fails it with this output.
    pub(super) fn fail_job(&self, output: &str) {
        let call = |method: &str, headers: &str, body: Value| {
            let (status, reply) =
                http::call(SERVER, &format!("POST /api/actions/runner.v1.RunnerService/{method}"), headers, &body)
                    .unwrap();
            assert_eq!(status, 200, "{method}: {reply}");
            reply
        };
        let token = self.api("root", "POST admin/actions/runners/registration-token", Value::Null)["token"].take();
        let runner =
            call("Register", "", json!({ "name": "test", "token": token, "labels": ["any"] }))["runner"].take();
        let headers =
            ["uuid", "token"].map(|key| format!("x-runner-{key}: {}\r\n", runner[key].as_str().unwrap())).concat();
        let (mut task, now) = (Value::Null, jiff::Timestamp::now().to_string());
        eventually("a job", || {
            task = call("FetchTask", &headers, json!({}))["task"]["id"].take();
            !task.is_null()
        });
        call(
            "UpdateLog",
            &headers,
            json!({ "taskId": task, "rows": [{ "time": now, "content": output }], "noMore": true }),
        );
        call("UpdateTask", &headers, json!({ "state": { "id": task, "result": "RESULT_FAILURE", "stoppedAt": now } }));
    }
}
