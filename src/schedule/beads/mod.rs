//! `loop`: the beads tracker as the scheduler's source.

mod actor;
mod claiming;
mod client;
mod issue;
mod leases;
mod listing;
mod program;
mod reporting;
mod server_mode;
mod source;
mod tracker;

use std::collections::HashMap;
use std::path::Path;
use std::sync::Arc;

use client::Client;
use leases::Leases;
use program::Program;
use tracker::{IssueScope, Tracker};

use super::draft::{self, Draft};
use super::options::{BeadsBacklog, LoopRequest, ScheduleOptions, SourcePolicy, WorktreeMode};
use super::report::RunOutcome;
use super::run_store::RunStore;
use super::task::{Task, TaskId};
use super::{drive, preview};
use crate::error::{Context, Result};
use crate::store::CreatedBy;
use crate::text;
use crate::workspace::Workspace;

pub(crate) fn run(workspace: &Arc<Workspace>, request: &LoopRequest, backlog: &BeadsBacklog) -> Result<RunOutcome> {
    let mut program = Program::find(workspace)?;
    let options = &match request.worktree_mode {
        WorktreeMode::Fresh => server_mode::fit_options(workspace, &mut program, &request.options)?,
        _ => request.options.clone(),
    };
    let client = Client { program: &program, actor: actor::of_clone(workspace) };
    let mut policy = SourcePolicy {
        mode: CreatedBy::Prefix,
        worktree_mode: request.worktree_mode,
        env: Default::default(),
        work_and_flow: None,
        resume_limit: request.resume_limit,
    };
    let (label, scope, brief) = match backlog {
        BeadsBacklog::Prefix(prefix) => {
            (TaskId(prefix.trim_end_matches(['-', '.']).to_owned()), IssueScope::Prefix(prefix.clone()), None)
        }
        BeadsBacklog::WorkAndFlow(work, flow) => {
            let brief = String::from_utf8_lossy(&draft::read_document(workspace, flow)?).into_owned();
            let Some(feature) = feature_for(workspace, &client, options, work, &brief)? else {
                return Ok(RunOutcome::default());
            };
            policy.mode = CreatedBy::WorkFlow;
            policy.work_and_flow = workspace.find(work, Path::is_file).zip(workspace.find(flow, Path::is_file));
            (feature.clone(), IssueScope::Feature(feature), Some(brief))
        }
    };
    // A loop that lands throws worktrees away, and so must not know the one that another has left for review.
    let source = format!("beads {label}{}", if request.worktree_mode == WorktreeMode::Fresh { " to land" } else { "" });
    let (run_store, leases) = (RunStore::of(&workspace.store, &source), Leases::default());
    let client = Client { actor: actor::of_loop(workspace, &source, &run_store)?, ..client };
    policy.env = client.variables();
    let mut tracker = Tracker {
        workspace,
        client: &client,
        leases: &leases,
        run_store: &run_store,
        scope,
        takes_features: request.takes_features,
        brief,
        is_dry_run: options.dry_run,
        poll_interval: request.poll_interval,
        cache: Default::default(),
        refusals: Default::default(),
    };
    if options.dry_run {
        return preview::of_source(workspace, options, &mut tracker, &run_store);
    }
    run_store.update_meta(|meta| meta.actor = Some(client.actor.clone()))?;
    let shared_name = label.slug().parse()?;
    let mut outcome = leases.renew_during(&client, &workspace.reporter, &workspace.cancel, || {
        drive::drive(workspace, options, &policy, &mut tracker, &run_store, &shared_name)
    })?;
    if outcome.failure.is_none() && !outcome.was_interrupted {
        outcome.failure = tracker.standing_refusals();
    }
    Ok(outcome)
}

/// The feature for this specification, planned now unless that was done before. A dry run plans none.
fn feature_for(
    workspace: &Workspace,
    client: &Client,
    options: &ScheduleOptions,
    work: &Path,
    flow: &str,
) -> Result<Option<TaskId>> {
    let spec = draft::read_document(workspace, work)?;
    let run_store = RunStore::of(&workspace.store, &format!("spec {}", text::digest(spec.trim_ascii_end())));
    let _lock = run_store.lock()?;
    // One that was deleted from the tracker is planned again.
    let planned = run_store.meta()?.feature.map_or(Ok(None), |feature| client.find(&feature))?.map(|issue| issue.id);
    if planned.is_some() || options.dry_run {
        workspace.reporter.progress(
            planned.as_ref().map_or(format!("would plan a feature from {}", work.display()), |feature| {
                format!("going on with the feature {feature}")
            }),
        );
        return Ok(planned);
    }
    // A dead tracker is found before an agent has been paid.
    client.ready(&workspace.cancel)?;
    let draft = Draft::write(workspace, options, work, Some(flow.to_owned()))?;
    let description = draft.brief.clone().unwrap_or_else(|| format!("Planned from {}", work.display()));
    let feature = client.create(&title_of(&spec, &work.to_string_lossy()), &description, &["--type=feature"])?;
    file_children(client, &feature, &draft.tasks)
        .with_context(|| format!("the feature {feature} is incomplete, and should be deleted"))?;
    run_store.update_meta(|meta| meta.feature = Some(feature.clone()))?;
    workspace
        .reporter
        .progress(format!("planned the feature {feature}, with {}", text::count(draft.tasks.len(), "issue")));
    draft.discard(workspace);
    Ok(Some(feature))
}

/// boop files them, since a sandboxed agent cannot reach the tracker.
fn file_children(client: &Client, feature: &TaskId, tasks: &[Task]) -> Result<()> {
    let mut ids = HashMap::new();
    for task in tasks.iter().filter(|task| !task.is_held_back()) {
        let flags = [format!("--parent={feature}"), format!("--priority={}", task.priority.clamp(0, 4))];
        let id = client.create(
            &title_of(&task.body, &task.id.0),
            &String::from_utf8_lossy(&task.body),
            &flags.each_ref().map(String::as_str),
        )?;
        ids.insert(&task.id, id);
    }
    let mut edges =
        tasks.iter().flat_map(|task| task.needs.iter().filter_map(|needed| ids.get(&task.id).zip(ids.get(needed))));
    edges.try_for_each(|(waiting, needed)| client.add_dependency(waiting, needed))
}

fn title_of(markdown: &[u8], otherwise: &str) -> String {
    let text = String::from_utf8_lossy(markdown);
    text::shortened(text.lines().find_map(|line| line.strip_prefix("# ")).unwrap_or(otherwise).trim(), 120)
}
