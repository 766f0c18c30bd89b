//! Every `-h`, and mistakes on the command line.

use super::terminal::screen;
use super::{assert_snapshot, assert_text_and_json};
use crate::support::World;

/// The names in the indented lines of a help page, as in `  add  Make…`.
fn listed_verbs(page: &str) -> Vec<String> {
    let entries = page.lines().filter_map(|line| line.strip_prefix("  ")?.split("  ").next());
    entries.filter(|name| name.starts_with(char::is_lowercase) && *name != "help").map(str::to_owned).collect()
}

fn help_screen(world: &World, command: &str) -> String {
    let line = format!("git {command} -h");
    screen(&line, &world.command("git").args(line.split(' ').skip(1)).run())
}

#[test]
fn help_of_every_verb() {
    let world = World::empty();
    let overview = help_screen(&world, "boop");
    assert_snapshot("help", &overview);
    let verbs = world.boop("--boop-complete ''").ok().stdout;
    for verb in verbs.lines().filter(|verb| *verb != "help") {
        let mut screens = help_screen(&world, &format!("boop {verb}"));
        for sub_verb in listed_verbs(&screens) {
            screens += &help_screen(&world, &format!("boop {verb} {sub_verb}"));
        }
        assert_snapshot(&format!("help.{verb}"), &screens);
    }
}

#[test]
fn help_of_the_small_binaries() {
    let world = World::empty();
    for program in ["boop-spawn", "boop-worktree", "boop-land", "boop-cleanup"] {
        assert_snapshot(&format!("help.git-{program}"), &help_screen(&world, program));
    }
}

#[test]
fn mistakes_on_the_command_line() {
    assert_text_and_json("mistakes", World::empty, |_, terminal| {
        terminal.boop("stauts");
        terminal.boop("status --nonsense");
        terminal.boop("logs");
        terminal.boop("land --strategy octopus");
        terminal.note("Outside a repository");
        terminal.boop("status");
        terminal.boop("-C missing status");
    });
}
