//! `git boop design`.

use std::path::PathBuf;

use super::answer::Answer;
use super::common::{AgentFlags, BaseFlags, Common, DryRun};
use super::output::{self, BOLD};
use super::{tasks, worktrees};
use crate::call::Call;
use crate::console::viewer::{self, Parting};
use crate::design::phase::FeaturePhase;
use crate::design::session::SessionRequest;
use crate::error::{Kind, Result, bail};
use crate::store::State;
use crate::text;
use crate::verbs::attach;
use crate::verbs::design::{self, DesignReport};
use crate::worker::{AgentOptions, Shown};

/// Plan a feature with an agent, or revisit it
#[derive(clap::Args)]
pub(super) struct Args {
    /// The feature's folder, which gets its documents and its tasks
    #[arg(value_name = "DIR")]
    folder: PathBuf,
    /// Say this to the agent, and print its answer, with no terminal interface
    #[arg(short, long, value_name = "TEXT", allow_hyphen_values = true)]
    message: Option<String>,
    /// Start a new conversation, from the documents
    #[arg(long)]
    fresh: bool,
    #[command(flatten)]
    agent: AgentFlags,
    #[command(flatten)]
    base: BaseFlags,
    #[command(flatten)]
    dry_run: DryRun,
}

pub(super) fn run(
    Args { folder, message, fresh, agent, base, dry_run: DryRun { dry_run } }: Args,
    common: &Common,
) -> Result<Answer> {
    let (call, is_interactive) = (common.call()?, message.is_none());
    if is_interactive && !dry_run && (common.json || !viewer::has_terminal()) {
        bail!(Kind::Refused.because("a conversation needs a terminal").hint("-m TEXT says one thing without"));
    }
    let agent = AgentOptions { terminal: is_interactive.then(|| attach::terminal(Shown::Here)), ..agent.options() };
    let started =
        design::design(&call, &folder, &SessionRequest { message, agent, base: base.options(), fresh, dry_run })?;
    let (given, Some(session)) = (text::quote(folder.display()), started.session.workers.worktrees.first()) else {
        return Ok(answer(&call, &started));
    };
    let name = &session.name;
    if dry_run {
        return Ok(answer(&call, &started));
    } else if !is_interactive && session.interactive {
        call.reporter
            .progress(format!("its session is open, and gets the message; `git boop design {given}` goes there"));
        return Ok(answer(&call, &started));
    } else if !is_interactive {
        call.reporter.progress(format!("the agent is at work; `git boop logs {name} -f` follows it"));
    } else if attach::show(&call, name)? != Some(Parting::WorkerEnded) {
        call.reporter.progress(format!("the session goes on; `git boop design {given}` returns to it"));
        return Ok(Answer::nothing());
    }
    let mut report = design::finish(&call, &folder)?;
    let (is_unfinished, given) =
        (report.tasks.iter().any(|task| task.state.is_wanted() && !task.state.is_success()), &given);
    match report.phase {
        FeaturePhase::Run if is_unfinished => {
            call.reporter.hint(format!("review the files in {given}, then `git boop run {given}`"))
        }
        FeaturePhase::Specification | FeaturePhase::Tasks | FeaturePhase::Run => {
            let has_research = report.tasks.iter().any(|task| task.is_research && !task.state.satisfies());
            let research =
                if has_research { format!("`git boop run {given}` does the research, and ") } else { String::new() };
            call.reporter.hint(format!("{research}`git boop design {given}` goes on with the conversation"));
        }
        FeaturePhase::Shipped => {}
    }
    // The person has just read them.
    report.summary.take_if(|_| is_interactive);
    Ok(answer(&call, &report))
}

fn answer(call: &Call, report: &DesignReport) -> Answer {
    let mut page: String = report.summary.iter().map(|words| text::printable_lines(words) + "\n\n").collect();
    let stands = if report.phase == FeaturePhase::Shipped {
        "is shipped".to_owned()
    } else {
        format!("is in the phase {}", report.phase)
    };
    page += &format!("{} {stands}\n", output::paint(BOLD, text::printable(&report.folder)));
    page.extend(report.documents.iter().map(|file| format!("  {}\n", text::printable(file))));
    page += &tasks::waves(&report.tasks);
    let has_failed =
        report.session.wait.is_some() && report.session.workers.worktrees.iter().any(|it| it.state != State::Done);
    if has_failed {
        page += &worktrees::endings(&report.session.workers);
    }
    Answer::new(report, page).exiting(worktrees::exit_of(call, &report.session))
}
