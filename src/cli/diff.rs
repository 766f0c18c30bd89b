//! `git boop diff`.

use std::ffi::OsString;
use std::io::{self, IsTerminal, Write};
use std::process::{Child, Stdio};

use anstream::ColorChoice;

use super::answer::{Answer, Exit};
use super::common::Common;
use super::output::{self, BOLD, BUSY};
use super::table;
use crate::call::Call;
use crate::error::Result;
use crate::process;
use crate::verbs::diff::{self, DiffRequest, Printing};

/// The options of `git diff` whose value may be the next word.
const WITH_VALUE: [&str; 5] = ["-S", "-G", "-O", "-I", "-l"];

/// Show all of a worktree's work, committed or not
#[derive(clap::Args)]
#[command(override_usage = "git boop diff [NAME [OTHER]] [GIT DIFF OPTIONS] [-- PATH...]")]
pub(super) struct Args {
    /// A worktree, also one that has landed or is in the trash; with OTHER, one against the other. By default the
    /// one that you are in, or in the main worktree, each in turn. The rest goes to git diff, such as --stat
    #[arg(value_name = "NAME", allow_hyphen_values = true)]
    words: Vec<OsString>,
    /// Only these files
    #[arg(last = true, value_name = "PATH")]
    paths: Vec<OsString>,
}

impl Args {
    fn before_paths(&self) -> impl Iterator<Item = &OsString> {
        self.words.iter().take_while(|word| *word != "--")
    }

    pub(super) fn has_json_flag(&self) -> bool {
        self.before_paths().any(|word| word == "--json")
    }

    fn request(self, common: &Common) -> DiffRequest {
        let paths = self.words.iter().skip(self.before_paths().count() + 1).chain(&self.paths).cloned().collect();
        let colour = (common.color != clap::ColorChoice::Auto).then(|| format!("--color={}", common.color).into());
        let mut request = DiffRequest { words: Vec::new(), options: Vec::from_iter(colour), paths };
        let mut is_value = false;
        for word in self.before_paths().filter(|word| *word != "--json" && *word != "-q") {
            if is_value || word.as_encoded_bytes().starts_with(b"-") {
                request.options.push(word.clone());
            } else {
                request.words.push(word.to_string_lossy().into_owned());
            }
            is_value = !is_value && WITH_VALUE.iter().any(|option| word == option);
        }
        request
    }
}

pub(super) fn run(args: Args, common: &Common) -> Result<Answer> {
    let is_quiet = common.quiet || args.before_paths().any(|word| word == "-q" || word == "--quiet");
    let (call, mut request) = (common.call()?, args.request(common));
    if common.json {
        return diff::report(&call, &request).map(|report| Answer::new(&report, ""));
    }
    // As for git, the exit code is then the whole answer.
    request.options.extend(is_quiet.then(|| "--quiet".into()));
    let exit = diff::print(&call, &request, |printing| print(&call, printing, is_quiet))?;
    Ok(Answer::nothing().exiting(exit))
}

/// All diffs go through one pager.
fn print(call: &Call, Printing { pager, commands }: Printing, is_quiet: bool) -> Result<Exit> {
    // Ctrl-C is for the pager, which would be left with a terminal that the shell has taken back.
    let _critical = call.cancel.critical_section()?;
    let pager = pager.filter(|_| io::stdout().is_terminal() && !commands.is_empty() && !is_quiet);
    let (mut pager, mut pipe) = pager.map(|line| start_pager(call, &line)).transpose()?.unzip();
    let mut exit = Exit::Done;
    for (name, mut command) in commands {
        let heading = name
            .filter(|_| !is_quiet)
            .map(|name| format!("{}\n", output::paint(BUSY.effects(BOLD.get_effects()), format!("==== {name} ===="))));
        let mut heading = heading.unwrap_or_default();
        if anstream::AutoStream::choice(&io::stdout()) == ColorChoice::Never {
            heading = anstream::adapter::strip_str(&heading).to_string();
        }
        let written = match &mut pipe {
            Some(pipe) => {
                command.stdout(pipe.try_clone()?).env("GIT_PAGER_IN_USE", "true");
                command.envs(table::terminal_size().map(|(columns, _)| ("COLUMNS", columns.to_string())));
                pipe.write_all(heading.as_bytes())
            }
            None => io::stdout().write_all(heading.as_bytes()).and_then(|()| io::stdout().flush()),
        };
        // The reader has seen enough.
        match written.ok().map(|()| process::start(&mut command)).transpose()?.map(|mut git| git.wait()).transpose()? {
            Some(status) if status.success() => {}
            Some(status) if status.code() == Some(1) => exit = Exit::Failed,
            status => {
                exit = status
                    .and_then(|status| status.code())
                    .map_or(exit, |code| if code == 129 { Exit::Usage } else { Exit::Failed });
                break;
            }
        }
    }
    drop(pipe);
    pager.as_mut().map(Child::wait).transpose()?;
    Ok(exit)
}

/// With the settings that git gives a pager.
fn start_pager(call: &Call, line: &str) -> Result<(Child, io::PipeWriter)> {
    let ((reader, writer), mut command) = (io::pipe()?, process::shell(line, &call.directory));
    command.envs([("LESS", "FRX"), ("LV", "-c")].into_iter().filter(|(name, _)| std::env::var_os(name).is_none()));
    Ok((process::start(command.stdin(Stdio::from(reader)))?, writer))
}
