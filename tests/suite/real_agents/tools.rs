//! boop's MCP tools and its worktree hooks, in the agents' own programs.

use serde_json::{Value, json};

use super::isolation::{As, is_rerun_isolated};
use super::lab::{Lab, work};
use super::model::Step::{self, Tool};
use super::model::{run, say, write};
use super::program::Program::{self, *};
use super::terminal::{onboard, pane};
use crate::support::{assert_has, column};

macro_rules! for_each_program {
    ($($name:ident $program:ident),*) => {
        $(
            #[test]
            #[ignore = "needs the agents' programs and unshare"]
            fn $name() {
                if !is_rerun_isolated(As::User) {
                    leads_with_the_installed_server_and_works_with_its_own(&Lab::new(&[$program]), $program);
                }
            }
        )*
    };
}

for_each_program!(claude Claude, codex Codex, gemini Gemini, opencode Opencode, copilot Copilot, qwen Qwen);

/// The program as its user starts it, with boop's tools approved. The prompt follows.
fn by_itself(agent: Program) -> &'static str {
    match agent {
        Claude => "claude --allowedTools mcp__boop -p",
        Codex => "codex exec -c 'mcp_servers.boop.default_tools_approval_mode=\"approve\"'",
        Gemini => "GEMINI_CLI_TRUST_WORKSPACE=true gemini --approval-mode yolo -p",
        Opencode => "opencode run",
        Copilot => "copilot --allow-tool=boop -p",
        _ => "qwen --approval-mode yolo",
    }
}

fn task(id: &str, needs: &[&str]) -> Value {
    let goal = format!("Follow script:{id} now.");
    json!({ "id": id, "title": format!("Add {id}"), "goal": goal, "context": "None.", "acceptance_criteria": ["It is there."], "needs": needs })
}

fn leads_with_the_installed_server_and_works_with_its_own(lab: &Lab, agent: Program) {
    let world = &lab.world;
    // Only in a sandbox does this check fail by itself.
    world.configure("land.verify = 'test -w \"$BOOP_MAIN\" || exit 9; test -e one -a -e two || exit 8'");
    world.commit("one", "");
    world.commit("two", "");
    world.boop(&format!("install --agent {agent} --yes")).ok();
    let planning = vec![
        Tool("write_document", json!({ "dir": "plan", "document": "spec", "text": "Add a file." })),
        Tool("add_tasks", json!({ "dir": "plan", "tasks": [task("w", &[])] })),
        say("Planned."),
    ];
    lab.model.extend("lead", agent, world.main.clone(), planning);
    lab.with_model(world.script(&format!("{} 'Follow script:lead now.'", by_itself(agent)))).ok();
    assert_has(&lab.model.heard("lead")[0], if agent == Codex { "boop/SKILL.md" } else { "Hand several coding tasks" });

    let proposal = json!({ "title": "Found more", "goal": "More.", "context": "Here." });
    let steps = vec![
        Tool("get_context", json!({})),
        Tool("list_peers", json!({})),
        run("git rm two"),
        Tool("run_check", json!({})),
        run("git restore --staged --worktree two"),
        Tool("propose_task", proposal),
        Tool("record_note", json!({ "text": "A surprise." })),
    ];
    lab.script("w", agent, [steps, vec![write("three", "work"), say("Done.")]].concat());
    let ran = lab.boop(&format!("run plan --agent {agent}")).json();
    assert_eq!(column(&ran["tasks"], "state"), ["draft", "landed"], "{}", lab.log("w"));
    let heard = lab.model.heard("w").pop().unwrap();
    for answer in ["task_text", "next_offset", if agent == Codex { "exit code 9" } else { "exit code 8" }] {
        assert_has(&heard, answer);
    }
    assert!(!heard.contains("Give one task a worktree"), "a worker has a lead's tools");
    assert_has(world.boop("report").ok().stdout, "noted on w by the agent in w: A surprise.");
    assert_eq!(world.sh("git ls-files").replace('\n', " "), ".gitignore README one three two");
}

fn complete(phase: &str) -> Step {
    Tool("complete_phase", json!({ "phase": phase }))
}

#[test]
#[ignore = "needs the agents' programs, unshare and tmux"]
fn claude_takes_a_feature_from_design_through_a_run_and_a_revisit_to_shipped() {
    if is_rerun_isolated(As::User) {
        return;
    }
    let lab = Lab::new(&[Claude]);
    let (world, designing) =
        (&lab.world, |steps| lab.model.extend("plan", Claude, lab.world.worktree("design-login"), steps));
    world.configure("agent.use = 'claude'\nland.verify = 'true'");
    designing(vec![
        write("code", "no"),
        Tool("write_document", json!({ "document": "spec", "text": "Use passwords." })),
        complete("specification"),
        Tool("add_tasks", json!({ "tasks": [task("a", &[]), task("b", &["a"])] })),
        complete("tasks"),
        say("The plan is ready."),
    ]);
    assert_has(lab.boop("design login -m 'Follow script:plan now.'").ok().stdout, "The plan is ready.");
    assert_eq!(world.sh_in("design-login", "git status --porcelain"), "");
    lab.script("a", Claude, work("a"));
    lab.boop("run login --max 1").exits(3);

    designing(vec![
        say("What has changed?"),
        Tool("record_note", json!({ "text": "Use passkeys", "decision": true })),
        Tool("write_document", json!({ "document": "spec", "replace": "passwords", "text": "passkeys" })),
        complete("specification"),
        Tool("update_task", json!({ "id": "b", "context": "No passwords.", "reason": "The decision" })),
        complete("tasks"),
        say("The tasks fit again."),
    ]);
    onboard(&lab, Claude);
    let pane = pane(&lab);
    pane.enter("git boop design login");
    pane.shows("What has changed?");
    lab.boop("design login -m 'A private remark'").ok();
    pane.shows("The tasks fit again.");
    assert_has(lab.model.heard("plan").pop().unwrap(), "The plan is ready.");
    pane.enter("/exit");
    pane.shows("login is in the phase run");

    lab.script("b", Claude, work("b"));
    lab.boop("run login").ok();
    let prompt = &lab.model.heard("b")[0];
    assert!(prompt.contains("Use passkeys.") && prompt.contains("No passwords.") && !prompt.contains("private remark"));
    designing(vec![complete("run"), say("Shipped.")]);
    assert_eq!(lab.boop("design login -m 'Ship it'").json()["phase"], "shipped");
    assert_eq!((world.branches(), world.sh("git ls-files a b")), (vec!["main".to_owned()], "a\nb".to_owned()));
}

#[test]
#[ignore = "needs the agents' programs, unshare and tmux"]
fn claudes_own_worktrees_are_made_and_removed_by_boop() {
    if is_rerun_isolated(As::User) {
        return;
    }
    let lab = Lab::new(&[Claude]);
    let world = &lab.world;
    onboard(&lab, Claude);
    world.write(".env", "KEY=1\n");
    world.boop("install --agent claude --yes").ok();
    lab.script("own", Claude, vec![write("new", "work"), say("It is written.")]);
    let pane = pane(&lab);
    pane.enter("claude --permission-mode acceptEdits --worktree own 'Follow script:own now.'");
    pane.shows("It is written.");
    assert_eq!(world.status("own")["dirty"], true);
    assert_has(world.sh_in("own", "cat .env"), "HTTP_PORT=");

    pane.enter("/exit");
    pane.shows("Remove worktree");
    pane.press("Down");
    pane.shows("❯ 2.");
    pane.press("Enter");
    pane.awaits("the removal", |_| world.branches() == ["main"] && !world.worktree("own").exists());
    world.boop("undo").ok();
    assert_eq!(world.sh_in("own", "cat new"), "work");
}
