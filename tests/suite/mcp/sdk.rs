//! The protocol's own client, which also holds each result to its tool's schema.

use std::path::Path;

use serde_json::{Value, json};

use super::{WITH_TOOLS, new_task};
use crate::support::World;
use crate::support::isolation::installed;

/// Makes the calls, which must succeed and leave out no tool of the server's.
fn call_every_tool(world: &World, server: &[&str], calls: &[(&str, Value)]) {
    let script = Path::new(env!("CARGO_MANIFEST_DIR")).join("tests/suite/mcp/sdk_client.py");
    let python = installed("BOOP_TEST_MCP").join("python");
    let answer = world.command(python).arg(script).args(server).stdin(json!(calls).to_string()).ok().stdout;
    let mut listed: Vec<String> = serde_json::from_str(&answer).unwrap();
    listed.retain(|tool| calls.iter().all(|(called, _)| called != tool));
    assert!(listed.is_empty() && answer.len() > 20, "not called: {listed:?}");
}

#[test]
#[ignore = "needs the Python SDK of MCP in BOOP_TEST_MCP"]
fn it_lists_and_calls_every_tool() {
    let world = World::new();
    world.configure(&format!("agent.use = 'tooled'\nland.verify = 'true'{WITH_TOOLS}"));
    let planning = |dir: Option<&str>| {
        let mut calls = vec![
            ("start_map", json!({ "destination": "There.", "questions": [{ "question": "How?", "research": "how" }] })),
            ("write_document", json!({ "document": "spec", "text": "The spec." })),
            ("record_note", json!({ "text": "So.", "decision": true })),
            ("complete_phase", json!({ "phase": "specification" })),
            ("add_tasks", json!({ "tasks": [new_task("a", &[]), new_task("b", &["a"])] })),
            ("update_task", json!({ "id": "b", "priority": 0, "reason": "Sooner" })),
            ("cancel_task", json!({ "id": "a", "reason": "Done" })),
            ("get_context", json!({})),
            ("get_context", json!({ "document": "map" })),
        ];
        dir.iter().for_each(|dir| calls.iter_mut().for_each(|(_, arguments)| arguments["dir"] = json!(dir)));
        calls
    };
    let leading = vec![
        ("spawn", json!({ "name": "one", "task": "echo hello | tee one" })),
        ("wait", json!({})),
        ("send", json!({ "name": "one", "text": "Again" })),
        ("wait", json!({})),
        ("stop", json!({ "names": ["one"] })),
        ("status", json!({})),
        ("logs", json!({ "name": "one" })),
        ("diff", json!({ "name": "one", "stat": true })),
        ("land", json!({ "names": ["one"], "commit": true })),
        ("cleanup", json!({})),
        ("report", json!({})),
    ];
    call_every_tool(&world, &["git", "boop", "mcp"], &[planning(Some("led")), leading].concat());
    assert!(world.exists("one") && world.exists("led/b.md"));

    let design = world.boop("design planned -m 'sleep 600'").start();
    call_every_tool(&world, &["sh", &world.await_line("../design-planned.mcp")], &planning(None));
    assert_eq!(world.read("planned/b.md"), world.read("led/b.md"));

    world.working("w", "touch work");
    let working = [
        ("get_context", json!({})),
        ("run_check", json!({})),
        ("list_peers", json!({})),
        ("propose_task", json!({ "title": "More", "goal": "More.", "context": "Here." })),
        ("record_note", json!({ "text": "A note." })),
        ("report_blocked", json!({ "reason": "A question." })),
    ];
    call_every_tool(&world, &["sh", &world.await_line("../w.mcp")], &working);
    assert!(world.exists(".boop-drafts/more.md"));
    world.boop("stop --all").ok();
    assert_eq!(crate::support::Ran::of(design).code, Some(3));
}
