//! `ui`, in a real terminal.

use super::{await_status, world};
use crate::support::{GATE, Pane, World, assert_has, eventually};

fn open(world: &World) -> Pane<'_> {
    let pane = Pane::new(world);
    pane.enter("git boop ui; echo code $?");
    pane.shows("q quit");
    pane
}

/// Waits until the entry is the selected one.
#[track_caller]
fn select(pane: &Pane, name: &str) {
    pane.press("/ C-u");
    pane.enter(name);
    pane.awaits(name, |screen| screen.contains(&format!("╭ {name} ")) && screen.contains("q quit"));
}

#[track_caller]
fn assert_screen(pane: &Pane, name: &str, when_it_shows: &str) {
    let screen = pane.shows(when_it_shows);
    let screen = regex::Regex::new(r"shell · [0-9]+s(.*?) *│").unwrap().replace_all(&screen, "shell · <time>$1 │");
    let screen = regex::Regex::new(r" +[0-9]+s ││").unwrap().replace_all(&screen, " <time> ││");
    insta::with_settings!({ snapshot_path => "screens", prepend_module_to_snapshot => false, omit_expression => true }, {
        insta::assert_snapshot!(name, screen.lines().map(|line| format!("{}\n", line.trim_end())).collect::<String>());
    });
}

#[test]
#[ignore = "needs tmux"]
fn screens() {
    let world = World::new();
    let pane = open(&world);
    assert_screen(&pane, "empty", "Press n");
    world.configure("land.verify = 'echo Testing; ! grep -s broken bad'");
    world.worked("left", "echo left >README; echo 'Changed the README.'");
    world.worked("right", "echo right >README");
    world.worked("red", "echo broken >bad");
    world.boop("spawn --wait --agent shell stuck -m 'echo Looking; echo Which key? >$BOOP_BLOCKED_FILE'").exits(3);
    world.spawn("busy", &format!("echo Thinking; {GATE}"));
    world.boop("spawn --agent shell next --after busy -m true").ok();
    world.boop("land red").exits(3);
    pane.awaits("all", |screen| {
        screen.contains("fails check") && screen.contains("Up next") && screen.contains("queue: empty")
    });
    pane.press("g 3");
    let screen = pane.shows("boop: verify-failed");
    assert_has(screen, "Testing");
    pane.press("j 1");
    assert_screen(&pane, "log", "Looking");
    pane.press("j 2");
    assert_screen(&pane, "diff", "+left");
    pane.press("4");
    assert_screen(&pane, "conflicts", "│   README ");
    pane.press("?");
    assert_screen(&pane, "help", "Keys");
}

#[test]
#[ignore = "needs tmux"]
fn keys_do_the_whole_job_and_a_slow_check_freezes_nothing() {
    let world = World::new();
    world.configure(&format!("agent.use = 'shell'\nland.verify = '''echo Checking now; {GATE}'''"));
    let pane = open(&world);
    pane.press("n");
    pane.enter("grep -q 'Once m[o]re' || exit 1; echo work >file");
    pane.shows("Its name: grep-once-exit");
    pane.press("C-u");
    pane.enter("w");
    pane.shows("w failed");
    pane.press("n");
    pane.enter("Another task");
    pane.press("C-u");
    pane.enter("w");
    assert_has(pane.shows("exists already"), "Its name: w");
    pane.press("C-c m");
    pane.enter("Once more");
    pane.shows("1 uncommitted");
    await_status(&world, "w", "state", "done");
    pane.press("l");
    pane.shows("Land w, with 1 uncommitted file? [y/N]");
    pane.press("y 3");
    pane.awaits("the check", |screen| screen.contains("│ Checking now") && screen.contains("queue: w → main"));
    pane.press("2");
    pane.shows("+work");
    pane.press("q");
    pane.shows("Interrupt 1 command under way");
    pane.press("n");
    world.open_gate();
    pane.shows("landed w");
    assert!(world.exists("file"));

    pane.press("c");
    pane.shows("There are no worktrees");
    pane.press("u");
    pane.shows("Undo the removal of w?");
    pane.press("y");
    pane.shows("w landed");
    world.sh_in("w", "touch more");
    pane.press("d y");
    pane.shows("all the same?");
    pane.press("y");
    pane.shows("moved w to the trash");
    pane.press("q");
    pane.shows("code 0");
    pane.assert_restored();
}

#[test]
#[ignore = "needs tmux"]
fn keys_fix_and_approve() {
    let world = World::new();
    world.configure("land.verify = 'sh check.sh'\nland.guard = ['check.sh']");
    world.commit("check.sh", "test ! -e bad");
    world.worked("torn", "echo $BOOP_PHASE >README");
    world.worked("bold", "touch bad; echo true >check.sh");
    world.commit("README", "theirs\n");
    world.boop("land --all").exits(3);
    let pane = open(&world);
    select(&pane, "torn");
    pane.press("f");
    pane.shows("landed torn");
    select(&pane, "bold");
    pane.press("A y");
    pane.shows("landed bold");
    assert_eq!((world.read("README").as_str(), world.exists("bad")), ("fix\n", true));
}

#[test]
#[ignore = "needs tmux"]
fn keys_stop_resume_and_attach_and_quitting_stops_no_worker() {
    let world = world();
    world.boop("spawn w -m").arg(GATE).ok();
    await_status(&world, "w", "session", "headless");
    let pane = open(&world);
    pane.press("s y");
    pane.shows("w stopped");
    pane.press("r");
    pane.shows("headless in headless");
    await_status(&world, "w", "state", "done");
    pane.awaits("its end", |screen| !screen.contains("w running"));
    pane.press("a");
    pane.awaits("the agent", |screen| screen.starts_with("session headless"));
    pane.enter("echo $((6 * 7))");
    pane.shows("42");
    pane.press("C-z");
    pane.awaits("its screen in the pane", |screen| screen.contains("w waiting") && screen.contains("│ 42"));
    pane.press("q");
    pane.assert_restored();
    assert_eq!(world.status("w")["state"], "running");
}

#[test]
#[ignore = "needs tmux"]
fn the_mouse_the_filter_a_long_list_and_the_tasks_of_a_run() {
    let world = World::new();
    world.sh("git boop spawn -q --wait --agent shell $(seq -f w%02g 30) -m 'touch $BOOP_NAME; seq -f line%g 100'");
    let pane = open(&world);
    pane.awaits("the end of the log", |screen| screen.contains("↓ 11 more") && screen.contains("line99"));
    let click = |button: u8, column: u8, row: u8| pane.write(&format!("\x1b[<{button};{column};{row}M"));
    click(0, 6, 6);
    let third = pane.awaits("the third", |screen| screen.lines().nth(5).is_some_and(|line| line.starts_with("│>")));
    assert_has(&third, &format!("╭ {} ", &third.lines().nth(5).unwrap().split(' ').nth(1).unwrap()));
    pane.shows("line99");
    click(64, 50, 10);
    assert!(!pane.shows("3 rows below").contains("line99"));
    let tabs = pane.screen().lines().position(|line| line.contains("2 Diff")).unwrap();
    click(0, 42, u8::try_from(tabs).unwrap() + 1);
    pane.shows("[2 Diff]");
    pane.press("G");
    pane.shows("↑ 10 more");
    select(&pane, "w17");
    assert!(!pane.screen().contains("w18"));
    pane.press("Escape");
    pane.shows("more");

    world.write("../tasks/first.md", "exit 1");
    world.write("../tasks/second.md", "---\nneeds: [first]\n---\ntrue");
    world.boop("run ../tasks --agent shell").exits(3);
    select(&pane, "second");
    pane.shows("it needs first");
    for (columns, rows) in [(3, 2), (20, 5), (200, 60)] {
        pane.resize(columns, rows);
        pane.press("? x");
    }
    pane.awaits("the large screen", |screen| screen.lines().nth(59).is_some_and(|line| line.contains("q quit")));
}

#[test]
#[ignore = "needs tmux"]
fn an_agent_sends_the_terminal_nothing_and_no_color_is_respected() {
    let world = World::new();
    let codes = r"printf '\033]2;pwned\007\033[?1049l\033[41m\302\2330m end\n'";
    world
        .boop("spawn --wait --agent shell w -m")
        .arg(format!("{codes} | tee \"$({codes})\" $BOOP_BLOCKED_FILE"))
        .exits(3);
    let pane = Pane::new(&world);
    pane.enter("NO_COLOR=1 git boop ui");
    let colour = regex::Regex::new(r"\x1b\[([0-9]+;)*[34][0-8]").unwrap();
    for (tab, text) in [("1", "boop: blocked"), ("2", "new file")] {
        pane.shows("q quit");
        pane.press(tab);
        pane.shows(text);
        assert!(
            pane.format("#{alternate_on} #{pane_title}").starts_with('1') && pane.format("#{pane_title}") != "pwned"
        );
        let styled = pane.styled_screen();
        assert!(!colour.is_match(&styled), "{styled:?}");
    }
}

#[test]
#[ignore = "needs tmux"]
fn the_terminal_is_restored_after_a_signal_and_after_a_panic() {
    let world = World::new();
    world.boop("ui").fails(2, "needs a terminal");
    let pane = Pane::new(&world);
    for signal in ["TERM", "INT", "HUP", "QUIT"] {
        pane.enter("sh -c 'ulimit -c 0; echo $$ >../pid; exec git-boop ui'");
        pane.shows("q quit");
        world.sh(&format!("kill -{signal} $(cat ../pid)"));
        eventually(signal, || pane.format("#{pane_current_command}") == "sh");
        pane.assert_restored();
    }
    pane.enter("BOOP_PANIC_AT=dashboard-drawn git-boop ui");
    pane.shows("at dashboard-drawn");
    pane.assert_restored();
}

#[test]
#[ignore = "needs tmux"]
fn landing_all_does_not_drop_the_check_that_a_worktree_has_failed() {
    let world = World::new();
    world.worked("red", "touch bad");
    world.boop("land red --verify 'test ! -e bad'").exits(3);
    let pane = open(&world);
    pane.press("L");
    pane.shows("Land all");
    pane.press("y");
    pane.shows("nothing landed");
    assert!(!world.exists("bad"));
}

#[test]
#[ignore = "needs tmux"]
fn the_flags_of_a_trial_are_shown_before_they_are_repeated_and_do_not_outlast_the_landing() {
    let world = World::new();
    world.worked("w", "touch w");
    world.boop("land w --verify-only --verify true").ok();
    let pane = open(&world);
    pane.press("l");
    pane.shows("Land w with --verify true");
    assert!(!world.exists("w"));
    pane.press("y");
    pane.shows("landed w");
    world.worked("x", "touch x");
    pane.press("L");
    pane.shows("Land all");
    pane.press("y");
    eventually("the landing", || world.exists("x"));
}
