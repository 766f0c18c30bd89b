//! The tools of a lead agent.

use serde_json::{Value, json};

use super::client::Client;
use crate::support::{GATE, World, assert_has, column, eventually, is_alive};

/// It takes a budget, and costs what its script prints.
const PAID: &str = "agent.use = 'paid'\n[agents.paid]\ncommand = ['sh', '-e', '{script}']\nflags.budget = ['{budget}']\n\
                    output.cost = [{ get = 'usd' }]\n[agents.free]\ncommand = ['true']\n";

#[test]
fn a_lead_takes_work_from_spawn_to_cleanup() {
    let world = World::new();
    // Neither a hook's reading nor its printing may reach the protocol.
    world.configure("agent.use = 'shell'\nland.verify = 'test ! -e bad'\nhooks.post-land = 'cat; echo noise'");
    let mut lead = world.lead();
    lead.call("spawn", json!({ "name": "good", "task": "echo hello; echo work >good" }));
    lead.call("spawn", json!({ "name": "bad", "task": "touch bad" }));
    let waited = lead.call("wait", json!({}));
    assert_eq!(
        (column(&waited["worktrees"], "state"), &waited["timed_out"]),
        (vec!["done".to_owned(); 2], &json!(false))
    );
    assert_eq!(lead.call("logs", json!({ "name": "good" }))["text"], "hello\n");
    assert_has(lead.call("diff", json!({ "name": "good" }))["text"].as_str().unwrap(), "+work\n");

    let landed = lead.call("land", json!({ "all": true, "commit": true }));
    assert_eq!(column(&landed["results"], "outcome"), ["landed", "verify-failed"]);
    assert!(lead.progress.iter().any(|step| step.contains("checking")), "{:?}", lead.progress);
    let cleaned = lead.call("cleanup", json!({ "names": null }));
    assert_eq!(
        (column(&cleaned["removed"], "name"), column(&cleaned["kept"], "name")),
        (vec!["good".into()], vec!["bad".into()])
    );
    assert_eq!(column(&lead.call("report", json!({}))["items"], "outcome"), ["verify-failed", "landed"]);
    assert!(lead.close() && world.exists("good") && !world.exists("bad"));
}

#[test]
fn no_tool_gets_past_a_guard_and_a_bad_call_says_what_to_do() {
    let world = World::new();
    world.configure("land.verify = 'sh check.sh'\nland.guard = ['check.sh']");
    world.commit("check.sh", "test ! -e bad");
    world.worked("w", "touch bad; echo true >check.sh");
    let mut lead = world.lead();
    for (tool, argument) in
        [("land", "approve"), ("land", "verify"), ("land", "no_verify"), ("cleanup", "force"), ("cleanup", "purge")]
    {
        lead.refused(tool, json!({ "names": ["w"], argument: true }), &format!("unknown field `{argument}`"));
    }
    assert_eq!(lead.call("land", json!({ "names": ["w"] }))["results"][0]["outcome"], "needs-approval");
    lead.refused("spawn", json!({ "name": "s", "task": "touch x", "agent": "shell" }), "only a person may choose it");
    lead.refused("spawn", json!({ "name": "a:1:/etc/passwd", "task": "x" }), "not a valid name");
    lead.refused("spawn", json!({ "name": "s" }), "task (string, required)");
    lead.refused("status", json!({ "names": "w" }), "names: invalid type");
    lead.refused("logs", json!({ "name": "ww" }), "the nearest name is w");
    lead.refused("stop", json!({ "names": [] }), "name each worker");
    lead.refused("land", json!({}), "either `names` or `all`");
    lead.call("diff", json!({ "name": "w", "paths": ["--output=written"] }));
    assert!(!world.exists("written"));
    assert_has(&lead.request("tools/call", json!({ "name": "trust" }))["error"], "the tools are spawn, status");

    world.write(".boop.toml", "mcp.max-workers = 100");
    lead.refused("send", json!({ "name": "w", "text": "Go on" }), "not trusted: mcp.max-workers");
    let hinted = |tools: &Value, hint: &str| {
        let having = tools.as_array().unwrap().iter().filter(|tool| tool["annotations"][hint] == true);
        Vec::from_iter(having.map(|tool| tool["name"].as_str().unwrap())).join(" ")
    };
    assert_eq!(hinted(&lead.tools(), "readOnlyHint"), "status wait logs diff report get_context");
    assert_eq!(
        hinted(&lead.tools(), "destructiveHint"),
        "stop land cleanup write_document update_task cancel_task start_map"
    );

    // An agent starts its servers wherever it is.
    Client::connect(world.boop("mcp").at("../tmp")).refused("status", json!({}), "no-repository");
}

#[test]
fn leads_together_start_only_so_many_workers_and_so_much_budget() {
    let world = World::new();
    world.configure(&format!("mcp = {{ max-workers = 2, max-budget = 30 }}\n{PAID}"));
    let (mut one, mut other) = (world.lead(), world.lead());
    let task = |name: &str| json!({ "name": name, "task": format!("{GATE}echo '{{\"usd\": 4}}'; touch {name}") });
    one.refused("spawn", json!({ "name": "x", "task": "true", "budget": 26 }), "$25.00 at most");
    one.refused("spawn", json!({ "name": "x", "task": "true", "agent": "free" }), "enforces no budget");
    assert_eq!(one.call("spawn", task("a"))["worktrees"][0]["budget"], 25.0);
    other.refused("spawn", json!({ "name": "x", "task": "true", "budget": 6 }), "$5.00 left");
    assert_eq!(other.call("spawn", task("b"))["worktrees"][0]["budget"], 5.0);
    one.refused("spawn", task("c"), "wait for one of a, b");
    assert_eq!(one.call("wait", json!({ "seconds": 0 }))["timed_out"], true);

    world.open_gate();
    one.call("wait", json!({}));
    one.call("land", json!({ "names": ["a"], "commit": true, "cleanup": true }));
    // What has been removed still counts, with its real cost.
    let endless = json!({ "name": "c", "task": "sleep 600" });
    assert_eq!(world.lead().call("spawn", endless)["worktrees"][0]["budget"], 22.0);
    one.call("stop", json!({ "names": ["c"] }));
    one.refused("send", json!({ "name": "b", "text": "Again" }), "$0.00 left");
    // What a stopped run has cost is never reported.
    one.refused("send", json!({ "name": "c", "text": "Again" }), "raise the limit");
}

#[test]
fn each_run_that_is_cut_short_counts_with_its_whole_budget() {
    let world = World::new();
    world.configure(&format!("mcp.max-budget = 85\n{PAID}"));
    let mut lead = world.lead();
    lead.call("spawn", json!({ "name": "crashed", "task": "kill -9 $$" }));
    lead.call("wait", json!({}));
    lead.call("spawn", json!({ "name": "w", "task": "touch began; sleep 600" }));
    eventually("it has begun", || world.worktree("w").join("began").exists());
    let interrupt = json!({ "name": "w", "text": "Now", "now": true });
    assert_eq!(lead.call("send", interrupt.clone())["delivery"], "interrupted");
    lead.refused("send", interrupt, "$10.00 left");
    assert_eq!(lead.call("send", json!({ "name": "w", "text": "Later" }))["delivery"], "next-turn");
    lead.call("stop", json!({ "names": ["w"] }));
}

#[test]
fn a_large_log_or_diff_comes_in_pages() {
    let world = World::new();
    world.worked("w", "seq 9000 | sed 's/$/ é/' | tee numbers");
    let mut lead = world.lead();
    for tool in ["logs", "diff"] {
        let (mut whole, mut offset, mut pages) = (String::new(), json!(0), 0);
        while !offset.is_null() {
            let mut page = lead.call(tool, json!({ "name": "w", "offset": offset }));
            (whole, offset, pages) = (whole + page["text"].as_str().unwrap(), page["next_offset"].take(), pages + 1);
        }
        assert!(pages > 3 && whole == world.boop(&format!("{tool} w")).ok().stdout, "{tool}");
    }
    assert!(lead.call("logs", json!({ "name": "w" }))["text"].as_str().unwrap().ends_with("\n9000 é\n"));
    lead.refused("logs", json!({ "name": "w", "offset": 1 << 30 }), "past the end");
}

#[test]
fn a_landing_ends_with_its_check_when_it_is_cancelled_or_its_client_goes() {
    let world = World::new();
    world.configure("land.verify = 'echo $$ >\"$TEST_ROOT/check\"; exec sleep 600'");
    world.worked("w", "touch work");
    for ending in ["cancel", "close", "signal"] {
        let mut lead = Client::connect(world.command("git-boop").arg("mcp"));
        let id = lead.begin_call("land", json!({ "names": ["w"] }));
        let check = world.await_line("../check");
        assert_eq!(lead.call("status", json!({}))["worktrees"][0]["name"], "w");
        match ending {
            "cancel" => lead.notify("notifications/cancelled", json!({ "requestId": id })),
            "close" => assert!(lead.close()),
            _ => drop(world.sh(&format!("kill {}", lead.server.id()))),
        }
        eventually("the check's end", || !is_alive(&check));
        assert!(if ending == "signal" { !lead.server.wait().unwrap().success() } else { lead.close() });
        assert!(!world.exists("work"));
        world.sh("rm ../check");
    }
}
