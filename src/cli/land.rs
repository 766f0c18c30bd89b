use std::io::IsTerminal;
use std::num::NonZeroU32;

use serde_json::json;

use super::cleanup;
use super::common::Common;
use super::output::{self, Answer, BAD, BOLD, DIM, Exit, GOOD, UNSURE};
use super::table::{Table, cell, styled};
use crate::branch::base;
use crate::config::{Flags, Strategy};
use crate::error::{Kind, Result, bail};
use crate::land::{self, LandMode, Outcome, Report, Request, Selection, Verdict};
use crate::store::ledger::EntryId;
use crate::{notice, text};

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
    /// Remove what has landed
    #[arg(long)]
    cleanup: bool,
    /// Merge and report; run no check and move nothing
    #[arg(short = 'n', long, conflicts_with_all = ["verify_only", "fix"])]
    dry_run: bool,
    /// Merge and run the check, but do not move the target
    #[arg(long, conflicts_with = "fix")]
    verify_only: bool,
    /// Judge the pushes that git lists on standard input, in a pre-push hook
    #[arg(long, conflicts_with_all = ["all", "commit", "cleanup", "dry_run", "fix", "push"])]
    pre_push: bool,
}

#[derive(clap::Args)]
pub(super) struct LandFlags {
    /// How a branch's commits get onto the target
    #[arg(long)]
    strategy: Option<Strategy>,
    /// The check, a shell line that must pass on the merged commit
    #[arg(long, value_name = "COMMAND")]
    verify: Option<String>,
    /// Run no check
    #[arg(long, conflicts_with = "verify")]
    no_verify: bool,
    /// Check at most N branches together; 1 checks each landing alone
    #[arg(long, value_name = "N")]
    batch: Option<NonZeroU32>,
    /// Hand a conflict or a failed check back to its agent, up to N times
    #[arg(long, value_name = "N", num_args = 0..=1, require_equals = true, default_missing_value = "1")]
    pub(super) fix: Option<usize>,
    /// Land on the remote first, and move the local target only after it
    #[arg(long)]
    pub(super) push: bool,
}

impl LandFlags {
    pub(super) fn add_to(&self, flags: Flags) -> Flags {
        flags
            .with("land.strategy", self.strategy.map(|strategy| strategy.to_string()))
            .with("land.verify", self.no_verify.then(String::new).or(self.verify.clone()))
            .with("land.batch", self.batch.map(NonZeroU32::get))
    }
}

pub(super) fn run(args: Args, common: &Common) -> Result<Answer> {
    let workspace = common.open(args.landing.add_to(Flags::default()))?;
    let into = args.into.as_deref().map(str::parse).transpose()?;
    if args.pre_push {
        // The names are the remote and its URL, which a hook passes on as "$@".
        if std::io::stdin().is_terminal() {
            bail!(
                Kind::Usage
                    .because("--pre-push reads git's lines from standard input")
                    .hint("`git boop install --pre-push` sets up the hook")
            );
        }
        if into.is_none() {
            base::learn_default_target(&workspace)?;
        }
        return Ok(answer(
            land::pre_push::judge(&workspace, &std::io::read_to_string(std::io::stdin())?, into.as_ref())?,
            common,
        ));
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
    let (push, fix_rounds) = (args.landing.push, args.landing.fix.unwrap_or(0));
    let request = Request { selection, into, mode, commit: args.commit, push, fix_rounds, entry: EntryId::random() };
    let report = land::land(&workspace, &request)?;
    if report.verdicts.is_empty() && !push {
        notice::progress("no worker is done, so there is nothing to land");
    }
    if workspace.config.land.check().is_none()
        && !workspace.config.is_set("land.verify")
        && report.verdicts.iter().any(|verdict| verdict.outcome == Outcome::Landed)
    {
        notice::hint("no check ran; --verify COMMAND, or land.verify in the configuration, gives one");
    }
    let is_on_target = |verdict: &&Verdict| matches!(verdict.outcome, Outcome::Landed | Outcome::UpToDate);
    let names: Vec<_> = report.verdicts.iter().filter(is_on_target).map(|verdict| verdict.name.clone()).collect();
    let mut answer = answer(report, common);
    if args.cleanup && mode == LandMode::Land && !names.is_empty() {
        let removal = crate::cleanup::Request {
            names,
            into: request.into,
            all_branches: false,
            force: false,
            takes_unused: false,
            dry_run: false,
            entry: request.entry.clone(),
        };
        let removed = crate::cleanup::clean(&workspace, &removal);
        match removed.and_then(|removed| cleanup::answer_unless_quiet(&workspace, &removed, false, common)) {
            Ok(removed) => answer.append(removed),
            Err(error) => answer.errors.push(error),
        }
    }
    if let Some(json) = &mut answer.json {
        let entry = workspace.store.entry(&request.entry)?;
        json["undo"] = json!((!entry.moves.is_empty() || !entry.removals.is_empty()).then_some(entry.id));
    }
    Ok(answer)
}

fn answer(report: Report, common: &Common) -> Answer {
    if !report.passed_over.is_empty() {
        let described: Vec<_> = report.passed_over.iter().map(|(name, state)| format!("{name} ({state})")).collect();
        notice::progress(format!("passed over, as not done: {}", described.join(", ")));
    }
    let verdicts = &report.verdicts;
    let exit = if verdicts.iter().any(Verdict::needs_a_person) {
        Exit::NeedsPerson
    } else if verdicts.iter().any(|verdict| verdict.outcome == Outcome::Refused) {
        Exit::Failed
    } else {
        Exit::Done
    };
    let passed_over: Vec<_> =
        report.passed_over.iter().map(|(name, state)| json!({ "name": name, "state": state })).collect();
    let json = json!({ "results": verdicts, "verify_runs": report.verify_runs, "passed_over": passed_over });
    let text = render(&report);
    Answer { errors: Vec::from_iter(report.failure), ..Answer::new(json, text).exiting(exit).unless_quiet(common) }
}

fn render(&Report { ref verdicts, verify_runs, ref failure, .. }: &Report) -> String {
    let failure = failure.as_ref().map(|error| format!("{error:#}"));
    let mut table = Table::default();
    let mut shown_logs = Vec::new();
    for verdict in verdicts {
        let target = &verdict.target;
        let (style, summary) = match verdict.outcome {
            Outcome::Landed => {
                (GOOD, format!("on {target} as {}", verdict.commit.map(|commit| commit.short()).unwrap_or_default()))
            }
            Outcome::WouldLand => (GOOD, format!("on {target}")),
            Outcome::UpToDate => (DIM, verdict.reason.clone().unwrap_or(format!("{target} has all of it"))),
            Outcome::Refused => (UNSURE, verdict.reason.clone().unwrap_or_default()),
            Outcome::Conflict | Outcome::VerifyFailed => (BAD, verdict.reason.clone().unwrap_or_default()),
        };
        let (first_line, more) = summary.split_once('\n').unwrap_or((&summary, ""));
        let mut details = output::indented(more, "    ");
        // A broken target has one log, however many branches wait for it.
        if let Some(check) = verdict.check.as_ref().filter(|check| !shown_logs.contains(&&check.log)) {
            shown_logs.push(&check.log);
            details += &output::indented(&check.tail, "    | ");
            details +=
                &format!("    {}\n", output::paint(DIM, format!("# the whole output is in {}", check.log.display())));
        }
        for step in &verdict.next_steps {
            details +=
                &format!("    {}\n", output::paint(if step.starts_with('#') { DIM } else { output::PLAIN }, step));
        }
        // The error that stopped the queue follows in full.
        if failure.as_ref() == Some(&summary) {
            details.clear();
        }
        table
            .row_with_details([styled(BOLD, &verdict.name), styled(style, verdict.outcome), cell(first_line)], details);
    }
    let landed = verdicts.iter().filter(|verdict| verdict.outcome == Outcome::Landed).count();
    let checks = if verify_runs == 0 {
        String::new()
    } else {
        format!(", after {} of the check", text::count(verify_runs, "run"))
    };
    table.render()
        + &if landed > 0 && verdicts.len() > 1 {
            format!("{landed} of {} landed{checks}\n", verdicts.len())
        } else {
            String::new()
        }
}
