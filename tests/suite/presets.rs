//! Each preset's flags and output rules. Scripts stand in here, and `real_agents` runs the programs.

use serde_json::{Value, json};

use crate::support::{World, assert_has};

const PRESETS: [&str; 7] = ["claude", "codex", "gemini", "opencode", "cursor-agent", "kiro-cli", "agy"];

/// Names a session in the words of every preset.
const SESSION: &str = r#"{"type":"thread.started","session_id":"S1","thread_id":"S1","sessionID":"S1","conversation_id":"S1","data":{"sessionId":"S1"}}"#;

/// What an agent is given, on its first run and when it is resumed.
struct Given {
    arguments: [Vec<String>; 2],
    /// Its permissions, from whichever variable or file they are in.
    policy: String,
}

fn given(preset: &str, settings: &str) -> Given {
    let world = World::new();
    world.configure(&format!("land.verify = 'make \"all\" && make test'\n{settings}"));
    let script = format!(
        r#"printf '%s\n' "$@" >"$TEST_ROOT/arguments"; echo '{SESSION}'
        while [ $# -gt 0 ] && [ "$1" != --policy ]; do shift; done
        {{ printf %s "$OPENCODE_PERMISSION"; cat .cursor/cli.json "$2" 2>/dev/null; }} >"$TEST_ROOT/policy"
        grep -q Task || [ -e "$TEST_ROOT/gate" ]"#
    );
    world.write_program(format!("../bin/{preset}"), &script);
    let arguments =
        [format!("spawn --agent {preset} --model some/model w -m Task"), "resume w".to_owned()].map(|command| {
            world.boop(&command).arg("--wait").ok();
            world.open_gate();
            world.read("../arguments").lines().map(str::to_owned).collect()
        });
    assert_eq!(world.sh_in("w", "git status --porcelain"), "");
    Given { arguments, policy: world.read("../policy") }
}

#[test]
#[ignore = "slow: every preset"]
fn every_preset_passes_the_model_and_the_session_and_skips_no_permission() {
    for preset in PRESETS {
        let Given { arguments: [first, resumed], .. } = given(preset, "");
        assert_has(first.join(" "), "--model some/model");
        assert!(resumed.contains(&"S1".to_owned()) && !first.contains(&"S1".to_owned()), "{preset}: {resumed:?}");
        for word in ["dangerously", "yolo", "bypass", "--force", "--auto", "trust-all", "full-access"] {
            assert!(!first.concat().contains(word), "{preset}: {first:?}");
        }
    }
}

#[test]
#[ignore = "slow: many commands"]
fn grants_become_each_agents_own_permissions() {
    let read_only = "agent.grants = ['read', 'network']";
    for (preset, by_default, when_read_only) in [
        (
            "claude",
            &[
                "acceptEdits",
                "--allowedTools Bash(git commit) Bash(git commit *)",
                "Bash(make test)",
                "--disallowedTools Bash(git push)",
            ][..],
            "--disallowedTools Edit Write",
        ),
        (
            "codex",
            &["--sandbox workspace-write", "/.git/worktrees/w --add-dir", "network_access=false"],
            "--sandbox read-only -c sandbox_workspace_write.network_access=true",
        ),
        (
            "gemini",
            &[
                "auto_edit",
                "commandPrefix = \"git push\"\ndecision = \"deny\"",
                "\"make \\\"all\\\"\"\ndecision = \"allow\"",
            ],
            "\"enter_plan_mode\"]\ndecision = \"deny\"",
        ),
        (
            "opencode",
            &["\"edit\":\"allow\"", "\"git commit *\":\"allow\"", "\"git push *\":\"deny\""],
            "\"edit\":\"deny\",\"webfetch\":\"allow\"",
        ),
        ("cursor-agent", &["\"Shell(git commit)\"", "\"Shell(git push)\"]"], "--mode ask"),
        ("kiro-cli", &["fs_write"], "glob,web_fetch"),
        ("agy", &["accept-edits", "\"command(git push)\"]"], "--mode plan"),
    ] {
        let [default, restricted] = ["", read_only].map(|settings| {
            let Given { arguments: [first, _], policy } = given(preset, settings);
            match first.iter().chain([&policy]).find(|word| word.starts_with('{')) {
                Some(document) => drop(serde_json::from_str::<Value>(document).unwrap()),
                None => drop(policy.parse::<toml::Table>().unwrap()),
            }
            first.join(" ") + &policy
        });
        by_default.iter().for_each(|part| assert_has(&default, part));
        assert_has(&restricted, when_read_only);
        assert!(!restricted.contains(by_default[0]) && !restricted.contains("git commit"), "{restricted}");
    }
}

#[test]
fn one_field_can_be_overridden() {
    let Given { arguments: [first, _], .. } =
        given("claude", "agents.claude.flags.edit = ['--permission-mode', 'auto']");
    assert_has(first.join(" "), "--model some/model --max-budget-usd 25 --permission-mode auto --disallowedTools");
}

#[test]
#[ignore = "slow: many commands"]
fn output_tells_done_from_failed_from_limited() {
    let world = World::new();
    let cases = [
        (
            "claude",
            0,
            "limited",
            r#"{"type":"result","subtype":"success","is_error":true,"api_error_status":429,"result":"Try later"}"#,
        ),
        ("claude", 1, "limited", "You've hit your session limit · resets 3:50pm"),
        ("claude", 0, "failed", r#"{"type":"result","subtype":"error_max_budget_usd","is_error":true}"#),
        (
            "claude",
            0,
            "done",
            r#"{"type":"rate_limit_event","rate_limit_info":{"status":"allowed_warning"}}
{"type":"result","is_error":false,"result":"I handled: You've hit your session limit"}"#,
        ),
        (
            "claude",
            1,
            "failed",
            r#"{"type":"assistant","message":{"content":[{"text":"usage limit reached is a string that I added"}]}}"#,
        ),
        ("codex", 1, "limited", r#"{"type":"turn.failed","error":{"message":"You’ve hit your usage limit."}}"#),
        (
            "codex",
            0,
            "done",
            "{\"type\":\"error\",\"message\":\"Reconnecting\"}\n{\"type\":\"turn.completed\",\"usage\":{}}",
        ),
        ("gemini", 1, "limited", "TerminalQuotaError: no more\n    at somewhere.js:1"),
        ("opencode", 0, "limited", r#"{"type":"error","error":{"data":{"message":"Free usage exceeded"}}}"#),
        ("cursor-agent", 1, "limited", "Error: You've hit your usage limit"),
        ("kiro-cli", 1, "limited", "The monthly usage limit has been reached"),
        ("agy", 0, "limited", "{\"conversation_id\":\"c\"}\nIndividual quota reached. Resets in 2h39m52s."),
    ];
    for (number, (preset, code, state, output)) in cases.into_iter().enumerate() {
        world.write("../output", output);
        world.write_program(format!("../bin/{preset}"), &format!("cat \"$TEST_ROOT/output\"; exit {code}"));
        let ended = world.boop(&format!("spawn --json --wait --agent {preset} w{number} -m x")).run().json();
        assert_eq!(ended["worktrees"][0]["state"], state, "{preset}: {output}");
    }
    world.write("../output", "{\"type\":\"step_finish\",\"part\":{\"cost\":0.25}}\n".repeat(3));
    assert_eq!(world.boop("spawn --wait --agent opencode sum -m x").json()["worktrees"][0]["cost"], json!(0.75));
}
