//! The real `gh` and `glab`, against the stand-in.

use serde_json::{Value, json};

use super::description::Description;
use super::stand_in::{Service, StandIn};
use super::{is_rerun_isolated, prompts, work};
use crate::support::http::Response;
use crate::support::{assert_has, column};

fn open_fix_merge_and_loop(forge: &StandIn) {
    let world = &forge.world;
    let land = |flags: &str| forge.boop(&format!("land w --pr {flags}")).json()["results"][0]["pull_request"].take();
    work(world, "w");
    forge.boop("land w --pr").env("GH_TOKEN", "").env("GITLAB_TOKEN", "").fails(1, "auth login");
    assert_eq!(world.sh("git ls-remote --heads origin | wc -l"), "1");
    forge.boop("land w --pr --draft").crashes_at("propose-opened");
    assert_eq!(land("")["draft"], true);
    land("-m '@/etc/hostname :id {owner}\n\n$(touch x), \"é\"'");
    let (pull, opened) = {
        let state = forge.state();
        (state.pull.clone(), state.opened)
    };
    assert!(pull["title"].as_str().unwrap().ends_with("@/etc/hostname :id {owner}") && pull["draft"] == true, "{pull}");
    assert!(opened == 1 && pull["body"].as_str().unwrap().starts_with("$(touch x), \"é\"\n"), "{pull}");

    let branch = world.branch_of("w");
    forge.state().failing_commit = Some(world.rev(&branch));
    forge.state().is_reviewed = true;
    let shown = land("");
    assert_eq!((&shown["checks"], &shown["review"]), (&"failed".into(), &"changes-requested".into()));
    land("--fix");
    let prompt = world.read("../prompts/1");
    assert_has(&prompt, "It says:\n\n> assert 1 == 2\n");
    assert_has(&prompt, "lead writes, about w:1:\n\n> From lead");
    assert!(!prompt.contains("stranger") && !prompt.contains("job 1"), "{prompt}");
    assert_eq!((&land("--fix")["checks"], prompts(world)), (&"passed".into(), 1));

    // The squash has a change of the reviewer's, so that only the forge can tell that it is this work.
    let squash = world.sh("git clone -q ../origin.git ../other; cd ../other; echo other >w; git add w; git commit -qm Squash; git push -q; git rev-parse HEAD");
    forge.state().merged = Some((world.rev(&branch), squash));
    assert_eq!(column(&forge.boop("cleanup").json()["removed"], "name"), ["w"]);

    let tasks = forge.boop("loop --label agent --run --land").json()["tasks"].take();
    assert_eq!(
        (column(&tasks, "id"), forge.state().closed_issues.clone()),
        (vec!["issue-2".to_owned()], vec!["2".to_owned()])
    );
    forge.assert_as_described();
}

fn meet_errors_and_limits(forge: &StandIn) {
    let error = |status, message: Value| Response::json(status, json!({ "message": message }));
    let spawn = |troubles: Vec<Response>| {
        forge.state().troubles = troubles.into();
        forge.boop("spawn --issue 2 -n")
    };
    spawn(vec![error(502, "Bad Gateway".into()), error(429, "Slow down".into()).with("retry-after", 1)]).ok();
    spawn(vec![error(401, "Bad credentials".into())]).fails(1, "auth login");
    let invalid = match forge.service {
        Service::GitHub => Response::json(422, json!({ "message": "Failed", "errors": [{ "message": "invalid" }] })),
        Service::GitLab => error(422, json!(["Branch is invalid"])),
    };
    spawn(vec![invalid]).fails(1, "invalid (HTTP 422)");
    spawn((0..3).map(|_| error(500, "Down".into())).collect()).fails(1, "cannot reach");

    let reset = jiff::Timestamp::now().as_second() + 600;
    let limit = match forge.service {
        Service::GitHub => {
            error(403, "Exceeded".into()).with("x-ratelimit-remaining", 0).with("x-ratelimit-reset", reset)
        }
        Service::GitLab => {
            Response::text(429, "Retry later").with("ratelimit-remaining", 0).with("ratelimit-reset", reset)
        }
    };
    spawn(vec![limit]).fails(1, "used up until");
    let requests = forge.state().requests;
    spawn(Vec::new()).fails(1, "used up until");
    assert_eq!(forge.state().requests, requests);
}

fn whole_story(service: Service) {
    if !is_rerun_isolated() {
        let forge = StandIn::start(service);
        open_fix_merge_and_loop(&forge);
        meet_errors_and_limits(&forge);
    }
}

#[test]
#[ignore = "needs gh, and GitHub's description"]
fn github() {
    whole_story(Service::GitHub);
}

#[test]
#[ignore = "needs glab"]
fn gitlab() {
    whole_story(Service::GitLab);
}

#[test]
#[ignore = "needs GitHub's description"]
fn what_is_not_described_is_found() {
    let description = Description::of_github();
    let (request, reply) = (json!({ "head": "w", "draft": "yes" }), json!({ "head": { "branch": "w" } }));
    let faults = description.faults("POST", "/repos/team/app/pulls", "limit=1", &request, (201, &reply)).join("\n");
    for fault in ["?limit=1", "no base", "draft: \"yes\" does not fit", "head: branch is not described"] {
        assert_has(&faults, fault);
    }
}
