//! `spawn`, `status`, `logs`, `wait`, `stop` and `resume`.

use super::{assert_text_and_json, world_without_ports};
use crate::support::eventually;

#[test]
fn spawn() {
    assert_text_and_json("spawn", world_without_ports, |world, terminal| {
        world.write("../one.md", "echo one >one; git add one; git commit -qm One");
        world.write("../two.md", "echo 'it broke' >&2; exit 7");
        terminal.boop("spawn --agent shell ../one.md two:5:../two.md --dry-run");
        // Without --quiet it first lists the workers, which may or may not have ended by then.
        terminal.boop("spawn --agent shell ../one.md two:5:../two.md --wait --quiet");
        terminal.note("Without an agent");
        terminal.boop("spawn idle::../one.md");
        terminal.note("Refusals");
        terminal.boop("spawn");
        terminal.boop("spawn --agent shell ../missing.md");
        terminal.boop("spawn --agent shell 'bad name' -m true");
        terminal.boop("spawn --agent shell other:5:../one.md");
        terminal.boop("spawn --agent shell other -m true --base missing");
        terminal.boop("spawn --agent shel other -m true");
        terminal.boop("spawn --agent claude other -m true");
    });
}

#[test]
fn a_worker_from_start_to_end() {
    assert_text_and_json("worker", world_without_ports, |world, terminal| {
        world.write("../slow.md", "echo working; [ -e \"$TEST_ROOT/gate\" ] || exec sleep 600; echo finished");
        terminal.boop("spawn --agent shell ../slow.md");
        eventually("the worker's first line", || world.boop("logs slow").ok().stdout.contains("working"));
        terminal.boop("status");
        terminal.boop("wait --timeout 10ms");
        terminal.boop("resume slow");
        terminal.boop("land slow");
        terminal.boop("worktree remove slow");
        terminal.boop("stop slow --dry-run");
        terminal.boop("stop slow");
        terminal.boop("stop --all");
        terminal.boop("wait");
        world.open_gate();
        terminal.boop("resume slow --dry-run");
        terminal.boop("resume slow --wait");
        terminal.boop("wait slow");
        terminal.boop("logs slow");
        terminal.boop("status --events");
        terminal.note("Unknown names");
        for verb in ["status", "logs", "wait", "stop", "resume"] {
            terminal.boop(&format!("{verb} slwo"));
        }
    });
}

#[test]
fn status() {
    assert_text_and_json("status", world_without_ports, |world, terminal| {
        terminal.boop("status");
        terminal.boop("wait");
        world.worked("left", "echo left >README");
        world.worked("right", "echo right >README; echo 'changed the README'");
        world
            .boop("spawn --wait --agent shell stuck -m 'echo draft >notes; echo Which key? >\"$BOOP_BLOCKED_FILE\"'")
            .exits(3);
        world.commit("later", "later\n");
        terminal.boop("status");
        terminal.boop("wait stuck");
        terminal.note("The directory of left is gone");
        world.sh("rm -r .worktrees/left");
        terminal.boop("status left");
    });
}

#[test]
fn rewind() {
    assert_text_and_json("rewind", world_without_ports, |world, terminal| {
        world.boop("spawn --wait --agent shell w -m 'echo edit >README; git commit -qam Edit; echo new >new'").ok();
        world.sh_in("w", "git reset -q --hard main; git clean -fq");
        terminal.boop("rewind w --list");
        terminal.boop("rewind w --dry-run");
        terminal.boop("rewind w");
        terminal.boop("rewind w --list");
        terminal.boop("rewind w 9");
    });
}

#[test]
fn review() {
    assert_text_and_json("review", world_without_ports, |world, terminal| {
        terminal.boop("report");
        terminal.boop("diff");
        world.worked("left", "echo left >README; echo 'changed the README'");
        world.worked("right", "echo right >README");
        world
            .boop("spawn --wait --agent shell stuck -m 'echo draft >notes; echo Which key? >$BOOP_BLOCKED_FILE'")
            .exits(3);
        terminal.boop("diff --stat");
        terminal.boop("diff left right");
        terminal.boop("diff lfet");
        terminal.boop("send stuck 'The first' --dry-run");
        world.boop("land left right --cleanup").exits(3);
        terminal.boop("sync --dry-run");
        terminal.boop("sync");
        terminal.boop("undo");
        terminal.boop("logs left");
        terminal.boop("report");
    });
}

#[test]
fn rivals() {
    assert_text_and_json("rivals", world_without_ports, |world, terminal| {
        world.write("../try.md", "echo $BOOP_NAME >README; git commit -qam Try");
        world.boop("spawn --agent shell ../try.md --count 3 --jobs 1 --wait").ok();
        terminal.boop("compare try --verify 'git diff --quiet -G try-2 HEAD^ HEAD'");
        terminal.boop("land --all");
        terminal.boop("land try-3 --cleanup");
    });
}
