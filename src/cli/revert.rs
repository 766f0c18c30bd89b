//! `git boop revert`.

use super::answer::Answer;
use super::common::{self, Common};
use super::land::{self, CheckFlags};
use crate::error::Result;
use crate::land::{LandMode, LandOptions, LandRequest, Outcome, Selection};
use crate::verbs::{self, land::LandAndCleanRequest};

/// Take an earlier landing back out of its target, through the check
#[derive(clap::Args)]
pub(super) struct Args {
    /// The worktree or branch that landed, or the commit that it became
    name: String,
    /// The target to take it out of, if it has landed on several
    #[arg(long, value_name = "BRANCH")]
    into: Option<String>,
    #[command(flatten)]
    check: CheckFlags,
    /// Land the revert on the remote first
    #[arg(long)]
    push: bool,
    /// The message of the new commit
    #[arg(short, long, value_name = "TEXT", allow_hyphen_values = true)]
    message: Option<String>,
    /// Accept that it takes back changes to the files in land.guard
    #[arg(long)]
    approve: bool,
    /// Merge and report; run no check and move nothing
    #[arg(short = 'n', long)]
    dry_run: bool,
}

pub(super) fn run(args: Args, common: &Common) -> Result<Answer> {
    let request = LandRequest {
        into: common::parse_if_given(args.into)?,
        mode: if args.dry_run { LandMode::MergeOnly } else { LandMode::Land },
        message: args.message,
        approve: args.approve,
        ..LandRequest::new(Selection::Revert(args.name), LandOptions { push: args.push, ..args.check.options() })
    };
    let report = verbs::land::land(
        &common.call()?,
        &LandAndCleanRequest { land: request, cleanup: None, can_leave: false, wait: false },
    )?;
    let word_for = |outcome: &Outcome| match outcome {
        Outcome::Landed => "reverted".to_owned(),
        Outcome::WouldLand => "would-revert".to_owned(),
        other => other.to_string(),
    };
    let answer = Answer::new(&report, land::render(&report.results, word_for)).exiting(land::exit(&report.results));
    Ok(answer.unless_quiet(common).with_errors(report.results.failure))
}
