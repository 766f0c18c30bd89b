//! Each program's own terminal interface, and messages to one that has none.

use serde_json::json;

use super::isolation::{As, is_rerun_isolated};
use super::lab::{Lab, work};
use super::model::{Step, run, say};
use super::program::Program::{self, *};
use crate::support::{Pane, assert_has};

/// Answers the questions of a first start, as a user has done long ago.
pub(super) fn onboard(lab: &Lab, agent: Program) {
    let (world, main) = (&lab.world, lab.world.main.to_str().unwrap());
    let (path, content) = match agent {
        Claude => {
            let (keys, project) = (json!({ "approved": ["dummy"] }), json!({ main: { "hasTrustDialogAccepted": true } }));
            (".claude.json", json!({ "hasCompletedOnboarding": true, "customApiKeyResponses": keys, "projects": project }).to_string())
        }
        Codex => (".codex/config.toml", world.read("../home/.codex/config.toml") + &format!("check_for_update_on_startup = false\nprojects.'{main}'.trust_level = 'trusted'\n")),
        Copilot => (".copilot/config.json", json!({ "trustedFolders": [main] }).to_string()),
        Aider => (".aider.conf.yml", "check-update: false\nshow-release-notes: false\nshow-model-warnings: false\nanalytics-disable: true\nstream: false\nyes-always: true\n".to_owned()),
        Gemini | Opencode | Qwen | Pi => return,
    };
    world.write(format!("../home/{path}"), content);
}

pub(super) fn pane(lab: &Lab) -> Pane<'_> {
    Pane::running(&lab.world, &["env", "PS1=$ ", "sh"], lab.variables.clone())
}

/// Waits for the end of a turn that has shown `words`.
#[track_caller]
fn await_turn(lab: &Lab, pane: &Pane, agent: Program, words: &str) {
    pane.shows(words);
    pane.awaits("its hook", |_| agent == Gemini || lab.world.status("w")["activity"] == "waiting");
}

pub(super) fn talks_in_its_terminal(lab: &Lab, agent: Program) {
    let (world, pane) = (&lab.world, pane(lab));
    onboard(lab, agent);
    lab.script("w", agent, [work("one"), vec![say("Second answer."), say("Third answer.")]].concat());
    world.write("../w.md", "---\ntitle: A task\n---\nFollow script:w now.\n");
    pane.enter(&format!("git boop spawn -i --agent {agent} ../w.md"));
    await_turn(lab, &pane, agent, "It is all done now.");
    if agent == Aider {
        // It rings once a turn, here at a question that it answers itself before it writes.
        pane.shows("Applied edit");
    }
    // Gemini has no hooks, so nothing tells that it waits.
    world.boop("land w --commit").exits(i32::from(agent == Gemini));

    pane.press("C-z");
    pane.assert_restored();
    world.boop("send w").arg("Add a line\nand another, é").ok();
    pane.enter("git boop attach w");
    await_turn(lab, &pane, agent, "Second answer.");
    assert_has(lab.model.heard("w").pop().unwrap(), "Add a line\\nand another, ");

    world.boop("stop w").ok();
    pane.assert_restored();
    lab.boop("resume w --wait -m 'And now alone'").ok();
    assert_has(lab.model.heard("w").pop().unwrap(), "Second answer.");
    assert_has(lab.log("w"), "Third answer.");

    lab.script("w", agent, vec![say("Fourth answer.")]);
    pane.enter("clear; git boop attach w");
    pane.shows(if agent == Aider { "Restored previous" } else { "Third answer." });
    world.boop("send w --now 'Once more'").ok();
    await_turn(lab, &pane, agent, "Fourth answer.");
}

#[test]
#[ignore = "needs the agents' programs, unshare, bubblewrap and tmux"]
fn claude_is_interrupted_taken_over_and_asks_before_it_runs_what_was_not_granted() {
    if is_rerun_isolated(As::User) {
        return;
    }
    let lab = &Lab::new(&[Claude]);
    let (world, pane) = (&lab.world, pane(lab));
    world.configure("agent.sandbox = 'bubblewrap'");
    world.write_program("../bin/deploy", "touch deployed");
    onboard(lab, Claude);
    let steps =
        vec![run("ls"), Step::Hang, Step::Hang, say("Understood."), run("deploy"), say("Deployed."), say("Noted.")];
    lab.spawn("w", Claude, "", steps).ok();
    let await_requests = |count| pane.awaits("the model", |_| lab.model.heard("w").len() == count);
    await_requests(2);
    world.boop("send w --now 'Change of plan'").ok();
    await_requests(3);
    assert_has(lab.model.heard("w").pop().unwrap(), "Change of plan");

    pane.enter("git boop attach w");
    pane.shows("[y/N]");
    pane.enter("y");
    // The model never answered that message, so it is still to be delivered.
    await_turn(lab, &pane, Claude, "Understood.");
    world.boop("send w 'Deploy it'").ok();
    pane.awaits("the question", |_| world.status("w")["activity"] == "asking");
    world.boop("send w 'For later'").ok();
    pane.shows("Do you want to proceed?");
    assert!(!world.exists(".worktrees/w/deployed"));
    // It ignores keys for a moment after it has asked.
    pane.awaits("the answer", |screen| {
        !screen.contains("Do you want to proceed?") || {
            pane.press("Enter");
            false
        }
    });
    await_turn(lab, &pane, Claude, "Noted.");
    assert!(world.exists(".worktrees/w/deployed"));
    assert_eq!(world.status("w")["last_activity"], "Noted.");
}
