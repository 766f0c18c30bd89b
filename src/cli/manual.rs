//! Man pages with git's sections, from the program's own flags and `manual.toml`.

use std::collections::HashMap;

use clap::{Arg, Command};
use roff::{Roff, bold, italic, roman};
use serde::Deserialize;

use super::help::{GROUPS, about};
use crate::error::{Context, Result};

const EXIT_STATUS: [(&str, &str); 6] = [
    ("0", "Done, or nothing to do."),
    ("1", "Failed or refused."),
    ("2", "A bad flag or bad configuration."),
    ("3", "Something needs a person: a conflict, a failed check, or a worker or task that did not end well."),
    ("124", "wait --timeout ran out."),
    ("130", "run or loop was interrupted."),
];

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
struct Prose {
    description: String,
    examples: Vec<(String, String)>,
    #[serde(default)]
    configuration: Vec<(String, String)>,
}

/// Each page's file name and content.
pub(super) fn pages(grammar: Command) -> Result<Vec<(String, String)>> {
    let prose: HashMap<String, Prose> = toml::from_str(include_str!("manual.toml"))?;
    let mut root = grammar.disable_help_subcommand(true);
    root.build();
    let verbs = root.get_subcommands().map(|verb| (format!("git-boop-{}", verb.get_name()), verb.get_name(), verb));
    let all = [("git-boop".to_owned(), "boop", &root)].into_iter().chain(verbs);
    all.map(|(name, key, command)| {
        Ok((format!("{name}.1"), page(&name, command, prose.get(key).context("a verb has no page")?)))
    })
    .collect()
}

fn page(name: &str, command: &Command, prose: &Prose) -> String {
    let is_root = command.get_name() == name;
    let mut page = Roff::new();
    page.control(
        "TH",
        [name.to_uppercase().as_str(), "1", "\"\"", concat!("git boop ", env!("CARGO_PKG_VERSION")), "Git Manual"],
    );
    page.control("SH", ["NAME"]).text([roman(format!("{name} - {}", about(command)))]);
    page.control("SH", ["SYNOPSIS"]).control("nf", []);
    let actions: Vec<_> = command.get_subcommands().filter(|_| !is_root).collect();
    for form in if actions.is_empty() { vec![command] } else { actions.clone() } {
        for line in form.clone().render_usage().to_string().lines() {
            page.text([roman(line.trim_start_matches("Usage:").trim())]);
        }
    }
    page.control("fi", []).control("SH", ["DESCRIPTION"]);
    for paragraph in prose.description.split("\n\n") {
        page.control("PP", []).text([roman(paragraph)]);
    }
    if is_root {
        page.control("SH", ["COMMANDS"]);
        for (heading, verbs) in GROUPS {
            page.control("SS", [heading]);
            entries(
                &mut page,
                verbs
                    .iter()
                    .filter_map(|verb| Some((format!("git-boop-{verb}(1)"), about(command.find_subcommand(verb)?)))),
            );
        }
    }
    page.control("SH", [if actions.is_empty() { "OPTIONS" } else { "COMMANDS" }]);
    for action in &actions {
        page.control("SS", [action.get_name()]).text([roman(about(action))]);
        options(&mut page, action, false);
    }
    options(&mut page, command, is_root);
    if !is_root {
        page.control("PP", []).text([roman("The common options are in "), bold("git-boop"), roman("(1).")]);
    }
    entries(page.control("SH", ["EXAMPLES"]), prose.examples.iter().cloned());
    if !prose.configuration.is_empty() {
        entries(page.control("SH", ["CONFIGURATION"]), prose.configuration.iter().cloned());
    }
    entries(
        page.control("SH", ["EXIT STATUS"]),
        EXIT_STATUS.map(|(code, meaning)| (code.to_owned(), meaning.to_owned())),
    );
    page.control("SH", ["SEE ALSO"]).text([bold(if is_root { "git-worktree" } else { "git-boop" }), roman("(1)")]);
    page.render()
}

fn entries(page: &mut Roff, entries: impl IntoIterator<Item = (String, String)>) {
    for (term, meaning) in entries {
        page.control("TP", []).text([bold(term)]).text([roman(meaning)]);
    }
}

fn options(page: &mut Roff, command: &Command, with_common: bool) {
    for argument in command
        .get_arguments()
        .filter(|argument| with_common || !(argument.is_global_set() || argument.get_id() == "help"))
    {
        let flag = spellings(argument);
        page.control("TP", []).text([bold(flag), italic(operand(argument))]);
        page.text([roman(argument.get_help().map(ToString::to_string).unwrap_or_default())]);
        for value in argument.get_possible_values().iter().filter(|value| value.get_help().is_some()) {
            page.control("br", [])
                .text([bold(value.get_name()), roman(format!(": {}", value.get_help().cloned().unwrap_or_default()))]);
        }
    }
}

fn operand(argument: &Arg) -> String {
    match argument.get_value_names().and_then(<[_]>::first).filter(|_| argument.get_action().takes_values()) {
        None => String::new(),
        Some(name) if argument.is_positional() => name.to_string(),
        Some(name) if argument.is_require_equals_set() => format!("[={name}]"),
        Some(name) => format!(" {name}"),
    }
}

fn spellings(flag: &Arg) -> String {
    let (short, long) =
        (flag.get_short().map(|short| format!("-{short}")), flag.get_long().map(|long| format!("--{long}")));
    short.into_iter().chain(long).collect::<Vec<_>>().join(", ")
}
