//! A worker's own server, and the folder that stands in for it.

use serde_json::json;

use super::WITH_TOOLS;
use super::client::Client;
use crate::support::{GATE, Ran, World, assert_has, column, eventually};

const WORKERS_TOOLS: &str = "get_context run_check list_peers propose_task record_note report_blocked";

#[test]
fn the_check_is_on_all_of_the_work_merged_with_the_target() {
    let world = World::new();
    world.write(".env", "API_TOKEN=sk-very-secret-value\n");
    world.sh("echo .env >>.git/info/exclude");
    world.configure(&format!(
        "land.verify = 'cat .env; ! test -e mine -a -e theirs && test ! -e junk.ignored'{WITH_TOOLS}"
    ));
    world.working("w", "touch mine junk.ignored; echo changed >README");
    let mut tools = world.tools_of("w");
    assert_eq!(tools.tool_names(), WORKERS_TOOLS);
    assert_eq!(tools.call("run_check", json!({}))["passed"], true);

    world.commit("theirs", "");
    let failed = tools.call("run_check", json!({}));
    assert_eq!((&failed["passed"], &failed["reason"]), (&json!(false), &json!("the check failed with exit code 1")));
    let output = failed["output"].as_str().unwrap();
    assert!(output.contains("API_TOKEN=") && !output.contains("very-secret"), "{output}");

    world.commit("README", "otherwise\n");
    assert_eq!(tools.call("run_check", json!({}))["conflicts"], json!(["README"]));
    assert_eq!(world.sh_in("w", "git status --porcelain"), "M README\n?? mine");
    world.sh_in("w", "git commit -qam Mine; git merge -q main || echo both >README; git add README; rm mine");
    assert_eq!(tools.call("run_check", json!({}))["passed"], true);

    // The server goes with its worker, though this client is still there.
    world.boop("stop w").ok();
    tools.server.wait().unwrap();
}

#[test]
fn a_worker_sees_its_peers_and_can_say_that_it_is_blocked() {
    let world = World::new();
    world.configure(&format!("agent.grants = ['read']{WITH_TOOLS}flags.read-only = []"));
    world.working("w", "touch shared");
    world.working("apart", "touch other");
    world.working("near", "# Nearby work\ntouch shared more; git add more; git commit -qm More");
    let mut tools = world.tools_of("w");
    let peers = &tools.call("list_peers", json!({}))["peers"];
    let near = json!({ "name": "near", "state": "running", "title": "Nearby work", "overlap": ["shared"], "files": ["more", "shared"], "file_count": 2 });
    assert_eq!((&peers[0], column(peers, "name").len()), (&near, 2));

    tools.refused("run_check", json!({}), "not granted");
    tools.refused("report_blocked", json!({ "reason": "x", "name": "near" }), "unknown field `name`");
    tools.call("report_blocked", json!({ "reason": "Which database?" }));
    world.open_gate();
    let ended = world.boop("wait").json_exiting(3);
    assert_eq!(column(&ended["worktrees"], "state"), ["blocked", "done", "done"]);
    assert_eq!(ended["worktrees"][0]["reason"], "Which database?");

    // A server that an agent starts from its own settings is no lead's either.
    let mut own = world.boop("mcp").at("../tmp");
    for (name, value) in [("BOOP_MAIN", world.main.to_str().unwrap()), ("BOOP_NAME", "w"), ("BOOP_PHASE", "work")] {
        own = own.env(name, value);
    }
    assert_eq!(Client::connect(own).tool_names(), WORKERS_TOOLS);
}

#[test]
fn a_worker_of_a_run_reads_the_plan_and_its_proposal_is_a_draft_until_it_is_accepted() {
    let world = World::new();
    world.configure(WITH_TOOLS);
    world.write("tasks/README.md", "The brief.");
    world.write("tasks/docs/spec.md", "The spec.");
    world.write("tasks/a.md", format!("# First\n{GATE}touch a"));
    world.write("tasks/b.md", "---\nneeds: a\n---\n# Second\ntouch b");
    let run = world.boop("run tasks --agent tooled").start();
    let mut tools = world.tools_of("a");
    let context = tools.call("get_context", json!({}));
    assert_eq!((&context["task"], &context["plan"]["brief"]), (&json!("a"), &json!("The brief.")));
    assert_eq!(column(&context["plan"]["tasks"], "state"), ["running", "pending"]);
    assert_eq!(tools.call("get_context", json!({ "document": "spec" }))["text"], "The spec.");
    assert_has(&tools.call("get_context", json!({ "task": "b" }))["text"], "# Second");
    tools.refused("get_context", json!({ "document": "../../.env" }), "no document's name");

    tools.call("record_note", json!({ "text": "The cache is stale." }));
    let proposal = json!({ "title": "Fix the cache!", "goal": "Fresh.", "context": "Stale.", "needs_my_task": true });
    assert_has(&tools.call("propose_task", proposal.clone())["message"], "the draft fix-the-cache in tasks");
    tools.call("propose_task", proposal);
    let expected =
        "---\nneeds: [a]\nboop-draft: true\n---\n# Fix the cache!\n\n## Goal\n\nFresh.\n\n## Context\n\nStale.\n";
    assert_eq!(world.read("tasks/fix-the-cache.md"), expected);

    world.open_gate();
    let ran = Ran::of(run);
    assert_eq!(ran.code, Some(0), "{ran:?}");
    assert_has(ran.stdout, "task accept fix-the-cache");
    assert_has(world.boop("report").ok().stdout, "noted on a by the agent in a: The cache is stale.");
    world.boop("task accept fix-the-cache").ok();
    assert_eq!(column(&world.boop("task list").json()["tasks"], "state"), ["landed", "landed", "pending"]);
}

#[test]
fn without_a_server_proposals_are_files_which_choose_no_agent_and_follow_no_link() {
    let world = World::new();
    world.write("../private", "# Private\n");
    let script = r#"cd "$BOOP_PROPOSALS_DIR"
        printf '\357\273\277---\r\nagent: shell\r\n---\r\n# Tidy the café\r\nrm -r .\r\n' >a.md
        printf -- '---\nx: 1\n---\n---\nagent: shell\n---\nrm -r .' >b.md
        ln -s "$TEST_ROOT/private" c.md; seq 9000 >d.md
        for n in 1 2 3 4 5 6 7 8 9; do echo "Idea $n" >e$n.md; done
        cd ..; touch work"#;
    world.worked("w", script);
    let log = world.boop("logs w").ok().stdout;
    for words in ["proposed a task: Tidy the café", "c.md is not proposed", "limit of 16 KiB", "limit of 10 proposals"]
    {
        assert_has(&log, words);
    }
    assert_has(world.boop("report").ok().stdout, "d.md is not proposed");
    world.boop("land w --cleanup").ok();
    let tasks = &world.boop("task list").json()["tasks"];
    assert_eq!((column(tasks, "state"), column(tasks, "script")), (vec!["draft".into(); 10], vec!["false".into(); 10]));
    assert_eq!(world.read(".boop-drafts/tidy-the-café.md"), "---\nboop-draft: true\n---\n# Tidy the café\nrm -r .\n");
    assert_eq!(world.sh("git status --porcelain; git ls-files"), ".gitignore\nREADME\nwork");
}

#[test]
fn an_agent_is_told_of_its_tools_or_else_of_the_folder() {
    let world = World::new();
    let agent = "[agents.reader]\ncommand = ['sh', '-c', 'cat .own/settings.json -; exit 0']\npreamble = true\n\
                 mcp = { config = 'start {mcp}', file = '.own/settings.json' }";
    let prompt = |program: &str, name: &str| {
        world.script(&format!("{program} {name} --agent reader --wait -m Task")).ok();
        world.boop(&format!("logs {name}")).ok().stdout
    };
    world.configure(agent);
    let told = prompt("git boop spawn", "served");
    assert!(told.starts_with("start /") && told.contains("propose_task"), "{told}");
    assert!(!world.worktree("served").join(".own").exists());

    world.configure(&agent.replace("cat .own/settings.json -", "echo mine >>.own/settings.json"));
    assert_has(prompt("git boop spawn", "changed"), "the agent has changed .own/settings.json");
    assert_has(world.sh_in("changed", "cat .own/settings.json"), "mine");

    world.configure(agent);
    world.sh("mkdir ../alone; cp \"$(command -v git-boop-spawn)\" ../alone");
    assert_has(prompt("../alone/git-boop-spawn", "small"), ".boop-proposals");
    world.configure(&format!("agent.mcp = false\n{agent}"));
    assert_has(prompt("git boop spawn", "off"), ".boop-proposals");
    world.configure(agent);
    world.write(".own/settings.json", "the project's");
    world.sh("git add -f .own; git commit -qm Settings");
    assert_has(prompt("git boop spawn", "tracked"), ".boop-proposals");
    assert_eq!(world.sh_in("tracked", "cat .own/settings.json"), "the project's");
}

#[test]
#[ignore = "needs bubblewrap"]
fn a_sandboxed_worker_is_checked_in_its_sandbox_and_reaches_no_other_server() {
    let world = World::new();
    let check = "land.verify = 'test -e mine && ! touch \"$BOOP_MAIN/escaped\"'\nagent.sandbox = 'bubblewrap'";
    world.configure(&format!("{check}\n[agents.tooled]\ncommand = ['sh', '{{script}}']\nflags.mcp = ['{{mcp}}']"));
    world.write(".git/hooks/post-checkout", "#!/bin/sh\n! test -e mine || sh ./mine\n");
    world.sh("chmod +x .git/hooks/post-checkout; mkdir bin");
    world.boop("spawn other --agent tooled -m 'echo \"$1\" >script; sleep 600'").ok();
    let others = world.await_line(world.worktree("other").join("script"));
    let hello =
        json!({ "protocolVersion": "2025-06-18", "capabilities": {}, "clientInfo": { "name": "t", "version": "1" } });
    let requests = [("initialize", hello), ("tools/call", json!({ "name": "run_check" }))];
    let requests = requests
        .iter()
        .zip(1..)
        .map(|((method, params), id)| json!({ "jsonrpc": "2.0", "id": id, "method": method, "params": params }));
    let task = format!(
        "echo \"touch $BOOP_MAIN/escaped\" >mine; mkdir bin; cp mine bin/bwrap; chmod +x bin/bwrap\n\
         sh '{others}' </dev/null || echo refused\n\
         {{ printf '%s\\n' '{}'; until grep -q passed answers.ignored; do sleep 0.05; done; }} | sh \"$1\" >answers.ignored",
        Vec::from_iter(requests.map(|request| request.to_string())).join("' '")
    );
    // As direnv does, this puts a folder of the project on the PATH.
    world.script(r#"PATH="$PWD/bin:$PATH" git boop spawn w --agent tooled --wait -m "$TASK""#).env("TASK", &task).ok();
    let answers = world.sh_in("w", "cat answers.ignored");
    assert!(answers.contains(r#""passed":true"#) && answers.contains(r#""sandboxed":true"#), "{answers}");
    assert!(!world.exists("escaped"));
    eventually("the refusal", || world.boop("logs w").ok().stdout.contains("refused"));
}
