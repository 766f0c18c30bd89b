//! The first screen of help: the verbs, in groups.

use clap::Command;

use super::output::BOLD;

/// The last group is too long for one screen, and gets only its names.
pub(super) const GROUPS: [(&str, &[&str]); 5] = [
    ("Start work", &["spawn", "run", "loop", "switch"]),
    ("Follow it", &["ui", "status", "logs", "diff", "report"]),
    ("Steer it", &["send", "attach", "stop", "resume"]),
    ("Finish it", &["land", "cleanup", "undo"]),
    (
        "More",
        &[
            "worktree",
            "wait",
            "sync",
            "compare",
            "rewind",
            "revert",
            "design",
            "task",
            "fleet",
            "init",
            "config",
            "trust",
            "doctor",
            "install",
            "shell-init",
            "ensure-checkout",
            "service",
            "mcp",
        ],
    ),
];

pub(super) fn about(command: &Command) -> String {
    command.get_about().map(ToString::to_string).unwrap_or_default()
}

/// Gives the program that screen in place of the generated one.
pub(super) fn with_overview(command: Command) -> Command {
    let mut page = format!("{BOLD}Usage:{BOLD:#} git boop [-C DIR] [--json] [-q] [-v] [--color WHEN] VERB [ARGS]\n");
    let [described @ .., (last, names)] = GROUPS;
    for (heading, verbs) in described {
        page += &format!("{BOLD}{heading}{BOLD:#}\n");
        page.extend(
            verbs
                .iter()
                .filter_map(|verb| command.find_subcommand(verb))
                .map(|verb| format!("  {:<10}{}\n", verb.get_name(), about(verb))),
        );
    }
    let lines: Vec<_> = names.chunks(10).map(|names| names.join(" ")).collect();
    page += &format!("{BOLD}{last:<12}{BOLD:#}{}\n", lines.join(&format!("\n{:12}", "")));
    page += "`git boop VERB -h` lists its flags. `git boop install` adds the man pages.\n";
    command.override_help(page)
}
