//! `git boop switch`.

use std::io::{self, IsTerminal};

use super::answer::{Answer, Exit};
use super::common::{BaseFlags, Common, DryRun, ForkFlag};
use super::shell_function;
use crate::error::{Kind, Result, bail};
use crate::verbs::switch::{self, SwitchRequest};
use crate::{process, ui};

/// Go to a worktree; with no name, pick one
#[derive(clap::Args)]
pub(super) struct Args {
    /// A worktree, the main one's branch, - for the previous one, or pr:N for a pull request
    #[arg(value_name = "NAME")]
    name: Option<String>,
    /// Make it, if it does not exist
    #[arg(short, long, requires = "name")]
    create: bool,
    /// Run this shell line there, with the worktree's ports and variables, such as 'code .'
    #[arg(short = 'x', long, value_name = "PROGRAM")]
    execute: Option<String>,
    #[command(flatten)]
    base: BaseFlags,
    #[command(flatten)]
    fork: ForkFlag,
    #[command(flatten)]
    dry_run: DryRun,
}

pub(super) fn run(args: Args, common: &Common) -> Result<Answer> {
    let (call, dry_run) = (common.call()?, args.dry_run.dry_run);
    if args.base.base.is_some() && !args.create {
        bail!(Kind::Usage.because("--base is for a new worktree").hint("add -c"));
    }
    let name = match args.name {
        Some(name) => name,
        None if !io::stdin().is_terminal() || !io::stderr().is_terminal() => {
            bail!(Kind::Usage.because("the picker needs a terminal").hint("name a worktree"));
        }
        None => match ui::pick(&call, common.has_colour())? {
            Some(path) => path.to_string_lossy().into_owned(),
            None => return Ok(Answer::nothing().exiting(Exit::Interrupted)),
        },
    };
    let request = SwitchRequest { name, create: args.create.then(|| args.base.options()), dry_run };
    let report = switch::switch(&call, &request, &|question| args.fork.confirm(common, question))?;
    let has_gone_there = !dry_run && shell_function::go_to(&report.path.0)?;
    if let Some(line) = args.execute.filter(|_| !dry_run) {
        let (mut command, _visit) = switch::command_at(&call, &report, &line)?;
        if !common.json {
            bail!(process::become_program(&mut command));
        }
        let has_passed = process::run(command.stdout(io::stderr()), &call.cancel)?.success();
        return Ok(Answer::new(&report, "").exiting(if has_passed { Exit::Done } else { Exit::Failed }));
    }
    if !has_gone_there && !dry_run {
        call.reporter
            .hint(format!("`boop switch` would go there; for that, put this {}", shell_function::how_to_get_it()));
    }
    Ok(Answer::new(&report, if has_gone_there { String::new() } else { format!("{}\n", report.path) }))
}
