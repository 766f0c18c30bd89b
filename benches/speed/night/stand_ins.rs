//! The scripts that play the agents and the check. They keep their notes beside the repository.

use super::agents::{BROKEN, TOOLS};
use super::scenario::{CHECK, FIX_STEPS, Kind, Scenario, Task, WORK_STEPS};
use super::support::World;

const SETTINGS: &str = r#"
[land]
verify = '. "$TEST_ROOT/night-check"'

[agents.stand-in]
command = ["sh", "{script}"]

[agents.stand-in.output]
show = [{ when = { type = "text" }, get = "text" }]
limit-text = ["usage limit reached"]
"#;

const NOTE_TIMES: &str = r#"trap 'times >>"$TEST_ROOT/times"' EXIT"#;

/// `think N` takes N steps, less those that an earlier run has finished, as a resumed session would.
const THINK: &str = r#"session="$TEST_ROOT/sessions/$name.$BOOP_PHASE"
think() {
    taken=0
    while [ $((taken += 1)) -le $1 ]; do
        [ ! -e "$session.$taken" ] || continue
        if read -r resets 2>/dev/null <"$TEST_ROOT/limit"; then echo "usage limit reached|$resets"; exit 1; fi
        echo '{"type": "text", "text": "Working"}'
        sleep $step
        : >"$session.$taken"
    done
}
"#;

pub(super) fn install(world: &World, scenario: &Scenario) {
    world.configure(SETTINGS);
    for file in ["checks", "fixes", "times", "too-early", "log", "sessions/none"] {
        world.write(format!("../{file}"), "");
    }
    for run in &scenario.flaky_runs {
        world.write(format!("../flaky/{run}"), "");
    }
    // It names a broken file, as a compiler would, and no file of a pair. The stage's own check logs each pass.
    let seconds = scenario.time(CHECK).as_secs_f64();
    let check = format!(
        r#"{NOTE_TIMES}
        echo >>"$TEST_ROOT/checks"; run=$(($(wc -l <"$TEST_ROOT/checks")))
        sleep {seconds}
        if [ -e "$TEST_ROOT/flaky/$run" ]; then echo 'a test timed out'; exit 1; fi
        if printf '%s\n' pair-* | cut -d- -f2 | uniq -d | grep -q .; then echo 'a name is defined twice'; exit 1; fi
        if grep -s {BROKEN} /dev/null broken-*; then exit 1; fi
        . "$TEST_ROOT/check""#
    );
    world.write("../night-check", check);
    for task in &scenario.tasks {
        world.write(format!("../tasks/{}.md", task.name), text(scenario, task));
    }
}

fn text(scenario: &Scenario, task: &Task) -> String {
    let work = match task.kind {
        Kind::Commits | Kind::GoesSilent => "commit".to_owned(),
        Kind::LeavesUncommitted => String::new(),
        Kind::Fails => r#"rm "$session".*; exit 1"#.to_owned(),
        Kind::Blocks => r#"echo 'Which database?' >"$BOOP_BLOCKED_FILE""#.to_owned(),
        Kind::BreaksCheck => format!("echo {BROKEN} >broken-$name; commit"),
        Kind::Conflicts(group) => format!("mark shared-{group}; commit"),
        Kind::BreaksInPair(group) => format!("touch pair-{group}-$name; commit"),
    };
    // It succeeds only if there was something to repair.
    let repair = match task.kind {
        Kind::BreaksCheck => "rm broken-$name".to_owned(),
        Kind::Conflicts(group) => format!(
            r#"grep -q '^<' shared-{group} && grep -v '^[<=>]' shared-{group} >"$TMPDIR/$$" && mv "$TMPDIR/$$" shared-{group}"#
        ),
        Kind::BreaksInPair(group) => format!("set -- pair-{group}-* && [ $# = 2 ] && rm pair-{group}-$name"),
        _ => "false".to_owned(),
    };
    let silence = match task.kind {
        Kind::GoesSilent => r#"[ -e "$session.silent" ] || { : >"$session.silent"; sleep 86400; }"#,
        _ => "",
    };
    let needs = Vec::from_iter(task.needs.iter().map(|&needed| scenario.tasks[needed].name.as_str()));
    let (name, step) = (&task.name, scenario.time(task.step).as_secs_f64());
    format!(
        r#"---
needs: [{}]
---
name={name} step={step}
{NOTE_TIMES}
{TOOLS}{THINK}
for needed in {}; do [ -e $needed ] || echo $name >>"$TEST_ROOT/too-early"; done
if [ "$BOOP_PHASE" = fix ]; then
    think {FIX_STEPS}
    if {repair}; then result=repaired; else result=needless; fi
    commit
    echo "$name $result" >>"$TEST_ROOT/fixes"
    rm "$session".*
else
    {silence}
    think {WORK_STEPS}
    echo finished >>$name
    {work}
fi
"#,
        needs.join(", "),
        needs.join(" ")
    )
}

/// What the scripts and their children have used, but for those that were killed.
pub(super) fn processor_seconds(world: &World) -> f64 {
    let seconds = |time: &str| {
        let (minutes, seconds) = time.strip_suffix('s')?.split_once('m')?;
        Some(minutes.parse::<f64>().ok()? * 60.0 + seconds.parse::<f64>().ok()?)
    };
    world.read("../times").split_whitespace().filter_map(seconds).sum()
}
