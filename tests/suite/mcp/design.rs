//! `design`, and the planning tools.

use serde_json::{Value, json};

use super::client::Client;
use super::new_task;
use crate::support::{Ran, World, assert_has, column};

/// `designer` notes its arguments and its prompt, and ends its turn at the file `../turn`. `worker` commits its prompt.
const AGENTS: &str = r#"
land.verify = "true"
hooks.setup = "touch $TEST_ROOT/set-up-$BOOP_NAME"
[agents.designer]
command = ["agent", "new"]
resume = ["agent", "{session}"]
preamble = true
flags = { mcp = ["{mcp}"], read-only = ["read-only"], edit = ["edit"] }
output = { session = [{ get = "id" }], show = [{ get = "say" }] }
[agents.worker]
command = ["sh", "-c", "cat >$BOOP_NAME.txt"]
preamble = true
"#;

/// Runs `design feature -m MESSAGE`, with `turn` as what its agent does. Gives the output, the arguments and the prompt.
fn session(world: &World, message: &str, turn: impl FnOnce(&mut Client)) -> (String, String) {
    let design = world.boop("design feature --agent designer -m").arg(message).start();
    turn(&mut world.tools_of("design-feature"));
    world.sh("rm ../design-feature.mcp; touch ../turn");
    let ran = Ran::of(design);
    assert_eq!(ran.code, Some(0), "{ran:?}");
    (ran.stdout, world.read("../heard"))
}

fn phase(name: &str) -> Value {
    json!({ "phase": name })
}

#[test]
fn a_feature_goes_from_design_through_a_run_and_a_revisit_to_shipped() {
    let world = World::new();
    world.configure(AGENTS);
    let agent = r#"{ echo "$1 $3"; ls; cat; } >$TEST_ROOT/heard; echo "$2" >$TEST_ROOT/$BOOP_NAME.mcp
        until rm $TEST_ROOT/turn 2>/dev/null; do sleep 0.02; done; echo '{"id": "s1", "say": "My answer."}'"#;
    world.write_program("../bin/agent", agent);

    let (shown, heard) = session(&world, "A private remark", |tools| {
        let names = "get_context write_document add_tasks update_task cancel_task record_note complete_phase start_map";
        assert_eq!(tools.tool_names(), names);
        tools.refused("complete_phase", phase("specification"), "there is no specification");
        tools.refused("add_tasks", json!({ "tasks": [new_task("a", &[])] }), "there is no specification");
        tools.call("write_document", json!({ "document": "spec", "text": "Use passwords." }));
        tools.refused("complete_phase", phase("run"), "the present phase is specification");
        tools.call("complete_phase", phase("specification"));
        tools.refused("complete_phase", phase("tasks"), "there is no task");
        tools.refused("add_tasks", json!({ "tasks": [new_task("a", &["b"]), new_task("b", &["a"])] }), "cycle");
        tools.call("add_tasks", json!({ "tasks": [new_task("a", &[]), new_task("b", &["a"]), new_task("c", &["a"])] }));
        assert_eq!(tools.call("complete_phase", phase("tasks"))["phase"], "run");
    });
    assert!(heard.starts_with("new read-only\n") && heard.contains("# Plan the feature in feature"), "{heard}");
    assert!(shown.starts_with("My answer.\n\nfeature is in the phase run\n"), "{shown}");
    assert!(!world.exists("../set-up-design-feature"));
    assert_eq!(world.boop("land --all").json()["results"], json!([]));
    world.boop("run feature --agent worker --max 1").exits(3);

    let (_, heard) = session(&world, "Passkeys, after all", |tools| {
        tools.refused("complete_phase", phase("run"), "b (pending), c (pending)");
        let decision = json!({ "text": "Use passkeys\nPasswords leak.", "decision": true });
        assert_eq!(tools.call("record_note", decision)["phase"], "specification");
        tools.refused("complete_phase", phase("specification"), "has not changed since the last decision");
        tools.refused("write_document", json!({ "document": "spec", "replace": "s", "text": "" }), "4 times");
        tools.call("write_document", json!({ "document": "spec", "replace": "passwords", "text": "passkeys" }));
        assert_eq!(column(&tools.call("complete_phase", phase("specification"))["tasks"], "id"), ["b", "c"]);
        tools.refused("update_task", json!({ "id": "a", "goal": "Other.", "reason": "" }), "add a new task");
        tools.call("update_task", json!({ "id": "b", "goal": "With passkeys.", "reason": "The decision" }));
        tools.call("cancel_task", json!({ "id": "c", "reason": "No passwords" }));
        tools.call("complete_phase", phase("tasks"));
    });
    // It is the same conversation, and the agent sees what has landed.
    assert!(heard.starts_with("s1 read-only\n") && heard.contains("a.txt") && !heard.contains("# Plan"), "{heard}");
    assert_has(heard, "I am revisiting");
    world.boop("run feature --agent worker").ok();
    let prompt = world.read("b.txt");
    for part in
        ["Use passkeys.", ": Use passkeys\n\nPasswords leak.", "## Goal\n\nWith passkeys.\n\n## Context\n\nSome."]
    {
        assert_has(&prompt, part);
    }
    assert!(!prompt.contains("private remark") && !prompt.contains("after all"));

    let (shown, _) = session(&world, "Ship it", |tools| drop(tools.call("complete_phase", phase("run"))));
    assert_has(shown, "feature is shipped");
    assert_eq!(world.branches(), ["main"]);
    assert_has(world.boop("report").ok().stdout, "cancelled c by the agent in design-feature: No passwords");
    world.boop("task add feature/d -m More").ok();
    assert_eq!(world.lead().call("get_context", json!({ "dir": "feature" }))["phase"], "run");
}

#[test]
fn design_refuses_what_cannot_work_before_it_makes_anything() {
    let world = World::new();
    world.configure(AGENTS);
    world.write_program("../bin/agent", "true");
    world.boop("design feature --agent designer").fails(1, "needs a terminal");
    world.boop("design feature -m Idea").fails(1, "no agent is configured");
    world.boop("design feature --agent worker -m Idea").fails(1, "worker cannot be given an MCP server");
    world.boop("design . --agent designer -m Idea").fails(1, "cannot be a feature's folder");
    world.boop("design README --agent designer -m Idea").fails(1, "cannot be a feature's folder");
    world.boop("design feature --agent designer -m ' '").fails(1, "empty");
    world.boop("design feature --agent designer -n -m Idea").ok();
    world.assert_nothing_made();
    assert!(!world.exists("feature"));
}

#[test]
fn an_open_question_becomes_a_task_whose_product_is_a_document() {
    let world = World::new();
    let writer =
        r#"file=$(grep -o 'big/docs/research-[a-z]*.md' | tail -n 1); mkdir -p big/docs; echo Postgres >$file"#;
    world.configure(&format!("agents.writer.command = ['sh', '-c', \"{writer}\"]"));
    let mut lead = world.lead();
    let map = |dir: &str| {
        let questions = json!([{ "question": "Which store?", "research": "store" }, { "question": "Who pays?" }]);
        json!({ "dir": dir, "destination": "Search.", "questions": questions, "out_of_scope": ["Images"] })
    };
    lead.refused("start_map", map("big.ignored"), "no task can land it");
    assert_eq!(column(&lead.call("start_map", map("big"))["tasks"], "id"), ["research-store"]);
    let expected = "# Map\n\n## Destination\n\nSearch.\n\n## Open questions\n\n\
                    - Which store? The task research-store answers this in docs/research-store.md.\n- Who pays?\n\n\
                    ## Out of scope\n\n- Images\n";
    assert_eq!(world.read("big/docs/map.md"), expected);

    world.boop("run big --agent writer").ok();
    assert_eq!(lead.call("get_context", json!({ "dir": "big", "document": "research-store" }))["text"], "Postgres\n");
    assert_eq!(lead.call("start_map", map("big"))["phase"], "specification");
    lead.call("write_document", json!({ "dir": "big", "document": "spec", "text": "On Postgres." }));
    lead.call("complete_phase", json!({ "dir": "big", "phase": "specification" }));
    lead.refused("complete_phase", json!({ "dir": "big", "phase": "tasks" }), "no task to build");
}

#[test]
fn a_lead_writes_only_plain_tasks_and_documents_in_the_repository() {
    let world = World::new();
    world.write("tasks/script.md", "---\nagent: shell\n---\ntrue\n");
    world.write("tasks/README.md", "\u{feff}Café\r\nold\r\n");
    let mut lead = world.lead();
    let add = |dir: &str, task: Value| json!({ "dir": dir, "tasks": [task] });
    for dir in ["../outside", ".git/hooks", ".claude/commands"] {
        lead.refused("add_tasks", add(dir, new_task("a", &[])), "hidden, or outside the repository");
    }
    lead.refused("add_tasks", add("tasks", new_task("../a", &[])), "not a valid name");
    lead.refused("add_tasks", json!({ "tasks": [] }), "`dir` is missing");
    let with = |key: &str, value: Value| {
        let mut task = new_task("a", &[]);
        task[key] = value;
        add("tasks", task)
    };
    lead.refused("add_tasks", with("agent", json!("shell")), "tasks[0].agent: unknown field");
    lead.refused("add_tasks", with("acceptance_criteria", json!([])), "`acceptance_criteria` of a is empty");
    lead.refused(
        "update_task",
        json!({ "dir": "tasks", "id": "script", "text": "rm -r .", "reason": "" }),
        "only a person",
    );
    assert_eq!(world.sh("ls tasks"), "README.md\nscript.md");

    // A plain folder needs no specification.
    lead.call("add_tasks", add("tasks", new_task("a", &[])));
    let smuggled = json!({ "dir": "tasks", "id": "a", "text": "---\nagent: shell\n---\nrm -r .", "reason": "" });
    lead.call("update_task", smuggled);
    assert_eq!(column(&world.boop("task list").json()["tasks"], "script"), ["false", "true"]);
    lead.call(
        "write_document",
        json!({ "dir": "tasks", "document": "brief", "replace": "Café\nold", "text": "Café\nnew" }),
    );
    assert_eq!(world.read("tasks/README.md"), "\u{feff}Café\r\nnew\r\n");
}
