//! Models, budgets, plans and resuming, with a script that speaks as the `claude` preset expects.

use serde_json::json;

use crate::support::{GATE, World, assert_has, column};

/// A world whose `claude` notes its arguments and prompt for each run, runs `script`, and costs 2.
fn with_agent(script: &str) -> World {
    let world = World::new();
    let program = format!(
        r#"echo "$BOOP_PHASE [$ANTHROPIC_MODEL] $*" >>"$TEST_ROOT/calls"; cat >"$TEST_ROOT/$BOOP_PHASE-prompt"
        echo '{{"type":"system","session_id":"session-'$BOOP_PHASE'"}}'
        {script}
        case $* in *--resume*) ;; *) : >"$TEST_ROOT/runs-$BOOP_NAME" ;; esac; echo >>"$TEST_ROOT/runs-$BOOP_NAME"
        echo '{{"type":"result","is_error":false,"total_cost_usd":'$((2 * $(wc -l <"$TEST_ROOT/runs-$BOOP_NAME")))'}}'"#
    );
    world.write_program("../bin/claude", &program);
    world.write(".git/boop/config.toml", "agent.use = 'claude'");
    world
}

fn last_call(world: &World) -> String {
    world.read("../calls").lines().last().unwrap().to_owned()
}

#[test]
fn the_prompt_is_a_replaceable_preamble_and_then_the_task() {
    let world = with_agent("");
    world.boop("spawn --wait a -m 'Use {worktree} literally'").ok();
    let prompt = world.read("../work-prompt");
    for part in ["Commit your work", "Do not push", "Stay in this worktree", "/.worktrees/a/.boop-blocked"] {
        assert_has(&prompt, part);
    }
    assert!(prompt.ends_with("\n\nUse {worktree} literally\n"));
    world.configure("agent.preamble = 'You are {name}.'");
    world.boop("spawn --wait b -m Task").ok();
    assert_eq!(world.read("../work-prompt"), "You are b.\n\nTask\n");
}

#[test]
fn the_model_is_the_flag_the_variable_the_phases_or_the_agents() {
    let world = with_agent("");
    world.configure("plan.model = 'planner'\nagents.claude.model = 'own'");
    let models = |name: &str, flags: &str, variable: &str| {
        world.write("../calls", "");
        world.boop(&format!("spawn --wait --plan-first {name} -m x {flags}")).env("BOOP_MODEL", variable).ok();
        world.sh("cut -d' ' -f2 ../calls").replace('\n', "")
    };
    assert_eq!(models("a", "", ""), "[planner][own]");
    assert_eq!(models("b", "", "variable"), "[variable][variable]");
    assert_eq!(models("c", "--model flag", "variable"), "[flag][flag]");
    assert_has(last_call(&world), "--model flag");
}

#[test]
fn a_nested_boop_inherits_the_model_for_the_same_agent_only() {
    let world = with_agent(
        "[ $BOOP_NAME != outer ] || { git boop spawn same -m x; git boop spawn --agent shell other -m true; } >&2",
    );
    world.boop("spawn --wait --model big outer -m x").ok();
    assert_eq!(column(&world.boop("wait").json()["worktrees"], "model"), ["big", "big", "null"]);
}

#[test]
fn what_an_agent_cannot_enforce_is_refused_before_anything_is_made() {
    let world = World::new();
    world.write_program("../bin/codex", "");
    world.write_program("../bin/kiro-cli", "");
    for (settings, flags, cause) in [
        ("", "--agent codex --budget 5", "cannot enforce a budget"),
        ("", "--agent mine --model big", "cannot enforce the model big"),
        ("agent.grants = ['read']", "--agent mine", "cannot enforce read-only"),
        ("agent.deny = ['rm']", "--agent codex", "cannot enforce agent.deny"),
        ("agent.grants = ['edit', 'make']", "--agent kiro-cli", "single commands"),
        ("agent.sandbox = ['no-such-wrapper']", "--agent mine", "not installed"),
    ] {
        world.configure(&format!("agents.mine.command = ['true']\n{settings}"));
        world.boop(&format!("spawn w -m x {flags}")).fails(1, cause);
        world.assert_nothing_made();
    }
    world.boop("spawn w -m x --budget 0").fails(2, "above zero");
    world.configure("");
    assert_eq!(world.boop("spawn --wait --agent codex w -m x").json()["worktrees"][0]["budget"], json!(null));
}

#[test]
fn the_budget_counts_across_resumes() {
    let world = with_agent("");
    world.boop("spawn --wait default -m x").ok();
    assert_has(last_call(&world), "--max-budget-usd 25 ");
    world.boop("spawn --wait --budget 3.5 w -m x").ok();
    world.boop("resume --wait w").ok();
    assert_has(last_call(&world), "--max-budget-usd 1.5 ");
    world.boop("resume w").fails(1, "has cost $4.00 of its budget of $3.50");
    world.boop("resume --wait w --budget 10").ok();
    assert_has(last_call(&world), "--max-budget-usd 6 ");
    assert_has(world.boop("status w").ok().stdout, "$6.00");
}

#[test]
fn plans_run_side_by_side_and_are_appended_to_the_task() {
    let world =
        with_agent(&format!("if [ $BOOP_PHASE = plan ]; then\n{GATE}echo \"1. Do $BOOP_NAME\" >$BOOP_PLAN_FILE; fi"));
    assert_eq!(
        column(&world.boop("spawn --plan-first a b -m 'The task'").json()["worktrees"], "state"),
        ["planning"; 2]
    );
    world.open_gate();
    world.boop("wait").ok();
    assert_eq!(world.read(".worktrees/a/ORCHESTRATOR_TASK.md"), "The task\n\n## Implementation plan\n\n1. Do a\n");
    assert_has(world.read("../work-prompt"), "## Implementation plan");
    assert_has(world.sh("grep ^plan ../calls"), "--max-budget-usd 3 ");
    assert_eq!(world.sh("grep 'git commit' ../calls | cut -c1-4"), "work\nwork");
    assert_has(last_call(&world), "--max-budget-usd 23 ");
    assert_eq!(world.sh("grep -A1 plan_first .worktrees/.orchestrator-state.json | grep -c done"), "2");
    world.boop("spawn --plan-first a -m 'The task'").fails(0, "already done");
}

#[test]
fn work_goes_on_after_a_failed_empty_or_endless_plan() {
    let world = with_agent(
        "case $BOOP_PHASE-$BOOP_NAME in plan-failing) echo half >$BOOP_PLAN_FILE; exit 1;; plan-endless) sleep 1000;; esac",
    );
    let ended = world.boop("spawn --json --wait --plan-first failing empty -m x").fails(0, "gave no plan").json();
    assert_eq!(column(&ended["worktrees"], "plan"), ["failed", "empty"]);
    assert_eq!(world.read(".worktrees/failing/ORCHESTRATOR_TASK.md"), "x\n");
    world.configure("plan.timeout = '200ms'");
    assert_eq!(world.boop("spawn --wait --plan-first endless -m x").json()["worktrees"][0]["plan"], "failed");
}

#[test]
fn no_work_starts_once_the_plan_has_used_up_the_workers_time() {
    let world = World::new();
    world.configure("[agents.mine]\ncommand = ['sh', '-c', 'sleep 1000']\n");
    world.boop("spawn --wait --agent mine --plan-first --timeout 200ms w -m Task").exits(3);
    assert_has(&world.status("w")["reason"], "timed out");
    assert_has(world.read(".git/boop/worktrees/w/prompt.md"), "Plan the task below");
}

#[test]
fn resume_continues_the_session_and_only_a_message_approves_anything() {
    let world = with_agent("[ -e $TEST_ROOT/gate ] || echo 'May I drop the table?' >$BOOP_BLOCKED_FILE");
    world.boop("spawn --wait w -m 'The task'").exits(3);
    assert_has(world.boop("status").ok().stdout, "May I drop the table?");
    world.open_gate();
    world.boop("resume --wait w").ok();
    assert_has(last_call(&world), "--resume session-work");
    assert_has(world.read("../work-prompt"), "is not an approval");

    world.boop("resume --wait w -m 'Add tests too'").ok();
    assert_eq!(world.read("../work-prompt"), "The person who gave you this task writes:\n\nAdd tests too");
    world.boop("resume --wait w --fresh").ok();
    assert!(!last_call(&world).contains("--resume"));
    assert_has(world.read("../work-prompt"), "The task");
}

#[test]
fn a_lost_worker_resumes_its_session_and_a_live_one_is_refused() {
    let world = with_agent(&format!("echo >$TEST_ROOT/started\n{GATE}"));
    world.boop("spawn w -m x").ok();
    world.await_line("../started");
    world.boop("resume w").fails(1, "is running");
    world.sh_in("w", "kill -9 $(cat .harness.pid); git boop wait w || true");
    world.boop("resume w").ok();
    world.open_gate();
    world.boop("wait").ok();
    assert_has(last_call(&world), "--resume session-work");
}

#[test]
fn logs_show_a_transcript_and_raw_the_original() {
    let said = r#"{"type":"assistant","message":{"content":[{"type":"text","text":"On it."},{"name":"Bash","input":{"command":"make"}}]}}"#;
    let world = with_agent(&format!("echo '{said}'; echo plain line"));
    world.boop("spawn --wait w -m x").ok();
    assert_eq!(world.boop("logs w").ok().stdout, "On it.\n> Bash\n  $ make\nplain line\n");
    assert_has(world.boop("logs w --raw").ok().stdout, said);
}

#[test]
fn sessions_are_continued_again_after_a_plan_was_cut_short() {
    let world = World::new();
    world.configure(
        "[agents.mine]\ncommand = ['sh', '{script}']\nresume = ['sh', '-c', 'echo {session} >resumed']\n\
         output.session = [{ get = 'id' }]",
    );
    let task = format!("if [ $BOOP_PHASE = plan ]; then\n{}fi; echo '{{\"id\": \"s1\"}}'", crate::support::GATE);
    world.boop("spawn --agent mine --plan-first w -m").arg(task).ok();
    world.boop("stop w").ok();
    for _ in 0..2 {
        world.boop("resume w").ok();
        world.boop("wait").ok();
    }
    assert_eq!(world.read(".worktrees/w/resumed"), "s1\n");
}

const WITH_POLICY_FILE: &str = "[agents.mine]\ncommand = ['true']\npolicy = { text = 'ours', file = 'rules/policy' }";

#[test]
fn an_untracked_policy_of_the_users_is_not_overwritten() {
    let world = World::new();
    world.configure(WITH_POLICY_FILE);
    world.boop("worktree add w").ok();
    world.write(".worktrees/w/rules/policy", "theirs");
    world.boop("spawn --agent mine w -m Task").fails(1, "would overwrite");
    assert_eq!(world.read(".worktrees/w/rules/policy"), "theirs");
}

#[test]
fn a_change_of_agent_does_not_overwrite_a_tracked_policy() {
    let world = World::new();
    world.configure(WITH_POLICY_FILE);
    world.commit("rules/policy", "theirs\n");
    world.worked("w", "echo work >file");
    world.boop("resume w --agent mine").fails(1, "rules/policy is tracked");
    assert_eq!(world.read(".worktrees/w/rules/policy"), "theirs\n");
}

#[test]
fn a_policy_is_not_written_through_a_link() {
    let world = World::new();
    world.configure(WITH_POLICY_FILE);
    world.sh("mkdir ../outside; ln -s \"$TEST_ROOT/outside\" rules; git add rules; git commit -qm Link");
    world.boop("spawn --wait --agent mine w -m work").exits(3);
    assert_has(&world.status("w")["reason"], "is a link");
    assert!(!world.exists("../outside/policy"));
}

#[test]
fn the_task_is_there_after_a_setup_hook_that_cleans() {
    let world = World::new();
    world.configure("hooks.setup = 'git clean -qfdx'");
    world.worked("w", "cp \"$BOOP_TASK_FILE\" seen");
    assert_has(world.read(".worktrees/w/seen"), "BOOP_TASK_FILE");
}

#[test]
fn the_agent_is_told_the_check_and_the_user_that_there_is_none() {
    let world = with_agent("");
    assert_has(world.boop("spawn --wait a -m x").ok().stderr, "can run no tests; `git boop init`");
    assert!(!world.boop("spawn --wait --agent shell b -m true").ok().stderr.contains("no tests"));
    world.configure("land.verify = 'npm run test'");
    assert!(!world.boop("spawn --wait c -m x").ok().stderr.contains("no tests"));
    for part in ["before you finish: npm run test", "You may run cd, ", "Never run: git push"] {
        assert_has(world.read("../work-prompt"), part);
    }
    assert_has(last_call(&world), "Bash(npm test)");
}

#[test]
fn the_grant_all_needs_a_sandbox_or_the_users_own_word() {
    let world = with_agent("");
    world.write(".boop.toml", "agent.grants = ['all']");
    world.boop("trust").ok();
    world.boop("spawn w -m x").fails(1, "there is no sandbox");
    world.assert_nothing_made();
    world.configure("agent.sandbox = ['env']");
    world.boop("spawn --wait boxed -m x").ok();
    world.sh("rm .boop.toml; git boop trust");
    world.configure("agent.grants = ['all']");
    world.boop("spawn --wait own -m x").ok();
    assert_has(last_call(&world), "--allowedTools Bash Read");
    assert_has(last_call(&world), "--disallowedTools Bash(git push)");
}

#[test]
fn denied_calls_show_in_logs_status_and_wait() {
    let world = with_agent(r#"touch work; echo '{"type":"system","subtype":"permission_denied","tool_name":"Bash"}'"#);
    assert_has(world.boop("spawn --wait w -m x").ok().stderr, "w is done with 1 denied call;");
    assert_has(world.boop("logs w").ok().stdout, "denied: Bash");
    assert_has(world.boop("status").ok().stdout, "1 call denied");
}
