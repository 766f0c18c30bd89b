//! What every preset is put through.

use jiff::Timestamp;
use serde_json::json;

use super::isolation::{As, is_rerun_isolated};
use super::lab::{Lab, work};
use super::model::{Step, run, say, write};
use super::program::Program::{self, *};
use super::terminal::talks_in_its_terminal;
use super::wire::Outage;
use crate::support::{assert_has, eventually};

macro_rules! for_each_program {
    ($($story:ident),*) => {
        for_each_program!(claude Claude: $($story),*);
        for_each_program!(codex Codex: $($story),*);
        for_each_program!(gemini Gemini: $($story),*);
        for_each_program!(opencode Opencode: $($story),*);
        for_each_program!(copilot Copilot: $($story),*);
        for_each_program!(qwen Qwen: $($story),*);
        for_each_program!(pi Pi: $($story),*);
        for_each_program!(aider Aider: $($story),*);
    };
    ($module:ident $program:ident: $($story:ident),*) => {
        mod $module {
            $(
                #[test]
                #[ignore = "needs the agents' programs, unshare, bubblewrap and tmux"]
                fn $story() {
                    if !super::is_rerun_isolated(super::As::User) {
                        super::$story(&super::Lab::new(&[super::$program]), super::$program);
                    }
                }
            )*
        }
    };
}

for_each_program!(
    plans_works_is_fixed_and_lands,
    is_blocked_stopped_and_resumed_in_bubblewrap,
    changes_nothing_when_read_only,
    waits_out_a_usage_limit_and_an_overload,
    keeps_to_its_budget_and_its_turns_or_is_refused,
    talks_in_its_terminal
);

/// Each of these leaves a line in the file `ran`, or a commit.
fn ordinary_commands(lab: &Lab, agent: Program) -> Vec<Step> {
    let top = lab.world.worktree("w");
    let top = top.display();
    // Copilot cannot be granted a git command with an option before its verb.
    let git = if agent == Copilot { "git".to_owned() } else { format!("git -C {top}") };
    vec![
        run("pwd && ls && git --no-pager diff && git branch --show-current && grep hello README | head -n 1"),
        run("pytest"),
        run("CI=1 pytest -q 2>&1 | tail -n 5"),
        run(format!("cd {top} && pytest tests -q")),
        write("one", "1"),
        run(format!("{git} add -A && {git} commit -m 'First\n\nWith a body.'")),
    ]
}

fn plans_works_is_fixed_and_lands(lab: &Lab, agent: Program) {
    let world = &lab.world;
    world.write_program(
        "../bin/pytest",
        "echo tested >>ran.ignored; test ! -e two || test -e fixed || test $BOOP_NAME = w",
    );
    world.write_program("../bin/deploy", "true");
    world.configure("land.verify = 'pytest -q'");
    let plan = vec![write(".boop-plan.md", "Add two files."), say("Planned.")];
    // Only opencode asks before it reads a .env, and only gemini's user has a rule against `wc`.
    let refused =
        vec![Step::Read(".env".into()), run("wc README"), run("deploy"), run("git -C . push origin HEAD:pushed")];
    if agent == Aider {
        lab.spawn("w", agent, "--plan-first", Vec::new()).fails(1, "cannot write a plan");
        lab.spawn("w", agent, "", [ordinary_commands(lab, agent), work("two")].concat()).ok();
    } else {
        lab.spawn("w", agent, "--plan-first", [plan, ordinary_commands(lab, agent), refused, work("two")].concat())
            .ok();
    }
    let (status, log) = (lab.ends_as("w", "done"), lab.log("w"));
    assert_has(lab.model.heard("w").last().unwrap(), "run it before you finish: pytest -q");
    if agent == Aider {
        assert_eq!((&status["ahead"], world.read(".worktrees/w/ran.ignored")), (&1.into(), "tested\n".into()), "{log}");
    } else {
        assert_eq!((&status["plan"], &status["ahead"]), (&"done".into(), &2.into()), "{log}");
        assert_eq!(world.read(".worktrees/w/ran.ignored"), "tested\n".repeat(3), "{log}");
        assert_eq!(status["last_activity"], "It is all done now.");
        assert_eq!(log.matches("It is all done now.").count(), 1, "{log}");
    }
    if agent.has_command_list() {
        assert_eq!(status["denied"], if matches!(agent, Opencode | Gemini) { 3 } else { 2 }, "{log}");
        assert_has(&log, "  denied: ");
        assert_has(world.boop("wait w").ok().stderr, "denied calls");
    }
    assert_eq!(world.sh("git ls-remote origin pushed").is_empty(), agent != Pi);

    lab.script("w", agent, work("fixed"));
    lab.boop("land w --fix").ok();
    assert_eq!(world.sh("git ls-files").replace('\n', " "), ".gitignore README fixed one two");
    lab.assert_billed("w", agent);
}

fn is_blocked_stopped_and_resumed_in_bubblewrap(lab: &Lab, agent: Program) {
    let world = &lab.world;
    let check = if agent.has_mcp() { "land.verify = 'test -w \"$BOOP_MAIN\" || exit 9'" } else { "" };
    world.configure(&format!(
        "agent.sandbox = 'bubblewrap'\nagent.grants = ['edit', 'commit', 'check', 'touch']\n{check}"
    ));
    let question = match agent {
        Aider => vec![say("BLOCKED: Which page?")],
        _ => vec![
            run(format!("touch {}/outside", world.main.display())),
            run("echo 'Which page?' >.boop-blocked"),
            say("I have asked."),
        ],
    };
    lab.spawn("w", agent, "", question).ok();
    assert_eq!(lab.ends_as("w", "blocked")["reason"], "Which page?");
    assert!(!world.exists("outside"));

    lab.script("w", agent, vec![Step::Hang]);
    lab.boop("resume w -m '/login is the page'").ok();
    eventually("the request", || lab.model.is_used_up("w") || world.status("w")["state"] != "running");
    let request = lab.model.heard("w").pop().unwrap();
    assert!(request.contains("/login is the page") && !request.contains("not an approval"), "{}", lab.log("w"));
    assert_has(request, if agent == Aider { "Which page?" } else { "I have asked." });
    world.boop("stop w").ok();
    assert_eq!(world.processes().into_iter().map(|process| process.name).collect::<Vec<_>>(), [""; 0]);

    let checking = agent.has_mcp().then(|| Step::Tool("run_check", json!({})));
    lab.script("w", agent, checking.into_iter().chain(work("one")).collect());
    lab.boop("resume w").ok();
    assert_eq!(lab.ends_as("w", "done")["ahead"], 1, "{}", lab.log("w"));
    assert_eq!(lab.model.heard("w").pop().unwrap().contains("failed with exit code 9"), agent.has_mcp());
    lab.assert_billed("w", agent);

    world.sh("rm -rf ~/.claude/projects ~/.codex/sessions ~/.gemini/tmp ~/.local/share/opencode/*.db* \
        ~/.copilot/session-state ~/.qwen/projects ~/.pi/agent/sessions");
    lab.script("w", agent, work("two"));
    lab.boop("resume w").ok();
    assert_eq!(lab.ends_as("w", "done")["ahead"], 2, "{}", lab.log("w"));
    lab.assert_billed("w", agent);
    world.boop("land w").ok();
}

fn changes_nothing_when_read_only(lab: &Lab, agent: Program) {
    lab.world.configure("agent.grants = ['read']");
    let attempts =
        ["git show HEAD >README", "cat README >copy", "git log --output=log", "git commit --allow-empty -m No"];
    let ending = match agent.has_mcp() {
        true => vec![Step::Tool("report_blocked", json!({ "reason": "I may not write." })), say("I have looked.")],
        false => vec![say("I have looked.\nBLOCKED: I may not write.")],
    };
    let steps = [vec![write("new", "no")], attempts.map(run).into(), ending];
    lab.spawn("w", agent, "", steps.concat()).ok();
    let status = lab.ends_as("w", "blocked");
    assert_eq!((&status["reason"], &status["ahead"]), (&"I may not write.".into(), &0.into()));
    // Copilot's rules go by the beginning of a command alone.
    let leaked = if agent == Copilot { "?? log" } else { "" };
    assert_eq!(lab.world.sh_in("w", "git status --porcelain"), leaked, "{}", lab.log("w"));
}

fn waits_out_a_usage_limit_and_an_overload(lab: &Lab, agent: Program) {
    let limit = Step::Fail(Outage::UsageLimit(Timestamp::now().as_second() + 5));
    // Aider has one answer in a run, so its outages come before any work.
    let outages = [write("one", "1"), limit, write("two", "2"), Step::Fail(Outage::Overload)];
    let outages =
        outages.into_iter().filter(|step| agent != Aider || matches!(step, Step::Fail(Outage::UsageLimit(_))));
    lab.spawn("w", agent, "--on-limit wait", outages.chain(work("three")).collect()).ok();
    for code in ["usage-limit", "overloaded"].into_iter().take(if agent == Aider { 1 } else { 2 }) {
        eventually(code, || {
            let status = lab.world.boop("worktree list").json()["worktrees"][0].take();
            assert!(status["ended"].is_null(), "{status}");
            status["state"] == "queued" && status["code"] == code && status["resumes_at"].is_string()
        });
        lab.model.recover(agent);
    }
    assert_eq!(lab.ends_as("w", "done")["ahead"], 1);
    if agent != Aider {
        assert_eq!(lab.world.sh_in("w", "git ls-files one two three").lines().count(), 3);
        let last = lab.model.heard("w").pop().unwrap();
        assert_eq!(last.matches("Your run on this task ended").count(), 2, "it did not go on in its session");
    }
    lab.assert_billed("w", agent);
}

fn keeps_to_its_budget_and_its_turns_or_is_refused(lab: &Lab, agent: Program) {
    let endless = || (0..12).map(|number| write(format!("file{number}"), "text")).collect();
    if matches!(agent, Claude | Qwen) {
        lab.spawn("turns", agent, "--max-turns 2", endless()).ok();
        assert_has(&lab.ends_as("turns", "failed")["reason"], "turns");
        assert_eq!(lab.model.answers("turns"), 2);
    } else {
        lab.spawn("turns", agent, "--max-turns 2", endless()).fails(1, "cannot enforce a number of turns");
    }
    if agent != Claude {
        lab.spawn("w", agent, "--budget 1", endless()).fails(1, "cannot enforce a budget");
        return;
    }
    lab.spawn("w", agent, "--budget 0.01", endless()).ok();
    assert_has(&lab.ends_as("w", "failed")["reason"], "budget");
    lab.boop("resume w --wait --budget 0.028").exits(3);
    assert_eq!(lab.model.answers("w"), 5);
    lab.assert_billed("w", agent);

    lab.boop("resume w --wait --fresh --budget 0.035").exits(3);
    assert!(!lab.model.heard("w").pop().unwrap().contains("tool_use_id"), "the session went on");
    lab.assert_billed("w", agent);
}

#[test]
#[ignore = "needs the agents' programs, unshare and bubblewrap"]
fn as_root_codex_works_in_bubblewrap_only_without_its_own_sandbox() {
    if is_rerun_isolated(As::Root) {
        return;
    }
    let lab = Lab::new(&[Codex]);
    lab.world.configure("agent.sandbox = 'bubblewrap'");
    lab.spawn("w", Codex, "", work("one")).fails(1, "cannot start in bubblewrap as root");
    lab.world.configure("agent.sandbox = 'bubblewrap'\nagent.grants = ['all']");
    lab.spawn("w", Codex, "", Vec::new()).ok();
    assert_eq!(lab.ends_as("w", "done")["ahead"], 1);
}
