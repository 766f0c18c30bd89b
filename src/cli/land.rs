//! `git boop land`.

use std::collections::BTreeSet;
use std::io::{self, IsTerminal};
use std::num::NonZeroUsize;

use super::answer::{Answer, Exit};
use super::cleanup;
use super::common::{self, Common};
use super::output::{self, BAD, BOLD, DIM, GOOD, UNSURE};
use super::shell_function;
use super::table::{Table, cell, styled};
use crate::config::CheckJobs;
use crate::config::Retries;
use crate::config::Strategy;
use crate::error::{Kind, Result, bail};
use crate::git::Oid;
use crate::land::{LandMode, LandOptions, LandRequest, LandResults, Outcome, PassedOver, Selection, Verdict};
use crate::text;
use crate::verbs::land::{self, LandAndCleanRequest, PrePushRequest};

/// Merge finished work into its target, through a checked queue
#[derive(clap::Args)]
pub(super) struct Args {
    /// Worktrees or branches, in the order to land them; by default the current branch
    #[arg(value_name = "NAME")]
    names: Vec<String>,
    /// Every worktree whose worker is done
    #[arg(long, conflicts_with = "names")]
    all: bool,
    /// Land on this branch, not on each worktree's own target
    #[arg(long, value_name = "BRANCH")]
    into: Option<String>,
    #[command(flatten)]
    landing: LandFlags,
    /// First commit whatever is uncommitted
    #[arg(long)]
    commit: bool,
    /// The message for what --commit commits, for a squash, and for a pull request
    #[arg(short, long, value_name = "TEXT", allow_hyphen_values = true)]
    message: Option<String>,
    /// Accept its changes to the files in land.guard
    #[arg(long)]
    approve: bool,
    /// With --pr, follow each pull request until it is merged or closed
    #[arg(long, conflicts_with_all = ["dry_run", "verify_only"])]
    wait: bool,
    /// Remove what has landed
    #[arg(long)]
    cleanup: bool,
    /// Merge and report; run no check and move nothing
    #[arg(short = 'n', long, conflicts_with_all = ["verify_only", "fix"])]
    dry_run: bool,
    /// Merge and run the check, but do not move the target
    #[arg(long)]
    verify_only: bool,
    /// Judge the pushes that git lists on standard input, in a pre-push hook
    #[arg(long, conflicts_with_all = ["all", "commit", "cleanup", "dry_run", "fix", "push", "pr", "wait"])]
    pre_push: bool,
}

/// The flags of the verbs that land.
#[derive(clap::Args)]
pub(super) struct LandFlags {
    /// How a branch's commits get onto the target
    #[arg(long)]
    strategy: Option<Strategy>,
    #[command(flatten)]
    check: CheckFlags,
    /// Run up to N checks at a time, each in a worktree of its own
    #[arg(long, value_name = "N")]
    check_jobs: Option<CheckJobs>,
    /// Check at most N branches together; 1 checks each landing alone
    #[arg(long, value_name = "N")]
    batch: Option<NonZeroUsize>,
    /// Hand a conflict or a failed check back to its agent, up to N times
    #[arg(long, value_name = "N", num_args = 0..=1, require_equals = true, default_missing_value = "1")]
    fix: Option<usize>,
    /// Land on the remote first, and move the local target only after it
    #[arg(long)]
    push: bool,
    /// Push the branch and open a pull request; no target moves
    #[arg(long, conflicts_with = "push", overrides_with = "no_pr")]
    pr: bool,
    /// Open no pull request, whatever land.pr says
    #[arg(long)]
    no_pr: bool,
    /// With --pr, open it as a draft
    #[arg(long)]
    draft: bool,
}

impl LandFlags {
    pub(super) fn options(self) -> LandOptions {
        let LandFlags { strategy, check, check_jobs, batch, fix, push, pr, no_pr, draft } = self;
        let pr = (pr || no_pr).then_some(pr);
        LandOptions { strategy, check_jobs, batch, push, pr, draft, fix_rounds: fix.unwrap_or(0), ..check.options() }
    }
}

/// The flags that choose the check.
#[derive(clap::Args)]
pub(super) struct CheckFlags {
    /// The check, a shell line that must pass on the merged commit
    #[arg(long, value_name = "COMMAND")]
    verify: Option<String>,
    /// Run no check
    #[arg(long, conflicts_with = "verify")]
    no_verify: bool,
    /// Run a failing check up to N more times before a branch is blamed
    #[arg(long, value_name = "N")]
    retries: Option<Retries>,
}

impl CheckFlags {
    pub(super) fn options(self) -> LandOptions {
        let check = if self.no_verify { Some(String::new()) } else { self.verify };
        LandOptions { check, retries: self.retries, ..LandOptions::default() }
    }
}

pub(super) fn run(args: Args, common: &Common) -> Result<Answer> {
    let (call, into, options) = (common.call()?, common::parse_if_given(args.into)?, args.landing.options());
    if args.pre_push {
        // The names are the remote and its URL, which a hook passes on as "$@".
        if io::stdin().is_terminal() {
            bail!(
                Kind::Usage
                    .because("--pre-push reads git's lines from standard input")
                    .hint("`git boop install --pre-push` sets up the hook")
            );
        }
        let results =
            land::pre_push(&call, &PrePushRequest { updates: io::read_to_string(io::stdin())?, into, options })?;
        return Ok(Answer::new(&results, render(&results, Outcome::to_string))
            .exiting(exit(&results))
            .unless_quiet(common));
    }
    let selection = match (args.all, args.names.is_empty()) {
        (true, _) => Selection::All,
        (false, true) => Selection::Current,
        (false, false) => Selection::Named(args.names),
    };
    let mode = match (args.dry_run, args.verify_only) {
        (true, _) => LandMode::MergeOnly,
        (false, true) => LandMode::MergeAndCheck,
        (false, false) => LandMode::Land,
    };
    let request = LandAndCleanRequest {
        can_leave: shell_function::is_in_use(),
        land: LandRequest {
            into,
            mode,
            commit: args.commit,
            message: args.message,
            approve: args.approve,
            ..LandRequest::new(selection, options)
        },
        cleanup: args.cleanup.then(|| cleanup::measure(common)),
        wait: args.wait,
    };
    let report = land::land(&call, &request)?;
    let results = &report.results;
    let (rivals, unfinished): (Vec<_>, Vec<_>) = results.passed_over.iter().partition(|one| one.rival_of.is_some());
    if !unfinished.is_empty() {
        let state = |one: &PassedOver| if one.cancelled { "cancelled".to_owned() } else { one.state.to_string() };
        let described: Vec<_> = unfinished.iter().map(|one| format!("{} ({})", one.name, state(one))).collect();
        call.reporter.progress(format!("skipped, as not done: {}", described.join(", ")));
    }
    for shared in rivals.iter().filter_map(|one| one.rival_of.as_ref()).collect::<BTreeSet<_>>() {
        let names = text::list(rivals.iter().filter(|one| one.rival_of.as_ref() == Some(shared)).map(|one| &one.name));
        call.reporter.progress(format!("skipped, as rivals: {names}; `git boop compare {shared}` shows which to land"));
    }
    let mut answer =
        Answer::new(&report, render(results, Outcome::to_string)).exiting(exit(results)).unless_quiet(common);
    if let Some(cleaned) = report.cleaned.as_ref().filter(|_| !common.quiet) {
        answer = answer.with_more_text(&cleanup::render(cleaned, report.trash, false));
    }
    Ok(answer.with_errors(report.results.failure).with_errors(report.cleanup_failure))
}

pub(super) fn exit(results: &LandResults) -> Exit {
    if results.verdicts.iter().any(Verdict::needs_a_person) {
        Exit::NeedsPerson
    } else if results.verdicts.iter().any(|verdict| verdict.outcome == Outcome::Refused) {
        Exit::Failed
    } else {
        Exit::Done
    }
}

/// `word_for` says what an outcome is called.
pub(super) fn render(
    &LandResults { ref verdicts, verify_runs, ref failure, .. }: &LandResults,
    word_for: fn(&Outcome) -> String,
) -> String {
    let mut table = Table::default();
    let mut shown_logs = Vec::new();
    for verdict in verdicts {
        let (target, reason) = (&verdict.target, verdict.reason.clone());
        let (style, summary) = match verdict.outcome {
            Outcome::Landed if let Some(pull) = &verdict.pull_request => (GOOD, reason.unwrap_or(pull.summary())),
            Outcome::Landed => {
                let place = format!("on {target} as {}", verdict.commit.map(Oid::short).unwrap_or_default());
                (GOOD, place + &reason.map(|reason| format!("; {reason}")).unwrap_or_default())
            }
            Outcome::WouldLand if verify_runs > 0 => (GOOD, format!("on {target}; the check passed")),
            Outcome::WouldLand => (GOOD, format!("on {target}")),
            Outcome::Proposed => (GOOD, verdict.proposal_summary()),
            Outcome::UpToDate => (DIM, reason.unwrap_or(format!("{target} has all of it"))),
            Outcome::Refused | Outcome::NeedsApproval => (UNSURE, reason.unwrap_or_default()),
            Outcome::Conflict | Outcome::VerifyFailed => (BAD, reason.unwrap_or_default()),
        };
        let resolved = text::list(&verdict.resolved);
        let summary = summary + if verdict.flaky { "; the check was flaky" } else { "" };
        let summary = if resolved.is_empty() { summary } else { format!("{summary}; resolved {resolved}") };
        let (first_line, more) = summary.split_once('\n').unwrap_or((&summary, ""));
        let mut details = output::indented(more, "    ");
        // A broken target has one log, however many branches wait for it.
        if let Some(check) = verdict.check.as_ref().filter(|check| !verdict.flaky && !shown_logs.contains(&&check.log))
        {
            shown_logs.push(&check.log);
            details += &output::indented(&check.tail, "    | ");
            details += &format!("    {}\n", output::paint(DIM, format!("# the whole output is in {}", check.log)));
        }
        for step in &verdict.next_steps {
            details +=
                &format!("    {}\n", output::paint(if step.starts_with('#') { DIM } else { output::PLAIN }, step));
        }
        // The error that stopped the queue follows in full.
        if failure.as_ref().is_some_and(|error| Some(format!("{error:#}")) == verdict.reason) {
            details.clear();
        }
        table.row_with_details(
            [styled(BOLD, &verdict.name), styled(style, word_for(&verdict.outcome)), cell(first_line)],
            details,
        );
    }
    let mut text = table.render();
    let landed = verdicts.iter().filter(|verdict| verdict.outcome == Outcome::Landed).count();
    if landed > 0 && verdicts.len() > 1 {
        text += &format!("{landed} of {} landed", verdicts.len());
        if verify_runs > 0 {
            text += &format!(", after {} of the check", text::count(verify_runs, "run"));
        }
        text.push('\n');
    }
    text
}
